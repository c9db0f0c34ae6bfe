"""Makes one dense test after another, each for the interactions that those before it have not had.

A test's objects are solved for first. Its row of events is then drawn on them, and the whole is placed and rehearsed
like any other test. If that refuses it, it is tried again with fewer objects and without what was at fault.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.interactions import space_of
from situate.coverage.outputs import without_outputs
from situate.coverage.stimuli import Wording
from situate.generate.assumptions import BreaksAssumptions
from situate.generate.builder import Result
from situate.generate.dense.cast import MAX_MESSAGES, Cast, Caster
from situate.generate.dense.challenges import Challenges
from situate.generate.dense.fairness import Fairness
from situate.generate.dense.free_rows import FreeRowDrawer
from situate.generate.dense.interruptions import Interrupter
from situate.generate.dense.meetings import InterruptedMeetings
from situate.generate.dense.mission_rows import MissionRowDrawer
from situate.generate.dense.missions import Errands, with_zones_under_way
from situate.generate.dense.rows import CANDIDATES, WAIT, Stroke
from situate.generate.dense.shifts import Shifts
from situate.generate.dense.styles import Style
from situate.generate.dense.switches import Board
from situate.generate.dense.timing import append_strokes, has_cues, motion_cues
from situate.generate.dense.tolerated import fault_events
from situate.generate.draft import SLACK, Draft
from situate.generate.plan import LEAD, Plan
from situate.generate.solver.demand import Unknown
from situate.generate.suite import Suite
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Appear, Event

SHARES = (1.0, 1.0, 0.5, 0.25, 0.0)
"""Of the objects that a test could have, at each try."""
FINALISTS = 2
"""Of the candidates for a burst, so many have their interactions counted."""
LEADS = (0.0, 0.5, 0.1, LEAD, 0.2, 3.0)
"""The seconds before a test's first stimulus, which take turns."""
NOTHING_TO_SWITCH = Unknown("the model has nothing that a test could switch")


class DenseMaker:
    def __init__(self, suite: Suite, had: Iterable[str], random: Random, *, is_endless: bool = False) -> None:
        """`had` are the packed interactions of other tests or runs. In an endless row of tests, those lead."""
        self._finalists = CANDIDATES if is_endless else FINALISTS
        self._suite = suite
        self._specification = specification = suite.specification
        self._random = random
        self._space = space_of(specification)
        self._had = self._space.union(had)
        self._had_last: set[int] = set()  # in last words
        self._challenges = Challenges(self._space.stimuli)
        self._fairness = Fairness(suite.stager.agency, suite.stager.pace, self._space.stimuli)
        self._caster = Caster(suite, self._space.stimuli, self._fairness)
        self._errands = Errands(suite, self._fairness) if specification.missions else None
        self._demands = [one.condition for one in without_outputs(specification).constraints.values()]
        for fragment in (*suite.builder.invariants, *suite.builder.assumptions.invariants()):
            self._demands += fragment.conditions
        self._made = 0
        stager = suite.stager
        interrupter = Interrupter(self._space.stimuli, stager.pace, stager.agency.drifting, random)
        self._shifts = Shifts(stager, self._fairness, self._space.stimuli, interrupter, random)
        self._meetings = InterruptedMeetings(suite, self._fairness, interrupter, random)

    def make(self, style: Style) -> AbstractTest | None:
        """A test that has no id yet."""
        self._made += 1
        style = replace(style, is_cued=style.is_cued and has_cues(self._specification))
        for number, share in enumerate(SHARES):
            style = replace(style, crowd=None) if number else style
            result = self._try(self._caster.cast(self._random, share=share, style=style), style)
            if isinstance(result, AbstractTest):
                self._had.update(self._space.union([result.interactions]))
                return result
            if result is NOTHING_TO_SWITCH:
                break
            if isinstance(result, BreaksAssumptions) and number:  # no added event keeps them, so their causes must go
                for name in result.assumptions:
                    self._fairness.spare(Wording(self._specification.assumptions[name]))
        return None

    def make_shift(self, seconds: float) -> AbstractTest | None:
        """In a project with missions: one job after another for about so long, each interrupted once."""
        if not self._errands or self._errands.spare_time(1) <= self._suite.stager.pace.hold_up:
            return None
        for share in SHARES[1:]:
            cast = self._caster.cast(self._random, share=share, has_obstacles=False)
            if wired := self._in_mission(cast, Plan(is_whole_way=True)):
                draft, board = wired
                walkers = [draft.ids[name] for name in cast.walkers]
                if test := self._completed(self._shifts.added(draft, board, walkers, seconds), board):
                    return test
        return None

    def make_meetings(self) -> Iterator[AbstractTest]:
        """In a project with missions: meetings of two robots, each with one interruption."""
        if not self._errands or self._errands.spare_time(2) <= 0:
            return
        for meeting, is_thorough in self._meetings.meetings():
            cast = self._caster.cast(self._random, share=0.0, messages=MAX_MESSAGES)
            if wired := self._in_mission(cast, Plan(meeting=meeting)):
                draft, board = wired
                for test in self._meetings.tests(draft.test, board, meeting, is_thorough=is_thorough):
                    if completed := self._completed(replace(draft, test=test), board):
                        yield completed

    def _in_mission(self, cast: Cast, plan: Plan) -> tuple[Draft, Board] | None:
        assert self._errands
        plan = replace(plan, seed=self._random.getrandbits(30), minimal=False)
        staged = self._errands.first_staging([plan], [*cast.coming, *cast.standing])
        draft = self._suite.builder.draft(_with_cast(staged, cast)) if staged else None
        return self._wired(draft, cast) if isinstance(draft, Draft) else None

    def _wired(self, draft: Draft, cast: Cast) -> tuple[Draft, Board]:
        if self._errands:
            draft = with_zones_under_way(draft, [draft.ids[name] for name in cast.coming])
        board = Board(self._suite.stager.agency, self._space.stimuli, self._fairness, self._demands, draft)
        board.wire(cast, self._random)
        return draft, board

    def _completed(self, draft: Draft, board: Board) -> AbstractTest | None:
        test = changed(draft.test, events=_with_absences(draft.test.events, board))
        result = self._suite.builder.complete(replace(draft, test=test, excused=()))
        return result if isinstance(result, AbstractTest) else None

    def _try(self, cast: Cast, style: Style) -> Result:
        if not (cast.coming or cast.messages or self._fairness.noticed or self._errands):
            return NOTHING_TO_SWITCH
        plan = self._plan(cast, is_crowd=style.crowd is not None)
        draft = self._suite.builder.draft(plan) if plan else Unknown("no mission's way leads there")
        if not isinstance(draft, Draft):
            return draft
        draft, board = self._wired(draft, cast)
        if not board.switches:
            return NOTHING_TO_SWITCH
        test = self._with_row(draft, cast, board, style)
        result = self._suite.builder.complete(replace(draft, test=test, excused=()))
        return changed(result, why=_why(result, board)) if isinstance(result, AbstractTest) else result

    def _plan(self, cast: Cast, *, is_crowd: bool) -> Plan | None:
        plan: Plan | None = Plan(seed=self._random.getrandbits(30), minimal=False)
        if self._errands and plan:
            plan = self._errands.staged(plan, self._made, [*cast.coming, *cast.standing])
        if plan is None:
            return None
        plain = tuple(name for name, one in self._specification.constraints.items() if not one.hard)
        return replace(_with_cast(plan, cast), breakable=plain if is_crowd else ())

    def _with_row(self, draft: Draft, cast: Cast, board: Board, style: Style) -> AbstractTest:
        random, test = self._random, draft.test
        if self._errands:
            test, strokes, end = self._row_in_mission(self._errands, test, board, style)
        else:
            strokes, end = self._free_row(board, style)
        cues = self._errands.cues(test, random) if self._errands else motion_cues(test)
        events = list(test.events)
        append_strokes(events, strokes, cues, {draft.ids[name] for name in cast.walkers}, test)
        times = [stroke.time for stroke in strokes if stroke.is_on]
        events += fault_events(self._specification.tolerated, self._made, times, random)
        test = changed(test, events=_with_absences(events, board), until=float(math.ceil(end + SLACK)))
        return self._errands.finished(test, draft.test, self._made, random) if self._errands else test

    def _free_row(self, board: Board, style: Style) -> tuple[list[Stroke], float]:
        """With when it is taken to end."""
        drawer = FreeRowDrawer(self._space, self._had, self._challenges, board, self._random, self._finalists)
        start, end = LEADS[(self._made - 1) % len(LEADS)], style.seconds - 2 * SLACK
        if style.is_cued and board.obstacles:
            strokes = drawer.draw_before_obstacles(start, end)
            return strokes, _last_time(strokes, start) + drawer.waits
        if style.is_cued:
            strokes = drawer.draw_cued(start, end)
            return strokes, _last_time(strokes, start) + WAIT
        strokes = drawer.draw(style, start, end)
        return strokes, _last_time(strokes, start)

    def _row_in_mission(
        self, errands: Errands, test: AbstractTest, board: Board, style: Style
    ) -> tuple[AbstractTest, list[Stroke], float]:
        test, start, seconds, manner = errands.prepared(test, board, style.seconds, self._made, self._random)
        if manner is None:
            return test, [], start
        drawer = MissionRowDrawer(self._space, self._had, board, manner, self._random)
        if style.is_cued:
            strokes = drawer.draw_cued(start, seconds - 2 * SLACK)
            return test, strokes, _last_time(strokes, start) + WAIT
        strokes = drawer.draw(start, seconds - 2 * SLACK, self._had_last)
        return test, strokes, _last_time(strokes, start)


def _last_time(strokes: Sequence[Stroke], start: float) -> float:
    return max([start, *(stroke.time for stroke in strokes)])


def _with_cast(plan: Plan, cast: Cast) -> Plan:
    return replace(plan.holding(*cast.fragments), fresh=(*plan.fresh, *cast.coming, *cast.standing))


def _with_absences(events: Sequence[Event], board: Board) -> tuple[Event, ...]:
    """An object that the events have no use for must not be there from the start either."""
    came = {event.object for event in events if isinstance(event, Appear)}
    return *events, *(Appear(id, when=e.FALSE, maybe=True) for id in board.absent if id not in came)


def _why(test: AbstractTest, board: Board) -> str:
    families = sorted({switch.family for switch in board.switches})
    text = f"A dense test: {len(test.events)} events of {', '.join(families)}."
    if test.violates:
        text += f" Its objects take turns, so that at no instant are they too many for {' and '.join(test.violates)}."
    return text
