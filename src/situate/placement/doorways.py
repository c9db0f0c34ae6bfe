"""Puts a doorway where it is of use, as far as its conditions leave that open: in a wall, and lengthwise."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from situate.model import expression as e
from situate.placement.formula import Atom, Formula, ground
from situate.placement.layout import Body
from situate.placement.plan import Plan


class _Wall(NamedTuple):
    """In its room's frame. A doorway's centre is in it if `across` is at `side`, and `along` is between the ends."""

    angle: float
    across: e.Expression
    side: e.Expression
    along: e.Expression
    ends: tuple[e.Expression, e.Expression]


def doorway_wishes(plan: Plan) -> Iterator[list[Formula]]:
    """What to add to the plan's conditions: first for all doorways, and then only for those without coordinates."""
    bodies = plan.layout.bodies.values()
    rooms = [body for body in bodies if body.shape.walled]
    doors = [body for body in bodies if body.shape.doorway and rooms]
    loose = [door for door in doors if not plan.pinned(door)]
    unturned = [door for door in doors if plan.pinned(door) and (door.id, "heading") not in plan.reads]
    for chosen in filter(None, dict.fromkeys([(*loose, *unturned), (*loose,)])):
        yield [ground(_wish(plan, door, rooms), plan.layout.world) for door in chosen]


def _wish(plan: Plan, door: Body, rooms: list[Body]) -> e.Expression:
    """It lies in a wall of every room that it must touch, or else of some room."""
    touched = [body for c in plan.touching[door] if _touches(c.formula) for body in c.bodies if body in rooms]
    if not touched or plan.pinned(door):
        return e.any_of(_in_wall(plan, door, room, True) for room in touched or rooms)
    # Rooms do not overlap, so the walls that share a doorway are parallel, and the first gives it its heading.
    first = min(touched, key=plan.index.__getitem__)
    return e.all_of(_in_wall(plan, door, room, room is first) for room in touched)


def _touches(formula: Formula) -> bool:
    match formula.comparison if isinstance(formula, Atom) else None:
        case e.Compare("==" | "<=" | "<", e.Measure("gap"), e.Constant()):
            return True
    return False


def _in_wall(plan: Plan, door: Body, room: Body, turns: bool) -> e.Expression:
    length, width = door.shape.length[0], door.shape.width[0]
    margin, reach = e.Constant(door.greatest_radius), e.Constant(min(length, width) / 2)
    options = []
    for angle, across, side, along, (start, end) in _walls(room, door):
        parts = [e.Compare(">=", along, _plus(start, margin)), e.Compare("<=", _plus(along, margin), end)]
        if plan.pinned(door):
            parts += e.Compare("<=", across, _plus(side, reach)), e.Compare(">=", _plus(across, reach), side)
        else:
            parts.append(e.Compare("==", across, side))
        if turns and (door.id, "heading") not in plan.reads:
            heading: e.Expression = e.Constant((angle + math.pi / 2 * (width > length)) % math.pi)
            if (room.id, "heading") in plan.reads:  # else it stands upright, and to read its heading would turn it
                heading = _plus(e.Read(room.id, "heading"), heading)
            parts.append(e.Compare("==", e.Read(door.id, "heading"), heading))
        options.append(e.all_of(parts))
    return e.any_of(options)


def _walls(room: Body, door: Body) -> Iterator[_Wall]:
    ahead, lateral = (e.Measure(name, (room.id, door.id)) for name in ("ahead", "lateral"))
    if not (points := room.shape.points):
        long, wide = (
            (_times(e.Read(room.id, size), -0.5), _times(e.Read(room.id, size), 0.5)) for size in ("length", "width")
        )
        yield from (_Wall(math.pi / 2, ahead, side, lateral, wide) for side in long)
        yield from (_Wall(0.0, lateral, side, ahead, long) for side in wide)
    for (x0, y0), (x1, y1) in pairwise((*points, *points[:1])):
        if size := math.hypot(x1 - x0, y1 - y0):
            cos, sin = (x1 - x0) / size, (y1 - y0) / size
            along, across = _mixed(ahead, cos, lateral, sin), _mixed(ahead, -sin, lateral, cos)
            ends = e.Constant(x0 * cos + y0 * sin), e.Constant(x1 * cos + y1 * sin)
            yield _Wall(math.atan2(sin, cos), across, e.Constant(y0 * cos - x0 * sin), along, ends)


def _mixed(one: e.Expression, factor: float, other: e.Expression, further: float) -> e.Expression:
    """Without a term that is 0, so that an upright wall gives a region to draw from."""
    terms = [_times(term, times) for term, times in ((one, factor), (other, further)) if times]
    return terms[0] if len(terms) == 1 else _plus(*terms)


def _plus(left: e.Expression, right: e.Expression) -> e.Expression:
    return e.Arithmetic("+", (left, right))


def _times(value: e.Expression, factor: float) -> e.Expression:
    return e.Arithmetic("*", (value, e.Constant(factor)))
