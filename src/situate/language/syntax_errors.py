"""Explains a syntax error in the user's terms, with the mend where the mistake is a typical one."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from lark import Lark

from situate.base.diagnostic import Diagnostic, nearest
from situate.language.recovery import open_braces
from situate.language.syntax import SourceText

_LONGEST_LIST = 4
"""More alternatives than these are no help. The hint then says what kind of thing is expected."""

_CLOSE = 0.75
"""How like a keyword a name must be, from 0 to 1, to be blamed for an error that shows only behind it."""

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


@dataclass(frozen=True)
class _Situation:
    """A place in a grammar where many tokens can stand."""

    expected: str
    hint: str
    words: dict[str, str]  # the hints for words that people try there, which `|` separates


# Each is known by a terminal that is accepted there. The first that fits counts.
_SITUATIONS = {
    "SCENARIO": _Situation(
        "a declaration",
        "it starts with a keyword such as 'message', 'context', 'scenario' or 'property'",
        {
            "requirement|req|rule|spec|assert|check": "write a requirement as a 'scenario' or a 'property'",
            "invariant|always|never": "write 'property Name: always …'",
            "class|type|enum|attribute|object|entity": "classes and their attributes are declared in the ontology",
            "import|include|use": "nothing is imported: a project's .scn files are read together",
            "event|signal|input|command|topic": "declare a 'message' to the system, or an 'action' of it",
            "def|define|function|predicate|macro": "name a condition with 'relation name(a: T) = …'",
            "situation|scene|world|given": "name a situation with 'context', or write a 'test'",
            "constant|let|var|param|parameter": "name a value with 'const name = …'",
            "map|building|floor": "name the map with 'site \"floor.yaml\"'",
            "task|job|goal": "give the robot a job with 'mission'",
            "initial|trigger": "this belongs inside the braces of a 'scenario'",
        },
    ),
    "MODULE": _Situation(
        "a declaration",
        "it starts with a keyword such as 'place', 'transition', 'colour' or 'module'",
        {
            "arc|edge|take|put|read": "arcs stand inside a transition: 'transition T { take A; put B }'",
            "type|enum|colset|sort": "name a set of values with 'colour'",
            "const|constant|var|let": "name a number with 'parameter'",
            "net|page|subnet|component": "group places and transitions in a 'module'",
            "import|include": "read a PNML file with 'pnml \"file\"', or instantiate a module with 'use'",
            "token|tokens|marking": "give a place its tokens where it is declared: 'place P = 1'",
        },
    ),
    "TRANSITION": _Situation(
        "a part of a module", "it starts with a keyword such as 'input', 'output', 'place' or 'transition'", {}
    ),
    "TAKE": _Situation(
        "a clause",
        "it starts with a keyword such as 'take', 'put', 'read' or 'when'",
        {
            "in|input|from|consume|get|remove": "write 'take'",
            "out|output|to|produce|give|add": "write 'put'",
            "guard|if|where": "write 'when'",
            "not|inhibit|inhibitor": "write 'no'",
        },
    ),
    "INTERIM": _Situation(
        "a step",
        "write a message, as 'A -> B: name()', or a step such as 'interim', 'hold', 'neg' or 'alt'",
        {
            "wait|eventually|expect|until": "wait for a condition with 'interim { … }'",
            "never|not|forbid|no": "forbid steps with 'neg { … }'",
            "always|keep|while": "demand that a condition lasts with 'hold { … }'",
            "if|either|choose": "choose between steps with 'alt [condition] { … } else { … }'",
            "repeat": "write 'loop 2 { … }'",
            "within": "the deadline stands before the braces: 'assert within 2 s { … }'",
        },
    ),
    "APPEAR": _Situation(
        "an effect",
        "it starts with a keyword such as 'appear', 'move', 'change' or 'send'",
        {
            "spawn|create|add|enter": "write 'appear'",
            "remove|delete|leave|vanish": "write 'disappear'",
            "set": "write 'change a.attribute to value'",
            "walk|go|drive": "write 'move'",
            "follow": "write 'move a following b'",
            "patrol": "write 'move a patrolling (x, y), (x, y)'",
            "stop|wait": "write 'halt a' to end a walk",
            "carry|push": "write 'attach load to carrier'",
            "lose|block": "write 'drop'",
            "noise": "write 'disturb sensor name by …'",
        },
    ),
    "INITIAL": _Situation(
        "a part of the scenario",
        "its parts are 'initial', 'trigger' and 'assert'",
        {"given": "write 'initial'", "when": "write 'trigger'", "then|expect": "write 'assert'"},
    ),
    "TRUE": _Situation("a value or a condition", "", {}),
}
_AFTER_A_VALUE = "an operator such as 'and', a comma or a ';' may be missing before it"

# What stands before the fault on its line, what stands at it, and the mend.
_TYPICAL_MISTAKES = (
    ("", r"=[<>]", "write '<=', '>=' or 'implies'"),
    ("-", ">", "write 'implies'"),
    (r"^(?!\s*(relation|const|let|constraint|hard|property|shape|unit)\b[^:=]*$).*", r"=(?!=)", "compare with '=='"),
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


@dataclass(frozen=True)
class ParseFailure:
    """Where parsing stopped. Terminals go by their names in the grammar."""

    source: SourceText
    declaration: int  # the offset of the declaration that has the error
    offset: int
    found: str  # empty at the end of the text
    accepted: Collection[str]  # the terminals that could have stood there
    suspects: list[tuple[str, set[str]]]  # the names right before it, each with what could have stood in its place


def explain(parser: Lark, fault: ParseFailure, resumed: int) -> Diagnostic:
    """`resumed` is the offset of the next declaration."""
    situation, found = _situation(fault.accepted), _described(fault.found)
    expected = sorted({_DESCRIPTIONS.get(name) or f"'{_spelling(parser, name)}'" for name in fault.accepted})
    if situation:
        message = f"expected {situation.expected}, not {found}"
    elif 0 < len(expected) <= _LONGEST_LIST:
        message = f"expected {' or '.join(expected)}, not {found}"
    else:
        message = f"did not expect {found}"
    hint = _unclosed_brace(fault, resumed) or _typical_mistake(fault) or _wrong_word(parser, fault)
    if not hint and situation:
        hint = situation.hint
    elif not hint and len(expected) > _LONGEST_LIST:
        hint = _what_may_follow(parser, fault)
    return Diagnostic(message, fault.source.place(fault.offset), hint)


def keywords(parser: Lark, terminals: Collection[str]) -> list[str]:
    """The words among these terminals."""
    spellings = (_spelling(parser, name) for name in terminals if name not in _DESCRIPTIONS)
    return sorted(spelling for spelling in spellings if spelling.isalpha())


def _spelling(parser: Lark, terminal: str) -> str:
    """A keyword's pattern is the word itself, and at most a look at what follows it."""
    return re.split(r"(?<=\w)\(", parser.get_terminal(terminal).pattern.value)[0]


def _situation(accepted: Collection[str]) -> _Situation | None:
    return next((situation for terminal, situation in _SITUATIONS.items() if terminal in accepted), None)


def _described(found: str) -> str:
    if not found:
        return _DESCRIPTIONS["$END"]
    return _DESCRIPTIONS["_SEPARATOR"] if found.startswith("\n") else f"'{found[:40]}'"


def _unclosed_brace(fault: ParseFailure, resumed: int) -> str:
    """The error then shows only in the next declaration, or at the end of the text."""
    is_beyond = resumed <= fault.offset or not fault.found
    if is_beyond and open_braces(fault.source.text[fault.declaration : resumed]) > 0:
        return f"a '{{' is not closed in the declaration on line {fault.source.place(fault.declaration).line}"
    return ""


def _typical_mistake(fault: ParseFailure) -> str:
    place = fault.source.place(fault.offset)
    before, rest = place.text[: place.column - 1][-200:], place.text[place.column - 1 :][:200]
    for head, tail, mend in _TYPICAL_MISTAKES:
        if re.search(head + "$", before) and re.match(tail, rest):
            return mend
    return ""


def _wrong_word(parser: Lark, fault: ParseFailure) -> str:
    """A hint on the word at the fault, or on one just before it that was meant as a keyword."""
    found = fault.found
    if found.isalpha():
        if hint := _tried_word(found, fault.accepted):
            return hint
        close = nearest(found, keywords(parser, fault.accepted))
        if close and len(found) > 1:  # one letter is a variable, however like `or` or `of` it is
            return f"did you mean '{close}'?"
    for name, accepted in fault.suspects:
        if hint := _tried_word(name, accepted):
            return hint
        close = nearest(name, keywords(parser, accepted), _CLOSE)
        if close and close != name:
            return f"did you mean '{close}' for '{name}'?"
        if "_ARROW" in fault.accepted:  # any other word that opens a step is taken for a lifeline
            return _SITUATIONS["INTERIM"].hint
    if found.isalpha() and "NAME" in fault.accepted:
        return f"'{found}' is a keyword here; as a name, write `{found}`"
    return ""


def _tried_word(word: str, accepted: Collection[str]) -> str:
    situation = _situation(accepted)
    hints = situation.words if situation else {}
    return next((hint for words, hint in hints.items() if word.lower() in words.split("|")), "")


def _what_may_follow(parser: Lark, fault: ParseFailure) -> str:
    if "PLUS" in fault.accepted:
        return _AFTER_A_VALUE if fault.found.strip() else "a bracket may be left open"
    words = keywords(parser, fault.accepted)[:_LONGEST_LIST]
    return f"it may go on with {' or '.join(map(repr, words))}" if words else ""
