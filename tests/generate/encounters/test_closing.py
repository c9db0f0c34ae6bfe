from random import Random

from situate.generate.encounters.closing import ClosingIn, Timed
from situate.oracle.judge import judge
from tests.generate.encounters.crossing import ego, records_of, scene_of
from tests.generate.encounters.test_timing import STATED, timing_on


def learn(closing, timed):
    result = judge(STATED, records_of(timed.forecast.scene), witnesses=False)
    closing.learn(timed, result)
    return result.requirements["Clear"].margin


def test_it_follows_the_least_margin_down_to_a_failure():
    timing, closing = timing_on(scene_of(ego())), ClosingIn(Random(0))
    for arrival in 7.0, 9.0, 9.5, 9.9:
        assert learn(closing, Timed(timing, "at once", arrival, 10.0, timing.staged(arrival, 10.0))) > 0
    margins = []
    while len(margins) < 6 and (found := closing.next()):
        assert found[1] == "Clear"
        margins.append(learn(closing, found[0]))
    assert min(margins) < 0


def test_a_margin_that_is_the_same_in_all_runs_is_left_alone():
    timing, closing = timing_on(scene_of(ego())), ClosingIn(Random(0))
    for _ in range(3):
        learn(closing, Timed(timing, "at once", 7.0, 10.0, timing.staged(7.0, 10.0)))
    assert closing.next() is None
