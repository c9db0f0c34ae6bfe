"""Tests that inject the tolerated faults, each while a requirement has a demand open.

A test has one fault, since `tolerate` says nothing of two together or of one twice in a row. Each fault first comes
alone, at the harsh end of its ranges and with the ranges left to the scenes. All further tests take the harsh end. The
requirements that few tests trigger go first, as their tests tend to serve the others as well.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from msgspec.structs import replace as changed

from situate.coverage.faults import FaultGoal, at_its_worst
from situate.coverage.triggers import can_be_timed, implication, initial_of, is_state, reads_motion, triggers_of
from situate.generate.plan import LEAD, STEP, Phase, Plan, joined
from situate.generate.solver.demand import Unknown
from situate.generate.strategies.building_blocks import plans_that_send
from situate.generate.suite import Suite
from situate.generate.trigger_plans import TriggerPlans
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Event, Fault, Send, Walking
from situate.model.expression import Expression, Fragment
from situate.model.scenario import Interim, MessageStep, Requirement, Scenario
from situate.model.specification import Specification
from situate.model.wording import describe_effect
from situate.semantics.paths import all_steps, assert_paths, trigger_paths

_OUT_OF_HAND = Unknown("only the robot decides when that is triggered, and when there is anything for the fault to hit")


def inject_faults(suite: Suite, trigger_plans: TriggerPlans) -> None:
    specification = suite.specification
    goals = [goal for goal in suite.aim_at("faults") if isinstance(goal, FaultGoal)]
    for fault in dict.fromkeys(goal.fault for goal in goals):
        _inject_alone(
            suite, fault, next((goal for goal in goals if goal.fault == fault and not goal.requirement), None)
        )
    # Faults take turns, so that none goes without if the effort runs out.
    goals.sort(key=lambda goal: _turn(suite, trigger_plans, goal))
    for goal in suite.within_effort(goal for goal in goals if goal.requirement and suite.is_wanted(goal.name)):
        assert isinstance(goal, FaultGoal) and goal.requirement
        fault = at_its_worst(goal.fault)
        if _cannot_be_aimed(specification, fault, specification.requirements[goal.requirement]):
            suite.record_failure(goal.name, _OUT_OF_HAND)
            continue
        why = f"Injects the tolerated fault `{describe_effect(fault)}` during {goal.requirement}."
        suite.pursue(goal, (replace(plan, why=why) for plan in _during(suite, trigger_plans, fault, goal.requirement)))


def _inject_alone(suite: Suite, fault: Fault, worst: FaultGoal | None) -> None:
    """Another stimulus can hide what a fault does, as when a stop makes the robot ask for a door once more."""

    def plans(injected: Fault, words: str) -> Iterator[Plan]:
        why = f"Injects the tolerated fault `{describe_effect(injected)}` alone{words}."
        return (replace(plan, why=why) for plan in _alone(suite.specification, injected))

    if worst:
        suite.pursue(worst, plans(at_its_worst(fault), ""))
    if suite.options.only is None and not suite.is_full:
        for plan in plans(fault, ", anywhere in its range" if worst else ""):
            if isinstance(suite.attempt(plan), AbstractTest):
                break


def _turn(suite: Suite, trigger_plans: TriggerPlans, goal: FaultGoal) -> tuple[bool, int, str]:
    """A test whose own event completes the trigger is the surest in a run. So no other is let stand in for it."""
    name = goal.requirement or ""
    is_sure = bool(name) and any(_with_last_stimulus(plan, goal.fault) for plan in trigger_plans.plans(name))
    prefix = f"{name} is triggered"
    times = max((suite.hits(other) for other in suite.aimed if other.startswith(prefix)), default=0)
    return not is_sure, times, name


def _is_action(specification: Specification, fault: Fault) -> bool:
    return fault.channel == "signal" and specification.signals[fault.name].kind == "action"


def _cannot_be_aimed(specification: Specification, fault: Fault, requirement: Requirement) -> bool:
    """A short fault of an action has to begin with that action, and the trigger then has to follow at once."""
    if not _is_action(specification, fault) or fault.duration is None or _names(requirement, fault):
        return False
    return not any(can_be_timed(specification, trigger) for trigger in triggers_of(requirement))


def _names(requirement: Requirement, fault: Fault) -> bool:
    """Whether the requirement speaks of what the fault hits."""
    if isinstance(requirement, Scenario):
        steps = all_steps((*trigger_paths(requirement), *assert_paths(requirement)))
        return any(isinstance(step, MessageStep) and step.name == fault.name for step in steps)
    return any(isinstance(node, e.Occurs) and node.name == fault.name for node in e.walk(requirement.formula))


def _alone(specification: Specification, fault: Fault) -> Iterator[Plan]:
    """Plans in which the fault has something to hit, and nothing else happens."""
    if fault.channel != "signal":
        yield Plan(phases=(Phase(time=0, events=(fault,)),), least=1)
        return
    armed = _at_first_sending(fault)
    if _is_action(specification, fault):
        yield Plan(phases=(Phase(time=0, when=(e.Occurs(fault.name, sent=True),), events=(fault,)),), lead=0.0, least=1)
    elif _is_sent_in_any_test(specification, fault.name):
        yield Plan(events=(armed,), least=1)
    else:
        yield from (replace(plan, events=(*plan.events, armed)) for plan in plans_that_send(specification, fault.name))


def _during(suite: Suite, trigger_plans: TriggerPlans, fault: Fault, name: str) -> Iterator[Plan]:
    specification = suite.specification
    requirement = specification.requirements[name]
    if fault.channel == "signal":
        yield from _hitting(suite, trigger_plans, fault, requirement)
        return
    for plan in trigger_plans.plans(name, purpose=fault.name)[:2]:
        if fault.duration is None:
            yield replace(plan, events=(*plan.events, fault))
            continue
        if with_stimulus := _with_last_stimulus(plan, fault):
            yield with_stimulus
        for cue in _cues(requirement):
            yield replace(plan, events=(*plan.events, changed(fault, when=cue, at=0.0 if plan.phases else LEAD)))
    yield from _alone(specification, fault)


def _hitting(suite: Suite, trigger_plans: TriggerPlans, fault: Fault, requirement: Requirement) -> Iterator[Plan]:
    """For a fault of a message or an action, which has to hit one before the demand is over."""
    specification = suite.specification
    own = trigger_plans.plans(requirement.name, purpose=fault.name)[:1]
    is_sent = _is_action(specification, fault) or _is_sent_in_any_test(specification, fault.name)
    if _names(requirement, fault) or (is_sent and fault.duration is None):
        yield from (replace(plan, events=(*plan.events, _at_first_sending(fault))) for plan in own)
    timed = trigger_plans.plans(requirement.name, "later", timed=True, purpose=fault.name)[:1]
    for first in islice(_alone(specification, fault), 2):
        for plan in timed:
            if first.phases and plan.phases:  # the trigger begins right after the hit
                yield joined(first, plan, STEP + plan.length)
        yield first


def _at_first_sending(fault: Fault) -> Fault:
    """One that lasts begins with the test. Any other waits for something to hit."""
    return fault if fault.duration is None else changed(fault, when=e.Occurs(fault.name, sent=True))


def _is_sent_in_any_test(specification: Specification, message: str) -> bool:
    def sends(events: tuple[Event, ...]) -> bool:
        return any(isinstance(event, Send) and event.name == message for event in events)

    if specification.base and sends(specification.base.events):
        return True
    return any(sends(mission.events) for mission in specification.missions.values())


def _with_last_stimulus(plan: Plan, fault: Fault) -> Plan | None:
    """The fault begins with the event that completes the trigger, if that takes no time."""
    if not plan.phases:
        return None
    *earlier, last = plan.phases
    if not (last.events or last.reach) or any(isinstance(event, Walking) for event in last.events):
        return None
    return replace(plan, phases=(*earlier, replace(last, events=(*last.events, fault))))


def _cues(requirement: Requirement) -> Iterator[Expression]:
    """Conditions, on any objects, that come true with an activation or just before it."""
    parts = implication(requirement)
    if parts and not is_state(parts[0]) and is_state(parts[1]):
        # The demand is over in its own instant. A robot that meets it is in the right place a little earlier.
        scope = initial_of(requirement)
        places = [one for one in e.conjuncts(parts[1]) if e.contains(one, e.Measure)]
        if places := [one for one in places if not any(reads_motion(one, name) for name in e.free_objects(one))]:
            yield e.Exists(Fragment(scope.variables, (*scope.conditions, *places)))
    for trigger in triggers_of(requirement)[:2]:
        waiting = [step for step in trigger.steps if isinstance(step, MessageStep | Interim)]
        last = waiting[-1] if waiting else Interim(fragment=trigger.initial)
        if isinstance(last, MessageStep):
            yield e.Occurs(last.name)
        elif conditions := tuple(filter(is_state, last.fragment.conditions)):
            named = e.free_objects(e.And(conditions))
            yield e.Exists(Fragment(tuple(one for one in trigger.variables if one.name in named), conditions))
