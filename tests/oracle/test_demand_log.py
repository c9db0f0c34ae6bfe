"""Noting a requirement's demands changes no verdict, and the notes agree with it."""

from collections import Counter

import pytest

from situate.model import trace as t
from situate.oracle.demand_log import DemandLog, pack_logs, unpack_logs
from situate.oracle.judge import judge
from situate.oracle.temporal import monitor
from tests.oracle.home import START, home, records
from tests.oracle.random_traces import with_doubts
from tests.oracle.scenarios.test_scenarios_at_random import merged
from tests.oracle.test_world_at_random import ASSUMED, cases

EXCUSED = (
    "scenario S { trigger { A -> B: seen(_) }; assert within 5 s { B -> A: stop() } }",
    list(records(f"{START}; 1 seen(h); 9 end")),
    None,
)
"""Few random cases have a demand pending when the assumption breaks."""


def logged(text, trace, **options):
    specification = home(text)
    logs = {name: DemandLog(**options) for name in specification.requirements}
    result = judge(specification, trace, witnesses=False, logs=logs)
    (log,) = logs.values()
    return result, log


@pytest.mark.slow
def test_the_verdicts_are_the_same_and_the_demands_add_up_to_them(monkeypatch):
    monkeypatch.setattr(monitor, "SMALLEST_BATCH", 1)  # so that the plain monitor settles, while the other waits
    outcomes = Counter()
    for number, (text, trace, random) in enumerate([*cases(30), *[EXCUSED] * 3]):
        if number % 3 == 1 and isinstance(trace[0], t.Header):
            trace = with_doubts(trace, random)
        if number % 3 == 2 and trace[-1].t > 0.5:
            trace = merged(trace, [t.Message(0.5, "order", {"number": 77})])
            text = ASSUMED + text.replace("scenario S", "scenario S assuming A").replace(" P", " P assuming A", 1)
        result, log = logged(text, trace)
        assert result == judge(home(text), trace, witnesses=False), (text, trace)
        (one,) = result.requirements.values()
        counts = Counter(demand.outcome for demand in log.demands)
        outcomes += counts
        failed = {
            (demand.start / 1e6, *demand.binding.values()) for demand in log.demands if demand.outcome == "failed"
        }
        assert failed >= {(failure.triggered, *failure.binding.values()) for failure in one.failures}, (text, trace)
        assert bool(failed) == bool(one.failed), (text, trace)
        if "scenario S" in text:
            counted = one.passed, one.failed, one.open, one.excused
            assert (counts["met"], counts["failed"], counts["open"], counts["excused"]) == counted, (text, trace)
        assert all(demand.start <= demand.end for demand in log.demands)
    assert outcomes.keys() >= {"met", "failed", "open", "excused"}


@pytest.mark.parametrize(
    ("formula", "demands"),
    [
        ("always r.speed < 1 m/s", [(0, 2, "met"), (2, 3, "failed"), (3, 10, "met")]),
        ("always (occurs seen(_) implies eventually [0 s, 2 s] r.speed > 1 m/s)", [(1, 2, "met"), (5, 7, "failed")]),
        ("always (occurs seen(_) implies eventually [0 s, 3 s] occurs stop())", [(1, 4, "met"), (5, 8, "failed")]),
        ("always (occurs seen(_) implies always [0 s, 2 s] r.speed < 1 m/s)", [(1, 2, "failed"), (5, 7, "met")]),
        ("always (occurs seen(_) implies eventually [0 s, 9 s] r.speed > 1 m/s)", [(1, 2, "met"), (5, 10, "open")]),
        ("always (occurs seen(_) implies r.speed < 1 m/s until occurs stop())", [(1, 2, "failed"), (5, 10, "failed")]),
    ],
)
def test_a_propertys_demand_is_open_until_its_outcome_is_certain(formula, demands):
    trace = [
        *records(START),
        t.Changed(0, "r", {"speed": 0.0}),
        t.Message(1, "seen", {"who": "r"}),
        t.Changed(2, "r", {"speed": 1.5}),
        t.Changed(3, "r", {"speed": 0.25}),
        t.Message(4, "stop"),
        t.Message(5, "seen", {"who": "r"}),
        t.End(10),
    ]
    _, log = logged(f"property P for {{ r: Robot }}: {formula}", trace)
    assert [(one.start / 1e6, one.end / 1e6, one.outcome) for one in log.demands] == demands
    assert unpack_logs(pack_logs({"P": log})) == {"P": log}


def test_a_log_that_runs_out_of_room_says_from_when_and_the_verdict_is_whole():
    changes = [t.Changed(1 + step / 10, "r", {"speed": step / 1000}) for step in range(1000)]
    trace = [*records(START), t.Changed(0, "r", {"speed": 0.0}), *changes, t.End(101)]
    result, log = logged("property P for { r: Robot }: always r.speed < 0.9 m/s", trace, room=300)
    assert result.requirements["P"].failures[0].triggered == 91
    assert 0 < log.cut < 91e6 and [demand.outcome for demand in log.demands] == ["met"]
