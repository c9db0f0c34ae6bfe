"""Works out the constants, and the numbers that must be known before anything runs, such as sizes and deadlines."""

import math
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from situate.base.units import dimension_name
from situate.language.inlining import LazyDefinitions
from situate.language.scope import Scope
from situate.language.syntax import Syntax
from situate.language.types import Type, Typed, literal_quantity, measured_in, number_and_unit
from situate.model import expression as e
from situate.model.expression import Expression
from situate.model.metamodel import Metamodel
from situate.model.specification import Specification
from situate.semantics.matcher import evaluate
from situate.semantics.world import World


class ValueChecker(Protocol):
    """What a constant needs of `ExpressionChecker`, which in turn asks here for the constants that it meets."""

    def typed(self, node: Syntax, scope: Scope, wanted: Type | None = None) -> Typed: ...

    def expect(self, node: Syntax, scope: Scope, wanted: Type) -> Expression: ...


class Bounds(NamedTuple):
    """Of a range, in SI units. A plain number is both."""

    low: float
    high: float


def folded(expression: Expression) -> Expression:
    """A Constant, if it is arithmetic on constants alone."""
    is_arithmetic = all(isinstance(part, e.Constant | e.Arithmetic) for part in e.walk(expression))
    if isinstance(expression, e.Constant) or not is_arithmetic:
        return expression
    return e.Constant(evaluate(World(Specification(metamodel=Metamodel())), expression))


class Constants:
    def __init__(self, checker: ValueChecker, declarations: Mapping[str, Syntax]) -> None:
        self._checker = checker
        self._values = LazyDefinitions(declarations, self._check)
        self.names = declarations.keys()

    def __getitem__(self, name: str) -> Typed:
        return self._values[name]

    def is_named_by(self, node: Syntax, scope: Scope) -> bool:
        """A variable hides a constant of its name."""
        is_variable = node.name in scope.objects or node.name in scope.values
        return node.kind == "name" and node.name in self.names and not is_variable

    def value_of(self, expression: Expression, node: Syntax) -> float:
        """The number that was written at `node`."""
        constant = folded(expression)
        if not isinstance(constant, e.Constant):
            raise node.error(f"'{node.text}' must be one fixed number here")
        if not math.isfinite(float(constant.value)):
            raise node.error(f"'{node.text}' has no finite value")
        return float(constant.value)

    def quantity(self, node: Syntax, unit: str, least: float = -math.inf) -> float:
        """The SI value of a literal or a constant, which must have the dimension of `unit`."""
        low, high = self.bounds(node, unit, least)
        if low != high:
            raise node.error("a range has a meaning only in an event, a size or a loop")
        return low

    def bounds(self, node: Syntax, unit: str, least: float = -math.inf) -> Bounds:
        """Of a `span`, or of a single quantity."""
        if node.kind == "span" and len(node.parts) == 2:
            return Bounds(*(self.quantity(end, unit, least) for end in node.parts))
        node = node.parts[0] if node.kind == "span" else node
        written = node.parts[-1] if node.parts else node
        if written.kind == "NUMBER":
            low = high = literal_quantity(node, unit)
        else:
            low, high = self._computed_bounds(written, unit)
            if node.find("MINUS"):
                low, high = -high, -low
        if low < least:
            raise node.error(f"'{node.text}' must be at least {least:g}")
        return Bounds(low, high)

    def shares(self, node: Syntax) -> Bounds:
        """Of what is written as `10 %` or as `0.1`."""
        if self.type_of(node) != measured_in("%"):
            return self.bounds(node, "", least=0)
        low, high = self.bounds(node, "%", least=0)
        return Bounds(low / 100, high / 100)

    def type_of(self, node: Syntax) -> Type:
        """Of a span or a quantity that may have any unit."""
        quantity = node.parts[-1] if node.kind == "span" else node
        written = quantity.parts[-1]
        if written.kind == "NUMBER":
            return measured_in(number_and_unit(written)[1])
        return self._checker.typed(written, Scope(ranges=True)).type

    def seconds(self, clause: Syntax | None) -> float | None:
        """The time in a clause such as `within 2 s`, if the clause is there."""
        return None if clause is None else self.quantity(clause.parts[0], "s", least=0)

    def whole_number(self, node: Syntax, least: int) -> int:
        value = self.quantity(node, "", least)
        if not value.is_integer():
            raise node.error(f"expected a whole number, not {node.text}")
        return int(value)

    def _computed_bounds(self, node: Syntax, unit: str) -> Bounds:
        expression = self._checker.expect(node, Scope(ranges=True), measured_in(unit))
        if isinstance(expression, e.Range):
            return Bounds(expression.low, expression.high)
        value = self.value_of(expression, node)
        return Bounds(value, value)

    def _check(self, node: Syntax) -> Typed:
        written = node.parts[1]
        typed = self._checker.typed(written, Scope(ranges=True))
        if isinstance(typed.expression, e.Constant | e.Range):
            return typed
        if typed.type.kind != "number":
            raise written.error(
                "a constant is a number, a range, a text, true or false", "name a condition with 'context'"
            )
        value = self.value_of(typed.expression, written)
        text = f"{value:.12g} {dimension_name(typed.type.dimension)}" if typed.type.dimension else ""
        return Typed(e.Constant(value, text), typed.type)
