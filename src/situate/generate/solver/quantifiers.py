"""Encodes `exists` and `count` on slots as literals.

The slots may be only some of a context's objects. A condition on all objects is demanded of the slots alone, and one
that needs witnesses may escape to objects outside, until it has been given slots for them. So every context, of any
size, yields a solution of the model, and a solution with nothing outside is a context.

A quantifier is unrolled over the slots, so a fragment of k variables costs up to slots ** k bindings. Its conditions
are tried as soon as their variables are bound, which prunes most.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from situate.generate.solver.circuit import FALSE, TRUE, Circuit, negated, ones
from situate.generate.solver.numbers import Numbers, Quantity
from situate.generate.solver.objects import MANY, Objects, Slot
from situate.generate.solver.vocabulary import Classes, Vocabulary, free_objects
from situate.model import expression as e
from situate.model.expression import Expression, Fragment

Scope = Mapping[str, Slot]
_PartialBinding = tuple[Scope, tuple[Slot, ...], list[int]]
"""Its scope, its slots, and the literals that it matches so far."""


class Need(NamedTuple):
    """That a fragment has `least` bindings or more, with its free names standing for the slots of these indices."""

    fragment: Fragment
    slots: tuple[int, ...]
    least: int


class Quantifiers:
    def __init__(
        self,
        circuit: Circuit,
        vocabulary: Vocabulary,
        objects: Objects,
        numbers: Numbers,
        holds: Callable[[Expression, Scope, bool], int],
        served: Mapping[Need, int],
    ) -> None:
        """`holds` encodes the conditions within a quantifier."""
        self._circuit = circuit
        self._vocabulary = vocabulary
        self._objects = objects
        self._numbers = numbers
        self._holds = holds
        self._served = served
        self.is_closed = False  # the slots are all the objects that there are
        self.escapes: dict[Need, int] = {}  # the literal that objects outside serve each need
        self.counted: dict[Classes, None] = {}  # the sets of classes whose objects outside can serve a condition

    def bindings(
        self, fragment: Fragment, outer: Scope, truth: bool, among: int | None = None, rising: bool = False
    ) -> list[int]:
        """For each binding that may match, a literal that implies that it does or, without `truth`, does not.

        It takes its objects from the first `among` slots and, if `rising`, in the order of the slots.
        """
        circuit = self._circuit
        opening, *stages = _stages(fragment)
        given = [self._matching(part, outer, truth) for part in opening]
        partial: list[_PartialBinding] = [(outer, (), given)]
        for variable, conditions in zip(fragment.variables, stages, strict=True):
            classes = self._vocabulary.below[variable.type]
            candidates = [slot for slot in self._objects.of(classes) if among is None or slot.index < among]
            is_linked = any(isinstance(part, e.Linked) for part in conditions)
            pairs: Iterable[tuple[_PartialBinding, Slot]] = product(partial, candidates)
            work = len(partial) * len(candidates)
            if len(stages) > 1 and variable is fragment.variables[-1] and self._vocabulary.site.never_matches(fragment):
                pairs = list(self._beyond_the_site(partial, candidates))
                work = len(pairs)
            circuit.spend(work)
            partial = []
            for (scope, taken, earlier), slot in pairs:
                if slot in taken or FALSE in earlier or (rising and taken and slot.index < taken[-1].index):
                    continue
                inner, literals = {**scope, variable.name: slot}, list(earlier)
                is_member = self._objects.is_a(slot, classes)
                if not (is_linked and is_member == slot.present):  # a link says already that its object is present
                    literals.append(is_member)
                for part in conditions:
                    literals.append(self._matching(part, inner, truth))
                    if literals[-1] == FALSE:
                        break
                partial.append((inner, (*taken, slot), literals))
        possible = [literals for _, _, literals in partial if FALSE not in literals]
        if truth:
            return [circuit.all(literals) for literals in possible]
        return [circuit.any(negated(literals)) for literals in possible]

    def _beyond_the_site(
        self, partial: list[_PartialBinding], candidates: list[Slot]
    ) -> Iterator[tuple[_PartialBinding, Slot]]:
        """The ways to complete the bindings that take in some object that is not the site's."""
        fixed = self._vocabulary.site.objects
        others = [slot for slot in candidates if slot.id not in fixed]
        for binding in partial:
            is_all_fixed = all(slot.id in fixed for slot in binding[1])
            yield from ((binding, slot) for slot in (others if is_all_fixed else candidates))

    def _matching(self, condition: Expression, scope: Scope, truth: bool) -> int:
        """A literal for the condition: one that implies it or, without `truth`, one that it implies."""
        return self._holds(condition, scope, True) if truth else ~self._holds(condition, scope, False)

    def between(self, fragment: Fragment, scope: Scope, low: int, high: int | None) -> int:
        at_most = TRUE if high is None else self.at_most(fragment, scope, high)
        return self._circuit.all([at_most, self.at_least(fragment, scope, low)])

    def at_most(self, fragment: Fragment, scope: Scope, count: int) -> int:
        """Objects outside can only add bindings, so it is enough for a relaxation to demand this of the slots."""
        if not 0 <= count < MANY:
            return FALSE if count < 0 else TRUE
        if classes := self._only_classes(fragment):
            return ~self._objects.at_least(classes, count + 1)
        misses = self.bindings(fragment, scope, False)
        return self._circuit.at_least(len(misses) - count, misses)

    def at_least(self, fragment: Fragment, scope: Scope, count: int) -> int:
        circuit, count = self._circuit, min(count, MANY)
        if count <= 0:
            return TRUE
        if classes := self._only_classes(fragment):
            self.counted[classes] = None
            return self._objects.at_least(classes, count)
        # Once a need has slots of its own, its witnesses can be taken to be among those and the earlier ones.
        need = _need(fragment, scope, count)
        matches = self.bindings(fragment, scope, True, self._served.get(need))
        within = circuit.at_least(count, matches)
        if within == TRUE or need in self._served or not fragment.variables:
            return within
        escape = self._escape(need)
        if len(fragment.variables) == 1 and count > 1:  # each object outside adds at most one binding
            circuit.linear([*ones(matches), (self._objects.outside(self._reach(fragment)), 1)], count, None, [escape])
        return circuit.any([within, escape])

    def _escape(self, need: Need) -> int:
        """The literal that objects outside make up for the bindings that the slots lack."""
        if self.is_closed:
            return FALSE
        if need not in self.escapes:
            escape = self.escapes[need] = self._circuit.boolean()
            self._circuit.linear([(self._objects.outside(self._reach(need.fragment)), 1)], 1, None, [escape])
        return self.escapes[need]

    def count(self, fragment: Fragment, scope: Scope) -> Quantity:
        """A count as a number, for arithmetic."""
        circuit, quantity = self._circuit, self._numbers.quantity(integer=True)
        quantity.low = 0
        if classes := self._only_classes(fragment):
            self.counted[classes] = None
            quantity.variable = self._objects.count(classes)
            quantity.above = self._objects.at_least(classes, MANY)
            return quantity
        matches, misses = self.bindings(fragment, scope, True), self.bindings(fragment, scope, False)
        quantity.variable = circuit.integer(0, MANY)
        quantity.above = circuit.boolean()
        circuit.linear([(quantity.variable, 1)], MANY, None, [quantity.above])
        # It is at least the bindings that the slots have and, unless objects outside add to them, at most those.
        circuit.linear([*ones(~miss for miss in misses), (quantity.variable, -1)], None, 0)
        # How many bindings are needed is not known ahead, so each round makes room for twice as many, and one more.
        served = 0
        while _need(fragment, scope, 2 * served + 1) in self._served:
            served = 2 * served + 1
        escape = self._escape(_need(fragment, scope, 2 * served + 1)) if fragment.variables else FALSE
        circuit.linear(ones(matches), served, None, [escape])
        circuit.linear([*ones(matches), (quantity.variable, -1)], 0, None, [~escape])
        if len(fragment.variables) == 1:
            outside = self._objects.outside(self._reach(fragment))
            circuit.linear([*ones(matches), (outside, 1), (quantity.variable, -1)], 0, None)
        return quantity

    def _only_classes(self, fragment: Fragment) -> Classes:
        """The classes that the fragment counts, if it asks for nothing else."""
        return self._reach(fragment) if len(fragment.variables) == 1 and not fragment.conditions else 0

    def _reach(self, fragment: Fragment) -> Classes:
        return self._vocabulary.union(variable.type for variable in fragment.variables)


@lru_cache(maxsize=1 << 14)
def _stages(fragment: Fragment) -> list[tuple[Expression, ...]]:
    """The conditions that need none of the variables, and then those that each variable is the last one for."""
    order = {variable.name: index + 1 for index, variable in enumerate(fragment.variables)}
    stages: list[tuple[Expression, ...]] = [()] * (len(order) + 1)
    for part in e.conjuncts(e.And(fragment.conditions)):
        last = max((order.get(name, 0) for name in free_objects(part)), default=0)
        stages[last] += (part,)
    return stages


def _need(fragment: Fragment, scope: Scope, least: int) -> Need:
    return Need(fragment, tuple(scope[name].index for name in free_objects(e.Exists(fragment))), least)
