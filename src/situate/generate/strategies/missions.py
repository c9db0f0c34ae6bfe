"""Tests that trigger each requirement in each mission and phase, and in which robots meet."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, product, zip_longest

from situate.coverage.goal import Goal
from situate.coverage.missions import HEAD_ON, MeetingGoal, MissionGoal, MissionPhase
from situate.coverage.pairs import LONGEST_IN_MISSION
from situate.coverage.triggers import implication, window_of
from situate.generate.missions.disturbances import appearing
from situate.generate.missions.jobs import signals_named
from situate.generate.plan import STEP, SUBJECT, Meeting, Phase, Plan, joined
from situate.generate.strategies.episodes import Episode, pursue_together
from situate.generate.suite import Suite
from situate.generate.trigger_plans import TriggerPlans
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.expression import Expression
from situate.model.scenario import Interim, MessageStep, Requirement, Scenario
from situate.model.shape import Point
from situate.semantics.paths import assert_paths

PHASE_TESTS = 14
"""In the default suite."""
MAX_NARROWS = 3
"""Narrow parts of the ways, besides the site's own objects, at which robots are made to meet."""


def missions(suite: Suite, trigger_plans: TriggerPlans) -> None:
    _phases(suite, trigger_plans)
    for goal in suite.within_effort(goal for goal in suite.aim_at("missions") if suite.is_wanted(goal.name)):
        assert isinstance(goal, MissionGoal)
        plans = trigger_plans.plans(goal.requirement)
        suite.pursue(goal, (replace(plan, mission=goal.mission, why=f"Triggers {goal.name}.") for plan in plans))
    _meetings(suite)


def _phases(suite: Suite, trigger_plans: TriggerPlans) -> None:
    specification = suite.specification
    by_mission: dict[str, list[Episode]] = {name: [] for name in specification.missions}
    goals = [goal for goal in suite.aim_at("phases") if isinstance(goal, MissionGoal)]
    suite.random("phases").shuffle(goals)
    causes = {goal.phase: _cause(suite, trigger_plans, goal.phase) for goal in goals if goal.phase}
    # A phase that a test can bring about is sure to come, so it goes first.
    for goal in sorted(goals, key=lambda goal: goal.phase is None or causes[goal.phase] is None):
        plans = trigger_plans.plans(goal.requirement, timed=True, purpose=goal.name)
        if not goal.phase or not plans or not plans[0].phases:
            continue
        lead_in = joined(causes[goal.phase] or Plan(), Plan(phases=(Phase(time=0, when=(_shows(goal.phase),)),)), STEP)
        trigger = appearing(suite.stager.agency, plans[0])
        plan = replace(joined(lead_in, trigger, trigger.length + 2 * STEP), mission=goal.mission)
        # A demand with a late deadline may send the robot on another errand, unless it is the mission's own.
        is_long = (window_of(specification.requirements[goal.requirement]) or 0) > LONGEST_IN_MISSION
        diverts = is_long and suite.stager.agency.orders.isdisjoint(signals_named(plans[0]))
        rivals: set[object] = {goal.phase, *(condition for one in trigger.phases for condition in one.reach)}
        if diverts:
            rivals.add("diverts")
        group = goal.mission, suite.stager.has_talk(plan)
        by_mission[goal.mission].append(Episode(goal, plan, group, frozenset(rivals), is_last=diverts))
    in_turns = filter(None, chain.from_iterable(zip_longest(*by_mission.values())))
    pursue_together(suite, in_turns, PHASE_TESTS)


def _shows(phase: MissionPhase) -> Expression:
    if phase.value is None:
        return e.Occurs(phase.name, robot=SUBJECT)
    return e.Compare("==", e.Read(SUBJECT, phase.name), e.Constant(phase.value))


def _cause(suite: Suite, trigger_plans: TriggerPlans, phase: MissionPhase) -> Plan | None:
    """The trigger of a requirement that demands the phase as its answer: the requirements tell what the robot does."""
    for name, requirement in suite.specification.requirements.items():
        if any(_is_phase(answer, phase) for answer in _answers(requirement)):
            for plan in trigger_plans.plans(name, "cause", timed=True):
                is_order = not suite.stager.agency.orders.isdisjoint(signals_named(plan))
                if any(one.events or one.reach for one in plan.phases) and not is_order:
                    return plan
    return None


def _answers(requirement: Requirement) -> Iterator[Expression]:
    if not isinstance(requirement, Scenario):
        _, consequent = implication(requirement) or (e.TRUE, e.TRUE)
        yield from _affirmed(consequent)
        return
    for step in chain.from_iterable(path.sequence for path in assert_paths(requirement)):
        if isinstance(step, MessageStep):
            yield e.Occurs(step.name)
        elif isinstance(step, Interim):
            yield from _affirmed(e.And(step.fragment.conditions))


def _affirmed(condition: Expression) -> Iterator[Expression]:
    """The atoms that the condition asks for, and not those that it forbids."""
    if isinstance(condition, e.And | e.Or | e.Temporal):
        for operand in condition.operands:
            yield from _affirmed(operand)
    else:
        yield condition


def _is_phase(answer: Expression, phase: MissionPhase) -> bool:
    match answer:
        case e.Occurs(name):
            return phase == MissionPhase(name)
        case e.Compare("==", e.Read(_, name), e.Constant(value)):
            return phase == MissionPhase(name, value)
    return False


def _meetings(suite: Suite) -> None:
    """Robots that come at once have to agree who goes first. One that comes late finds the other on its way."""
    late = suite.stager.pace.near
    for goal in suite.aim_at("meetings"):
        assert isinstance(goal, MeetingGoal)
        why = f"Two {goal.name}."
        if not suite.pursue(goal, [Plan(meeting=Meeting(goal.meeting, goal.place), why=why)]):
            continue
        further = [Meeting(HEAD_ON, goal.place, late)] if goal.place else []
        if goal.meeting == HEAD_ON and not goal.place:
            narrows = islice(_narrows(suite), MAX_NARROWS)
            further = [Meeting(HEAD_ON, place, lag) for place, lag in product(narrows, (0.0, late))]
        for meeting in further:
            _add_further(suite, goal, meeting)


def _add_further(suite: Suite, goal: Goal, meeting: Meeting) -> None:
    where = " where the way is narrow" if isinstance(meeting.place, tuple) else ""
    if suite.is_full:
        return
    why = f"Two {goal.name}{where}{', one of them late' if meeting.lag else ''}."
    test = suite.probe(Plan(meeting=meeting, why=why), lambda test: goal.name in test.goals)
    if isinstance(test, AbstractTest):
        suite.add(test)


def _narrows(suite: Suite) -> Iterator[Point]:
    """The middles of the parts of any way in which two robots cannot pass, and that the site has no name for."""
    near = suite.stager.pace.near
    found: list[Point] = []
    for route in suite.stager.routes:
        for section in route.narrows:
            middle = route.way.at((section.begin + section.end) / 2).place
            is_named = any(own.begin <= section.end and section.begin <= own.end for _, own in route.passed)
            if not is_named and section.end > section.begin and all(math.dist(middle, old) > 2 * near for old in found):
                found.append(middle)
                yield middle
