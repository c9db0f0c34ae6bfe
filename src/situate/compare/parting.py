"""Finds where two runs of one scene begin to differ, by walking through both traces in step.

They part at the first instant at which a driven robot stands or faces otherwise, or at which something happens in only
one of them; or else when one ends. The page's player, in `report/script/parting.js`, goes by the same rules.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from situate.compare.comparison import Parting
from situate.model.expression import Value
from situate.model.trace import (
    Appeared,
    Changed,
    Disappeared,
    Header,
    LinkBroken,
    LinkMade,
    Message,
    Record,
    Sent,
)
from situate.protocol.system import NOTES
from situate.report.harness_notes import describe_note
from situate.report.observed_sequence import describe_posted
from situate.report.replay.marks import describe_new_state, describe_relinking

METRES, RADIANS = 0.05, 0.05

_Happening = tuple[str, str | None, str | None]
"""In words, with its sender and its receiver."""


def parting_of(old: Iterable[Record], new: Iterable[Record]) -> Parting | None:
    """None if they are alike to their ends."""
    one, other = _Cursor(old), _Cursor(new)
    t = 0.0
    while one.upcoming and other.upcoming:
        t = min(one.upcoming.t, other.upcoming.t)
        in_old, in_new = one.advance(t), other.advance(t)
        if found := _by_motion(one, other, t):
            return found
        clauses = [f"only the old run has “{text}”" for text, _, _ in list(in_old - in_new)[:1]]
        clauses += [f"only the new run has “{text}”" for text, _, _ in list(in_new - in_old)[:1]]
        if clauses:
            return Parting(t, ", and ".join(clauses), one.place())
    if one.upcoming or other.upcoming:
        return Parting(t, f"the {'new' if one.upcoming else 'old'} run ends, and the other goes on", one.place())
    return None


def _by_motion(one: "_Cursor", other: "_Cursor", t: float) -> Parting | None:
    for robot in one.driven:
        here, there = one.place(robot), other.place(robot)
        if here is None or there is None:
            continue
        if math.dist(here, there) > METRES:
            return Parting(t, f"{robot} is more than {METRES} m from its place in the other run", here)
        if abs(math.remainder(one.heading(robot) - other.heading(robot), math.tau)) > RADIANS:
            return Parting(t, f"{robot} faces another way", here)
    return None


class _Cursor:
    """One trace, and its objects as far as it has been read."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._records = iter(records)
        self._values: dict[str, dict[str, Value | None]] = {}
        self.driven: tuple[str, ...] = ()
        self._read_on()

    def advance(self, t: float) -> Counter[_Happening]:
        """Returns what has happened on the way."""
        happened = Counter[_Happening]()
        while self.upcoming and self.upcoming.t <= t:
            happened.update(self._take(self.upcoming))
            self._read_on()
        return happened

    def place(self, robot: str | None = None) -> tuple[float, float] | None:
        """By default the subject's."""
        values = self._values.get(robot or next(iter(self.driven), ""), {})
        x, y = values.get("x"), values.get("y")
        return (x, y) if isinstance(x, int | float) and isinstance(y, int | float) else None

    def heading(self, robot: str) -> float:
        heading = self._values[robot].get("heading")
        return heading if isinstance(heading, int | float) else 0.0

    def _read_on(self) -> None:
        record = next(self._records, None)
        while isinstance(record, Header):
            self.driven = record.driven
            record = next(self._records, None)
        self.upcoming = record

    def _take(self, record: Record) -> Iterator[_Happening]:
        match record:
            case Message() if record.name in NOTES and not self.driven:  # a net's trace
                yield describe_note(record), None, None
            case Message() | Sent():
                yield describe_posted(record), record.sender, record.receiver
            case Appeared():
                self._values[record.id] = dict(record.values)
                yield f"{record.id} appears ({record.type})", None, None
            case Disappeared():
                self._values.pop(record.id, None)
                yield f"{record.id} disappears", None, None
            case LinkMade() | LinkBroken():
                yield describe_relinking(record), None, None
            case Changed():
                values = self._values.setdefault(record.id, {})
                for name, value in record.values.items():
                    if isinstance(value, bool | str) and values.get(name) != value:
                        yield describe_new_state(record.id, name, value), None, None
                values.update(record.values)
