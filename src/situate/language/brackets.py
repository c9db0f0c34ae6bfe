"""Refuses an `always` that seems to cover more than it does.

`always` binds like `not`. So `always A implies B` is `(always A) implies B`, which a run meets as soon as A is false
once. Hardly anybody means that, and whoever does can write the brackets.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from situate.language.syntax import TEXT_OR_COMMENT, Syntax

_WORDS = {"implication": "implies", "disjunction": "or", "conjunction": "and"}


def check_reach_of_always(node: Syntax, *, is_whole_formula: bool = False) -> None:
    """An `always` with an interval is in doubt only in the antecedent of a whole formula."""
    joint = node.find("UNTIL", "SINCE")
    word = joint.text if joint else _WORDS.get(node.kind)
    if word is None:
        return
    operands = [part for part in node.parts if part is not joint and part.kind != "interval"]
    is_top_implication = is_whole_formula and word == "implies"
    for left, right in pairwise(operands):
        if _stands_alone(right, word):
            continue
        for always in _each_always(left, anywhere=word == "implies"):
            if (always.find("interval") is None or is_top_implication) and not _is_closed_before(always, right):
                hint = f"write `always (… {word} …)` if it covers both sides, and else `(always …) {word} …`"
                raise always.error(f"brackets must say whether this 'always' reaches past the '{word}'", hint)


def _each_always(node: Syntax, *, anywhere: bool) -> Iterator[Syntax]:
    """The `always` that ends a chain of `and`, `or` and `not`; with `anywhere`, each in that chain."""
    if _is_headed_by(node, "ALWAYS"):
        yield node
    elif node.kind in (*_WORDS, "negation"):
        for part in node.parts if anywhere else node.parts[-1:]:
            yield from _each_always(part, anywhere=anywhere)


def _is_closed_before(always: Syntax, right: Syntax) -> bool:
    """Whether a bracket that opened before the `always` closes before `right`. The syntax tree keeps no brackets."""
    depth = 0
    for character in re.sub(TEXT_OR_COMMENT, "", always.source.text[always.start : right.start]):
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
        if depth < 0:
            return True
    return False


def _stands_alone(right: Syntax, word: str) -> bool:
    """Whether it is plainly a demand of its own, as in `always A and eventually B`."""
    if word == "and":
        while right.kind == "negation":
            right = right.parts[0]
        is_whole = _is_headed_by(right, "ALWAYS", "EVENTUALLY") or right.find("UNTIL") is not None
        return is_whole or right.kind in ("TRUE", "FALSE")
    return word == "or" and _is_headed_by(right, "ALWAYS")


def _is_headed_by(node: Syntax, *kinds: str) -> bool:
    return node.kind == "temporal" and node.parts[0].kind in kinds
