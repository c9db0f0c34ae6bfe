"""The events of a run's test as marks, each with why it came late or never.

The trace's header says what became of each. For one whose condition never held, the run is searched for the part of the
condition that is to blame, and for the instant at which that came nearest to holding.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from situate.model import event as ev
from situate.model import expression as e
from situate.model.event import Event
from situate.model.expression import Expression
from situate.model.trace import Header, Played
from situate.model.wording import describe, describe_event
from situate.oracle.tally import readings
from situate.report.replay.data import Mark
from situate.semantics.matcher import evaluate
from situate.semantics.world import World
from situate.simulate.origin import name_of

_WATCHED = 10
"""Events whose conditions are searched."""


@dataclass
class _Part:
    """One of the conditions that an event's `when` joins by `and`."""

    condition: Expression
    has_held: bool = False
    distance: float = math.inf  # the least between the two sides of a comparison
    nearest: str = ""  # the time and the values then
    seen: set[str] = field(default_factory=set)  # those of its objects that were ever there

    def __post_init__(self) -> None:
        self._objects = e.free_objects(self.condition)

    def look(self, world: World, t: float) -> None:
        self.seen.update(id for id in self._objects if world.entity(id).present)
        self.has_held = self.has_held or bool(evaluate(world, self.condition))
        if self.has_held or not isinstance(self.condition, e.Compare):
            return
        left, right = evaluate(world, self.condition.left), evaluate(world, self.condition.right)
        if isinstance(left, int | float) and isinstance(right, int | float) and abs(left - right) < self.distance:
            objects = {id: world.entity(id) for id in self._objects}
            self.distance = abs(left - right)
            self.nearest = f"; it came nearest at {t:g} s{readings(world, self.condition, objects)}"


class EventMarks:
    def __init__(self, events: Sequence[Event], header: Header) -> None:
        self._events, self._header = events, header
        self._played = [one for one in header.played if 0 <= one.event < len(events)]
        self._watched: dict[int, tuple[float, list[_Part]]] = {}  # by event: from when on it was next, and its parts
        times = {one.event: one.t for one in self._played}
        for one in self._played:
            event = events[one.event]
            since = 0.0 if event.after is None else times.get(event.after)
            is_uncued = one.t is None and one.due is None
            if is_uncued and event.when is not None and since is not None and len(self._watched) < _WATCHED:
                self._watched[one.event] = max(since, event.at), list(map(_Part, _readable_parts(event)))

    def conditions(self) -> Iterator[Expression]:
        """Those that are searched."""
        for _, parts in self._watched.values():
            yield from (part.condition for part in parts)

    def look(self, world: World, t: float, following: float) -> None:
        for since, parts in self._watched.values():
            if following > since:
                for part in parts:
                    part.look(world, max(t, since))

    def marks(self, end: float) -> Iterator[Mark]:
        """Once the run has been looked at. An event that never came stands at the end of the test."""
        missed = {one.event: one.reason for one in self._header.missed}
        never = end if self._header.until is None else min(end, self._header.until)
        # A run that broke off has no account of its events, and nor has one of an earlier situate.
        unaccounted = sorted(missed.keys() - {one.event for one in self._played})
        for played in (*self._played, *(Played(index) for index in unaccounted if 0 <= index < len(self._events))):
            event = self._events[played.event]
            remark = missed.get(played.event, played.remark).removeprefix(f"{name_of(played.event, event)} ")
            yield Mark(
                t=never if played.t is None else played.t,
                kind="event",
                text=f"event {played.event + 1}, {describe_event(event)}",
                end=played.due,
                objects=ev.objects_of(event),
                remark=". ".join(filter(None, (remark, *self._blame(played.event)))),
                is_amiss=played.t is None or played.event in missed or "instead of" in remark,
            )

    def _blame(self, index: int) -> Iterator[str]:
        _, parts = self._watched.get(index, (0.0, []))
        for part in parts:
            if part.has_held:
                continue
            if absent := [id for id in e.free_objects(part.condition) if id not in part.seen]:
                yield f"It names {' and '.join(absent)}, which was not there"
            elif part.nearest or part.condition != self._events[index].when:
                yield f"`{describe(part.condition)}` never held{part.nearest}"
        if len(parts) > 1 and all(part.has_held for part in parts):
            yield f"Each of these held at some time: {', '.join(f'`{describe(part.condition)}`' for part in parts)}"


def _readable_parts(event: Event) -> Iterator[Expression]:
    """An object that never appeared has no place in the trace, and an instant's messages are not kept."""
    assert event.when is not None
    for part in e.conjuncts(event.when):
        names_newcomer = isinstance(event, ev.Appear) and event.object in e.free_objects(part)
        if not (names_newcomer or any(isinstance(node, e.Occurs) for node in e.walk(part))):
            yield part
