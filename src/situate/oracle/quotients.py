"""Finds where a requirement divides 0 by 0. That has no value, so it is missing data: its negation would pass."""

from collections.abc import Iterator
from functools import lru_cache

from situate.model import expression as e
from situate.model import paths as p
from situate.model.expression import Expression, Fragment, Variable, negate
from situate.model.scenario import Let, MessageStep, Property, Requirement
from situate.model.wording import describe, describe_time
from situate.oracle.changes import Changes
from situate.oracle.formula import contains
from situate.oracle.observer import Monitor
from situate.oracle.property import dissect
from situate.oracle.replay import Replay
from situate.oracle.steps import condition_of
from situate.oracle.tally import Tally


def quotient_monitors(replay: Replay, tally: Tally) -> list[Monitor]:
    return [_Undefined(replay, tally, *found) for found in _sought(tally.requirement)]


class _Undefined(Monitor):
    def __init__(self, replay: Replay, tally: Tally, quotient: Expression, fragment: Fragment) -> None:
        self._replay, self._tally, self._quotient = replay, tally, quotient
        self._bindings = replay.bindings(fragment)

    def instant(self, time: int, changes: Changes) -> None:
        self._bindings.update(changes)
        for binding in self._bindings.gained:
            self._tally.incomplete = True
            self._tally.lacking.update(entity.id for entity in binding)
            name, objects = self._tally.requirement.name, "".join(f" for '{entity.id}'" for entity in binding[:1])
            text = f"`{describe(self._quotient)}` is 0 / 0{objects} at {describe_time(time)}"
            hint = "test the divisor in the same condition"
            self._replay.warn((name, self._quotient), f"{text}, so {name} cannot be satisfied", hint)


@lru_cache(maxsize=1024)
def _sought(requirement: Requirement) -> tuple[tuple[Expression, Fragment], ...]:
    """Each quotient, with a fragment that matches where it is 0 / 0 and has a say."""
    found = []
    for whole, variables in _expressions(requirement):
        for quotient, condition in _undefined(whole):
            names = e.free_objects(condition)
            found.append((quotient, Fragment(tuple(one for one in variables if one.name in names), (condition,))))
    return tuple(dict.fromkeys(found))


def _expressions(requirement: Requirement) -> Iterator[tuple[Expression, tuple[Variable, ...]]]:
    """What is read at one instant, with the variables that it may use."""
    if isinstance(requirement, Property):
        scope, (always, _, _) = requirement.scope or Fragment(), dissect(requirement.formula)
        body = always.operands[0] if always else requirement.formula
        later = (operand for node in e.walk(body) if isinstance(node, e.Temporal) for operand in node.operands)
        yield from ((one, scope.variables) for one in (e.And((*scope.conditions, body)), *later))
        return
    initial = requirement.initial
    steps = list(p.all_steps(p.trigger_paths(requirement) + p.assert_paths(requirement)))
    variables = tuple(dict.fromkeys((*initial.variables, *(one for step in steps for one in p.declared(step)))))
    read = [e.And(initial.conditions), requirement.trigger_while or e.TRUE]
    for step in steps:
        read.append(step.value if isinstance(step, Let) else condition_of(step))
        if isinstance(step, MessageStep):
            read += e.children(e.Occurs(step.name, step.arguments))
    yield from ((one, variables) for one in dict.fromkeys(read))


def _undefined(node: Expression) -> Iterator[tuple[Expression, Expression]]:
    """Each quotient in the node, with the condition that it is 0 / 0 and nothing beside it decides."""
    if not _divides(node):
        return
    guarded: list[tuple[Expression, list[Expression]]] = [(child, []) for child in e.children(node)]
    match node:
        case e.Temporal():
            return
        case e.Exists(fragment) | e.Count(fragment):
            for quotient, condition in _undefined(e.And(fragment.conditions)):
                yield quotient, e.Exists(Fragment(fragment.variables, (condition,)))
            return
        case e.Arithmetic("/", (_, below)) if _is_context(below) and not isinstance(below, e.Constant):
            yield node, e.all_of(e.Compare("==", one, e.Constant(0)) for one in node.operands if _is_context(one))
        case e.And(operands):
            guarded = [(operand, list(operands)) for operand in operands]
        case e.Or(operands):
            guarded = [(operand, list(map(negate, operands))) for operand in operands]
        case e.Implies(left, right):
            guarded = [(left, [negate(right)]), (right, [left])]
        case e.Choice(condition, one, other):
            guarded = [(condition, []), (one, [condition]), (other, [negate(condition)])]
    for child, guards in guarded:
        for quotient, condition in _undefined(child):
            parts = (part for guard in guards for part in e.conjuncts(guard))
            yield quotient, e.all_of((*(part for part in parts if _is_context(part) and not _divides(part)), condition))


def _divides(node: Expression) -> bool:
    quotients = (part for part in e.walk(node) if isinstance(part, e.Arithmetic) and part.operator == "/")
    return any(not isinstance(quotient.operands[1], e.Constant) for quotient in quotients)


def _is_context(node: Expression) -> bool:
    """Whether the context of one instant gives its value."""
    return not contains(node, e.Temporal, e.Occurs, e.Remembered)
