"""Names the ranges of a test's events and of the behaviours as their author wrote them, for a table of runs."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from situate.model import expression as e
from situate.model.event import Disturb, Event, expressions_of
from situate.model.specification import Specification
from situate.model.wording import describe, describe_event

_UNITS = {"speed": "m/s", "gap": "m", "share": "%"}
"""Of an event's fields. The others are times, but for the size of a disturbance."""
_NUMBER = r"-?[\d.]+(?:e[-+]?\d+)?"
_IN_ONE_UNIT = re.compile(rf"({_NUMBER})(.*?) *\.\. *({_NUMBER})\2")


class RangeColumn(NamedTuple):
    title: str
    low: float  # in the unit that the title shows; in SI units where it shows none, or two
    high: float
    is_whole: bool = False

    def value(self, share: float) -> float:
        value = self.low + share * (self.high - self.low)
        return round(value) if self.is_whole else value


RangeColumns = Mapping[str, RangeColumn]
"""By the name of the scene's parameter."""


def range_columns(specification: Specification | None, events: Sequence[Event]) -> RangeColumns:
    """`events` are an abstract test's. Tests that have the same event share its columns."""
    rows = [("events", "", events)]
    for name, behaviour in specification.behaviours.items() if specification else ():
        rows.append((f"behaviour.{name}", f"{name}'s ", behaviour.events))
    columns = {}
    seen = Counter[str]()
    for prefix, owner, row in rows:
        for index, event in enumerate(row):
            for name, column in _ranges(event):
                title = f"the {column.title} in {owner}`{describe_event(event)}`"
                seen[title] += 1
                title = title if seen[title] == 1 else f"{title} (no. {seen[title]})"
                columns[f"{prefix}.{index}.{name}"] = column._replace(title=title)
    return columns


def _ranges(event: Event) -> Iterator[tuple[str, RangeColumn]]:
    """Each under the name that `model.ranges.drawn` gives it, and with its own text for a title."""
    for field, highest in event.highest:
        unit = event.unit if isinstance(event, Disturb) and field == "by" else _UNITS.get(field, "s")
        scale = 100 if field == "share" else 1
        low, high = getattr(event, field) * scale, highest * scale
        yield field, RangeColumn(" .. ".join(f"{end:g} {unit}".strip() for end in (low, high)), low, high)
    nodes = (node for expression in expressions_of(event) for node in _in_drawing_order(expression))
    for number, node in enumerate(nodes, 1):
        text = describe(node)
        written = _IN_ONE_UNIT.fullmatch(text)
        low, high = (float(written[1]), float(written[3])) if written else (node.low, node.high)
        yield f"range{number}", RangeColumn(text, low, high, node.whole)


def _in_drawing_order(expression: e.Expression) -> list[e.Range]:
    found = []

    def note(node: e.Expression) -> e.Expression:
        if isinstance(node, e.Range):
            found.append(node)
        return e.map_children(node, note)

    note(expression)
    return found
