"""Expressions, fragments and events written out again in the scenario language."""

import json

from situate.model import event as ev
from situate.model import expression as e
from situate.model.event import Event
from situate.model.expression import Expression, Fragment

_IMPLIES, _OR, _AND, _UNTIL, _NOT, _COMPARE, _SUM, _PRODUCT, _ATOM = range(9)
"""How tightly each kind of operator binds, from the loosest."""


def describe(node: Expression) -> str:
    return _within(node, _IMPLIES)


def describe_fragment(fragment: Fragment) -> str:
    items = [f"{variable.name}: {variable.type}" for variable in fragment.variables]
    return "{ " + "; ".join([*items, *map(describe, fragment.conditions)]) + " }"


def describe_event(event: Event) -> str:
    text = f"{_timing(event)}: {describe_effect(event)}"
    if event.again:
        text += ", again and again"
    return f"maybe {text}" if event.maybe else text


def numbered_events(events: tuple[Event, ...]) -> list[str]:
    return [f"{number}. {describe_event(event)}" for number, event in enumerate(events, 1)]


def describe_effect(event: Event) -> str:
    """What happens, without when."""
    verb = type(event).__name__.lower()
    match event:
        case ev.Appear() | ev.Disappear() | ev.Halt() | ev.Detach():
            return f"{verb} {event.object}"
        case ev.Attach():
            return f"attach {event.object} to {event.carrier}"
        case ev.Move() | ev.MoveBy() | ev.Approach() | ev.Follow() | ev.Patrol():
            pace = "" if event.speed is None else f" at {_number(event, 'speed', 'm/s')}"
            return f"move {event.object}{pace} {_way(event)}"
        case ev.Change(value=value):
            formula = value if isinstance(value, e.Node) else e.Constant(value)
            return f"change {event.object}.{event.attribute} to {describe(formula)}"
        case ev.Link() | ev.Unlink():
            return f"{verb} {event.source} {event.relation} {event.target}"
        case ev.Send():
            text = f"send {_call(event.name, event.arguments)}"
            return f"{text} to {event.receiver}" if event.receiver else text
    return f"{verb} {_fault(event)}"


def _way(walk: ev.Walking) -> str:
    match walk:
        case ev.Move():
            return f"until {describe(e.all_of(walk.until))}"
        case ev.MoveBy():
            return f"by {_stop((walk.ahead, walk.left))}"
        case ev.Approach():
            return f"to {walk.target}"
        case ev.Follow():
            return f"following {walk.target} by {_number(walk, 'gap', 'm')}{_duration(walk)}"
    return f"patrolling {', '.join(map(_stop, walk.stops))}{_duration(walk)}"


def _stop(stop: ev.Stop) -> str:
    return stop if isinstance(stop, str) else f"({', '.join(map(describe, stop))})"


def _fault(fault: ev.Fault) -> str:
    text = fault.name
    if fault.channel != "signal":
        text = f"{fault.channel} {text}".strip()
    if fault.share < 1:
        text = f"{_number(fault, 'share', '%', scale=100)} of {text}"
    if fault.robot:
        text += f" of {fault.robot}"
    if isinstance(fault, ev.Delay):
        text += f" by {_number(fault, 'by', 's')}"
    if isinstance(fault, ev.Disturb):
        text += f" by {_number(fault, 'by', fault.unit)}"
    return text + _duration(fault)


def _duration(event: ev.Fault | ev.Follow | ev.Patrol) -> str:
    return "" if event.duration is None else f" for {_number(event, 'duration', 's')}"


def _number(event: Event, field: str, unit: str, scale: float = 1) -> str:
    """A field's value, or its range."""
    ends = [getattr(event, field), *(high for name, high in event.highest if name == field)]
    return " .. ".join(f"{end * scale:g} {unit}".strip() for end in ends)


def _call(name: str, arguments: tuple[e.Argument, ...]) -> str:
    written = [one for one in arguments if not one.parameter.startswith("<")]  # the oracle adds some of its own
    given = (argument.object or describe(argument.value or e.TRUE) for argument in written)
    return f"{name}({', '.join(given)})"


def _timing(event: Event) -> str:
    ranged = dict(event.highest)
    if event.after is None and event.when is None and ranged.keys().isdisjoint(("at", "delay")):
        return f"at {event.at + event.delay:g} s"
    words = []
    if event.at or "at" in ranged:
        words.append(f"at {_number(event, 'at', 's')}")
    if event.after is not None:
        words.append(f"after event {event.after + 1}")
    if event.when:
        words.append(f"when {describe(event.when)}")
    if event.delay or "delay" in ranged:
        delay = _number(event, "delay", "s")
        words.append(f"and {delay} later" if words else f"after {delay}")
    return " ".join(words)


def describe_time(microseconds: int) -> str:
    return f"{microseconds / 1e6:f}".rstrip("0").rstrip(".") + " s"


def _within(node: Expression, least: int) -> str:
    """Its text, in brackets if it binds less tightly than its place demands."""
    level, text = _written(node)
    return text if level >= least else f"({text})"


def _written(node: Expression) -> tuple[int, str]:
    """How tightly the expression's outermost operator binds, and its text."""
    match node:
        case e.Constant(value, text):
            return _ATOM, text or json.dumps(value, ensure_ascii=False)
        case e.Range(low, high, text):
            return _ATOM, text or f"{low:g} .. {high:g}"
        case e.Remembered(name):
            return _ATOM, name
        case e.Read(owner, attribute):
            return _ATOM, f"{owner}.{attribute}"
        case e.Converted(operand):
            return _written(operand)
        case e.Measure(name, objects):
            return _ATOM, f"{name}({', '.join(objects)})"
        case e.Arithmetic("neg", (operand,)):
            return _ATOM, f"-{_within(operand, _ATOM)}"
        case e.Arithmetic("+" | "-" | "*" | "/" as operator, (left, right)):
            level = _SUM if operator in "+-" else _PRODUCT
            return level, f"{_within(left, level)} {operator} {_within(right, level + 1)}"
        case e.Arithmetic(operator, operands):
            return _ATOM, f"{operator}({', '.join(map(describe, operands))})"
        case e.Choice(condition, one, other):
            return _ATOM, f"(if {describe(condition)} then {describe(one)} else {describe(other)})"
        case e.Compare("==", truth, e.Constant(True)):  # the checker writes `r.lit` so
            return _written(truth)
        case e.Compare(operator, left, right):
            return _COMPARE, f"{_within(left, _SUM)} {operator} {_within(right, _SUM)}"
        case e.Same((left, right)):
            return _COMPARE, f"{left} == {right}"
        case e.Not(e.Same((left, right))):
            return _COMPARE, f"{left} != {right}"
        case e.Present(owner):
            return _ATOM, f"present({owner})"
        case e.Has(owner, attribute):
            return _ATOM, f"has({owner}.{attribute})"
        case e.IsA(owner, type, exact):
            return _COMPARE, f"type({owner}) == {type}" if exact else f"{owner} is {type}"
        case e.Linked(name, objects) | e.Related(name, objects):
            if len(objects) == 2:
                return _COMPARE, f" {name} ".join(objects)
            return _ATOM, f"{name}({', '.join(objects)})"
        case e.Not(operand):
            return _NOT, f"not {_within(operand, _SUM)}"
        case e.And(operands):
            return _AND, " and ".join(_within(operand, _AND) for operand in operands)
        case e.Or(operands):
            return _OR, " or ".join(_within(operand, _OR) for operand in operands)
        case e.Implies(left, right):
            return _IMPLIES, f"{_within(left, _OR)} implies {describe(right)}"
        case e.Exists(fragment):
            return _ATOM, f"exists {describe_fragment(fragment)}"
        case e.Count(fragment):
            return _ATOM, f"count {describe_fragment(fragment)}"
        case e.Occurs(name, arguments, sent, robot):
            text = f"{'sent' if sent else 'occurs'} {_call(name, arguments)}"
            return _ATOM, f"{text} of {robot}" if robot else text
        case e.Temporal(operator, operands, interval):
            word = f"{operator} [{', '.join(map(describe_time, interval))}]" if interval else operator
            if len(operands) == 2:
                return _UNTIL, f"{_within(operands[0], _NOT)} {word} {_within(operands[1], _NOT)}"
            return _NOT, f"{word} {_within(operands[0], _NOT)}"
    raise ValueError(f"not an expression: {node!r}")
