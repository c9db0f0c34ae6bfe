"""Finds the junctions of a road network, and classes each by the arms that it has.

A way is a chain of a junction's lanes, from a road that leads in to one that leads out. The roads point in some
directions, and the junction is turned by up to 45 degrees so that its axes fit these best. Each road then belongs to
the arm N, E, S or W that is nearest, where E lies along the junction's heading. The centre is where the arms' middles
come closest to meeting. It takes time in proportion to the number of ways.
"""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from situate.model.roads import Lane, RoadNetwork
from situate.model.shape import Point

COMPASS = "ENWS"
"""Counter-clockwise from a junction's heading."""
OVERHANG = 0.5
"""Metres by which a junction's own lanes may reach out of its area."""
MOST_PARTS = 20
"""Lanes in one way."""


class Way(NamedTuple):
    inward: Lane
    within: tuple[Lane, ...]
    outward: Lane


class Arm(NamedTuple):
    mouth: complex  # the middle of its lanes, where they meet the junction
    direction: complex  # outwards, of length 1


@dataclass(frozen=True, eq=False)
class Junction:
    id: str
    x: float
    y: float
    heading: float
    side: float  # of the least square about its centre that will do as its area
    arms: Mapping[str, Arm]  # by letter, in the order NESW
    ways: Mapping[tuple[str, str], Way]  # by entry and exit; of parallel ones, the shortest

    @property
    def shape(self) -> str:
        return "".join(self.arms)


class Survey(NamedTuple):
    junctions: tuple[Junction, ...]
    unclassed: tuple[str, ...]  # the ids of those in which two roads would be one arm


@lru_cache(maxsize=2)
def survey(network: RoadNetwork) -> Survey:
    ways: dict[str, list[Way]] = defaultdict(list)
    for lane in network.lanes.values():
        if not lane.junction:
            for way in _ways_from(network, lane):
                ways[way.within[0].junction].append(way)
    classed = {id: _classed(id, own) for id, own in sorted(ways.items())}
    # SUMO also has a junction wherever a one-way road gains a lane. Nobody can be met there.
    found = [one for one in classed.values() if one and (len(one.ways), len(one.arms)) != (1, 2)]
    return Survey(tuple(found), tuple(id for id, one in classed.items() if one is None))


def direction_at_start(points: Sequence[Point]) -> complex:
    """Of length 1. It looks a metre ahead, as a line may start with a tiny step in any direction."""
    start = complex(*points[0])
    ahead = next((point for point in points if math.dist(point, points[0]) >= 1), points[-1])
    return cmath.rect(1, cmath.phase(complex(*ahead) - start))


def _ways_from(network: RoadNetwork, inward: Lane) -> Iterator[Way]:
    pending: list[tuple[Lane, ...]] = [()]
    seen = set()
    while pending:
        within = pending.pop()
        for id in (within[-1] if within else inward).successors:
            lane = network.lanes[id]
            if within and not lane.junction:
                yield Way(inward, within, lane)
            elif lane.junction and id not in seen and len(within) < MOST_PARTS:
                seen.add(id)
                pending.append((*within, lane))


def _classed(id: str, ways: list[Way]) -> Junction | None:
    # Each lane's points from the junction outwards, by its road and whether that leads in.
    roads: dict[tuple[str, bool], dict[str, Sequence[Point]]] = defaultdict(dict)
    for way in ways:
        roads[way.inward.road, True][way.inward.id] = way.inward.shape[::-1]
        roads[way.outward.road, False][way.outward.id] = way.outward.shape
    directions = {road: _arm(list(lanes.values())).direction for road, lanes in roads.items()}
    heading = round(cmath.phase(sum(direction**4 for direction in directions.values())) / 4, 4) + 0.0
    letters = {
        road: COMPASS[round((cmath.phase(one) - heading) / (math.pi / 2)) % 4] for road, one in directions.items()
    }
    if len({(letter, leads_in) for (_, leads_in), letter in letters.items()}) < len(roads):
        return None

    lines: dict[str, list[Sequence[Point]]] = defaultdict(list)
    for road, lanes in roads.items():
        lines[letters[road]] += lanes.values()
    arms = {letter: _arm(lines[letter]) for letter in "NESW" if letter in lines}
    centre = _centre(list(arms.values()))
    chosen: dict[tuple[str, str], Way] = {}
    for way in sorted(ways, key=lambda one: round(math.dist(one.inward.shape[-1], one.outward.shape[0]), 1)):
        chosen.setdefault((letters[way.inward.road, True], letters[way.outward.road, False]), way)
    points = [complex(*point) for way in ways for lane in way.within for point in lane.shape]
    offsets = (np.array(points) - centre) / cmath.rect(1, heading)
    reach = float(max(np.abs(offsets.real).max(), np.abs(offsets.imag).max()))
    side = math.ceil(20 * (reach - OVERHANG)) / 10
    return Junction(id, round(centre.real, 2), round(centre.imag, 2), heading, side, arms, dict(sorted(chosen.items())))


def _arm(lines: Sequence[Sequence[Point]]) -> Arm:
    mouth = sum(complex(*line[0]) for line in lines) / len(lines)
    return Arm(mouth, cmath.rect(1, cmath.phase(sum(map(direction_at_start, lines)))))


def _centre(arms: Sequence[Arm]) -> complex:
    """By least squares. A slight pull to the middle of the mouths decides where the arms are parallel."""
    middle = sum(arm.mouth for arm in arms) / len(arms)
    normals = np.array([(-arm.direction.imag, arm.direction.real) for arm in arms])
    offsets = np.array([((arm.mouth - middle) / arm.direction).imag for arm in arms])
    x, y = np.linalg.solve(normals.T @ normals + 1e-3 * np.eye(2), normals.T @ offsets)
    return middle + complex(x, y)
