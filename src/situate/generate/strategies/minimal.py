"""The smallest tests: one for each trigger path, one for a named fragment, and those written by hand."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from msgspec.structs import replace as changed

from situate.base.diagnostic import Diagnostic, InputError
from situate.coverage.goal import Goal, Triggers
from situate.coverage.triggers import triggers_of
from situate.generate.plan import Plan, context_plan, written_plan
from situate.generate.suite import BUDGET_SPENT, Suite
from situate.generate.trigger_plans import TriggerPlans, plans_of
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.expression import Fragment, Variable
from situate.model.specification import Setting, Specification


def minimal(suite: Suite, trigger_plans: TriggerPlans) -> None:
    if suite.options.only is None:
        for mission in suite.specification.missions.values():
            undisturbed(suite, mission)
    for goal in suite.aim_at("triggers"):
        _trigger(suite, goal)


def remaining_triggers(suite: Suite) -> None:
    """Those that a budget has kept `minimal` from, and that no later test has ticked."""
    for goal in suite.aim_at("triggers"):
        if suite.is_wanted(goal.name) and suite.failures.get(goal.name) == BUDGET_SPENT:
            _trigger(suite, goal)


def _trigger(suite: Suite, goal: Goal) -> None:
    assert isinstance(goal.tick, Triggers)
    why = f"The smallest test in which {goal.name}."
    suite.pursue(goal, (replace(plan, why=why) for plan in plans_to_trigger(suite, goal.tick)))


def plans_to_trigger(suite: Suite, tick: Triggers) -> Iterator[Plan]:
    requirement = suite.specification.requirements[tick.requirement]
    triggers = triggers_of(requirement)
    for trigger in triggers if tick.path is None else [triggers[tick.path]]:
        yield from plans_of(suite.specification, requirement, trigger)


def undisturbed(suite: Suite, mission: Setting) -> None:
    """One test of the mission, in which nothing else happens."""
    why = f"The mission {mission.name}, undisturbed."
    result = suite.attempt(Plan(why=why, mission=mission.name, is_whole_way=True))
    if not isinstance(result, AbstractTest):  # then as it is written, which also gives the plainer reason
        result = suite.attempt(replace(written_plan(suite.specification, mission), why=why, keeps_assumptions=True))
    if not isinstance(result, AbstractTest):
        message = f"the mission '{mission.name}' cannot be set up: {result.reason}"
        raise InputError(Diagnostic(message, mission.place))


def smallest(suite: Suite, context: Setting) -> None:
    """The one smallest valid context that holds the fragment."""
    name = f"fragment {context.name}"
    suite.goals[name] = Goal(name, "context", "fragments")
    suite.aimed[name] = None
    result = suite.probe(context_plan(context))
    if isinstance(result, AbstractTest):
        suite.add(changed(result, goals=(name, *result.goals)))
    else:
        suite.record_failure(name, result)


def written(suite: Suite, ready: Iterable[AbstractTest]) -> None:
    """Raises InputError for a test that cannot be completed or placed: leaving it out could pass for a pass."""
    specification, errors = suite.specification, []
    settings: list[tuple[Setting, str | None]] = [(setting, None) for setting in specification.tests.values()]
    for test in ready:
        if not (_is_complete(specification, test) and isinstance(suite.adopt(test), AbstractTest)):
            settings.append((as_setting(specification, test), test.subject))
    for setting, subject in settings:
        result = suite.probe(written_plan(specification, setting))
        if isinstance(result, AbstractTest):
            result = changed(result, names=(setting.name,))
            suite.add(changed(result, subject=subject) if any(one.id == subject for one in result.objects) else result)
        else:
            errors.append(Diagnostic(f"the test '{setting.name}' cannot be set up: {result.reason}", setting.place))
    if errors:
        raise InputError(*errors)
    suite.written.update(suite.tests)


def _is_complete(specification: Specification, test: AbstractTest) -> bool:
    """Whether a test from a file leaves nothing for the solver to add."""
    metamodel, constraints = specification.metamodel, specification.constraints
    base = specification.base or Setting(name="", fragment=Fragment())
    if specification.subject is not None and not test.subjects:
        return False
    if any(name not in constraints or constraints[name].hard for name in test.violates):
        return False
    if test.events[: len(base.events)] != base.events:
        return False
    types = {item.id: item.type for item in test.objects}
    for variable in base.fragment.variables:
        if variable.name not in types or not metamodel.is_a(types[variable.name], variable.type):
            return False
    return all(
        name in item.values or name in e.BUILT_IN_ATTRIBUTES or specification.is_output(item.type, name)
        for item in test.objects
        for name in metamodel.attributes_of(item.type)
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
    # The base scene's events will be put in front again.
    skip = len(base.events) if test.events[: len(base.events)] == base.events else 0
    events = (changed(one, after=None if one.after is None else one.after - skip) for one in test.events[skip:])
    fragment = Fragment(variables, (*conditions, *test.spatial))
    return Setting(
        name=test.id or test.why,
        fragment=fragment,
        events=tuple(events),
        duration=test.until,
        drivers=test.drivers,
        assignments=test.assignments,
        expect=test.expect,
    )
