"""Encodes conditions on slots as literals. Each is encoded once for each choice of slots."""

import math
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import product
from random import Random

from situate.base.units import unit_named
from situate.coverage.bounds import is_whole
from situate.generate.solver.arithmetic import apply
from situate.generate.solver.attributes import Attributes
from situate.generate.solver.circuit import FALSE, TRUE, Circuit, negated, variable_of
from situate.generate.solver.counts import count_bounds
from situate.generate.solver.linking import Linking
from situate.generate.solver.numbers import Quantity, Sum, alone, exactly
from situate.generate.solver.objects import Objects, Slot
from situate.generate.solver.quantifiers import Need, Quantifiers, Scope
from situate.generate.solver.space import Space
from situate.generate.solver.symbols import Symbol
from situate.generate.solver.vocabulary import Vocabulary, free_objects, is_spatial
from situate.model import expression as e
from situate.model.expression import Expression, Value
from situate.semantics.normal_form import Junction, unfold

Way = tuple[int, ...]
"""Literals that hold together. A list of ways is their disjunction."""
Case = tuple[tuple[int, ...], Sum | Symbol | Value]
"""A value, and the literals under which an expression has it. Where no case applies, the value is missing."""


_GEOMETRIC_TRUTHS = {name for name, (_, unit) in e.MEASURES.items() if unit is None}


class Formulas:
    def __init__(self, vocabulary: Vocabulary, random: Random | None, served: Mapping[Need, int]) -> None:
        self._vocabulary = vocabulary
        self.circuit = circuit = Circuit(vocabulary.effort_meter)
        self.objects = Objects(circuit, vocabulary, random)
        self.linking = Linking(circuit, vocabulary, self.objects)
        self.attributes = Attributes(circuit, vocabulary, self.objects, random)
        self.numbers = self.attributes.numbers
        self.space = Space(circuit, vocabulary, self.objects, self.numbers)
        self.quantifiers = Quantifiers(circuit, vocabulary, self.objects, self.numbers, self.holds, served)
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
                return circuit.all([*present, holds]) if truth else circuit.any([*negated(present), holds])
            case e.Exists(fragment):
                return (
                    self.quantifiers.at_least(fragment, scope, 1)
                    if truth
                    else self.quantifiers.at_most(fragment, scope, 0)
                )
            case e.Compare() if counted := count_bounds(node, truth):
                fragment, ranges = counted
                return circuit.any(self.quantifiers.between(fragment, scope, low, high) for low, high in ranges)
            case e.Has(owner, attribute) if attribute in e.BUILT_IN_ATTRIBUTES:
                if not truth:  # a placed object has all these values, but one in a recording need not
                    return circuit.any([~scope[owner].present, ~circuit.narrow()])
                return scope[owner].present if attribute != "height" else self._has_height(owner, scope)
        ways = self._ways(node, scope)
        if truth:
            return circuit.any([circuit.all(way) for way in ways])
        return circuit.all([circuit.any(negated(way)) for way in ways])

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
                return [((), alone(self.quantifiers.count(fragment, scope)))]
        holds = self._exact(node, scope)
        return [((holds,), True), ((~holds,), False)]

    def _arithmetic(self, node: e.Arithmetic, scope: Scope) -> list[tuple[Way, Sum]]:
        cases, *others = [self._sums(part, scope) for part in node.operands]
        for right_cases in others or [[((), Sum())]]:  # a unary operator ignores its right side
            left_cases, cases = cases, []
            for (left_guard, left), (right_guard, right) in product(left_cases, right_cases):
                for guard, value in apply(self.circuit, self.numbers, node.operator, left, right):
                    cases.append(((*left_guard, *right_guard, *guard), value))
            self.circuit.spend(len(cases))
        return cases

    def _sums(self, node: Expression, scope: Scope) -> list[tuple[tuple[int, ...], Sum]]:
        return [(guard, value) for guard, value in self._values(node, scope) if isinstance(value, Sum)]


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


def _named_present(slots: tuple[Slot, ...]) -> tuple[int, ...]:
    """Any other object is in scope only because it is present."""
    return tuple(slot.present for slot in slots if slot.individual)


def operand(value: Quantity | Symbol | Value) -> Sum | Symbol | Value:
    if isinstance(value, Quantity):
        return alone(value)
    if isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value):
        return Sum(exactly(value))
    return value
