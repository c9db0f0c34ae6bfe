"""Puts a doorway where it is of use, as far as its conditions leave that open: in a wall, and lengthwise.

These preferences are written as further conditions, so the placer needs to know nothing of them. Where a test cannot
be placed with them, they are dropped.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from situate.model import expression as e
from situate.placement.formula import Formula, SpatialAtom, ground
from situate.placement.layout import Body
from situate.placement.plan import PlacementPlan


class _Wall(NamedTuple):
    """In its room's frame. A doorway's centre is in it if `across` is at `side`, and `along` is between the ends."""

    angle: float
    across: e.Expression
    side: e.Expression
    along: e.Expression
    ends: tuple[e.Expression, e.Expression]


def doorway_preferences(plan: PlacementPlan) -> Iterator[list[Formula]]:
    """What to add to the plan's conditions: first for all doorways, and then only for those without coordinates."""
    bodies = plan.layout.bodies.values()
    rooms = [body for body in bodies if body.shape.walled]
    doors = [body for body in bodies if body.shape.doorway and body.ranges and rooms]
    loose = [door for door in doors if not plan.pinned(door)]
    unturned = [door for door in doors if plan.pinned(door) and (door.id, "heading") not in plan.reads]
    attempts = [loose + unturned, loose] if unturned else [loose]
    for chosen in attempts:
        if chosen:
            yield [ground(_preference(plan, door, rooms), plan.layout.world) for door in chosen]


def _preference(plan: PlacementPlan, door: Body, rooms: list[Body]) -> e.Expression:
    """It lies in a wall of every room that it must touch, or else of some room."""
    touched: list[Body] = []
    for condition in plan.touching[door]:
        if _touches(condition.formula):
            touched += [body for body in condition.bodies if body in rooms]
    if not touched or plan.pinned(door):
        return e.any_of(_in_wall(plan, door, room, turns=True) for room in touched or rooms)
    # Rooms do not overlap, so the walls that share a doorway are parallel, and the first gives it its heading.
    first = min(touched, key=lambda room: plan.index.get(room, -1))
    return e.all_of(_in_wall(plan, door, room, turns=room is first) for room in touched)


def _touches(formula: Formula) -> bool:
    match formula.comparison if isinstance(formula, SpatialAtom) else None:
        case e.Compare("==" | "<=" | "<", e.Measure("gap"), e.Constant()):
            return True
    return False


def _in_wall(plan: PlacementPlan, door: Body, room: Body, turns: bool) -> e.Expression:
    """The doorway lies in one of the room's walls, clear of its corners. If the room `turns` it, also lengthwise."""
    length, width = door.shape.length[0], door.shape.width[0]
    margin, reach = e.Constant(door.greatest_radius), e.Constant(min(length, width) / 2)
    options = []
    for angle, across, side, along, (start, end) in _walls(room, door):
        parts = [e.Compare(">=", along, _plus(start, margin)), e.Compare("<=", _plus(along, margin), end)]
        if plan.pinned(door):  # written coordinates need only bring it across the wall
            parts += e.Compare("<=", across, _plus(side, reach)), e.Compare(">=", _plus(across, reach), side)
        else:
            parts.append(e.Compare("==", across, side))
        if turns and (door.id, "heading") not in plan.reads:
            lengthwise = angle + math.pi / 2 if width > length else angle
            heading: e.Expression = e.Constant(lengthwise % math.pi)
            if (room.id, "heading") in plan.reads:  # else it stands upright, and to read its heading would turn it
                heading = _plus(e.Read(room.id, "heading"), heading)
            parts.append(e.Compare("==", e.Read(door.id, "heading"), heading))
        options.append(e.all_of(parts))
    return e.any_of(options)


def _walls(room: Body, door: Body) -> Iterator[_Wall]:
    ahead = e.Measure("ahead", (room.id, door.id))
    lateral = e.Measure("lateral", (room.id, door.id))
    points = room.shape.points
    if not points:
        ends, sides = _halves(e.Read(room.id, "length")), _halves(e.Read(room.id, "width"))
        yield from (_Wall(math.pi / 2, ahead, end, lateral, sides) for end in ends)
        yield from (_Wall(0.0, lateral, side, ahead, ends) for side in sides)
        return
    for (x0, y0), (x1, y1) in pairwise((*points, points[0])):
        size = math.hypot(x1 - x0, y1 - y0)
        if size:
            cos, sin = (x1 - x0) / size, (y1 - y0) / size
            along = _weighted_sum((ahead, cos), (lateral, sin))
            across = _weighted_sum((ahead, -sin), (lateral, cos))
            ends = e.Constant(x0 * cos + y0 * sin), e.Constant(x1 * cos + y1 * sin)
            yield _Wall(math.atan2(sin, cos), across, e.Constant(y0 * cos - x0 * sin), along, ends)


def _halves(size: e.Expression) -> tuple[e.Expression, e.Expression]:
    return _times(size, -0.5), _times(size, 0.5)


def _weighted_sum(one: tuple[e.Expression, float], other: tuple[e.Expression, float]) -> e.Expression:
    """Without a term that is 0, so that an upright wall gives a region to draw from."""
    terms = [_times(term, factor) for term, factor in (one, other) if factor]
    return terms[0] if len(terms) == 1 else _plus(*terms)


def _plus(left: e.Expression, right: e.Expression) -> e.Expression:
    return e.Arithmetic("+", (left, right))


def _times(value: e.Expression, factor: float) -> e.Expression:
    return e.Arithmetic("*", (value, e.Constant(factor)))
