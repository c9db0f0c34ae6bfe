from dataclasses import replace
from functools import cache

import pytest

from situate.generate.encounters.rounds import rounds
from situate.generate.encounters.search import EncounterSearch
from situate.model.context import AbstractTest, ContextObject
from situate.model.timed import is_timed
from situate.placement.scene import place
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from tests.generate.encounters.crossing import body, crossing, ego, scene_of, teach, van

STATED = crossing()
SUITE = [AbstractTest(id=f"t{number}") for number in range(14)]


def campaign(seed, budget, scene=None, stated=STATED):
    """Each test with its scene and its result. The subject heeds nobody."""
    search, runs = EncounterSearch(stated, seed, 20.0), []
    for tests in rounds(search, SUITE, budget):
        for test in tests:
            placed = place(stated, test, seed) if is_timed(test.id) else scene or scene_of(ego(), van())
            runs.append((test, placed, teach(search, stated, placed, test)))
    return runs


@cache
def timed_runs():
    return [run for run in campaign(0, 12) if is_timed(run[0].id)]


def test_the_subject_is_first_run_alone_and_then_meets_parties_at_which_a_heedless_one_fails():
    (_, alone, _), *others = timed_runs()
    assert [one.id for one in alone.objects] == ["ego"]
    assert len(others) == 11
    for test, _, result in others:
        if "(too " in test.why:
            assert result.requirements["Clear"].verdict == "violated"
    assert any("(too " in test.why for test, _, _ in others)


def test_every_timed_scene_keeps_the_base_scene_whatever_the_seed_of_its_placement():
    for test, scene, _ in timed_runs():
        assert all(evaluate(world_of(STATED, scene), one) for one in STATED.base.fragment.conditions)
        assert place(STATED, test, 7).objects == scene.objects


def test_the_tests_follow_from_the_seed():
    def ids(seed):
        return [test.id for test, _, _ in campaign(seed, 3)]

    assert ids(1) == ids(1) != ids(2)


@pytest.mark.parametrize("budget", [0, 5])
def test_the_whole_suite_runs_in_its_order_and_nothing_is_timed_where_nothing_moves(budget):
    assert [test for test, _, _ in campaign(0, budget, scene_of(ego(), van(speed=0.0)))] == SUITE


def test_the_generated_tests_with_most_parties_run_first_and_their_classes_take_turns():
    casts = {"a": ["Van"], "b": ["Van"], "c": ["Shed"], "d": ["Van", "Van"]}
    suite = [
        AbstractTest(id=id, objects=tuple(ContextObject(f"o{index}", type, {}) for index, type in enumerate(types)))
        for id, types in casts.items()
    ]
    (opening,) = rounds(EncounterSearch(STATED, 0, 20.0), suite, 0)
    assert [test.id for test in opening] == ["d", "a", "c", "b"]


@pytest.mark.slow
def test_on_a_single_lane_all_parties_are_on_the_subjects_line():
    anywhere = replace(STATED, base=None, constraints={})
    leader = body("van1", "Van", 40.0, 0.0, speed=8.0, start="near")
    runs = campaign(0, 16, scene_of(ego(), leader), anywhere)
    assert any("(at once)" in test.why for test, _, _ in runs)
