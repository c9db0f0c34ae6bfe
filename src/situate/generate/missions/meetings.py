"""Chooses a further robot's start, mission and time of departure, so that it meets the subject on the subject's way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.missions import HEAD_ON, IN_FILE
from situate.generate.missions.anchors import has_travelled
from situate.generate.missions.jobs import Job, job_of
from situate.generate.missions.routes import Route
from situate.generate.missions.spots import Spot
from situate.generate.missions.way import Section, WayPoint
from situate.generate.plan import Meeting, Plan
from situate.model import expression as e
from situate.model.event import Event, Send, rename_event
from situate.model.expression import Expression

RUN_UP = 0.6
"""Metres that each robot drives at least before it comes to the place."""
ONWARD_DELAY = 1.0
"""Seconds after which a robot is sent on from a target that another one wants."""
MAX_STARTS = 12
"""Points at which a further robot's start is tried."""


@dataclass(frozen=True)
class Encounter:
    subject_start: float  # how far along its route
    route: Route  # the further robot's, of which only the mission and the destination count
    start: WayPoint
    wait: float = 0.0  # it gets its order once the subject has travelled so many metres
    onward: Route | None = None  # where both have one destination, the first to arrive is sent on along this


def encounters_for(
    routes: Sequence[Route],
    plan: Plan,
    peers: list[str],
    route: Route,
    spots: list[Spot],
    is_first: bool,
    random: Random,
) -> list[Encounter] | None:
    """The first further robot comes head-on, unless the plan says otherwise. Any more drive ahead."""
    if not peers:
        return []
    meeting = plan.meeting or Meeting(HEAD_ON if is_first else IN_FILE)
    sections = [spot.section for spot in spots if spot.section]
    if isinstance(meeting.place, str):
        sections = route.near(meeting.place)
    elif meeting.place:
        is_there = e.And(tuple(_around(route.robot, meeting.place, route.pace.near)))
        sections = [one for one in route.narrows if route.holds(is_there, route.way.at((one.begin + one.end) / 2))]
    elif not sections:
        middle = random.uniform(0.3, 0.6) * route.way.length
        sections = [Section(middle - route.pace.near / 2, middle + route.pace.near / 2)]
    if not sections or not sections[0].begin:
        return None
    if meeting.heading is not None and math.cos(route.way.heading_in(sections[0]) - meeting.heading) <= 0:
        return None
    meetings = [meeting, *(Meeting(IN_FILE, lag=number * route.pace.near) for number in range(len(peers) - 1))]
    encounters = [_arrange(routes, route, sections[0], one, random) for one in meetings]
    return list(filter(None, encounters)) if all(encounters) else None


def peers_job(peer: str, encounter: Encounter, first: Job) -> Job:
    route = encounter.route
    job = job_of(route.agency, route.mission, peer, route.targets)
    events = list(job.plan.events)
    if encounter.wait:
        events = [changed(event, when=has_travelled(encounter.wait)) for event in events]
    if encounter.onward:
        for one in first, job:
            events += _sent_on(one, encounter.onward)
    return replace(job, plan=replace(job.plan, events=tuple(events)))


def _sent_on(job: Job, route: Route) -> Iterator[Event]:
    names = {**route.targets, route.mission.assignments[0].robot: job.robot}
    done = job.plan.assignments[0].done
    for event in route.mission.events:
        if isinstance(event, Send) and done:
            yield changed(rename_event(event, names), when=done, delay=ONWARD_DELAY, maybe=True)


def _around(robot: str, place: tuple[float, float], metres: float) -> Iterator[Expression]:
    for attribute, value in zip("xy", place, strict=True):
        offset = e.Arithmetic("-", (e.Read(robot, attribute), e.Constant(value)))
        yield e.Compare("<=", e.Arithmetic("abs", (offset,)), e.Constant(metres))


def _arrange(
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
        further = route.way.at(start + gap + route.pace.near)
        ahead = [point for point in route.way.points if start + gap <= point.travelled < further.travelled]
        for other, point in _passing([*elsewhere, *alike[:1]], ahead, further):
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
    for route in routes:
        valid = (point for point in starts[: 2 * MAX_STARTS : 2] if route.can_start(point, as_subject=False))
        start = next(valid, None)
        way = route.way_from(start) if start else None
        if start and way and way.passes(through.place, route.pace.near / 2):
            yield route, start


def _has_same_end(one: Route, other: Route) -> bool:
    return math.dist(one.way.destination, other.way.destination) < one.pace.near


def _rounded(place: tuple[float, float]) -> tuple[int, int]:
    return round(place[0]), round(place[1])
