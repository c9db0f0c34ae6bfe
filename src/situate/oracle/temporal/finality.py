"""Up to which tick an operator's signal is final, and from which tick its operands are still needed."""

from bisect import bisect_left, bisect_right

from situate.oracle.temporal.operators import Adjacent, Operator, Until, operands_of
from situate.oracle.temporal.signals import FAR


def final_until(operator: Operator, last: int, instants: list[int]) -> int:
    """The last tick whose value no record after `last` can change, but by way of an operator with no interval."""
    final = min((final_until(operand, last, instants) for operand in operands_of(operator)), default=last)
    if isinstance(operator, Until) and operator.window and not operator.past:
        return final - operator.window[1]
    if isinstance(operator, Adjacent) and not operator.past:
        settled = bisect_right(instants, final)
        return instants[settled - 1] - 1 if settled else -FAR
    return final


def needed_from(operator: Operator, tick: int, instants: list[int]) -> dict[Operator, int]:
    """The first tick at which each operator is read, if this one is read from `tick` on."""
    needed = {operator: tick}
    if isinstance(operator, Until) and operator.window and operator.past:
        tick -= operator.window[1]
    elif isinstance(operator, Adjacent) and operator.past:
        earlier = bisect_left(instants, tick)
        if earlier:
            tick = instants[earlier - 1]
    for operand in operands_of(operator):
        for inner, first in needed_from(operand, tick, instants).items():
            needed[inner] = min(first, needed.get(inner, first))  # an atom may stand in several places
    return needed
