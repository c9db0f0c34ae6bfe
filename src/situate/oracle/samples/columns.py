"""Reads values and conditions at all instants of a row, as arrays, with just the results that the matcher has.

Place 0 of an array is the state before the row, and place i + 1 its instant i. What the row does not move is no array,
but one value, which the matcher reads. So only arithmetic, distances and logic have a second reading here. Anything
else that moves is `Unreadable`, and so is a value that is missing or that a float cannot hold exactly.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, reduce
from itertools import islice, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from situate.base.units import unit_named
from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.oracle.changes import Binding, is_fixed_without, reads_of
from situate.oracle.samples.row import Row, Series
from situate.semantics.matcher import compile_search, evaluate
from situate.semantics.world import Entity, World

MOST_BINDINGS = 256
"""Of one fragment. With more, it is cheaper to look at those that each instant touches."""
_EXACT = 2.0**53  # below this, whole numbers are the same as floats

Objects = Mapping[str, Entity]
Values = Any
"""An array, or one value for all instants."""

_ARITHMETIC: dict[str, Callable[..., Values]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "neg": np.negative,
    "abs": np.abs,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
}
_free_objects = lru_cache(maxsize=4096)(e.free_objects)


class Unreadable(Exception):
    """It has to be read at each instant."""


class Samples:
    """The first `count` instants of a row. Read them while the world is as it was before the row."""

    def __init__(self, world: World, row: Row, count: int) -> None:
        self._world = world
        self.instants = range(count)
        self.times = np.rint(np.array(row.seconds[:count]) * 1e6).astype(np.int64)  # in microseconds
        self._each_once = list(range(count + 1))
        self._series = row.series
        self.changed: dict[Entity, set[str]] = {}  # the attributes that have records
        for id, own in row.series.items():
            self.changed[world.entity(id)] = {name for name, series in own.items() if series.instants[0] < count}
        self.attributes: set[str] = set().union(*self.changed.values())
        self._columns: dict[tuple[Entity, str], NDArray[Any]] = {}
        self._values: dict[tuple[Expression, Binding], Values] = {}
        self._turns: dict[Fragment, dict[Binding, list[int]]] = {}

    def moves(self, node: Expression, objects: Objects) -> bool:
        """False if its value is surely the same throughout."""
        reads, names = reads_of((node,), tuple(objects)), _free_objects(node)
        if reads.attributes.isdisjoint(self.attributes):
            return False
        if reads.classes or reads.ids:
            return True
        absent = (name for name in names if not objects[name].present)
        if isinstance(node, e.Compare | e.Related) and any(is_fixed_without(node, name) for name in absent):
            return False
        return any(not reads.attributes.isdisjoint(self.changed.get(objects[name], ())) for name in names)

    def values(self, node: Expression, objects: Objects) -> Values:
        key = node, tuple(self.entity(name, objects) for name in _free_objects(node))
        if key not in self._values:
            self._values[key] = self._read(node, objects)
        return self._values[key]

    def quantity(self, node: Expression, objects: Objects) -> Values:
        """Like `values`, but an attribute keeps its type, and may be missing."""
        if isinstance(node, e.Read):
            return self.column(self.entity(node.owner, objects), node.attribute)
        return self.values(node, objects)

    def entity(self, name: str, objects: Objects) -> Entity:
        return objects.get(name) or self._world.entity(name)

    def candidates(self, fragment: Fragment, objects: Objects) -> Iterator[dict[str, Entity]]:
        """The objects with each binding that meets those of the fragment's conditions which the row cannot move."""
        conditions = e.conjuncts(e.And(fragment.conditions))
        still = tuple(one for one in conditions if reads_of((one,)).attributes.isdisjoint(self.attributes))
        return self._bindings(Fragment(fragment.variables, still), objects)

    def all_bindings(self, fragment: Fragment, objects: Objects) -> Iterator[dict[str, Entity]]:
        """The objects with each binding of the fragment's variables, whatever its conditions."""
        return self._bindings(Fragment(fragment.variables), objects)

    def turns(self, fragment: Fragment) -> dict[Binding, list[int]]:
        """The instants at which each binding begins or ceases to match, if it has any."""
        if fragment not in self._turns:
            condition, turns = e.And(fragment.conditions), {}
            if not reads_of(fragment.conditions).attributes.isdisjoint(self.attributes):
                for objects in self.candidates(fragment, {}):
                    holds = np.atleast_1d(self.values(condition, objects))
                    if instants := np.flatnonzero(holds[1:] != holds[:-1]).tolist():
                        turns[tuple(objects.values())] = instants
            self._turns[fragment] = turns
        return self._turns[fragment]

    def all_turns(self, fragment: Fragment) -> set[int]:
        return set().union(*self.turns(fragment).values())

    def first_change(self, entity: Entity, attribute: str) -> list[int]:
        """The first instant with another value, if there is one. The attribute has to be among the `changed`."""
        column = self.column(entity, attribute)
        return list(np.flatnonzero(column[1:] != column[0])[:1].tolist())

    def column(self, entity: Entity, attribute: str) -> Values:
        if attribute not in self.changed.get(entity, ()):
            return entity.values.get(attribute, math.nan)
        if (entity, attribute) not in self._columns:
            series = self._series[entity.id][attribute]
            self._columns[entity, attribute] = self._filled(series, entity.values[attribute])
        return self._columns[entity, attribute]

    def listed(self, values: Values) -> list[Any]:
        return list(np.broadcast_to(values, len(self.instants) + 1).tolist())

    @property
    def was_read(self) -> bool:
        return bool(self._columns)

    def _filled(self, series: Series, before: object) -> NDArray[Any]:
        _, _, given, instants = series
        values = np.fromiter([before, *given], np.float64 if type(before) is float else object, len(given) + 1)
        count = len(self.instants)
        if instants[: count + 1] == self._each_once:
            return values[: count + 1]
        return values[np.fromiter(instants, np.int64, len(instants)).searchsorted(np.arange(-1, count), "right")]

    def _bindings(self, fragment: Fragment, objects: Objects) -> Iterator[dict[str, Entity]]:
        search = compile_search(fragment, tuple(objects))
        found = list(islice(search(self._world, *objects.values()), MOST_BINDINGS + 1))
        if len(found) > MOST_BINDINGS:
            raise Unreadable
        names = [variable.name for variable in fragment.variables]
        return ({**objects, **dict(zip(names, binding, strict=True))} for binding in found)

    def _read(self, node: Expression, objects: Objects) -> Values:
        if isinstance(node, e.Has) or not self.moves(node, objects):  # no value comes or goes in a row
            return evaluate(self._world, node, objects)
        match node:
            case e.Read():
                return self.quantity(node, objects)
            case e.Measure("distance", names):
                return self._distance(*(self.entity(name, objects) for name in names))
            case e.Converted(operand, unit):
                return unit_named(unit).to_si(self.numbers(operand, objects))
            case e.Arithmetic(word, operands):
                with np.errstate(all="ignore"):  # whoever reads the result refuses what is not finite
                    return _ARITHMETIC[word](*(self.numbers(operand, objects) for operand in operands))
            case e.Compare(word, left, right):
                return e.COMPARATORS[word](self.numbers(left, objects), self.numbers(right, objects))
            case e.Related(_, names, body):
                return all(self.entity(name, objects).present for name in names) and self.values(body, objects)
            case e.Not(operand):
                return np.logical_not(self.values(operand, objects))
            case e.Implies(left, right):
                return self.values(e.Or((e.Not(left), right)), objects)
            case e.And(operands) | e.Or(operands):
                return self._joined(zip(operands, repeat(objects)), every=isinstance(node, e.And))
            case e.Exists(fragment):
                parts = zip(repeat(e.And(fragment.conditions)), self.candidates(fragment, objects))
                return self._joined(parts, every=False)
        raise Unreadable

    def numbers(self, node: Expression, objects: Objects) -> Values:
        """Its values as floats, if they are no texts."""
        values = np.asarray(self.values(node, objects))
        if isinstance(values.flat[0], str):
            return values.astype(object)
        values = values.astype(np.float64, copy=False)
        if not np.abs(values).max() < _EXACT:  # nor is NaN
            raise Unreadable
        return values

    def _joined(self, parts: Iterator[tuple[Expression, Objects]], *, every: bool) -> Values:
        result: Values = every
        for part in parts:
            result = (np.logical_and if every else np.logical_or)(result, self.values(*part))
            if not np.any(result == every):
                return not every
        return result

    def _distance(self, one: Entity, other: Entity) -> Values:
        """numpy's `hypot` may round in another way."""
        offsets = [self.column(other, name) - self.column(one, name) for name in ("x", "y")]
        along, across = map(self.listed, offsets)
        return np.fromiter(map(math.hypot, along, across), np.float64, len(along))
