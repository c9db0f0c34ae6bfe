"""Interrupts a meeting of two robots at a place where only one can pass.

A message for all would stop both, and leave their agreement as it was. So here one robot alone gets it: just before the
place, or in it. It is held up, sent elsewhere, or has a value cross a bound, and nothing else happens. In a further
test the two swap their targets when they have arrived, and so meet a second time.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.missions import HEAD_ON, UNDER_WAY, MeetingGoal
from situate.generate.dense.fairness import Fairness
from situate.generate.dense.interruptions import Cue, Interrupter, append_interruption
from situate.generate.dense.missions import further_orders, has_driven, has_ended, is_within, longest_travel
from situate.generate.dense.shifts import waypoints
from situate.generate.dense.switches import Board, Switch
from situate.generate.missions.meetings import ONWARD_DELAY
from situate.generate.missions.pace import SLOWEST
from situate.generate.plan import Meeting
from situate.generate.suite import Suite
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Change, Send

MAX_PLACES = 3
MAX_SWITCHES = 4


class InterruptedMeetings:
    def __init__(self, suite: Suite, fairness: Fairness, interrupter: Interrupter, random: Random) -> None:
        self._suite = suite
        self._stager = suite.stager
        self._fairness = fairness
        self._interrupter = interrupter
        self._random = random

    def meetings(self) -> Iterator[tuple[Meeting, bool]]:
        """Each with whether it gets every interruption, as the longest place does. The subject is a little ahead."""
        named = {goal.place for goal in self._suite.goals.values() if isinstance(goal, MeetingGoal)}
        places = [id for id in waypoints(self._stager) if id in named]
        for id in places[:MAX_PLACES]:
            yield Meeting(HEAD_ON, id, self._stager.pace.near / 3), id == places[0]

    def tests(self, test: AbstractTest, board: Board, meeting: Meeting, *, is_thorough: bool) -> Iterator[AbstractTest]:
        """`test` has the undisturbed meeting."""
        assert isinstance(meeting.place, str)
        cases = [(switch, is_in) for switch in self._switches(test, board) for is_in in (True, False)]
        for switch, is_in in cases if is_thorough else self._random.sample(cases, min(len(cases), 1)):
            yield self._interrupted(test, board, switch, meeting.place, is_in=is_in)
        if is_thorough and (swapped := self._swapped(test, meeting.place)):
            yield swapped

    def _switches(self, test: AbstractTest, board: Board) -> list[Switch]:
        """For the subject alone: its modes, its values with far deadlines, and an order to where neither is bound."""
        robot = test.subjects[0]
        switches = [_for_one(switch, robot) for switch in board.switches if switch.ender and not switch.needs]
        for switch in board.switches:
            if isinstance(switch.on, Change) and switch.on.object == robot and self._interrupter.is_far(switch):
                switches.append(switch)
        given = [event.arguments for event in test.events if isinstance(event, Send)]
        free = [order for order in further_orders(self._stager, test) if order.arguments not in given]
        if free and self._fairness.may_replace(free[0].name):
            switches.insert(0, board.message_switch(self._random.choice(free), {}))
        return switches[:MAX_SWITCHES]

    def _interrupted(
        self, test: AbstractTest, board: Board, switch: Switch, place: str, *, is_in: bool
    ) -> AbstractTest:
        robot, pace, events = test.subjects[0], self._stager.pace, list(test.events)
        is_there = e.And((has_driven(robot, UNDER_WAY), is_within(robot, place, 0.0 if is_in else pace.near / 2)))
        cue = Cue(when=is_there, delay=pace.length / pace.speed if is_in else 0.0)
        append_interruption(events, self._interrupter.held(board, switch), cue, robot)
        why = f"Two robots meet at {place}. {'In' if is_in else 'Before'} it, {switch.family} interrupts one of them."
        test = changed(test, events=tuple(events), until=math.ceil((test.until or 0.0) + pace.hold_up), why=why)
        if switch.family in self._stager.agency.orders:  # the first order's ending will not come
            ended = has_ended(self._suite.specification.missions[test.assignments[0].mission], robot)
            test = changed(test, assignments=(changed(test.assignments[0], done=ended), *test.assignments[1:]))
        return test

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


def _for_one(switch: Switch, robot: str) -> Switch:
    """The message, and the one that ends it, go to this robot alone."""
    assert switch.ender
    ender = replace(switch.ender, on=changed(switch.ender.on, receiver=robot), ender=None)
    return replace(switch, on=changed(switch.on, receiver=robot), ender=ender)
