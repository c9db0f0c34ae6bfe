from situate.coverage.goal import GoalOutcome
from situate.coverage.summary import BoxCounts, summarise
from situate.model.context import AbstractTest
from situate.model.verdict import TraceResult
from tests.coverage.depot import DEPOT
from tests.projects import specification

DRY, WET, ICY = (f"box X: h.floor = {floor}" for floor in ("dry", "wet", "icy"))


def situation(scn="", hits=1, **sources):
    model = specification(DEPOT, f"criterion X for {{ h: Hall }} hits {hits}: h.floor\n{scn}")
    return summarise(model, **sources).of(["situation"])


def test_only_a_hard_constraint_takes_a_box_out_of_the_denominator():
    rules = """
    hard constraint A: not exists { h: Hall; h.floor == "icy" }
    constraint B: not exists { h: Hall; h.floor == "wet" }
    """
    coverage = situation(rules, tests=[AbstractTest(goals=(DRY,))])
    assert coverage.criteria == {"X": BoxCounts(boxes=3, infeasible=1, ahead=1, in_run=0)}
    assert [(one.name, one.conflict) for one in coverage.infeasible] == [(ICY, ("A",))]
    assert [gap.name for gap in coverage.uncovered] == [WET]
    assert coverage.reaches(50) and not coverage.reaches(50.1)


def test_a_goal_that_a_recording_ticks_is_not_infeasible_and_an_unknown_one_stays():
    outcomes = [
        GoalOutcome(name=ICY, status="infeasible", metric="situation", kind="X"),
        GoalOutcome(name=WET, status="unknown", metric="situation", kind="X", reason="gave up"),
    ]
    coverage = situation(outcomes=outcomes, traces=[TraceResult(covered=(ICY,))])
    assert coverage.criteria["X"] == BoxCounts(3, 0, 0, 1)
    assert [(gap.name, gap.reason) for gap in coverage.uncovered] == [(DRY, ""), (WET, "gave up")]


def test_repeats_of_a_scene_and_copies_of_a_recording_are_one_hit():
    traces = [
        *(TraceResult(test="t", scene="scene.json", sha256=sha, covered=(DRY, ICY)) for sha in "ab"),
        *(TraceResult(path=path, sha256="c", covered=(WET, ICY)) for path in "ab"),
    ]
    coverage = situation(hits=2, traces=traces)
    assert [(gap.name, gap.in_run) for gap in coverage.uncovered] == [(DRY, 1), (WET, 1)]


def test_once_there_are_traces_ticks_ahead_of_the_run_do_not_pass_the_gate():
    tests = [AbstractTest(goals=(DRY, WET, ICY))]
    assert situation(tests=tests).reaches(100)
    assert not situation(tests=tests, traces=[TraceResult()]).reaches(1)
