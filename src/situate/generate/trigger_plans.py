"""The plans that set each requirement off, for strategies to build on.

Which plan works for a requirement is found by trying, once. Strategies then ask for it again under other tags, so that
several can go into one test without sharing variables.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from situate.coverage.agency import Agency
from situate.coverage.goal import Triggers
from situate.coverage.outputs import reads_output
from situate.coverage.triggers import Trigger, implication, is_state, triggers_of
from situate.generate.plan import Plan
from situate.generate.stimuli import plans_for
from situate.generate.suite import Suite
from situate.generate.timeline import TriggerTimeline, names_for, renamed, timelines
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.expression import Fragment
from situate.model.scenario import Requirement, Scenario
from situate.model.specification import Specification

MAX_PATHS = 4
"""Of one requirement, that other strategies take turns with."""

MAX_BACKGROUNDS = 3


class _WorkingPlan(NamedTuple):
    trigger: Trigger
    rank: int  # among the plans of that path
    breakable: tuple[str, ...]  # the constraints that its events have to break


def timelines_of(
    specification: Specification, requirement: Requirement, trigger: Trigger, tag: str = ""
) -> Iterator[TriggerTimeline]:
    events = requirement.events if isinstance(requirement, Scenario) else ()
    found = list(timelines(specification, trigger, tag, events))
    if isinstance(requirement, Scenario) and requirement.trigger_within:
        half = requirement.trigger_within / 2e6  # in seconds; the other half is slack
        found = [one.lasting(half) if one.spacing * len(one.moments) > half else one for one in found]
    parts = implication(requirement)
    if parts and is_state(parts[1]) and not _is_robots_answer(specification, trigger, parts[1]):
        # An answer that a property wants in the same instant has to hold already: the subject has no time to give it.
        answer = renamed(Fragment(trigger.initial.variables, (parts[1],)), names_for(specification, trigger, tag))
        yield from (timeline.strengthened(answer, -1) for timeline in found)
    yield from found


def _is_robots_answer(specification: Specification, trigger: Trigger, answer: e.Expression) -> bool:
    """An output can be given in the same instant, and a robot with a mission sees the trigger coming."""
    if reads_output(specification, answer):
        return True
    robots = [variable.name for variable in trigger.variables if Agency(specification).is_robot(variable.type)]
    return bool(specification.missions) and e.is_spatial(answer) and not set(robots).isdisjoint(e.free_objects(answer))


def plans_of(
    specification: Specification, requirement: Requirement, trigger: Trigger, tag: str = "", *, timed: bool = False
) -> Iterator[Plan]:
    for timeline in timelines_of(specification, requirement, trigger, tag):
        yield from plans_for(specification, timeline, timed=timed)


def in_plan_names(specification: Specification, fragment: Fragment, tag: str) -> Fragment:
    return renamed(fragment, names_for(specification, Trigger(fragment), tag))


class TriggerPlans:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._specification = suite.specification
        self._working: dict[tuple[str, bool], list[_WorkingPlan]] = {}  # by requirement, and whether timed
        self._goals: dict[str, set[str]] = {name: set() for name in suite.specification.requirements}
        self._triggered_by: dict[str, str] = {}  # the requirement of each of those goals
        for goal in suite.goals.values():
            if isinstance(goal.tick, Triggers) and goal.kind == "triggers":
                self._goals[goal.tick.requirement].add(goal.name)
                self._triggered_by[goal.name] = goal.tick.requirement

    def triggers(self, test: AbstractTest, name: str) -> bool:
        """Whether the test sets off this requirement."""
        return not self._goals[name].isdisjoint(test.goals)

    def triggered_by(self, test: AbstractTest) -> set[str]:
        """The requirements that the test sets off."""
        return {self._triggered_by[goal] for goal in test.goals if goal in self._triggered_by}

    def plans(self, name: str, tag: str = "", *, timed: bool = False, purpose: str = "") -> list[Plan]:
        """A plan that has worked for each of the requirement's first paths. Each purpose has its own order."""
        requirement = self._specification.requirements[name]
        if (name, timed) not in self._working:
            triggers = [trigger for trigger in triggers_of(requirement) if not trigger.outrun]
            found = (self._first_working(requirement, trigger, timed) for trigger in triggers[: 2 * MAX_PATHS])
            self._working[name, timed] = list(islice(filter(None, found), MAX_PATHS))
        plans = []
        for working in sorted(self._working[name, timed], key=lambda one: _shuffle_key(purpose, *one.trigger.taken)):
            tagged = plans_of(self._specification, requirement, working.trigger, tag, timed=timed)
            if plan := next(islice(tagged, working.rank, None), None):
                plans.append(replace(plan, breakable=working.breakable))
        return plans

    def backgrounds(self, purpose: str, about: Fragment | None = None) -> Iterator[Plan]:
        """Plans to add a goal's objects to, so that the test also judges something. The last triggers nothing.

        The requirements that speak of the classes in `about` come first.
        """
        types = _types(about) - {self._specification.subject} if about else set()
        count = 0
        for name in sorted(self._goals, key=lambda one: (not self._concerns(one, types), _shuffle_key(purpose, one))):
            if plans := self.plans(name, purpose=purpose):
                yield replace(plans[0], why=f", while {name} is triggered")
                count += 1
                if count == MAX_BACKGROUNDS:
                    break
        yield Plan(least=1)  # a trace of no objects has no instant

    def _first_working(self, requirement: Requirement, trigger: Trigger, timed: bool) -> _WorkingPlan | None:
        plans = list(plans_of(self._specification, requirement, trigger, timed=timed))
        for plan in self._suite.with_retries(plans):
            test = self._suite.probe(plan, lambda test: self.triggers(test, requirement.name))
            if isinstance(test, AbstractTest) and self.triggers(test, requirement.name):
                return _WorkingPlan(trigger, plans.index(replace(plan, breakable=())), plan.breakable)
        return None

    def _concerns(self, name: str, types: set[str]) -> bool:
        triggers = triggers_of(self._specification.requirements[name])
        if not types or not triggers:
            return False
        return any(self._specification.metamodel.overlaps(variable.type, *types) for variable in triggers[0].variables)


def _shuffle_key(*words: str) -> bytes:
    """An order that is different for each goal, and that further goals and requirements do not upset."""
    return hashlib.sha256("\n".join(words).encode()).digest()


def _types(fragment: Fragment) -> set[str]:
    """The classes of its variables, those of inner quantifiers too."""
    types: set[str] = set()
    for node in e.walk(e.Exists(fragment)):
        if isinstance(node, e.Exists | e.Count):
            types.update(variable.type for variable in node.fragment.variables)
    return types
