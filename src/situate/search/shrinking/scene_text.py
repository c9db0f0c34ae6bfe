"""Writes a scene as a `test` in the scenario language.

The language cannot say all that a scene can, such as a seed, or an event that follows any but the one before it. So
whoever offers such a text to a user runs it first: see `written_tests.py`.
"""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from situate.base.units import unit_named
from situate.model import event as ev
from situate.model import expression as e
from situate.model.event import Event
from situate.model.expression import BUILT_IN_ATTRIBUTES, Expression, Value
from situate.model.scene import Scene, SceneObject
from situate.model.specification import Specification
from situate.model.wording import describe, describe_effect
from situate.search.fairness import given_events
from situate.simulate.job import earliest_times

Pose = tuple[float, float, float]


@dataclass(frozen=True, kw_only=True)
class Heading:
    name: str
    title: str
    expect: str | None
    seconds: float


def text_of(specification: Specification, scene: Scene, heading: Heading, seen: Mapping[str, Pose] | None) -> str:
    """With `seen`, objects appear where a run has shown them, and walks end where they were planned to.

    Without it, both are left to their conditions, as they are in the scene.
    """
    lines = [f"  {line}\n" for line in _TestWriter(specification, scene, seen).lines()]
    title = json.dumps(heading.title, ensure_ascii=False)
    opening = f"test {_name(heading.name)} {title} for {heading.seconds:g} s"
    if heading.expect:
        opening += f" expect {_name(heading.expect)}"
    return f"{opening} {{\n{''.join(lines)}}}\n"


def _name(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d]\w*", name) else f"`{name}`"


def _quantity(value: float, unit: str) -> str:
    return f"{value + 0.0:.10g} {unit}".strip()  # with no negative zero


def _literal(value: Value, unit: str) -> e.Constant:
    """A value that is held in this unit, with the text for it."""
    return e.Constant(value) if isinstance(value, bool | str) else e.Constant(value, _quantity(value, unit))


class _TestWriter:
    def __init__(self, specification: Specification, scene: Scene, seen: Mapping[str, Pose] | None) -> None:
        self._specification, self._scene, self._seen = specification, scene, seen
        self._types = {item.id: item.type for item in scene.objects}
        self._names = {id: _name(id) for id in self._types}
        base = specification.base.fragment if specification.base else e.Fragment()
        self._base_types = {variable.name: variable.type for variable in base.variables}
        self._base_conditions = base.conditions
        self._site = {placed.id: placed for placed in specification.site.objects} if specification.site else {}

    def lines(self) -> Iterator[str]:
        # The subject comes first, as the first robot of a test is taken for it.
        for item in sorted(self._scene.objects, key=lambda item: item.id != self._scene.subject):
            if facts := [*self._identity(item), *self._place(item), *self._values(item)]:
                yield "; ".join(facts)
        for link in self._scene.links:
            if not {link.source, link.target} <= self._site.keys():
                yield f"{_name(link.source)} {_name(link.relation)} {_name(link.target)}"
        for driver in self._scene.drivers:
            yield f"drive {_name(driver.robot)}" + (f" by {json.dumps(driver.sut)}" if driver.sut else "")
        yield from self._events()

    def _identity(self, item: SceneObject) -> Iterator[str]:
        metamodel, name = self._specification.metamodel, _name(item.id)
        if item.id in metamodel.individuals:
            if item.id not in self._site:
                yield f"present({name})"
            return
        if self._base_types.get(item.id) != item.type:
            yield f"{name}: {_name(item.type)}"
        for below in metamodel.descendants(item.type):
            element = metamodel.classes[below]
            if item.type in element.parents and element.definition is None:
                yield f"not {name} is {_name(below)}"

    def _place(self, item: SceneObject) -> Iterator[str]:
        if item.id in self._site:
            return
        name, is_late = _name(item.id), item.id in ev.late_objects(self._scene.events)
        appears = any(isinstance(event, ev.Appear) and event.object == item.id for event in self._scene.events)
        if appears and self._seen is None:  # its conditions say where, each time that it does
            own = (condition for condition in self._scene.spatial if item.id in e.free_objects(condition))
            yield from (describe(self._with_units(condition)) for condition in own)
        if not is_late or self._seen is not None:
            x, y, heading = (self._seen or {}).get(item.id, (item.x, item.y, item.heading))
            pose = {"x": _quantity(x, "m"), "y": _quantity(y, "m"), "heading": _quantity(math.degrees(heading), "deg")}
            free = {part: text for part, text in pose.items() if not self._is_fixed_by_base(item.id, part)}
            if free == pose:
                yield f"{name} at ({', '.join(pose.values())})"
            else:
                yield from (f"{name}.{part} == {text}" for part, text in free.items())
        shape = self._specification.shapes.get(item.type)
        for size in ("length",) if item.shape == "disc" else ("length", "width"):
            low, high = getattr(shape, size) if shape else (0.0, 0.0)
            is_open = low != high or getattr(item, size) != low
            if is_open and not self._is_fixed_by_base(item.id, size):
                yield f"{name}.{size} == {_quantity(getattr(item, size), 'm')}"

    def _is_fixed_by_base(self, id: str, attribute: str) -> bool:
        fixing = (one for one in self._base_conditions if isinstance(one, e.Compare) and one.operator == "==")
        return any(condition.left == e.Read(id, attribute) for condition in fixing)

    def _values(self, item: SceneObject) -> Iterator[str]:
        individual = self._specification.metamodel.individuals.get(item.id)
        for attribute, value in item.values.items():
            is_stated = (individual and attribute in individual.values) or self._is_fixed_by_base(item.id, attribute)
            if not is_stated and (attribute, value) != ("speed", 0):
                literal = _literal(value, self._unit_of(item.id, attribute))
                yield f"{_name(item.id)}.{_name(attribute)} == {describe(literal)}"

    def _unit_of(self, id: str, attribute: str) -> str:
        if attribute in BUILT_IN_ATTRIBUTES:
            return BUILT_IN_ATTRIBUTES[attribute]
        return self._specification.unit_of(self._types[id], attribute) if id in self._types else ""

    def _events(self) -> Iterator[str]:
        """Those that wait for nothing come in the order of their times, each with those that follow it."""
        events, times = self._scene.events, earliest_times(self._scene.events)
        base = self._specification.base.events if self._specification.base else ()
        skipped = len(base) if given_events(self._specification, self._scene) >= set(range(len(base))) else 0
        own = range(skipped, len(events))
        pending = [index for index in own if events[index].after not in own]
        pending.sort(key=lambda index: (events[index].when is not None, times[index]))
        previous = None
        while pending:
            index = pending.pop(0)
            text = f"{self._timing(index, previous)}: {self._effect(index)}"
            yield f"maybe {text}" if events[index].maybe else text
            pending[:0] = [follower for follower in own if events[follower].after == index]
            previous = index

    def _timing(self, index: int, previous: int | None) -> str:
        event = self._scene.events[index]
        # The language can only follow the line above. An earlier line's timing is taken over instead.
        while event.after is not None and event.after != previous:
            before = self._scene.events[event.after]
            delay = event.delay + (before.delay if event.when is None else 0.0)
            event = replace(
                event, after=before.after, at=max(event.at, before.at), delay=delay, when=event.when or before.when
            )
        when = f"when {describe(self._with_units(event.when))}" if event.when else ""
        if event.after is not None:
            return f"after {_quantity(event.delay, 's')} {when}".strip()
        if not when:
            return f"at {_quantity(event.at + event.delay, 's')}"
        start = f"at {_quantity(event.at, 's')} " if event.at else ""
        return f"{start}{when} after {_quantity(event.delay, 's')}" if event.delay else f"{start}{when}"

    def _effect(self, index: int) -> str:
        event: Event = replace(self._scene.events[index], when=None)
        planned = next((walk for walk in self._scene.walks if walk.event == index), None)
        if isinstance(event, ev.Move) and planned and planned.waypoints and self._seen is not None:
            x, y = planned.waypoints[-1]
            pace = f" at {_quantity(event.speed, 'm/s')}" if event.speed else ""
            return f"move {_name(event.object)}{pace} to ({_quantity(x, 'm')}, {_quantity(y, 'm')})"
        match event:
            case ev.Change():
                value = event.value if isinstance(event.value, e.Node) else e.Constant(event.value)
                event = replace(event, value=self._held_in(value, self._unit_of(event.object, event.attribute)))
            case ev.Send():
                units = {one.name: one.unit for one in self._specification.signals[event.name].parameters}
                arguments = (
                    replace(one, value=one.value and self._held_in(one.value, units[one.parameter]))
                    for one in event.arguments
                )
                only_robot = None if len(self._scene.subjects) == 1 else event.receiver
                event = replace(event, arguments=tuple(arguments), receiver=only_robot)
            case ev.MoveBy() | ev.Patrol():
                event = ev.map_expressions(event, lambda length: self._held_in(length, "m"))
            case ev.Move():
                event = ev.map_expressions(event, self._measured)
        return describe_effect(ev.rename_event(event, self._names))

    def _held_in(self, value: Expression, unit: str) -> Expression:
        """An expression whose value is held in this unit, as it would be written."""
        match value:
            case e.Constant(number, ""):
                return _literal(number, unit)
            case e.Arithmetic("/", (written, e.Constant(text=text))) if text == f"1 {unit}":  # the checker's conversion
                return self._measured(written)
        return self._measured(value)

    def _with_units(self, condition: Expression) -> Expression:
        return e.rename(self._measured(condition), self._names)

    def _measured(self, node: Expression) -> Expression:
        """A number that the generator or a range has put in has no text. It gets the unit of what it stands beside."""
        node = e.map_children(node, self._measured)
        if not (isinstance(node, e.Compare) or (isinstance(node, e.Arithmetic) and node.operator not in "*/")):
            return node
        unit = next(filter(None, map(self._unit_for, e.children(node))), "")

        def written(operand: Expression) -> Expression:
            if isinstance(operand, e.Constant) and not operand.text and not isinstance(operand.value, bool | str):
                return _literal(unit_named(unit).from_si(operand.value), unit)
            return operand

        return e.map_children(node, written)

    def _unit_for(self, node: Expression) -> str:
        match node:
            case e.Converted():
                return node.unit
            case e.Read():
                return self._unit_of(node.owner, node.attribute) or e.MOTION_ATTRIBUTES.get(node.attribute, "")
            case e.Measure():
                return e.MEASURES[node.name][1] or ""
            case e.Arithmetic() if node.operator != "/":
                return next(filter(None, map(self._unit_for, node.operands)), "")
        return ""
