"""Makes the dense tests that only a project with missions has: shifts of each kind, and interrupted meetings.

Each is tried again with fewer objects, if the solver or placement refuses it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle
from random import Random

from situate.coverage.faults import at_its_worst
from situate.coverage.stimuli import Stimuli
from situate.generate.dense import company
from situate.generate.dense.barring import barred, makes_way_when_asked, places_to_bar
from situate.generate.dense.busy_shifts import BusyShifts
from situate.generate.dense.cast import MAX_MESSAGES, Cast, Caster
from situate.generate.dense.fairness import Fairness
from situate.generate.dense.interruptions import Interrupter
from situate.generate.dense.meetings import InterruptedMeetings
from situate.generate.dense.missions import spare_time
from situate.generate.dense.shifts import Shifts
from situate.generate.dense.switches import Board
from situate.generate.dense.tolerated import affordable_faults
from situate.generate.dense.wiring import Wiring
from situate.generate.draft import Draft
from situate.generate.missions.clutter import cluttered_plan, usual_room
from situate.generate.missions.staging import Stager
from situate.generate.plan import Plan
from situate.generate.suite import Suite
from situate.model.context import AbstractTest

SHARES = (1.0, 0.5, 0.25, 0.0)
"""Of the objects that a test could have, at each try."""
PIECES = 2
"""Of clutter in a shift."""
MAX_FAULTS = 4
MAX_BARRED = 3
"""Kinds of place."""

Writer = Callable[[Stager, Draft, Board], Draft | None]


class ShiftMaker:
    def __init__(
        self, suite: Suite, stimuli: Stimuli, fairness: Fairness, caster: Caster, wiring: Wiring, random: Random
    ) -> None:
        self._suite = suite
        self._stager = stager = suite.stager
        self._caster = caster
        self._wiring = wiring
        self._random = random
        interrupter = Interrupter(stimuli, stager.pace, stager.agency.drifting, random)
        self._shifts = Shifts(stager, fairness, interrupter, random)
        self._busy_shifts = BusyShifts(stager, fairness, interrupter, random)
        self._meetings = InterruptedMeetings(suite, fairness, interrupter, random)
        self._has_clutter = cycle((False, True))

    def shift(self, seconds: float) -> AbstractTest | None:
        """One job after another for about so long, each interrupted once."""
        for share in SHARES if self._has_time(robots=1) else ():
            cast = self._caster.cast(self._random, share=share, has_obstacles=False)
            if wired := self._wired(self._staged(Plan(is_whole_way=True)), cast):
                draft, board = wired
                if test := self._completed(self._shifts.added(draft, board, _walkers(draft, cast), seconds), board):
                    return test
        return None

    def busy_shift(self, seconds: float, *, has_peer: bool = False) -> AbstractTest | None:
        """One job after another, with an interruption every few metres.

        Each second one has clutter, if the settings allow it. No obstacles come and go, as it is dear to find room for
        so many in a building.
        """
        has_clutter = not has_peer and next(self._has_clutter)
        meeting = self._meetings.tightest()
        if not self._has_time(robots=2 if has_peer else 1) or (has_peer and not meeting):
            return None
        for share in SHARES:
            cluttered = self._cluttered() if has_clutter and share >= SHARES[1] else None
            plan = cluttered or self._staged(Plan(meeting=meeting) if has_peer else Plan(is_whole_way=True))
            cast = self._caster.cast(self._random, share=share, has_obstacles=False)
            if wired := self._wired(plan, cast):
                draft, board = wired
                busy = self._busy_shifts.added(draft, board, _walkers(draft, cast), seconds)
                if busy is None:
                    return None
                if test := self._completed(busy, board):
                    return test
        return None

    def with_one_object(self) -> Iterator[AbstractTest]:
        """Somebody stays near the robot for long or bars its way, or an obstacle comes as a sensor fails."""
        if not self._has_time(robots=1):
            return
        caster, random = self._caster, self._random
        cases: list[tuple[Cast, Writer]] = [
            (caster.companion(random, is_in_the_way=False), company.escorted),
            (caster.companion(random, is_in_the_way=False), company.stood_by),
            (caster.companion(random, is_in_the_way=True), company.hindered),
        ]
        # No controller could stop for an obstacle while its commands do not get through.
        of_sensors = [fault for fault in affordable_faults(self._stager) if fault.channel == "sensor"]
        for fault in of_sensors[:MAX_FAULTS]:
            cases.append((caster.obstacle(random), partial(company.with_fault, fault=at_its_worst(fault))))
        can_be_asked = partial(makes_way_when_asked, self._stager.agency)
        for ids in places_to_bar(self._stager)[:MAX_BARRED]:
            cast = caster.companion(random, is_in_the_way=False, among=can_be_asked)
            cases.append((cast, partial(barred, place=random.choice(ids), random=random)))
        for cast, write in cases:
            if cast.coming and (wired := self._wired(self._staged(Plan(is_whole_way=True)), cast)):
                draft, board = wired
                written = write(self._stager, draft, board)
                if written and (test := self._completed(written, board)):
                    yield test

    def meetings(self) -> Iterator[AbstractTest]:
        """Of two robots, each with one interruption."""
        if spare_time(self._stager, robots=2) <= 0:
            return
        for meeting, extent in self._meetings.meetings():
            cast = self._caster.cast(self._random, share=0.0, messages=MAX_MESSAGES)
            if wired := self._wired(self._staged(Plan(meeting=meeting)), cast):
                draft, board = wired
                for test in self._meetings.tests(draft.test, board, meeting, extent):
                    if completed := self._completed(replace(draft, test=test), board):
                        yield completed

    def _has_time(self, *, robots: int) -> bool:
        return spare_time(self._stager, robots) > self._stager.pace.hold_up

    def _staged(self, plan: Plan) -> Plan | None:
        plan = replace(plan, seed=self._random.getrandbits(30), minimal=False)
        return next(self._stager.stagings(plan), None)

    def _cluttered(self) -> Plan | None:
        """On one of the longer ways, since the further jobs will mostly lead along it too."""
        settings, stager = self._suite.options.clutter, self._stager
        routes = sorted((route for route in stager.routes if route.is_simple), key=lambda route: -route.way.length)
        if settings is None or not routes:
            return None
        route = self._random.choice(routes[: len(routes) // 3 + 1])
        classes = self._random.choices(settings.kinds(self._suite.specification.metamodel), k=PIECES)
        return cluttered_plan(stager, route, classes, settings.room or usual_room(stager.pace), self._random)

    def _wired(self, plan: Plan | None, cast: Cast) -> tuple[Draft, Board] | None:
        draft = self._wiring.draft(plan, cast) if plan else None
        return (draft, self._wiring.board(draft, cast)) if isinstance(draft, Draft) else None

    def _completed(self, draft: Draft, board: Board) -> AbstractTest | None:
        result = self._wiring.completed(draft, board)
        return result if isinstance(result, AbstractTest) else None


def _walkers(draft: Draft, cast: Cast) -> list[str]:
    return [draft.ids[name] for name in cast.walkers]
