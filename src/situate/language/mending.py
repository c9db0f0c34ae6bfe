"""Makes a tree of a half-written declaration, so that an editor can tell what its names stand for.

The tokens go to the grammar's own parser one by one. Where the next does not fit, a search over the parser's states
finds a few tokens after which it would, and these are fed first. If there are none, the token is dropped. The end of
the text is a token too, so whatever is open gets closed. Made-up tokens have no width, and so no name.

Such a tree is a guess. It is never checked, and no specification is made of it.
"""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from lark import Token, UnexpectedCharacters, UnexpectedToken
from lark.parsers.lalr_analysis import Shift
from lark.parsers.lalr_interactive_parser import InteractiveParser

from situate.language.parser import Parsed, add_declarations, parser_of
from situate.language.syntax import TEXT_OR_COMMENT, SourceText, Syntax
from situate.language.syntax_errors import keywords

LENGTH_LIMIT = 50_000
"""Characters of one stretch. The rest of a longer one is left out."""
_MOST_FAULTS = 30
_MOST_STATES = 400
"""That one search looks at."""

_END = "$END"
_FILLERS = (
    *("RBRACE", "RPAR", "RSQB", "NAME", "COLON", "LBRACE", "LPAR", "EQUAL", "COMMA", "DOT", "NUMBER"),
    *("_ARROW", "_WHEN", "TO", "BY", "OF", "THEN", "ELSE", "AND", "HALT", "HIGHEST"),
)
"""With these terminals, any beginning of a declaration can be brought to an end."""
_CLOSERS = ("_SEPARATOR", "RBRACE", "RPAR", "RSQB", _END)

_Stack = tuple[int, ...]


@dataclass(frozen=True)
class Mended:
    declarations: list[Syntax]
    keywords: list[str]  # those that could stand at the cursor


def mend(source: SourceText, start: int, end: int, cursor: int | None = None) -> Mended:
    """Of the stretch from `start` to `end`. `cursor` is the offset at which one of its tokens starts."""
    text = source.text[start : min(end, start + LENGTH_LIMIT)]
    parser = parser_of("scenario")
    interactive = parser.parse_interactive(text)
    table = _Table(interactive)
    fitting: list[str] = []
    faults = 0
    for token in _tokens(interactive, text):
        offset = token.start_pos or 0
        if start + offset == cursor:
            fitting = table.fitting()
            if token.type not in fitting:
                continue
        fillers = table.way_to(token.type, most=None if token.type in _CLOSERS else 2)
        if fillers is not None:
            _feed(interactive, fillers, offset)
            interactive.feed_token(token)
        faults += fillers != ()
        if faults > _MOST_FAULTS:
            break
    parsed = Parsed()
    if (fillers := table.way_to(_END)) is not None:
        _feed(interactive, fillers, len(text))
        add_declarations(parsed, interactive.feed_token(Token(_END, "")), source, start)
    return Mended(parsed.declarations, sorted(set(keywords(parser, fitting))))


def open_brackets(text: str) -> str:
    """What closes the round and square brackets that the text leaves open."""
    closers: list[str] = []
    for character in re.sub(TEXT_OR_COMMENT, "", text):
        if character in "([":
            closers.append(")" if character == "(" else "]")
        elif character in ")]" and closers:
            closers.pop()
    return "".join(reversed(closers))


def _tokens(interactive: InteractiveParser, text: str) -> Iterator[Token]:
    """What the lexer finds depends on the parser's state. After an error, it is started again where it stopped."""
    lexer = interactive.lexer_thread
    while True:
        try:
            yield from lexer.lex(interactive.parser_state)  # type: ignore[no-untyped-call]
            return
        except UnexpectedToken as error:
            yield error.token
        except UnexpectedCharacters as error:
            assert lexer.state
            lexer.state.line_ctr.feed(text[error.pos_in_stream or 0])


def _feed(interactive: InteractiveParser, terminals: tuple[str, ...], offset: int) -> None:
    for terminal in terminals:
        interactive.feed_token(Token(terminal, "", offset, 1, 1, 1, 1, offset))


class _Table:
    """Tries terminals on a copy of the parser's stack of states, which builds no tree and changes nothing."""

    def __init__(self, interactive: InteractiveParser) -> None:
        self._state = interactive.parser_state
        self._actions = self._state.parse_conf.states
        self._end = self._state.parse_conf.end_state

    def fitting(self) -> list[str]:
        stack = tuple(self._state.state_stack)
        return [name for name in self._actions[stack[-1]] if name.isupper() and self._after(stack, name)]

    def way_to(self, terminal: str, most: int | None = None) -> tuple[str, ...] | None:
        """At most so many fillers after which the terminal fits. Those that close what is open are tried first."""
        start, order = tuple(self._state.state_stack), count()
        pending: list[tuple[int, int, _Stack, tuple[str, ...]]] = [(0, next(order), start, ())]
        seen = {start}
        for _ in range(_MOST_STATES):
            if not pending:
                break
            _, _, stack, fillers = heapq.heappop(pending)
            if self._after(stack, terminal):
                return fillers
            if len(fillers) == most:
                continue
            for filler in _FILLERS:
                after = self._after(stack, filler)
                if after and after not in seen:
                    seen.add(after)
                    heapq.heappush(pending, (2 * len(after) + len(fillers), next(order), after, (*fillers, filler)))
        return None

    def _after(self, stack: _Stack, terminal: str) -> _Stack | None:
        while terminal in self._actions[stack[-1]]:
            action, target = self._actions[stack[-1]][terminal]
            if action is Shift:
                return (*stack, target)
            stack = stack[: len(stack) - len(target.expansion)]
            stack = (*stack, self._actions[stack[-1]][target.origin.name][1])
            if terminal == _END and stack[-1] == self._end:
                return stack
        return None
