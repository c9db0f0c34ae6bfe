"""Chooses how far along its route the subject starts, and how far it has come when each row of phases begins."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from situate.coverage.agency import Agency
from situate.coverage.missions import UNDER_WAY
from situate.coverage.outputs import reads_output
from situate.generate.missions import disturbances
from situate.generate.missions.routes import Route
from situate.generate.missions.spots import Spot
from situate.generate.plan import SUBJECT, Phase, Plan
from situate.model import expression as e
from situate.model.event import Move
from situate.model.expression import Expression

AT_A_PLACE = 0.4
"""The share of rows that begin at one of the site's objects, and not just anywhere on the way."""


def choose_marks(
    plan: Plan, route: Route, spots: list[Spot], meeting_start: float | None, random: Random
) -> tuple[float, list[float]]:
    """How far along the route the subject starts, and how far it has come before each row can begin."""
    length, near = route.way.length, route.pace.near
    has_walk = bool(disturbances.walkers(plan))
    narrow = [one for one in route.narrows if min(one.begin, one.end - one.begin) >= near] if has_walk else []
    marks: list[float] = []
    for index, (row, spot) in enumerate(zip(plan.rows, spots, strict=True)):
        last = max(length - near - (row[-1].time - row[0].time) * route.pace.speed, min(near, length / 2))
        places = [section for _, section in route.passed if near <= section.begin <= last]
        if spot.section or not any(map(_has_content, row)):
            marks.append(0.0)
        elif awaits_phase(route.agency, row):
            # Early, as the phase may come but once; yet not all rows at once, for a phase that lasts.
            marks.append(min((index + 1) * near / 2, last))
        elif meeting_start is not None:
            marks.append(meeting_start + near / 2)
        elif narrow and any(isinstance(event, Move) for phase in row for event in phase.events):
            marks.append(random.choice(narrow).begin)  # elsewhere a robot steers round one who walks up to it
        elif len(spots) > 1:
            marks.append(last * (index + random.uniform(0.3, 0.9)) / len(spots))
        elif places and random.random() < AT_A_PLACE:
            section = random.choice(places)
            marks.append(min(random.uniform(section.begin - near / 2, section.end), last))
        else:
            marks.append(random.uniform(min(near, last), last))
    if meeting_start is not None:
        return meeting_start, marks
    if plan.is_whole_way or len(spots) > 1 or any(awaits_phase(route.agency, row) for row in plan.rows):
        return 0.0, marks
    # The run is spared most of the way before the spot, but the robot has room to get up to speed.
    begin = spots[0].section.begin if spots and spots[0].section else max(marks, default=0.0)
    if not plan.rows or not (begin or spots[0].section):
        begin = random.uniform(0, length)
    return route.start_before(begin - random.uniform(1, 2) * near), marks


def awaits_phase(agency: Agency, row: Sequence[Phase]) -> bool:
    """Whether the row opens with a wait for something that may be over soon, and that no place stands for."""
    return any(
        reads_output(agency.specification, condition) or (isinstance(condition, e.Occurs) and not condition.arguments)
        for condition in row[0].when
    )


def anchored(agency: Agency, row: Sequence[Phase], travelled: float) -> tuple[Phase, ...]:
    """The row's first phase waits until the subject has come so far, and at least until it is under way."""
    phases = list(row)
    while phases and not _has_content(phases[0]):
        del phases[0]
    if not phases:
        return ()
    first, *rest = phases
    if any(map(agency.is_action, first.when)):  # it may be sent but once, and before the robot moves
        return tuple(phases)
    return replace(first, when=(has_travelled(max(travelled, 2 * UNDER_WAY)), *first.when)), *rest


def _has_content(phase: Phase) -> bool:
    return bool(phase.when or phase.reach or phase.events)


def has_travelled(metres: float) -> Expression:
    rounded = round(metres, 1)
    return e.Compare(">=", e.Measure("travelled", (SUBJECT,)), e.Constant(rounded, f"{rounded:g} m"))
