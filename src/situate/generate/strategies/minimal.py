"""The smallest tests: one for each trigger path, one for a named fragment, and those written by hand."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from msgspec.structs import replace as changed

from situate.base.diagnostic import Diagnostic, InputError
from situate.coverage.goal import Goal, Triggers
from situate.coverage.triggers import triggers_of
from situate.generate.plan import Plan, late_variables, written_plan
from situate.generate.suite import Suite
from situate.generate.trigger_plans import Repertoire, plans_of
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.expression import Fragment, Variable
from situate.model.specification import Setting, Specification


def minimal(suite: Suite, repertoire: Repertoire) -> None:
    for goal in suite.aim("triggers"):
        tick = goal.tick
        assert isinstance(tick, Triggers)
        plans = (replace(plan, why=f"The smallest test in which {goal.name}.") for plan in trigger_plans(suite, tick))
        suite.pursue(goal, plans)


def trigger_plans(suite: Suite, tick: Triggers) -> Iterator[Plan]:
    requirement = suite.specification.requirements[tick.requirement]
    triggers = triggers_of(requirement)
    for trigger in triggers if tick.path is None else [triggers[tick.path]]:
        yield from plans_of(suite.specification, requirement, trigger)


def smallest(suite: Suite, context: Setting) -> None:
    """The one smallest valid context that holds the fragment."""
    name = f"fragment {context.name}"
    suite.goals[name], suite.aimed[name] = Goal(name, "context", "fragments"), None
    fresh = late_variables(context.fragment.variables, context)
    why = f"The smallest valid context that holds {context.name}."
    result = suite.probe(Plan(context.fragment, why=why, events=context.events, fresh=fresh, literal=True))
    if isinstance(result, AbstractTest):
        suite.add(changed(result, goals=(name, *result.goals)))
    else:
        suite.settle(name, result)


def written(suite: Suite, ready: Iterable[AbstractTest]) -> None:
    """Raises InputError for a test that cannot be completed or placed: leaving it out could pass for a pass."""
    specification, errors = suite.specification, []
    settings: list[tuple[Setting, str | None]] = [(setting, None) for setting in specification.tests.values()]
    for test in ready:
        if not (_is_complete(specification, test) and isinstance(suite.adopt(test), AbstractTest)):
            settings.append((as_setting(specification, test), test.subject))
    for setting, subject in settings:
        if isinstance(result := suite.probe(written_plan(specification, setting)), AbstractTest):
            result = changed(result, names=(setting.name,))
            suite.add(changed(result, subject=subject) if any(one.id == subject for one in result.objects) else result)
        else:
            errors.append(Diagnostic(f"the test '{setting.name}' cannot be set up: {result.reason}", setting.place))
    if errors:
        raise InputError(*errors)
    suite.written.update(suite.tests)


def _is_complete(specification: Specification, test: AbstractTest) -> bool:
    metamodel, base = specification.metamodel, specification.base or Setting(name="", fragment=Fragment())
    objects = {item.id: item for item in test.objects}
    return (
        (bool(test.subjects) or specification.subject is None)
        and not any(specification.constraints[name].hard for name in test.violates if name in specification.constraints)
        and specification.constraints.keys() >= set(test.violates)
        and test.events[: len(base.events)] == base.events
        and all(v.name in objects and metamodel.is_a(objects[v.name].type, v.type) for v in base.fragment.variables)
        and all(metamodel.attributes_of(i.type).keys() <= {*i.values, *e.BUILT_IN_ATTRIBUTES} for i in test.objects)
    )


def as_setting(specification: Specification, test: AbstractTest) -> Setting:
    """The test as if it had been written in the language, for the solver to complete."""
    base = specification.base or Setting(name="", fragment=Fragment())
    fixed = {*(variable.name for variable in base.fragment.variables), *specification.metamodel.individuals}
    conditions: list[e.Expression] = [e.Linked(link.relation, (link.source, link.target)) for link in test.links]
    for item in test.objects:
        conditions.append(e.IsA(item.id, item.type, not specification.metamodel.classes[item.type].abstract))
        conditions += (e.Compare("==", e.Read(item.id, name), e.Constant(v)) for name, v in item.values.items())
    variables = tuple(Variable(item.id, item.type) for item in test.objects if item.id not in fixed)
    skip = len(base.events) * (test.events[: len(base.events)] == base.events)
    events = (changed(one, after=None if one.after is None else one.after - skip) for one in test.events[skip:])
    fragment = Fragment(variables, (*conditions, *test.spatial))
    return Setting(name=test.id or test.why, fragment=fragment, events=tuple(events), duration=test.until)
