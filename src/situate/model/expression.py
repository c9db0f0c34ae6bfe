"""The one expression tree that constraints, fragments, properties, criteria and perception rules share.

Objects are referred to by name. A name that no enclosing declaration binds is the id of an object: that is how named
individuals and the spatial conditions of an abstract test refer to theirs. Numbers are in SI units.
"""

from __future__ import annotations

import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from operator import eq, ge, gt, le, lt, ne

from msgspec import Struct
from msgspec.structs import astuple, replace

Value = bool | int | float | str
Comparator = typing.Literal["<", "<=", "==", "!=", ">=", ">"]

COMPARATORS: dict[str, Callable[..., bool]] = {"<": lt, "<=": le, "==": eq, "!=": ne, ">=": ge, ">": gt}
"""Python's own, for values that are there: a missing value makes `!=` true here, and not false."""

MIRRORED: dict[Comparator, Comparator] = {"<": ">", "<=": ">=", "==": "==", "!=": "!=", ">=": "<=", ">": "<"}
"""For the same comparison with its sides swapped."""

NEGATED: dict[Comparator, Comparator] = {"<": ">=", "<=": ">", "==": "!=", "!=": "==", ">=": "<", ">": "<="}
"""For the opposite comparison, provided that both sides have values."""

BUILT_IN_ATTRIBUTES = {"x": "m", "y": "m", "heading": "rad", "speed": "m/s", "length": "m", "width": "m", "height": "m"}
"""The attributes that every object may have, with their units."""

MOTION_ATTRIBUTES = {"turn": "rad/s", "acceleration": "m/s^2"}
"""How fast the heading and the speed change. They can only be read, and an ontology's attribute of the name wins."""

COMMAND = "command."
"""Opens the attributes that hold a driven robot's command as it was given, such as `command.speed`."""

CARRIER = "attached.to"
"""The value of an object that is carried or pushed, with its carrier's id. The two are not in contact."""

MOTION_ANGLE = "motion.angle"
"""The value with the radians from an object's heading to the direction of its speed, to the left. Without it, 0."""

MEASURES = {
    "distance": (2, "m"),
    "gap": (2, "m"),
    "ahead": (2, "m"),
    "lateral": (2, "m"),
    "bearing": (2, "rad"),
    "closingSpeed": (2, "m/s"),
    "timeToCollision": (2, "s"),
    "travelled": (1, "m"),
    "contains": (2, None),
    "sees": (2, None),
    "touches": (2, None),
    "clearance": (1, "m"),
    "reachable": (2, None),
}
"""For each geometric function: how many objects it takes, and its unit, or None for a truth value."""


NESTING_LIMIT = 80
"""Levels of one expression. The matcher's Python source nests as deeply, and Python refuses 200."""


class Node(Struct, frozen=True, cache_hash=True, omit_defaults=True, tag_field="node", tag=str.lower):
    """Stored tests hold these, tagged by their classes' names: renaming a class or a field changes that format."""


class Constant(Node, frozen=True):
    value: Value
    text: str = ""  # as it was written, with its unit

    # To Python 1, 1.0 and True are equal, so a cache of compiled expressions would hand out one for the other.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and type(self.value) is type(other.value) and astuple(self) == astuple(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.value)


class Range(Node, frozen=True):
    """A number in an event, for which each scene draws a value. `ranges.py` puts that in before it is read."""

    low: float
    high: float
    text: str = ""  # as it was written, with its units
    whole: bool = False  # only whole numbers are drawn


class Remembered(Node, frozen=True):
    """A value named by `let`, or taken from a message's argument."""

    name: str


class Read(Node, frozen=True):
    """`owner.attribute`, in the unit in which it is stored."""

    owner: str
    attribute: str


class Converted(Node, frozen=True):
    """A number that is stored in `unit`, as SI."""

    operand: Expression
    unit: str


class Measure(Node, frozen=True):
    """One of `MEASURES`."""

    name: str
    objects: tuple[str, ...]


class Arithmetic(Node, frozen=True):
    """`+ - * /` take two operands, `neg` and `abs` one, `min` and `max` two or more."""

    operator: typing.Literal["+", "-", "*", "/", "neg", "abs", "min", "max"]
    operands: tuple[Expression, ...]


class Choice(Node, frozen=True):
    """`if condition then one else other`."""

    condition: Expression
    one: Expression
    other: Expression


class Compare(Node, frozen=True):
    """False when either side reads an absent object or a missing value."""

    operator: Comparator
    left: Expression
    right: Expression


class Same(Node, frozen=True):
    """`a == b` between objects, present or not."""

    objects: tuple[str, str]


class Present(Node, frozen=True):
    owner: str


class Has(Node, frozen=True):
    owner: str
    attribute: str


class IsA(Node, frozen=True):
    """The object's class is `type` or, unless `exact`, a subclass. False for an absent object."""

    owner: str
    type: str
    exact: bool = False


class Linked(Node, frozen=True):
    """A reference of the metamodel holds from the first object to the second, as stored or as implied."""

    reference: str
    objects: tuple[str, str]


class Related(Node, frozen=True):
    """A `relation`, with its definition filled in: true when all `objects` are present and `body` holds."""

    name: str
    objects: tuple[str, ...]
    body: Expression


class Not(Node, frozen=True):
    operand: Expression


class And(Node, frozen=True):
    operands: tuple[Expression, ...]


class Or(Node, frozen=True):
    operands: tuple[Expression, ...]


class Implies(Node, frozen=True):
    left: Expression
    right: Expression


class Variable(Struct, frozen=True):
    name: str
    type: str


class Fragment(Struct, frozen=True, cache_hash=True, omit_defaults=True):
    """Variables that stand for distinct, present objects, and conditions on them and on names already in scope."""

    variables: tuple[Variable, ...] = ()
    conditions: tuple[Expression, ...] = ()


class Exists(Node, frozen=True):
    """The fragment's variables range over all objects, those of outer variables too."""

    fragment: Fragment


class Count(Node, frozen=True):
    """The number of ordered bindings."""

    fragment: Fragment


class Argument(Struct, frozen=True, omit_defaults=True):
    """What one parameter of a message must be. `value` is in the parameter's own unit."""

    parameter: str
    object: str | None = None
    value: Expression | None = None


class Occurs(Node, frozen=True):
    """The instant has such a message. Parameters that are not listed may be anything."""

    name: str
    arguments: tuple[Argument, ...] = ()
    sent: bool = False  # at its sending; otherwise an action counts when it is sent, and a message when it arrives
    robot: str | None = None  # the driven robot whose action it is, or to which the message goes


class Temporal(Node, frozen=True):
    """`until` and `since` take two operands, the others one. The closed interval is in microseconds."""

    operator: typing.Literal["always", "eventually", "until", "next", "historically", "once", "since", "previous"]
    operands: tuple[Expression, ...]
    interval: tuple[int, int] | None = None


Expression = (
    Constant | Remembered | Read | Converted | Measure | Arithmetic | Choice | Compare | Same | Present | Has | IsA
    | Linked | Related | Not | And | Or | Implies | Exists | Count | Occurs | Temporal | Range
)  # fmt: skip

TRUE = Constant(True)
FALSE = Constant(False)


def all_of(conditions: Iterable[Expression]) -> Expression:
    operands = tuple(conditions)
    if len(operands) > 1:
        return And(operands)
    return operands[0] if operands else TRUE


def any_of(conditions: Iterable[Expression]) -> Expression:
    operands = tuple(conditions)
    if len(operands) > 1:
        return Or(operands)
    return operands[0] if operands else FALSE


def negate(condition: Expression) -> Expression:
    return condition.operand if isinstance(condition, Not) else Not(condition)


def conjuncts(condition: Expression) -> Iterator[Expression]:
    """The operands of nested `and`s. Any other condition is its own only conjunct."""
    if isinstance(condition, And):
        for operand in condition.operands:
            yield from conjuncts(operand)
    else:
        yield condition


def children(node: Expression) -> tuple[Expression, ...]:
    match node:
        case Converted(operand) | Not(operand) | Related(body=operand):
            return (operand,)
        case Arithmetic() | And() | Or() | Temporal():
            return node.operands
        case Compare() | Implies():
            return node.left, node.right
        case Choice():
            return node.condition, node.one, node.other
        case Exists(fragment) | Count(fragment):
            return fragment.conditions
        case Occurs():
            return tuple(argument.value for argument in node.arguments if argument.value is not None)
    return ()


def map_children(node: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """The node with `change` applied to each of its children."""
    match node:
        case Converted() | Not():
            return replace(node, operand=change(node.operand))
        case Related():
            return replace(node, body=change(node.body))
        case Arithmetic() | And() | Or() | Temporal():
            return replace(node, operands=tuple(map(change, node.operands)))
        case Compare() | Implies():
            return replace(node, left=change(node.left), right=change(node.right))
        case Choice():
            return Choice(change(node.condition), change(node.one), change(node.other))
        case Exists(fragment) | Count(fragment):
            return type(node)(Fragment(fragment.variables, tuple(map(change, fragment.conditions))))
        case Occurs():
            return replace(node, arguments=tuple(_with_changed_value(argument, change) for argument in node.arguments))
    return node


def _with_changed_value(argument: Argument, change: Callable[[Expression], Expression]) -> Argument:
    return argument if argument.value is None else replace(argument, value=change(argument.value))


_LEAVES = frozenset((Constant, Read, Measure, IsA, Present, Has, Same, Linked))
"""Half of all nodes, for which `children` would try each of its cases in vain."""


def walk(node: Expression) -> Iterator[Expression]:
    """The node and everything below it."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        if type(current) not in _LEAVES:
            pending.extend(reversed(children(current)))


def contains(node: Expression, *kinds: type) -> bool:
    """Whether the node, or one below it, is of one of these classes."""
    return any(isinstance(part, kinds) for part in walk(node))


def levels(node: Expression) -> Iterator[list[Expression]]:
    """The node, then its children, then theirs, and so on."""
    level = [node]
    while level:
        yield level
        level = list(chain.from_iterable(map(children, level)))


def own_objects(node: Expression) -> tuple[str, ...]:
    """The objects that the node itself names, its children aside."""
    match node:
        case Read() | Present() | Has() | IsA():
            return (node.owner,)
        case Measure() | Same() | Linked() | Related():
            return node.objects
        case Occurs():
            names = [argument.object for argument in node.arguments]
            return tuple(name for name in (*names, node.robot) if name is not None)
    return ()


@lru_cache(maxsize=4096)  # a run asks it of all the scene's conditions, each time that an object appears
def free_objects(node: Expression) -> tuple[str, ...]:
    """The object names that the expression uses and does not declare, in order of first use."""
    names = dict.fromkeys(own_objects(node))
    for child in children(node):
        names.update(dict.fromkeys(free_objects(child)))
    if isinstance(node, Exists | Count):
        for variable in node.fragment.variables:
            names.pop(variable.name, None)
    return tuple(names)


def rename(node: Expression, names: Mapping[str, str]) -> Expression:
    """The expression with its free object names replaced. Inner variables move out of the way of the new names."""
    if isinstance(node, Exists | Count):
        inner = {name: names.get(name, name) for name in free_objects(node)}
        for variable in node.fragment.variables:
            fresh = variable.name
            while fresh in inner.values():
                fresh += "'"
            inner[variable.name] = fresh
        variables = tuple(Variable(inner[variable.name], variable.type) for variable in node.fragment.variables)
        return type(node)(Fragment(variables, tuple(rename(part, inner) for part in node.fragment.conditions)))
    node = map_children(node, lambda child: rename(child, names))
    match node:
        case Read() | Present() | Has() | IsA():
            return replace(node, owner=names.get(node.owner, node.owner))
        case Measure() | Same() | Linked() | Related():
            return replace(node, objects=tuple(names.get(name, name) for name in node.objects))
        case Occurs():
            arguments = tuple(_with_renamed_object(argument, names) for argument in node.arguments)
            return replace(node, arguments=arguments, robot=node.robot and names.get(node.robot, node.robot))
    return node


def _with_renamed_object(argument: Argument, names: Mapping[str, str]) -> Argument:
    if argument.object is None:
        return argument
    return replace(argument, object=names.get(argument.object, argument.object))


def is_spatial(node: Expression) -> bool:
    """Whether the expression reads geometry or a built-in attribute, which only placement can settle."""
    return any(
        isinstance(part, Measure) or (isinstance(part, Read) and part.attribute in BUILT_IN_ATTRIBUTES)
        for part in walk(node)
    )


def needs_placing(node: Expression) -> bool:
    """Whether its truth may change once the objects are placed: like `is_spatial`, but `has(a.x)` counts too."""
    return any(
        isinstance(part, Measure) or (isinstance(part, Read | Has) and part.attribute in BUILT_IN_ATTRIBUTES)
        for part in walk(node)
    )
