"""Interrupts a meeting of two robots at a place where only one can pass.

A message for all would stop both, and leave their agreement as it was. So here one robot alone gets it: the first just
before the place or in it, or the second while it has to wait. It is held up, sent elsewhere, suffers a fault, or has a
value cross a bound, and nothing else happens. In a further test the two swap their targets when they have arrived, and
so meet a second time.
"""

import math
from collections.abc import Iterator
from random import Random
from typing import Literal

from msgspec.structs import replace as changed

from situate.coverage.missions import HEAD_ON, UNDER_WAY, MeetingGoal
from situate.generate.dense.fairness import Fairness
from situate.generate.dense.interruptions import Cue, Interrupter, append_interruption
from situate.generate.dense.missions import (
    further_orders,
    has_driven,
    has_ended,
    is_within,
    longest_travel,
    orders_elsewhere,
    spare_time,
    waypoints,
)
from situate.generate.dense.switches import Board, Switch, for_one
from situate.generate.dense.tolerated import affordable_faults, fault_switches
from situate.generate.missions.meetings import ONWARD_DELAY
from situate.generate.missions.pace import SLOWEST
from situate.generate.plan import STEP, Meeting
from situate.generate.suite import Suite
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Change, Fault, Send
from situate.model.wording import describe_effect

MAX_PLACES = 3
MAX_SWITCHES = 4
MAX_FAULTS = 2
MOST_HOLDS = 6
SOME = 2
"""The tests for a place that does not get all."""

Extent = Literal["all", "diversions", "some"]
"""Which interruptions a meeting gets. A diversion sends a robot on another way, which may lead on or back."""
Moment = Literal["the first, in it", "the first, again and again", "the first, before it", "the one that waits"]


class InterruptedMeetings:
    def __init__(self, suite: Suite, fairness: Fairness, interrupter: Interrupter, random: Random) -> None:
        self._suite = suite
        self._stager = suite.stager
        self._fairness = fairness
        self._interrupter = interrupter
        self._random = random

    def tightest(self) -> Meeting | None:
        """Head-on at the longest place, if the model speaks of two robots."""
        return next((Meeting(HEAD_ON, id) for id in self._places()), None)

    def meetings(self) -> Iterator[tuple[Meeting, Extent]]:
        """The subject is a little ahead. At the longest place it comes from each end in turn."""
        lag, places = self._stager.pace.near / 3, self._places()
        for id in places[:1]:
            route, section = next((one, part) for one in self._stager.routes for own, part in one.passed if own == id)
            heading = route.way.heading_in(section)
            yield Meeting(HEAD_ON, id, lag, heading), "all"
            yield Meeting(HEAD_ON, id, lag, heading + math.pi), "diversions"
        for id in places[1:]:
            yield Meeting(HEAD_ON, id, lag), "some"

    def tests(self, test: AbstractTest, board: Board, meeting: Meeting, extent: Extent) -> Iterator[AbstractTest]:
        """`test` has the undisturbed meeting."""
        assert isinstance(meeting.place, str)
        first, second = test.subjects[:2]
        cases: list[tuple[Switch, Moment]] = []
        for switch in self._switches(test, board, first, extent):
            cases += [(switch, "the first, in it"), (switch, "the first, before it")]
            if switch.ender and extent == "all":  # so that the other one's patience runs out
                cases.append((switch, "the first, again and again"))
        cases += ((switch, "the one that waits") for switch in self._switches(test, board, second, extent))
        for switch, moment in self._random.sample(cases, min(len(cases), SOME)) if extent == "some" else cases:
            yield self._interrupted(test, board, switch, meeting.place, moment)
        if extent == "all" and (swapped := self._swapped(test, meeting.place)):
            yield swapped

    def _places(self) -> list[str]:
        named = {goal.place for goal in self._suite.goals.values() if isinstance(goal, MeetingGoal)}
        return [id for id in waypoints(self._stager) if id in named][:MAX_PLACES]

    def _switches(self, test: AbstractTest, board: Board, robot: str, extent: Extent) -> list[Switch]:
        """For this robot alone: an order to where neither is bound, its values with far deadlines, modes and faults."""
        free = orders_elsewhere(self._stager, test)
        switches = []
        if free and self._fairness.may_replace(free[0].name):
            switches.append(board.message_switch(self._random.choice(free), {}))
        for switch in board.switches:
            if isinstance(switch.on, Change) and switch.on.object == robot and self._interrupter.is_far(switch):
                switches.append(switch)
        if extent != "diversions":
            switches += (switch for switch in board.switches if switch.ender and not switch.needs)
            faults = affordable_faults(self._stager, robots=2)[:MAX_FAULTS]
            switches = switches[:MAX_SWITCHES] + fault_switches(faults)
        return [for_one(switch, robot) for switch in switches]

    def _interrupted(
        self, test: AbstractTest, board: Board, switch: Switch, place: str, moment: Moment
    ) -> AbstractTest:
        first, pace, events = test.subjects[0], self._stager.pace, list(test.events)
        robot = test.subjects[1] if moment == "the one that waits" else first
        is_before = moment == "the first, before it"
        is_there = e.And((has_driven(first, UNDER_WAY), is_within(first, place, pace.near / 2 if is_before else 0.0)))
        cue = Cue(when=is_there, delay=0.0 if is_before else pace.length / pace.speed)
        held, times = self._interrupter.held(board, switch), 1
        if moment == "the first, again and again":
            times = int(min(spare_time(self._stager, robots=2) / pace.hold_up, MOST_HOLDS))
        for _ in range(max(times, 1)):
            index, last = append_interruption(events, held, cue, robot)[-1]
            cue = Cue(index, delay=held.length - last.time + STEP)
        what = describe_effect(switch.on) if isinstance(switch.on, Fault) else switch.family
        why = f"Two robots meet at {place}, and {what} interrupts {moment}."
        until = math.ceil((test.until or 0.0) + pace.hold_up * max(times, 1))
        test = changed(test, events=tuple(events), until=until, why=why)
        return self._with_new_order(test, robot) if switch.family in self._stager.agency.orders else test

    def _with_new_order(self, test: AbstractTest, robot: str) -> AbstractTest:
        """The ending of this robot's first order will not come."""
        assignments = []
        for one in test.assignments:
            ended = has_ended(self._suite.specification.missions[one.mission], robot)
            assignments.append(changed(one, done=ended) if one.robot == robot else one)
        return changed(test, assignments=tuple(assignments))

    def _swapped(self, test: AbstractTest, place: str) -> AbstractTest | None:
        orders = [event for event in test.events if isinstance(event, Send)]
        if len(orders) != 2 or orders[0].name != orders[1].name or not further_orders(self._stager, test):
            return None
        mission, events = self._suite.specification.missions[test.assignments[0].mission], list(test.events)
        for own, other in orders, orders[::-1]:
            when = has_ended(mission, own.receiver)
            events.append(changed(own, arguments=other.arguments, when=when, delay=ONWARD_DELAY, maybe=True))
        return changed(
            test,
            events=tuple(events),
            assignments=tuple(changed(one, done=None) for one in test.assignments),
            until=math.ceil(1.25 * SLOWEST * longest_travel(self._stager)),
            why=f"Two robots meet at {place}, swap their targets, and meet again.",
        )
