"""The steps before and after a dense test gets its events: from a cast to a board of switches, and on to a test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.agency import is_area
from situate.coverage.outputs import without_outputs
from situate.coverage.stimuli import Stimuli
from situate.generate.dense.cast import Cast
from situate.generate.dense.fairness import Fairness
from situate.generate.dense.missions import with_zones_under_way
from situate.generate.dense.switches import Board
from situate.generate.draft import Draft
from situate.generate.missions.disturbances import metres_of
from situate.generate.plan import Plan
from situate.generate.solver.demand import Infeasible, Unknown
from situate.generate.suite import Suite
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Appear, Event
from situate.model.expression import Expression


class Wiring:
    def __init__(self, suite: Suite, stimuli: Stimuli, fairness: Fairness, random: Random) -> None:
        self._suite = suite
        self._stimuli = stimuli
        self._fairness = fairness
        self._random = random
        self._demands = [one.condition for one in without_outputs(suite.specification).constraints.values()]
        for fragment in (*suite.builder.invariants, *suite.builder.assumptions.invariants()):
            self._demands += fragment.conditions

    def draft(self, plan: Plan, cast: Cast) -> Draft | Infeasible | Unknown:
        """With the cast's objects. In a project with missions, the plan is a staged one."""
        names = (*cast.coming, *cast.standing)
        plan = replace(plan.holding(*cast.fragments), fresh=(*plan.fresh, *names))
        if plan.stage:  # the staging would make them leave, but that is up to the test's own events
            plan = replace(plan, stage=replace(plan.stage, staying=(*plan.stage.staying, *names)))
        draft = self._suite.builder.draft(plan)
        if not isinstance(draft, Draft) or not plan.stage:
            return draft
        draft = with_zones_under_way(draft, [draft.ids[name] for name in cast.coming])
        spatial = (*draft.test.spatial, *self._room_for_peers(draft, cast))
        return replace(draft, test=changed(draft.test, spatial=spatial))

    def board(self, draft: Draft, cast: Cast) -> Board:
        board = Board(self._suite.stager.agency, self._stimuli, self._fairness, self._demands, draft)
        board.wire(cast, self._random)
        return board

    def completed(self, draft: Draft, board: Board) -> AbstractTest | Unknown:
        """Placed and rehearsed."""
        test = changed(draft.test, events=_with_absences(draft.test.events, board))
        return self._suite.builder.complete(replace(draft, test=test, excused=()))

    def _room_for_peers(self, draft: Draft, cast: Cast) -> Iterator[Expression]:
        """What comes near the subject must leave the other robots room to stop too."""
        for name, type in cast.coming.items():
            if is_area(self._suite.specification, type):
                continue
            for peer in draft.test.subjects[1:]:
                gap = e.Measure("gap", (peer, draft.ids[name]))
                yield e.Compare(">=", gap, metres_of(self._fairness.clearance(type)))


def _with_absences(events: Sequence[Event], board: Board) -> tuple[Event, ...]:
    """An object that the events have no use for must not be there from the start either."""
    came = {event.object for event in events if isinstance(event, Appear)}
    return *events, *(Appear(id, when=e.FALSE, maybe=True) for id in board.absent if id not in came)
