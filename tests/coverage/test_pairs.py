from random import Random

from situate.coverage import pairs
from situate.coverage.goal import GoalOutcome
from situate.coverage.goals import list_goals
from situate.coverage.measure import measure_trace
from situate.coverage.pairs import LISTED_REQUIREMENTS, NAMED_GAPS, PAIR_KINDS, pairs_of
from situate.coverage.summary import GoalCounts, summarise
from situate.model.trace import Appeared, End, Message
from tests.many_requirements import PLAIN, PROPERTY, TURTLE, model
from tests.projects import specification

MANY = LISTED_REQUIREMENTS + 1


def trace(*sent):
    """Of pairs of a time and the number of a requirement."""
    return [Appeared(0.0, "robot", "Robot"), *(Message(time, f"m{number}") for time, number in sent), End(20.0)]


def names(stated, packed):
    space = pairs_of(stated)
    return {goal.name for kind in PAIR_KINDS for goal in space.goals(kind, space.union([packed]))}


def test_counted_pairs_are_ticked_exactly_as_listed_ones_are(monkeypatch):
    text, random = model(9, (PLAIN, PROPERTY, PLAIN)), Random(0)
    traces = [trace(*sorted((random.randint(1, 40) / 10, random.randrange(9)) for _ in range(12))) for _ in range(20)]
    listed = specification(TURTLE, text)
    goals = {goal.name for goal in list_goals(listed) if goal.kind in PAIR_KINDS}
    expected = [goals.intersection(measure_trace(listed, records).covered) for records in traces]
    assert all(expected)

    monkeypatch.setattr(pairs, "LISTED_REQUIREMENTS", 0)
    counted = specification(TURTLE, text)
    results = [measure_trace(counted, records) for records in traces]
    assert [names(counted, result.pairs) for result in results] == expected
    assert all(goals.isdisjoint(result.covered) for result in results)


def test_counted_pairs_are_in_the_totals_and_only_the_first_gaps_have_names():
    stated = specification(TURTLE, model(MANY))
    coverage = summarise(stated, traces=[measure_trace(stated, trace((1.0, 0), (2.0, 1), (2.0, 2), (2.1, 3)))])
    each = MANY * (MANY - 1)
    assert coverage.kinds["scenario"]["overlaps"] == GoalCounts(each, 0, 0, 4)
    assert coverage.kinds["scenario"]["sequences"] == GoalCounts(each, 0, 0, 1)
    assert sum(gap.kind == "overlaps" for gap in coverage.uncovered) == NAMED_GAPS
    assert len(coverage.uncovered) + coverage.unlisted == coverage.total.feasible - coverage.total.in_run
    assert {"R0 during R1", "R1 during R0"} & {gap.name for gap in coverage.uncovered} == {"R0 during R1"}


def test_the_pairs_of_a_requirement_that_cannot_be_triggered_are_infeasible_until_it_is():
    stated = specification(TURTLE, model(MANY))
    proof = GoalOutcome(name="R0 is triggered", status="infeasible", metric="scenario", kind="triggers")
    assert summarise(stated, outcomes=[proof]).kinds["scenario"]["overlaps"].infeasible == 2 * (MANY - 1)
    refuted = summarise(stated, outcomes=[proof], traces=[measure_trace(stated, trace((1.0, 0)))])
    assert refuted.kinds["scenario"]["overlaps"].infeasible == 0


def test_pairs_that_were_packed_for_other_requirements_or_are_damaged_count_for_nothing():
    stated, other = specification(TURTLE, model(MANY)), specification(TURTLE, model(MANY, (PLAIN, PLAIN)))
    packed = measure_trace(stated, trace((1.0, 0), (1.1, 1))).pairs
    assert names(stated, packed) == {"R1 during R0"}
    assert not names(other, packed)
    assert not names(stated, packed[:-9]) and not names(stated, packed[:8] + "é")


def test_the_listed_goals_grow_in_step_with_the_requirements():
    text = "scenario R{i} {{ initial {{ c: Crate; c.weight > {i} }}; trigger {{ E -> SUT: m() }}; assert within 1 s {{ SUT -> E: a() }} }}\n"  # noqa: E501
    few, more = (
        list_goals(specification(TURTLE, model(count, [text]) + "message m()\naction a()")) for count in (40, 120)
    )
    assert len(more) < 3 * len(few)
