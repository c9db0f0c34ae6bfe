"""Writes the orders of a busy shift: for each robot a row in which one waits for the end of the job before."""

import math
from collections.abc import Iterator, Sequence
from random import Random

from msgspec.structs import replace as changed

from situate.generate.dense.fairness import Fairness
from situate.generate.dense.interruptions import Interrupter
from situate.generate.dense.missions import PAUSES, further_orders, has_ended, longest_travel
from situate.generate.dense.moments import is_halting
from situate.generate.dense.switches import Board, Switch
from situate.generate.missions.pace import SLOWEST
from situate.generate.missions.staging import Stager
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Change, Event, Send
from situate.model.expression import Expression

DIVERTED = 3
"""One job of so many meets a value with a far deadline, such as a low battery."""
HOVERING = 0.3
"""The share of these in which the value goes back across its bound, and then crosses it again."""
EARLY = 0.2
"""The share of orders that come as the robot halts, just before it ends its job."""
LONG_REST, LONG_SHIFT = 70.0, 400.0
"""The seconds for which the robot once stands idle, in a shift that lasts so long."""


class Rota:
    def __init__(
        self,
        stager: Stager,
        fairness: Fairness,
        interrupter: Interrupter,
        test: AbstractTest,
        events: list[Event],
        random: Random,
    ) -> None:
        """It adds to the `events`, which begin with those of the test."""
        self._stager = stager
        self._fairness = fairness
        self._interrupter = interrupter
        self._test = test
        self._events = events
        self._random = random
        self._robot = test.subjects[0]
        self._mission = stager.agency.specification.missions[test.assignments[0].mission]
        self._targets = further_orders(stager, test)
        self._open = list(self._targets)  # those that the subject may get
        self._first = {robot: found for robot in test.subjects if (found := self._first_order(robot))}

    @property
    def is_possible(self) -> bool:
        """A second robot needs a target to rest at, besides two for the subject."""
        robots = len(self._test.subjects)
        return len(self._first) == robots <= 2 and len(self._targets) > robots

    def endings(self) -> Iterator[Expression]:
        """The subject halts at some target, or has ended some job."""
        if ids := [id for target in self._targets.values() for id in target.ids]:
            yield is_halting(self._robot, ids, self._stager.pace, self._random)
        yield has_ended(self._mission, self._robot)

    def add_peers_jobs(self, seconds: float) -> None:
        """The subject is never sent to where the other rests in the end, as it would find that place taken for good."""
        peer = self._test.subjects[1]
        index, order = self._first[peer]
        _, subjects_first = self._first[self._robot]
        resting = min((one for one in self._targets if one != subjects_first), key=self._way_to_nearest)
        self._open.remove(resting)
        jobs = round(seconds / (SLOWEST * longest_travel(self._stager)))
        for left in range(jobs, -1, -1):
            ended = e.rename(self._targets[order].ended, {self._robot: peer})
            order = self._other_than(order, list(self._targets)) if left else resting
            index = self._add(changed(order, receiver=peer, after=index, when=ended, delay=self._random.choice(PAUSES)))

    def add_jobs(self, board: Board, places: Sequence[Expression], seconds: float) -> list[int]:
        """As many as a stand-in would need. Some are diverted at one of the `places`. Returns the orders' indices."""
        random = self._random
        index, order = self._first[self._robot]
        may_replace = self._fairness.may_replace(order.name)
        # A diverted robot may keep its job meanwhile, so the next order has to be one that replaces it.
        diversions = self._diversions(board) if may_replace else []
        diverted = random.randrange(DIVERTED)
        resting = random.randrange(2, 6) if seconds >= LONG_SHIFT else None
        indices, travel = [index], 0.0
        while travel < seconds:
            last, order = self._targets[order], self._other_than(order, self._open)
            travel += max(math.dist(last.place, self._targets[order].place) / self._stager.pace.speed, 1.0)
            halts = [is_halting(self._robot, last.ids, self._stager.pace, random)] if last.ids else []
            is_resting = len(indices) == resting
            pause = LONG_REST if is_resting else random.choice(PAUSES)
            if diversions and len(indices) % DIVERTED == diverted:
                moment = random.sample([*places, *halts], min(len(places), 1))
                is_over = self._divert(index, board, random.choice(diversions), e.any_of((*moment, last.ended)))
                index = self._add(changed(order, after=is_over, delay=pause))
            elif may_replace and not is_resting and random.random() < EARLY:
                index = self._add(changed(order, after=index, when=e.any_of((*halts, last.ended))))
            else:
                index = self._add(changed(order, after=index, when=last.ended, delay=pause))
            indices.append(index)
        return indices

    def _diversions(self, board: Board) -> list[Switch]:
        """The interruptions go on, and leave only the time that a job has. So the value's deadline may be no nearer."""
        interrupter, diversions = self._interrupter, []
        for switch in board.switches:
            is_own = isinstance(switch.on, Change) and switch.on.object == self._robot
            has_time = (interrupter.far_deadline(switch) or 0.0) >= self._stager.pace.deadline
            if is_own and has_time and interrupter.may_stay(switch) and interrupter.is_over(switch, self._robot):
                diversions.append(switch)
        return diversions

    def _divert(self, order: int, board: Board, switch: Switch, when: Expression) -> int:
        """The value stays until the world has put it right. Returns the event after which the shift goes on."""
        random = self._random
        assert switch.off
        began = self._add(changed(switch.on, after=order, when=when))
        nearby = [other for other in board.switches if other.slot == switch.slot and other is not switch]
        if nearby and random.random() < HOVERING:
            back = self._add(changed(random.choice(nearby).on, after=began, delay=random.choice(PAUSES)))
            self._add(changed(switch.on, after=back, delay=random.choice(PAUSES)))
        if random.random() < 0.5:
            self._add(changed(random.choice(self._open), after=began, delay=random.choice(PAUSES)))
        return self._add(changed(switch.off, after=began, when=self._interrupter.is_over(switch, self._robot)))

    def _first_order(self, robot: str) -> tuple[int, Send] | None:
        """Its index, and the subject's order for the same target."""
        for index, event in enumerate(self._test.events):
            if isinstance(event, Send) and event.receiver in (None, robot):
                alike = (one for one in self._targets if (one.name, one.arguments) == (event.name, event.arguments))
                if order := next(alike, None):
                    return index, order
        return None

    def _way_to_nearest(self, order: Send) -> float:
        """To leave out a target that is near another costs the subject least of its ways."""
        here = self._targets[order].place
        return min(math.dist(here, there.place) for other, there in self._targets.items() if other != order)

    def _other_than(self, order: Send, orders: list[Send]) -> Send:
        return self._random.choice([other for other in orders if other != order])

    def _add(self, event: Event) -> int:
        self._events.append(changed(event, maybe=True))
        return len(self._events) - 1
