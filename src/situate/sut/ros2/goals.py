"""Finds the messages that give a robot its goal, and the pose that each of them means."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from situate.base.diagnostic import suggest
from situate.base.units import unit_named
from situate.model.event import Send
from situate.model.metamodel import Parameter
from situate.model.specification import Specification
from situate.recordings.values import Unreadable
from situate.ros.standard import Pose
from situate.sut.reply import Json
from situate.sut.ros2_settings import Goal, Ros2Settings


@dataclass(frozen=True)
class GoalMessage:
    """Its parameters that say where the goal is: two coordinates, or else an object."""

    place: tuple[Parameter, ...]
    heading: Parameter | None

    def pose(self, args: Mapping[str, Json], robot: Pose, pose_of: Callable[[str], Pose]) -> Pose:
        """With no heading of its own, the goal faces away from where the robot is now."""
        if len(self.place) == 1:
            target = pose_of(args[self.place[0].name])
            x, y = target["x"], target["y"]
        else:
            x, y = (_in_si(args, one) for one in self.place)
        heading = _in_si(args, self.heading) if self.heading else math.atan2(y - robot["y"], x - robot["x"])
        return {"x": x, "y": y, "heading": heading}


def goal_messages(settings: Ros2Settings, specification: Specification) -> dict[str, GoalMessage]:
    """By name: the one that the settings give, or else each that a mission sends, names a place, and is not mapped."""
    if not settings.topics.goal_pose:
        return {}
    if settings.goal is not None:
        goal = Goal(settings.goal) if isinstance(settings.goal, str) else settings.goal
        if goal.name not in specification.signals:
            raise Unreadable(f"unknown message '{goal.name}'", suggest(goal.name, specification.signals))
        found = _goal_message(goal, specification)
        if found is None:
            hint = f'name its coordinates, as in goal = {{ name = "{goal.name}", x = "east", y = "north" }}'
            raise Unreadable(f"'{goal.name}' does not say where the goal is", hint)
        return {goal.name: found}

    mapped = {entry.name for entry in settings.messages}
    goals = {}
    for mission in specification.missions.values():
        for event in mission.events:
            if isinstance(event, Send) and event.name not in mapped:
                goals[event.name] = _goal_message(Goal(event.name), specification)
    return {name: goal for name, goal in goals.items() if goal}


def _goal_message(goal: Goal, specification: Specification) -> GoalMessage | None:
    parameters = specification.signals[goal.name].parameters
    numbers = {one.name: one for one in parameters if not one.is_object and one.type in ("real", "integer")}
    for name in filter(None, (goal.x, goal.y, goal.heading)):
        if name not in numbers:
            raise Unreadable(f"'{goal.name}' has no parameter '{name}' that is a number", suggest(name, numbers))
    heading = numbers.get(goal.heading or "heading")
    x, y = numbers.get(goal.x or "x"), numbers.get(goal.y or "y")
    if x and y:
        return GoalMessage((x, y), heading)
    metre = unit_named("m").dimension
    lengths = tuple(one for one in numbers.values() if unit_named(one.unit).dimension == metre)
    if len(lengths) == 2:
        return GoalMessage(lengths, heading)
    objects = tuple(one for one in parameters if one.is_object)
    return GoalMessage(objects, heading) if len(objects) == 1 else None


def _in_si(args: Mapping[str, Json], parameter: Parameter) -> float:
    if args[parameter.name] is None:
        raise Unreadable(f"the goal's '{parameter.name}' has no value")
    return unit_named(parameter.unit).to_si(args[parameter.name])
