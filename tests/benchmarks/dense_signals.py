"""Nested timed properties on dense signals, beside the dense-time monitors of RTAMT and Reelay.

python -m tests.benchmarks.dense_signals PEER_PYTHON [SAMPLES] [CASE ...]

The peers' interpreter needs `rtamt`, `reelay` and `msgspec`. Each side reads the same samples from its own JSON Lines
file, and gives the property's margin, which has to be the same. Times are CPU times of the whole process.

The peers count time in samples, which keeps their arithmetic exact. RTAMT runs offline and online, and the faster
counts. Online, its margins differ from its own offline ones, so they are not compared; and on some cases it raises an
error. Reelay has operators of the past alone, so it gets the formula delayed by its horizon, and sits out `until`.
A peer is stopped after about `PATIENCE` seconds, and its margin is then not compared. With 12,000 samples none is, but
`long-windows` needs 100,000. The signals are calm at both ends, where the tools' windows differ.
"""

import json
import math
import signal
import sys
import tempfile
from pathlib import Path
from random import Random
from typing import NamedTuple

from tests.benchmarks.processes import evaluated, timed
from tests.projects import write_project

PATIENCE = 10
TURTLE = """
:Plant a owl:Class .
:u a owl:DatatypeProperty ; rdfs:domain :Plant ; rdfs:range xsd:double .
:v a owl:DatatypeProperty ; rdfs:domain :Plant ; rdfs:range xsd:double .
"""


class Case(NamedTuple):
    """`always (antecedent implies demand)`. A formula is a comparison, or a word, a window in seconds and operands."""

    hertz: int
    noise: float
    antecedent: object
    demand: object
    objects: int = 1


def settles(within, lasting):
    return "eventually", within, ("always", lasting, "u < 0.6")


def joined(word, seconds, left, right):
    """RTAMT wants `left` to hold where `right` does, and the others do not. With this they all do."""
    return word, seconds, left, ("and", 0, left, right)


CASES = {
    "settles": Case(100, 0, "u > 0.8", settles(2, 1)),
    "settles-noisy": Case(100, 1, "u > 0.1", settles(2, 1)),
    "short-windows": Case(100, 0.1, "u > 0.8", settles(0.2, 0.1)),
    "tiny-windows": Case(100, 1, "u > 0.1", settles(0.03, 0.02)),
    "long-windows": Case(1000, 0.01, "u > 0.8", settles(20, 1)),
    "past": Case(1000, 0.1, "u > 0.8", ("once", 3, ("historically", 0.1, ("and", 0, "u < 0.6", "v < 2")))),
    "since": Case(100, 0.3, "u > 0.8", joined("since", 5, "v > -3", ("historically", 0.2, "u < 0.6"))),
    "until": Case(100, 0.3, "u > 0.8", joined("until", 5, ("once", 0.1, "v > -3"), ("always", 0.2, "u < 0.6"))),
    "depth-4": Case(100, 0.3, "v > 0", ("always", 0.5, ("eventually", 4, ("once", 0.3, settles(0.2, 0.2)[2])))),
    "ten-objects": Case(100, 0.1, "u > 0.8", settles(2, 1), objects=10),
}

RTAMT = """
import sys, msgspec, rtamt
formula, margin, mode, *files = sys.argv[1], float("inf"), *sys.argv[2:]
for file in files:
    samples = msgspec.json.Decoder().decode_lines(open(file, "rb").read())
    monitor = rtamt.StlDenseTimeSpecification()
    names = [name for name in "uv" if f"({name} " in formula]
    for name in names:
        monitor.declare_var(name, "float")
    monitor.spec = formula
    monitor.parse()
    signals = [[name, [[sample["time"], sample[name]] for sample in samples]] for name in names]
    if mode == "offline":
        margins = monitor.evaluate(*signals)
    else:
        monitor.pastify()
        margins = []
        for first in range(0, len(samples), 1000):
            margins += monitor.update(*([name, values[first : first + 1000]] for name, values in signals))
    margin = min(margin, min(value for _, value in margins))
print(margin)
"""
REELAY = """
import sys, msgspec, reelay
margin, decode = float("inf"), msgspec.json.Decoder().decode_lines
for file in sys.argv[2:]:
    update = reelay.dense_timed_monitor(pattern=sys.argv[1], semantics="robustness").update
    with open(file, "rb") as lines:
        while text := lines.read(1 << 16) + lines.readline():
            for sample in decode(text):
                for segment in update(sample):
                    if segment["value"] < margin:
                        margin = segment["value"]
print(margin)
"""
IMPATIENT = f"import resource; resource.setrlimit(resource.RLIMIT_CPU, ({PATIENCE}, {PATIENCE}))"


def written(formula, comparison, window):
    """In the syntax that situate and RTAMT share, but for comparisons and windows."""
    if isinstance(formula, str):
        return comparison.format(formula)
    word, seconds, *operands = formula
    *left, right = (written(operand, comparison, window) for operand in operands)
    return f"({''.join(left)} {word}{window(seconds) if seconds else ''} {right})"


def horizon(formula):
    if isinstance(formula, str):
        return 0
    word, seconds, *operands = formula
    return max(map(horizon, operands)) + (seconds if word in ("always", "eventually", "until") else 0)


def for_reelay(formula, delay, hertz):
    """The formula as it was so many seconds ago."""
    if isinstance(formula, str):
        samples = round(delay * hertz)
        return f"(once[{samples}:{samples}] {{{formula}}})" if samples else f"{{{formula}}}"
    word, seconds, *operands = formula
    past = {"always": "historically", "eventually": "once"}
    *left, right = (for_reelay(one, delay - seconds if word in past else delay, hertz) for one in operands)
    window = f"[0:{round(seconds * hertz)}]" if seconds else ""
    return f"({''.join(left)} {past.get(word, word)}{window} {right})"


def write_traces(folder, case, count):
    """Two waves with noise. Returns the peers' files, one for each object."""
    random, steps = Random(0), count // case.objects
    calm = min(25 * case.hertz, steps // 4)
    paths = [folder / f"peer{number}.jsonl" for number in range(case.objects)]
    peers = [path.open("w") for path in paths]
    with (folder / "ours.jsonl").open("w") as ours:
        for step in range(steps):
            t = step / case.hertz
            for number, peer in enumerate(peers):
                values = {"u": -9.0, "v": -2.5}
                if calm < step < steps - calm:
                    u, v = math.sin(2 * t + number), math.cos(0.7 * t)
                    values = {"u": round(random.gauss(u, case.noise), 5), "v": round(random.gauss(v, case.noise), 5)}
                kind = {"kind": "change"} if step else {"kind": "appear", "type": "Plant"}
                print(json.dumps({"t": t, **kind, "id": f"p{number}", "values": values}), file=ours)
                print(json.dumps({"time": step, **values}), file=peer)
        print(json.dumps({"t": steps / case.hertz, "kind": "end"}), file=ours)
    for peer in peers:
        peer.close()
    return paths


def peer(python, script, margin, *arguments):
    """Its time, or None if it was stopped."""
    finished = timed(python, "-c", IMPATIENT + script, *arguments)
    if finished.status in (-signal.SIGKILL, -signal.SIGXCPU):
        return None
    assert finished.status == 0, f"the peer has failed, with status {finished.status}"
    assert math.isclose(float(finished.output), margin, abs_tol=1e-6), (finished.output, margin)
    return finished.seconds


def shown(seconds, ours):
    return "stopped" if seconds is None else f"{seconds:.2f} s ({seconds / ours:.1f} times)"


def compare(python, folder, case, count):
    files = write_traces(folder, case, count)
    formula = ("implies", 0, case.antecedent, case.demand)
    text = written(formula, "(p.{})", lambda seconds: f" [0 s, {seconds} s]")
    project = write_project(folder / "project", TURTLE, f"property P for {{ p: Plant }}: always {text}")
    evaluated(project, folder / "ours.jsonl")  # it reads the model, which the next call finds in the cache
    ours, requirements = evaluated(project, folder / "ours.jsonl")
    verdict, margin = requirements["P"]["verdict"], requirements["P"]["margin"]
    assert verdict == ("satisfied" if margin > 0 else "violated")

    text = written(formula, "({})", lambda seconds: f"[0:{round(seconds * case.hertz)}]")
    times = [peer(python, RTAMT, margin, text, "offline", *files)]
    online = timed(python, "-c", IMPATIENT + RTAMT, text, "online", *files)
    if online.status == 0:
        times.append(online.seconds)
    rtamt = min(filter(None, times), default=None)
    reelay = "no `until`"
    if "until" not in text:
        pattern = for_reelay(formula, horizon(formula), case.hertz)
        reelay = shown(peer(python, REELAY, margin, pattern, *files), ours.seconds)
    return f"{margin} | {ours.seconds:.2f} s, {ours.megabytes:.0f} MB | {shown(rtamt, ours.seconds)} | {reelay}"


def main(python, count="100000", *names):
    print("| Case | Margin | situate | RTAMT | Reelay |\n|---|---|---|---|---|")
    for name in names or CASES:
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {name} | {compare(python, Path(folder), CASES[name], int(count))} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
