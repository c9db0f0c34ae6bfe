"""Writes a shift: one job after another, each interrupted at one moment, and then left alone until it ends.

In a row of bursts, the next one often excuses a robot that has lost its job. Here the next order waits for the robot to
end the last, so one that is stuck stays so, and misses its deadline. Between two jobs the idle robot is interrupted as
well. Each interruption hangs on an event of the one before, so no two overlap, however fast the robot is.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.agency import is_area
from situate.generate.dense.fairness import Fairness
from situate.generate.dense.interruptions import Cue, Interrupter, Interruption, Recovery, append_interruption
from situate.generate.dense.missions import (
    PAUSES,
    SAME_AGAIN,
    further_orders,
    has_ended,
    is_within,
    longest_travel,
    waypoints,
    without_zone,
)
from situate.generate.dense.moments import moments_in_turn
from situate.generate.dense.rows import Stroke
from situate.generate.dense.switches import Board, Switch
from situate.generate.dense.tolerated import TURNS, affordable_faults, fault_events, fault_switches
from situate.generate.draft import Draft
from situate.generate.missions.pace import RESTART, SLOWEST
from situate.generate.missions.staging import Stager
from situate.model import expression as e
from situate.model.event import Appear, Disappear, Event, Send

MANNERS = {"plain": 2, "after a quiet": 4, "amid stimuli": 3}
"""How a further order comes, and how often."""
QUIET = 0.6
"""After an interruption of an idle robot, as a share of the longest hold-up."""
CUT_SHORT = 0.7
"""Of the time that a slow robot needs for a shift, the test lasts this share. Else most would stand idle at its end."""
DRUMMED, MOST_DRUMMED, BEATS = 12, 4, 35
"""In one shift of so many, so many switches are worked so many times in a row."""
SHORT = 3
"""One shift of so many has short jobs."""
TAKEN = 0.2
"""Metres from the middle of a place, within which one stands who takes it."""


class Shifts:
    def __init__(self, stager: Stager, fairness: Fairness, interrupter: Interrupter, random: Random) -> None:
        self.stager = stager
        self.fairness = fairness
        self.interrupter = interrupter
        self.random = random
        self._turn = 0

    def added(self, draft: Draft, board: Board, walkers: Collection[str], seconds: float) -> Draft:
        """The draft of a mission, with the shift's events."""
        self._turn += 1
        test, tolerated = draft.test, self.stager.agency.specification.tolerated
        events, switches = list(test.events), list(board.switches)
        if self._turn % TURNS == 1:
            events += fault_events(tolerated, self._turn, (), self.random)
        else:
            switches += fault_switches(affordable_faults(self.stager))
        shift = _Shift(self, draft, board, switches, events, walkers, is_short=self._turn % SHORT == SHORT - 1)
        if self._turn % 2 == 0:
            draft = shift.take_a_place(is_target=self._turn % 6 != 0)
        shift.write(seconds / CUT_SHORT, is_drummed=self._turn % DRUMMED == 3)
        test = changed(draft.test, events=tuple(events), why=shift.why)
        if shift.orders:
            until = math.ceil(shift.seconds * CUT_SHORT)
            test = changed(test, assignments=(changed(test.assignments[0], done=None),), until=until)
        else:
            test = changed(test, until=math.ceil((test.until or 0.0) + 3 * self.stager.pace.hold_up))
        return replace(draft, test=test)


class _Shift:
    """The events of one test, as they are written."""

    def __init__(
        self,
        shifts: Shifts,
        draft: Draft,
        board: Board,
        switches: list[Switch],
        events: list[Event],
        walkers: Collection[str],
        *,
        is_short: bool,
    ) -> None:
        self._shifts = shifts
        self._stager, self._random = shifts.stager, shifts.random
        self._draft, self._board, self._switches, self._events = draft, board, switches, events
        self._walkers = walkers
        test = draft.test
        self._robot = test.subjects[0]
        self.orders = further_orders(self._stager, test) if len(test.subjects) == 1 else {}
        self._may_replace = any(shifts.fairness.may_replace(order.name) for order in self.orders)
        self._is_short = is_short and self._may_replace
        self._ended = has_ended(self._stager.agency.specification.missions[test.assignments[0].mission])
        first = next((event for event in events if isinstance(event, Send)), None)
        self._first = events.index(first) if first else None
        self._order = next((one for one in self.orders if first and one.arguments == first.arguments), None)
        self._recovery = Recovery()
        self.seconds = 0.0  # that all so far is taken to last
        self._longest_job = SLOWEST * longest_travel(self._stager)
        self._must_get_there = False  # the next interruption may not divert the robot
        self.why = "A shift: each job is interrupted once, and then left alone until it ends."
        if self._is_short:
            self.why += " The robot is called back as soon as it has left its target."

    def take_a_place(self, *, is_target: bool) -> Draft:
        """One of the objects that come stands where the robot has to go, until it has held the robot up."""
        draft, pace, agency = self._draft, self._stager.pace, self._stager.agency
        places = self._targets() if is_target else waypoints(self._stager)
        types = {item.id: item.type for item in draft.test.objects}
        places = [id for id in places if is_area(agency.specification, types[id])]  # nobody stands in a closed door
        comers = [one for one in self._switches if isinstance(one.on, Appear) and not one.needs]
        if not places or not comers:
            return draft
        taker = min(comers, key=lambda switch: agency.walks_of(types[switch.slot[0]]))  # the least likely to give way
        id, place = taker.slot[0], self._random.choice(places)
        self._switches[:] = [one for one in self._switches if one is not taker and taker not in one.needs]
        self._board.keep_room_for(taker)
        self._must_get_there = True
        there = e.Compare("<=", e.Measure("distance", (id, place)), e.Constant(TAKEN, f"{TAKEN:g} m"))
        came = len(self._events)
        self._events += [
            Appear(id, when=is_within(self._robot, place, 2 * pace.near), maybe=True),
            Disappear(id, after=came, when=is_within(self._robot, id, pace.near), delay=pace.hold_up, maybe=True),
            Disappear(id, after=came, delay=2 * pace.hold_up, maybe=True),  # a robot may also wait from afar
        ]
        self.why += f" For a while, {id} takes {place}."
        return without_zone(draft, id, there)

    def write(self, seconds: float, *, is_drummed: bool) -> None:
        """Jobs that take a slow robot about so long. What is written counts as tried, so there are no more."""
        moments = moments_in_turn(self._stager, self._robot, self._targets, self._random, is_short=self._is_short)
        self.seconds = self._longest_job
        self._must_get_there |= is_drummed or self._is_short
        end = self._interrupt_job(self._first, *next(moments))
        if end and self._order and is_drummed:
            end = self._drum(end, self._order)
        while end and self._order and self.seconds < seconds:
            end = replace(end, delay=end.delay + self._random.choice(PAUSES))
            (manner,) = self._random.choices(list(MANNERS), list(MANNERS.values()))
            if manner == "after a quiet":
                end = self._interrupt_rest(end)
            if end and self._is_short:
                end = self._short_job(end, moments)
            elif end:
                end = self._further_job(end, moments, is_plain=manner != "amid stimuli")

    def _drum(self, cue: Cue, last: Send) -> Cue | None:
        """Counters and tables run over: with jobs that are done at once, with each switch, and with replaced jobs."""
        own = [one for one in self._of_robot() if (one.off or one.ender) and self._board.allows([one])]
        moves = [switch for switch in own[:MOST_DRUMMED] for _ in range(BEATS)]
        if self._may_replace:
            in_turn = islice(cycle(order for order in self.orders if order != last), BEATS)
            replaced = [self._board.message_switch(order, {}) for order in in_turn]
            moves = [self._board.message_switch(last, {})] * BEATS + moves + replaced
        if not moves:
            return cue
        drumming = self._shifts.interrupter.drummed(self._board, moves)
        timely = self._append(drumming, replace(cue, delay=cue.delay + max(PAUSES)))
        self.seconds += drumming.length + self._longest_job
        self.why += f" After the first, its switches are worked {BEATS} times each."
        index, stroke = timely[-1]
        return self._end_after(drumming, timely, Cue(index, None, drumming.length - stroke.time))

    def _interrupt_rest(self, cue: Cue) -> Cue | None:
        """An order would excuse a robot that sets off by itself, so it has to wait."""
        interruption = self._draw("idle", self._of_robot())
        timely = self._append(interruption, cue)
        if not timely:
            return cue
        index, stroke = timely[-1]
        quiet = self._stager.pace.hold_up * QUIET
        self.seconds += quiet
        return self._end_after(interruption, timely, Cue(index, None, interruption.length - stroke.time + quiet))

    def _further_job(self, cue: Cue, moments: Iterator[tuple[str, Cue]], *, is_plain: bool) -> Cue | None:
        before = self._order
        opening = self._draw("ordered", [] if is_plain else self._of_robot(), [self._next_order()])
        timely = self._append(opening, cue)
        # The ending of a job that is over at once would come before an interruption could wait for it.
        if self._order == before or any(self._shifts.interrupter.is_far(one.switch) for one in opening.strokes):
            return self._end_after(opening, timely, None)
        last, stroke = timely[-1]
        return self._interrupt_job(last, *next(moments), rest=opening.length - stroke.time)

    def _short_job(self, cue: Cue, moments: Iterator[tuple[str, Cue]]) -> Cue | None:
        """Most of a job's time goes into its way. The way back to where the robot has just stood takes seconds."""
        assert self._order
        pace, back = self._stager.pace, self._order
        away = self._random.choice([order for order in self.orders if order != back])
        seconds = round(RESTART + pace.near / pace.speed, 1)
        self._events.append(changed(away, after=cue.after, when=cue.when, delay=round(cue.delay, 6), maybe=True))
        self._events.append(changed(back, after=len(self._events) - 1, delay=seconds, maybe=True))
        self.seconds += (1 + SLOWEST) * seconds
        end = self._interrupt_job(len(self._events) - 1, *next(moments))
        self.seconds += SLOWEST * math.dist(self.orders[back].place, self.orders[self._order].place) / pace.speed
        return end

    def _interrupt_job(self, after: int | None, moment: str, cue: Cue, rest: float = 0.0) -> Cue | None:
        """Returns the cue for what follows the job. `rest` are the seconds for which the last interruption lasts."""
        cue = Cue(after, cue.when and e.Or((cue.when, self._ended)), max(cue.delay, rest))
        if self._must_get_there:
            switches = [one for one in self._switches if not self._shifts.interrupter.is_far(one)]
            self._must_get_there = False
        else:
            orders = self.orders if self._may_replace else ()
            switches = [*self._switches, *(self._board.message_switch(order, {}) for order in orders)]
        ended = self.orders[self._order].ended if self._order else self._ended
        interruption = self._draw(moment, switches)
        timely = self._append(interruption, cue)
        return self._end_after(interruption, timely, Cue(after, ended, cue.delay + interruption.length))

    def _end_after(
        self, interruption: Interruption, timely: list[tuple[int, Stroke]], otherwise: Cue | None
    ) -> Cue | None:
        """When the robot has nothing left to do, or None if there is no telling."""
        self._order = self._order_in(interruption) or self._order
        end = otherwise
        for index, stroke in timely:
            rest = interruption.length - stroke.time
            if stroke.switch is interruption.left_on:
                is_over = self._shifts.interrupter.is_over(stroke.switch, self._robot)
                return Cue(index, is_over, rest) if is_over and self._may_replace else None
            if isinstance(stroke.switch.on, Send) and stroke.switch.on in self.orders:
                end = Cue(index, self.orders[stroke.switch.on].ended, rest)
        return end

    def _order_in(self, interruption: Interruption) -> Send | None:
        sent = [stroke.switch.on for stroke in interruption.strokes]
        return next((one for one in reversed(sent) if isinstance(one, Send) and one in self.orders), None)

    def _next_order(self) -> Switch:
        """Near targets are likelier, as they give more jobs for the time."""
        assert self._order
        if self._random.random() > SAME_AGAIN / 2:
            here = self.orders[self._order].place
            others = [order for order in self.orders if order != self._order]
            weights = [1 / (math.dist(here, self.orders[order].place) + 1) ** 2 for order in others]
            self._order = self._random.choices(others, weights)[0]
            self.seconds += SLOWEST * math.dist(here, self.orders[self._order].place) / self._stager.pace.speed
        return self._board.message_switch(self._order, {})

    def _of_robot(self) -> list[Switch]:
        """What comes near a robot that stands asks little of it."""
        return [one for one in self._switches if not isinstance(one.on, Appear) and not one.needs]

    def _draw(self, moment: str, switches: Sequence[Switch], needed: Sequence[Switch] = ()) -> Interruption:
        usable, interrupter = self._recovery.usable(switches), self._shifts.interrupter
        interruption = interrupter.draw(self._board, usable, moment, needed, may_leave_on=not self._is_short)
        self.seconds += interruption.length + (self._longest_job if interruption.left_on else 0.0)
        self._recovery.note(interruption)
        return interruption

    def _append(self, interruption: Interruption, cue: Cue) -> list[tuple[int, Stroke]]:
        return append_interruption(self._events, interruption, cue, self._robot, self._walkers)

    def _targets(self) -> list[str]:
        return self.orders[self._order].ids if self._order else []
