"""On random runs, a verdict does not depend on the file's format, and no silence turns a violation into a pass.

SITUATE_ROUNDS multiplies the number of runs, and SITUATE_SEED is added to their seeds.
"""

import json
import os
import shutil
from dataclasses import dataclass, replace
from random import Random

import pytest

from situate.campaign.judging import judge_traces
from situate.project.loader import open_project
from tests.projects import write_project
from tests.recordings.samples import TURTLE, VOCABULARY
from tests.recordings.test_ros import header, write_bag

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("SITUATE_ROUNDS", "1"))
FIRST_SEED = int(os.environ.get("SITUATE_SEED", "0"))
RUNS = 8  # in a round
SEEDS = range(FIRST_SEED, FIRST_SEED + RUNS * ROUNDS)

MAPPING = """
[[recording.objects]]
topic = "/r"
id = "r"
type = "Robot"
[[recording.objects]]
topic = "/h"
id = "h"
type = "Human"
[[recording.messages]]
topic = "/stop"
name = "stop"
optional = true
"""
DEMANDS = [
    "always {a}",
    "always ({a} or {b})",
    "always (not {a} or eventually [0 s, {w} s] {b})",
    "always (not {a} or always [0 s, {w} s] {b})",
    "always (not {a} or once [0 s, {w} s] {b})",
    "always (not occurs stop() or eventually [0 s, {w} s] {a})",
    "always (not occurs stop() or always [0 s, {w} s] {a})",
    "eventually [0 s, {w} s] {a}",
    "not eventually ({a} and {b})",
    "{a} until {b}",
]
SCENARIOS = [
    "trigger {{ A -> B: stop() }}; assert within {w} s {{ interim {{ {a} }} }}",
    "trigger {{ A -> B: stop() }}; assert {{ hold {{ {a} }} for {w} s }}",
    "trigger {{ interim {{ {a} }} }}; assert within {w} s {{ interim {{ {b} }} }}",
]


def requirements(random):
    def condition():
        quantity, unit = random.choice([("r.speed", "m/s"), ("h.speed", "m/s"), ("distance(r, h)", "m")])
        sign, bound = random.choice([("<", 3.5), ("<", 2.5), ("<", 1.5), (">", 0.5), (">", 1.5)])
        return f"({quantity} {sign} {bound} {unit})"

    def filled(form):
        return form.format(a=condition(), b=condition(), w=random.choice([0.3, 1, 2.5]))

    lines = [f"property P{n} for {{ r: Robot; h: Human }}: {filled(form)}" for n, form in enumerate(DEMANDS * 3)]
    for n, form in enumerate(SCENARIOS * 3):
        lines.append(f"scenario S{n} {{ initial {{ r: Robot; h: Human }}; {filled(form)} }}")
    return "\n".join(lines)


@dataclass(frozen=True)
class Run:
    """Times are in milliseconds. Both objects are sampled at the first and the last."""

    samples: dict[str, dict[int, tuple[float, float]]]  # by id and time, x and speed
    stops: list[int]
    end: int

    def silenced(self, random):
        """One source, or the whole log, loses 2 s or more after it has shown its rhythm."""
        start = random.randrange(2000, self.end - 3000)
        lost = range(start, random.randrange(start + 2500, self.end))
        ids = random.choice([["r"], ["h"], ["r", "h"]])
        samples = {
            id: {t: values for t, values in own.items() if id not in ids or t not in lost}
            for id, own in self.samples.items()
        }
        is_whole = len(ids) == 2 and random.random() < 0.5
        return replace(self, samples=samples, stops=[t for t in self.stops if not is_whole or t not in lost])


def random_run(random):
    end, samples = 1000 * random.randint(6, 8), {}
    for id in "rh":
        values, own = (random.randint(0, 3), random.randint(0, 3)), {}
        for t in range(0, end + 1, random.choice([100, 200, 250])):
            if random.random() < 0.08:
                values = random.randint(0, 4), random.randint(0, 4)
            own[t] = values
        samples[id] = own
    return Run(samples, sorted(random.sample(range(10, end, 50), random.randint(0, 3))), end)


TYPES = {"r": "Robot", "h": "Human"}


def as_json_lines(run, folder):
    records = [{"t": t / 1000, "kind": "message", "name": "stop"} for t in run.stops]
    for id, own in run.samples.items():
        for t, (x, speed) in own.items():
            kind = {"kind": "change"} if t else {"kind": "appear", "type": TYPES[id]}
            records.append({"t": t / 1000, **kind, "id": id, "values": {"x": x, "y": 0, "speed": speed}})
    records = [*sorted(records, key=lambda record: record["t"]), {"t": run.end / 1000, "kind": "end"}]
    (folder / "run.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder / "run.jsonl"


def as_long_table(run, folder):
    """Grouped by object, and not by time."""
    rows = ["t (ms),id,type,x,y,speed,message"]
    for id, own in run.samples.items():
        rows += [f"{t},{id},{TYPES[id]},{x},0,{speed}," for t, (x, speed) in own.items()]
    rows += [f"{t},,,,,,stop" for t in run.stops]
    (folder / "long.csv").write_text("\n".join(rows) + "\n")
    return folder / "long.csv"


def as_wide_table(run, folder):
    rows = ["t,r.type,r.x,r.y,r.speed,h.type,h.x,h.y,h.speed,message"]
    for t in sorted({*run.stops, *run.samples["r"], *run.samples["h"]}):
        cells = [f"{TYPES[id]},{own[t][0]},0,{own[t][1]}" if t in own else ",,," for id, own in run.samples.items()]
        rows.append(f"{t / 1000},{','.join(cells)},{'stop' if t in run.stops else ''}")
    (folder / "wide.csv").write_text("\n".join(rows) + "\n")
    return folder / "wide.csv"


def as_bag(run, folder, form):
    messages = [(t / 1000, "/stop", "std_msgs/msg/Bool", {}) for t in run.stops]
    for id, own in run.samples.items():
        for t, (x, speed) in own.items():
            content = {"pose": {"pose": {"position": {"x": x}}}, "twist": {"twist": {"linear": {"x": speed}}}}
            messages.append((t / 1000, f"/{id}", "nav_msgs/msg/Odometry", {"header": header(0, "map"), **content}))
    shutil.rmtree(folder / "bag", ignore_errors=True)
    (folder / "bag").mkdir()
    return write_bag(folder / "bag", messages, form)


def verdicts_by_format(project, run, folder, random):
    form = random.choice(["bag", "db3", "mcap"])
    paths = [as_json_lines(run, folder), as_long_table(run, folder), as_wide_table(run, folder)]
    results = judge_traces(project, [*paths, as_bag(run, folder, form)])
    verdicts = [{name: one.verdict for name, one in result.requirements.items()} for result in results]
    return dict(zip(["JSON Lines", "long", "wide", form], verdicts, strict=True))


@pytest.fixture(scope="module")
def judged_runs(tmp_path_factory):
    """By seed: the verdicts of each format on a run, those with a silence in it, and whether both fell silent."""
    folder, found = tmp_path_factory.mktemp("runs"), {}
    for seed in SEEDS:
        random = Random(seed)
        if (seed - FIRST_SEED) % RUNS == 0:
            scn = VOCABULARY + requirements(Random(-seed))
            toml = f'{MAPPING}[recording.csv]\nempty = "unchanged"\n'
            project = open_project(write_project(folder / f"project{seed}", TURTLE, scn, toml))
        run = random_run(random)
        silenced = run.silenced(random)
        both_silent = all(silenced.samples[id] != run.samples[id] for id in TYPES)
        verdicts = [verdicts_by_format(project, one, folder, random) for one in (run, silenced)]
        found[seed] = *verdicts, both_silent
    return found


def test_a_verdict_does_not_depend_on_the_format(judged_runs):
    seen = set()
    for seed, (whole, _, _) in judged_runs.items():
        for form, verdicts in whole.items():
            assert verdicts == whole["JSON Lines"], (seed, form)
        seen.update(whole["JSON Lines"].values())
    assert {"satisfied", "violated"} <= seen


def test_the_verdict_on_a_run_with_a_silence_does_not_depend_on_the_format(judged_runs):
    """But a bag that pauses as a whole hides no further objects: its mapping has named them all."""
    for seed, (_, silenced, both_silent) in judged_runs.items():
        for form in ["long", "wide"] if both_silent else silenced:
            assert silenced[form] == silenced["JSON Lines"], (seed, form)


def test_a_silence_turns_no_violation_into_a_pass(judged_runs):
    hidden = 0
    for seed, (whole, silenced, _) in judged_runs.items():
        violated = [name for name, verdict in whole["JSON Lines"].items() if verdict == "violated"]
        for form, verdicts in silenced.items():
            assert [name for name in violated if verdicts[name] == "satisfied"] == [], (seed, form)
            hidden += sum(verdicts[name] == "inconclusive" for name in violated)
    assert hidden
