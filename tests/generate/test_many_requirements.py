from collections import defaultdict
from itertools import permutations

import msgspec
import pytest

import situate
from situate.base.diagnostic import InputError
from situate.coverage.pairs import pairs_of
from situate.coverage.summary import summarise
from situate.generate import limits
from situate.generate.dormancy import Dormancy, Dormant
from situate.generate.generator import chosen_tests, run_strategies
from situate.generate.settings import STRATEGIES
from situate.generate.suite import Suite, SuiteOptions
from situate.store.folder import OutputFolder
from tests.generate.ward import generated
from tests.many_requirements import MIXED, PLAIN, PROPERTY, TURTLE, deadline_of, model, write_many
from tests.projects import specification

CANCELLED = """
message m{i}()
action a{i}()
scenario R{i} {{
  trigger {{ E -> SUT: m{i}(); neg for 0.2 s {{ E -> SUT: m0() }} }}
  assert within 1 s {{ SUT -> E: a{i}() }}
}}
"""


def pair_counts(stated, tests):
    kinds = summarise(stated, tests=tests).kinds["scenario"]
    return kinds["overlaps"].ahead, kinds["sequences"].ahead


@pytest.mark.parametrize(("count", "most"), [(12, 7), (40, 9)])
def test_a_few_tests_have_all_pairs(tmp_path, count, most):
    stated = specification(TURTLE, model(count))
    tests, _ = generated(tmp_path, "combine", stated=stated)
    assert len(tests) <= most
    assert pair_counts(stated, tests) == (count * (count - 1),) * 2


@pytest.mark.slow
def test_a_requirement_that_cancels_others_is_kept_apart_from_them(tmp_path):
    stated = specification(TURTLE, model(34, (PLAIN, *[PLAIN, PLAIN, CANCELLED] * 11)))
    tests, _ = generated(tmp_path, "combine", stated=stated)
    assert pair_counts(stated, tests) == (34 * 33,) * 2
    assert len(tests) < 34


def test_a_counted_pair_can_be_asked_for_by_name(tmp_path):
    stated = specification(TURTLE, model(40))
    (test,), goals = generated(tmp_path, "combine", stated=stated, only={"R7 during R31"})
    assert goals["R7 during R31"].status == "covered"
    space = pairs_of(stated)
    assert [goal.name for goal in space.goals("overlaps", space.union([test.pairs]))] == ["R7 during R31"]


def test_pairs_that_are_left_are_named_with_the_reason(tmp_path):
    _, goals = generated(tmp_path, "combine", stated=specification(TURTLE, model(40)), budget=1)
    left = [goal for goal in goals.values() if goal.kind == "overlaps"]
    assert left and {(goal.status, goal.reason) for goal in left} == {("unknown", "the budget was spent")}


@pytest.mark.slow
def test_a_rehearsal_ticks_the_same_without_the_dormant_requirements(tmp_path, monkeypatch):
    stated = specification(TURTLE, model(35, MIXED))
    tests, _ = generated(tmp_path, "minimal", stated=stated)
    monkeypatch.setattr(Dormancy, "dormant", lambda self, records: Dormant())
    assert generated(tmp_path, "minimal", stated=stated)[0] == tests


@pytest.mark.slow
def test_a_budget_bounds_the_tests_that_are_made_and_still_triggers_all():
    suite = Suite(specification(TURTLE, model(60)), SuiteOptions(budget=5, limit_effort=True))
    run_strategies(suite, STRATEGIES, (), (), None)
    assert suite.was_cut and len(suite.tests) <= 15
    tests = chosen_tests(suite)
    assert len(tests) == 5
    assert summarise(suite.specification, tests=tests).kinds["scenario"]["triggers"].ahead == 60


def test_a_budget_that_is_not_reached_changes_nothing(tmp_path):
    assert {test.id for test in generated(tmp_path, "minimal combine", budget=500)[0]} == {
        test.id for test in generated(tmp_path, "minimal combine")[0]
    }


def test_too_many_requirements_are_refused_at_the_first_one_over(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REQUIREMENTS", 2)
    with pytest.raises(InputError, match=r"(?s)model.scn:16:.*at most 2 requirements, and there are 4"):
        situate.generate_tests(write_many(tmp_path, 4), out=tmp_path / "out")


def test_too_many_overlaps_of_three_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"situate.toml.*combine = 3 asks for 29,640"):
        situate.generate_tests(write_many(tmp_path, 40, toml="[generate]\ncombine = 3\n"), out=tmp_path / "out")


@pytest.mark.slow
@pytest.mark.parametrize(
    "kinds", [(PLAIN, PROPERTY), pytest.param(MIXED, marks=pytest.mark.long)], ids=["plain", "mixed"]
)
def test_every_pair_overlaps_in_the_trace_of_some_run(tmp_path, kinds):
    count, out = 35, tmp_path / "out"
    project = write_many(tmp_path / "project", count, kinds)
    results = situate.run_project(project, out=out, strategies=["combine"], jobs=1)
    assert results.status() == 0

    overlapping = set()
    for trace in results.traces:
        times = defaultdict(list)
        for record in map(msgspec.json.decode, (out / trace.path).read_bytes().splitlines()):
            if record.get("name", "").startswith("m"):
                times[int(record["name"][1:])].append(record["t"])
        triggered = [number for number in times if trace.requirements[f"R{number}"].passed]
        for first, second in permutations(triggered, 2):
            gaps = (round(later - earlier, 6) for earlier in times[first] for later in times[second])
            if any(0 < gap <= deadline_of(first, kinds) for gap in gaps):
                overlapping.add((first, second))
    assert len(overlapping) == results.coverage.kinds["scenario"]["overlaps"].in_run == count * (count - 1)

    assert [one.requirements for one in OutputFolder(out).results().traces] == [
        one.requirements for one in results.traces
    ]
    situate.bundle_results(project, out=out, to=tmp_path / "evidence.zip")
    assert not situate.verify_bundle(tmp_path / "evidence.zip").problems
