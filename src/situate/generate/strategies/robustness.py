"""Tests at the edge of normal operation and beyond it, in which a requirement is still triggered."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from situate.coverage.goal import Breaks, Goal, Matches, Triggers
from situate.coverage.goals import Boundary
from situate.coverage.triggers import Trigger, triggers_of
from situate.generate.plan import Plan
from situate.generate.stimuli import ways
from situate.generate.strategies.minimal import trigger_plans
from situate.generate.suite import Suite
from situate.generate.timeline import courses, names_for, renamed
from situate.generate.trigger_plans import Repertoire, courses_of, holding
from situate.model.expression import Fragment


def violate(suite: Suite, repertoire: Repertoire) -> None:
    excesses, alone, pairs = suite.aim("excesses"), suite.aim("violations"), suite.aim("pairs of violations")
    for goal in suite.within_effort(excesses):
        assert isinstance(goal, Boundary) and isinstance(goal.tick, Matches)
        plans = _excessive(suite, repertoire, goal, holding(suite.specification, goal.tick.fragment, "site"))
        suite.pursue(goal, plans)
    done = {Breaks(frozenset(test.violates)) for test in suite.tests.values()}
    for goals in alone, pairs:
        for goal in suite.within_effort(goal for goal in goals if goal.tick not in done or suite.wanted(goal.name)):
            assert isinstance(goal.tick, Breaks)
            names = tuple(sorted(goal.tick.constraints))
            about = Fragment((), tuple(suite.specification.constraints[name].condition for name in names))
            why = f"Breaks {' and '.join(names)}"
            plans = (
                replace(plan, broken=names, why=f"{why}{plan.why}.") for plan in repertoire.backdrops(goal.name, about)
            )
            suite.pursue(goal, plans)
    _hazardous_triggers(suite)


def _excessive(suite: Suite, repertoire: Repertoire, goal: Boundary, site: Fragment) -> Iterator[Plan]:
    """Other constraints are broken too only where that of the goal cannot be broken alone."""
    broken, plans = (goal.constraint or "",), repertoire.backdrops(goal.name, site)
    alone = (replace(one.holding(site), broken=broken, why=f"Breaks {goal.name}{one.why}.") for one in plans)
    tried = []
    for plan in alone:
        tried.append(plan)
        yield plan
        if suite.disprove(Plan(site, broken=broken)):
            break
    yield from (replace(plan, breakable=tuple(suite.specification.constraints)) for plan in (*tried, *alone))


def _hazardous_triggers(suite: Suite) -> None:
    """A requirement that speaks of what is not normal gets its test here."""
    everything = tuple(suite.specification.constraints)
    for goal in suite.goals.values():
        tick = goal.tick
        if goal.kind != "triggers" or not suite.sought(goal.name) or suite.covered(goal.name):
            continue
        assert isinstance(tick, Triggers)
        plans = list(trigger_plans(suite, tick))
        # A plain constraint is in the way if a proof rests on it, or if it keeps a test from starting.
        obstacles = [suite.proofs.of(goal), *map(suite.disprove, plans)]
        names = {name for obstacle in obstacles if obstacle for name in obstacle.conflict}
        if all(suite.specification.constraints[name].hard for name in names):
            continue
        if not suite.proofs.untriggerable(tick.requirement, tick.path, everything):
            why = f"Breaks what it must so that {goal.name}."
            suite.pursue(goal, (replace(plan, breakable=everything, why=why) for plan in plans))


def boundary(suite: Suite, repertoire: Repertoire) -> None:
    """Each goal gets its own test: another's tick may be the luck of one placement, or a count on its way up."""
    goals = suite.aim("boundaries")
    for goal in suite.within_effort(sorted(goals, key=lambda goal: bool(getattr(goal, "constraint", None)))):
        if isinstance(goal.tick, Triggers):
            suite.pursue(goal, _named(goal, _stretched(suite, goal.tick)))
        else:
            assert isinstance(goal, Boundary) and isinstance(goal.tick, Matches)
            _at_bound(suite, repertoire, goal, goal.tick.fragment)


def _at_bound(suite: Suite, repertoire: Repertoire, goal: Boundary, site: Fragment) -> None:
    specification = suite.specification
    # The bound itself lies outside a strict comparison, and a requirement's bound outside normal operation if need be.
    breakable = (goal.constraint,) * (goal.zone == "at") if goal.constraint else tuple(specification.constraints)
    if goal.requirement:
        plans = _named(goal, _strengthened(suite, goal.requirement, site))
        if suite.pursue(goal, plans, also=lambda test: repertoire.triggers(test, goal.requirement)):
            return
    if goal.constraint:
        own = holding(specification, site, "site")
        plans = (plan.holding(own) for plan in repertoire.backdrops(goal.name, own))
    else:
        plans = (plan for course in courses(specification, Trigger(site)) for plan in ways(specification, course))
    suite.pursue(goal, _named(goal, (replace(plan, breakable=breakable) for plan in plans)))


def _strengthened(suite: Suite, name: str, site: Fragment) -> Iterator[Plan]:
    """The requirement's own plans, with the site at one of their moments."""
    specification, requirement = suite.specification, suite.specification.requirements[name]
    for trigger in triggers_of(requirement)[:2]:
        names = {v.name: f"(site){v.name}" for v in site.variables} | names_for(specification, trigger)
        for course in islice(courses_of(specification, requirement, trigger), 1):
            for index, moment in enumerate(course.moments[:4]):
                for becomes in (True, False) if moment.becomes else (False,):
                    stronger = course.strengthened(renamed(site, names), index, becomes=becomes)
                    yield from islice(ways(specification, stronger), 2)


def _stretched(suite: Suite, tick: Triggers) -> Iterator[Plan]:
    """Plans whose trigger takes as long as the goal asks."""
    specification, requirement = suite.specification, suite.specification.requirements[tick.requirement]
    assert tick.lasting
    low, high = (end / 1e6 for end in tick.lasting)
    for total in dict.fromkeys(one for one in (int(high * 10 + 1e-6) / 10, high) if one >= low):
        for trigger in triggers_of(requirement)[:4]:
            for course in courses_of(specification, requirement, trigger):
                yield from islice(ways(specification, course.lasting(total)), 2)


def _named(goal: Goal, plans: Iterator[Plan]) -> Iterator[Plan]:
    return (replace(plan, why=f"Lies at a bound of {goal.name}{plan.why}.") for plan in plans)
