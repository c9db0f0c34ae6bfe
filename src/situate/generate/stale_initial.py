"""Warns of a scenario whose `initial` may have stopped holding long before its trigger completes."""

from collections.abc import Iterator
from itertools import chain

from situate.base.diagnostic import Diagnostic, warning
from situate.coverage.lasting import is_positional
from situate.coverage.outputs import reads_output
from situate.coverage.triggers import Trigger, triggers_of
from situate.generate.plan import written_settings
from situate.model import expression as e
from situate.model.event import Change, Link, Unlink
from situate.model.expression import Expression
from situate.model.scenario import Interim, MessageStep, Scenario
from situate.model.specification import Specification
from situate.model.wording import describe
from situate.oracle.scenarios.steps import condition_of
from situate.semantics.paths import Watch, all_steps


def stale_initial(specification: Specification, scenario: Scenario) -> Iterator[Diagnostic]:
    """At most one warning, for all the conditions that can change and that the trigger does not look at again."""
    slow = [trigger for trigger in triggers_of(scenario) if _can_take_any_time(scenario, trigger)]
    stale = []
    for condition in e.conjuncts(e.And(scenario.initial.conditions)):
        is_overlooked = any(_terms(condition).isdisjoint(_looked_at(scenario, trigger)) for trigger in slow)
        if is_overlooked and _changes(specification, scenario, condition):
            stale.append(describe(condition))
    if stale:
        listed = "; ".join(stale)
        message = f"{scenario.name} can trigger long after `{listed}` in its `initial` has stopped holding"
        hint = f"if it must hold until the trigger completes, write `trigger while {{ {listed} }} {{ … }}`"
        yield warning(scenario.place, message, hint)


def _can_take_any_time(scenario: Scenario, trigger: Trigger) -> bool:
    """`trigger within` counts from the first step's match, so it does not limit the wait for an opening `interim`."""
    if trigger.steps and isinstance(trigger.steps[0], Interim):
        return True
    waits_again = any(isinstance(step, MessageStep | Interim) for step in trigger.steps[1:])
    return waits_again and scenario.trigger_within is None


def _looked_at(scenario: Scenario, trigger: Trigger) -> set[object]:
    """What the trigger reads itself. If `initial` reads it too, as in "full, and then low", the change is meant."""
    steps = list(trigger.steps)
    for step in trigger.steps:
        if isinstance(step, Watch):
            steps += all_steps(step.paths)
    return _terms(e.And((scenario.trigger_while or e.TRUE, *map(condition_of, steps))))


def _terms(condition: Expression) -> set[object]:
    """The values, links, measures and populations that a condition reads."""
    terms: set[object] = set()
    for node in e.walk(condition):
        match node:
            case e.Read(owner, attribute) | e.Has(owner, attribute):
                terms.add(e.Read(owner, attribute))
            case e.Measure(name, objects):
                terms.add((name, frozenset(objects)))
            case e.Linked() | e.Present():
                terms.add(node)
            case e.Exists(fragment) | e.Count(fragment):
                terms.update(variable.type for variable in fragment.variables)
    return terms


def _changes(specification: Specification, scenario: Scenario, condition: Expression) -> bool:
    """Whether the condition is likely to change in a run.

    Positions and outputs do, and so does what a written event or a behaviour changes. Classes and sizes do not, and
    links between other objects than the subject mostly describe the site. For the rest, a `trigger while` shows that
    its author has chosen.
    """
    if (
        is_positional(condition)
        or reads_output(specification, condition)
        or _is_changed_by_events(specification, condition)
    ):
        return True
    if scenario.trigger_while is not None:
        return False
    subject, variables = specification.subject, scenario.initial.variables
    subjects = {one.name for one in variables if subject and specification.metamodel.is_a(one.type, subject)}
    for node in e.walk(condition):
        match node:
            case e.Read(_, attribute) | e.Has(_, attribute) if attribute not in e.BUILT_IN_ATTRIBUTES:
                return True
            case e.Linked(_, objects) if not subjects.isdisjoint(objects):
                return True
            case e.Exists() | e.Count() | e.Present():
                return True
    return False


def _is_changed_by_events(specification: Specification, condition: Expression) -> bool:
    events = list(chain.from_iterable(setting.events for setting in written_settings(specification)))
    events += chain.from_iterable(behaviour.events for behaviour in specification.behaviours.values())
    attributes = {event.attribute for event in events if isinstance(event, Change)}
    references = {event.relation for event in events if isinstance(event, Link | Unlink)}
    for node in e.walk(condition):
        if isinstance(node, e.Read) and node.attribute in attributes:
            return True
        if isinstance(node, e.Linked) and node.reference in references:
            return True
    return False
