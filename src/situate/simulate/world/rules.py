"""The world's rules: when a fragment comes to hold of some objects, something happens.

A rule has a fragment, an occasion and effects. Each binding of the fragment's variables counts by itself, so two
people in sight set off a perception rule twice. An instant costs one search for each rule's fragment.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from situate.model.expression import Fragment
from situate.model.trace import microseconds
from situate.semantics.matcher import compile_search
from situate.semantics.world import Entity, World

Binding = Mapping[str, Entity]
Effect = Callable[[Binding], None]


class Occasion(NamedTuple):
    """A rule fires when its fragment becomes true, and again `every` so many seconds while that holds."""

    every: float | None = None

    def next_after(self, due: float) -> float:
        """When a rule that was due then is due again, in microseconds."""
        return math.inf if self.every is None else due + microseconds(self.every)


class WorldRule(NamedTuple):
    fragment: Fragment
    occasion: Occasion
    effects: tuple[Effect, ...]


class RuleEngine:
    def __init__(self, rules: Iterable[WorldRule]) -> None:
        self._rules = [(rule, compile_search(rule.fragment)) for rule in rules]
        # For each rule: the objects of which its fragment held at the last instant, and when they are due again.
        self._due: list[dict[tuple[Entity, ...], float]] = [{} for _ in self._rules]

    def fire(self, world: World, now: int) -> None:
        """Brings about the effects that are due at this instant, in the order of the rules."""
        for index, (rule, search) in enumerate(self._rules):
            held_before, holding = self._due[index], {}
            for objects in search(world):
                due = held_before.get(objects, now)
                if due <= now:
                    names = [variable.name for variable in rule.fragment.variables]
                    for effect in rule.effects:
                        effect(dict(zip(names, objects, strict=True)))
                    due = rule.occasion.next_after(due)
                holding[objects] = due
            # A binding that has lapsed is forgotten, and so fires afresh when it holds again.
            self._due[index] = holding
