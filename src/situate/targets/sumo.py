"""The target `sumo`: one junction with up to four arms, the vehicles that approach it, and walkers.

The network is written as SUMO loads it, not built by netconvert: its lanes then lie exactly where the scene has them.
"""

import math
import re
from collections.abc import Mapping
from itertools import pairwise, product
from typing import NamedTuple

from situate.model.event import Move
from situate.model.shape import Point
from situate.targets.target import TEMPLATES, Target
from situate.targets.view import Item, View

ARMS = {"N": 1j, "S": -1j, "E": 1 + 0j, "W": -1 + 0j}
"""Where each arm points, in the junction's frame. An arm gives way to those before it."""
SLACK = 0.05
"""Metres and radians by which a vehicle may stand off its lane."""
_TURNS = {-1 + 0j: "s", 1j: "r", -1j: "l", 1 + 0j: "t"}  # by exit over entry; SUMO's letters
_TYPES: dict[str, dict[str, object]] = {
    "junction": {"arms": "", "lane_width": 3.5, "arm_length": 500.0, "speed_limit": 13.9, "cornering": 4.0},
    "vehicle": {
        "class": "passenger",
        "max_speed": 50.0,
        "acceleration": 2.6,
        "deceleration": 4.5,
        "exit": "",
        "profile": "",
        "heeds_subject": True,
        "range": 150.0,
    },
    "walker": {},
}


class Arm(NamedTuple):
    name: str
    end: Point
    inward: tuple[Point, ...]  # the centre lines of its lanes
    outward: tuple[Point, ...]


class Way(NamedTuple):
    """Through the junction."""

    entry: str
    exit: str
    turn: str
    length: float
    limit: float
    shape: tuple[Point, ...]


class Vehicle(NamedTuple):
    item: Item
    route: str
    position: float  # of its front, along the lane
    attributes: Mapping[str, object]  # of its vType


class _Roads:
    """Points are complex numbers in the junction's frame."""

    def __init__(self, view: View) -> None:
        self._view = view
        junctions = [item for item in view.objects if item.model == "junction"]
        if len(junctions) != 1:
            view.fail(f"a scene needs one object of the type 'junction', and {view.test} has {len(junctions)}")
        self.junction = junction = junctions[0]
        self._lane, self._length, self._limit, self._cornering = (
            _positive(view, junction, name) for name in ("lane_width", "arm_length", "speed_limit", "cornering")
        )
        if junction.solid or junction.points or not 3 * self._lane <= junction.length == junction.width:
            view.fail(f"the shape of {junction.type} must be a square area, at least three lanes wide")
        names = _attribute(view, junction, "arms") or "NESW"
        if not set(names) <= ARMS.keys():
            view.fail(f"the arms of {junction.id} are {names!r}; name them by the letters N, E, S and W, as in 'NEW'")
        self._half, self._origin = junction.length / 2, complex(junction.x, junction.y)
        self._east = _unit(junction.heading)
        self.arms = [self._arm(name) for name in ARMS if name in names]
        self.ways = [self._way(entry.name, exit.name) for entry, exit in product(self.arms, repeat=2)]

    def vehicle(self, item: Item) -> Vehicle:
        view, names = self._view, [arm.name for arm in self.arms]
        for entry in names:
            inward = -ARMS[entry] * self._east
            offset = (complex(item.x, item.y) - self._origin) / inward
            position = self._length + self._half + offset.real + item.length / 2
            if max(abs(offset.imag + self._lane / 2), abs(_unit(item.heading) - inward)) <= SLACK:
                break
        else:
            position = math.nan
        if not item.length <= position <= self._length:
            view.fail(
                f"{item.id} of {view.test} is on no lane towards the junction; a hard constraint must head it along "
                f"an arm ({', '.join(names)}), with the junction's centre {self._lane / 2:g} m to its left"
            )
        own = sorted((way for way in self.ways if way.entry == entry), key=lambda way: "srlt".index(way.turn))
        exit = _attribute(view, item, "exit") or own[0].exit
        if exit not in names:
            view.fail(f"{item.id} of {view.test} has the exit {exit!r}, but the arms are {', '.join(names)}")
        return Vehicle(item, f"{entry}_{exit}", position, _vehicle_type(view, item))

    def _world(self, *points: complex) -> tuple[Point, ...]:
        placed = (self._origin + point * self._east for point in points)
        return tuple((round(point.real, 4) + 0.0, round(point.imag, 4) + 0.0) for point in placed)

    def _arm(self, name: str) -> Arm:
        near, far, side = (size * ARMS[name] for size in (self._half, self._half + self._length, 0.5j * self._lane))
        inward, outward = self._world(far + side, near + side), self._world(near - side, far - side)
        return Arm(name, self._world(far)[0], inward, outward)

    def _way(self, entry: str, exit: str) -> Way:
        turn, half, side = _TURNS[ARMS[exit] / ARMS[entry]], self._half, self._lane / 2
        points, heading = [complex(half, side) * ARMS[entry]], -ARMS[entry]
        radius = {"s": math.inf, "r": half - side, "l": half + side, "t": half / 2}[turn]
        if turn == "s":
            points.append(points[0] + 2 * half * heading)
        else:
            swing = math.acos((side + radius) / (2 * radius)) if turn == "t" else 0.0  # out to the right, and back
            for angle in {"r": [-math.pi / 2], "l": [math.pi / 2], "t": [-swing, math.pi + 2 * swing, -swing]}[turn]:
                start, steps = points[-1], math.ceil(abs(angle) / 0.15)
                centre = start + math.copysign(radius, angle) * 1j * heading
                points += [centre + (start - centre) * _unit(angle * (n + 1) / steps) for n in range(steps)]
                heading *= _unit(angle)
        length = sum(abs(b - a) for a, b in pairwise(points))
        limit = min(self._limit, math.sqrt(self._cornering * radius))
        return Way(entry, exit, turn, round(length, 4), round(limit, 4), self._world(*points))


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
    top, profile, profiles = (
        _positive(view, item, "max_speed"),
        _attribute(view, item, "profile"),
        view.parameters["profiles"],
    )
    own = (profiles.get(profile) if isinstance(profiles, Mapping) else None) if profile else {}
    if not isinstance(own, Mapping) or not all(re.fullmatch("[A-Za-z]+", name) for name in own):
        view.fail(f"parameters.profiles needs a table of vType attributes for {profile!r}, such as {{ tau = 2 }}")
    return {
        "vClass": item.parameters["class"],
        "maxSpeed": top,
        "desiredMaxSpeed": top,
        "accel": _positive(view, item, "acceleration"),
        "decel": _positive(view, item, "deceleration"),
        "sigma": 0,
        "speedDev": 0,
        **own,
        "id": item.name,
        "length": item.length,
        "width": item.width,
    }


def _variables(view: View) -> dict[str, object]:
    roads = _Roads(view)
    if view.subject and (view.subject.model != "vehicle" or view.subject.late):
        view.fail(f"the subject, {view.subject.id}, must be of the type 'vehicle', and be there from the start")
    if view.walls:
        view.warn("SUMO's drivers and sensors do not see walls: vehicles crash into them")
    if any(isinstance(event, Move) and view.by_id[event.object].model == "vehicle" for event in view.events):
        view.warn("SUMO drives the vehicles: a 'move' of one only waits until its condition holds")
    return {
        "junction": roads.junction,
        "arms": roads.arms,
        "ways": roads.ways,
        "vehicles": [roads.vehicle(item) for item in view.objects if item.model == "vehicle"],
    }


TARGET = Target(templates=TEMPLATES / "sumo", types=_TYPES, parameters={"profiles": {}}, variables=_variables)
