"""Finds where a declaration with a syntax error ends, and what it seems to declare.

The grammar is no help here, so this goes by the layout. Skipping too much only puts off other errors until the next
try, while resuming too early makes up errors. So where in doubt, it skips.
"""

import re
from collections.abc import Iterator, Sequence

from situate.language.syntax import TEXT_OR_COMMENT, SourceText, Syntax

_NAME = r"\w+|`[^`\n]+`"


def next_declaration(text: str, declaration: int, fault: int, keywords: Sequence[str]) -> int:
    """The offset of the first line that opens another declaration, from the fault's line on, or the text's end.

    That is a line with a keyword first, outside all braces. If the braces are never closed, it is the first such line
    that is indented no further than the faulty declaration.
    """
    # A variable or a lifeline may be called `test` or `subject`, but then no name, brace or text follows it.
    opening = rf"^(?P<indent>[^\S\n]*)(?=(?:{'|'.join(keywords)})\b[^\S\n]*[\w`{{\"])"
    indent = declaration - _line_start(text, declaration)
    earliest = max(declaration + 1, _line_start(text, fault))
    depth, by_indent = 0, None
    for found in re.compile(rf"{opening}|{TEXT_OR_COMMENT}|[{{}}]", re.MULTILINE).finditer(text, declaration):
        if found[0] == "{":
            depth += 1
        elif found[0] == "}":
            depth -= 1
        elif found["indent"] is not None and found.start() >= earliest:
            if depth <= 0:
                return found.start()
            if by_indent is None and len(found["indent"]) <= indent:
                by_indent = found.start()
    return by_indent if by_indent is not None and depth > 0 else len(text)


def open_braces(text: str) -> int:
    """How many more braces the text opens than it closes."""
    visible = re.sub(TEXT_OR_COMMENT, "", text)
    return visible.count("{") - visible.count("}")


def declared_names(source: SourceText, start: int, end: int, keywords: Sequence[str]) -> Iterator[Syntax]:
    """The names that a skipped stretch seems to declare. Each has the word before it for its kind."""
    heading = re.compile(rf"(?:^|;)[^\S\n]*(?:hard\s+)?(\w+)[^\S\n]*(?:\w+\.)?({_NAME})?", re.MULTILINE)
    for found in heading.finditer(source.text[start:end]):
        # The first word may be a misspelt keyword. `base` and `site` have no name, and go by their keywords.
        if found.start() == 0 or found[1] in keywords:
            name_start, name_end = found.span(2 if found[2] and found[1] not in ("base", "site") else 1)
            yield Syntax(found[1], (), source, start + name_start, start + name_end)


def _line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1
