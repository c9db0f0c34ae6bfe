"""Reads the driving lanes of an OpenDRIVE file, seen from above, and finds which leads to which.

A road is a reference line, and each of its sections has lanes that are stacked outwards from it. The file links the
ends of lanes, whichever way they are driven. So each link is followed from the end at which cars leave a lane to the
one at which they enter another. Time and memory grow with the length of the lanes.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from situate.language.reference_line import Numbers, ReferenceLine, cubic, reference_line
from situate.language.road_file import Element, RoadFile
from situate.model.roads import Lane
from situate.model.shape import Point

MOST_KILOMETRES = 2000
TOLERANCE = 0.005
"""Metres by which a lane's middle is straightened, to have fewer points."""

_FOR_CARS = {"driving", "entry", "exit", "onRamp", "offRamp", "connectingRamp", "slipLane", "mwyEntry", "mwyExit"}
_SPEED_UNITS = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704}
_SIDES = {"predecessor": "start", "successor": "end"}


class _End(NamedTuple):
    """Of a lane in one section of a road."""

    road: str
    section: int
    lane: int
    side: str  # `start` or `end`, along the reference line

    @property
    def id(self) -> str:
        return f"{self.road}/{self.section}/{self.lane}"


def read_opendrive(file: RoadFile, root: Element) -> tuple[dict[str, Lane], set[str]]:
    """The lanes for cars by their ids, and the junctions that have traffic lights."""
    metres = sum(abs(file.number(one, "length")) for one in root.iterfind("road/planView/geometry"))
    if metres > MOST_KILOMETRES * 1000:
        raise file.error(root, f"the roads are longer than the limit of {MOST_KILOMETRES} km", "cut out a district")
    with_lights = {file.text(one, "id") for one in root.iterfind("junction[controller]")}
    return _Reader(file, root).linked_lanes(), with_lights


class _Reader:
    def __init__(self, file: RoadFile, root: Element) -> None:
        self._file, self._root = file, root
        self._sections: dict[str, list[Element]] = {}  # by road
        self._lanes: dict[str, Lane] = {}
        self._exits: dict[str, str] = {}  # the side at which cars leave each lane
        for road in root.iterfind("road"):
            self._read_road(road)

    def linked_lanes(self) -> dict[str, Lane]:
        successors: dict[str, dict[str, None]] = defaultdict(dict)
        for one, other in (*self._links_of_roads(), *self._links_of_junctions()):
            if one.id in self._lanes and other.id in self._lanes:
                for start, end in (one, other), (other, one):
                    if self._exits[start.id] == start.side and self._exits[end.id] != end.side:
                        successors[start.id][end.id] = None
        return {id: replace(lane, successors=tuple(successors[id])) for id, lane in self._lanes.items()}

    def _read_road(self, road: Element) -> None:
        file, id = self._file, self._file.text(road, "id")
        if id in self._sections:
            raise file.error(road, f"there are two roads with the id '{id}'")
        line = reference_line(file, road)
        sections = self._sections[id] = sorted(road.iterfind("lanes/laneSection"), key=lambda s: file.number(s, "s"))
        bounds = [*(file.number(section, "s") for section in sections), line.s[-1]]
        for index in range(len(sections)):
            start, end = bounds[index : index + 2]
            self._read_section(road, index, line, np.array([start, *line.s[(start < line.s) & (line.s < end)], end]))

    def _read_section(self, road: Element, index: int, line: ReferenceLine, s: Numbers) -> None:
        file, name, junction = self._file, road.get("id"), road.get("junction", "-1")
        points, leftward = np.interp(s, line.s, line.points), 1j * np.exp(1j * np.interp(s, line.s, line.headings))
        for side, sign in ("left", 1), ("right", -1):
            inner = self._piecewise(road.findall("lanes/laneOffset"), "s", s)
            elements = self._sections[name][index].iterfind(f"{side}/lane")
            for element in sorted(elements, key=lambda lane: abs(file.number(lane, "id"))):
                outer = inner + sign * self._piecewise(element.findall("width"), "sOffset", s - s[0])
                if element.find("width") is None and element.find("border") is not None:
                    outer = self._piecewise(element.findall("border"), "sOffset", s - s[0])
                middle, width = points + leftward * (inner + outer) / 2, float(np.abs(outer - inner).max())
                inner = outer
                if element.get("type") not in _FOR_CARS or not width:
                    continue
                is_forward = (side == "right") == (road.get("rule") != "LHT")
                is_forward ^= element.get("direction") == "reversed"
                id = _End(name, index, int(file.number(element, "id")), "").id
                shape = shapely.LineString(np.column_stack([middle.real, middle.imag])).simplify(TOLERANCE).coords
                self._exits[id] = "end" if is_forward else "start"
                self._lanes[id] = Lane(
                    id=id,
                    road=f"{name}/{index}/{self._exits[id]}",
                    shape=tuple(shape)[:: 1 if is_forward else -1],
                    width=width,
                    limit=self._limit(road, element, s[-1] if is_forward else s[0]),
                    junction="" if junction == "-1" else junction,
                )

    def _piecewise(self, records: list[Element], key: str, s: Numbers) -> Numbers:
        """Each record is a cubic that holds from its `key` on. Before the first, the value is 0."""
        values = np.zeros_like(s)
        for record in sorted(records, key=lambda one: self._file.number(one, key)):
            start = self._file.number(record, key)
            first = np.searchsorted(s, start - 1e-9)
            values[first:] = cubic(self._file, record)(s[first:] - start)
        return values

    def _limit(self, road: Element, lane: Element, s: float) -> float | None:
        """The lowest of the lane's own, or else the road's at `s`."""
        speeds = lane.findall("speed")
        types = [one for one in road.iterfind("type") if self._file.number(one, "s") <= s]
        if not speeds and types:
            speeds = types[-1].findall("speed")
        limits = []
        for speed in speeds:
            unit = speed.get("unit", "m/s")
            if unit not in _SPEED_UNITS:
                raise self._file.error(speed, f"unknown unit '{unit}'", f"use {', '.join(_SPEED_UNITS)}")
            if speed.get("max") not in ("no limit", "undefined"):
                limits.append(self._file.number(speed, "max") * _SPEED_UNITS[unit])
        return min(limits, default=None)

    def _links_of_roads(self) -> Iterator[tuple[_End, _End]]:
        file = self._file
        for road in self._root.iterfind("road"):
            name = road.get("id")
            for index, section in enumerate(self._sections[name]):
                for link in section.xpath("*/lane/link/predecessor | */lane/link/successor"):
                    own = _End(name, index, int(file.number(link.getparent().getparent(), "id")), _SIDES[link.tag])
                    lane, onward = int(file.number(link, "id")), road.find(f"link/{link.tag}[@elementType='road']")
                    neighbour, side = (index + 1, "start") if own.side == "end" else (index - 1, "end")
                    if 0 <= neighbour < len(self._sections[name]):
                        yield own, _End(name, neighbour, lane, side)
                    elif onward is not None:
                        yield own, self._end_of(onward, "elementId", lane, file.text(onward, "contactPoint"))

    def _links_of_junctions(self) -> Iterator[tuple[_End, _End]]:
        file = self._file
        for link in self._root.iterfind("junction/connection/laneLink"):
            connection = link.getparent()
            key = "linkedRoad" if connection.get("linkedRoad") else "connectingRoad"
            end = self._end_of(connection, key, int(file.number(link, "to")), file.text(connection, "contactPoint"))
            lane = int(file.number(link, "from"))
            starts = [self._end_of(connection, "incomingRoad", lane, side) for side in _SIDES.values()]
            # A connection does not say which end of its incoming road it means, and both may lie at this junction.
            gaps = {one: math.dist(self._place(one), self._place(end)) for one in starts if self._has(one, end)}
            if gaps:
                yield min(gaps, key=gaps.__getitem__), end

    def _end_of(self, element: Element, key: str, lane: int, side: str) -> _End:
        """Of the road that the element names by the attribute `key`."""
        road = self._file.text(element, key)
        if road not in self._sections:
            raise self._file.error(element, f"there is no road with the id '{road}'")
        if side not in _SIDES.values():
            raise self._file.error(element, f"a contactPoint is 'start' or 'end', not '{side}'")
        return _End(road, 0 if side == "start" else len(self._sections[road]) - 1, lane, side)

    def _has(self, *ends: _End) -> bool:
        return all(end.id in self._lanes for end in ends)

    def _place(self, end: _End) -> Point:
        return self._lanes[end.id].shape[-1 if end.side == self._exits[end.id] else 0]
