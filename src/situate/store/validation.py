"""Checks a test or a scene that was read from a file, which may be older than the model, or edited."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from situate.base.diagnostic import InputError
from situate.base.units import parse_unit
from situate.model import event as ev
from situate.model import expression as e
from situate.model.context import AbstractTest, ContextLink
from situate.model.expression import BUILT_IN_ATTRIBUTES, Expression
from situate.model.metamodel import ROOT
from situate.model.scene import Scene, SceneObject
from situate.model.specification import Specification
from situate.model.trace import TRACE_VERSION, Appeared, Header
from situate.oracle.fields import BadRecord
from situate.oracle.replay import Replay
from situate.store.documents import read_json

Stored = TypeVar("Stored", Scene, AbstractTest)

TEST_LIMIT = 100_000_000
"""Bytes of a `context.json` or a `scene.json`."""
MAGNITUDE_LIMIT = 1e9
"""Of a time in seconds, or of a built-in attribute in SI units."""
DEPTH_LIMIT = e.NESTING_LIMIT + 10
"""Levels of a condition. The generator wraps some round what was written."""

_AMOUNTS = ("at", "delay", "by", "duration", "speed", "gap")
"""The fields of any event that hold a time, a length or the like."""
_OPERANDS = {"+": 2, "-": 2, "*": 2, "/": 2, "neg": 1, "abs": 1}


def read_valid(path: Path, kind: type[Stored], specification: Specification) -> Stored:
    stored = read_json(path, kind, TEST_LIMIT)
    require_valid(stored, specification, path)
    return stored


def require_valid(stored: Scene | AbstractTest, specification: Specification, path: Path) -> None:
    problem = next(problems_of(stored, specification), None)
    if problem:
        raise InputError.at(path, problem, "if the model has changed, make the tests again with 'situate generate'")


def problems_of(stored: Scene | AbstractTest, specification: Specification) -> Iterator[str]:
    """What is wrong with it. Each check relies on those before it, so take only the first."""
    ids = {item.id for item in stored.objects}
    if len(ids) < len(stored.objects):
        yield "two objects have the same id"
    if isinstance(stored, Scene) and specification.subject and not stored.subjects:
        yield f"the scene has no subject, where the model asks for a {specification.subject}"
    yield from _unknown_names(stored, specification)
    yield from _bad_roles(stored, specification)
    yield from _bad_values(stored, specification)
    if isinstance(stored, Scene):
        yield from _bad_geometry(stored)
    yield from _bad_times(stored)
    for index, event in enumerate(stored.events):
        yield from (f"event {index + 1}: {problem}" for problem in _bad_event(event, stored, specification))
    objects = {*ids, *specification.metamodel.individuals}
    for condition in _conditions(stored):
        if sum(1 for _ in e.levels(condition)) > DEPTH_LIMIT:
            yield f"a condition is nested deeper than the limit of {DEPTH_LIMIT}"
        yield from (f"there is no object '{name}'" for name in e.free_objects(condition) if name not in objects)
        yield from filter(None, (_bad_node(node, specification) for node in e.walk(condition)))


def _unknown_names(stored: Scene | AbstractTest, specification: Specification) -> Iterator[str]:
    metamodel, events = specification.metamodel, stored.events
    links: list[ContextLink | ev.Link | ev.Unlink] = [*stored.links]
    links += (event for event in events if isinstance(event, ev.Link | ev.Unlink))
    named: list[str | None] = [*stored.subjects]
    for event in events:
        named += [getattr(event, field, None) for field in ("object", "target", "carrier", "robot")]
        named += [stop for stop in getattr(event, "stops", ()) if isinstance(stop, str)]
    named += [end for link in links for end in (link.source, link.target)]
    signals = [event.name for event in events if isinstance(event, ev.Send)]
    signals += [event.name for event in events if isinstance(event, ev.Fault) and event.channel == "signal"]
    for kind, names, known in (
        ("object", (name for name in named if name is not None), {item.id for item in stored.objects}),
        ("class", (item.type for item in stored.objects if item.type != ROOT), metamodel.classes),
        ("object property", (link.relation for link in links), metamodel.references),
        ("message", signals, specification.signals),
        ("requirement", stored.expect, specification.requirements),
    ):
        yield from (f"there is no {kind} '{name}'" for name in names if name not in known)


def _bad_roles(stored: Scene | AbstractTest, specification: Specification) -> Iterator[str]:
    types, subjects = {item.id: item.type for item in stored.objects}, stored.subjects
    if stored.drivers and stored.subject is None:
        yield "there are further driven robots, but no subject"
    for robot in (driver.robot for driver in stored.drivers):
        if subjects.count(robot) > 1:
            yield f"{robot} is driven twice"
        if not specification.subject or not specification.metamodel.is_a(types[robot], specification.subject):
            yield f"{robot} is driven, but is not of the subject's class"
    for assignment in stored.assignments:
        if assignment.robot not in subjects:
            yield f"'{assignment.robot}' has the mission {assignment.mission}, but is no driven robot"


def _bad_event(event: ev.Event, stored: Scene | AbstractTest, specification: Specification) -> Iterator[str]:
    nodes = [node for expression in ev.expressions_of(event) for node in e.walk(expression)]
    if isinstance(stored, Scene) and (event.highest or any(isinstance(node, e.Range) for node in nodes)):
        yield "a scene has no ranges, but a value that is drawn from each"
    for name, highest in event.highest:
        lowest = getattr(event, name, None) if name in (*_AMOUNTS, "share") else None
        if lowest is None or not lowest <= highest <= (1 if name == "share" else MAGNITUDE_LIMIT):
            yield f"'highest' has no range for '{name}'"
    if isinstance(event, ev.Fault):
        yield from _bad_fault(event, stored)
    elif isinstance(event, ev.Patrol) and not event.stops:
        yield "a patrol needs a stop"
    elif isinstance(event, ev.Change):
        type = next(item.type for item in stored.objects if item.id == event.object)
        if specification.is_output(type, event.attribute):
            yield f"{event.object}.{event.attribute} is an output, which only a controller sets"


def _bad_fault(fault: ev.Fault, stored: Scene | AbstractTest) -> Iterator[str]:
    if not 0 <= fault.share <= 1:
        yield "'share' must be from 0 to 1"
    if fault.robot is not None and fault.robot not in stored.subjects:
        yield f"a fault hits {fault.robot}, which is not driven"
    if fault.channel == "sensor" and not fault.name:
        yield "a sensor's fault needs its name"
    is_signal = fault.channel == "signal"
    if isinstance(fault, ev.Freeze | ev.Disturb if is_signal else ev.Repeat):
        yield f"'{type(fault).__name__.lower()}' cannot hit a {fault.channel}"
    if isinstance(fault, ev.Disturb) and parse_unit(fault.unit) is None:
        yield f"there is no unit '{fault.unit}'"


def _bad_values(stored: Scene | AbstractTest, specification: Specification) -> Iterator[str]:
    """By the rules for a trace, in which they will stand."""
    stated = [(one.id, one.attributes() if isinstance(one, SceneObject) else one.values) for one in stored.objects]
    for event in stored.events:
        if isinstance(event, ev.Change) and not isinstance(event.value, e.Node):
            stated.append((event.object, {event.attribute: event.value}))
    types, replay = {item.id: item.type for item in stored.objects}, Replay(specification)
    replay.begin(Header(version=TRACE_VERSION, si=True))
    for id, values in stated:
        try:
            replay.restructure(Appeared(0.0, id, types[id], {**values}))
            replay.world.disappear(id)
        except BadRecord as refusal:
            yield "; ".join(filter(None, refusal.args))
        for name in values.keys() & BUILT_IN_ATTRIBUTES:
            if abs(float(values[name])) > MAGNITUDE_LIMIT:
                yield f"{id}.{name} is past the limit of {MAGNITUDE_LIMIT:g}"


def _bad_geometry(scene: Scene) -> Iterator[str]:
    for item in scene.objects:
        if len(item.points) < 3 and (item.points or item.shape == "polygon"):
            yield f"the outline of {item.id} has fewer than three points"
    for walk in scene.walks:
        if walk.event not in range(len(scene.events)) or not isinstance(scene.events[walk.event], ev.Move):
            yield f"a walk belongs to the event at the index {walk.event}, which is no move"
    points = [point for item in scene.objects for point in item.points]
    points += (point for walk in scene.walks for point in (*walk.waypoints, (walk.heading, 0)))
    if any(abs(number) > MAGNITUDE_LIMIT for point in points for number in point):
        yield f"a point of an outline or a walk lies past the limit of {MAGNITUDE_LIMIT:g} m"


def _bad_times(stored: Scene | AbstractTest) -> Iterator[str]:
    if not 0 <= (stored.until or 0) <= MAGNITUDE_LIMIT:
        yield f"'until' must be from 0 to {MAGNITUDE_LIMIT:g}"
    for index, event in enumerate(stored.events):
        if event.after is not None and (event.after == index or event.after not in range(len(stored.events))):
            yield f"event {index + 1}: 'after' must be the index of another event, counted from 0"
        for name in _AMOUNTS:
            if not 0 <= (getattr(event, name, None) or 0) <= MAGNITUDE_LIMIT:
                yield f"event {index + 1}: '{name}' must be from 0 to {MAGNITUDE_LIMIT:g}"


def _conditions(stored: Scene | AbstractTest) -> Iterator[Expression]:
    yield from stored.spatial
    yield from (assignment.done for assignment in stored.assignments if assignment.done is not None)
    for event in stored.events:
        yield from ev.expressions_of(event)
        if isinstance(event, ev.Send):
            yield e.Occurs(event.name, event.arguments)


def _bad_node(node: Expression, specification: Specification) -> str:
    metamodel = specification.metamodel
    match node:
        case e.Temporal() | e.Remembered():
            return f"a condition has a '{type(node).__name__.lower()}' node, which only a requirement may have"
        case e.Constant(int(value)) if abs(value) > sys.float_info.max:
            return "a condition has a number that is too large"
        case e.Range(low, high) if not low <= high:
            return "a range must go from a lower number to a higher one"
        case e.Measure(name, objects) if name not in e.MEASURES or e.MEASURES[name][0] != len(objects):
            return f"there is no function '{name}' of {len(objects)} objects"
        case e.Arithmetic(operator, operands) if len(operands) != _OPERANDS.get(operator, max(2, len(operands))):
            return f"'{operator}' cannot have {len(operands)} operands"
        case e.Converted(_, unit) if parse_unit(unit) is None:
            return f"there is no unit '{unit}'"
        case e.Linked(reference) if reference not in metamodel.references:
            return f"there is no object property '{reference}'"
        case e.Occurs(name) if name not in specification.signals:
            return f"there is no message '{name}'"
        case e.Occurs(_, arguments) if any((one.object is None) == (one.value is None) for one in arguments):
            return "an argument needs either an 'object' or a 'value'"
    texts = [isinstance(part, e.Constant) and isinstance(part.value, str) for part in e.children(node)]
    is_numeric = isinstance(node, e.Arithmetic | e.Converted) or (isinstance(node, e.Compare) and e.is_spatial(node))
    if any(texts) and is_numeric and not any(isinstance(part, e.Choice) for part in e.children(node)):
        return "a condition has text in place of a number"
    return ""
