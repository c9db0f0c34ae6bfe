"""Explains a syntax error in the user's terms, with the mend where the mistake is a typical one."""

import re
from collections.abc import Collection

from lark import Lark

from situate.base.diagnostic import InputError, Place, nearest, suggest

_DESCRIPTIONS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "INTEGER": "a whole number",
    "STRING": "a text in quotes",
    "UNIT": "a unit",
    "COMPARATOR": "a comparison",
    "_SEPARATOR": "the end of the line",
    "$END": "the end of the file",
}

_STEP_WORDS = ("interim", "final", "alt", "opt", "neg", "let", "hold", "par", "loop", "consider")

# What stands before the fault on its line, what stands at it, and the mend.
_TYPICAL_MISTAKES = (
    ("", r"=[<>]", "write '<=', '>=' or 'implies'"),
    ("-", ">", "write 'implies'"),
    (r"^(?!\s*(relation|let|constraint|hard|property|shape|unit)\b[^:=]*$).*", r"=(?!=)", "compare with '=='"),
    ("", r"&&?", "write 'and'"),
    ("", r"\|\|?", "write 'or'"),
    ("", r"!(?!=)", "write 'not'"),
    ("", r"['‘’“”„]", 'put a text in straight double quotes: "like this"'),
    ("", r'"[^"]*$', "close the text with a double quote on the same line"),
    ("", r"[≤≥≠→–−]", "write '<=', '>=', '!=', '->' and '-' with the keys of the keyboard"),
    (r"/?", r"/[/*]", "a comment starts with '#'"),
    (r"\d", r",\d", "write decimals with a point"),
    (r"(^|[^\w.])", r"\.\d", "write a digit before the point: 0.5"),
    (r"\w", r"-\w", "quote a name that is no identifier with backticks: `E-Bike`"),
    (r"\w\.\w+", r"\.\w", "only an object's own attribute can be read: declare the other object as a variable"),
    (r"\b(forall|all)\s*", r"\{", "write 'not exists { x: T; not … }'"),
    (r"(^|[{;])\s*\w+", r",[\w\s,]+:", "declare each variable on its own: 'a: T; b: T'"),
    (
        r"\b(count|exists|occurs|not|if|true|false|always|eventually|next|historically|once|previous)\s*",
        r"[:.]",
        "that word is a keyword here; as a name, write it in backticks",
    ),
    (r":\s*", r"maybe\s+\w", "write 'maybe' at the event's start: 'maybe at 1 s: …'"),
    (r"\bis\s+not\s+", r"\w", "write 'not (x is T)'"),
)


def syntax_error(parser: Lark, text: str, place: Place, found: str, accepted: Collection[str]) -> InputError:
    """`found` is empty at the end of the text. `accepted` names the terminals that could have stood in its place."""
    # A keyword's pattern is the word itself, and at most a look at what follows it.
    patterns = {terminal.name: terminal.pattern.value for terminal in parser.terminals}
    words = {name: re.split(r"(?<=\w)\(", patterns.get(name, ""))[0] for name in accepted if name not in _DESCRIPTIONS}
    expected = sorted({_DESCRIPTIONS.get(name) or f"'{words[name]}'" for name in accepted})
    hint = _mend(text, place, found, accepted, [word for word in words.values() if word.isalpha()])
    if 0 < len(expected) <= 4:
        return InputError.at(place, f"expected {' or '.join(expected)}, not {_described(found)}", hint)
    if expected and not hint:
        hint = f"expected one of: {', '.join(expected)}"
    return InputError.at(place, f"did not expect {_described(found)}", hint)


def _described(found: str) -> str:
    if not found:
        return _DESCRIPTIONS["$END"]
    return _DESCRIPTIONS["_SEPARATOR"] if found.startswith("\n") else f"'{found[:40]}'"


def _mend(text: str, place: Place, found: str, accepted: Collection[str], keywords: list[str]) -> str:
    before, rest = place.text[: place.column - 1][-200:], place.text[place.column - 1 :][:200]
    for head, tail, mend in _TYPICAL_MISTAKES:
        if re.search(head + "$", before) and re.match(tail, rest):
            return mend
    if not found and text.count("{") > text.count("}"):
        return "a '{' is not closed"
    if found.isalpha() and (close := nearest(found, keywords)):
        return f"did you mean '{close}'?"
    # A misspelt step passes for a lifeline at first, so the fault shows only at the next token.
    if "_ARROW" in accepted and (first := re.fullmatch(r"(?:.*[{;])?\s*(\w+)\s*", before)):
        return suggest(first[1], _STEP_WORDS)
    if found.isalpha() and "NAME" in accepted:
        return f"'{found}' is a keyword here; as a name, write `{found}`"
    return ""
