"""Counts the work of reading and unfolding a net toward a limit, as a short file can stand for a huge net."""

from dataclasses import dataclass

from situate.base.diagnostic import InputError, Place

NODE_LIMIT = 300_000
"""Places, and transitions, after unfolding; and so the colours of one multiset."""
COLOUR_LIMIT = 3_000_000
"""Colours that all multisets of a net spell out together."""


@dataclass(slots=True)
class WorkLimit:
    limit: int
    what: str  # follows the number in the message
    hint: str = ""
    spent: int = 0

    def spend(self, amount: int, source: Place) -> None:
        self.spent += amount
        if self.spent > self.limit:
            raise InputError.at(source, f"the net has more than the limit of {self.limit:,} {self.what}", self.hint)


def colour_limit() -> WorkLimit:
    return WorkLimit(COLOUR_LIMIT, "colours in its markings and arcs", "use smaller colour sets")
