"""Decodes lines of JSON that are all plain requests and answers, in two thirds of the time that records take."""

from functools import cache
from typing import Any, Literal

import msgspec

from situate.model.shortcut import Exchange, MessageBlock, Shortcut


class MessageBlocks:
    def __init__(self, shortcut: Shortcut) -> None:
        self._shortcut = shortcut
        self._shown: set[str] = set()  # the names of the plain messages that have been passed on as records

    def block_of(self, text: bytes) -> MessageBlock | None:
        """None if the lines have to become records."""
        wanted = self._shortcut.wanted
        if wanted is None:
            return None
        try:
            messages = _decoder(wanted).decode_lines(text)
        except (ValueError, RecursionError):
            return None
        if not self._shown >= {wanted.request, wanted.answer}:
            # That a message names no robot bears on which robots count as driven, so one of each name has to be seen.
            self._shown.update(message.name for message in messages)
            return None
        return MessageBlock(messages) if messages and len(messages) == line_ends(text) else None


def line_ends(text: bytes) -> int:
    return len(text) - len(text.replace(b"\n", b""))  # twice as fast as `count`


@cache
def _decoder(exchange: Exchange) -> msgspec.json.Decoder[Any]:
    parameters = {"asked": exchange.asked_by or "", "answered": exchange.answered_by or ""}
    is_shared = exchange.asked_by == exchange.answered_by
    if is_shared:
        del parameters["answered"]
    fields = [(name, Any, ()) for name in parameters]
    arguments: Any = msgspec.defstruct(
        "Arguments", fields, rename=parameters, frozen=True, gc=False, forbid_unknown_fields=True
    )
    if is_shared:
        arguments.answered = arguments.asked
    names: Any = Literal[exchange.request, exchange.answer]
    keys: list[Any] = [("t", float), ("kind", Literal["message"]), ("name", names), ("args", arguments, arguments())]
    return msgspec.json.Decoder(msgspec.defstruct("PlainMessage", keys, gc=False, forbid_unknown_fields=True))
