"""Watches the context for arithmetic that has no value, such as 0 / 0, which is missing data.

What uses a `let` or a message's argument is found by `ConditionReader` instead, when a step reads it.
"""

from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.scenario import Let, MessageStep, Property, Requirement
from situate.oracle.arithmetic import undefined_forms, warn_undefined
from situate.oracle.changes import Changes
from situate.oracle.observer import Monitor
from situate.oracle.replay import Replay
from situate.oracle.scenarios.steps import condition_of
from situate.oracle.tally import Tally
from situate.semantics import paths as p

if TYPE_CHECKING:
    from situate.oracle.samples.columns import Samples


def undefined_monitors(replay: Replay, tally: Tally) -> list[Monitor]:
    return [_Undefined(replay, tally, *found) for found in _sought(tally.requirement)]


class _Undefined(Monitor):
    def __init__(self, replay: Replay, tally: Tally, node: e.Arithmetic, fragment: Fragment) -> None:
        self._replay, self._tally, self._node = replay, tally, node
        self._bindings = replay.bindings(fragment)
        self._fragment = fragment

    def skim(self, samples: "Samples") -> Collection[int]:
        return samples.all_turns(self._fragment)

    def instant(self, time: int, changes: Changes) -> None:
        self._bindings.update(changes)
        for binding in self._bindings.gained:
            warn_undefined(self._replay, self._tally, self._node, binding, time)


@lru_cache(maxsize=1024)
def _sought(requirement: Requirement) -> tuple[tuple[e.Arithmetic, Fragment], ...]:
    """Each operation on the context, with a fragment that matches where it has no value and has a say."""
    found = []
    for whole, variables in _expressions(requirement):
        for node, condition in undefined_forms(whole):
            if not any(isinstance(part, e.Remembered) for part in e.walk(condition)):
                names = e.free_objects(condition)
                found.append((node, Fragment(tuple(one for one in variables if one.name in names), (condition,))))
    return tuple(dict.fromkeys(found))


def _expressions(requirement: Requirement) -> Iterator[tuple[Expression, tuple[Variable, ...]]]:
    """What is read at one instant, with the variables that it may use."""
    if isinstance(requirement, Property):
        scope, body = requirement.scope or Fragment(), requirement.formula
        if isinstance(body, e.Temporal) and body.operator == "always":
            (body,) = body.operands  # it ranges over the instants where the fragment holds
        yield e.And(scope.conditions), scope.variables
        yield e.And((*scope.conditions, body)), scope.variables
        yield from _temporal_operands(body, scope.variables)
        return
    initial = requirement.initial
    steps = list(p.all_steps(p.trigger_paths(requirement) + p.assert_paths(requirement)))
    variables = tuple(dict.fromkeys(chain(initial.variables, *map(p.declared, steps))))
    read = [e.And(initial.conditions), requirement.trigger_while or e.TRUE]
    for step in steps:
        read.append(step.value if isinstance(step, Let) else condition_of(step))
        if isinstance(step, MessageStep):
            read += e.children(e.Occurs(step.name, step.arguments))
    yield from ((one, variables) for one in dict.fromkeys(read))


def _temporal_operands(
    node: Expression, variables: tuple[Variable, ...]
) -> Iterator[tuple[Expression, tuple[Variable, ...]]]:
    if isinstance(node, e.Exists | e.Count):
        own = {variable.name for variable in node.fragment.variables}
        variables = (*(one for one in variables if one.name not in own), *node.fragment.variables)
    for child in e.children(node):
        if isinstance(node, e.Temporal):
            yield child, variables
        yield from _temporal_operands(child, variables)
