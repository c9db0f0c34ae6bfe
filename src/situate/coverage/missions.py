"""The goals of a project with missions: each requirement in each mission and phase, and robots that meet.

A phase is what a robot under way shows of itself: a value of an output, or the two seconds after an action. The model
does not say which phases a mission has. So a goal for a phase counts only once some trace has shown that phase in that
mission, and has triggered the requirement there: see `Goal.given`.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from situate.coverage.agency import Agency, endings_of, orders_of
from situate.coverage.goal import Goal, Matches
from situate.coverage.triggers import Trigger, implication, reads_motion, triggers_of
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Value, Variable
from situate.model.scenario import Interim, MessageStep, Requirement, Scenario
from situate.model.specification import Setting, Specification
from situate.model.trace import Header, Message
from situate.semantics.paths import Guard, assert_paths
from situate.semantics.world import World

AFTER_ACTION = 2_000_000
"""Microseconds for which an action's phase lasts."""
BRIEF = 500_000
"""A phase that begins only so many microseconds before the test's end is the mission's end, and no phase of it."""
UNDER_WAY = 0.1
"""Metres that a robot has travelled once it is under way."""
MAX_PHASES = 12
MAX_MEETING_PLACES = 8
NEAR = 5
"""In their own lengths, how near robots are that meet."""


@dataclass(frozen=True)
class MissionPhase:
    """An output with a value; or, with no value, the time after an action."""

    name: str
    value: Value | None = None

    @property
    def text(self) -> str:
        if self.value is None:
            return f"after {self.name}"
        return f"while {self.name}" if self.value is True else f'while {self.name} is "{self.value}"'


@dataclass(frozen=True, kw_only=True)
class MissionGoal(Goal):
    """The requirement is triggered in a run of the mission, and if there is a phase, in that phase."""

    requirement: str
    mission: str
    phase: MissionPhase | None = None


@dataclass(frozen=True, kw_only=True)
class MeetingGoal(Goal):
    meeting: str  # one of `MEETINGS`
    place: str | None = None  # an object of the site


HEAD_ON, IN_FILE, ONE_TARGET = MEETINGS = ("head-on", "one behind the other", "for one target")


def mission_goals(specification: Specification) -> Iterator[Goal]:
    if not specification.missions:
        return
    agency = Agency(specification)
    phases = phases_of(agency)
    for name, requirement in specification.requirements.items():
        if not isinstance(requirement, Scenario) and implication(requirement) is None:
            continue  # it applies at every instant
        for mission in specification.missions.values():
            triggers = [one for one in triggers_of(requirement) if _can_apply(agency, one, mission)]
            if not triggers:
                continue
            whole = f"{name} in {mission.name}"
            yield MissionGoal(whole, "scenario", "missions", requirement=name, mission=mission.name)
            for phase in phases:
                if any(_can_be_aimed(agency, trigger, phase) for trigger in triggers):
                    given = (whole, _shown(mission.name, phase))
                    text = f"{whole} {phase.text}"
                    yield MissionGoal(
                        text, "scenario", "phases", given=given, requirement=name, mission=mission.name, phase=phase
                    )
    if has_several_robots(agency):
        yield from _meetings(agency)


def phases_of(agency: Agency) -> list[MissionPhase]:
    specification, phases = agency.specification, []
    for type, name in specification.outputs:
        attribute = specification.metamodel.attributes_of(type)[name]
        values: Iterable[Value] = ()
        if attribute.enumeration:
            values = specification.metamodel.enumerations[attribute.enumeration].values
        elif attribute.type == "boolean":
            values = (True,)
        elif attribute.type == "string":
            values = _compared_with(specification, name)
        phases += [MissionPhase(name, value) for value in values]
    for name, signal in specification.signals.items():
        if signal.kind == "action" and name not in agency.endings:
            phases.append(MissionPhase(name))
    return list(dict.fromkeys(phases))[:MAX_PHASES]


def has_several_robots(agency: Agency) -> bool:
    """Whether a requirement, a rule or a written test speaks of two robots at once."""
    specification = agency.specification
    if any(setting.drivers for setting in (*specification.missions.values(), *specification.tests.values())):
        return True
    fragments = [rule.fragment for rule in specification.perceptions]
    for requirement in specification.requirements.values():
        variables = max((trigger.variables for trigger in triggers_of(requirement)), key=len, default=())
        fragments.append(Fragment(variables, tuple(conditions_of(requirement))))
    for fragment in fragments:
        inner = (node.fragment for node in e.walk(e.Exists(fragment)) if isinstance(node, e.Exists | e.Count))
        names = {variable.name for one in inner for variable in one.variables if agency.is_robot(variable.type)}
        if len(names) > 1:
            return True
    return False


def conditions_of(requirement: Requirement) -> Iterator[Expression]:
    """A property's formula, or the states that a scenario's trigger and answer name."""
    if not isinstance(requirement, Scenario):
        yield requirement.formula
        return
    yield from requirement.initial.conditions
    rows = [*(one.steps for one in triggers_of(requirement)), *(path.sequence for path in assert_paths(requirement))]
    for step in chain.from_iterable(rows):
        if isinstance(step, Interim):
            yield from step.fragment.conditions
        elif isinstance(step, Guard):
            yield step.condition


def _shown(mission: str, phase: MissionPhase) -> str:
    """What a trace ticks that shows the phase in the mission. It is no goal, since a mission need not have it."""
    return f"{mission} is under way {phase.text}"


def _compared_with(specification: Specification, attribute: str) -> Iterator[Value]:
    for requirement in specification.requirements.values():
        for node in e.walk(e.And(tuple(conditions_of(requirement)))):
            match node:
                case e.Compare("==" | "!=", e.Read(_, name), e.Constant(value)) if name == attribute:
                    yield value


def _can_apply(agency: Agency, trigger: Trigger, mission: Setting) -> bool:
    """Not if it needs an order or an ending that only other missions have."""
    own = orders_of(mission) | {ending.name for ending in endings_of(mission)}
    foreign = (agency.orders | agency.endings) - own
    return not any(isinstance(step, MessageStep) and step.name in foreign for step in trigger.steps)


def _can_be_aimed(agency: Agency, trigger: Trigger, phase: MissionPhase) -> bool:
    """Whether a test has the last word on the trigger's time, and the trigger leaves the phase open."""
    types = {variable.name: variable.type for variable in trigger.variables}
    waiting = [step for step in trigger.steps if isinstance(step, MessageStep | Interim)]
    conditions = list(trigger.initial.conditions)
    for step in trigger.steps:
        if isinstance(step, Interim | Guard):
            conditions += step.fragment.conditions if isinstance(step, Interim) else [step.condition]
    if any(isinstance(node, e.Read) and node.attribute == phase.name for node in e.walk(e.And(tuple(conditions)))):
        return False
    # A trigger that is tied to a place or to another robot has the phases that come with those.
    is_tied = any(agency.is_reached(one, types) and not _is_own_motion(one) for one in conditions)
    if is_tied or sum(map(agency.is_robot, types.values())) > 1:
        return False
    last = waiting[-1] if waiting else Interim(fragment=trigger.initial)
    if isinstance(last, MessageStep):
        return agency.specification.signals[last.name].kind == "message"
    return any(not agency.is_awaited(one, types) for one in last.fragment.conditions)


def _is_own_motion(condition: Expression) -> bool:
    names = e.free_objects(condition)
    return len(names) == 1 and reads_motion(condition, names[0])


def _meetings(agency: Agency) -> Iterator[Goal]:
    specification = agency.specification
    assert specification.subject
    robots = Variable("a", specification.subject), Variable("b", specification.subject)
    reach = e.Constant(meeting_reach(specification))

    def goal(text: str, meeting: str, *conditions: Expression, place: str | None = None) -> Goal:
        under_way = (e.Compare(">=", e.Measure("travelled", (name,)), e.Constant(UNDER_WAY)) for name in "ab")
        tick = Matches(Fragment(robots, (*under_way, *conditions)))
        return MeetingGoal(f"robots meet {text}", "scenario", "meetings", tick, meeting=meeting, place=place)

    def off_course(one: str, other: str) -> Expression:
        return e.Arithmetic("abs", (e.Measure("bearing", (one, other)),))

    def both_near(place: str) -> list[Expression]:
        return [e.Compare("<=", e.Measure("gap", (name, place)), reach) for name in "ab"]

    near = e.Compare("<=", e.Measure("gap", ("a", "b")), reach)
    a_faces_b = e.Compare("<=", off_course("a", "b"), e.Constant(math.pi / 4))
    b_faces_a = e.Compare("<=", off_course("b", "a"), e.Constant(math.pi / 4))
    b_leads = e.Compare(">=", off_course("b", "a"), e.Constant(3 * math.pi / 4))
    yield goal(HEAD_ON, HEAD_ON, near, a_faces_b, b_faces_a)
    yield goal(IN_FILE, IN_FILE, near, a_faces_b, b_leads)
    targets = _targets(agency)
    if targets:
        yield goal(ONE_TARGET, ONE_TARGET, e.any_of(e.all_of(both_near(id)) for id in targets))
    # A robot passes through a door or a zone. What stays solid it goes round.
    passable = [id for id, type in agency.site.items() if id not in targets and _is_passable(specification, type)]
    for place in passable[:MAX_MEETING_PLACES]:
        opposed = e.Compare("<", e.Measure("gap", ("a", place)), e.Measure("distance", ("a", "b")))
        text = f"{HEAD_ON} at {place}"
        yield goal(text, HEAD_ON, *both_near(place), opposed, a_faces_b, b_faces_a, place=place)


def meeting_reach(specification: Specification) -> float:
    """Metres within which robots have met."""
    shape = specification.shapes.get(specification.subject or "")
    return max(NEAR * shape.length[1], 2.0) if shape else 2.0


def _targets(agency: Agency) -> list[str]:
    """The site's objects that a mission can send a robot to."""
    targets: list[str] = []
    for mission in agency.specification.missions.values():
        types = {variable.name: variable.type for variable in mission.fragment.variables}
        for name in e.free_objects(mission.assignments[0].done or e.TRUE):
            if name in agency.site:
                targets.append(name)
            elif name in types:
                targets += agency.site_objects(types[name])
    return list(dict.fromkeys(targets))


def _is_passable(specification: Specification, type: str) -> bool:
    shapes = [specification.shapes.get(type), *(one.shape for one in specification.state_shapes.get(type, ()))]
    return any(shape and shape.kind == "area" and not shape.walled for shape in shapes)


class MissionObserver:
    """The names of the mission goals that one trace ticks.

    The oracle does not say whose activation it tells of. So with several robots, only the subject's mission counts, and
    only the phases of the subject.
    """

    def __init__(self, goals: Iterable[Goal], header: Header | None) -> None:
        self._robot = header.driven[0] if header and header.driven else ""
        mission = header.missions[0] if header and header.missions else ""
        self._goals = [goal for goal in goals if isinstance(goal, MissionGoal) and goal.mission == mission]
        self._phases = {goal.phase for goal in self._goals if goal.phase}
        self._outputs = {phase.name for phase in self._phases if phase.value is not None}
        self.signals = {phase.name for phase in self._phases if phase.value is None}
        self._mission = mission
        self._times: list[int] = []  # at which the outputs' phases have changed, and to what
        self._states: list[frozenset[MissionPhase]] = []
        self._actions: dict[MissionPhase, list[int]] = {}
        self._activations: dict[str, list[int]] = {goal.requirement: [] for goal in self._goals}
        self._end = 0

    @property
    def has_phases(self) -> bool:
        return bool(self._phases)

    def instant(self, time: int, world: World) -> None:
        robot, self._end = world.entity(self._robot), time
        if not self._phases or robot.travelled < UNDER_WAY:
            return
        state = frozenset(MissionPhase(name, robot.values[name]) for name in self._outputs if name in robot.values)
        if not self._states or state != self._states[-1]:
            self._times.append(time)
            self._states.append(state)
        for message in world.messages:
            if type(message) is Message and message.name in self.signals and message.sender == self._robot:
                self._actions.setdefault(MissionPhase(message.name), []).append(time)

    def triggered(self, requirement: str, completed: int) -> bool:
        """Returns whether the requirement's further activations are of interest."""
        if requirement in self._activations:
            self._activations[requirement].append(completed)
        return requirement in self._activations

    def ticked(self) -> list[str]:
        names = [_shown(self._mission, phase) for phase in self._phases if self._was_shown(phase)]
        for goal in self._goals:
            times = self._activations[goal.requirement]
            if any(goal.phase is None or self._was_in(goal.phase, time) for time in times):
                names.append(goal.name)
        return names

    def _was_shown(self, phase: MissionPhase) -> bool:
        began = [time for time, state in zip(self._times, self._states, strict=True) if phase in state]
        return any(time + BRIEF < self._end for time in (*began, *self._actions.get(phase, ())))

    def _was_in(self, phase: MissionPhase, time: int) -> bool:
        """Just before that time: a phase that is the robot's answer to the trigger does not count."""
        if phase.value is None:
            actions = self._actions.get(phase, [])
            before = bisect_left(actions, time)
            return bool(before) and time - actions[before - 1] <= AFTER_ACTION
        before = bisect_left(self._times, time)
        return bool(before) and phase in self._states[before - 1]
