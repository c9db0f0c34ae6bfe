"""Cuts one junction out of a road network, with the lanes that lead to it and away from it.

A lane is followed away from the junction, through further junctions by the straightest way, for the length of an arm.
A network is itself cut out of the world, so where it ends the lane goes straight on. The lanes are then parted where
they cross the edge of the junction's area: what a simulator calls the junction is thus what requirements call it.
"""

import cmath
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import shapely
from shapely.ops import substring

from situate.model.roads import Lane, RoadNetwork
from situate.model.shape import Point
from situate.semantics.junctions import Junction, direction_at_start

SHARPEST = math.radians(135)
"""A lane that turns by more is a way to turn round, and does not continue a road."""
LANE_CHANGE = 20.0
"""Metres over which cars move over to a lane that opens beside another, or from one that ends."""


class Stretch(NamedTuple):
    """Of an arm, outside the junction's area."""

    line: shapely.LineString  # in the direction of travel
    mapped: float  # the metres of it, from the junction, that the network has
    inside: tuple[Point, ...]  # the rest of the lane, within the area


class CutOut(NamedTuple):
    """By the id of the lane that meets the junction."""

    inward: Mapping[str, Stretch]
    outward: Mapping[str, Stretch]


@lru_cache(maxsize=256)
def cut_out(network: RoadNetwork, junction: Junction, side: float, arm_length: float) -> CutOut:
    corners = [cmath.rect(side / math.sqrt(2), junction.heading + (k + 0.5) * math.pi / 2) for k in range(4)]
    area = shapely.Polygon([(junction.x + corner.real, junction.y + corner.imag) for corner in corners])
    back, on = _graph(network, is_forward=False), _graph(network, is_forward=True)
    inward, outward = {}, {}
    for way in junction.ways.values():
        if way.inward.id not in inward:
            line, mapped, inside = _parted(*back.follow(way.inward, junction.id, arm_length + side), area, arm_length)
            inward[way.inward.id] = Stretch(line.reverse(), mapped, inside[::-1])
        if way.outward.id not in outward:
            outward[way.outward.id] = _parted(*on.follow(way.outward, junction.id, arm_length + side), area, arm_length)
    return CutOut(inward, outward)


def turn_between(before: Sequence[Point], after: Sequence[Point]) -> float:
    """Radians from the direction in which one line ends to that in which the other starts."""
    return abs(cmath.phase(-direction_at_start(after) / direction_at_start(before[::-1])))


def _parted(line: shapely.LineString, mapped: float, area: shapely.Polygon, arm_length: float) -> Stretch:
    """Of a line that leads away from the junction."""
    edge = 0.0
    if area.contains(shapely.Point(line.coords[0])):
        crossings = shapely.points(shapely.get_coordinates(line.intersection(area.exterior)))
        edge = min(map(line.project, crossings), default=0.0)
    outside = substring(line, edge, edge + arm_length)
    return Stretch(outside, mapped - edge, tuple(substring(line, 0, edge).coords))


class _Graph:
    """The lanes in the direction of travel, or against it."""

    def __init__(self, network: RoadNetwork, is_forward: bool) -> None:
        self._step = 1 if is_forward else -1
        self._next: dict[str, list[Lane]] = defaultdict(list)
        self._beside: dict[str, list[Lane]] = defaultdict(list)  # by road
        for lane in network.lanes.values():
            self._beside[lane.road].append(lane)
            for other in map(network.lanes.__getitem__, lane.successors):
                self._next[lane.id if is_forward else other.id].append(other if is_forward else lane)

    def follow(self, lane: Lane, junction: str, metres: float) -> tuple[shapely.LineString, float]:
        """A line that leads away from the junction, and how much of it the network has."""
        points, seen = list(self._points(lane)), {lane.id}
        length, comes_back = _length(points), False
        while length < metres and (onward := self._onward(lane)):
            comes_back = any(one.id in seen or one.junction == junction for one in onward)
            if comes_back:
                break
            if onward[0] not in self._next[lane.id] and length > 1:
                kept = max(length - LANE_CHANGE, length / 2)
                points = list(substring(shapely.LineString(points), 0, kept).coords)
            for lane in onward:
                seen.add(lane.id)
                points += self._points(lane)
            length = _length(points)
        if length < metres and not comes_back:
            end = complex(*points[-1]) - (metres - length) * direction_at_start(points[::-1])
            points.append((end.real, end.imag))
        return shapely.remove_repeated_points(shapely.LineString(points), 0.05), length

    def _onward(self, lane: Lane) -> list[Lane]:
        """The lanes of the straightest way on to the next road. If the lane has none, that of a lane beside it."""
        end = self._points(lane)[-1]
        for start in sorted(self._beside[lane.road], key=lambda one: math.dist(self._points(one)[-1], end)):
            ways = [self._through(first) for first in self._next[start.id]]
            turns = [turn_between(self._points(start), self._points(way[-1])) for way in ways]
            if ways and min(turns) < SHARPEST:
                return ways[turns.index(min(turns))]
        return []

    def _through(self, first: Lane) -> list[Lane]:
        way = [first]
        while way[-1].junction and (further := self._next[way[-1].id]) and further[0] not in way:
            way.append(further[0])
        return way

    def _points(self, lane: Lane) -> Sequence[Point]:
        return lane.shape[:: self._step]


@lru_cache(maxsize=4)
def _graph(network: RoadNetwork, *, is_forward: bool) -> _Graph:
    return _Graph(network, is_forward)


def _length(points: Sequence[Point]) -> float:
    return float(shapely.LineString(points).length)
