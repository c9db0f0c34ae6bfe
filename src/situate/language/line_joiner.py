"""Lets a line go on where it plainly has not ended."""

import re
from collections.abc import Iterator

from lark import Token
from lark.lark import PostLex

_OPEN_ENDED = re.compile(
    r"[-:,=+*/<>]|[<>=!]=|and|or|implies|not|then|else|until|since|always|eventually|next|historically|once|previous"
)
"""The tokens after which a line goes on."""


class LineJoiner(PostLex):
    """Drops the line ends after which, or inside which, a line plainly goes on."""

    always_accept = ("NAME", "_SEPARATOR")

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        brackets, open_ended = ["{"], False  # the top level separates its items as braces do
        for token in stream:
            if token.startswith("\n") and (open_ended or brackets[-1] != "{"):
                continue
            if token in ("(", "[", "{"):
                brackets.append(str(token))
            elif token in (")", "]", "}") and len(brackets) > 1:
                brackets.pop()
            open_ended = token.type != "NAME" and bool(_OPEN_ENDED.fullmatch(token))
            yield token
