"""Spares a function the work of its last call, where the argument has no hash, as a specification has none."""

from collections.abc import Callable
from typing import TypeVar

Argument = TypeVar("Argument")
Result = TypeVar("Result")


def remembering_last(function: Callable[[Argument], Result]) -> Callable[[Argument], Result]:
    """The function is called again only for another object than last time."""
    last: tuple[Argument, Result] | None = None

    def remembered(argument: Argument) -> Result:
        nonlocal last
        if last is None or last[0] is not argument:
            last = argument, function(argument)
        return last[1]

    return remembered
