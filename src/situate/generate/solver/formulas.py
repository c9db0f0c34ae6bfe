"""Encodes conditions on slots as literals.

The slots may be only some of a context's objects. A condition on all objects is demanded of the slots alone, and one
that needs witnesses may escape to objects outside, until it has been given slots for them. So every context, of any
size, yields a solution of the model, and a solution with nothing outside is a context.

A quantifier is unrolled over the slots, so a fragment of k variables costs up to slots ** k bindings. Its conditions
are tried as soon as their variables are bound, which prunes most. Each is encoded once for each choice of slots.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import product
from random import Random
from typing import NamedTuple

from situate.base.units import unit_named
from situate.coverage.bounds import is_whole
from situate.generate.solver.attributes import Attributes
from situate.generate.solver.circuit import FALSE, TRUE, Circuit, ones, variable_of
from situate.generate.solver.counts import count_bounds
from situate.generate.solver.linking import Linking
from situate.generate.solver.numbers import Quantity, Sum, alone, exactly
from situate.generate.solver.objects import MANY, Objects, Slot
from situate.generate.solver.space import Space
from situate.generate.solver.symbols import Symbol
from situate.generate.solver.vocabulary import Classes, Vocabulary, free_objects, is_spatial
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Value
from situate.semantics.normal_form import Junction, unfold

Scope = Mapping[str, Slot]
Way = tuple[int, ...]
"""Literals that hold together. A list of ways is their disjunction."""
_PartialBinding = tuple[Scope, tuple[Slot, ...], list[int]]
"""Its scope, its slots, and the literals that it matches so far."""
Case = tuple[tuple[int, ...], Sum | Symbol | Value]
"""A value, and the literals under which an expression has it. Where no case applies, the value is missing."""


_GEOMETRIC_TRUTHS = {name for name, (_, unit) in e.MEASURES.items() if unit is None}


class Need(NamedTuple):
    """That a fragment has `least` bindings or more, with its free names standing for the slots of these indices."""

    fragment: Fragment
    slots: tuple[int, ...]
    least: int


class Formulas:
    def __init__(self, vocabulary: Vocabulary, random: Random | None, served: Mapping[Need, int]) -> None:
        self._vocabulary = vocabulary
        self._served = served
        self.circuit = circuit = Circuit(vocabulary.effort_meter)
        self.objects = Objects(circuit, vocabulary, random)
        self.linking = Linking(circuit, vocabulary, self.objects)
        self.attributes = Attributes(circuit, vocabulary, self.objects, random)
        self.numbers = self.attributes.numbers
        self.space = Space(circuit, vocabulary, self.objects, self.numbers)
        self.escapes: dict[Need, int] = {}  # the literal that objects outside serve each need
        self.counted: dict[Classes, None] = {}  # the sets of classes whose objects outside can serve a condition
        self.conditions: dict[int, tuple[Expression, Scope, bool]] = {}  # for placement: what makes each literal true
        self._literals: dict[tuple[Expression, bool, tuple[Slot, ...]], int] = {}
        self._cases: dict[tuple[Expression, tuple[Slot, ...]], list[Case]] = {}
        self._open: dict[Expression, int] = {}

    def holds(self, node: Expression, scope: Scope, truth: bool = True) -> int:
        """A literal that implies that the condition has this truth value."""
        if isinstance(node, e.Not):
            return self.holds(node.operand, scope, not truth)
        key = node, truth, tuple([scope[name] for name in free_objects(node)])
        literal = self._literals.get(key)
        if literal is None:
            literal = self._literals[key] = self._encode(node, scope, truth)
            if _is_placed(node) and literal != TRUE and literal != FALSE:
                literal = self._literals[key] = self._leave_to_placement(node, scope, truth, literal)
        return literal

    def _leave_to_placement(self, node: Expression, scope: Scope, truth: bool, literal: int) -> int:
        """Notes the condition that placement has to meet if the literal is needed, a relation by its name if any."""
        if not isinstance(node, e.Related) and variable_of(literal) not in self.numbers.spatial:
            literal = self.circuit.switch(literal)
            self.numbers.spatial.add(literal)
        known = self.conditions.get(literal)
        if known is None or (isinstance(node, e.Related) and not isinstance(known[0], e.Related)):
            self.conditions[literal] = node, scope, truth
        return literal

    def _encode(self, node: Expression, scope: Scope, truth: bool) -> int:
        circuit = self.circuit
        unfolded = unfold(node, truth)
        if isinstance(unfolded, Junction):
            if unfolded.every:
                return circuit.all(self._until(unfolded.parts, scope, FALSE))
            return circuit.any(self._until(unfolded.parts, scope, TRUE))
        match node:
            case e.Related(_, names, body):
                present = [scope[name].present for name in names]
                holds = self.holds(body, scope, truth)
                return circuit.all([*present, holds]) if truth else circuit.any([*_negated(present), holds])
            case e.Exists(fragment):
                return self._at_least(fragment, scope, 1) if truth else self._at_most(fragment, scope, 0)
            case e.Compare() if counted := count_bounds(node, truth):
                fragment, ranges = counted
                return circuit.any(self._between(fragment, scope, low, high) for low, high in ranges)
            case e.Has(owner, attribute) if attribute in e.BUILT_IN_ATTRIBUTES:
                if not truth:  # a placed object has all these values, but one in a recording need not
                    return circuit.any([~scope[owner].present, ~circuit.narrow()])
                return scope[owner].present if attribute != "height" else self._has_height(owner, scope)
        ways = self._ways(node, scope)
        if truth:
            return circuit.any([circuit.all(way) for way in ways])
        return circuit.all([circuit.any(_negated(way)) for way in ways])

    def _has_height(self, owner: str, scope: Scope) -> int:
        """A scene gives an object a height only where a condition reads it. In a proof, a height may be 0."""
        tall = self.holds(e.Compare(">", e.Read(owner, "height"), e.Constant(0)), scope)
        return self.circuit.any([tall, self.circuit.all([scope[owner].present, ~self.circuit.narrow()])])

    def _until(self, parts: Iterable[tuple[Expression, bool]], scope: Scope, decisive: int) -> Iterator[int]:
        """The literal of each part for its truth value. What follows a decisive one is not encoded."""
        for part, truth in parts:
            literal = self.holds(part, scope, truth)
            yield literal
            if literal == decisive:
                return

    def _exact(self, node: Expression, scope: Scope) -> int:
        """A literal that is true exactly when the condition is."""
        literal = self.holds(node, scope)
        self.circuit.clause(literal, self.holds(node, scope, False))
        return literal

    def _ways(self, node: Expression, scope: Scope) -> list[Way]:
        """The ways in which a condition without quantifiers of its own can hold. Their literals are exact."""
        if self._vocabulary.of_runs and self._reads_undeclared(node, scope):
            return [(self._open_question(node, scope),)]
        slots = tuple(scope[name] for name in e.own_objects(node))
        match node:
            case e.Same():
                return [()] if slots[0] is slots[1] else []
            case e.Present():
                return [(slots[0].present,)]
            case e.Has(_, attribute):
                return [(has,) for has, _ in self.attributes.read(slots[0], attribute)]
            case e.IsA(_, type, exact):
                classes = self._vocabulary.bit[type] if exact else self._vocabulary.below[type]
                return [(self.objects.is_a(slots[0], classes),)]
            case e.Linked(reference):
                return [(self.linking.linked(slots[0], reference, slots[1]),)]
            case e.Measure(name):
                return [(*_named_present(slots), self.space.truth(name, slots))]
            case e.Compare():
                return self._comparison_ways(node, scope)
            case e.Constant() | e.Read() | e.Choice():
                return self._ways(e.Compare("==", node, e.TRUE), scope)
        raise ValueError(f"a context cannot settle {node!r}")

    def _reads_undeclared(self, node: Expression, scope: Scope) -> bool:
        """A run has commands, a turn and an acceleration also where the ontology does not speak of them."""
        for read in _commands_and_motion(node):
            classes = scope[read.owner].classes if read.owner in scope else self._vocabulary.concrete
            for _, owners in self._vocabulary.attributes.get(read.attribute, ()):
                classes &= ~owners
            if classes:
                return True
        return False

    def _open_question(self, node: Expression, scope: Scope) -> int:
        """For a condition of which nothing is known, but that it has one truth value for the same objects."""
        key = e.rename(node, {name: str(slot.index) for name, slot in scope.items()})
        if key not in self._open:
            self._open[key] = self.circuit.boolean()
        return self._open[key]

    def _comparison_ways(self, comparison: e.Compare, scope: Scope) -> list[Way]:
        is_rounded = self._vocabulary.of_runs and self._is_rounded(comparison)
        pairs = product(self._values(comparison.left, scope), self._values(comparison.right, scope))
        ways: list[Way] = []
        for number, ((left_guard, left), (right_guard, right)) in enumerate(pairs):
            if is_rounded and isinstance(left, Sum) and isinstance(right, Sum):
                own = self._compare_rounded(comparison, scope, number, left.plus(right, -1))
            else:
                own = self._compare(comparison.operator, left, right)
            ways += [(*left_guard, *right_guard, *way) for way in own]
        return ways

    def _compare_rounded(self, comparison: e.Compare, scope: Scope, case: int, difference: Sum) -> list[Way]:
        # The same arithmetic on the same objects rounds the same way, whatever their variables are called.
        in_slots = {name: str(slot.index) for name, slot in scope.items()}
        key = e.rename(comparison.left, in_slots), e.rename(comparison.right, in_slots), case
        # Two terms that can both be infinite do not cancel out: `t + 1 > t` is false for them.
        may_be_infinite = sum(map(_can_be_infinite, e.walk(comparison))) > 1
        return self.numbers.compare_rounded(comparison.operator, None if may_be_infinite else difference, key)

    def _is_rounded(self, comparison: e.Compare) -> bool:
        """Whether floating point can give it another truth value than exact arithmetic."""
        operators = {part.operator for part in e.walk(comparison) if isinstance(part, e.Arithmetic)}
        if operators.isdisjoint(("+", "-", "*", "/")):
            return False
        return not all(is_whole(self._vocabulary.metamodel, side) for side in (comparison.left, comparison.right))

    def _compare(self, operator: e.Comparator, left: Sum | Symbol | Value, right: Sum | Symbol | Value) -> list[Way]:
        if isinstance(left, Sum) and isinstance(right, Sum):
            return self.numbers.compare(operator, left.plus(right, -1))
        if isinstance(left, Sum) or isinstance(right, Sum):
            # The other is infinite, or of another type. Against that, any finite number compares as 0 does.
            one, other = (0.0 if isinstance(side, Sum) else side for side in (left, right))
            if isinstance(one, float) and isinstance(other, float) and not math.isnan(one - other):
                return self.numbers.compare(operator, Sum(Fraction(1 if one > other else -1)))
            return [()] if operator == "!=" else []
        equal = self.attributes.symbols.equal(left, right)
        return [(equal if operator == "==" else ~equal,)]

    def _values(self, node: Expression, scope: Scope) -> list[Case]:
        key = node, tuple([scope[name] for name in free_objects(node)])
        if isinstance(node, e.Constant):  # not remembered, because True == 1
            return [((), operand(node.value))]
        if key not in self._cases:
            self._cases[key] = [case for case in self._evaluate(node, scope) if FALSE not in case[0]]
            self.circuit.spend(len(self._cases[key]))
        return self._cases[key]

    def _evaluate(self, node: Expression, scope: Scope) -> list[Case]:
        slots = tuple(scope[name] for name in e.own_objects(node))
        match node:
            case e.Read(_, name) if name not in e.BUILT_IN_ATTRIBUTES:
                return [((has,), operand(value)) for has, value in self.attributes.read(slots[0], name)]
            case e.Read(_, name) | e.Measure(name) if name not in _GEOMETRIC_TRUTHS:
                return [(_named_present(slots), self.space.number(name, slots))]
            case e.Converted(stored, text):
                factor = exactly(unit_named(text).numerator) / exactly(unit_named(text).denominator)
                return [(guard, Sum().plus(value, factor)) for guard, value in self._sums(stored, scope)]
            case e.Arithmetic():
                return list(self._arithmetic(node, scope))
            case e.Choice(condition, then, otherwise):
                chosen = self._exact(condition, scope)
                cases = [((chosen, *guard), value) for guard, value in self._values(then, scope)]
                return cases + [((~chosen, *guard), value) for guard, value in self._values(otherwise, scope)]
            case e.Count(fragment):
                return [((), alone(self._count(fragment, scope)))]
        holds = self._exact(node, scope)
        return [((holds,), True), ((~holds,), False)]

    def _arithmetic(self, node: e.Arithmetic, scope: Scope) -> list[tuple[Way, Sum]]:
        cases, *others = [self._sums(part, scope) for part in node.operands]
        for right_cases in others or [[((), Sum())]]:  # a unary operator ignores its right side
            left_cases, cases = cases, []
            for (left_guard, left), (right_guard, right) in product(left_cases, right_cases):
                for guard, value in self._apply(node.operator, left, right):
                    cases.append(((*left_guard, *right_guard, *guard), value))
            self.circuit.spend(len(cases))
        return cases

    def _sums(self, node: Expression, scope: Scope) -> list[tuple[tuple[int, ...], Sum]]:
        return [(guard, value) for guard, value in self._values(node, scope) if isinstance(value, Sum)]

    def _apply(self, operator: str, left: Sum, right: Sum) -> list[tuple[tuple[int, ...], Sum]]:
        """Of a binary operator, or of a unary one on `left`. `min`, `max` and `abs` have a case for each side."""
        if operator in ("+", "-"):
            return [((), left.plus(right, 1 if operator == "+" else -1))]
        if operator == "*":
            return [((), self.numbers.product(left, right))]
        if operator == "/":
            return [self._quotient(left, right)]
        if operator == "neg":
            return [((), Sum().plus(left, -1))]
        if operator == "abs":  # the larger of a number and its negative
            right = Sum().plus(left, -1)
        [(larger,)] = self.numbers.compare(">=", left.plus(right, -1))
        chosen = ~larger if operator == "min" else larger
        return [((chosen,), left), ((~chosen,), right)]

    def _quotient(self, above: Sum, below: Sum) -> tuple[tuple[int, ...], Sum]:
        """A new quantity that gives `above` when multiplied by `below`, with the literals under which it exists."""
        if below.constant and not below.factors:
            return (), Sum().plus(above, 1 / below.constant)
        spatial = any(quantity.spatial for quantity in (*above.factors, *below.factors))
        circuit, quotient = self.circuit, alone(self.numbers.quantity(spatial=spatial))
        concrete, defined = circuit.narrow(), circuit.boolean()  # in a proof, it may be any number, or 0 / 0
        [zero] = self.numbers.compare("==", below)
        circuit.clause(~concrete, ~defined, *(~literal for literal in zero))
        circuit.clause(~concrete, defined, FALSE if spatial else circuit.all(zero))
        if not spatial:
            [product] = self.numbers.compare("==", self.numbers.product(quotient, below).plus(above, -1))
            circuit.clause(~concrete, ~defined, circuit.all(product))
        return (defined,), quotient

    def bindings(
        self, fragment: Fragment, outer: Scope, truth: bool, among: int | None = None, rising: bool = False
    ) -> list[int]:
        """For each binding that may match, a literal that implies that it does or, without `truth`, does not.

        It takes its objects from the first `among` slots and, if `rising`, in the order of the slots.
        """
        circuit = self.circuit
        opening, *stages = _stages(fragment)
        given = [self._matching(part, outer, truth) for part in opening]
        partial: list[_PartialBinding] = [(outer, (), given)]
        for variable, conditions in zip(fragment.variables, stages, strict=True):
            classes = self._vocabulary.below[variable.type]
            candidates = [slot for slot in self.objects.of(classes) if among is None or slot.index < among]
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
                is_member = self.objects.is_a(slot, classes)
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
        return [circuit.any(_negated(literals)) for literals in possible]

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
        return self.holds(condition, scope) if truth else ~self.holds(condition, scope, False)

    def _between(self, fragment: Fragment, scope: Scope, low: int, high: int | None) -> int:
        at_most = TRUE if high is None else self._at_most(fragment, scope, high)
        return self.circuit.all([at_most, self._at_least(fragment, scope, low)])

    def _at_most(self, fragment: Fragment, scope: Scope, count: int) -> int:
        """Objects outside can only add bindings, so it is enough for a relaxation to demand this of the slots."""
        if not 0 <= count < MANY:
            return FALSE if count < 0 else TRUE
        if classes := self._only_classes(fragment):
            return ~self.objects.at_least(classes, count + 1)
        misses = self.bindings(fragment, scope, False)
        return self.circuit.at_least(len(misses) - count, misses)

    def _at_least(self, fragment: Fragment, scope: Scope, count: int) -> int:
        circuit, count = self.circuit, min(count, MANY)
        if count <= 0:
            return TRUE
        if classes := self._only_classes(fragment):
            self.counted[classes] = None
            return self.objects.at_least(classes, count)
        # Once a need has slots of its own, its witnesses can be taken to be among those and the earlier ones.
        need = _need(fragment, scope, count)
        matches = self.bindings(fragment, scope, True, self._served.get(need))
        within = circuit.at_least(count, matches)
        if within == TRUE or need in self._served or not fragment.variables:
            return within
        escape = self._escape(need)
        if len(fragment.variables) == 1 and count > 1:  # each object outside adds at most one binding
            circuit.linear([*ones(matches), (self.objects.outside(self._reach(fragment)), 1)], count, None, [escape])
        return circuit.any([within, escape])

    def _escape(self, need: Need) -> int:
        """The literal that objects outside make up for the bindings that the slots lack."""
        if need not in self.escapes:
            escape = self.escapes[need] = self.circuit.boolean()
            self.circuit.linear([(self.objects.outside(self._reach(need.fragment)), 1)], 1, None, [escape])
        return self.escapes[need]

    def _count(self, fragment: Fragment, scope: Scope) -> Quantity:
        """A count as a number, for arithmetic."""
        circuit, quantity = self.circuit, self.numbers.quantity(integer=True)
        quantity.low = 0
        if classes := self._only_classes(fragment):
            self.counted[classes] = None
            quantity.variable = self.objects.count(classes)
            quantity.above = self.objects.at_least(classes, MANY)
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
            outside = self.objects.outside(self._reach(fragment))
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


def _negated(literals: Iterable[int]) -> list[int]:
    return [~literal for literal in literals]


@lru_cache(maxsize=1 << 16)
def _is_placed(node: Expression) -> bool:
    """Whether the condition goes to placement as it stands, and not in parts."""
    if isinstance(node, e.Related):
        return is_spatial(node) and not any(isinstance(part, e.Exists | e.Count) for part in e.walk(node))
    if isinstance(node, e.Compare):
        return is_spatial(node) and not count_bounds(node, True)
    return isinstance(node, e.Measure | e.Choice) and is_spatial(node)


@lru_cache(maxsize=1 << 14)
def _commands_and_motion(node: Expression) -> list[e.Read | e.Has]:
    reads = [part for part in e.walk(node) if isinstance(part, e.Read | e.Has)]
    return [read for read in reads if read.attribute in e.MOTION_ATTRIBUTES or read.attribute.startswith(e.COMMAND)]


def _can_be_infinite(node: Expression) -> bool:
    match node:
        case e.Measure("timeToCollision" | "clearance"):
            return True
        case e.Arithmetic("/", (_, *divisors)):
            return not all(isinstance(divisor, e.Constant) and divisor.value for divisor in divisors)
    return False


def _need(fragment: Fragment, scope: Scope, least: int) -> Need:
    return Need(fragment, tuple(scope[name].index for name in free_objects(e.Exists(fragment))), least)


def _named_present(slots: tuple[Slot, ...]) -> tuple[int, ...]:
    """Any other object is in scope only because it is present."""
    return tuple(slot.present for slot in slots if slot.individual)


def operand(value: Quantity | Symbol | Value) -> Sum | Symbol | Value:
    if isinstance(value, Quantity):
        return alone(value)
    if isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value):
        return Sum(exactly(value))
    return value
