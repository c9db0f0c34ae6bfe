"""What a test leaves open besides placement: attribute values, and the pauses between generated events.

Each becomes a parameter from 0 to 1. An attribute may take only values for which every comparison in the model comes
out as it does in the test. So a number moves between the nearest constants that it is compared with. An attribute that
is used in any other way, as in a sum, stays as it is, since nothing cheap tells what a change would do. A pause is
stretched or shortened, which keeps the events in their order.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy
from msgspec import Struct
from msgspec.structs import astuple, replace

from situate.base.units import unit_named
from situate.model import expression as e
from situate.model.context import AbstractTest, ContextObject
from situate.model.expression import Value
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.simulate.job import earliest_times

_STEPS = 1000
"""Into which the range of a number is divided."""
_STRETCH = 2
"""A pause may be so many times as long, or as short."""


def time_name(event: int) -> str:
    """Of the parameter for the pause before the event at this index."""
    return f"events.{event}.time"


class OpenParameters:
    """Every comparison of a value stays true or false as it is, and the events stay in their order.

    So the test's conditions hold, it breaks the same constraints, and its placements remain valid.
    """

    def __init__(self, specification: Specification, test: AbstractTest) -> None:
        self._choices = dict(_open_values(specification, test))
        self._start = max(earliest_times(specification.base.events if specification.base else ()), default=0.0)
        firsts: dict[float, int] = {}  # events at one time move together, and go by the first of them
        for index, time in enumerate(earliest_times(test.events)):
            firsts.setdefault(round(time, 6), index)
        # The times of a written test, and those of the base scene, are their author's choice.
        later = sorted(time for time in firsts if time > self._start) if test.name is None else []
        self._times = {time_name(firsts[time]): time for time in later}
        values: dict[str, Value] = {}
        for item in test.objects:
            values |= {f"{item.id}.{name}": value for name, value in item.values.items()}
        # Each choice has an equal part of the way from 0 to 1, and the test's own lies in the middle of its part.
        self.shares = {name: (own.index(values[name]) + 0.5) / len(own) for name, own in self._choices.items()}
        """The parameters, each from 0 to 1, as the test has them."""
        self.shares |= dict.fromkeys(self._times, 0.5)

    def apply(self, scene: Scene, shares: Mapping[str, float]) -> Scene:
        """`scene` is a placement of the test, and `shares` has a number for each parameter."""
        chosen = {name: own[min(int(shares[name] * len(own)), len(own) - 1)] for name, own in self._choices.items()}
        objects = []
        for item in scene.objects:
            values = {name: chosen.get(f"{item.id}.{name}", old) for name, old in item.values.items()}
            objects.append(replace(item, values=values))
        scene = replace(scene, objects=tuple(objects), parameters={**scene.parameters, **shares})
        return self._retimed(scene, shares) if self._times else scene

    def _retimed(self, scene: Scene, shares: Mapping[str, float]) -> Scene:
        old = [self._start, *self._times.values()]
        # A share of 0.5 leaves its pause as it is, while 0 divides it by the stretch and 1 multiplies it.
        factors = (_STRETCH ** (2 * shares[name] - 1) for name in self._times)
        pauses = ((end - start) * factor for (start, end), factor in zip(pairwise(old), factors, strict=True))
        new = list(accumulate(pauses, initial=self._start))

        def moved(time: float) -> float:
            return time if time <= self._start else round(float(numpy.interp(time, old, new)), 3)

        events = tuple(
            replace(event, at=moved(event.at), delay=round(moved(time) - moved(time - event.delay), 6))
            for event, time in zip(scene.events, earliest_times(scene.events), strict=True)
        )
        until = scene.until
        if until:  # a longer run of events must not be cut off
            until = round(until + max(0.0, new[-1] - old[-1]), 3)
        return replace(scene, events=events, until=until)


class _Use(NamedTuple):
    """A place where the model reads an attribute."""

    read: e.Read
    types: frozenset[str]  # of the variable; none for an object's id
    operator: str | None = None  # none where it is not simply compared with a constant
    bound: Value = 0


def _open_values(specification: Specification, test: AbstractTest) -> Iterator[tuple[str, list[Value]]]:
    """A written test's own range for a value may cross what requirements compare it with. No other range does.

    Otherwise a search would report scenes in which the test itself violates a property from the start.
    """
    name = test.name
    metamodel = specification.metamodel
    ids = {item.id for item in test.objects}
    if name is not None and name not in specification.tests:  # an .xmi file, which states values and no ranges
        return
    settings = filter(None, (specification.base, specification.tests.get(name or "")))
    stated = _uses(chain.from_iterable(setting.fragment.conditions for setting in settings))
    missions = [specification.missions[one.mission].fragment for one in test.assignments if name is None]
    constraining = _uses(
        (*specification.constraints.values(), *test.spatial, *test.events, *missions, *test.assignments)
    )
    judging = _uses(
        (*specification.requirements.values(), *specification.criteria.values(), *specification.perceptions)
    )
    for attribute, uses in _uses((*specification.assumptions.values(), *specification.state_shapes.values())).items():
        constraining[attribute] += uses

    def may_read(use: _Use, item: ContextObject) -> bool:
        if use.read.owner == item.id:
            return True
        if use.types:
            return metamodel.is_a(item.type, *use.types)
        return use.read.owner not in ids  # a name of unknown class may stand for any object

    for item in test.objects:
        if item.id in metamodel.individuals:  # the ontology has fixed its values
            continue
        for attribute in item.values:
            own = [use for use in stated[attribute] if may_read(use, item)]
            uses = own + [use for use in constraining[attribute] if may_read(use, item)]
            has_written_range = bool(own and name)
            if not has_written_range:
                uses += [use for use in judging[attribute] if may_read(use, item)]
            choices = _choices(specification, item, attribute, uses)
            if len(choices) > 1:
                yield f"{item.id}.{attribute}", choices


def _choices(specification: Specification, item: ContextObject, name: str, uses: list[_Use]) -> list[Value]:
    """The values for which every use comes out as it does for the present one."""
    metamodel = specification.metamodel
    value = item.values[name]
    attribute = metamodel.attributes_of(item.type).get(name)
    unit = unit_named(specification.unit_of(item.type, name))
    if attribute is None or any(use.operator is None for use in uses):
        return [value]

    def truths(candidate: Value) -> list[bool]:
        read = candidate if isinstance(candidate, str) else unit.to_si(candidate)
        return [e.COMPARATORS[str(use.operator)](read, use.bound) for use in uses]

    candidates: Iterable[Value]
    if isinstance(value, bool):
        candidates = False, True
    elif isinstance(value, str):
        candidates = metamodel.enumerations[attribute.enumeration].values if attribute.enumeration else ()
    else:
        edges = [unit.from_si(float(use.bound)) for use in uses]
        least, most = attribute.minimum, attribute.maximum
        if least is not None and least >= 0:  # the other bounds of datatypes say only how many bits they have
            edges.append(least)
        low = -math.inf if least is None else least
        high = math.inf if most is None else most
        numbers = (number for number in _around(value, edges) if low <= number <= high)
        candidates = map(round, numbers) if attribute.type == "integer" else numbers
    present = truths(value)
    return sorted({value, *(candidate for candidate in candidates if truths(candidate) == present)})


def _around(value: float, edges: list[float]) -> Iterator[float]:
    """Numbers up to the next edges. A value that is an edge itself has a range on each side."""
    for low, high in pairwise(sorted({float(f"{edge:.12g}") for edge in edges})):
        if low <= value <= high:
            yield from (float(f"{number:.12g}") for number in numpy.linspace(low, high, _STEPS + 1))


def _uses(declarations: Iterable[object]) -> dict[str, list[_Use]]:
    """By attribute."""
    found = defaultdict[str, list[_Use]](list)
    for declaration in declarations:
        parts = list(_parts(declaration))
        variables = [part for part in parts if isinstance(part, e.Variable)]
        uses = [part for part in parts if isinstance(part, _Use)]
        for use in uses:
            types = frozenset(variable.type for variable in variables if variable.name == use.read.owner)
            found[use.read.attribute].append(use._replace(types=types))
    return found


def _parts(node: object) -> Iterator[e.Variable | _Use]:
    """The variables and the uses anywhere in a declaration, such as in the steps of a scenario."""
    match node:
        case e.Variable():
            yield node
        case e.Compare(comparator, e.Constant() as left, e.Read() | e.Converted(e.Read()) as right):
            yield from _parts(e.Compare(e.MIRRORED[comparator], right, left))
        case e.Compare(comparator, (e.Read() as read) | e.Converted(e.Read() as read), e.Constant(bound)):
            yield _Use(read, frozenset(), comparator, bound)
        case e.Read():
            yield _Use(node, frozenset())
        case tuple():
            for inner in node:
                yield from _parts(inner)
        case Struct():
            yield from _parts(astuple(node))
        case _ if is_dataclass(node):
            yield from _parts(tuple(getattr(node, field.name) for field in fields(node)))
