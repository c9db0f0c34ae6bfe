"""Follows the missions of a run, and tells when all of them are done."""

from collections.abc import Sequence

from situate.model.roles import Assignment
from situate.semantics.matcher import compile_expression
from situate.semantics.world import World


class Missions:
    """A mission that was done once stays done. One without `done when` never is."""

    def __init__(self, assignments: Sequence[Assignment]) -> None:
        can_end = all(assignment.done is not None for assignment in assignments)
        self._open = [compile_expression(one.done, ()) for one in assignments if can_end and one.done is not None]
        self._can_end = bool(self._open)
        self.done_at: int | None = None  # the time of the step at which the last was done, in microseconds

    def look(self, world: World) -> None:
        """At each instant, once its actions are in."""
        if self._open:
            self._open = [is_done for is_done in self._open if not is_done(world)]

    def end_step(self, now: int) -> None:
        if self._can_end and not self._open and self.done_at is None:
            self.done_at = now
