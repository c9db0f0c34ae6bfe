"""The strategy `dense`: how many long tests a project gets, and how long they are. `generate/dense/` makes them."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, cycle
from typing import TypeVar

from situate.coverage.interactions import space_of
from situate.generate.dense.maker import DenseMaker
from situate.generate.dense.shift_maker import ShiftMaker
from situate.generate.dense.styles import OPENING, STYLES, Style
from situate.generate.suite import Suite, SuiteOptions
from situate.generate.trigger_plans import TriggerPlans
from situate.model.context import AbstractTest
from situate.model.specification import Specification

MOST_SECONDS = 1400.0
SECONDS_A_PAIR = 2.5
"""The time of all dense tests, and what each pair of stimuli adds to it."""
SHORTEST = 0.3
"""A small model has fewer tests, and shorter ones: down to this share of a style's time."""
IN_MISSION = 20.0
"""Seconds of a test in a project with missions. Many short ones give the far deadlines many last words."""
CUED, CROWDS = (2, 5, 7), 11
"""There, of each ten tests these wait for cues, and each test of so many has a crowd."""
IN_MISSIONS = 1 / 5
"""The share of the time that the default suite takes there, where a second is dearer."""
SHIFT, SHIFTS = 150.0, 6.0
"""Seconds of a shift, and the time of all shifts as a multiple of the other dense tests' time."""
BUSY_SHIFTS = (520.0, 200.0, 200.0, 200.0, 200.0)
WITH_PEER = (180.0, 180.0)
"""The seconds of each busy shift, with one robot and with two. A small model has fewer."""
FRESH_TURNS = ("row", "row", "row", "shift", "busy shift", "row", "shift", "busy shift with a peer")
"""What the fresh tests of a project with missions are, in turn."""
FRUITLESS = 3
"""After so many tests in a row that could not be made, no more are tried."""

T = TypeVar("T")


def dense(suite: Suite, trigger_plans: TriggerPlans) -> None:
    if suite.options.only is not None or suite.is_full:  # it has no goals of its own
        return
    had = (test.interactions for test in suite.tests.values())
    maker, styles = DenseMaker(suite, had, suite.random("dense")), _styles(suite)
    tests = _made(maker.make, styles)
    if suite.specification.missions and styles:
        tests = chain(tests, _shifts(maker.shifts, math.ceil(len(styles) * IN_MISSION * SHIFTS / SHIFT)))
    for test in tests:
        suite.add_dense(test, is_opening=not suite.specification.missions and len(suite.dense) < len(OPENING))
        if suite.is_full:
            return


def fresh_tests(
    specification: Specification, *, seed: int, duration: float, had: Iterable[str] = ()
) -> Iterator[AbstractTest]:
    """Dense tests without end, for interactions other than those `had` by earlier tests or traces.

    `duration` is that of a test that does not say. It ends only if no such tests can be made.
    """
    suite = Suite(specification, SuiteOptions(seed=seed, duration=duration))
    styles = _styles(suite)
    suite.random("styles").shuffle(styles)
    maker = DenseMaker(suite, had, suite.random("fresh"), is_endless=True)
    turns = cycle(FRESH_TURNS if specification.missions else ("row",))

    def make(style: Style) -> AbstractTest | None:
        turn, shift = next(turns), None
        if turn == "shift":
            shift = maker.shifts.shift(SHIFT)
        elif turn != "row":
            shift = maker.shifts.busy_shift(SHIFT, has_peer=turn.endswith("peer"))
        return shift or maker.make(style)

    for test in _made(make, cycle(styles)):
        yield suite.add(test)
        suite.tests.clear()  # or they would pile up


def _shifts(maker: ShiftMaker, count: int) -> Iterator[AbstractTest]:
    """So many plain shifts, and at most half as many busy ones of each sort."""
    half = math.ceil(count / 2)
    yield from _made(maker.shift, [SHIFT] * count)
    yield from _made(maker.busy_shift, BUSY_SHIFTS[:half])
    yield from _made(partial(maker.busy_shift, has_peer=True), WITH_PEER[:half])
    yield from maker.with_one_object()
    yield from maker.meetings()


def _made(make: Callable[[T], AbstractTest | None], orders: Iterable[T]) -> Iterator[AbstractTest]:
    fruitless = 0
    for order in orders:
        test = make(order)
        fruitless = 0 if test else fruitless + 1
        if test:
            yield test
        elif fruitless == FRUITLESS:
            return


def _styles(suite: Suite) -> list[Style]:
    stimuli = len(space_of(suite.specification).stimuli.all)
    seconds = min(SECONDS_A_PAIR * stimuli**2, MOST_SECONDS)
    if not stimuli:
        return []
    if suite.specification.missions:
        turns = range(1, math.ceil(seconds / IN_MISSION * (IN_MISSIONS if suite.is_sparing else 1)) + 1)
        return [Style(IN_MISSION, (), turn % 10 in CUED, None if turn % CROWDS else "alike") for turn in turns]
    factor = max(math.sqrt(seconds / MOST_SECONDS), SHORTEST)
    styles: list[Style] = []
    for style in STYLES:
        if len(styles) < 2 or sum(one.seconds for one in styles) < seconds:
            styles.append(style.scaled(factor))
    return styles
