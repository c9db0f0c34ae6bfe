"""Makes one dense test after another, each for the interactions that those before it have not had.

A test's objects are solved for first. Its row of events is then drawn on them, and the whole is placed and rehearsed
like any other test. If that refuses it, it is tried again with fewer objects and without what was at fault.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.interactions import space_of
from situate.coverage.stimuli import Wording
from situate.generate.assumptions import BreaksAssumptions
from situate.generate.builder import Result
from situate.generate.dense.cast import Cast, Caster
from situate.generate.dense.challenges import Challenges
from situate.generate.dense.fairness import Fairness
from situate.generate.dense.free_rows import FreeRowDrawer
from situate.generate.dense.mission_rows import MissionRowDrawer
from situate.generate.dense.missions import Errands
from situate.generate.dense.rows import CANDIDATES, WAIT, Stroke
from situate.generate.dense.shift_maker import ShiftMaker
from situate.generate.dense.styles import Style
from situate.generate.dense.switches import Board
from situate.generate.dense.timing import append_strokes, has_cues, motion_cues
from situate.generate.dense.tolerated import fault_events
from situate.generate.dense.wiring import Wiring
from situate.generate.draft import SLACK, Draft
from situate.generate.plan import LEAD, Plan
from situate.generate.solver.demand import Unknown
from situate.generate.suite import Suite
from situate.model.context import AbstractTest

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
        self._wiring = Wiring(suite, self._space.stimuli, self._fairness, random)
        self._made = 0

    @cached_property
    def shifts(self) -> ShiftMaker:
        """For a project with missions."""
        return ShiftMaker(self._suite, self._space.stimuli, self._fairness, self._caster, self._wiring, self._random)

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

    def _try(self, cast: Cast, style: Style) -> Result:
        if not (cast.coming or cast.messages or self._fairness.noticed or self._errands):
            return NOTHING_TO_SWITCH
        plan = self._plan(is_crowd=style.crowd is not None)
        draft = self._wiring.draft(plan, cast) if plan else Unknown("no mission's way leads there")
        if not isinstance(draft, Draft):
            return draft
        board = self._wiring.board(draft, cast)
        if not board.switches:
            return NOTHING_TO_SWITCH
        test = self._with_row(draft, cast, board, style)
        result = self._wiring.completed(replace(draft, test=test), board)
        return changed(result, why=_why(result, board)) if isinstance(result, AbstractTest) else result

    def _plan(self, *, is_crowd: bool) -> Plan | None:
        plan: Plan | None = Plan(seed=self._random.getrandbits(30), minimal=False)
        if self._errands and plan:
            plan = self._errands.staged(plan, self._made)
        if plan is None:
            return None
        plain = tuple(name for name, one in self._specification.constraints.items() if not one.hard)
        return replace(plan, breakable=plain if is_crowd else ())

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
        test = changed(test, events=tuple(events), until=float(math.ceil(end + SLACK)))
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


def _why(test: AbstractTest, board: Board) -> str:
    families = sorted({switch.family for switch in board.switches})
    text = f"A dense test: {len(test.events)} events of {', '.join(families)}."
    if test.violates:
        text += f" Its objects take turns, so that at no instant are they too many for {' and '.join(test.violates)}."
    return text
