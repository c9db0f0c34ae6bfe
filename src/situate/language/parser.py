"""Parses a text with one of the grammars, and goes on at the next declaration after a syntax error.

A text is a row of declarations, and none needs another in order to be parsed. So after an error the text is cut in
three: what stands before the faulty declaration is parsed on its own, the faulty one is skipped, and parsing starts
anew behind it. A text without errors is read once, and each stretch of a faulty one a few times.
"""

import unicodedata
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from situate.base.diagnostic import Diagnostic, InputError
from situate.base.text import read_text
from situate.language.parse_tables import built_parser, loaded_parser
from situate.language.recovery import declared_names, next_declaration
from situate.language.syntax import SourceText, Syntax
from situate.language.syntax_errors import ParseFailure, explain, keywords
from situate.model.expression import NESTING_LIMIT

SIZE_LIMIT = 5_000_000

ERROR_LIMIT = 100
"""Parsing and checking stop at this many errors, as each one's hint searches all names."""


@dataclass
class Parsed:
    declarations: list[Syntax] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)
    skipped: list[Syntax] = field(default_factory=list)  # the names that faulty declarations seem to declare
    faulty: list[Syntax] = field(default_factory=list)  # the stretches that could not be parsed, as nodes without parts


def parse_file(path: Path, grammar: str = "scenario") -> Syntax:
    return parse(read_text(path, SIZE_LIMIT), str(path), grammar)


def parse(text: str, file: str, grammar: str = "scenario") -> Syntax:
    """The tree of the whole text, or an InputError with all its syntax errors."""
    parsed = parse_declarations(text, file, grammar)
    if parsed.errors:
        raise InputError(*parsed.errors)
    return Syntax("start", tuple(parsed.declarations), SourceText(file, text), 0, len(text))


def parse_declarations(text: str, file: str, grammar: str = "scenario") -> Parsed:
    """As much as can be parsed. `file` only names the text in places."""
    source = SourceText(file, unicodedata.normalize("NFC", text))
    parser, parsed = parser_of(grammar), Parsed()
    start = 0
    for _ in range(ERROR_LIMIT):
        try:
            add_declarations(parsed, parser.parse(source.text[start:]), source, start)
            break
        except (UnexpectedCharacters, UnexpectedToken) as error:
            fault = _fault(parser, source, start, error)
        add_declarations(parsed, parser.parse(source.text[start : fault.declaration]), source, start)
        words = _declaration_keywords(grammar)
        start = next_declaration(source.text, fault.declaration, fault.offset, words)
        # After an earlier error, a lone `}` is most likely the end of a block that has lost its `{`.
        is_echo = bool(parsed.errors) and fault.found == "}" and fault.offset == fault.declaration
        if not is_echo:
            parsed.errors.append(explain(parser, fault, resumed=start))
        parsed.faulty.append(Syntax("faulty", (), source, fault.declaration, start))
        parsed.skipped += declared_names(source, fault.declaration, start, words)
    return parsed


def add_declarations(parsed: Parsed, tree: Tree[Token], source: SourceText, shift: int) -> None:
    """`tree` is of the text from `shift` on."""
    for declaration in tree.children:
        try:
            parsed.declarations.append(_converted(declaration, source, shift, depth=1))
        except InputError as error:
            parsed.errors += error.diagnostics


def _converted(node: Tree[Token] | Token, source: SourceText, shift: int, depth: int) -> Syntax:
    if isinstance(node, Token):
        return Syntax(node.type, (), source, shift + (node.start_pos or 0), shift + (node.end_pos or 0))
    start, end = (0, 0) if node.meta.empty else (node.meta.start_pos, node.meta.end_pos)
    if depth > NESTING_LIMIT:
        raise InputError.at(source.place(shift + start), f"this is nested deeper than the limit of {NESTING_LIMIT}")
    parts = tuple(_converted(child, source, shift, depth + 1) for child in node.children)
    return Syntax(str(node.data), parts, source, shift + start, shift + end)


def _fault(parser: Lark, source: SourceText, start: int, error: UnexpectedCharacters | UnexpectedToken) -> ParseFailure:
    """Reads the text from `start` again, token by token, to learn what led up to the error."""
    if isinstance(error, UnexpectedCharacters):
        offset, found, accepted = start + (error.pos_in_stream or 0), error.char, set[str]()
    elif error.token.type == "$END":
        offset, found, accepted = len(source.text.rstrip()), "", error.accepts
    else:
        offset, found, accepted = start + (error.token.start_pos or 0), str(error.token), error.accepts

    declaration, depth = start, 0
    latest = deque[tuple[int, Token]](maxlen=2)
    for at, token in _tokens(parser, source.text, start):
        if at >= offset:
            break
        latest.append((at, token))
        if token == "{":
            depth += 1
        elif token == "}":
            depth -= 1
        elif token.type == "_SEPARATOR" and not depth:
            declaration = at + len(token)

    # A misspelt keyword passes for a name at first, so the error may show only one or two tokens later.
    suspects = []
    for at, token in reversed(latest):
        if token.type != "NAME":
            break
        suspects.append((str(token), _accepted_at(parser, source.text, declaration, at)))
    return ParseFailure(source, declaration, offset, found, accepted, suspects)


def _tokens(parser: Lark, text: str, start: int) -> Iterator[tuple[int, Token]]:
    """With their offsets, up to the first error."""
    with suppress(UnexpectedInput):
        for token in parser.parse_interactive(text[start:]).iter_parse():
            yield start + (token.start_pos or 0), token


def _accepted_at(parser: Lark, text: str, declaration: int, offset: int) -> set[str]:
    """The terminals that could stand at this offset of a declaration."""
    interactive = parser.parse_interactive(text[declaration:])
    for token in interactive.iter_parse():  # it yields each token before it takes it
        if declaration + (token.start_pos or 0) >= offset:
            break
    accepted: set[str] = interactive.accepts()  # type: ignore[no-untyped-call]
    return accepted


@cache
def _declaration_keywords(grammar: str) -> tuple[str, ...]:
    parser = parser_of(grammar)
    return tuple(keywords(parser, _accepted_at(parser, "", 0, 0)))


@cache
def parser_of(grammar: str) -> Lark:
    return loaded_parser(grammar) or built_parser(grammar)
