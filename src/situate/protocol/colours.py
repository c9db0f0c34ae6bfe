"""Colours and their finite sets."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

Colour = bool | int | str | tuple["Colour", ...]
"""A plain token is the empty tuple."""

FIELD_LIMIT = 200
"""Fields of a record, with those of the records in it."""


@dataclass(frozen=True)
class Sort:
    """A colour set: a range, an enumeration, or else a record of `fields`. Too many raise OverflowError."""

    values: range | tuple[str, ...] | tuple[bool, ...] | None = None
    fields: tuple[tuple[str, Sort], ...] = ()
    partition: str | None = None  # the id of the PNML partition whose elements these are

    def __post_init__(self) -> None:
        if self._width > FIELD_LIMIT:
            raise OverflowError(f"this has more than the limit of {FIELD_LIMIT} fields")

    @cached_property
    def _width(self) -> int:
        return sum(1 + sort._width for _, sort in self.fields)

    @cached_property
    def size(self) -> int:
        if isinstance(self.values, range):
            return max(0, self.values.stop - self.values.start)  # `len` overflows for the set of all integers
        return math.prod(sort.size for _, sort in self.fields) if self.values is None else len(self.values)

    @cached_property
    def ranks(self) -> dict[Colour, int]:
        return {colour: rank for rank, colour in enumerate(self)}

    def __iter__(self) -> Iterator[Colour]:
        return product(*(sort for _, sort in self.fields)) if self.values is None else iter(self.values)

    def __contains__(self, colour: object) -> bool:
        """Types are compared too, since Python takes True for 1."""
        if isinstance(self.values, range):
            return type(colour) is int and colour in self.values
        if self.values is not None:
            return type(colour) is type(self.values[0]) and colour in self.ranks
        return (
            isinstance(colour, tuple)
            and len(colour) == len(self.fields)
            and all(part in sort for part, (_, sort) in zip(colour, self.fields, strict=True))
        )

    def leaves(self, name: str = "") -> list[tuple[str, Sort]]:
        """The fields with records spread out, as a message's arguments are. A lone value is called `value`."""
        if self.values is not None:
            return [(name or "value", self)]
        leaves = []
        for field, sort in self.fields:
            leaves += sort.leaves(f"{name}_{field}" if name else field)
        return leaves


PLAIN = Sort()
BOOLEAN = Sort((False, True))


def flattened(colour: Colour) -> Sequence[bool | int | str]:
    """The values of a colour, with records spread out."""
    if not isinstance(colour, tuple):
        return [colour]
    leaves: list[bool | int | str] = []
    for part in colour:
        leaves += flattened(part)
    return leaves


def spell(name: str, colour: Colour) -> str:
    """A token or message as the text form writes it."""
    return f"{name}({spell_value(colour)})" if flattened(colour) else name


def spell_value(colour: Colour) -> str:
    return ", ".join(str(leaf).lower() if isinstance(leaf, bool) else str(leaf) for leaf in flattened(colour))
