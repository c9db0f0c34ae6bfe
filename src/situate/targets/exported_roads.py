"""The site's road network in an OpenSCENARIO export: its OpenDRIVE file, and the routes of the vehicles on it."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from lxml import etree
from lxml.builder import E

from situate.model.roads import Lane, RoadNetwork
from situate.model.shape import Point
from situate.semantics.town import Pose, StartLine, route_of
from situate.targets.view import View

BEYOND = 10.0
"""Metres past the junction at which a route ends, unless the network does before. A player then follows the road."""
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def routes(view: View) -> dict[str, Pose]:
    """Where the route of each vehicle that has an entry leads, by its id."""
    town = view.site_roads
    around = next((item for item in view.objects if town and item.type in town.junction_roles), None)
    junction = town.junction_at(around.type, around.attributes()) if town and around else None
    if not (town and around and junction):
        return {}
    cut, ends = town.cut_out(around.type, junction), {}
    for item in view.objects:
        role = town.user_roles.get(item.type)
        route = route_of(junction, role, item.values) if role and not role.is_walker else None
        if route is None:
            continue
        inward, outward = cut.inward[junction.ways[route].inward.id], cut.outward[junction.ways[route].outward.id]
        front = StartLine(inward.line, item.length).front_near(item.x, item.y, item.heading)
        if inward.line.length - front + item.length > inward.mapped:
            view.warn(f"some vehicles start beyond the end of the network, on the arm {route[0]} of '{junction.id}'")
        else:
            ends[item.id] = StartLine(outward.line, 0.0).pose(min(BEYOND, outward.mapped / 2))
    return ends


def as_opendrive(network: RoadNetwork) -> str:
    """The user's own file, if it has that format. Of a SUMO network, each lane becomes a road."""
    if network.opendrive:
        return _DECLARATION + network.opendrive + "\n"
    return _DECLARATION + str(etree.tostring(_Writer(network).root(), encoding="unicode", pretty_print=True))


class _Passage(NamedTuple):
    """A connecting road. OpenDRIVE has one from a road to a road, where SUMO may have several lanes in a row."""

    start: Lane
    end: Lane
    junction: str
    shape: Sequence[Point]


class _Writer:
    def __init__(self, network: RoadNetwork) -> None:
        self._lanes = network.lanes
        self._roads = [lane for lane in network.lanes.values() if not lane.junction]
        self._numbers = {lane.id: str(number) for number, lane in enumerate(self._roads)}
        passages = (one for lane in self._roads for one in self._passages_from(lane))
        self._passages = {str(number): one for number, one in enumerate(passages, len(self._roads))}
        names = dict.fromkeys(one.junction for one in self._passages.values())
        self._junctions = {name: str(number) for number, name in enumerate(names)}

    def root(self) -> etree._Element:
        links: dict[str, dict[str, str]] = defaultdict(dict)  # the junctions before and after each lane
        connections = defaultdict(list)
        for number, one in self._passages.items():
            links[one.end.id]["predecessor"] = links[one.start.id]["successor"] = self._junctions[one.junction]
            ends = {"incomingRoad": self._numbers[one.start.id], "connectingRoad": number, "contactPoint": "start"}
            connections[one.junction].append(E.connection(E.laneLink({"from": "-1", "to": "-1"}), id=number, **ends))
        root = E.OpenDRIVE(E.header(revMajor="1", revMinor="7", vendor="situate"))
        for lane in self._roads:
            own = [E(tag, elementType="junction", elementId=id) for tag, id in sorted(links[lane.id].items())]
            root.append(_road(self._numbers[lane.id], lane.id, "-1", lane.shape, lane, own, []))
        for number, one in self._passages.items():
            sides = ("predecessor", one.start, "end"), ("successor", one.end, "start")
            own = [
                E(tag, elementType="road", elementId=self._numbers[lane.id], contactPoint=at) for tag, lane, at in sides
            ]
            of_lane = [E(tag, id="-1") for tag, _, _ in sides]
            root.append(_road(number, "", self._junctions[one.junction], one.shape, one.start, own, of_lane))
        root.extend(E.junction(*connections[name], id=id, name=name) for name, id in self._junctions.items())
        return root

    def _passages_from(self, start: Lane) -> Iterator[_Passage]:
        for id in start.successors:
            chain = [self._lanes[id]]
            while chain[-1].junction and chain[-1].successors and self._lanes[chain[-1].successors[0]] not in chain:
                chain.append(self._lanes[chain[-1].successors[0]])
            *within, end = chain
            if within and not end.junction:
                yield _Passage(start, end, within[0].junction, [point for lane in within for point in lane.shape])


def _road(
    id: str,
    name: str,
    junction: str,
    shape: Sequence[Point],
    like: Lane,
    links: list[etree._Element],
    lane_links: list[etree._Element],
) -> etree._Element:
    """Its reference line is the middle of its one lane, which has the width and the limit of `like`."""
    plan, s = E.planView(), 0.0
    for start, end in [leg for leg in pairwise(shape) if leg[0] != leg[1]] or [(shape[0], shape[0])]:
        length, heading = max(math.dist(start, end), 0.001), cmath.phase(complex(*end) - complex(*start))
        plan.append(E.geometry(E.line(), _numbers(s=s, x=start[0], y=start[1], hdg=heading, length=length)))
        s += length
    width, speed = _numbers(sOffset=0, a=like.width, b=0, c=0, d=0), _numbers(sOffset=0, max=like.limit or 0)
    lane = E.lane(E.link(*lane_links), E.width(width), E.speed(speed), id="-1", type="driving")
    section = E.laneSection(E.center(E.lane(id="0", type="none")), E.right(lane), s="0")
    lanes = E.lanes(E.laneOffset(_numbers(s=0, a=like.width / 2, b=0, c=0, d=0)), section)
    return E.road(E.link(*links), plan, lanes, _numbers(length=s), id=id, name=name, junction=junction, rule="RHT")


def _numbers(**values: float) -> dict[str, str]:
    return {name: str(round(value, 6)) for name, value in values.items()}
