"""Finds the properties that a silent system would satisfy, although they ask it for messages.

A property is read at instants. `always eventually [0 s, 1 s] occurs beat()` thus holds if every record is a beat,
however far they are apart.
"""

from situate.model import expression as e
from situate.model.expression import Expression, Temporal
from situate.oracle.replay import NEVER


def longest_silence(node: Expression, true: bool = True) -> int:
    """How long a trace may go without an instant before the formula, or its negation, overlooks a missing message."""
    match node:
        case e.Not(operand):
            return longest_silence(operand, not true)
        case e.Implies(left, right):
            return min(longest_silence(left, not true), longest_silence(right, true))
        case Temporal(operator, (operand,), interval) if operator in _AT_EVERY_INSTANT[true]:
            # A message that is demanded at each instant itself is missed only if the window has no instant.
            own = _patience(operand, true) or (interval[1] - interval[0] if interval and interval[0] else NEVER)
            return min(own, longest_silence(operand, true))
        case Temporal() | e.And() | e.Or():
            return min((longest_silence(operand, true) for operand in node.operands), default=NEVER)
    return NEVER


_AT_EVERY_INSTANT = {True: ("always", "historically"), False: ("eventually", "once")}


def _patience(node: Expression, true: bool) -> int:
    """The longest time without a message in which the formula can hold, whatever the context."""
    match node:
        case e.Occurs() if true:
            return 0
        case e.Not(operand):
            return _patience(operand, not true)
        case e.And(operands) | e.Or(operands) if operands:
            pick = min if isinstance(node, e.And) == true else max
            return pick(_patience(operand, true) for operand in operands)
        case Temporal(operator, (operand,), (_, stop)) if operator in _AT_EVERY_INSTANT[not true]:
            return min(NEVER, stop + _patience(operand, true))
    return NEVER
