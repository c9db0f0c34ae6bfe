"""Links the straight roads of a scene that meet end to end, lane by lane, as OpenDRIVE needs them."""

import cmath
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import shapely

from situate.targets.view import Item, View

SLACK = 0.05
"""Metres and radians by which two ends may differ, and still meet."""
MOST_LANES = 100


class Link(NamedTuple):
    """From one end of a road."""

    road: int  # the other road's number, from 1
    contact: str  # the other road's end: `start` or `end`
    lanes: dict[int, int]  # the other road's lane, by the own


class _End(NamedTuple):
    road: int
    contact: str
    outward: complex
    lanes: dict[int, complex]  # the middle of each

    def leads_out(self, lane: int) -> bool:
        """Traffic keeps to the right, where the lanes have negative numbers."""
        return (lane < 0) == (self.contact == "end")


def road_links(view: View) -> dict[tuple[int, str], Link]:
    """By a road's number and its end. Warns of roads that meet in any other way."""
    roads = dict(enumerate((item for item in view.objects if item.model == "road"), 1))
    ends = {number: list(_ends(view, number, road)) for number, road in roads.items()}
    links: dict[tuple[int, str], Link] = {}
    for first, second in combinations(roads, 2):
        if shapely.Polygon(roads[first].outline).distance(shapely.Polygon(roads[second].outline)) > SLACK:
            continue
        is_whole = False
        for one in ends[first]:
            for other in ends[second]:
                lanes = _meeting_lanes(one, other)
                if lanes and links.keys().isdisjoint([(first, one.contact), (second, other.contact)]):
                    links[first, one.contact] = Link(second, other.contact, lanes)
                    links[second, other.contact] = Link(first, one.contact, {b: a for a, b in lanes.items()})
                    is_whole = len(lanes) == len(one.lanes) == len(other.lanes)
        if not is_whole:
            names = f"{roads[first].id} and {roads[second].id}"
            view.warn(f"the roads {names} meet, but not all their lanes do end to end: a player cannot drive across")
    return links


def _ends(view: View, number: int, road: Item) -> Iterator[_End]:
    count = road.parameters["lanes"]
    if not isinstance(count, int) or not 1 <= count <= MOST_LANES:
        view.fail(f"{road.type}: a road has 1 to {MOST_LANES} lanes")
    along, left = cmath.rect(1, road.heading), count // 2
    ids = [*range(left, 0, -1), *range(-1, left - count - 1, -1)]  # from left to right
    for contact, outward in ("start", -along), ("end", along):
        corner = complex(road.x, road.y) + outward * road.length / 2 + 1j * along * road.width / 2
        middles = {id: corner - 1j * along * (index + 0.5) * road.width / count for index, id in enumerate(ids)}
        yield _End(number, contact, outward, middles)


def _meeting_lanes(one: _End, other: _End) -> dict[int, int]:
    if abs(one.outward + other.outward) > SLACK:
        return {}
    lanes = {}
    for own, middle in one.lanes.items():
        for theirs, their_middle in other.lanes.items():
            if abs(middle - their_middle) <= SLACK and one.leads_out(own) != other.leads_out(theirs):
                lanes[own] = theirs
    return lanes
