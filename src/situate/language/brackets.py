"""Refuses an `always` that seems to cover more than it does.

`always` binds like `not`. So `always A implies B` is `(always A) implies B`, which a run meets as soon as A is false
once. Hardly anybody means that, and whoever does can write the brackets.
"""

from itertools import pairwise

from situate.language.parser import Syntax

_WORDS = {"implication": "implies", "disjunction": "or", "conjunction": "and"}


def check_reach_of_always(node: Syntax, *, is_whole_formula: bool = False) -> None:
    """An `always` with an interval is in doubt only as the antecedent of a whole formula."""
    joint = node.find("UNTIL", "SINCE")
    word = joint.text if joint else _WORDS.get(node.kind)
    if word is None:
        return
    operands = [part for part in node.parts if part is not joint and part.kind != "interval"]
    for left, right in pairwise(operands):
        always = _trailing_always(left, right)
        if always is None or _stands_alone(right, word):
            continue
        if always.find("interval") is None or (is_whole_formula and word == "implies"):
            hint = f"write `always (… {word} …)` if it covers both sides, and else `(always …) {word} …`"
            raise always.error(f"brackets must say whether this 'always' reaches past the '{word}'", hint)


def _trailing_always(left: Syntax, right: Syntax) -> Syntax | None:
    """The `always` whose operand ends `left`, unless a bracket closes on it before `right` begins."""
    node = left
    while not _is_headed_by(node, "ALWAYS"):
        if node.kind not in (*_WORDS, "negation"):
            return None
        node = node.parts[-1]
    is_bracketed = left.source.text[node.end : right.start].lstrip().startswith(")")
    return None if is_bracketed else node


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
