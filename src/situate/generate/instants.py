"""What holds at single instants of every trace that sets a requirement off, in a form that the prover takes.

A requirement's variable may stand for an object that has left or has yet to appear, while to the solver a variable
is a present object. So a condition is passed on only if its variables are known to be present, and is dropped
otherwise. Dropping conditions can lose a proof, but never makes a false one.
"""

from collections.abc import Collection, Iterable, Iterator

from situate.coverage.triggers import Trigger, is_state
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.scenario import Interim, MessageStep, Property
from situate.oracle.scenarios.steps import object_slots
from situate.semantics.normal_form import necessary_parts
from situate.semantics.paths import Guard


def instant_with(variables: Iterable[Variable], present: Collection[str], conditions: Iterable[Expression]) -> Fragment:
    """A fragment that matches wherever the conditions hold and the objects of the variables `present` are there."""
    parts = tuple(filter(is_state, necessary_parts(e.And(tuple(conditions)))))
    there = {*present, *_needed(e.And(parts))}
    by_name = {variable.name: variable for variable in variables}
    perhaps_absent = by_name.keys() - there
    return Fragment(
        tuple(variable for name, variable in by_name.items() if name in there),
        tuple(part for part in parts if perhaps_absent.isdisjoint(e.free_objects(part))),
    )


def instant_of_property(requirement: Property, conditions: Iterable[Expression]) -> Fragment:
    """A fragment that matches wherever the conditions hold for a binding of the property's `for` fragment.

    Where the formula's messages name a variable of a fragment, that fragment's objects may be absent.
    """
    named: set[str] = set()
    for node in e.walk(requirement.formula):
        if isinstance(node, e.Occurs):
            named.update(e.own_objects(node))
    parts = [part for part in necessary_parts(e.And(tuple(conditions))) if named.isdisjoint(_quantified(part))]
    scope = requirement.scope or Fragment()
    present = names_of(scope) if named.isdisjoint(names_of(scope)) else []
    return instant_with(scope.variables, present, parts)


def necessary_fragments(trigger: Trigger) -> Iterator[Fragment]:
    """Fragments each of which matches at some instant of every trace that takes this path of a scenario's trigger."""
    initial, guards = trigger.initial, list[Expression]()
    if trigger.steps and isinstance(trigger.steps[0], MessageStep):
        # Guards right behind the first message are read in the instant in which `initial` holds.
        for step in trigger.steps[1:]:
            if not isinstance(step, Guard):
                break
            guards.append(step.condition)
    yield instant_with(trigger.variables, present_at_start(trigger), (*initial.conditions, *guards))
    for step in trigger.steps:
        if isinstance(step, Interim):
            yield instant_with(trigger.variables, names_of(step.fragment), step.fragment.conditions)


def present_at_start(trigger: Trigger) -> list[str]:
    """The variables of `initial`, less those that an opening message names: it may be about an absent object."""
    first = trigger.steps[0] if trigger.steps else None
    named = {name for _, name in object_slots(first)} if isinstance(first, MessageStep) else set()
    return [name for name in names_of(trigger.initial) if name not in named]


def names_of(fragment: Fragment) -> list[str]:
    return [variable.name for variable in fragment.variables]


def _quantified(condition: Expression) -> Iterator[str]:
    for node in e.walk(condition):
        if isinstance(node, e.Exists | e.Count):
            yield from names_of(node.fragment)


def _needed(condition: Expression) -> set[str]:
    """The objects without which the condition does not hold. An absent one that a message names keeps its class."""
    match condition:
        case e.Present() | e.Has() | e.Linked() | e.Measure():
            return set(e.own_objects(condition))
        case e.Related(body=body):
            return _needed(body)
        case e.Compare(_, left, right):
            return _needed_for_value(left) | _needed_for_value(right)
        case e.And(operands):
            return set[str]().union(*map(_needed, operands))
        case e.Or((first, *rest)):
            return _needed(first).intersection(*map(_needed, rest))
        case e.Exists(fragment):
            return _needed(e.And(fragment.conditions)).difference(names_of(fragment))
    return set()


def _needed_for_value(value: Expression) -> set[str]:
    """The objects without which there is no value. A condition or a count has one in any case."""
    match value:
        case e.Read(owner):
            return {owner}
        case e.Measure(name, objects) if e.MEASURES[name][1] is not None:
            return set(objects)
        case e.Converted() | e.Arithmetic():
            return set[str]().union(*map(_needed_for_value, e.children(value)))
    return set()
