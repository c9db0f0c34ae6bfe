"""Dense signals, which have a fast lane, against judging them instant by instant."""

import math

import pytest

from situate.coverage import stimulus_observer
from situate.coverage.measure import measure_trace
from situate.model import trace as t
from situate.model.shortcut import Shortcut
from situate.oracle.judge import judge
from situate.oracle.replay import Replay
from situate.oracle.samples import lane, row
from situate.oracle.temporal import alarm, history, monitor
from tests.oracle.home import home, records
from tests.oracle.random_requirements import cases
from tests.oracle.random_traces import with_doubts, with_gaps

CONDITIONS = [
    "abs(r.x - 2 m) + r.y < 1.5 m",
    "max(r.x, r.y) / 2 >= r.speed * 1 s",
    "r.x / r.y > 1",
    "r.lit",
    'r.mode == "idle" or r.x > 3 m',
    "travelled(r) > 20 m",
    "count { z: Being; z.x < 2 m } > 1",
    "exists { z: Being; z.age > 3 and r nearBy z }",
    "exists { z: Being; gap(r, z) < 1 m }",
]
BESIDES = [
    "",
    "constraint Slow: not exists { r: Robot; r.speed > 1.9 m/s }\nconstraint Near: not exists { b: Being; b.x > 4 m }",
    "criterion Ways for { r: Robot }: r.lit * r.mode",
    "scenario S { initial { r: Robot }; trigger { interim { r.x > 4 m } }; assert within 1 s { interim { r.lit } } }",
    "scenario S { initial { b: Being; b.x < 3 m }; trigger { A->B: seen(b) }; assert within 1 s { B->A: alert(b) } }",
    "property Q for { b: Being; b.speed > 0 m/s }: always once [0 s, 1 s] b.x > 1 m",
]


def sampled(trace, random):
    """With rows of new values between its records."""
    result, present, now = [trace[0]], {}, 0

    def value(name):
        choices = {"lit": [True, False], "mode": ["idle", "busy"], "age": [2, 3, 4]}.get(name)
        return random.choice(choices or [0, 1, 2.0, 0.5, random.uniform(0, 2), random.uniform(0, 5)])

    for record in trace[1:]:
        steps = random.choice([1, 6, 25]) if record.t > now and present else 0
        for step in range(1, steps):
            for id in random.sample(list(present), random.randint(1, len(present))):
                values = {name: value(name) for name in random.sample(present[id], random.randint(1, 3))}
                result.append(t.Changed(now + (record.t - now) * step / steps, id, values))
        if isinstance(record, t.Appeared):
            own = ["lit", "mode"] if record.type == "Robot" else ["age"]
            record.values.update({name: value(name) for name in own})
            present[record.id] = ["x", "y", "speed", *own]
        elif isinstance(record, t.Disappeared):
            del present[record.id]
        result.append(record)
        now = record.t
    return result


def dense_cases(count):
    for text, trace, random in cases(count, 1):
        text = f"{text.replace('r.x < 2 m', f'({random.choice(CONDITIONS)})')}\n{random.choice(BESIDES)}"
        trace = sampled(trace, random)
        if random.random() < 0.3:
            trace = random.choice([with_doubts, with_gaps])(trace, random)
        yield text, trace, random


def take_short_rows(patch, random):
    patch.setattr(lane, "FEWEST_RECORDS", 0)
    patch.setattr(lane, "FEWEST_INSTANTS", 1)
    patch.setattr(lane, "PAUSES", (1, 1))
    patch.setattr(row, "MOST_INSTANTS", random.choice([4, 100]))
    patch.setattr(history, "LONG_IF_LOADED", random.choice([2, 1000]))


@pytest.fixture
def jumps(monkeypatch):
    """The replays that have jumped over instants."""
    replays, jump = set(), Replay.jump
    monkeypatch.setattr(Replay, "jump", lambda self, *arguments: (replays.add(self), jump(self, *arguments)))
    monkeypatch.setattr(lane, "FEWEST_RECORDS", math.inf)
    monkeypatch.setattr(stimulus_observer, "MAX_INSTANTS", 60)
    monkeypatch.setattr(monitor, "batch_size", lambda kept: 100)
    return replays


@pytest.mark.slow
def test_judging_rows_at_once_changes_no_verdict_reason_margin_or_goal(monkeypatch, jumps):
    for text, trace, random in dense_cases(30):
        one_by_one = measure_trace(home(text), trace)
        with monkeypatch.context() as patch:
            take_short_rows(patch, random)
            assert measure_trace(home(text), trace) == one_by_one, (text, trace)
    assert len(jumps) > 10


@pytest.mark.slow
def test_each_failure_is_announced_before_the_next_read_of_a_pipe_as_without_rows(monkeypatch, jumps):
    def watched(text, trace):
        shortcut, told = Shortcut(), set()

        def piped():
            for first in range(0, len(trace), 20):
                shortcut.at_hand = first + 20
                yield from trace[first : first + 20]

        def hear(name, failure):
            told.add((name, str(failure.binding), shortcut.at_hand))

        return judge(home(text), piped(), on_failure=hear, witnesses=False, shortcut=shortcut), told

    monkeypatch.setattr(alarm, "_ALLOWANCE", 10**6)  # so that no look has to wait
    for text, trace, random in dense_cases(12):
        one_by_one = watched(text, trace)
        with monkeypatch.context() as patch:
            take_short_rows(patch, random)
            assert watched(text, trace) == one_by_one, (text, trace)
    assert len(jumps) > 3


def flickering(count):
    yield from records("0 +r Robot x=0 y=0 speed=0")
    for step in range(1, count):
        yield t.Changed(step / 1000, "r", {"x": step % 2 + step / 1e6, "speed": 1 + math.sin(step)})
    yield t.End(count / 1000)


NESTED = "always (r.x > 0.5 m implies eventually [0 s, 2 s] (r.y < 1 m since historically [0 s, 1 s] r.x < 9 m))"


@pytest.mark.parametrize("scope", ["r: Robot", "r: Robot; r.speed > 1 m/s"])
def test_few_instants_of_a_dense_signal_are_judged_one_by_one_and_its_past_is_dropped(monkeypatch, scope):
    sizes, instant = [], monitor.PropertyMonitor.instant

    def counted(self, *arguments):
        instant(self, *arguments)
        sizes.append(self._history.size)

    monkeypatch.setattr(monitor.PropertyMonitor, "instant", counted)
    monkeypatch.setattr(row, "MOST_INSTANTS", 2000)
    result = judge(home(f"property P for {{ {scope} }}: {NESTED}"), flickering(60_000))
    assert result.requirements["P"].failed == 0
    assert len(sizes) < 1000
    assert max(sizes) < 60_000


def test_a_bad_value_in_a_row_is_refused_at_its_place_before_the_next_record_is_read():
    read = []

    def trace():
        for read[:] in enumerate(flickering(5000)):
            yield t.Changed(4.5, "r", {"speed": -1.0}) if read[0] == 4500 else read[1]

    with pytest.raises(t.RecordError, match=r"record 4501: r\.speed is -1\.0"):
        judge(home(f"property P for {{ r: Robot }}: {NESTED}"), trace())
    assert read[0] == 4500
