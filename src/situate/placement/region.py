"""The region that an object's conditions allow it, as a map from numbers between 0 and 1 to a pose.

A region may be larger than the conditions allow, and never smaller: each pose is tested afterwards.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from situate.model import expression as e
from situate.model.expression import MIRRORED, Comparator, Expression
from situate.model.shape import Point, Span
from situate.placement.formula import Atom, Formula
from situate.placement.layout import Body, Layout
from situate.semantics import footprint as plane
from situate.semantics.footprint import Rectangle
from situate.semantics.matcher import compile_expression

INF = math.inf
OPEN: Span = (-INF, INF)
USUAL: dict[str, Span] = {
    "length": (0.0, 2.0),
    "width": (0.0, 2.0),
    "height": (0.0, 2.0),
    "speed": (0.0, 1.5),
    "heading": (-math.pi, math.pi),
}
"""The attributes that are drawn before the position, in order, with the range of one that nothing bounds."""

_RANK = {name: rank for rank, name in enumerate(USUAL)}
Quantity = tuple[str, str]
"""An attribute and no partner, or a measure and the other object. `own` marks a measure in the object's own frame."""


class Vicinity(NamedTuple):
    """The square in which objects stay that nothing confines."""

    x: float
    y: float
    reach: float


class Box(NamedTuple):
    """A rectangle in the frame of an origin and a heading."""

    x: float
    y: float
    heading: float
    along: Span
    across: Span

    def size(self) -> float:
        return (self.along[1] - self.along[0] + 1e-6) * (self.across[1] - self.across[0] + 1e-6)

    def point(self, u: float, v: float) -> Point:
        x, y, heading, (back, front), (right, left) = self
        along, across, cos, sin = (
            back + u * (front - back),
            right + v * (left - right),
            math.cos(heading),
            math.sin(heading),
        )
        return x + along * cos - across * sin, y + along * sin + across * cos


class Sector(NamedTuple):
    """A part of a ring: `along` is the distance from the origin, and `across` the bearing."""

    x: float
    y: float
    heading: float
    along: Span
    across: Span

    def size(self) -> float:
        near, far = self.along
        return (far - near + 1e-6) * (far + near + 1e-6) * (self.across[1] - self.across[0] + 1e-6) / 2

    def point(self, u: float, v: float) -> Point:
        x, y, heading, (near, far), (right, left) = self
        away, angle = math.sqrt(near * near + u * (far * far - near * near)), heading + right + v * (left - right)
        return x + away * math.cos(angle), y + away * math.sin(angle)


class Region:
    """Made of the conditions that fall due when this body is placed; those that are not simple bounds are left out."""

    def __init__(self, body: Body, conditions: Iterable[Formula], layout: Layout, vicinity: Vicinity) -> None:
        self._body, self._layout, self._vicinity = body, layout, vicinity
        self._bounds: dict[Quantity, list[tuple[Comparator, Callable[..., float]]]] = {}
        self.containers: list[Body] = []
        for atom in conditions:
            if not isinstance(atom, Atom):
                continue
            if atom.positive and atom.measures("contains") and atom.objects[1:] == (body.id,):
                self.containers.append(layout.bodies[atom.objects[0]])
            elif bound := bound_of(atom, body.id):
                quantity, operator, limit = bound
                if not quantity[1] or quantity[1] in layout.bodies:
                    self._bounds.setdefault(quantity, []).append((operator, compile_expression(limit)))
        self._scalars = [(name, body.ranges[name], (name, "") in self._bounds) for name in USUAL if name in body.ranges]
        self._partners = [layout.bodies[id] for id in dict.fromkeys(id for _, id in self._bounds if id)]
        self._free = not self._partners and not self.bounds("x") and not self.bounds("y")

    def bounds(self, attribute: str) -> bool:
        return (attribute, "") in self._bounds

    def move(self, numbers: Mapping[str, float], rooms: list[Body]) -> bool:
        """Gives the body the pose for these numbers, in one of the rooms if it has none. False if there is none."""
        body = self._body
        values = body.entity.values
        for name, (low, high), bounded in self._scalars:
            if bounded:
                low, high = self._span(name, "", (low, high))
                if low > high:
                    return False
            if low == -INF or high == INF:
                low, high = _closed((low, high), USUAL[name], 0.0 if name == "heading" else 0.5)
            values[name] = low + numbers.get(name, 0.5) * (high - low)
        if self._free and len(self.containers) == 1:
            part: Box | Sector | None = _inside(self.containers[0], body)
            room = None
        else:
            part, room = self._smallest(rooms, numbers.get("room", 1.0))
        if part is None:
            return False
        values["x"], values["y"] = part.point(numbers.get("x", 0.5), numbers.get("y", 0.5))
        body.refresh()
        return room is None or plane.contains(room.figure, body.figure)

    def _span(self, name: str, partner: str, start: Span = OPEN) -> Span:
        low, high = start
        for operator, limit in self._bounds.get((name, partner), ()):
            value = limit(self._layout.world)  # NaN, for a missing value, bounds nothing
            if operator[0] != "<" and value > low:
                low = value
            if operator[0] != ">" and value < high:
                high = value
        return low, high

    def _smallest(self, rooms: list[Body], choice: float) -> tuple[Box | Sector | None, Body | None]:
        """The smallest of the parts of the plane to which the conditions hold the centre, and the chosen room."""
        parts = [part for partner in self._partners for part in self._around(partner)]
        for container in self.containers:
            if (inside := _inside(container, self._body)) is None:
                return None, None
            parts.append(inside)
        xs, ys = self._span("x", ""), self._span("y", "")
        for part in parts:
            xs, ys = _clipped(xs, ys, part)
        room = None
        if choice < 1 and not self.containers:
            rooms = [room for room in rooms if _meets(xs, room.x, room.radius) and _meets(ys, room.y, room.radius)]
            room = rooms[int(choice * len(rooms))] if rooms else None
        if room is not None:
            if (inside := _inside(room, self._body)) is None:
                return None, None
            parts.append(inside)
            xs, ys = _clipped(xs, ys, inside)
        x, y, reach = self._vicinity
        if math.isfinite(sum(xs) + sum(ys)):
            parts = [_cut(part, _farthest(xs, ys, part.x, part.y)) for part in parts]
            parts.append(Box(0.0, 0.0, 0.0, xs, ys))
        else:
            reach += max((abs(end) for part in parts for end in _lengths(part) if math.isfinite(end)), default=0.0)
            parts = [_cut(part, reach) for part in parts]
            if not parts or xs != OPEN or ys != OPEN:
                xs, ys = _closed(xs, (x - reach, x + reach), 0.5), _closed(ys, (y - reach, y + reach), 0.5)
                parts.append(Box(0.0, 0.0, 0.0, xs, ys))
        if any(part.along[0] > part.along[1] + 1e-9 or part.across[0] > part.across[1] + 1e-9 for part in parts):
            return None, None
        return min(parts, key=lambda part: part.size()), room

    def _around(self, partner: Body) -> Iterator[Box | Sector]:
        body, id, x, y = self._body, partner.id, partner.x, partner.y
        near, far = self._span("distance", id, (0.0, INF))
        if ("gap", id) in self._bounds:
            least, most = self._span("gap", id)
            body.entity.values.update(x=x, y=y)
            body.refresh()
            near = max(near, least + partner.least_radius + body.least_radius) if least > 0 else near
            far = min(far, most + partner.radius + body.radius)
        theirs = partner.entity.values.get("heading", 0.0)
        for frame, heading in ("", theirs), ("own ", body.entity.values["heading"] + math.pi):
            bearing = self._span(frame + "bearing", id, USUAL["heading"])
            if bearing != USUAL["heading"] or (not frame and (near, far) != (0.0, INF)):
                yield Sector(x, y, heading, (near, far), bearing)
            along, across = self._span(frame + "ahead", id), self._span(frame + "lateral", id)
            if along != OPEN or across != OPEN:
                yield Box(x, y, heading, along, across)


def bound_of(atom: Atom, id: str) -> tuple[Quantity, Comparator, Expression] | None:
    """Solves a comparison for the object's quantity that is drawn last, where that occurs once and linearly."""
    comparison = atom.comparison
    if comparison is None or comparison.operator == "!=":
        return None
    ranked: list[tuple[int, Expression]] = []
    for node in e.walk(comparison):
        if isinstance(node, e.Exists | e.Count):
            return None
        if isinstance(node, e.Read) and node.owner == id and node.attribute in e.BUILT_IN_ATTRIBUTES:
            ranked.append((_RANK.get(node.attribute, len(_RANK)), node))
        elif isinstance(node, e.Measure) and id in node.objects:
            ranked.append((len(_RANK), node))
    last = [node for rank, node in ranked if rank == max(rank for rank, _ in ranked)]
    match last:
        case [e.Read(_, attribute)]:
            quantity = attribute, ""
        case [e.Measure("distance" | "gap" as name, (a, b))] if a != b:
            quantity = name, a if b == id else b
        case [e.Measure("ahead" | "lateral" | "bearing" as name, (a, b))] if a != b:
            quantity = (name, a) if b == id else (f"own {name}", b)
        case _:
            return None
    operator: Comparator = comparison.operator
    side, limit = comparison.left, comparison.right
    if last[0] not in e.walk(side):
        operator, side, limit = MIRRORED[operator], limit, side
    solved = _solve(side, operator, limit, last[0])
    return solved and (quantity, *solved)


def _solve(
    side: Expression, operator: Comparator, limit: Expression, unknown: Expression
) -> tuple[Comparator, Expression] | None:
    match side:
        case _ if side == unknown:
            return operator, limit
        case e.Arithmetic("neg", (inner,)):
            return _solve(inner, MIRRORED[operator], e.Arithmetic("neg", (limit,)), unknown)
        case e.Arithmetic("-", (left, right)):
            return _solve(e.Arithmetic("+", (left, e.Arithmetic("neg", (right,)))), operator, limit, unknown)
        case e.Arithmetic("+", (left, right)):
            inner, rest = (left, right) if unknown in e.walk(left) else (right, left)
            return _solve(inner, operator, e.Arithmetic("-", (limit, rest)), unknown)
        case e.Arithmetic("*", (e.Constant() as factor, inner)) if not isinstance(inner, e.Constant):
            return _solve(e.Arithmetic("*", (inner, factor)), operator, limit, unknown)
        case e.Arithmetic("*" | "/" as sign, (inner, e.Constant(int() | float() as value) as factor)) if value:
            limit = e.Arithmetic("/" if sign == "*" else "*", (limit, factor))
            return _solve(inner, operator if value > 0 else MIRRORED[operator], limit, unknown)
    return None


def _inside(container: Body, body: Body) -> Box | None:
    """Where the body's centre can lie, at its present size and heading."""
    outer, values = container.figure, body.entity.values
    if not isinstance(outer, Rectangle):
        left, bottom, right, top = plane.extent(outer)
        margin = body.greatest_radius if body.shape.points else 0.0  # an outline need not cover its centre
        return Box(0.0, 0.0, 0.0, (left - margin, right + margin), (bottom - margin, top + margin))
    heading, length, width = container.entity.values["heading"], outer.half_length, outer.half_width
    turn = values["heading"] - heading
    if body.shape.points:
        back, right, front, left = plane.extent(plane.outline_at(body.shape.points, 0.0, 0.0, turn))
    elif body.shape.kind == "disc":
        back = right = -(front := (left := values["length"] / 2))
    else:
        cos, sin, long, wide = abs(math.cos(turn)), abs(math.sin(turn)), values["length"] / 2, values["width"] / 2
        back, right = -(front := long * cos + wide * sin), -(left := long * sin + wide * cos)
    if front - back > 2 * length + 1e-9 or left - right > 2 * width + 1e-9:
        return None
    return Box(outer.x, outer.y, heading, (-length - back, length - front), (-width - right, width - left))


def _closed(span: Span, usual: Span, least: float) -> Span:
    """Closes open ends at the usual range's, and leaves at least that share of the usual width."""
    (low, high), width = span, usual[1] - usual[0]
    if low == -INF:
        low = min(usual[0], high - least * width) if usual[0] < high else high - width / 2
    if high == INF:
        high = max(usual[1], low + least * width) if usual[1] > low else low + width / 2
    return low, high


def _lengths(part: Box | Sector) -> tuple[float, ...]:
    return part.along if isinstance(part, Sector) else (*part.along, *part.across)


def _cut(part: Box | Sector, reach: float) -> Box | Sector:
    x, y, heading, along, across = part
    if isinstance(part, Sector):
        return Sector(x, y, heading, (along[0], min(along[1], reach)), across)
    return Box(x, y, heading, _common(along, -reach, reach), _common(across, -reach, reach))


def _clipped(xs: Span, ys: Span, part: Box | Sector) -> tuple[Span, Span]:
    """Narrows the spans to the part's bounding box."""
    if isinstance(part, Sector):
        far = part.along[1]
        return _common(xs, part.x - far, part.x + far), _common(ys, part.y - far, part.y + far)
    (back, front), (right, left) = part.along, part.across
    if not math.isfinite(length := front - back) or not math.isfinite(width := left - right):
        return xs, ys
    (x, y), cos, sin = part.point(0.5, 0.5), abs(math.cos(part.heading)), abs(math.sin(part.heading))
    dx, dy = (length * cos + width * sin) / 2 + 1e-12, (length * sin + width * cos) / 2 + 1e-12
    return _common(xs, x - dx, x + dx), _common(ys, y - dy, y + dy)


def _common(span: Span, low: float, high: float) -> Span:
    return low if low > span[0] else span[0], high if high < span[1] else span[1]


def _meets(span: Span, centre: float, radius: float) -> bool:
    return span[0] <= centre + radius and centre - radius <= span[1]


def _farthest(xs: Span, ys: Span, x: float, y: float) -> float:
    return math.hypot(max(x - xs[0], xs[1] - x), max(y - ys[0], ys[1] - y))
