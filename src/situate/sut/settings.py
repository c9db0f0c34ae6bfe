"""The `[sut.NAME]` tables of `situate.toml`."""

import math
from typing import Annotated

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(ge=0.001, le=1e6)]


class SutSettings(Struct, frozen=True, forbid_unknown_fields=True):
    python: str | None = None  # `FILE.py:Class` or `module:Class`
    command: list[str] = []  # a program and its arguments
    parameters: dict[str, float] = {}
    files: list[str] | None = None  # patterns for all else that it reads; with them, its runs can be reused
    step_limit: Seconds = 10.0  # by the clock, for one reply

    def __post_init__(self) -> None:
        if self.python is not None and self.command:
            raise ValueError("give 'python' or 'command', not both")
        if self.python is not None and not all(self.python.rpartition(":")):
            raise ValueError("'python' names a file and a class in it, such as \"controller.py:Controller\"")
        if not all(map(math.isfinite, self.parameters.values())):
            raise ValueError("parameters must be finite numbers")
