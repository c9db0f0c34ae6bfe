"""The numbers of a scene, each with the rounder ones that could take its place."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from situate.base.units import unit_named
from situate.model.event import Change, Event, Fault, Send
from situate.model.expression import Constant
from situate.model.scene import Scene, SceneObject
from situate.model.specification import Specification

Rounding = Callable[[Scene], Iterator[Scene]]
"""Gives the scene with one number rounded, the roundest first."""

_DEGREES = (90, 45, 15, 1)


def roundings(specification: Specification, scene: Scene, events: Iterable[int]) -> Iterator[Rounding]:
    """Of the events at these indices, then attributes, then poses. Walls, the site and poses on roads are kept."""
    site = {placed.id for placed in specification.site.objects} if specification.site else set()
    movable = [(index, item) for index, item in enumerate(scene.objects) if item.id not in site]
    for index in events:
        for name in "at", "delay", "value", "speed", "by", "duration", "gap":
            if _is_number(getattr(scene.events[index], name, None)):
                yield partial(_round_event, specification, index, name)
        if isinstance(scene.events[index], Send):
            yield from _argument_roundings(specification, scene, index)
    for index, item in movable:
        for name, value in item.values.items():
            if _is_number(value):
                yield partial(_round_value, specification, index, name)
    on_roads = {*specification.site.junction_roles, *specification.site.user_roles} if specification.site else set()
    for index, item in movable:
        if not (item.walled or item.doorway or item.type in on_roads):
            for name in "x", "y", "heading", "length", "width":
                yield partial(_round_pose, specification, index, name)


def rounder(number: float) -> Iterator[float]:
    """0, and then the number to one digit, to the next 5 and to two digits, while that changes it."""
    if not number or not math.isfinite(number):
        return
    power = 10.0 ** math.floor(math.log10(abs(number)))
    steps = (float(f"{round(number / step) * step:.3g}") for step in (10 * power, power, power / 2, power / 10))
    for value in dict.fromkeys((0.0, *steps)):
        if value == number:
            return
        yield round(value) if isinstance(number, int) else value


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _round_event(specification: Specification, index: int, name: str, scene: Scene) -> Iterator[Scene]:
    event: Event = scene.events[index]
    for value in rounder(getattr(event, name)):
        if isinstance(event, Change) and name == "value":
            owner = next(item for item in scene.objects if item.id == event.object)
            if not _allows(specification, owner, event.attribute, value):
                continue
        elif not value and name in ("speed", "by", "duration"):
            continue  # the event would do nothing
        elif isinstance(event, Fault) and name in ("by", "duration") and value > getattr(event, name):
            continue  # a harsher fault may be more than the system has to tolerate
        yield _with_event(scene, index, replace(event, **{name: value}))


def _argument_roundings(specification: Specification, scene: Scene, index: int) -> Iterator[Rounding]:
    """A length stays as it is: it may be a goal's coordinate, and a rounder goal may lie in a wall."""
    send = scene.events[index]
    assert isinstance(send, Send)
    units = {parameter.name: unit_named(parameter.unit) for parameter in specification.signals[send.name].parameters}
    for position, argument in enumerate(send.arguments):
        if units[argument.parameter].dimension == unit_named("m").dimension:
            continue
        if isinstance(argument.value, Constant) and _is_number(argument.value.value):
            yield partial(_round_argument, index, position, argument.value.value)


def _round_argument(index: int, position: int, number: Any, scene: Scene) -> Iterator[Scene]:
    send = scene.events[index]
    assert isinstance(send, Send)
    arguments = list(send.arguments)
    for value in rounder(number):
        arguments[position] = replace(arguments[position], value=Constant(value))
        yield _with_event(scene, index, replace(send, arguments=tuple(arguments)))


def _with_event(scene: Scene, index: int, event: Event) -> Scene:
    return replace(scene, events=(*scene.events[:index], event, *scene.events[index + 1 :]))


def _round_value(specification: Specification, index: int, name: str, scene: Scene) -> Iterator[Scene]:
    item = scene.objects[index]
    for value in rounder(item.values[name]):  # type: ignore[arg-type]
        if _allows(specification, item, name, value):
            yield _with_object(scene, index, replace(item, values=item.values | {name: value}))


def _allows(specification: Specification, item: SceneObject, name: str, value: float) -> bool:
    attribute = specification.metamodel.attributes_of(item.type).get(name)
    if attribute is None:
        return name not in ("length", "width", "height") or value > 0
    least, most = attribute.minimum, attribute.maximum
    return (least is None or value >= least) and (most is None or value <= most)


def _round_pose(specification: Specification, index: int, name: str, scene: Scene) -> Iterator[Scene]:
    item = scene.objects[index]
    number = getattr(item, name)
    shape = specification.shapes.get(item.type)
    if name == "heading":
        values = _rounder_angles(number)
    elif name in ("length", "width"):
        low, high = getattr(shape, name) if shape and not item.points else (number, number)
        values = [value for value in rounder(number) if low <= value <= high]
    else:
        values = list(rounder(number))
    is_diameter = item.shape == "disc" and name in ("length", "width")
    names = ("length", "width") if is_diameter else (name,)
    for value in values:
        yield _with_object(scene, index, replace(item, **dict.fromkeys(names, value)))


def _rounder_angles(angle: float) -> list[float]:
    """0, and then the nearest multiple of each step, while that changes the angle."""
    angles: list[float] = []
    multiples = [math.radians(round(math.degrees(angle) / step) * step) for step in _DEGREES]
    for candidate in dict.fromkeys((0.0, *multiples)):
        if candidate == angle:
            break
        angles.append(candidate)
    return angles


def _with_object(scene: Scene, index: int, item: SceneObject) -> Scene:
    return replace(scene, objects=(*scene.objects[:index], item, *scene.objects[index + 1 :]))
