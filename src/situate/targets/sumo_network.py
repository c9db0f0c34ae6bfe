"""The roads of a scene as SUMO's network has them, and how they are made from a junction of the site's network."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import shapely

from situate.model.roads import Lane
from situate.model.shape import Point
from situate.semantics import junctions
from situate.semantics.cut_out import CutOut, Stretch, turn_between
from situate.semantics.junctions import COMPASS, Junction

PRIORITY = "NSEW"
"""Unless the network says otherwise, an arm gives way to those before it."""
CHORD = 3.0
"""Metres over which a way's curvature is measured: more than lie between its points."""
_TURNS = "trsl"  # by quarters counter-clockwise from entry to exit: turn round, right, straight, left


class Edge(NamedTuple):
    """One lane of an arm."""

    id: str  # such as N_in, or N2_out for a further one
    length: float
    width: float
    limit: float
    shape: tuple[Point, ...]


class Way(NamedTuple):
    """Through the junction."""

    entry: str
    exit: str
    turn: str
    length: float
    limit: float
    shape: tuple[Point, ...]
    inward: Edge
    outward: Edge
    yields_to: frozenset[tuple[str, str]]  # other ways, by entry and exit


def ways_of(junction: Junction, cut: CutOut, speed_limit: float, cornering: float) -> list[Way]:
    """Those from one lane follow each other, as SUMO numbers them."""
    inward = _edges("in", ((entry, way.inward) for (entry, _), way in junction.ways.items()), cut.inward, speed_limit)
    outward = _edges("out", ((exit, way.outward) for (_, exit), way in junction.ways.items()), cut.outward, speed_limit)
    ways = []
    for (entry, exit), way in junction.ways.items():
        first, last = inward[way.inward.id], outward[way.outward.id]
        within = [point for lane in way.within for point in lane.shape]
        shape = _rounded([*cut.inward[way.inward.id].inside, *within, *cut.outward[way.outward.id].inside])
        in_turn = math.sqrt(cornering * _least_radius(way, within))
        limit = min(first.limit, last.limit, in_turn, *(lane.limit or math.inf for lane in way.within))
        turn = _TURNS[(COMPASS.index(exit) - COMPASS.index(entry)) % 4]
        yields_to = frozenset(other for other, theirs in junction.ways.items() if _yields(entry, way, other[0], theirs))
        ways.append(Way(entry, exit, turn, _length(shape), round(limit, 4), shape, first, last, yields_to))
    return sorted(ways, key=lambda way: way.inward.id)


def _least_radius(way: junctions.Way, points: list[Point]) -> float:
    """Of its tightest part. A way that is too short to have parts is taken as one arc."""
    line = shapely.LineString(points)
    curvature = turn_between(way.inward.shape, way.outward.shape) / _length(points)
    for middle in np.arange(CHORD, line.length - CHORD, 0.5):
        before, at, after = (line.interpolate(middle + offset).coords[0] for offset in (-CHORD, 0, CHORD))
        curvature = max(curvature, turn_between([before, at], [at, after]) / CHORD)
    return 1 / curvature if curvature else math.inf


def _edges(
    direction: str, lanes: Iterable[tuple[str, Lane]], stretches: Mapping[str, Stretch], speed_limit: float
) -> dict[str, Edge]:
    """By the network's id of each lane. `lanes` come with their arms' letters."""
    edges: dict[str, Edge] = {}
    for letter, lane in lanes:
        if lane.id not in edges:
            count = sum(edge.id[0] == letter for edge in edges.values())
            name = f"{letter}{count + 1}" if count else letter
            shape, limit = _rounded(stretches[lane.id].line.coords), min(speed_limit, lane.limit or math.inf)
            edges[lane.id] = Edge(f"{name}_{direction}", _length(shape), round(lane.width, 4), limit, shape)
    return edges


def _yields(entry: str, way: junctions.Way, other_entry: str, other: junctions.Way) -> bool:
    """Where each is to give way to the other, as at an all-way stop, the order of the arms decides."""
    said, mutual = _is_said_to_yield(way, other), _is_said_to_yield(other, way)
    if said is None or (said and mutual):
        return PRIORITY.index(other_entry) < PRIORITY.index(entry)
    return said and entry != other_entry


def _is_said_to_yield(way: junctions.Way, other: junctions.Way) -> bool | None:
    stated = [lane.yields_to for lane in way.within if lane.yields_to is not None]
    return any(lane.id in ids for ids in stated for lane in other.within) if stated else None


def _rounded(points: Iterable[tuple[float, ...]]) -> tuple[Point, ...]:
    """Without steps so short that their direction is chance."""
    line = shapely.remove_repeated_points(shapely.LineString(list(points)), 0.05)
    return tuple((round(x, 4) + 0.0, round(y, 4) + 0.0) for x, y in line.coords)


def _length(points: Iterable[Point]) -> float:
    return max(0.1, round(float(shapely.LineString(list(points)).length), 4))  # SUMO has no shorter lane
