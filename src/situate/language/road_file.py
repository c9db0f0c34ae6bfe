"""Reads the attributes of a road network's elements, with errors at their lines."""

import math
from pathlib import Path
from typing import Any

from situate.base.diagnostic import InputError
from situate.base.xml import place_of

Element = Any
"""Of lxml."""

LARGEST = 1e9
"""Of any number. Map coordinates reach about 1e7 m."""


class RoadFile:
    def __init__(self, path: Path) -> None:
        self._path = path

    def error(self, element: Element, message: str, hint: str = "") -> InputError:
        return InputError.at(place_of(self._path, element.sourceline or 0), message, hint)

    def text(self, element: Element, name: str) -> str:
        value: str | None = element.get(name)
        if value is None:
            raise self.error(element, f"<{element.tag}> needs the attribute '{name}'")
        return value

    def number(self, element: Element, name: str, default: float | None = None) -> float:
        if default is not None and element.get(name) is None:
            return default
        return self.parsed(element, name, self.text(element, name))

    def parsed(self, element: Element, name: str, written: str) -> float:
        """A number that is all or a part of that attribute."""
        try:
            value = float(written)
        except ValueError:
            value = math.nan
        if not abs(value) <= LARGEST:
            raise self.error(element, f"'{name}' needs a number of at most {LARGEST:g}, and has {written[:40]!r}")
        return value
