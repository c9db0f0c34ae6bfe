"""Type-checks what takes arguments: functions, relations and messages."""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any, Protocol

from situate.base.diagnostic import suggest
from situate.base.units import unit_named
from situate.language.constants import folded
from situate.language.inlining import Inliner, LazyDefinitions, check_size
from situate.language.scope import Scope
from situate.language.syntax import Syntax
from situate.language.types import BOOLEAN, Type, Typed, measured_in, stored
from situate.language.vocabulary import ProjectVocabulary
from situate.model import expression as e
from situate.model.expression import Argument, Expression
from situate.model.metamodel import Metamodel, Parameter, Signal
from situate.model.specification import Relation

FIXED_FUNCTIONS = ("abs", "min", "max", "present", "has", "distance", "gap", "contains")
"""No relation takes their place in a call. The names of the other measures are free for a project's own relations."""

_YIELDING = ("touches", "reachable", "clearance")
"""Ontologies often have these words themselves. Their meaning then goes first, also in a call."""

_FOOTPRINTS = {"gap": 2, "contains": 1, "touches": 2, "clearance": 1}
"""How many of a measure's objects, from the first, are meant to have an extent."""


class OperandChecker(Protocol):
    """What a call needs of `ExpressionChecker`, which in turn hands its calls to this module."""

    vocabulary: ProjectVocabulary
    metamodel: Metamodel
    relations: LazyDefinitions[Relation]
    inliner: Inliner

    def object(self, node: Syntax, scope: Scope) -> tuple[str, str]: ...

    def expect(self, node: Syntax, scope: Scope, wanted: Type) -> Expression: ...

    def alike(self, nodes: Sequence[Syntax], scope: Scope, numbers: bool = False) -> tuple[list[Expression], Type]: ...


def check_call(checker: OperandChecker, node: Syntax, scope: Scope) -> Typed:
    name: Any = node.name
    given = node.parts[1:]
    # Inside its own definition, a relation's name still means the measure that it replaces.
    is_redefined = name in checker.relations.nodes and name not in (*FIXED_FUNCTIONS, checker.relations.current)
    if is_redefined or (len(given) == 2 and _yields(checker, name)) or name not in (*FIXED_FUNCTIONS, *e.MEASURES):
        return Typed(check_related(checker, node.parts[0], given, scope), BOOLEAN)
    if name == "sees" and len(given) in (3, 4):
        return Typed(_sees(checker, given, scope), BOOLEAN)
    if name in e.MEASURES:
        count, unit = e.MEASURES[name]
        _check_count(node, len(given), count)
        return Typed(_measure(checker, name, given, scope), BOOLEAN if unit is None else measured_in(unit))
    _check_count(node, len(given), max(len(given), 2) if name in ("min", "max") else 1)
    if name == "present":
        return Typed(e.Present(checker.object(given[0], scope)[0]), BOOLEAN)
    if name == "has":
        if given[0].kind == "command_read":
            owner, command = given[0].parts
            return Typed(e.Has(checker.object(owner, scope)[0], e.COMMAND + command.name), BOOLEAN)
        if given[0].kind != "read":
            raise given[0].error("'has' takes an attribute", "such as has(r.speed)")
        holder, type = checker.object(given[0].parts[0], scope)
        return Typed(e.Has(holder, checker.vocabulary.attribute_at(given[0].parts[1], type).name), BOOLEAN)
    operands, result = checker.alike(given, scope, numbers=True)
    return Typed(e.Arithmetic(name, tuple(operands)), result)


def _yields(checker: OperandChecker, name: str) -> bool:
    if name not in _YIELDING:
        return False
    is_enumerated = any(one.name == name and one.enumeration for one in checker.metamodel.attributes)
    return is_enumerated or name in checker.metamodel.references


def _measure(checker: OperandChecker, name: str, given: Sequence[Syntax], scope: Scope) -> Expression:
    objects = [checker.object(part, scope) for part in given]
    measure = e.Measure(name, tuple(one for one, _ in objects))
    _expect_shapes(checker, measure, given, objects)
    return measure


def _expect_shapes(
    checker: OperandChecker, condition: Expression, given: Sequence[Syntax], objects: Sequence[tuple[str, str]]
) -> None:
    """Warns of an object whose footprint is read although its class has no shape."""
    needed: set[str] = set()
    for part in e.walk(condition):
        if isinstance(part, e.Measure):
            needed.update(part.objects[: _FOOTPRINTS.get(part.name, 0)])
    for node, (name, type) in zip(given, objects, strict=True):
        if name in needed:
            checker.vocabulary.expect_shape(node, type)


def _sees(checker: OperandChecker, given: Sequence[Syntax], scope: Scope) -> Expression:
    """`sees(a, b, range, field of view)`."""
    pair = tuple(checker.object(part, scope)[0] for part in given[:2])
    parts = [e.Compare("<=", e.Measure("distance", pair), checker.expect(given[2], scope, measured_in("m")))]
    if len(given) == 4:  # half of the field of view lies on either side
        twice = e.Arithmetic("*", (e.Constant(2), e.Arithmetic("abs", (e.Measure("bearing", pair),))))
        parts.append(e.Compare("<=", twice, checker.expect(given[3], scope, measured_in("rad"))))
    return e.And((*parts, e.Measure("sees", pair)))


def check_related(checker: OperandChecker, node: Syntax, given: Sequence[Syntax], scope: Scope) -> Expression:
    """`a name b` or `name(a, b)`. A project's relation goes before a reference, and that before a measure."""
    name = checker.metamodel.property_named(node.name)
    predicates = [name for name, (_, unit) in e.MEASURES.items() if unit is None]
    if name in checker.relations.nodes and not (name in predicates and name == checker.relations.current):
        wanted: list[tuple[str, ...]] = [(parameter.type,) for parameter in checker.relations[name].parameters]
    elif name in checker.metamodel.references and name not in checker.relations.nodes:
        wanted = [checker.metamodel.references[name].domain, checker.metamodel.references[name].range]
    elif name in predicates and not _yields(checker, name):
        return _measure(checker, name, given, scope)
    elif name in e.MEASURES and e.MEASURES[name][0] == len(given) and name not in predicates:
        raise node.error(f"'{name}' is a number", f"compare it, as in {name}(a, b) > 0")
    elif len(given) == 2 and any(one.name == name for one in checker.metamodel.attributes):
        return _has_value(checker, node, given, scope)
    else:
        known = [*checker.relations.nodes, *checker.metamodel.references, *e.MEASURES, *FIXED_FUNCTIONS]
        raise checker.vocabulary.unknown(node, "relation or function", known)
    _check_count(node, len(given), len(wanted))
    objects = [checker.object(part, scope) for part in given]
    for part, (_, type), union in zip(given, objects, wanted, strict=True):
        checker.vocabulary.expect_class(part, type, *union, role=f"'{name}' needs one of class")
    names = [name for name, _ in objects]
    related = checker.inliner.related(name, names, dict(objects))
    check_size(related, node)
    _expect_shapes(checker, related, given, objects)
    check_individuals(related, node, scope, names)
    return related


def _has_value(checker: OperandChecker, node: Syntax, given: Sequence[Syntax], scope: Scope) -> Expression:
    """`car colour red`: to its author, an enumeration of individuals is the range of an object property."""
    read, value = checker.vocabulary.read(*checker.object(given[0], scope), node), given[1]
    if not read.type.enumeration or value.kind not in ("name", "NAME"):
        raise node.error(f"'{node.name}' is an attribute", f"compare it, as in {given[0].text}.{node.text} == …")
    values = checker.metamodel.enumerations[read.type.enumeration].values
    if value.name not in values:
        raise value.error(f"'{value.name}' is not {read.type}", suggest(value.name, values))
    return e.Compare("==", read.expression, e.Constant(value.name))


def check_individuals(filled_in: Expression, node: Syntax, scope: Scope, given: Sequence[str]) -> None:
    """A variable would capture an individual of its name in a definition that is filled in where it is in scope."""
    for name in e.free_objects(filled_in):
        if name in scope.objects and name not in given:
            raise node.error(f"this speaks of the individual '{name}', which a variable hides", "rename the variable")


def check_arguments(
    checker: OperandChecker,
    node: Syntax,
    signal: Signal,
    given: Sequence[Syntax],
    scope: Scope,
    captured: Container[str] = (),
) -> tuple[Argument, ...]:
    """By position; `_` gives none, and nor do the `captured` parameters."""
    _check_count(node, len(given), len(signal.parameters))
    pairs = zip(signal.parameters, given, strict=True)
    return tuple(
        _argument(checker, parameter, part, scope)
        for parameter, part in pairs
        if part.text != "_" and parameter.name not in captured
    )


def _argument(checker: OperandChecker, parameter: Parameter, node: Syntax, scope: Scope) -> Argument:
    if parameter.is_object:
        name, type = checker.object(node, scope)
        checker.vocabulary.expect_class(node, type, parameter.type, role=f"'{parameter.name}' is of class")
        return Argument(parameter.name, object=name)
    wanted = stored(e.TRUE, parameter.type, parameter.unit, parameter.enumeration).type
    value = value_in(checker, node, scope, wanted, parameter.unit)
    if parameter.type == "integer":
        value = whole(value, node, parameter.name)
    return Argument(parameter.name, value=value)


def whole(value: Expression, node: Syntax, name: str) -> Expression:
    """Checks a value for the attribute or parameter of this name, which holds whole numbers."""
    match value:
        case e.Constant(number) if not float(number).is_integer():
            raise node.error(f"'{name}' is a whole number")
        case e.Range(low, high, text):
            if not (low.is_integer() and high.is_integer()):
                raise node.error(f"'{name}' is a whole number")
            return e.Range(low, high, text, whole=True)
    return value


def value_in(checker: OperandChecker, node: Syntax, scope: Scope, wanted: Type, unit: str) -> Expression:
    """A value in the unit in which a trace holds it."""
    value = folded(checker.expect(node, replace(scope, temporal=False), wanted))
    if unit_named(unit).is_si:
        return value
    if isinstance(value, e.Converted) and value.unit == unit:
        return value.operand
    if isinstance(value, e.Constant):
        return e.Constant(from_si(float(value.value), unit), value.text)
    if isinstance(value, e.Range):
        return e.Range(from_si(value.low, unit), from_si(value.high, unit), value.text)
    return e.Arithmetic("/", (value, e.Constant(unit_named(unit).to_si(1), f"1 {unit}")))


def from_si(value: float, unit: str) -> float:
    """Rounded, as 30 deg must come back from radians as 30."""
    return float(f"{unit_named(unit).from_si(value):.15g}")


def _check_count(node: Syntax, given: int, wanted: int) -> None:
    if given != wanted:
        noun = "argument" if wanted == 1 else "arguments"
        raise node.error(f"'{node.name}' takes {wanted} {noun}, not {given}")
