"""The target `sumo`: one junction with up to four arms, the vehicles that approach it, and walkers.

The network is written as SUMO loads it, not built by netconvert: its lanes then lie exactly where the scene has them.
They are straight, unless the site has a road network: then they are those of one of its junctions.
"""

import math
import re
from collections.abc import Mapping
from itertools import chain, pairwise, product
from typing import NamedTuple

from situate.model.event import Attach, Move, Walking
from situate.model.shape import Point
from situate.model.wording import describe_event
from situate.semantics.town import Town, nearest_pose, route_of
from situate.targets.sumo_network import Edge, Way, ways_of
from situate.targets.target import TEMPLATES, Target
from situate.targets.view import Item, View

ARMS = {"N": 1j, "S": -1j, "E": 1 + 0j, "W": -1 + 0j}
"""Where each arm points, in the junction's frame. An arm gives way to those before it."""
SLACK = 0.05
"""Metres and radians by which a vehicle may stand off its lane."""
_ARC_STEP = 0.15  # radians between the points of a turn
_TURNS = {-1 + 0j: "s", 1j: "r", -1j: "l", 1 + 0j: "t"}  # by exit over entry; straight, right, left, turn round
_TYPES: dict[str, dict[str, object]] = {
    "junction": {"arms": "", "name": "", "lane_width": 3.5, "arm_length": 500.0, "speed_limit": 13.9, "cornering": 4.0},
    "vehicle": {
        "class": "passenger",
        "max_speed": 50.0,
        "acceleration": 2.6,
        "deceleration": 4.5,
        "entry": "",
        "exit": "",
        "profile": "",
        "heeds_subject": True,
        "range": 150.0,
    },
    "walker": {"entry": ""},
}


class Arm(NamedTuple):
    name: str
    end: Point
    inward: tuple[Point, ...]  # the centre lines of its lanes
    outward: tuple[Point, ...]


class Vehicle(NamedTuple):
    item: Item
    route: str
    position: float  # of its front, along the lane
    attributes: Mapping[str, object]  # of its vType


class _Roads:
    """Points are complex numbers in the junction's frame."""

    def __init__(self, view: View) -> None:
        self._view = view
        self.junction = junction = _junction(view)
        self._lane = _positive(view, junction, "lane_width")
        self._length = _positive(view, junction, "arm_length")
        self._limit = _positive(view, junction, "speed_limit")
        self._cornering = _positive(view, junction, "cornering")  # the most sideways acceleration in a turn
        if junction.solid or junction.points or not 3 * self._lane <= junction.length == junction.width:
            view.fail(f"the shape of {junction.type} must be a square area, at least three lanes wide")
        names = _attribute(view, junction, "arms") or "NESW"
        if not set(names) <= ARMS.keys():
            view.fail(f"the arms of {junction.id} are {names!r}; name them by the letters N, E, S and W, as in 'NEW'")
        self._half, self._origin = junction.length / 2, complex(junction.x, junction.y)
        self._east = _unit(junction.heading)
        self.arms = [self._arm(name) for name in ARMS if name in names]
        self.ways = [self._way(entry, exit) for entry, exit in product(self.arms, repeat=2)]

    def vehicle(self, item: Item) -> Vehicle:
        view, names = self._view, [arm.name for arm in self.arms]
        entry, position = self._lane_under(item) or ("", math.nan)
        if not item.length <= position <= self._length:
            view.fail(
                f"{item.id} of {view.test} is on no lane towards the junction; a hard constraint must head it along "
                f"an arm ({', '.join(names)}), with the junction's centre {self._lane / 2:g} m to its left"
            )
        # Unless it has an exit, it goes straight on, or else right, left or back.
        own = sorted((way for way in self.ways if way.entry == entry), key=lambda way: "srlt".index(way.turn))
        exit = _attribute(view, item, "exit") or own[0].exit
        if exit not in names:
            view.fail(f"{item.id} of {view.test} has the exit {exit!r}, but the arms are {', '.join(names)}")
        return Vehicle(item, f"{entry}_{exit}", position, _vehicle_type(view, item))

    def _lane_under(self, item: Item) -> tuple[str, float] | None:
        """The arm on whose inward lane the vehicle heads for the junction, and how far along that its front is."""
        for arm in self.arms:
            inward = -ARMS[arm.name] * self._east
            offset = (complex(item.x, item.y) - self._origin) / inward  # along the lane, and to its left
            if abs(offset.imag + self._lane / 2) <= SLACK and abs(_unit(item.heading) - inward) <= SLACK:
                return arm.name, self._length + self._half + offset.real + item.length / 2
        return None

    def _world(self, *points: complex) -> tuple[Point, ...]:
        """In the scene's frame, rounded, and with no negative zero."""
        placed = (self._origin + point * self._east for point in points)
        return tuple((round(point.real, 4) + 0.0, round(point.imag, 4) + 0.0) for point in placed)

    def _arm(self, name: str) -> Arm:
        near, far = self._half * ARMS[name], (self._half + self._length) * ARMS[name]
        side = 0.5j * self._lane * ARMS[name]  # traffic keeps to the right
        inward, outward = self._world(far + side, near + side), self._world(near - side, far - side)
        return Arm(name, self._world(far)[0], inward, outward)

    def _way(self, start_arm: Arm, end_arm: Arm) -> Way:
        entry, exit = start_arm.name, end_arm.name
        turn = _TURNS[ARMS[exit] / ARMS[entry]]
        half, side = self._half, self._lane / 2
        radius = {"s": math.inf, "r": half - side, "l": half + side, "t": half / 2}[turn]
        points, heading = [complex(half, side) * ARMS[entry]], -ARMS[entry]
        if turn == "s":
            points.append(points[0] + 2 * half * heading)
        for angle in _arcs(turn, side, radius):
            start, steps = points[-1], math.ceil(abs(angle) / _ARC_STEP)
            centre = start + math.copysign(radius, angle) * 1j * heading
            points += [centre + (start - centre) * _unit(angle * (step + 1) / steps) for step in range(steps)]
            heading *= _unit(angle)
        length = sum(abs(b - a) for a, b in pairwise(points))
        limit = min(self._limit, math.sqrt(self._cornering * radius))
        inward = Edge(f"{entry}_in", self._length, self._lane, self._limit, start_arm.inward)
        outward = Edge(f"{exit}_out", self._length, self._lane, self._limit, end_arm.outward)
        names = [arm.name for arm in self.arms]
        yields_to = frozenset(product(names[: names.index(entry)], names))
        return Way(
            entry, exit, turn, round(length, 4), round(limit, 4), self._world(*points), inward, outward, yields_to
        )


class _RealRoads:
    """Those of the junction of the site's network on which the scene's junction stands."""

    arms = ()

    def __init__(self, view: View, town: Town) -> None:
        self._view, self._town = view, town
        self.junction = item = _junction(view)
        real = town.junction_at(item.type, item.attributes()) if item.type in town.junction_roles else None
        if real is None:
            view.fail(f"{item.id} of {view.test} is on no junction of the road network that has its arms")
        self._real = real
        limit, cornering = _positive(view, item, "speed_limit"), _positive(view, item, "cornering")
        self.ways = ways_of(real, town.cut_out(item.type, real), limit, cornering)
        for walker in view.objects:
            if walker.model == "walker" and walker.type in town.user_roles:
                self._check_walker(walker)

    def _check_walker(self, item: Item) -> None:
        """Anywhere else, requirements and criteria would take it for one on the arm that its entry names."""
        values = item.attributes()
        pose = nearest_pose(self._town.start_lines(self.junction.type, self._real, item.type, values), values)
        if pose is None or not pose.is_near(values):
            self._view.fail(f"{item.id} of {self._view.test} does not head across its arm of '{self._real.id}'")

    def vehicle(self, item: Item) -> Vehicle:
        view, values = self._view, item.attributes()
        role = self._town.user_roles.get(item.type)
        route = route_of(self._real, role, values) if role else None
        if route is None:
            view.fail(
                f"the junction '{self._real.id}' has no way from the entry of {item.id} of {view.test} to its exit"
            )
        (line,) = self._town.start_lines(self.junction.type, self._real, item.type, values)
        front = line.front_near(item.x, item.y, item.heading)
        if not line.pose(front).is_near(values):
            view.fail(f"{item.id} of {view.test} is not on the lane from {route[0]} to {route[1]} of '{self._real.id}'")
        return Vehicle(item, "_".join(route), min(front, line.line.length - 0.001), _vehicle_type(view, item))


def _junction(view: View) -> Item:
    junctions = [item for item in view.objects if item.model == "junction"]
    if len(junctions) != 1:
        view.fail(f"a scene needs one object of the type 'junction', and {view.test} has {len(junctions)}")
    return junctions[0]


def _arcs(turn: str, side: float, radius: float) -> list[float]:
    """The angles of a way's arcs, positive to the left. `side` is from the middle of a road to that of a lane."""
    if turn == "t":
        # The lanes are too close for one half circle, so it swings out to the right, and back at the end.
        swing = math.acos((side + radius) / (2 * radius))
        return [-swing, math.pi + 2 * swing, -swing]
    return {"s": [], "r": [-math.pi / 2], "l": [math.pi / 2]}[turn]


def _unit(angle: float) -> complex:
    return complex(math.cos(angle), math.sin(angle))


def _positive(view: View, item: Item, parameter: str) -> float:
    value = item.parameters[parameter]
    if not isinstance(value, int | float) or not value > 0:
        view.fail(f"the {parameter} of {item.type} must be above 0")
    return float(value)


def _attribute(view: View, item: Item, parameter: str) -> str:
    """The value of the attribute that the catalogue's parameter names, or the empty text if it names none."""
    name = item.parameters[parameter]
    if name and name not in item.values:
        hint = "give it one by a hard constraint, or mend the catalogue"
        view.fail(f"{item.id} of {view.test} has no attribute '{name}' to take its {parameter} from; {hint}")
    return str(item.values[str(name)]) if name else ""


def _vehicle_type(view: View, item: Item) -> dict[str, object]:
    if item.shape != "box":
        view.fail(f"the shape of the vehicle {item.type} must be a box")
    top = _positive(view, item, "max_speed")
    profile, profiles = _attribute(view, item, "profile"), view.parameters["profiles"]
    own: object = {}
    if profile:
        own = profiles.get(profile) if isinstance(profiles, Mapping) else None
    if not isinstance(own, Mapping) or not all(re.fullmatch("[A-Za-z]+", name) for name in own):
        view.fail(f"parameters.profiles needs a table of vType attributes for {profile!r}, such as {{ tau = 2 }}")
    return {
        "vClass": item.parameters["class"],
        "maxSpeed": top,
        "desiredMaxSpeed": top,
        "accel": _positive(view, item, "acceleration"),
        "decel": _positive(view, item, "deceleration"),
        "sigma": 0,  # no dawdling and no random speed, unless the profile asks for them
        "speedDev": 0,
        **own,
        "id": item.name,  # these three are the scene's, whatever the profile says
        "length": item.length,
        "width": item.width,
    }


def _request(way: Way, ways: list[Way]) -> tuple[str, str]:
    """To which ways it yields, and which are its foes: a bit for each, the first on the right."""
    response = "".join(str(int((other.entry, other.exit) in way.yields_to)) for other in reversed(ways))
    return response, "".join(str(int(other.entry != way.entry)) for other in reversed(ways))


def _check_playable(view: View) -> None:
    """Fails for what SUMO cannot play, and warns of what it plays in another way."""
    for item in view.driven:
        if item.model != "vehicle" or item.late:
            role = "the subject" if item.is_subject else "the driven vehicle"
            view.fail(f"{role}, {item.id}, must be of the type 'vehicle', and be there from the start")
    for item in view.objects:
        if item.forms and item.model:
            view.fail(f"SUMO cannot have the shape of a {item.type} depend on its state")
    for event in chain(view.events, *(reaction.events for reaction in view.behaviours)):
        if isinstance(event, Move) or not isinstance(event, Walking | Attach):
            continue
        if view.by_id[event.object].model == "vehicle":
            view.fail(f"SUMO drives the vehicles, and cannot play '{describe_event(event)}'")
    if view.walls:
        view.warn("SUMO's drivers and sensors do not see walls: vehicles crash into them")
    if any(isinstance(event, Move) and view.by_id[event.object].model == "vehicle" for event in view.events):
        view.warn("SUMO drives the vehicles: a 'move' of one only waits until its condition holds")


def _variables(view: View) -> dict[str, object]:
    if view.site_map:
        view.fail("SUMO has only its junction, and cannot have the site's map; use MuJoCo for a building")
    roads = _RealRoads(view, view.site_roads) if view.site_roads else _Roads(view)
    _check_playable(view)
    return {
        "junction": roads.junction,
        "arms": roads.arms,
        "ways": roads.ways,
        "requests": [_request(way, roads.ways) for way in roads.ways],
        "inward": list({way.inward.id: way.inward for way in roads.ways}.values()),
        "outward": list({way.outward.id: way.outward for way in roads.ways}.values()),
        "vehicles": [roads.vehicle(item) for item in view.objects if item.model == "vehicle"],
    }


TARGET = Target(templates=TEMPLATES / "sumo", types=_TYPES, parameters={"profiles": {}}, variables=_variables)
