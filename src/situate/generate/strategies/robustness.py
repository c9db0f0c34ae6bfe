"""Tests at the edge of normal operation and beyond it, in which a requirement is still triggered."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from situate.coverage.goal import Breaks, Goal, Matches, Triggers
from situate.coverage.goals import Boundary
from situate.coverage.triggers import Trigger, triggers_of
from situate.generate.plan import Plan
from situate.generate.stimuli import plans_for
from situate.generate.strategies.building_blocks import plans_for_trigger
from situate.generate.strategies.minimal import plans_to_trigger
from situate.generate.suite import Suite
from situate.generate.timeline import names_for, renamed
from situate.generate.trigger_plans import TriggerPlans, in_plan_names, timelines_of
from situate.model.expression import Exists, Fragment, is_spatial


def violate(suite: Suite, trigger_plans: TriggerPlans) -> None:
    excesses = suite.aim_at("excesses")
    alone = suite.aim_at("violations")
    pairs = suite.aim_at("pairs of violations")
    if suite.has_reached_budget:  # few tries are left, and these goals are worth most
        for goal in alone:
            suite.pursue(goal, _breaking(suite, trigger_plans, goal))
    for goal in suite.within_effort(excesses):
        assert isinstance(goal, Boundary)
        suite.pursue(goal, _past_bound(suite, trigger_plans, goal))
    # Events that break a constraint in passing do not spare it a test that starts with it broken.
    started_with = {Breaks(frozenset(test.violates)) for test in suite.tests.values()}
    for goals in alone, pairs:
        remaining = (goal for goal in goals if goal.tick not in started_with or suite.is_wanted(goal.name))
        for goal in suite.within_effort(remaining):
            suite.pursue(goal, _breaking(suite, trigger_plans, goal))
    _hazardous_triggers(suite)


def _breaking(suite: Suite, trigger_plans: TriggerPlans, goal: Goal) -> Iterator[Plan]:
    assert isinstance(goal.tick, Breaks)
    names = tuple(sorted(goal.tick.constraints))
    about = Fragment((), tuple(suite.specification.constraints[name].condition for name in names))
    for plan in trigger_plans.backgrounds(goal.name, about):
        yield replace(plan, broken=names, why=f"Breaks {' and '.join(names)}{plan.why}.")


def _past_bound(suite: Suite, trigger_plans: TriggerPlans, goal: Boundary) -> Iterator[Plan]:
    """Other constraints are broken too only where that of the goal cannot be broken alone."""
    assert isinstance(goal.tick, Matches) and goal.constraint
    site = in_plan_names(suite.specification, goal.tick.fragment, "site")
    broken = (goal.constraint,)
    untried = (
        replace(background.holding(site), broken=broken, why=f"Breaks {goal.name}{background.why}.")
        for background in trigger_plans.backgrounds(goal.name, site)
    )
    tried = []
    for plan in untried:
        tried.append(plan)
        yield plan
        if suite.prover.disprove(Plan(site, broken=broken)):  # no other background would help
            break
    for plan in (*tried, *untried):
        yield replace(plan, breakable=tuple(suite.specification.constraints))


def _hazardous_triggers(suite: Suite) -> None:
    """A requirement that speaks of what is not normal gets its test here."""
    everything = tuple(suite.specification.constraints)
    for goal in suite.goals.values():
        tick = goal.tick
        if goal.kind != "triggers" or not suite.is_sought(goal.name) or suite.is_covered(goal.name):
            continue
        if suite.is_full:
            return
        assert isinstance(tick, Triggers)
        plans = list(plans_to_trigger(suite, tick))
        # A plain constraint is in the way if a proof rests on it, or if it keeps a test from starting.
        obstacles = [suite.proofs.of(goal), *map(suite.prover.disprove, plans)]
        names = chain.from_iterable(obstacle.conflict for obstacle in obstacles if obstacle)
        if all(suite.specification.constraints[name].hard for name in names):
            continue
        if not suite.proofs.untriggerable(tick.requirement, tick.path, everything):
            why = f"Breaks what it must so that {goal.name}."
            suite.pursue(goal, (replace(plan, breakable=everything, why=why) for plan in plans))


def boundary(suite: Suite, trigger_plans: TriggerPlans) -> None:
    """Each goal gets its own test: another's tick may be the luck of one placement, or a count on its way up."""
    # If the effort runs out, it is the bounds of constraints that go without, and not those of requirements.
    goals = sorted(suite.aim_at("boundaries"), key=lambda goal: isinstance(goal, Boundary) and bool(goal.constraint))
    for goal in suite.within_effort(goal for goal in goals if not _is_folded(suite, goal)):
        if isinstance(goal.tick, Triggers):
            suite.pursue(goal, _named(goal, _stretched(suite, goal.tick)))
        else:
            assert isinstance(goal, Boundary) and isinstance(goal.tick, Matches)
            _at_bound(suite, trigger_plans, goal, goal.tick.fragment)


def _is_folded(suite: Suite, goal: Goal) -> bool:
    """Dense tests stay at a count or a value for a while, and those do not depend on where anything is."""
    is_unplaced = isinstance(goal.tick, Matches) and not is_spatial(Exists(goal.tick.fragment))
    return is_unplaced and suite.is_folded(goal.name)


def _at_bound(suite: Suite, trigger_plans: TriggerPlans, goal: Boundary, site: Fragment) -> None:
    specification = suite.specification
    if requirement := goal.requirement:
        plans = _named(goal, _strengthened(suite, requirement, site))
        if suite.pursue(goal, plans, also=lambda test: trigger_plans.triggers(test, requirement)):
            return
    breakable: tuple[str, ...]
    if goal.constraint:
        own = in_plan_names(specification, site, "site")
        plans = (plan.holding(own) for plan in trigger_plans.backgrounds(goal.name, own))
        breakable = (goal.constraint,) if goal.zone == "at" else ()  # the bound itself lies outside a strict comparison
    else:
        plans = plans_for_trigger(specification, Trigger(site))
        breakable = tuple(specification.constraints)  # the bound may lie outside normal operation
    suite.pursue(goal, _named(goal, (replace(plan, breakable=breakable) for plan in plans)))


def _strengthened(suite: Suite, name: str, site: Fragment) -> Iterator[Plan]:
    """The requirement's own plans, with the site at one of their moments."""
    specification, requirement = suite.specification, suite.specification.requirements[name]
    for trigger in triggers_of(requirement)[:2]:
        names = {variable.name: f"(site){variable.name}" for variable in site.variables}
        own_site = renamed(site, names | names_for(specification, trigger))
        timeline = next(timelines_of(specification, requirement, trigger))
        for index, moment in enumerate(timeline.moments[:4]):
            if moment.becomes:
                yield from islice(plans_for(specification, timeline.strengthened(own_site, index, becomes=True)), 2)
            yield from islice(plans_for(specification, timeline.strengthened(own_site, index)), 2)


def _stretched(suite: Suite, tick: Triggers) -> Iterator[Plan]:
    """Plans whose trigger takes as long as the goal asks."""
    specification, requirement = suite.specification, suite.specification.requirements[tick.requirement]
    assert tick.lasting
    low, high = (end / 1e6 for end in tick.lasting)
    in_whole_steps = int(high * 10 + 1e-6) / 10
    for total in dict.fromkeys(seconds for seconds in (in_whole_steps, high) if seconds >= low):
        for trigger in triggers_of(requirement)[:4]:
            for timeline in timelines_of(specification, requirement, trigger):
                yield from islice(plans_for(specification, timeline.lasting(total)), 2)


def _named(goal: Goal, plans: Iterator[Plan]) -> Iterator[Plan]:
    return (replace(plan, why=f"Lies at a bound of {goal.name}{plan.why}.") for plan in plans)
