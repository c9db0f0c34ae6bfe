"""Writes a shift: one job after another, each interrupted at one moment, and then left alone until it ends.

In a row of bursts, the next one often excuses a robot that has lost its job. Here the next order waits for the robot to
end the last, so one that is stuck stays so, and misses its deadline. Between two jobs the idle robot is interrupted as
well. Each interruption hangs on an event of the one before, so no two overlap, however fast the robot is.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.agency import is_area
from situate.coverage.faults import at_its_worst
from situate.coverage.stimuli import Stimuli
from situate.generate.dense.fairness import Fairness
from situate.generate.dense.interruptions import Cue, Interrupter, Interruption, append_interruption
from situate.generate.dense.missions import (
    SAME_AGAIN,
    further_orders,
    has_ended,
    is_least_gap,
    is_within,
    longest_travel,
)
from situate.generate.dense.rows import Stroke
from situate.generate.dense.switches import Board, Switch
from situate.generate.dense.tolerated import RECOVERY, TURNS, fault_events, short_faults
from situate.generate.draft import Draft
from situate.generate.missions.pace import SLOWEST
from situate.generate.missions.staging import Stager
from situate.model import expression as e
from situate.model.event import Appear, Disappear, Event, Fault, Send
from situate.model.expression import Expression

PAUSES = (0.1, 0.5, 1.2, 2.5)
"""Seconds from the end of a job to what comes next."""
MANNERS = {"plain": 2, "after a quiet": 4, "amid stimuli": 3}
"""How a further order comes, and how often."""
QUIET = 0.6
"""After an interruption of an idle robot, as a share of the longest hold-up."""
TAKEN = 0.2
"""Metres from the middle of a place, within which one stands who takes it."""


class Shifts:
    def __init__(
        self, stager: Stager, fairness: Fairness, stimuli: Stimuli, interrupter: Interrupter, random: Random
    ) -> None:
        self.stager = stager
        self.fairness = fairness
        self.stimuli = stimuli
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
            switches += [Switch("(fault)", at_its_worst(fault)) for fault in short_faults(tolerated)]
        shift = _Shift(self, draft, board, switches, events, walkers)
        if self._turn % 2 == 0:
            draft = shift.take_a_place(is_target=self._turn % 6 != 0)
        shift.write(seconds)
        test = changed(draft.test, events=tuple(events), why=shift.why)
        if shift.orders:
            test = changed(test, assignments=(changed(test.assignments[0], done=None),), until=math.ceil(shift.seconds))
        else:
            test = changed(test, until=math.ceil((test.until or 0.0) + 3 * self.stager.pace.hold_up))
        return replace(draft, test=test)


def waypoints(stager: Stager) -> list[str]:
    """The site's objects that ways lead through, the longest passage first."""
    lengths: dict[str, float] = {}
    for route in stager.routes:
        for id, section in route.passed:
            if section.begin > 0 and section.end < route.way.points[-1].travelled:
                lengths[id] = max(lengths.get(id, 0.0), section.end - section.begin)
    targets = {id for route in stager.routes for id in route.targets.values()}
    return sorted((id for id in lengths if id not in targets), key=lambda id: -lengths[id])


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
    ) -> None:
        self._shifts = shifts
        self._stager, self._random = shifts.stager, shifts.random
        self._draft, self._board, self._switches, self._events = draft, board, switches, events
        self._walkers = walkers
        test = draft.test
        self._robot = test.subjects[0]
        self.orders = further_orders(self._stager, test) if len(test.subjects) == 1 else {}
        self._may_replace = any(shifts.fairness.may_replace(order.name) for order in self.orders)
        self._ended = has_ended(self._stager.agency.specification.missions[test.assignments[0].mission])
        first = next((event for event in events if isinstance(event, Send)), None)
        self._first = events.index(first) if first else None
        self._order = next((one for one in self.orders if first and one.arguments == first.arguments), None)
        self._recovery = 0.0  # seconds that have yet to pass before another fault
        self.seconds = 0.0  # that all so far is taken to last
        self._longest_job = SLOWEST * longest_travel(self._stager)
        self._must_get_there = False  # the next interruption may not divert the robot
        self.why = "A shift: each job is interrupted once, and then left alone until it ends."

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

        def is_kept(condition: Expression) -> bool:
            is_zone = e.is_spatial(condition) and {id, self._robot} <= set(e.free_objects(condition))
            return not is_zone or is_least_gap(condition)

        came = len(self._events)
        self._events += [
            Appear(id, when=is_within(self._robot, place, 2 * pace.near), maybe=True),
            Disappear(id, after=came, when=is_within(self._robot, id, pace.near), delay=pace.hold_up, maybe=True),
            Disappear(id, after=came, delay=2 * pace.hold_up, maybe=True),  # a robot may also wait from afar
        ]
        self.why += f" For a while, {id} takes {place}."
        test = changed(draft.test, spatial=(*filter(is_kept, draft.test.spatial), there))
        return replace(draft, test=test, claims=tuple(filter(is_kept, draft.claims)))

    def write(self, seconds: float) -> None:
        """Jobs for about so long. What is written counts as tried, so it is no more than a robot gets through."""
        moments = self._moments()
        self.seconds = self._longest_job
        end = self._interrupt_job(self._first, *next(moments))
        while end and self._order and self.seconds < seconds:
            end = replace(end, delay=end.delay + self._random.choice(PAUSES))
            (manner,) = self._random.choices(list(MANNERS), list(MANNERS.values()))
            if manner == "after a quiet":
                end = self._interrupt_rest(end)
            if end:
                end = self._further_job(end, moments, is_plain=manner != "amid stimuli")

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

    def _interrupt_job(self, after: int | None, moment: str, cue: Cue, rest: float = 0.0) -> Cue | None:
        """Returns the cue for what follows the job. `rest` are the seconds for which the last interruption lasts."""
        cue = Cue(after, cue.when and e.Or((cue.when, self._ended)), max(cue.delay, rest))
        if self._must_get_there:
            switches = [one for one in self._switches if not self._shifts.interrupter.is_far(one)]
            self._must_get_there = False
        else:
            orders = self.orders if self._may_replace else ()
            switches = [*self._switches, *(self._board.message_switch(order, {}) for order in orders)]
        interruption = self._draw(moment, switches)
        timely = self._append(interruption, cue)
        return self._end_after(interruption, timely, Cue(after, self._ended, cue.delay + interruption.length))

    def _end_after(
        self, interruption: Interruption, timely: list[tuple[int, Stroke]], otherwise: Cue | None
    ) -> Cue | None:
        """When the robot has nothing left to do, or None if there is no telling."""
        self._order = self._order_in(interruption) or self._order
        end = otherwise
        for index, stroke in timely:
            rest = interruption.length - stroke.time
            if stroke.switch is interruption.left_on:
                is_over = self._is_over(stroke.switch)
                return Cue(index, is_over, rest) if is_over and self._may_replace else None
            if stroke.switch.on in self.orders:
                end = Cue(index, self._ended, rest)
        return end

    def _order_in(self, interruption: Interruption) -> Send | None:
        sent = [stroke.switch.on for stroke in interruption.strokes]
        return next((one for one in reversed(sent) if isinstance(one, Send) and one in self.orders), None)

    def _is_over(self, switch: Switch) -> Expression | None:
        """The robot learns that the world itself has switched it off, as when it has recharged."""
        ended = {index for index, _ in switch.when_off}
        names = [name for name, index in self._shifts.stimuli.messages.items() if index in ended]
        return e.any_of(map(e.Occurs, names)) if names else None

    def _next_order(self) -> Switch:
        """Near targets are likelier, as they give more jobs for the time."""
        assert self._order
        if self._random.random() > SAME_AGAIN / 2:
            here = self.orders[self._order]
            others = [order for order in self.orders if order != self._order]
            weights = [1 / (math.dist(here, self.orders[order]) + 1) ** 2 for order in others]
            self._order = self._random.choices(others, weights)[0]
            self.seconds += SLOWEST * math.dist(here, self.orders[self._order]) / self._stager.pace.speed
        return self._board.message_switch(self._order, {})

    def _of_robot(self) -> list[Switch]:
        """What comes near a robot that stands asks little of it."""
        return [one for one in self._switches if not isinstance(one.on, Appear) and not one.needs]

    def _draw(self, moment: str, switches: Sequence[Switch], needed: Sequence[Switch] = ()) -> Interruption:
        switches = [one for one in switches if self._recovery <= 0 or not isinstance(one.on, Fault)]
        interruption = self._shifts.interrupter.draw(self._board, switches, moment, needed)
        self.seconds += interruption.length + (self._longest_job if interruption.left_on else 0.0)
        for stroke in interruption.strokes:
            if isinstance(stroke.switch.on, Fault):
                self._recovery = stroke.time + (stroke.switch.on.duration or 0.0) + RECOVERY
        self._recovery -= interruption.length
        return interruption

    def _append(self, interruption: Interruption, cue: Cue) -> list[tuple[int, Stroke]]:
        return append_interruption(self._events, interruption, cue, self._robot, self._walkers)

    def _targets(self) -> list[str]:
        return [one.object for one in self._order.arguments if one.object] if self._order else []

    def _moments(self) -> Iterator[tuple[str, Cue]]:
        """The moments of a job take turns. Each is worded for the order that is in force when it is asked for."""
        pace, site, random = self._stager.pace, self._stager.agency.site, self._random
        kinds: dict[str, list[str]] = {}
        for id in waypoints(self._stager):
            kinds.setdefault(site[id], []).append(id)
        moments = [("setting off", ""), ("under way", ""), ("arriving", "")]
        moments += [(where, kind) for kind in kinds for where in ("before", "in")]
        random.shuffle(moments)
        for where, kind in cycle(moments):
            arriving = self._near(self._targets(), random.choice((0.0, 0.0, pace.length)))
            if where == "setting off":
                yield where, Cue(delay=random.choice((0.1, 0.3, 1.0)))
            elif where == "under way" or not (arriving or kind):
                yield "under way", Cue(delay=round(random.uniform(1, 3) * pace.near / pace.speed, 1))
            else:  # a way that passes no such place is interrupted at its end
                metres = random.uniform(0.3, 1.0) * pace.near if where == "before" else 0.0
                yield f"{where} {kind}", Cue(when=e.any_of((*self._near(kinds.get(kind, ()), metres), *arriving)))

    def _near(self, places: Sequence[str], metres: float) -> list[Expression]:
        return [is_within(self._robot, id, metres) for id in places]
