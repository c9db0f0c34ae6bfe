"""Type-checks expressions and fragments, and turns them into the model's tree."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise
from typing import Any, cast

from situate.language.definitions import Definitions, Meanings, check_size
from situate.language.parser import Syntax
from situate.language.types import BOOLEAN, Type, Typed, measured_in, number_and_unit, quantity, stored
from situate.language.vocabulary import Vocabulary, unknown
from situate.model import expression as e
from situate.model.diagnostic import Diagnostic, suggest, warning
from situate.model.expression import Argument, Expression, Fragment, Variable
from situate.model.metamodel import Parameter, Signal
from situate.model.specification import Relation
from situate.model.trace import microseconds
from situate.model.units import combine, dimension_name, unit_named

_FIXED_FUNCTIONS = ("abs", "min", "max", "present", "has", "distance", "gap", "contains")
"""No relation takes their place in a call. The names of the other measures are free for a project's own relations."""


@dataclass(frozen=True)
class Scope:
    objects: Mapping[str, str] = field(default_factory=dict)  # their classes
    values: Mapping[str, Typed] = field(default_factory=dict)
    temporal: bool = False
    messages: bool = False  # whether `occurs` has a meaning here

    def with_variables(self, variables: Sequence[Variable]) -> Scope:
        return replace(self, objects={**self.objects, **{variable.name: variable.type for variable in variables}})


class Checker:
    def __init__(self, vocabulary: Vocabulary, relations: Mapping[str, Syntax], contexts: Mapping[str, Syntax]) -> None:
        self.vocabulary = vocabulary
        self.metamodel = vocabulary.metamodel
        self.relations = Definitions(relations, self._relation)
        self.contexts = Definitions(contexts, lambda node: self.fragment(node.parts[-1], Scope(), events=True))
        self.meanings = Meanings(self.metamodel, self.relations)
        self.warnings: list[Diagnostic] = []

    # Fragments

    def fragment(self, node: Syntax, scope: Scope, *, nested: bool = False, events: bool = False) -> Fragment:
        """Braces, or a context's name. `nested` is for `exists` and `count`; `events` lets events pass unread."""
        items = node.parts if node.kind == "fragment" else (node,)
        variables: dict[str, Variable] = {}
        conditions: list[Expression] = []
        included = [item for item in items if item is node or self.names_context(item, scope)]
        for item in items:
            if item.kind == "declaration":
                conditions += self._declare(item, scope, variables, nested)
        for item in included:
            conditions += self._include(item, scope, variables, nested)
        inner = replace(scope.with_variables(list(variables.values())), temporal=False)
        for item in items:
            if item.kind == "pose":
                conditions += self.pose(self.object(item.parts[0], inner)[0], item.parts[1])
            elif item.kind == "event" and not events:
                raise item.error(
                    "an event has no meaning here", "events belong in a context, a test, 'base' or 'initial'"
                )
            elif item.kind not in ("declaration", "event") and item not in included:
                conditions.append(self.condition(item, inner))
        fragment = Fragment(tuple(variables.values()), tuple(dict.fromkeys(conditions)))
        check_size(e.Exists(fragment), node)
        return fragment

    def closed(self, node: Syntax, scope: Scope) -> Expression:
        """A fragment as one condition, whose new variables stand for some objects other than those in scope."""
        fragment = self.fragment(node, scope)
        apart = self._apart(
            [(new.name, old) for new in fragment.variables for old in scope.objects],
            scope.with_variables(fragment.variables),
        )
        conditions = (*apart, *fragment.conditions)
        return e.Exists(Fragment(fragment.variables, conditions)) if fragment.variables else e.all_of(conditions)

    def names_context(self, node: Syntax, scope: Scope) -> bool:
        return node.kind == "name" and node.name in self.contexts.nodes and node.name not in scope.values

    def variable(self, node: Syntax) -> tuple[Variable, list[Expression]]:
        """A declaration, with the condition that a defined class adds."""
        type = self.vocabulary.class_at(node.parts[1])
        base = self.vocabulary.base_of(type)
        return Variable(node.name, base), [] if base == type else [self.meanings.is_a(node.name, type)]

    def pose(self, name: str, node: Syntax) -> list[Expression]:
        if len(node.parts) > 3:
            raise node.error("a pose is (x, y) or (x, y, heading)")
        return [
            e.Compare("==", e.Read(name, attribute), e.Constant(quantity(part, unit), part.text))
            for (attribute, unit), part in zip(e.BUILT_IN_ATTRIBUTES.items(), node.parts, strict=False)
        ]

    def _declare(self, node: Syntax, scope: Scope, variables: dict[str, Variable], nested: bool) -> list[Expression]:
        variable, conditions = self.variable(node)
        if node.name in variables or node.name in scope.values:
            raise node.error(f"'{node.name}' is declared twice")
        if node.name in scope.objects:
            if not nested:
                return [*self._again(node, variable, scope.objects[node.name]), *conditions]
            message = f"this '{node.name}' is a new variable, and hides the outer one"
            self.warnings.append(warning(node.place, message, "give it another name"))
        variables[node.name] = variable
        return conditions

    def _again(self, node: Syntax, variable: Variable, type: str) -> list[Expression]:
        """What declaring a variable says of the object that has its name already."""
        if not self.metamodel.overlaps(type, variable.type):
            raise node.error(f"'{variable.name}' is of class {type} here, so it cannot be of class {variable.type}")
        return [
            e.Present(variable.name)
            if self.metamodel.is_a(type, variable.type)
            else e.IsA(variable.name, variable.type)
        ]

    def _include(self, node: Syntax, scope: Scope, variables: dict[str, Variable], nested: bool) -> list[Expression]:
        if node.name not in self.contexts.nodes:
            raise unknown(node, "context", self.contexts.nodes)
        fragment = self.contexts[node.name]
        self._check_individuals(e.Exists(fragment), node, scope.with_variables(list(variables.values())), ())
        conditions: list[Expression] = []
        for variable in fragment.variables:
            if known := variables.get(variable.name):
                conditions += [part for part in self._again(node, variable, known.type) if isinstance(part, e.IsA)]
            elif variable.name in scope.objects:
                conditions += self._again(node, variable, scope.objects[variable.name])
            else:
                variables[variable.name] = variable
        if nested:
            pairs = combinations([variable.name for variable in fragment.variables], 2)
            inner = scope.with_variables(list(variables.values()))
            conditions += self._apart([pair for pair in pairs if not set(pair) <= set(variables)], inner)
        return [*conditions, *fragment.conditions]

    def _apart(self, pairs: list[tuple[str, str]], scope: Scope) -> list[Expression]:
        return [e.Not(e.Same((a, b))) for a, b in pairs if self.metamodel.overlaps(scope.objects[a], scope.objects[b])]

    def _check_individuals(self, filled_in: Expression, node: Syntax, scope: Scope, given: Sequence[str]) -> None:
        for name in e.free_objects(filled_in):
            if name in scope.objects and name not in given:
                raise node.error(
                    f"this speaks of the individual '{name}', which a variable hides", "rename the variable"
                )

    def _relation(self, node: Syntax) -> Relation:
        name, *declarations, body = node.parts
        declared = [self.variable(declaration) for declaration in declarations]
        parameters = tuple(variable for variable, _ in declared)
        if len({parameter.name for parameter in parameters}) < len(parameters):
            raise name.error(f"'{node.name}' has two parameters of one name")
        if node.name in self.metamodel.references and len(parameters) != 2:
            raise name.error(f"'{node.name}' is an object property of the ontology, so it takes two objects")
        condition = self.condition(body, Scope().with_variables(parameters))
        return Relation(
            node.name, parameters, e.all_of([*(part for _, parts in declared for part in parts), condition])
        )

    # Expressions

    def condition(self, node: Syntax, scope: Scope) -> Expression:
        condition = self._truth(node, scope)
        check_size(condition, node)
        return condition

    def number(self, node: Syntax, scope: Scope) -> Expression:
        """In any unit."""
        (value,), _ = self._alike([node], scope, numbers=True)
        check_size(value, node)
        return value

    def _truth(self, node: Syntax, scope: Scope) -> Expression:
        """A stored truth value may be missing, and only a comparison is false then."""
        truth = self.expect(node, scope, BOOLEAN)
        return e.Compare("==", truth, e.TRUE) if isinstance(truth, e.Read | e.Remembered | e.Choice) else truth

    def expect(self, node: Syntax, scope: Scope, wanted: Type) -> Expression:
        typed = self.typed(node, scope, wanted)
        if not typed.type.fits(wanted):
            bare = node.kind == "NUMBER" and not typed.type.dimension and wanted.dimension
            hint = f"write its unit: {node.text} {dimension_name(bare)}" if bare else ""
            raise node.error(f"expected {wanted}, but '{node.text[:60]}' is {typed.type}", hint)
        if wanted.enumeration:
            values = self.metamodel.enumerations[wanted.enumeration].values
            if node.kind == "STRING" and node.string not in values:
                raise node.error(f"{node.text} is not {wanted}", suggest(node.string, values))
            if typed.type.enumeration and set(values).isdisjoint(
                self.metamodel.enumerations[typed.type.enumeration].values
            ):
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
        raise unknown(node, "variable", [*scope.objects, *self.metamodel.individuals])

    def typed(self, node: Syntax, scope: Scope, wanted: Type | None = None) -> Typed:
        """`wanted` only serves the hints."""
        parts = node.parts
        match node.kind:
            case "NUMBER":
                value, unit = number_and_unit(node)
                type = measured_in(unit) if value or unit else Type("number", None)
                return Typed(
                    e.Constant(unit_named(unit).to_si(value), " ".join(node.text.split()) if unit else ""), type
                )
            case "STRING":
                return Typed(e.Constant(node.string), Type("string"))
            case "name":
                return self._name(node, scope, wanted)
            case "read":
                return self.vocabulary.read(*self.object(parts[0], scope), parts[1])
            case "call":
                return self._call(node, scope)
            case "minus":
                (operand,), type = self._alike(parts, scope, numbers=True)
                if isinstance(operand, e.Constant) and not isinstance(operand.value, str):
                    return Typed(e.Constant(-operand.value, operand.text and f"-{operand.text}"), type)
                return Typed(e.Arithmetic("neg", (operand,)), type)
            case "arithmetic":
                return self._arithmetic(parts[0], parts[1].text, parts[2], scope)
            case "choice":
                (one, other), type = self._alike(parts[1:], scope)
                return Typed(e.Choice(self._truth(parts[0], replace(scope, temporal=False)), one, other), type)
            case "count":
                return Typed(e.Count(self.fragment(parts[0], scope, nested=True)), Type("number"))
        return Typed(self._logic(node, scope), BOOLEAN)

    def _logic(self, node: Syntax, scope: Scope) -> Expression:
        parts = node.parts
        match node.kind:
            case "TRUE" | "FALSE":
                return e.Constant(node.kind == "TRUE")
            case "comparison":
                sides = pairwise(parts[::2])
                return e.all_of(self._compare(*two, sign, scope) for two, sign in zip(sides, parts[1::2], strict=True))
            case "related":
                return self._related(parts[1], parts[::2], scope)
            case "is_a":
                (name, type), wanted = self.object(parts[0], scope), self.vocabulary.class_at(parts[1])
                self.vocabulary.expect_class(parts[0], type, wanted, role="no such object is of class")
                return self.meanings.is_a(name, wanted)
            case "exists":
                return e.Exists(self.fragment(parts[0], scope, nested=True))
            case "occurs":
                if not scope.messages:
                    raise node.error("'occurs' belongs in a property, or in the 'when' of an event")
                signal = self.vocabulary.signal_at(parts[0])
                return e.Occurs(signal.name, self.arguments(parts[0], signal, parts[1:], scope))
            case "temporal":
                return self._temporal(node, scope)
            case "declaration":
                raise node.error("a variable cannot be declared here")
        operands = tuple(self._truth(part, scope) for part in parts)
        match node.kind:
            case "negation":
                return e.Not(operands[0])
            case "implication":
                return e.Implies(*operands)
        return e.And(operands) if node.kind == "conjunction" else e.Or(operands)

    def _name(self, node: Syntax, scope: Scope, wanted: Type | None) -> Typed:
        if node.name in scope.values:
            return scope.values[node.name]
        if self.names_context(node, scope):
            fragment = self.fragment(node, scope, nested=True)
            return Typed(e.Exists(fragment) if fragment.variables else e.all_of(fragment.conditions), BOOLEAN)
        if wanted and wanted.kind == "string" and node.name not in scope.objects:
            raise node.error(f"unknown name '{node.name}'", f'a value is written in quotes: "{node.name}"')
        if self._is_object(node, scope):
            raise node.error(f"expected {wanted or 'a value'}, but '{node.name}' is an object")
        raise unknown(node, "name", [*scope.values, *scope.objects, *self.contexts.nodes])

    def _is_object(self, node: Syntax, scope: Scope) -> bool:
        known = node.name in scope.objects or node.name in self.metamodel.individuals
        return node.kind == "name" and node.name not in scope.values and known

    def _alike(self, nodes: Sequence[Syntax], scope: Scope, numbers: bool = False) -> tuple[list[Expression], Type]:
        """Operands of one type. The one that says most decides it, so that the fault is found in the literal."""
        scope = replace(scope, temporal=False)
        literals = ("NUMBER", "STRING", "name")
        expressions: dict[Syntax, Expression] = {}
        type: Type | None = None
        for node in sorted(nodes, key=lambda node: node.kind in literals and node.name not in scope.values):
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
        if (
            not ordered
            and all(side.kind == "name" for side in (left, right))
            and any(self._is_object(side, scope) for side in (left, right))
        ):
            same = e.Same((self.object(left, scope)[0], self.object(right, scope)[0]))
            return same if sign.text == "==" else e.Not(same)
        (one, other), _ = self._alike((left, right), scope, numbers=ordered)
        return e.Compare(cast(e.Comparator, sign.text), one, other)

    def _arithmetic(self, left: Syntax, operator: Any, right: Syntax, scope: Scope) -> Typed:
        if operator in "+-":
            operands, type = self._alike((left, right), scope, numbers=True)
            return Typed(e.Arithmetic(operator, tuple(operands)), type)
        ((one,), first), ((other,), second) = (self._alike([side], scope, numbers=True) for side in (left, right))
        dimension = combine(first.dimension or (), second.dimension or (), 1 if operator == "*" else -1)
        return Typed(e.Arithmetic(operator, (one, other)), Type("number", dimension))

    def _call(self, node: Syntax, scope: Scope) -> Typed:
        name: Any = node.name
        given = node.parts[1:]
        own = name in self.relations.nodes and name not in (*_FIXED_FUNCTIONS, *self.relations.underway[-1:])
        if own or name not in (*_FIXED_FUNCTIONS, *e.MEASURES):
            return Typed(self._related(node.parts[0], given, scope), BOOLEAN)
        if name == "sees" and len(given) in (3, 4):
            return Typed(self._sees(given, scope), BOOLEAN)
        wanted = e.MEASURES[name][0] if name in e.MEASURES else max(len(given), 2) if name in ("min", "max") else 1
        _check_count(node, len(given), wanted)
        if name in e.MEASURES:
            measure, unit = e.Measure(name, tuple(self.object(part, scope)[0] for part in given)), e.MEASURES[name][1]
            return Typed(measure, BOOLEAN if unit is None else measured_in(unit))
        if name == "present":
            return Typed(e.Present(self.object(given[0], scope)[0]), BOOLEAN)
        if name == "has":
            if given[0].kind != "read":
                raise given[0].error("'has' takes an attribute", "such as has(r.speed)")
            owner, type = self.object(given[0].parts[0], scope)
            return Typed(e.Has(owner, self.vocabulary.attribute_at(given[0].parts[1], type).name), BOOLEAN)
        operands, result = self._alike(given, scope, numbers=True)
        return Typed(e.Arithmetic(name, tuple(operands)), result)

    def _sees(self, given: Sequence[Syntax], scope: Scope) -> Expression:
        """`sees(a, b, range, field of view)`."""
        pair = tuple(self.object(part, scope)[0] for part in given[:2])
        parts = [e.Compare("<=", e.Measure("distance", pair), self.expect(given[2], scope, measured_in("m")))]
        for part in given[3:]:
            twice = e.Arithmetic("*", (e.Constant(2), e.Arithmetic("abs", (e.Measure("bearing", pair),))))
            parts.append(e.Compare("<=", twice, self.expect(part, scope, measured_in("rad"))))
        return e.And((*parts, e.Measure("sees", pair)))

    def _related(self, node: Syntax, given: Sequence[Syntax], scope: Scope) -> Expression:
        name, predicates = node.name, [name for name, (_, unit) in e.MEASURES.items() if unit is None]
        if name in self.relations.nodes and not (name in predicates and name in self.relations.underway[-1:]):
            wanted: list[tuple[str, ...]] = [(parameter.type,) for parameter in self.relations[name].parameters]
        elif name in self.metamodel.references and name not in self.relations.nodes:
            wanted = [self.metamodel.references[name].domain, self.metamodel.references[name].range]
        elif name in predicates:
            return e.Measure(name, tuple(self.object(part, scope)[0] for part in given))
        elif name in e.MEASURES:
            raise node.error(f"'{name}' is a number", f"compare it, as in {name}(a, b) > 0")
        else:
            known = [*self.relations.nodes, *self.metamodel.references, *e.MEASURES, *_FIXED_FUNCTIONS]
            raise unknown(node, "relation or function", known)
        _check_count(node, len(given), len(wanted))
        objects = [self.object(part, scope) for part in given]
        for part, (_, type), union in zip(given, objects, wanted, strict=True):
            self.vocabulary.expect_class(part, type, *union, role=f"'{name}' needs one of class")
        names = [name for name, _ in objects]
        related = self.meanings.related(name, names, dict(objects))
        check_size(related, node)
        self._check_individuals(related, node, scope, names)
        return related

    def _temporal(self, node: Syntax, scope: Scope) -> Expression:
        word = next(
            part
            for part in node.parts
            if part.kind.isupper() and part.text.isalpha() and part.kind not in ("TRUE", "FALSE")
        )
        if not scope.temporal:
            raise word.error(
                f"'{word.text}' has no meaning here", "temporal operators join the conditions of a property"
            )
        bounds, interval = node.find("interval"), None
        if bounds:
            low, high = interval = cast(
                tuple[int, int], tuple(microseconds(quantity(part, "s", 0)) for part in bounds.parts)
            )
            if word.kind in ("NEXT", "PREVIOUS"):
                raise bounds.error(f"'{word.text}' takes no interval")
            if low > high:
                raise bounds.error("the interval ends before it starts")
        operands = tuple(self._truth(part, scope) for part in node.parts if part not in (word, bounds))
        return e.Temporal(cast(Any, word.text), operands, interval)

    # Arguments of messages

    def arguments(self, node: Syntax, signal: Signal, given: Sequence[Syntax], scope: Scope) -> tuple[Argument, ...]:
        """By position; `_` gives none."""
        _check_count(node, len(given), len(signal.parameters))
        pairs = zip(signal.parameters, given, strict=True)
        return tuple(self.argument(parameter, part, scope) for parameter, part in pairs if part.text != "_")

    def argument(self, parameter: Parameter, node: Syntax, scope: Scope) -> Argument:
        if parameter.is_object:
            name, type = self.object(node, scope)
            self.vocabulary.expect_class(node, type, parameter.type, role=f"'{parameter.name}' is of class")
            return Argument(parameter.name, object=name)
        wanted = stored(e.TRUE, parameter.type, parameter.unit, parameter.enumeration).type
        return Argument(parameter.name, value=self.value_in(node, scope, wanted, parameter.unit))

    def value_in(self, node: Syntax, scope: Scope, wanted: Type, unit: str) -> Expression:
        """A value in the unit in which a trace holds it."""
        value = self.expect(node, replace(scope, temporal=False), wanted)
        if unit_named(unit).is_si:
            return value
        if isinstance(value, e.Converted) and value.unit == unit:
            return value.operand
        if isinstance(value, e.Constant):  # rounded, as 30 deg must come back from radians as 30
            return e.Constant(float(f"{unit_named(unit).from_si(float(value.value)):.15g}"), value.text)
        return e.Arithmetic("/", (value, e.Constant(unit_named(unit).to_si(1), f"1 {unit}")))


def _check_count(node: Syntax, given: int, wanted: int) -> None:
    if given != wanted:
        raise node.error(f"'{node.name}' takes {wanted} argument{'s' * (wanted != 1)}, not {given}")
