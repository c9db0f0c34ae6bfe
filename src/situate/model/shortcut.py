"""What the oracle and the reader of a file tell each other besides the records, in order to save time."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Exchange(NamedTuple):
    """Two messages, each with its only parameter, if it has one."""

    request: str
    asked_by: str | None
    answer: str
    answered_by: str | None


@dataclass(slots=True)
class Shortcut:
    """The reader of one file and its judge share it, if nothing between them has to see each message."""

    wanted: Exchange | None = None  # while this is set, a `MessageBlock` may come in place of the next record
    at_hand: int = 0  # so many records, from the first on, can be had without waiting for a pipe


@dataclass(slots=True)
class MessageBlock:
    """Messages of the exchange, with no sender, receiver or other argument. It counts as one record.

    Each has its `t` and `name`. Its argument is `args.asked` or `args.answered`, and () if there is none.
    """

    messages: list[Any]
    taken: int = 0  # set by the oracle; the others follow as records
