"""Compiles conditions and fragments to Python functions over a World.

A condition becomes one Python expression, and a fragment one generator expression with a loop for each variable. Each
condition is tested in the first loop that has all its variables, the cheapest first, and a variable that is linked to a
known object ranges over that object's links alone. One that has to be near another object ranges over that one's
neighbours, if the world knows them. At worst a search still tries every tuple of objects.

The generated source holds only numbered locals and operators: every name and constant of the user's is passed in as
data, so no input can run as code. A missing value is NaN, which makes every comparison false.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from situate.base.units import unit_named
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.trace import Message
from situate.semantics import geometry, signals
from situate.semantics.entities import Entity, WorldView
from situate.semantics.reach import needs_to_stick_out, partners_of, reach_of

Locals = Mapping[str, str]
"""From the name of an object or a remembered value to its local in the generated source."""

Classes = Mapping[str, str]
"""From the name of a variable to its class."""


@lru_cache(maxsize=4096)
def compile_expression(expression: Expression, parameters: tuple[str, ...] = ()) -> Callable[..., Any]:
    """A function of the world and of one entity, or remembered value, for each parameter."""
    source = _SourceWriter()
    scope = {name: source.local() for name in parameters}
    return source.function(scope, source.expression(expression, scope))


@lru_cache(maxsize=4096)
def compile_search(fragment: Fragment, parameters: tuple[str, ...] = ()) -> Callable[..., Iterator[tuple[Entity, ...]]]:
    """Like `compile_expression`, for a function that yields each binding of the fragment's variables.

    The variables are distinct from each other, though not from the parameters.
    """
    source = _SourceWriter()
    scope = {name: source.local() for name in parameters}
    inner, loops = source.loops(fragment, scope)
    return source.function(scope, _generator(fragment.variables, inner, loops))


@lru_cache(maxsize=4096)
def compile_pinned(fragment: Fragment, pinned: tuple[str, ...]) -> Callable[..., Iterator[tuple[Entity, ...]]]:
    """Like `compile_search`, for a function that is given the entities of some of the fragment's own variables."""
    source = _SourceWriter()
    pins = {name: source.local() for name in pinned}
    pinned_first = tuple(sorted(fragment.variables, key=lambda variable: variable.name not in pins))
    inner, loops = source.loops(Fragment(pinned_first, fragment.conditions), {}, pins)
    return source.function(pins, _generator(fragment.variables, inner, loops))


def _generator(variables: tuple[Variable, ...], scope: Locals, loops: str) -> str:
    """Source that yields a tuple of the variables' entities."""
    members = "".join(f"{scope[variable.name]}," for variable in variables)
    return f"(({members}) {loops})"


def evaluate(world: WorldView, expression: Expression, binding: Mapping[str, Any] | None = None) -> Any:
    binding = binding or {}
    return compile_expression(expression, tuple(binding))(world, *binding.values())


def bindings(world: WorldView, fragment: Fragment) -> Iterator[dict[str, Entity]]:
    names = [variable.name for variable in fragment.variables]
    return (dict(zip(names, found, strict=True)) for found in compile_search(fragment)(world))


class _SourceWriter:
    """Writes the source of one function, and collects the constants that it refers to."""

    def __init__(self) -> None:
        self._constants: list[object] = []
        self._locals = 0

    def local(self) -> str:
        self._locals += 1
        return f"v{self._locals}"

    def constant(self, value: object) -> str:
        self._constants.append(value)
        return f"k{len(self._constants) - 1}"

    def function(self, scope: Locals, body: str) -> Callable[..., Any]:
        constants = ", ".join(f"k{index}" for index in range(len(self._constants)))
        maker = _compiled(f"lambda {constants}: lambda {', '.join(['world', *scope.values()])}: {body}")
        function: Callable[..., Any] = maker(*self._constants)
        return function

    def object(self, name: str, scope: Locals) -> str:
        return scope.get(name) or f"world.entity({self.constant(name)})"

    def expression(self, node: Expression, scope: Locals) -> str:
        # A quantifier's conditions are written inside its loops, where its variables have their locals.
        children = () if isinstance(node, e.Exists | e.Count) else e.children(node)
        parts = [self.expression(child, scope) for child in children]
        objects = [self.object(name, scope) for name in e.own_objects(node)]
        match node:
            case e.Constant(value):
                return self.constant(value)
            case e.Remembered(name):
                return scope[name]
            case e.Read(_, attribute):
                return f"{objects[0]}.values.get({self.constant(attribute)}, nan)"
            case e.Converted(_, unit):
                return f"{self.constant(unit_named(unit).to_si)}({parts[0]})"
            case e.Measure(name):
                given = ["world", *objects] if name in geometry.OF_WORLD else objects
                function = self.constant(geometry.FUNCTIONS[name])
                if name in geometry.COSTLY:
                    function = f"(world.proximity.measures[{self.constant(name)}] if world.proximity else {function})"
                return f"{function}({', '.join(given)})"
            case e.Arithmetic(operator):
                return _ARITHMETIC[operator].format(*parts, all=", ".join(parts))
            case e.Choice():
                return f"({parts[1]} if {parts[0]} else {parts[2]})"
            case e.Compare(operator):
                return _COMPARISONS[operator].format(*parts)
            case e.Same():
                return f"({objects[0]} is {objects[1]})"
            case e.Present():
                return f"{objects[0]}.present"
            case e.Has(_, attribute):
                return f"({self.constant(attribute)} in {objects[0]}.values)"
            case e.IsA(_, type, exact):
                name = self.constant(type)
                member = f"{name} in {objects[0]}.classes"  # an absent object keeps its type, but has no classes
                return f"({member} and {objects[0]}.type == {name})" if exact else f"({member})"
            case e.Linked(reference):
                return f"({objects[1]}.id in world.links.targets({objects[0]}.id, {self.constant(reference)}))"
            case e.Related():
                present = [f"{one}.present" for one in objects]
                return f"({' and '.join(present + parts)})"
            case e.Not():
                return f"(not {parts[0]})"
            case e.And():
                return f"({' and '.join(parts) or True})"
            case e.Or():
                return f"({' or '.join(parts) or False})"
            case e.Implies():
                return f"(not {parts[0]} or {parts[1]})"
            case e.Exists(fragment):
                return f"any(True {self.loops(fragment, scope)[1]})"
            case e.Count(fragment):
                return f"sum(1 {self.loops(fragment, scope)[1]})"
            case e.Occurs():
                return self._occurs(node, iter(parts), iter(objects))
        raise ValueError("a temporal formula has no value at a single instant")

    def _occurs(self, node: e.Occurs, values: Iterator[str], objects: Iterator[str]) -> str:
        """`values` and `objects` are the source of its arguments, and the last object is its robot."""
        message = self.local()
        tests = [f"{message}.name == {self.constant(node.name)}"]
        if node.sent:
            tests.append(f"{self.constant(signals.is_sending)}({message})")
        else:
            tests.append(f"type({message}) is {self.constant(Message)}")
        for argument in node.arguments:
            wanted = next(values) if argument.object is None else f"{next(objects)}.id"
            tests.append(f"{message}.args.get({self.constant(argument.parameter)}) == {wanted}")
        if node.robot is not None:
            tests.append(f"{self.constant(signals.belongs_to)}(world.specification, {message}, {next(objects)}.id)")
        return f"any({' and '.join(tests)} for {message} in world.messages)"

    def loops(self, fragment: Fragment, outer: Locals, pins: Locals | None = None) -> tuple[Locals, str]:
        """The `for` and `if` clauses of a comprehension, with each condition as early as its variables allow."""
        unbound = {variable.name: variable.type for variable in fragment.variables}
        cheap_first = sorted(e.conjuncts(e.And(fragment.conditions)), key=_cost)
        waiting = [(part, set(e.free_objects(part))) for part in cheap_first]
        scope = dict(outer)
        earlier: list[str] = []  # the locals of the variables so far, from which the next must differ
        clauses: list[str] = []

        def test_what_is_ready() -> None:
            ready = [part for part, names in waiting if names.isdisjoint(unbound)]
            waiting[:] = [(part, names) for part, names in waiting if not names.isdisjoint(unbound)]
            clauses.extend(f"if {self.expression(part, scope)}" for part in ready)

        if not unbound or any(names.isdisjoint(unbound) for _, names in waiting):
            clauses.append("for _ in (0,)")  # a comprehension cannot open with `if`
            test_what_is_ready()
        for variable in fragment.variables:
            if pins and variable.name in pins:
                pin = pins[variable.name]
                candidates = f"({pin},) if {self.constant(variable.type)} in {pin}.classes"
            else:
                candidates = self._candidates(variable, [part for part, _ in waiting], unbound, scope)
            scope[variable.name] = local = self.local()
            clauses.append(f"for {local} in {candidates}")
            clauses.extend(f"if {local} is not {other}" for other in earlier)
            earlier.append(local)
            del unbound[variable.name]
            test_what_is_ready()
        return scope, " ".join(clauses)

    def _candidates(self, variable: Variable, conditions: list[Expression], unbound: Classes, scope: Locals) -> str:
        """Follows a link from an object that is known already, if there is one, instead of trying the whole class."""
        type = self.constant(variable.type)
        for condition in conditions:
            match condition:
                case e.Linked(reference, (source, variable.name)) if source not in unbound:
                    ends = f"targets({self.object(source, scope)}.id, {self.constant(reference)})"
                case e.Linked(reference, (variable.name, target)) if target not in unbound:
                    ends = f"sources({self.constant(reference)}, {self.object(target, scope)}.id)"
                case _:
                    continue
            return f"among(world, world.links.{ends}, {type})"
        return self._by_place(variable, e.And(tuple(conditions)), unbound, scope) or f"world.instances({type})"

    def _by_place(self, variable: Variable, condition: Expression, unbound: Classes, scope: Locals) -> str | None:
        """Leaves out the objects that are too far from another, or too well inside it, to meet the condition."""
        for partner in partners_of(condition, variable.name):
            reach = reach_of(condition, partner, variable.name)
            if not math.isfinite(reach) and not needs_to_stick_out(condition, partner, variable.name):
                continue
            if partner in unbound:
                anchors = f"world.instances({self.constant(unbound[partner])})"
            else:
                anchors = f"({self.object(partner, scope)},)"
            members = f"world.instances({self.constant(variable.type)})"
            if math.isfinite(reach):
                chosen = f"world.proximity.near({members}, {anchors}, {self.constant(reach)})"
            else:
                chosen = f"world.proximity.sticking_out({members}, {anchors})"
            return f"({chosen} if world.proximity else {members})"
        return None


def _cost(condition: Expression) -> int:
    """Roughly how long it takes, beyond reading attributes."""
    nodes = list(e.walk(condition))
    measures = sum(_COSTS.get(node.name, 1) for node in nodes if isinstance(node, e.Measure))
    return measures + 50 * sum(isinstance(node, e.Exists | e.Count) for node in nodes)


_COSTS = {"gap": 4, "contains": 4, "closingSpeed": 4, "timeToCollision": 8, "touches": 4}
_COSTS |= {"sees": 50, "clearance": 50, "reachable": 500}
_ARITHMETIC = {
    "+": "({0} + {1})",
    "-": "({0} - {1})",
    "*": "multiply({0}, {1})",
    "/": "divide({0}, {1})",
    "neg": "(-{0})",
    "abs": "abs({0})",
    "min": "extreme(min, {all})",
    "max": "extreme(max, {all})",
}
_COMPARISONS = {
    "<": "({0} < {1})",
    "<=": "({0} <= {1})",
    "==": "({0} == {1})",
    ">=": "({0} >= {1})",
    ">": "({0} > {1})",
    "!=": "differ({0}, {1})",
}


def _multiply(left: float, right: float) -> float:
    """Whole numbers stay exact within 64 bits. Past a float's range they would raise an error, and not be infinite."""
    product = left * right
    return product if abs(product) <= 2**63 else float(product)


def _divide(above: float, below: float) -> float:
    """Infinite where only `below` is 0, and NaN where both are."""
    return above / below if below else above * math.inf


def _extreme(choose: Callable[[tuple[float, ...]], float], *values: float) -> float:
    """Python's `min` and `max` would drop a NaN or keep it, by its position."""
    return math.nan if any(map(math.isnan, values)) else choose(values)


def _differ(left: object, right: object) -> bool:
    """False for a missing value, like every other comparison. Only NaN differs from itself."""
    return left != right and left == left and right == right


def _among(world: WorldView, ids: Mapping[str, None], type: str) -> list[Entity]:
    return [entity for entity in map(world.entity, ids) if type in entity.classes]


@lru_cache(maxsize=1024)
def _compiled(source: str) -> Any:
    """Expressions of one form share their source, whatever their names and constants."""
    helpers = _multiply, _divide, _extreme, _differ, _among
    return eval(source, {"nan": math.nan} | {helper.__name__.lstrip("_"): helper for helper in helpers})
