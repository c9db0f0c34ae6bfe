"""Type-checks the events of a fragment or a behaviour, and perception rules."""

from dataclasses import replace
from typing import Any

from msgspec.structs import replace as changed

from situate.language.calls import check_arguments, value_in, whole
from situate.language.event_fields import EventFields
from situate.language.faults import FAULTS, check_fault
from situate.language.fragments import Checker
from situate.language.scope import Scope
from situate.language.syntax import Syntax
from situate.language.types import measured_in
from situate.model import event as ev
from situate.model import expression as e
from situate.model.event import Event
from situate.model.expression import Argument, Expression
from situate.model.specification import Behaviour, Perception

EVENT_LIMIT = 10_000

_ON_ONE_OBJECT: dict[str, type[ev.Appear | ev.Disappear | ev.Halt | ev.Detach]] = {
    "appear": ev.Appear,
    "disappear": ev.Disappear,
    "halt": ev.Halt,
    "detach": ev.Detach,
}


def check_events(checker: Checker, node: Syntax, scope: Scope) -> tuple[Event, ...]:
    """The events of a checked fragment, those of the contexts that it includes too. `scope` has its variables."""
    events: list[Event] = []
    last_of: dict[str, int | None] = {}  # a context that is included twice has its events once

    def add(fragment: Syntax, robot: str | None) -> int | None:
        """Gives the index of the fragment's last event. `robot` is the one whose mission this is part of."""
        last = None
        for item in fragment.parts if fragment.kind == "fragment" else (fragment,):
            latest = None
            if item.kind == "event":
                if len(events) >= EVENT_LIMIT:
                    raise item.error(f"the fragment has more than the limit of {EVENT_LIMIT} events")
                after = item.find("after")
                if after and last is None:
                    raise after.error("no event comes before this one", "give it a time with 'at'")
                event = _event(checker, item, scope, last if after else None)
                events.append(_addressed(event, robot) if robot else event)
                latest = len(events) - 1
            elif item.kind == "use":
                assignment = item.find("assignment")
                latest = add(item.parts[-1], assignment.parts[1].name if assignment else robot)
            elif checker.names_context(item, scope):
                if item.name not in last_of:
                    last_of[item.name] = add(checker.contexts.nodes[item.name].parts[-1], robot)
                latest = last_of[item.name]
            if latest is not None:
                last = latest
        return last

    add(node, None)
    return tuple(events)


def concerning(condition: Expression, robot: str) -> Expression:
    """In a mission, `occurs` means the messages and actions of its own robot, unless it says whose."""
    condition = e.map_children(condition, lambda child: concerning(child, robot))
    if isinstance(condition, e.Occurs) and condition.robot is None:
        return changed(condition, robot=robot)
    return condition


def _addressed(event: Event, robot: str) -> Event:
    if event.when is not None:
        event = changed(event, when=concerning(event.when, robot))
    if isinstance(event, ev.Send) and event.receiver is None:
        return changed(event, receiver=robot)
    return event


def check_behaviour(checker: Checker, node: Syntax, heading: dict[str, Any]) -> Behaviour:
    clause, body = node.find("scope"), node.parts[-1]
    fragment = checker.fragment(clause.parts[0], Scope()) if clause else e.Fragment()
    scope = Scope().with_variables(fragment.variables)
    events: list[Event] = []
    for item in body.parts:
        if item.kind != "event":
            raise item.error("a behaviour holds only events", "variables and conditions belong in its 'for { … }'")
        events.append(_event(checker, item, scope, len(events) - 1 if events else None))
    if not events:
        raise node.error(f"the behaviour '{node.name}' has no events")
    if not any(event.when is not None or event.delay > 0 or isinstance(event, ev.Walking) for event in events):
        hint = "it starts again when it is done, so let it wait: with 'when', or with 'after' and a time above 0"
        raise node.error(f"the behaviour '{node.name}' would fire without end in one instant", hint)
    return Behaviour(**heading, scope=fragment, events=tuple(events))


def check_perception(checker: Checker, node: Syntax) -> Perception:
    signal, pattern = node.parts[:2]
    fragment = checker.fragment(pattern, Scope())
    every = checker.constants.seconds(node.find("every"))
    if every == 0:
        raise node.all("every")[0].error("the time between messages must be more than 0")
    return Perception(
        fragment=fragment,
        name=signal.name,
        arguments=_sent(checker, signal, Scope().with_variables(fragment.variables)),
        every=every,
        latency=checker.constants.seconds(node.find("after")) or 0.0,
        place=node.place,
    )


def _event(checker: Checker, node: Syntax, scope: Scope, after: int | None) -> Event:
    """`after` is the index of the event that it waits for."""
    scope = replace(scope, ranges=True)
    # Times that are given, even as 0, are written out. Released ids of tests were worked out with them.
    fields = EventFields(checker.constants, at=0.0, delay=0.0, after=after, maybe=node.find("maybe") is not None)
    fields.read("at", node.find("at"), "s")
    fields.read("delay", node.find("after", "later"), "s")
    if when := node.find("when"):
        fields.values["when"] = checker.condition(when.parts[0], replace(scope, messages=True))
    return _effect(checker, node.parts[-1], scope, fields)


def _effect(checker: Checker, node: Syntax, scope: Scope, fields: EventFields) -> Event:
    if node.kind in FAULTS:
        return check_fault(checker, node, scope, fields)
    first = node.parts[0]
    match node.kind:
        case "change":
            return _change(checker, first, node.parts[1], scope, fields)
        case "link" | "unlink":
            link = _link(checker, node, scope)
            return ev.Link(*link, **fields.values) if node.kind == "link" else ev.Unlink(*link, **fields.values)
        case "send":
            receiver = checker.robot(node.parts[1], scope) if len(node.parts) > 1 else None
            return ev.Send(first.name, _sent(checker, first, scope), receiver=receiver, **fields.values)
    name = checker.object(first, scope)[0]
    match node.kind:
        case "move":
            return _move(checker, name, node, scope, fields)
        case "attach":
            return ev.Attach(name, _other(checker, name, node.parts[1], scope), **fields.values)
    return _ON_ONE_OBJECT[node.kind](name, **fields.values)


def _other(checker: Checker, name: str, node: Syntax, scope: Scope) -> str:
    """The object that the one of this name walks to, or is attached to."""
    other = checker.object(node, scope)[0]
    if other == name:
        raise node.error(f"this must be another object than '{name}' itself")
    return other


def _move(checker: Checker, name: str, node: Syntax, scope: Scope, fields: EventFields) -> Event:
    way, pace = node.parts[-1], node.find("pace")
    if pace and checker.constants.bounds(pace.parts[0], "m/s").low <= 0:
        raise pace.error("the speed of a move must be more than 0")
    fields.read("speed", pace, "m/s")
    match way.kind:
        case "place":
            pose = tuple(checker.pose(name, way, scope))
            reads_world = any(isinstance(part, e.Compare) and e.free_objects(part.right) for part in pose)
            return ev.Move(name, pose, read_once=reads_world, **fields.values)
        case "approach":
            return ev.Approach(name, _other(checker, name, way.parts[0], scope), **fields.values)
        case "sidestep":
            return ev.MoveBy(name, *_lengths(checker, way.parts[0], scope), **fields.values)
        case "following":
            fields.read("gap", way.find("by"), "m")
            fields.read("duration", way.find("lasting"), "s")
            return ev.Follow(name, _other(checker, name, way.parts[0], scope), **fields.values)
        case "patrolling":
            fields.read("duration", way.find("lasting"), "s")
            return ev.Patrol(name, _stops(checker, name, way, scope), **fields.values)
    return ev.Move(name, tuple(e.conjuncts(checker.condition(way, scope))), **fields.values)


def _stops(checker: Checker, name: str, node: Syntax, scope: Scope) -> tuple[ev.Stop, ...]:
    stops: list[ev.Stop] = []
    for part in node.all("place", "NAME"):
        stops.append(_lengths(checker, part, scope) if part.kind == "place" else _other(checker, name, part, scope))
    if len(stops) < 2:
        raise node.error("a patrol needs two stops or more")
    return tuple(stops)


def _lengths(checker: Checker, place: Syntax, scope: Scope) -> tuple[Expression, Expression]:
    if len(place.parts) != 2:
        raise place.error("this takes two lengths, and no heading")
    first, second = (checker.expect(part, scope, measured_in("m")) for part in place.parts)
    return first, second


def _change(checker: Checker, target: Syntax, node: Syntax, scope: Scope, fields: EventFields) -> Event:
    vocabulary = checker.vocabulary
    name, type = checker.object(target.parts[0], scope)
    attribute = vocabulary.attribute_at(target.parts[1], type)
    if reason := vocabulary.why_not_chosen(attribute.name, type):
        raise target.error(f"no event can change '{attribute.name}': it is {reason}")
    value = value_in(checker, node, scope, checker.typed(target, scope).type, vocabulary.unit_at(target.parts[1], type))
    if attribute.type == "integer":
        value = whole(value, node, attribute.name)
    if not isinstance(value, e.Constant):
        return ev.Change(name, attribute.name, value, **fields.values)
    literal = int(value.value) if attribute.type == "integer" else value.value
    return ev.Change(name, attribute.name, literal, **fields.values)


def _link(checker: Checker, node: Syntax, scope: Scope) -> tuple[str, str, str]:
    source, relation, target = node.parts
    name = checker.metamodel.property_named(relation.name)
    if name in checker.relations.nodes:
        raise relation.error(
            f"'{relation.name}' is defined by a relation, so it has no links", "use 'move' or 'change'"
        )
    if name not in checker.metamodel.references:
        raise checker.vocabulary.unknown(relation, "object property", checker.metamodel.references)
    reference = checker.metamodel.references[name]
    for end, union in (source, reference.domain), (target, reference.range):
        type = checker.object(end, scope)[1]
        checker.vocabulary.expect_class(end, type, *union, role=f"'{relation.name}' needs one of class")
    return source.name, name, target.name


def _sent(checker: Checker, node: Syntax, scope: Scope) -> tuple[Argument, ...]:
    signal = checker.vocabulary.signal_at(node)
    if signal.kind != "message":
        raise node.error(f"'{node.name}' is an action, which only the system under test sends")
    for part in node.parts[1:]:
        if part.text == "_":
            raise part.error("a message that is sent needs all its arguments")
    return check_arguments(checker, node, signal, node.parts[1:], scope)
