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
    match event:
        case ev.Appear() | ev.Disappear():
            what = event.object
        case ev.Move():
            what = f"{event.object} until {describe(e.all_of(event.until))}"
        case ev.Change():
            what = f"{event.object}.{event.attribute} to {describe(e.Constant(event.value))}"
        case ev.Link() | ev.Unlink():
            what = f"{event.source} {event.relation} {event.target}"
        case ev.Send():
            what = describe(e.Occurs(event.name, event.arguments)).removeprefix("occurs ")
        case ev.Drop() | ev.Delay():
            what = f"{event.name} by {event.by:g} s" if isinstance(event, ev.Delay) else event.name
            if event.duration is not None:
                what += f" for {event.duration:g} s"
    text = f"{_timing(event)}: {type(event).__name__.lower()} {what}"
    return f"maybe {text}" if event.maybe else text


def _timing(event: Event) -> str:
    if event.after is None and event.when is None:
        return f"at {event.at + event.delay:g} s"
    words = []
    if event.at:
        words.append(f"at {event.at:g} s")
    if event.after is not None:
        words.append(f"after event {event.after + 1}")
    if event.when:
        words.append(f"when {describe(event.when)}")
    if event.delay:
        words.append(f"and {event.delay:g} s later")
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
        case e.Occurs(name, arguments):
            given = (argument.object or describe(argument.value or e.TRUE) for argument in arguments)
            return _ATOM, f"occurs {name}({', '.join(given)})"
        case e.Temporal(operator, operands, interval):
            word = f"{operator} [{', '.join(map(describe_time, interval))}]" if interval else operator
            if len(operands) == 2:
                return _UNTIL, f"{_within(operands[0], _NOT)} {word} {_within(operands[1], _NOT)}"
            return _NOT, f"{word} {_within(operands[0], _NOT)}"
    raise ValueError(f"not an expression: {node!r}")
