"""Gathers the fields of one event, each of whose numbers may be a range."""

from typing import Any

from situate.language.constants import Bounds, Constants
from situate.language.syntax import Syntax


class EventFields:
    def __init__(self, constants: Constants, **values: Any) -> None:
        self._constants = constants
        self.values = values

    def read(self, field: str, clause: Syntax | None, unit: str) -> None:
        """Takes the span of a clause such as `for 1 s .. 2 s`, if the clause is there."""
        if clause:
            span = clause.parts[0]
            self.set(field, self._constants.bounds(span, unit, least=0), span)

    def set(self, field: str, bounds: Bounds, node: Syntax) -> None:
        if bounds.low > bounds.high:
            raise node.error("a range must rise")
        self.values[field] = bounds.low
        if bounds.high > bounds.low:
            self.values["highest"] = (*self.values.get("highest", ()), (field, bounds.high))
