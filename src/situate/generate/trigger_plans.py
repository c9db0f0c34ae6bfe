"""The plans that set each requirement off, for strategies to build on."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from situate.coverage.goal import Triggers
from situate.coverage.triggers import Trigger, implication, is_state, triggers_of
from situate.generate.plan import Plan
from situate.generate.stimuli import ways
from situate.generate.suite import Suite
from situate.generate.timeline import Course, courses, names_for, renamed
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.expression import Fragment
from situate.model.scenario import Requirement
from situate.model.specification import Specification

MAX_PATHS = 4
"""Of one requirement, that other strategies take turns with."""

_Working = tuple[Trigger, int, tuple[str, ...]]
"""A path, the rank of the plan that sets it off, and the constraints that the plan's events have to break."""


def courses_of(
    specification: Specification, requirement: Requirement, trigger: Trigger, tag: str = ""
) -> Iterator[Course]:
    """An answer that a property wants in the same instant holds already: the subject has no time to give it."""
    found = list(courses(specification, trigger, tag, getattr(requirement, "events", ())))
    if limit := getattr(requirement, "trigger_within", None):
        found = [one.lasting(limit / 2e6) if one.spacing * len(one.moments) > limit / 2e6 else one for one in found]
    if (parts := implication(requirement)) and is_state(parts[1]):
        answer = renamed(Fragment(trigger.initial.variables, (parts[1],)), names_for(specification, trigger, tag))
        yield from (course.strengthened(answer, -1) for course in found)
    yield from found


def plans_of(
    specification: Specification, requirement: Requirement, trigger: Trigger, tag: str = "", *, timed: bool = False
) -> Iterator[Plan]:
    for course in courses_of(specification, requirement, trigger, tag):
        yield from ways(specification, course, timed=timed)


def holding(specification: Specification, fragment: Fragment, tag: str) -> Fragment:
    """The fragment in a plan's names."""
    return renamed(fragment, names_for(specification, Trigger(fragment), tag))


class Repertoire:
    def __init__(self, suite: Suite) -> None:
        self._suite, self._specification = suite, suite.specification
        self._working: dict[tuple[str, bool], list[_Working]] = {}
        self._goals: dict[str, set[str]] = {name: set() for name in suite.specification.requirements}
        for goal in suite.goals.values():
            if isinstance(goal.tick, Triggers) and goal.kind == "triggers":
                self._goals[goal.tick.requirement].add(goal.name)

    def triggers(self, test: AbstractTest, name: str | None = None) -> bool:
        """Whether the test sets off this requirement, or any."""
        return any(not goals.isdisjoint(test.goals) for one, goals in self._goals.items() if name in (one, None))

    def plans(self, name: str, tag: str = "", *, timed: bool = False, purpose: str = "") -> list[Plan]:
        """A plan that has worked for each of the requirement's first paths. Each purpose has its own order."""
        specification, requirement = self._specification, self._specification.requirements[name]
        if (name, timed) not in self._working:
            triggers = [trigger for trigger in triggers_of(requirement) if not trigger.outrun]
            found = (self._first(requirement, trigger, timed) for trigger in triggers[: 2 * MAX_PATHS])
            self._working[name, timed] = list(islice(filter(None, found), MAX_PATHS))
        working = sorted(self._working[name, timed], key=lambda one: _lot(purpose, *one[0].taken))
        return [
            replace(plan, breakable=breakable)
            for trigger, rank, breakable in working
            for plan in islice(plans_of(specification, requirement, trigger, tag, timed=timed), rank, rank + 1)
        ]

    def backdrops(self, purpose: str, about: Fragment | None = None) -> Iterator[Plan]:
        """Plans of a few requirements, first those that speak of the fragment's classes; last, one with none."""
        types = _types(about) - {self._specification.subject} if about else set()
        names = sorted(self._goals, key=lambda name: (not self._concerns(name, types), _lot(purpose, name)))
        plans = ((name, plan) for name in names for plan in self.plans(name, purpose=purpose)[:1])
        yield from (replace(plan, why=f", while {name} is triggered") for name, plan in islice(plans, 3))
        yield Plan(least=1)  # a trace of no objects has no instant

    def _first(self, requirement: Requirement, trigger: Trigger, timed: bool) -> _Working | None:
        plans = list(plans_of(self._specification, requirement, trigger, timed=timed))
        for plan in self._suite.then_excused(plans):
            if isinstance(test := self._suite.probe(plan), AbstractTest) and self.triggers(test, requirement.name):
                return trigger, plans.index(replace(plan, breakable=())), plan.breakable
        return None

    def _concerns(self, name: str, types: set[str]) -> bool:
        own = {v.type for trigger in triggers_of(self._specification.requirements[name])[:1] for v in trigger.variables}
        return any(self._specification.metamodel.overlaps(one, *types) for one in own) if types else False


def _lot(*words: str) -> bytes:
    """An order that is different for each goal, and that further goals and requirements do not upset."""
    return hashlib.sha256("\n".join(words).encode()).digest()


def _types(fragment: Fragment) -> set[str]:
    inner = (node.fragment for node in e.walk(e.Exists(fragment)) if isinstance(node, e.Exists | e.Count))
    return {variable.type for one in inner for variable in one.variables}
