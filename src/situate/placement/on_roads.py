"""Keeps a test's junction on one of the road network's, and its road users on their lanes.

These bodies have no region of the plane to be drawn from. The junction's `x` parameter chooses among the junctions
that fit the test, and a road user's says how far from the junction it starts. Conditions are then tested as usual.
"""

import math
from collections.abc import Mapping

from msgspec.structs import replace

from situate.model.metamodel import ROOT
from situate.model.scene import Scene, SceneObject
from situate.model.specification import Specification
from situate.placement.layout import Body
from situate.semantics.junctions import Junction
from situate.semantics.town import PAVEMENT, SLACK, Pose, StartLine, Town, nearest_pose, pose_of, side_of
from situate.semantics.world import Entity, World

ON_APPROACH = 0.8
"""The share of a road user's `x` parameter that stands for its lane's approach."""


class OnRoads:
    """`pins` has the numbers that conditions state, by object and attribute."""

    def __init__(self, world: World, pins: Mapping[tuple[str, str], float]) -> None:
        self._town, self._pins = Town(world.specification), pins
        self._entities = entities = list(world.instances(ROOT))
        self._junction = next((one for one in entities if one.type in self._town.junction_roles), None)
        self._fitting: dict[str, list[Junction]] = {}  # by the id of a junction object
        self._lines: dict[tuple[object, ...], list[StartLine]] = {}

    def holds(self, body: Body) -> bool:
        """Whether the network says where it may stand."""
        return self.is_junction(body) or (self._junction is not None and body.entity.type in self._town.user_roles)

    def is_junction(self, body: Body) -> bool:
        return body.entity.type in self._town.junction_roles

    def settled(self, body: Body) -> tuple[str, ...]:
        """The attributes that follow from its other parameters. A walker's `heading` chooses its side of the road."""
        if self.is_junction(body):
            return "y", "heading", "length", "width"
        return ("y",) if self._town.user_roles[body.entity.type].is_walker else ("y", "heading")

    def usual(self, body: Body, numbers: dict[str, float]) -> dict[str, float]:
        """The numbers for a start before the lane's first corner. Beyond it, `ahead` says little."""
        return numbers | {"x": numbers["x"] * ON_APPROACH} if "x" in numbers and not self.is_junction(body) else numbers

    def move(self, body: Body, numbers: Mapping[str, float]) -> bool:
        """Gives the body the pose for these numbers. False if it has none."""
        pose = self._junction_pose(body, numbers) if self.is_junction(body) else self._user_pose(body, numbers)
        return pose is not None and self._put(body, pose)

    def distance_from_lane(self, body: Body) -> float:
        """Of a road user that `move` has found a lane for."""
        pose = nearest_pose(self._start_lines(body), body.entity.values)
        return pose.offset_of(body.entity.values) if pose else math.inf

    def snap(self, body: Body) -> None:
        """Takes a road user to the nearest place that it may have."""
        if pose := nearest_pose(self._start_lines(body), body.entity.values):
            self._put(body, pose)

    def _put(self, body: Body, pose: Pose) -> bool:
        """A stated number is kept as it is, if it is near enough."""
        values = body.entity.values
        values.update({name: self._pins.get((body.id, name), value) for name, value in pose._asdict().items()})
        body.refresh()
        return pose.is_near(values)

    def _junction_pose(self, body: Body, numbers: Mapping[str, float]) -> Pose | None:
        entity = body.entity
        if body.id not in self._fitting:
            users = [(one.type, one.values) for one in self._entities]
            candidates = self._town.junctions_for(entity.type, entity.values, users)
            self._fitting[body.id] = [one for one in candidates if self._fits_pins(entity, one)]
        fitting = self._fitting[body.id]
        if not fitting:
            return None
        junction = fitting[min(int(numbers.get("x", 0.0) * len(fitting)), len(fitting) - 1)]
        entity.values["length"] = entity.values["width"] = side_of(self._town.junction_roles[entity.type], junction)
        return pose_of(junction)

    def _fits_pins(self, own: Entity, junction: Junction) -> bool:
        """Whether it is where the test puts it, and has a lane wherever the test puts a road user."""
        if any(
            abs(self._pins.get((own.id, name), at) - at) > SLACK for name, at in (("x", junction.x), ("y", junction.y))
        ):
            return False
        reach = self._town.junction_roles[own.type].arm_length + self._town.junction_roles[own.type].side[1]
        for user in self._entities:
            if user.type in self._town.user_roles and {(user.id, "x"), (user.id, "y")} <= self._pins.keys():
                place = self._pins[user.id, "x"], self._pins[user.id, "y"]
                if math.dist(place, (junction.x, junction.y)) > max(reach, *PAVEMENT):
                    return False
                heading = self._pins.get((user.id, "heading"))
                lines = self._town.start_lines(own.type, junction, user.type, user.values)
                if all(math.dist(place, line.pose_near(*place, heading)[:2]) > SLACK for line in lines):
                    return False
        return True

    def _user_pose(self, body: Body, numbers: Mapping[str, float]) -> Pose | None:
        lines = self._start_lines(body)
        if not lines:
            return None
        line = lines[-1] if numbers.get("heading", 0.0) > 0.5 else lines[0]
        if body.is_pinned:
            stated = {name: self._pins[body.id, name] for name in ("x", "y")}
            heading = self._pins.get((body.id, "heading"), line.pose(0).heading)
            return nearest_pose(lines, stated | {"heading": heading})
        share, room = numbers.get("x", 0.5), line.line.length - line.length
        near = max(0.0, min(room, line.approach - line.length))
        if share <= ON_APPROACH:  # most starts are near the junction, as most tests need them there
            return line.pose(line.line.length - near * (share / ON_APPROACH) ** 3)
        return line.pose(line.line.length - near - (room - near) * ((share - ON_APPROACH) / (1 - ON_APPROACH)) ** 2)

    def _start_lines(self, body: Body) -> list[StartLine]:
        assert self._junction is not None
        type, values = self._junction.type, self._junction.values
        if "x" not in values:
            return []
        key = body.id, body.entity.values["length"], values["x"], values["y"]
        if key not in self._lines:
            junction = self._town.junction_at(type, values)
            self._lines[key] = []
            if junction:
                self._lines[key] = self._town.start_lines(type, junction, body.entity.type, body.entity.values)
        return self._lines[key]


def on_its_lane(specification: Specification, scene: Scene, placed: SceneObject, reach: float) -> SceneObject | None:
    """A road user at the nearest start that the scene's junction has for it, or None if none is within `reach`."""
    town = Town(specification)
    around = next((one for one in scene.objects if one.type in town.junction_roles), None)
    if around is None or placed.type not in town.user_roles:
        return placed
    junction = town.junction_at(around.type, around.attributes())
    lines = town.start_lines(around.type, junction, placed.type, placed.attributes()) if junction else []
    pose = nearest_pose(lines, placed.attributes())
    if pose is None or math.dist(pose[:2], (placed.x, placed.y)) > reach:
        return None
    return replace(placed, x=pose.x, y=pose.y, heading=pose.heading)
