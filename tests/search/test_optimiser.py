"""The optimiser, and the search for a least change, on costs that need no simulator."""

import math
from statistics import median

import pytest

from situate.model.scene import Scene
from situate.model.verdict import Judgement
from situate.search.adaptive import Situation, adapted
from situate.search.objective import SearchObjective, worth_a_turn
from situate.search.optimiser import Optimiser
from situate.search.repair_search import RepairCase, RepairSearch
from situate.search.score import Score
from situate.search.space import WeightSpace
from situate.sut.settings import SutSettings

SUT = SutSettings(parameters=dict.fromkeys("abc", 0.5), tunable=dict.fromkeys("abc", (0.0, 1.0)))


def tries_to_hit(seed):
    """A ball inside the cube, which even draws hit once in 600."""
    optimiser, tried, costs = Optimiser(5, [seed]), [], []
    while not costs or min(costs) > (0.2,):
        batch = optimiser.ask(tried, costs)
        tried += batch
        costs += [(math.dist(point, (0.7, 0.3, 0.6, 0.25, 0.5)),) for point in batch]
    return len(tried)


def test_it_finds_a_small_region_far_sooner_than_even_draws_would():
    assert median(map(tries_to_hit, range(5))) < 60


def test_it_keeps_away_from_shunned_points():
    tried = [[x / 4, y / 4] for x in range(5) for y in range(5)]
    costs = [(math.dist(point, (0.5, 0.5)),) for point in tried]
    for x, y in Optimiser(2, [0]).ask(tried, costs, shunned=[[0.5, 0.5]], reach=0.3):
        assert max(abs(x - 0.5), abs(y - 0.5)) >= 0.3


def score(**margins):
    verdicts = {name: "violated" if margin < 0 else "satisfied" for name, margin in margins.items()}
    judged = {name: Judgement(verdict=verdicts[name], passed=int(m >= 0), margin=m) for name, m in margins.items()}
    return Score(requirements=judged)


def mended(rules, most=math.inf):
    """Each rule is a scene: a margin as a function of the weights."""

    def judged(test, weights):
        return score(R=rules[int(test)](**SUT.parameters | dict(weights)))

    befores = [judged(test, {}) for test in range(len(rules))]
    cases = [RepairCase(Scene(test=str(test), objects=()), one, bool(one.violated)) for test, one in enumerate(befores)]
    repair_search = RepairSearch(WeightSpace(SUT), SearchObjective("R", is_requirement=True), cases, [0], most)
    for steps in repair_search.find(tries=30), repair_search.trim(4), repair_search.improve(8):
        scores = None
        with pytest.raises(StopIteration):
            while True:
                scores = [judged(trial.scene.test, trial.weights) for trial in steps.send(scores)]
    return repair_search.best


def test_the_change_is_near_the_least_and_leaves_other_weights_alone():
    best = mended([lambda a, b, c: a - 0.7])
    assert list(best) == ["a"] and 0.7 <= best["a"] < 0.73


def test_a_smaller_change_that_breaks_another_scene_is_passed_over():
    best = mended([lambda a, b, c: max(a - 0.55, b - 0.8), lambda a, b, c: 0.52 - a])
    assert best["b"] >= 0.8 and best.get("a", 0.5) <= 0.52


def test_nothing_is_offered_where_the_scenes_conflict_or_the_change_is_too_large():
    assert mended([lambda a, b, c: a - 0.7, lambda a, b, c: 0.6 - a]) is None
    assert mended([lambda a, b, c: a - 0.7], most=0.15) is None


@pytest.mark.parametrize("verdict", ["untriggered", "inconclusive", "violated"])
def test_a_scene_that_passed_is_broken_by_any_other_verdict_or_an_error(verdict):
    case = RepairCase(Scene(objects=()), score(R=1), False)
    assert case.accepts(score(R=0.1))
    assert not case.accepts(Score(requirements={"R": Judgement(verdict=verdict)}))
    assert not case.accepts(Score(error="crashed", requirements=score(R=1).requirements))


@pytest.mark.parametrize(
    ("failed", "other", "is_mended"),
    [
        (Judgement(verdict="satisfied", passed=2), "satisfied", True),
        (Judgement(verdict="satisfied", passed=1), "satisfied", False),
        (Judgement(verdict="untriggered"), "satisfied", False),
        (Judgement(verdict="inconclusive", passed=2, open=1), "satisfied", False),
        (Judgement(verdict="satisfied", passed=2), "untriggered", False),
    ],
)
def test_a_failure_is_mended_by_meeting_its_requirement_and_not_by_evading_one(failed, other, is_mended):
    before = {"R": Judgement(verdict="violated", passed=1, failed=1), "Other": Judgement(verdict="satisfied", passed=1)}
    case = RepairCase(Scene(objects=()), Score(requirements=before), True)
    assert case.accepts(Score(requirements={"R": failed, "Other": Judgement(verdict=other)})) == is_mended


def test_wide_positive_ranges_are_measured_by_ratios():
    space = WeightSpace(SutSettings(parameters={"a": 1, "b": 1}, tunable={"a": (0.01, 100), "b": (-3, 5)}))
    assert space.weights([0.75, 0.75]) == {"a": 10, "b": 3}
    assert space.weights(space.origin) == {} and space.size({"a": 0.1, "b": 5}) == 0.75


def test_the_requirement_whose_margin_has_shrunk_most_gets_a_turn_beside_the_objectives():
    objectives = [
        SearchObjective("Danger", True),
        SearchObjective("A", is_requirement=True),
        SearchObjective("B", is_requirement=True),
    ]
    scores = [score(A=0.1, B=9), score(A=0.1, B=8), score(A=0.09, B=2)]
    assert [objective.name for objective in worth_a_turn(objectives, scores)] == ["B", "Danger"]


def test_a_scene_takes_the_weights_of_the_nearest_situation_of_its_own_test():
    rows = [("t", 0.1, 1), ("t", 0.9, 2), ("u", 0.6, 3)]
    table = [Situation(test=test, parameters={"x": x}, values={}, weights={"w": w}) for test, x, w in rows]
    chosen = [adapted(table, Scene(test=test, objects=(), parameters={"x": 0.6})) for test in "tuv"]
    assert chosen == [{"w": 2}, {"w": 3}, {}]
