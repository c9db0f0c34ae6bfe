"""The strategy `dense`: how many long tests a project gets, and how long they are. `generate/dense/` makes them.

Short ones come first, as they vary the objects and the layout most for their time. Some faults need minutes to show.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, cycle

from situate.coverage.interactions import space_of
from situate.generate.dense.maker import DenseMaker
from situate.generate.suite import Suite, SuiteOptions
from situate.generate.trigger_plans import TriggerPlans
from situate.model.context import AbstractTest
from situate.model.specification import Specification

SHARES = {30.0: 0.15, 60.0: 0.3, 120.0: 0.25, 270.0: 0.3}
"""For each length of a test in seconds, its share of the time."""
MOST_SECONDS = 1400.0
SECONDS_A_PAIR = 2.5
"""The time of all dense tests, and what each pair of stimuli adds to it."""
IN_MISSION = 20.0
"""Seconds of a test in a project with missions. Many short ones give the far deadlines many last words."""
IN_MISSIONS = 1 / 3
"""The share of the time that the default suite takes there, where a second is dearer."""
SHIFT, SHIFTS = 150.0, 4.0
"""Seconds of a shift, and the time of all shifts as a multiple of the other dense tests' time."""
FRESH_SHIFTS = 4
"""Of fresh tests in a project with missions, each of so many is a shift."""
FRUITLESS = 3
"""After so many tests in a row that could not be made, no more are tried."""


def dense(suite: Suite, trigger_plans: TriggerPlans) -> None:
    if suite.options.only is not None or suite.is_full:  # it has no goals of its own
        return
    had = (test.interactions for test in suite.tests.values())
    maker, lengths = DenseMaker(suite, had, suite.random("dense")), _lengths(suite)
    tests = _made(maker.make, lengths)
    if suite.specification.missions and lengths:
        shifts = [SHIFT] * math.ceil(sum(lengths) * SHIFTS / SHIFT)
        tests = chain(tests, _made(maker.make_shift, shifts), maker.make_meetings())
    for test in tests:
        suite.add_dense(test)
        if suite.is_full:
            return


def fresh_tests(
    specification: Specification, *, seed: int, duration: float, had: Iterable[str] = ()
) -> Iterator[AbstractTest]:
    """Dense tests without end, for interactions other than those `had` by earlier tests or traces.

    `duration` is that of a test that does not say. It ends only if no such tests can be made.
    """
    suite = Suite(specification, SuiteOptions(seed=seed, duration=duration))
    lengths = _lengths(suite)
    suite.random("lengths").shuffle(lengths)
    maker = DenseMaker(suite, had, suite.random("fresh"))
    turns = count(1)

    def make(seconds: float) -> AbstractTest | None:
        shift = maker.make_shift(SHIFT) if next(turns) % FRESH_SHIFTS == 0 else None
        return shift or maker.make(seconds)

    for test in _made(make, cycle(lengths)):
        yield suite.add(test)
        suite.tests.clear()  # or they would pile up


def _made(make: Callable[[float], AbstractTest | None], lengths: Iterable[float]) -> Iterator[AbstractTest]:
    fruitless = 0
    for seconds in lengths:
        test = make(seconds)
        fruitless = 0 if test else fruitless + 1
        if test:
            yield test
        elif fruitless == FRUITLESS:
            return


def _lengths(suite: Suite) -> list[float]:
    stimuli = len(space_of(suite.specification).stimuli.all)
    seconds = min(SECONDS_A_PAIR * stimuli**2, MOST_SECONDS)
    if not stimuli:
        return []
    if suite.specification.missions:
        return [IN_MISSION] * math.ceil(seconds / IN_MISSION * (IN_MISSIONS if suite.is_sparing else 1))
    shortest = min(SHARES)
    lengths = [length for length, share in SHARES.items() for _ in range(round(seconds * share / length))]
    return lengths if len(lengths) > 1 else [shortest, 2 * shortest]
