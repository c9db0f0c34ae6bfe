"""Finds out which details of a minimal scene matter to its failure, by running it with one of them changed.

Shrinking shows which objects and events a failure takes. It cannot take away an object's class, its values, the
robot's place or the time that passes, and so does not show whether those matter. A detail is named only on the evidence
of a fair run: a variation that breaks a constraint or an assumption says nothing.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from situate.model.event import Change
from situate.model.expression import Constant, Value, free_objects
from situate.model.metamodel import Attribute
from situate.model.scene import Scene, SceneObject
from situate.model.specification import Specification
from situate.model.wording import describe
from situate.search.fairness import given_objects, own_events
from situate.search.shrinking.causes import Details
from situate.search.shrinking.retiming import pauses, with_shorter

Outcomes = Callable[[Iterable[Scene]], Iterator[bool]]
"""Runs the scenes as they are asked for. Says of each that is fair whether it still fails."""

_LONG_WAIT = 10.0
"""Seconds. Most failures need some pause, and naming each would part causes that are one."""
_MOST_OTHERS = 3
"""Classes, or values of an enumeration, that are tried in place of one."""
_HIGH_VALUES = (1000, 100, 10, 1)
"""For an attribute without a maximum. The first that the constraints allow is taken."""


def details_of(specification: Specification, scene: Scene, until: float | None, outcomes: Outcomes) -> Details:
    """`until` is when the test ends, or None if it may not be shortened."""
    given = given_objects(specification, scene)
    site = {placed.id for placed in specification.site.objects} if specification.site else set()
    free = [item for item in scene.objects if item.id not in site]
    wider, conditions = {}, []
    for item in free:
        if item.id not in given and (parent := _wider_class(specification, scene, item, outcomes)):
            wider[item.id] = parent
    for item in free:
        for words in _telling_values(specification, scene, item, outcomes):
            conditions.append(f"{wider.get(item.id, item.type)}.{words}")
    # Beside other objects, a robot's place matters nearly always: it has to meet them.
    for item in free:
        if item.id == scene.subject and len(given) == len(scene.objects) and _mends(outcomes, _moved(scene, item)):
            conditions.append(f"where {item.type} starts")
    awaited = [] if until is None else list(_awaited_events(specification, scene, until, outcomes))
    return Details(wider, awaited, tuple(sorted(set(conditions))))


def _mends(outcomes: Outcomes, scenes: Iterable[Scene], most: int | None = None) -> bool:
    """Whether the failure is gone in one of the first few that are fair."""
    return not all(islice(outcomes(scenes), most))


def _wider_class(specification: Specification, scene: Scene, item: SceneObject, outcomes: Outcomes) -> str | None:
    """A parent of the object's class, if it fails alike with the other classes below that."""
    metamodel = specification.metamodel
    if item.id in metamodel.individuals or item.id in scene.subjects:
        return None
    ends = [metamodel.references[link.relation].domain for link in scene.links if link.source == item.id]
    ends += [metamodel.references[link.relation].range for link in scene.links if link.target == item.id]
    for parent in metamodel.classes[item.type].parents:
        others = [
            name
            for name in metamodel.concrete(parent)
            if name != item.type
            and metamodel.classes[name].definition is None
            and metamodel.attributes_of(name) == metamodel.attributes_of(item.type)
            and all(metamodel.is_a(name, *end) for end in ends)
        ]
        scenes = (_with(scene, replace(item, type=name)) for name in others[:_MOST_OTHERS])
        failing = list(outcomes(scenes))
        if failing and all(failing):
            return parent
    return None


def _telling_values(specification: Specification, scene: Scene, item: SceneObject, outcomes: Outcomes) -> Iterator[str]:
    """The object's attributes that must start as they do. One that an event changes is in the cause already."""
    metamodel = specification.metamodel
    changed = {event.attribute for event in scene.events if isinstance(event, Change) and event.object == item.id}
    stated = metamodel.individuals[item.id].values if item.id in metamodel.individuals else {}
    for name, attribute in metamodel.attributes_of(item.type).items():
        if name not in item.values or name in changed or name in stated:
            continue
        for words, values, most in _other_values(specification, attribute, item.values[name]):
            scenes = [_with(scene, replace(item, values=item.values | {name: value})) for value in values]
            if _mends(outcomes, scenes, most):
                yield f"{name} is {words}"
                break


def _other_values(
    specification: Specification, attribute: Attribute, value: Value
) -> Iterator[tuple[str, list[Value], int]]:
    """What the value is called if the failure is gone with one of some others; those; and how many of them to try."""
    if isinstance(value, bool):
        yield describe(Constant(value)), [not value], 1
    elif isinstance(value, str):
        listed = specification.metamodel.enumerations[attribute.enumeration].values if attribute.enumeration else ()
        yield describe(Constant(value)), [other for other in listed if other != value], _MOST_OTHERS
    else:
        number = type(value)
        low = attribute.numbers or [0 if attribute.minimum is None else attribute.minimum]
        high = attribute.numbers or (_HIGH_VALUES if attribute.maximum is None else [attribute.maximum])
        yield "high", [number(other) for other in sorted(low) if other < value], 1
        yield "low", [number(other) for other in sorted(high, reverse=True) if other > value], 1


def _moved(scene: Scene, item: SceneObject) -> Iterator[Scene]:
    """To the origin, and turned about. The test's own conditions may pin it, so those are left out."""
    free = replace(scene, spatial=tuple(one for one in scene.spatial if item.id not in free_objects(one)))
    if item.x or item.y:
        yield _with(free, replace(item, x=0.0, y=0.0))
    yield _with(free, replace(item, heading=math.remainder(item.heading + math.pi, math.tau)))


def _awaited_events(specification: Specification, scene: Scene, until: float, outcomes: Outcomes) -> Iterator[int]:
    own = own_events(specification, scene)
    for begin, end in pauses(scene, own):
        if end - begin >= _LONG_WAIT and _mends(outcomes, with_shorter(scene, (begin, end), until), 1):
            yield next(index for index in own if scene.events[index].at == end)


def _with(scene: Scene, item: SceneObject) -> Scene:
    return replace(scene, objects=tuple(item if one.id == item.id else one for one in scene.objects))
