"""Type-checks expressions, and turns them into the model's tree."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, cast

from situate.base.diagnostic import suggest
from situate.base.units import SIMPLE_UNITS, combine, dimension_name, unit_named
from situate.language.brackets import check_reach_of_always
from situate.language.calls import check_arguments, check_call, check_related
from situate.language.constants import Constants
from situate.language.inlining import Inliner, LazyDefinitions, check_size
from situate.language.scope import Scope
from situate.language.syntax import Syntax
from situate.language.types import BOOLEAN, Type, Typed, measured_in, number_and_unit
from situate.language.vocabulary import USUAL_COMMANDS, ProjectVocabulary
from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.specification import Relation
from situate.model.trace import microseconds
from situate.model.wording import describe


class ExpressionChecker(ABC):
    """Expressions hold fragments, and use relations and contexts: `fragments.Checker` adds those."""

    relations: LazyDefinitions[Relation]
    contexts: LazyDefinitions[Fragment]
    constants: Constants
    inliner: Inliner

    def __init__(self, vocabulary: ProjectVocabulary) -> None:
        self.vocabulary = vocabulary
        self.metamodel = vocabulary.metamodel
        self.recalled: set[str] = set()  # the remembered values that were read

    @abstractmethod
    def fragment(self, node: Syntax, scope: Scope, *, nested: bool = False) -> Fragment: ...

    def names_context(self, node: Syntax, scope: Scope) -> bool:
        """With `use`, which is a context or a mission that `expansion.py` has filled in."""
        if node.kind == "use":
            return True
        return node.kind == "name" and node.name in self.contexts.nodes and node.name not in scope.values

    def condition(self, node: Syntax, scope: Scope) -> Expression:
        condition = self._truth(node, scope)
        check_size(condition, node)
        return condition

    def number(self, node: Syntax, scope: Scope) -> Expression:
        """In any unit."""
        (value,), _ = self.alike([node], scope, numbers=True)
        check_size(value, node)
        return value

    def _truth(self, node: Syntax, scope: Scope) -> Expression:
        """A stored truth value may be missing, and only a comparison is false then."""
        truth = self.expect(node, scope, BOOLEAN)
        return e.Compare("==", truth, e.TRUE) if isinstance(truth, e.Read | e.Remembered | e.Choice) else truth

    def expect(self, node: Syntax, scope: Scope, wanted: Type) -> Expression:
        """The expression, which has to be of this type."""
        typed = self.typed(node, scope, wanted)
        if not typed.type.fits(wanted):
            hint = ""
            if node.kind == "NUMBER" and wanted.dimension and not typed.type.dimension:
                hint = f"write its unit: {node.text} {dimension_name(wanted.dimension)}"
            raise node.error(f"expected {wanted}, but '{node.text[:60]}' is {typed.type}", hint)
        if wanted.enumeration:
            values = self.metamodel.enumerations[wanted.enumeration].values
            if isinstance(typed.expression, e.Constant) and typed.expression.value not in values:
                raise node.error(f"{node.text} is not {wanted}", suggest(str(typed.expression.value), values))
            given = typed.type.enumeration
            if given and set(values).isdisjoint(self.metamodel.enumerations[given].values):
                raise node.error(f"expected {wanted}, but '{node.text}' is {typed.type}")
        return typed.expression

    def object(self, node: Syntax, scope: Scope) -> tuple[str, str]:
        """The name and the class of a variable or a named individual."""
        if node.kind not in ("name", "NAME"):
            raise node.error(f"expected an object, not '{node.text[:60]}'")
        if node.name in scope.objects:
            return node.name, scope.objects[node.name]
        if node.name in self.metamodel.individuals:
            return node.name, self.metamodel.individuals[node.name].type
        if node.name in scope.values:
            raise node.error(f"expected an object, but '{node.name}' is {scope.values[node.name].type}")
        raise self.vocabulary.unknown(node, "variable", [*scope.objects, *self.metamodel.individuals])

    def robot(self, node: Syntax, scope: Scope) -> str:
        """The name of an object that a system under test could drive."""
        name, type = self.object(node, scope)
        if self.vocabulary.subject:
            self.vocabulary.expect_class(node, type, self.vocabulary.subject, role="a driven robot is of class")
        return name

    def typed(self, node: Syntax, scope: Scope, wanted: Type | None = None) -> Typed:
        """`wanted` serves the hints, and gives a type to a command that has none of its own."""
        parts = node.parts
        match node.kind:
            case "NUMBER":
                value, unit = number_and_unit(node)
                type = measured_in(unit) if value or unit else Type("number", None)  # a bare 0 fits any unit
                written = " ".join(node.text.split()) if unit else ""
                return Typed(e.Constant(unit_named(unit).to_si(value), written), type)
            case "STRING":
                return Typed(e.Constant(node.string), Type("string"))
            case "name":
                return self._name(node, scope, wanted)
            case "read":
                return self.vocabulary.read(*self.object(parts[0], scope), parts[1])
            case "command_read":
                return self.vocabulary.read_command(self.object(parts[0], scope)[0], parts[1], wanted)
            case "range":
                return self._range(node, scope)
            case "use":
                return self._included(node, scope)
            case "call":
                return check_call(self, node, scope)
            case "minus":
                (operand,), type = self.alike(parts, scope, numbers=True)
                if isinstance(operand, e.Constant) and not isinstance(operand.value, str):
                    return Typed(e.Constant(-operand.value, operand.text and f"-{operand.text}"), type)
                return Typed(e.Arithmetic("neg", (operand,)), type)
            case "arithmetic":
                return self._arithmetic(parts[0], parts[1].text, parts[2], scope)
            case "choice":
                (one, other), type = self.alike(parts[1:], scope)
                return Typed(e.Choice(self._truth(parts[0], replace(scope, temporal=False)), one, other), type)
            case "count":
                counted = self.fragment(parts[0], replace(scope, temporal=False), nested=True)
                return Typed(e.Count(counted), Type("number"))
        return Typed(self._logic(node, scope), BOOLEAN)

    def _logic(self, node: Syntax, scope: Scope) -> Expression:
        """The kinds of node that can only be conditions."""
        parts = node.parts
        match node.kind:
            case "TRUE" | "FALSE":
                return e.Constant(node.kind == "TRUE")
            case "comparison":
                pairs = zip(pairwise(parts[::2]), parts[1::2], strict=True)
                chain = e.all_of(self._compare(*sides, sign, scope) for sides, sign in pairs)
                check_size(chain, node)  # `a < b < c` holds b twice, so nested chains double
                return chain
            case "related":
                return check_related(self, parts[1], parts[::2], scope)
            case "is_a":
                name, type = self.object(parts[0], scope)
                wanted = self.vocabulary.class_at(parts[1])
                self.vocabulary.expect_class(parts[0], type, wanted, role="no such object is of class")
                return self.inliner.is_a(name, wanted)
            case "exists":
                return e.Exists(self.fragment(parts[0], scope, nested=True))
            case "occurs":
                return self._occurs(node, scope)
            case "temporal":
                return self._temporal(node, scope)
            case "declaration":
                raise node.error("a variable cannot be declared here")
        operands = tuple(self._truth(part, scope) for part in parts)
        check_reach_of_always(node)
        match node.kind:
            case "negation":
                return e.Not(operands[0])
            case "implication":
                return e.Implies(*operands)
        return e.And(operands) if node.kind == "conjunction" else e.Or(operands)

    def _occurs(self, node: Syntax, scope: Scope) -> Expression:
        """`occurs seen(h: Human)` is short for `exists { h: Human; occurs seen(h) }`."""
        if not scope.messages:
            word = "sent" if node.find("sent") else "occurs"
            raise node.error(f"'{word}' belongs in a property, or in the 'when' of an event")
        call, whose = node.all("signal")[0], node.find("whose")
        signal, given = self.vocabulary.signal_at(call), list(call.parts[1:])
        new = self.fragment(node.made("fragment", *call.all("declaration")), scope, nested=True)
        for index, (parameter, part) in enumerate(zip(signal.parameters, given, strict=False)):
            if part.kind == "declaration" and parameter.is_object:
                given[index] = part.parts[0]
        arguments = check_arguments(self, call, signal, given, scope.with_variables(new.variables))
        robot = self.robot(whose.parts[0], scope) if whose else None
        occurs = e.Occurs(signal.name, arguments, sent=node.find("sent") is not None, robot=robot)
        return e.Exists(Fragment(new.variables, (*new.conditions, occurs))) if new.variables else occurs

    def _name(self, node: Syntax, scope: Scope, wanted: Type | None) -> Typed:
        if node.name in scope.values:
            self.recalled.add(node.name)
            return scope.values[node.name]
        if self.names_context(node, scope):
            return self._included(node, scope)
        if self.constants.is_named_by(node, scope):
            constant = self.constants[node.name]
            if not scope.ranges and e.contains(constant.expression, e.Range):
                raise node.error(f"'{node.name}' is a range, which has a meaning only in an event")
            return constant
        if wanted and wanted.kind == "string" and node.name not in scope.objects:
            raise node.error(f"unknown name '{node.name}'", f'a value is written in quotes: "{node.name}"')
        if self._is_object(node, scope):
            raise node.error(f"expected {wanted or 'a value'}, but '{node.name}' is an object")
        # `1 m / s` is read as a length that is divided by the name `s`.
        if node.name in SIMPLE_UNITS and node.place.text[: node.place.column - 1].rstrip().endswith("/"):
            raise node.error(f"unknown name '{node.name}'", "write a unit without spaces: 1 m/s")
        known = [*scope.values, *scope.objects, *self.contexts.nodes, *self.constants.names]
        raise self.vocabulary.unknown(node, "name", known)

    def _included(self, node: Syntax, scope: Scope) -> Typed:
        """A context as a condition."""
        fragment = self.fragment(node, scope, nested=True)
        return Typed(e.Exists(fragment) if fragment.variables else e.all_of(fragment.conditions), BOOLEAN)

    def _range(self, node: Syntax, scope: Scope) -> Typed:
        if not scope.ranges:
            raise node.error("a range has a meaning only in an event", "compare with both ends, as in 1 m <= d <= 2 m")
        ends, type = self.alike(node.parts, replace(scope, ranges=False), numbers=True)
        low, high = (self.constants.value_of(end, part) for end, part in zip(ends, node.parts, strict=True))
        if low > high:
            raise node.error("a range must rise")
        return Typed(e.Range(low, high, " .. ".join(map(describe, ends))), type)

    def _is_object(self, node: Syntax, scope: Scope) -> bool:
        known = node.name in scope.objects or node.name in self.metamodel.individuals
        return node.kind == "name" and node.name not in scope.values and known

    def alike(self, nodes: Sequence[Syntax], scope: Scope, numbers: bool = False) -> tuple[list[Expression], Type]:
        """Operands of one type. The one that says most decides it, so that the fault is found in the literal."""
        scope = replace(scope, temporal=False)
        expressions: dict[Syntax, Expression] = {}
        type: Type | None = None
        for node in sorted(nodes, key=lambda node: _vagueness(node, scope)):
            if type is None or type.dimension is None:
                typed = self.typed(node, scope)
                if (numbers or type) and typed.type.kind != "number":
                    raise node.error(f"expected a number, but '{node.text[:60]}' is {typed.type}")
                expressions[node], type = typed.expression, typed.type
            else:
                expressions[node] = self.expect(node, scope, type)
        assert type
        return [expressions[node] for node in nodes], type

    def _compare(self, left: Syntax, right: Syntax, sign: Syntax, scope: Scope) -> Expression:
        ordered = sign.text not in ("==", "!=")
        are_names = left.kind == right.kind == "name"
        if not ordered and are_names and (self._is_object(left, scope) or self._is_object(right, scope)):
            same = e.Same((self.object(left, scope)[0], self.object(right, scope)[0]))
            return same if sign.text == "==" else e.Not(same)
        (one, other), _ = self.alike((left, right), scope, numbers=ordered)
        return e.Compare(cast(e.Comparator, sign.text), one, other)

    def _arithmetic(self, left: Syntax, operator: Any, right: Syntax, scope: Scope) -> Typed:
        if operator in "+-":
            operands, type = self.alike((left, right), scope, numbers=True)
            return Typed(e.Arithmetic(operator, tuple(operands)), type)
        (one,), first = self.alike([left], scope, numbers=True)
        (other,), second = self.alike([right], scope, numbers=True)
        if operator == "/" and isinstance(other, e.Constant) and not other.value:
            raise right.error("this divides by zero")
        dimension = combine(first.dimension or (), second.dimension or (), 1 if operator == "*" else -1)
        return Typed(e.Arithmetic(operator, (one, other)), Type("number", dimension))

    def _temporal(self, node: Syntax, scope: Scope) -> Expression:
        word = node.find("UNTIL", "SINCE") or node.parts[0]
        if not scope.temporal:
            hint = "temporal operators join the conditions of a property, also inside its `exists`"
            raise word.error(f"'{word.text}' has no meaning here", hint)
        bounds, interval = node.find("interval"), None
        if bounds:
            low, high = (microseconds(self.constants.quantity(part, "s", least=0)) for part in bounds.parts)
            interval = low, high
            if word.kind in ("NEXT", "PREVIOUS"):
                raise bounds.error(f"'{word.text}' takes no interval")
            if low > high:
                raise bounds.error("the interval ends before it starts")
        operands = tuple(self._truth(part, scope) for part in node.parts if part not in (word, bounds))
        check_reach_of_always(node)
        return e.Temporal(cast(Any, word.text), operands, interval)


def _vagueness(node: Syntax, scope: Scope) -> int:
    """How little an operand says about its type."""
    if node.kind == "command_read" and node.parts[1].name not in USUAL_COMMANDS:
        return 2
    is_literal = node.kind in ("NUMBER", "STRING", "name", "range") and node.name not in scope.values
    return 1 if is_literal else 0
