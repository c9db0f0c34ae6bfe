"""Puts values in place of the ranges in an event."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import count

from msgspec.structs import replace

from situate.model.event import Event, map_expressions
from situate.model.expression import Constant, Expression, Range, map_children
from situate.model.specification import Behaviour

Choose = Callable[[str, float, float], float]
"""From a range's name within its event, and its lowest and highest value, to the value that it is to have."""


def drawn(event: Event, choose: Choose) -> Event:
    """A range in a field goes by the field's name, such as `delay`. Those in expressions are `range1`, `range2`, …"""
    numbers = count(1)

    def settled(node: Expression) -> Expression:
        if isinstance(node, Range):
            value = choose(f"range{next(numbers)}", node.low, node.high)
            return Constant(round(value) if node.whole else value)
        return map_children(node, settled)

    values = {name: choose(name, getattr(event, name), high) for name, high in event.highest}
    return replace(map_expressions(event, settled), highest=(), **values)


def drawn_behaviour(behaviour: Behaviour, shares: Mapping[str, float]) -> list[Event]:
    """Its events, with the values that a scene's parameters give their ranges, or else the middle ones."""

    def choose(index: int, name: str, low: float, high: float) -> float:
        return low + (high - low) * shares.get(f"behaviour.{behaviour.name}.{index}.{name}", 0.5)

    return [drawn(event, partial(choose, index)) for index, event in enumerate(behaviour.events)]
