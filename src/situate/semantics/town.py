"""Where the objects of a test may stand on the site's road network.

A test plays at one junction, which its junction object stands for. A vehicle starts on the lane by which its way
enters, and a walker on a line across its arm. A place on such a line is given by the metres to the object's front.
"""

import cmath
import math
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import shapely

from situate.model.expression import Value
from situate.model.roads import JunctionRole, UserRole
from situate.model.specification import Specification
from situate.semantics.cut_out import CutOut, cut_out, turn_between
from situate.semantics.junctions import COMPASS, Junction, survey

SLACK = 0.05
"""Metres and radians by which an object may stand off its place."""
CROSSING = 1.5
"""Metres within the junction's area at which walkers cross an arm."""
CORNER = math.radians(45)
PAVEMENT = 60.0, 10.0
"""Metres before and past the middle of its arm between which a walker may start."""

Values = Mapping[str, Value]


class Pose(NamedTuple):
    x: float
    y: float
    heading: float

    def is_near(self, values: Values) -> bool:
        return self.offset_of(values) <= SLACK

    def offset_of(self, values: Values) -> float:
        """Metres or radians, whichever are more."""
        x, y, heading = (float(values[name]) for name in self._fields)
        return max(math.hypot(x - self.x, y - self.y), abs(math.remainder(heading - self.heading, math.tau)))


class StartLine(NamedTuple):
    """For an object of some length, whose two ends are on the line, as SUMO has them."""

    line: shapely.LineString
    length: float
    approach: float = math.inf  # the metres at its end in which it has not turned a corner

    def pose(self, front: float) -> Pose:
        front = min(max(front, self.length, 0.01), self.line.length)
        back = front - max(self.length, 0.01)
        (x0, y0), (x1, y1) = shapely.get_coordinates(self.line.interpolate([back, front])).tolist()
        heading = math.atan2(y1 - y0, x1 - x0)
        return Pose(x1 - self.length / 2 * math.cos(heading), y1 - self.length / 2 * math.sin(heading), heading)

    def front_near(self, x: float, y: float, heading: float | None = None) -> float:
        """Of the pose that is nearest to that centre. Across a corner, only the heading gives it exactly."""
        fronts = [self.line.project(shapely.Point(x, y)) + self.length / 2]
        fronts.append(self._front_of(x, y, self.pose(fronts[0]).heading))
        if heading is not None:
            fronts.append(self._front_of(x, y, heading))
        return float(min(fronts, key=lambda front: math.dist(self.pose(front)[:2], (x, y))))

    def pose_near(self, x: float, y: float, heading: float | None = None) -> Pose:
        return self.pose(self.front_near(x, y, heading))

    def _front_of(self, x: float, y: float, heading: float) -> float:
        front = shapely.Point(x + self.length / 2 * math.cos(heading), y + self.length / 2 * math.sin(heading))
        return float(self.line.project(front))


class Town:
    """The site's network, with the classes that play on it."""

    def __init__(self, specification: Specification) -> None:
        site = specification.site
        assert site and site.roads
        self.network = site.roads
        self.junction_roles, self.user_roles = site.junction_roles, site.user_roles

    def junctions_for(self, type: str, values: Values, users: Iterable[tuple[str, Values]]) -> list[Junction]:
        """Those that an object with these values can be, and that have a way for each user, of its class and values."""
        role = self.junction_roles[type]
        needs = [(self.user_roles[type], values) for type, values in users if type in self.user_roles]
        found = []
        for junction in survey(self.network).junctions:
            if junction.side > role.side[1] or (role.name and values.get(role.name) != junction.id):
                continue
            if role.arms and set(str(values.get(role.arms))) != junction.arms.keys():
                continue
            if all(route_of(junction, *need) for need in needs):
                found.append(junction)
        return found

    def junction_at(self, type: str, values: Values) -> Junction | None:
        """The one on which a placed object of a junction's class stands."""
        return next((one for one in self.junctions_for(type, values, ()) if pose_of(one).is_near(values)), None)

    def cut_out(self, type: str, junction: Junction) -> CutOut:
        role = self.junction_roles[type]
        return cut_out(self.network, junction, side_of(role, junction), role.arm_length)

    def start_lines(self, junction_type: str, junction: Junction, type: str, values: Values) -> list[StartLine]:
        """A vehicle has one, and a walker one from each side. There is none if the junction lacks the user's way."""
        role = self.user_roles[type]
        route = route_of(junction, role, values)
        if route is None:
            return []
        if not role.is_walker:
            line = self.cut_out(junction_type, junction).inward[junction.ways[route].inward.id].line
            return [StartLine(line, float(values["length"]), _approach(line))]
        mouth, direction = junction.arms[route[0]]
        out = ((mouth - complex(junction.x, junction.y)) / direction).real
        middle = mouth + direction * (side_of(self.junction_roles[junction_type], junction) / 2 - CROSSING - out)
        lines = []
        for across in 1j * direction, -1j * direction:
            ends = middle - PAVEMENT[0] * across, middle + PAVEMENT[1] * across
            lines.append(StartLine(shapely.LineString([(end.real, end.imag) for end in ends]), 0.0))
        return lines


def _approach(line: shapely.LineString) -> float:
    points, metres = list(line.coords), 0.0
    for end, start in pairwise(reversed(points)):
        if turn_between([start, end], points[-2:]) > CORNER:
            break
        metres += math.dist(start, end)
    return metres


def pose_of(junction: Junction) -> Pose:
    return Pose(junction.x, junction.y, junction.heading)


def side_of(role: JunctionRole, junction: Junction) -> float:
    """The least that the class's shape allows, and that holds the junction."""
    return max(role.side[0], junction.side)


def route_of(junction: Junction, role: UserRole, values: Values) -> tuple[str, str] | None:
    """Its entry and exit. Unless it has an exit, a vehicle goes straight on, or else right, left or back."""
    entry = str(values.get(role.entry))
    if entry not in junction.arms:
        return None
    if role.is_walker:
        return entry, entry
    usual = [COMPASS[(COMPASS.index(entry) + quarters) % 4] for quarters in (2, 1, 3, 0)]
    exits = [str(values.get(role.exit))] if role.exit else usual
    return next(((entry, exit) for exit in exits if (entry, exit) in junction.ways), None)


def nearest_pose(lines: Iterable[StartLine], values: Values) -> Pose | None:
    """To the object's own place and, as a walker's two lines lie on each other, to its heading."""
    x, y, heading = (float(values[name]) for name in Pose._fields)
    poses = [line.pose_near(x, y, heading) for line in lines]
    return min(poses, key=lambda pose: abs(cmath.rect(1, pose.heading) - cmath.rect(1, heading)), default=None)
