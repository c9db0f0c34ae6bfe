"""Type-checks the events of a fragment, and perception rules."""

from dataclasses import replace
from typing import Any

from situate.language.calls import check_arguments, value_in
from situate.language.fragments import Checker
from situate.language.scope import Scope
from situate.language.syntax import Syntax
from situate.language.types import quantity, seconds
from situate.model import event as ev
from situate.model.event import Event
from situate.model.expression import Argument, Constant, conjuncts
from situate.model.specification import Perception

EVENT_LIMIT = 10_000


def check_events(checker: Checker, node: Syntax, scope: Scope) -> tuple[Event, ...]:
    """The events of a checked fragment, those of the contexts that it includes too. `scope` has its variables."""
    events: list[Event] = []
    last_of: dict[str, int | None] = {}  # a context that is included twice has its events once

    def add(fragment: Syntax) -> int | None:
        """Gives the index of the fragment's last event."""
        last = None
        for item in fragment.parts if fragment.kind == "fragment" else (fragment,):
            if item.kind == "event":
                if len(events) >= EVENT_LIMIT:
                    raise item.error(f"the fragment has more than the limit of {EVENT_LIMIT} events")
                events.append(_event(checker, item, scope, last))
                last = len(events) - 1
            elif checker.names_context(item, scope):
                if item.name not in last_of:
                    last_of[item.name] = add(checker.contexts.nodes[item.name].parts[-1])
                if last_of[item.name] is not None:
                    last = last_of[item.name]
        return last

    add(node)
    return tuple(events)


def check_perception(checker: Checker, node: Syntax) -> Perception:
    signal, pattern = node.parts[:2]
    fragment = checker.fragment(pattern, Scope())
    every = seconds(node.find("every"))
    if every == 0:
        raise node.all("every")[0].error("the time between messages must be more than 0")
    return Perception(
        fragment=fragment,
        name=signal.name,
        arguments=_sent(checker, signal, Scope().with_variables(fragment.variables)),
        every=every,
        latency=seconds(node.find("after")) or 0.0,
        place=node.place,
    )


def _event(checker: Checker, node: Syntax, scope: Scope, previous: int | None) -> Event:
    after, when, effect = node.find("after"), node.find("when"), node.parts[-1]
    if after and previous is None:
        raise after.error("no event comes before this one", "give it a time with 'at'")
    timing: dict[str, Any] = {  # the fields that all events share
        "at": seconds(node.find("at")) or 0.0,
        "after": previous if after else None,
        "when": when and checker.condition(when.parts[0], replace(scope, messages=True)),
        "delay": seconds(after) or 0.0,
        "maybe": node.find("maybe") is not None,
    }
    first = effect.parts[0]
    match effect.kind:
        case "appear" | "disappear":
            name = checker.object(first, scope)[0]
            return ev.Appear(name, **timing) if effect.kind == "appear" else ev.Disappear(name, **timing)
        case "move":
            return _move(checker, effect, scope, timing)
        case "change":
            return _change(checker, first, effect.parts[1], scope, timing)
        case "link" | "unlink":
            link = _link(checker, effect, scope)
            return ev.Link(*link, **timing) if effect.kind == "link" else ev.Unlink(*link, **timing)
        case "send":
            return ev.Send(first.name, _sent(checker, first, scope), **timing)
    _expect_message(checker, first)
    if effect.kind == "drop":
        return ev.Drop(first.name, seconds(effect.find("duration")), **timing)
    return ev.Delay(first.name, quantity(effect.parts[1], "s", least=0), seconds(effect.find("duration")), **timing)


def _move(checker: Checker, node: Syntax, scope: Scope, timing: dict[str, Any]) -> Event:
    name, goal, pace = checker.object(node.parts[0], scope)[0], node.parts[-1], node.find("at")
    until = checker.pose(name, goal) if goal.kind == "coordinates" else conjuncts(checker.condition(goal, scope))
    speed = None
    if pace:
        speed = quantity(pace.parts[0], "m/s")
        if speed <= 0:
            raise pace.error("the speed of a move must be more than 0")
    return ev.Move(name, tuple(until), speed, **timing)


def _change(checker: Checker, target: Syntax, node: Syntax, scope: Scope, timing: dict[str, Any]) -> Event:
    vocabulary = checker.vocabulary
    name, type = checker.object(target.parts[0], scope)
    attribute = vocabulary.attribute_at(target.parts[1], type)
    value = value_in(checker, node, scope, checker.typed(target, scope).type, vocabulary.unit_at(target.parts[1], type))
    if not isinstance(value, Constant):
        raise node.error("the new value must be a literal")
    if attribute.type == "integer":
        if not float(value.value).is_integer():
            raise node.error(f"'{attribute.name}' is a whole number")
        return ev.Change(name, attribute.name, int(value.value), **timing)
    return ev.Change(name, attribute.name, value.value, **timing)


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
    _expect_message(checker, node)
    for part in node.parts[1:]:
        if part.text == "_":
            raise part.error("a message that is sent needs all its arguments")
    return check_arguments(checker, node, checker.vocabulary.signal_at(node), node.parts[1:], scope)


def _expect_message(checker: Checker, node: Syntax) -> None:
    if checker.vocabulary.signal_at(node).kind != "message":
        raise node.error(f"'{node.name}' is an action, which only the system under test sends")
