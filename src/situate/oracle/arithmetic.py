"""Where arithmetic has no value: 0 / 0, inf - inf, 0 * inf and inf / inf.

A comparison with no value is false, so its negation would pass. Therefore these are missing data.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, negate
from situate.model.wording import describe, describe_time
from situate.oracle.replay import Replay
from situate.oracle.tally import Tally
from situate.semantics.world import Entity

_FORMS = {"/": "0 / 0", "*": "0 * infinity", "-": "infinity - infinity", "+": "infinity - infinity"}


def warn_undefined(replay: Replay, tally: Tally, node: e.Arithmetic, objects: Sequence[Entity], time: int) -> None:
    tally.incomplete = True
    name, form = tally.requirement.name, _FORMS[node.operator]
    if node.operator == "/" and all(map(_may_be_infinite, node.operands)):
        form += " or infinity / infinity"
    whose = f" for '{objects[0].id}'" if objects else ""
    text = f"`{describe(node)}` is {form}{whose} at {describe_time(time)}, so {name} cannot be satisfied"
    replay.warn((name, node), text, "rule that out in the same condition")


@lru_cache(maxsize=4096)
def undefined_forms(whole: Expression) -> tuple[tuple[e.Arithmetic, Expression], ...]:
    """Each operation in it that can lack a value, with the condition that it does and nothing beside it decides."""
    return tuple(_undefined(whole))


def _undefined(node: Expression) -> Iterator[tuple[e.Arithmetic, Expression]]:
    if not _is_risky(node):
        return
    # Each child, with the conditions under which it has a say.
    guarded: list[tuple[Expression, list[Expression]]] = [(child, []) for child in e.children(node)]
    match node:
        case e.Temporal():
            return
        case e.Exists(fragment) | e.Count(fragment):
            for inner, condition in _undefined(e.And(fragment.conditions)):
                yield inner, e.Exists(Fragment(fragment.variables, (condition,)))
            return
        case e.Arithmetic() if _can_be_undefined(node) and not e.contains(node, e.Temporal, e.Occurs):
            yield node, e.And((*map(_has_value, node.operands), e.Not(_has_value(node))))
        case e.And(operands):
            guarded = [(operand, list(operands)) for operand in operands]
        case e.Or(operands):
            guarded = [(operand, list(map(negate, operands))) for operand in operands]
        case e.Implies(left, right):
            guarded = [(left, [negate(right)]), (right, [left])]
        case e.Choice(condition, one, other):
            guarded = [(condition, []), (one, [condition]), (other, [negate(condition)])]
    for child, guards in guarded:
        # Only a guard that can be read in this instant, and that has a value itself, can rule the case out.
        parts = e.conjuncts(e.And(tuple(guards)))
        usable = [part for part in parts if not (e.contains(part, e.Temporal, e.Occurs) or _is_risky(part))]
        for inner, condition in _undefined(child):
            yield inner, e.all_of((*usable, condition))


def _has_value(node: Expression) -> Expression:
    return e.Compare("==", node, node)


def _can_be_undefined(node: Expression) -> bool:
    """Whether this very operation can have no value while its operands have."""
    match node:
        case e.Arithmetic("/", (_, e.Constant(divisor))):
            return divisor == 0
        case e.Arithmetic("/"):
            return True
        case e.Arithmetic("*", operands):
            scaled = any(isinstance(one, e.Constant) and one.value != 0 for one in operands)
            return not scaled and any(map(_may_be_infinite, operands))
        case e.Arithmetic("+" | "-", operands):
            return all(map(_may_be_infinite, operands))
    return False


def _may_be_infinite(node: Expression) -> bool:
    """A trace has no infinite values, but a quotient can be one, and a `let` can remember it."""
    match node:
        case e.Measure("timeToCollision") | e.Remembered():
            return True
        case e.Arithmetic("/") if _can_be_undefined(node):
            return True
        case e.Arithmetic() | e.Converted() | e.Choice():
            return any(map(_may_be_infinite, e.children(node)))
    return False


def _is_risky(node: Expression) -> bool:
    return any(map(_can_be_undefined, e.walk(node)))
