"""Chooses a further robot's start, mission and time of departure, so that it meets the subject on the subject's way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from situate.coverage.missions import HEAD_ON, IN_FILE
from situate.generate.missions.routes import Route
from situate.generate.missions.way import Section, WayPoint
from situate.generate.plan import Meeting

RUN_UP = 0.6
"""Metres that each robot drives at least before it comes to the place."""
MAX_STARTS = 12
"""Points at which a further robot's start is tried."""


@dataclass(frozen=True)
class Encounter:
    subject_start: float  # how far along its route
    route: Route  # the further robot's, of which only the mission and the destination count
    start: WayPoint
    wait: float = 0.0  # it gets its order once the subject has travelled so many metres
    onward: Route | None = None  # where both have one destination, the first to arrive is sent on along this


def arrange(
    routes: Sequence[Route], route: Route, section: Section, meeting: Meeting, random: Random
) -> Encounter | None:
    """For a meeting in this section of the subject's route."""
    simple = [other for other in routes if other.is_simple]
    random.shuffle(simple)
    others = list({(other.mission.name, *_rounded(other.way.destination)): other for other in simple}.values())
    elsewhere = [other for other in others if not _has_same_end(route, other)]
    start = route.start_before(section.begin - RUN_UP)
    if meeting.kind == HEAD_ON:
        beyond = [point for point in route.way.points if point.travelled >= section.end + RUN_UP]
        facing = [point._replace(heading=math.remainder(point.heading + math.pi, math.tau)) for point in beyond]
        for other, point in _passing(elsewhere, facing, route.way.at(section.begin)):
            head_start = (section.begin - start) - (point.travelled - section.end)
            return Encounter(start, other, point, max(round(head_start + meeting.lag, 1), 0.0))
        return None
    # One that stayed at the destination would keep the other from it for good.
    onward = next((other for other in elsewhere if other.mission is route.mission and other.targets), None)
    alike = [other for other in simple if _has_same_end(route, other)] if onward else []
    gap = route.pace.length + route.pace.stopping + max(meeting.lag, 0.0)
    if meeting.kind == IN_FILE:
        ahead = [point for point in route.way.points if point.travelled >= start + gap]
        for other, point in _passing([*elsewhere, *alike[:1]], ahead[:5], route.way.at(start + gap + route.pace.near)):
            return Encounter(start, other, point, onward=onward if _has_same_end(route, other) else None)
        return None
    start = route.start_before(route.way.length - 2 * route.pace.near)
    left = route.way.length - start + meeting.lag
    for other in alike:
        point = other.way.at(other.start_before(other.way.length - left))
        if math.dist(point.place, route.way.at(start).place) >= gap:
            return Encounter(start, other, point, onward=onward)
    point = route.way.at(route.start_before(start - gap))
    return Encounter(start, route, point, onward=onward) if alike and start - point.travelled >= gap else None


def _passing(
    routes: Sequence[Route], starts: Sequence[WayPoint], through: WayPoint
) -> Iterator[tuple[Route, WayPoint]]:
    """The routes that can start at one of these points, and whose way from there leads through that place."""
    # What the base scene asks of the subject's start is likely to be wise for any robot, unless it fixes that start.
    for as_subject in True, False:
        for route in routes:
            valid = (point for point in starts[: 2 * MAX_STARTS : 2] if route.can_start(point, as_subject=as_subject))
            start = next(valid, None)
            way = route.way_from(start) if start else None
            if start and way and way.passes(through.place, route.pace.near / 2):
                yield route, start


def _has_same_end(one: Route, other: Route) -> bool:
    return math.dist(one.way.destination, other.way.destination) < one.pace.near


def _rounded(place: tuple[float, float]) -> tuple[int, int]:
    return round(place[0]), round(place[1])
