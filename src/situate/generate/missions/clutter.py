"""Stands solids in a robot's way for good, so that it has to find its own way round them.

Each piece keeps a **room** from every wall, from every other solid, the robot at its start included, and from where the
way leads. The room is wider than the robot. So a way that a piece cuts can always go round that piece, and pieces form
no dead end together. These distances are conditions of the test: they hold in each of its scenes, and in a shrunk one.

A placement that fails is dear. So each piece first gets a spot at which it is likely to fit, and is placed near that.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from statistics import mean
from typing import NamedTuple

from situate.generate.missions import jobs
from situate.generate.missions.disturbances import metres_of
from situate.generate.missions.pace import SLOWEST, Pace
from situate.generate.missions.routes import Route
from situate.generate.missions.staging import Stager
from situate.generate.plan import SUBJECT, Plan, Stage
from situate.model import expression as e
from situate.model.event import Send
from situate.model.expression import Expression, Fragment, Variable
from situate.model.shape import Point, Shape

DRAWS = 40
"""Of a spot for one piece."""
BESIDE = 0.6
"""The share of draws that make a gap with an earlier piece. The others lie on the way."""
PLAY = 0.25
"""How far a piece may be from its spot along each axis, in rooms."""


class _Piece(NamedTuple):
    name: str
    type: str
    spot: Point
    radius: float  # of a middling one, at a middling heading
    reach: float  # from the centre of the largest one to its farthest point
    room: float


def usual_room(pace: Pace) -> float:
    """Twice the robot's width, and enough for a long one to turn."""
    return max(2 * pace.width, math.hypot(pace.length, pace.width))


def can_be_cluttered(route: Route) -> bool:
    """Whether all places are known at which a robot has to stand: the way's end, and the objects that orders name."""
    orders = [event for event in route.mission.events if isinstance(event, Send)]
    names_objects = all(any(argument.object for argument in order.arguments) for order in orders)
    return route.is_simple or (len(route.scene.subjects) == 1 and names_objects)


def cluttered_plan(stager: Stager, route: Route, classes: Sequence[str], room: float, random: Random) -> Plan | None:
    """With a piece for each of these classes, as far as there is space and time. None if there is for none."""
    pace, places = stager.pace, _kept_free(route, room)
    pieces: list[_Piece] = []
    for type in classes:
        piece = _draw_piece(route, type, room + 2 * pace.kept_distance(type), pieces, places, random)
        if piece and SLOWEST * (route.way.length + _detours([*pieces, piece])) / pace.speed <= pace.deadline:
            pieces.append(piece)
    if not pieces:
        return None

    job = jobs.job_of(stager.agency, route.mission, SUBJECT, route.targets)
    pins = list(jobs.pinned_layout(route, job, with_base=True))
    pins += jobs.pinned_start(SUBJECT, route.way.at(0), is_exact=True)
    for piece in pieces:
        pins += _conditions(piece, [job.names.get(id, id) for id in places], route.way.destination)
    names = tuple(piece.name for piece in pieces)
    variables = tuple(Variable(piece.name, piece.type) for piece in pieces)
    plan = Plan(
        Fragment(variables, tuple(e.IsA(piece.name, piece.type, True) for piece in pieces)),
        fresh=names,
        apart=tuple((name, own) for name in names for own in job.plan.variables),
        why=f"Clutter on the way, with {room:g} m or more around each piece: {', '.join(one.type for one in pieces)}.",
        seed=random.getrandbits(30),
    )
    stage = Stage(start=tuple(pins), travel=route.way.length / pace.speed)
    plan = stager.with_jobs(plan, [job], stage, keeps_site=True)
    assert plan.stage and plan.duration
    stage = replace(plan.stage, staying=(*plan.stage.staying, *names))
    return replace(plan, stage=stage, duration=plan.duration + SLOWEST * _detours(pieces) / pace.speed)


def _kept_free(route: Route, room: float) -> list[str]:
    """The targets, doors and other places, which `clearance` need not count. A wide area may have clutter in it."""
    own = (item for item in route.scene.objects if item.id in route.named and item.id != route.robot)
    return [item.id for item in own if not item.walled and min(item.length, item.width) <= 3 * room]


def _detours(pieces: Sequence[_Piece]) -> float:
    """The metres by which half a circle round each piece is longer than the line through it."""
    return sum((math.pi - 2) * (piece.reach + piece.room / 2) for piece in pieces)


def _draw_piece(
    route: Route, type: str, room: float, earlier: Sequence[_Piece], places: Sequence[str], random: Random
) -> _Piece | None:
    shape = route.agency.specification.shapes[type]
    radius = (mean(shape.length) + mean(shape.width)) / 4
    for _ in range(DRAWS):
        if earlier and random.random() < BESIDE:
            other = random.choice(earlier)
            origin, distance = other.spot, other.radius + radius + room * random.uniform(1, 1.5)
        else:
            origin, distance = random.choice(route.way.points).place, radius * random.random()
        angle = random.uniform(0, math.tau)
        spot = origin[0] + distance * math.cos(angle), origin[1] + distance * math.sin(angle)
        piece = _Piece(f"(piece {len(earlier)})", type, spot, radius, _reach(shape), round(room, 2))
        if _is_likely_to_fit(route, piece, earlier, places):
            return piece
    return None


def _reach(shape: Shape) -> float:
    if shape.points:
        return max(math.hypot(*point) for point in shape.points)
    return shape.length[1] / 2 if shape.kind == "disc" else math.hypot(shape.length[1], shape.width[1]) / 2


def _is_likely_to_fit(route: Route, piece: _Piece, earlier: Sequence[_Piece], places: Sequence[str]) -> bool:
    around, robot_radius = piece.radius + piece.room, route.pace.width / 2
    if not route.way.passes(piece.spot, around + piece.room):  # the robot would never come near it
        return False
    if any(math.dist(piece.spot, other.spot) < around + other.radius for other in earlier):
        return False
    if math.dist(piece.spot, route.way.at(0).place) < around + robot_radius:
        return False
    offsets = (abs(own - end) for own, end in zip(piece.spot, route.way.destination, strict=True))
    if max(offsets) < piece.reach + piece.room:
        return False
    # The route can measure only from its robot, which is put on the spot for that.
    measures = [e.Measure("clearance", (route.robot,)), *(e.Measure("gap", (route.robot, id)) for id in places)]
    has_room = e.all_of(e.Compare(">=", measure, e.Constant(around - robot_radius)) for measure in measures)
    return route.holds(has_room, route.way.at(0)._replace(x=piece.spot[0], y=piece.spot[1]))


def _conditions(piece: _Piece, places: Sequence[str], destination: Point) -> Iterator[Expression]:
    def bound(axis: str, operator: e.Comparator, metres: float) -> Expression:
        return e.Compare(operator, e.Read(piece.name, axis), metres_of(metres))

    yield e.Compare(">=", e.Measure("clearance", (piece.name,)), metres_of(piece.room))
    for place in places:
        yield e.Compare(">=", e.Measure("gap", (piece.name, place)), metres_of(piece.room))
    off_destination = []
    for axis, centre, end in zip("xy", piece.spot, destination, strict=True):
        yield bound(axis, ">=", centre - PLAY * piece.room)
        yield bound(axis, "<=", centre + PLAY * piece.room)
        off_destination.append(bound(axis, "<=", end - piece.reach - piece.room))
        off_destination.append(bound(axis, ">=", end + piece.reach + piece.room))
    yield e.any_of(off_destination)
