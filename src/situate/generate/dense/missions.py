"""Keeps the robot of a dense test under way, and leaves it time to arrive.

A robot that is alone, and whose mission is one order with a choice of targets, gets the next order whenever it has
ended one, until the test's time is up. Any other mission ends the test when it is done. Either way the disturbances
stop early enough for the deadline that the requirements set, even if they held the robot up throughout.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count
from random import Random
from typing import NamedTuple

from msgspec.structs import replace as changed

from situate.coverage.agency import Agency, endings_of
from situate.coverage.missions import ONE_TARGET, MeetingGoal, phases_of
from situate.generate.dense.fairness import Fairness
from situate.generate.dense.mission_rows import Manner
from situate.generate.dense.switches import Board
from situate.generate.draft import Draft
from situate.generate.missions.anchors import has_travelled
from situate.generate.missions.pace import RESTART, SLOWEST
from situate.generate.missions.staging import Stager
from situate.generate.plan import SUBJECT, Meeting, Plan
from situate.generate.suite import Suite
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Event, Send, objects_of, rename_event
from situate.model.expression import Expression
from situate.model.shape import Point
from situate.model.specification import Setting

MEETINGS = 4
"""Each test of so many has a second robot, if the model speaks of one."""
STYLES, RESTLESS, IDLE = 24, 3, 6
"""Of each so many tests, in this one the robot is kept driving by ever new orders, and in that one it waits long."""
RESTLESS_TIME, IDLE_TIME = 70.0, 30.0
QUOTAS = (2, 2, 4, 8, 16)
"""How often a test may send one message. Many of them can excuse a robot that never arrives."""
DELAYS = (0.1, 0.3, 1.0, 2.0)
PAUSES = (0.1, 0.5, 1.2, 2.5)
"""Seconds from the end of a job to what comes next."""
SAME_AGAIN = 0.25
"""The share of further orders that repeat the one before."""
SECONDS_A_JOB = 8.0
"""The least that a job is taken to last."""


class Target(NamedTuple):
    """Of an order."""

    place: Point
    ids: list[str]  # the objects that it names
    ended: Expression  # a robot that ends another job instead has lost this one, and must not be excused by the next


class Errands:
    def __init__(self, suite: Suite, fairness: Fairness) -> None:
        self._fairness = fairness
        self._stager = suite.stager
        self._specification = suite.specification
        goals = [goal for goal in suite.goals.values() if isinstance(goal, MeetingGoal)]
        goals.sort(key=lambda goal: (goal.place is None, goal.meeting != ONE_TARGET))  # the tightest first
        self._meetings = [Meeting(goal.meeting, goal.place) for goal in goals]

    def staged(self, plan: Plan, turn: int) -> Plan | None:
        """The plan in a mission, in which a second robot takes part now and then."""
        options = [replace(plan, is_whole_way=True)] if spare_time(self._stager, 1) > 0 else []
        if self._meetings and turn % MEETINGS == 0 and spare_time(self._stager, 2) > 0:
            options.insert(0, replace(plan, meeting=self._meetings[(turn // MEETINGS - 1) % len(self._meetings)]))
        return next((staged for option in options for staged in self._stager.stagings(option)), None)

    def prepared(
        self, test: AbstractTest, board: Board, seconds: float, turn: int, random: Random
    ) -> tuple[AbstractTest, float, float, Manner | None]:
        """The test, the times between which it can be disturbed, and how, if at all.

        Further orders join the board's switches.
        """
        pace, orders = self._stager.pace, self._orders(test)
        travel = longest_travel(self._stager)
        if not orders and travel:
            seconds = min(seconds, 1.5 * travel)
        start = max((event.at + event.delay for event in test.events if event.when is None), default=0.0)
        start = min(start, 1.0) + random.choice((0.0, 1.0, 2.0, 4.0))
        messages = {switch.family for switch in board.switches if switch.off is None}
        quotas = {name: random.choice(QUOTAS) for name in sorted(messages)}
        may_replace = bool(orders) and self._fairness.may_replace(orders[0].name)
        if may_replace:
            board.switches += [board.message_switch(order, {}) for order in orders]
            quotas[orders[0].name] = 0 if turn % STYLES == IDLE else random.choice(QUOTAS) - 1
        if orders:
            test = changed(test, assignments=(changed(test.assignments[0], done=None),))
        else:  # a flat battery may end the mission, and with it the test, so that is left to the last word
            quotas |= dict.fromkeys(self._stager.agency.drifting, 0)
        if may_replace and turn % STYLES == RESTLESS:
            return self._restless(test, orders, random), start, start, None
        return (
            test,
            start,
            min(seconds, spare_time(self._stager, len(test.assignments))),
            Manner(
                calm=pace.near / pace.speed / 2,
                hold=pace.hold_up - RESTART,
                left_on=self._stager.agency.drifting,  # a behaviour looks after those
                quotas=quotas,
            ),
        )

    def _restless(self, test: AbstractTest, orders: list[Send], random: Random) -> AbstractTest:
        """Each order comes before the robot can have ended the one before, so it hardly ever stands."""
        shortest = min(route.way.length for route in self._stager.routes)
        events, metres = list(test.events), 0.0
        for _ in range(round(RESTLESS_TIME * self._stager.pace.speed / (0.6 * shortest))):
            metres += random.uniform(0.4, 0.8) * shortest
            order = random.choice(orders)
            events.append(changed(order, when=has_driven(test.subjects[0], metres), maybe=True))
        return changed(test, events=tuple(events))

    def finished(self, test: AbstractTest, staged: AbstractTest, turn: int, random: Random) -> AbstractTest:
        """With the events that wait for the robot. `staged` is the test as it was before it got its row."""
        assert test.until and staged.until
        orders = self._orders(staged)
        if not orders:
            return changed(test, until=test.until + staged.until)
        until = RESTLESS_TIME if turn % STYLES == RESTLESS else test.until
        delays = [random.choice(DELAYS) for _ in range(round(until / SECONDS_A_JOB) + 1)]
        if turn % STYLES == IDLE:
            delays[0], until = IDLE_TIME, round(IDLE_TIME + longest_travel(self._stager) * SLOWEST, 1)
        events = list(test.events)
        self._add_further_orders(events, staged, orders, delays, random)
        return changed(test, events=tuple(events), until=until)

    def cues(self, test: AbstractTest, random: Random) -> Iterator[Expression]:
        """Phases and places. A robot may show none of them, so to have come some way further is a cue as well."""
        robot, pace = test.subjects[0], self._stager.pace
        places = dict.fromkeys(id for route in self._stager.routes for id, _ in route.passed)
        at_places = [e.Compare("<=", e.Measure("gap", (robot, id)), e.Constant(pace.length)) for id in places]
        options = [list(phases_shown(self._stager.agency, robot)), [e.any_of(at_places)] if places else []]
        for number in count(1):
            has_come = has_driven(robot, number * 3 * pace.near)
            phases = options[0] if random.random() < 0.7 else options[1]
            yield e.any_of((*random.sample(phases, min(len(phases), 2)), has_come))

    def _orders(self, test: AbstractTest) -> list[Send]:
        return list(further_orders(self._stager, test)) if len(test.subjects) == len(test.assignments) == 1 else []

    def _add_further_orders(
        self, events: list[Event], staged: AbstractTest, orders: list[Send], delays: list[float], random: Random
    ) -> None:
        ended = has_ended(self._specification.missions[staged.assignments[0].mission])
        last = next(event for event in staged.events if isinstance(event, Send) and event.name == orders[0].name)
        after = None
        for delay in delays:
            if random.random() > SAME_AGAIN:
                last = random.choice([order for order in orders if order.arguments != last.arguments])
            events.append(changed(last, at=0.0, after=after, when=ended, delay=delay, maybe=True))
            after = len(events) - 1


def longest_travel(stager: Stager) -> float:
    """The seconds that a stand-in takes for the longest way."""
    return max((route.way.length for route in stager.routes), default=0.0) / stager.pace.speed


def spare_time(stager: Stager, robots: int) -> float:
    """For how long the robot may be disturbed before the last word, and still arrive by the deadline."""
    pace = stager.pace
    return pace.deadline - SLOWEST * longest_travel(stager) * robots - 3 * pace.hold_up


def phases_shown(agency: Agency, robot: str) -> Iterator[Expression]:
    for phase in phases_of(agency):
        if phase.value is None:
            yield e.Occurs(phase.name, robot=robot)
        elif phase.value is not True:
            yield e.Compare("==", e.Read(robot, phase.name), e.Constant(phase.value))


def waypoints(stager: Stager) -> list[str]:
    """The site's objects that ways lead through, the longest passage first."""
    lengths: dict[str, float] = {}
    for route in stager.routes:
        for id, section in route.passed:
            if section.begin > 0 and section.end < route.way.points[-1].travelled:
                lengths[id] = max(lengths.get(id, 0.0), section.end - section.begin)
    targets = {id for route in stager.routes for id in route.targets.values()}
    return sorted((id for id in lengths if id not in targets), key=lambda id: -lengths[id])


def further_orders(stager: Stager, test: AbstractTest) -> dict[Send, Target]:
    """The subject's order for each of its mission's targets, if it can get one after another.

    A test with such orders ends by the clock, whatever the robot is doing then.
    """
    if not stager.pace.may_end_amid_job:
        return {}
    mission = stager.agency.specification.missions[test.assignments[0].mission]
    done = mission.assignments[0].done
    if not done or not all(isinstance(one, e.Occurs) for one in (done.operands if isinstance(done, e.Or) else (done,))):
        return {}
    ids = {item.id for item in test.objects}
    orders: dict[Send, Target] = {}
    for route in stager.routes:
        if route.mission is mission and route.is_simple:
            names = {**route.targets, mission.assignments[0].robot: test.subjects[0]}
            for event in mission.events:
                order = rename_event(changed(event, at=0.0, delay=0.0), names)
                if isinstance(order, Send) and ids.issuperset(objects_of(order)):
                    named = [argument.object for argument in order.arguments if argument.object]
                    orders[order] = Target(route.way.destination, named, e.rename(done, names))
    return orders if len(orders) > 1 else {}


def orders_elsewhere(stager: Stager, test: AbstractTest) -> list[Send]:
    """Those of the further orders that lead where the test sends no robot."""
    given = [event.arguments for event in test.events if isinstance(event, Send)]
    return [order for order in further_orders(stager, test) if order.arguments not in given]


def has_ended(mission: Setting, robot: str | None = None) -> Expression:
    """A job of this mission ends, whatever its target."""
    return e.any_of(dict.fromkeys(e.Occurs(ending.name, robot=robot) for ending in endings_of(mission)))


def is_within(robot: str, place: str, metres: float) -> Expression:
    return e.Compare("<=", e.Measure("gap", (robot, place)), e.Constant(round(metres, 2), f"{round(metres, 2):g} m"))


def with_zones_under_way(draft: Draft, comers: Collection[str]) -> Draft:
    """Where the robot starts, there need be no room in the zones. The room to stop binds there as well.

    This comes after the solver, which would settle for one side of the `or`.
    """
    robot = draft.test.subjects[0]
    is_at_start = e.Compare("<=", e.Measure("travelled", (robot,)), e.Constant(0.0))

    def is_zone(condition: Expression) -> bool:
        names = e.free_objects(condition)
        return e.is_spatial(condition) and robot in names and any(id in names for id in comers)

    def eased(condition: Expression) -> Expression:
        return e.Or((is_at_start, condition)) if is_zone(condition) else condition

    clearances = [claim for claim in draft.claims if is_zone(claim) and _is_least_gap(claim)]
    zones = (eased(condition) for condition in draft.test.spatial if condition not in clearances)
    test = changed(draft.test, spatial=(*zones, *clearances))
    return replace(draft, test=test, claims=(*map(eased, draft.claims), *clearances))


def without_zone(draft: Draft, id: str, *conditions: Expression) -> Draft:
    """The object comes where these conditions say, and not near the robot. It still leaves that room to stop."""

    def is_kept(condition: Expression) -> bool:
        is_zone = e.is_spatial(condition) and {id, draft.test.subjects[0]} <= set(e.free_objects(condition))
        return not is_zone or _is_least_gap(condition)

    test = changed(draft.test, spatial=(*filter(is_kept, draft.test.spatial), *conditions))
    return replace(draft, test=test, claims=tuple(filter(is_kept, draft.claims)))


def _is_least_gap(condition: Expression) -> bool:
    match condition:
        case e.Compare(">=", e.Measure("gap")):
            return True
    return False


def has_driven(robot: str, metres: float) -> Expression:
    return e.rename(has_travelled(metres), {SUBJECT: robot})
