"""The region that an object's conditions allow it, as a map from numbers between 0 and 1 to a pose.

To draw poses from the whole plane until one fits would fail for any narrow condition. So each condition that bounds
one quantity of the object is solved for that quantity (`bounds.py`). The objects before it stand already, and so the
other side is a number. Bounds on size, speed and heading give intervals, and those attributes are drawn first. Each
bound on the place then gives a simple part of the plane (`parts.py`) in which the centre must lie:

    room contains robot                  a box: the room, less the robot's extent at its heading
    1 m <= ahead(robot, person) <= 2 m   a box in the robot's frame, open to both sides
    distance(robot, person) <= 3 m       a sector of a ring around the robot, here a whole disc

On a map, its ground is one more part. The allowed places are the intersection of these parts. That is never built: open
parts are cut to what the others leave, and the centre is drawn evenly from the smallest.

The invariant: a region may be larger than the conditions allow, and never smaller, except that what nothing bounds
gets a usual range. Each pose is tested afterwards, so a condition that is left out here only costs further draws.
A draw takes time linear in the object's bounds, and nearby numbers mostly give nearby poses, which searches rely on.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from situate.model.expression import Comparator
from situate.model.shape import Span
from situate.placement.bounds import USUAL, Quantity, bound_of
from situate.placement.formula import Formula, SpatialAtom
from situate.placement.layout import Body, Layout
from situate.placement.parts import INF, OPEN, Box, Sector, clipped, common, cut_to, farthest, farthest_bound
from situate.semantics import footprint as plane
from situate.semantics.footprint import Rectangle
from situate.semantics.matcher import compile_expression

if TYPE_CHECKING:
    from situate.placement.ground import Ground


class Vicinity(NamedTuple):
    """The square in which objects stay that nothing confines."""

    x: float
    y: float
    reach: float


class Region:
    """Made of the conditions that fall due when this body is placed; those that are not simple bounds are left out."""

    def __init__(self, body: Body, conditions: Iterable[Formula], layout: Layout, vicinity: Vicinity) -> None:
        self._body = body
        self._layout = layout
        self._vicinity = vicinity
        self._bounds: dict[Quantity, list[tuple[Comparator, Callable[..., float]]]] = {}
        self.containers: list[Body] = []
        for condition in conditions:
            if isinstance(condition, SpatialAtom):
                self._take(condition)
        self._scalars = [(name, body.ranges[name], self._is_bounded(name)) for name in USUAL if name in body.ranges]
        partners = dict.fromkeys(partner for _, partner in self._bounds if partner)
        self._partners = [layout.bodies[id] for id in partners]
        # The commonest case by far, which `move` takes a short cut for.
        is_place_bounded = self._partners or self._is_bounded("x") or self._is_bounded("y")
        self._is_only_contained = len(self.containers) == 1 and not is_place_bounded

    def _take(self, atom: SpatialAtom) -> None:
        bodies = self._layout.bodies
        if atom.positive and atom.measures("contains") and atom.objects[1:] == (self._body.id,):
            self.containers.append(bodies[atom.objects[0]])
        elif bound := bound_of(atom, self._body.id):
            (name, partner), operator, limit = bound
            if not partner or partner in bodies:
                self._bounds.setdefault((name, partner), []).append((operator, compile_expression(limit)))

    def _is_bounded(self, attribute: str) -> bool:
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
        if self._is_only_contained and not self._layout.focus:
            part: Box | Sector | Ground | None = _inside(self.containers[0], body)
            room = None
        else:
            part, room = self._smallest(rooms, numbers.get("room", 1.0))
        if part is None:
            return False
        values["x"], values["y"] = part.point(numbers.get("x", 0.5), numbers.get("y", 0.5))
        body.refresh()
        return room is None or plane.contains(room.figure, body.figure)

    def _span(self, name: str, partner: str, start: Span = OPEN) -> Span:
        """What the bounds on one quantity leave of `start`, as the other objects stand now."""
        low, high = start
        for operator, limit in self._bounds.get((name, partner), ()):
            value = limit(self._layout.world)  # NaN, for a missing value, bounds nothing
            if operator in (">", ">=", "==") and value > low:
                low = value
            if operator in ("<", "<=", "==") and value < high:
                high = value
        return low, high

    def _smallest(self, rooms: list[Body], choice: float) -> "tuple[Box | Sector | Ground | None, Body | None]":
        """The smallest of the parts of the plane to which the conditions hold the centre, and the chosen room."""
        parts: list[Box | Sector] = []
        for partner in self._partners:
            parts += self._around(partner)
        for container in self.containers:
            inside = _inside(container, self._body)
            if inside is None:
                return None, None
            parts.append(inside)
        ground, focus = self._layout.ground, self._layout.focus
        if focus:
            parts.append(Sector(focus.x, focus.y, 0.0, (0.0, focus.radius), USUAL["heading"]))
        # The spans of x and y become a bounding box of the intersection.
        xs, ys = self._span("x", ""), self._span("y", "")
        if ground and not (self._body.is_area and self._body.is_pinned):
            xs, ys = common(xs, *ground.xs), common(ys, *ground.ys)
        for part in parts:
            xs, ys = clipped(xs, ys, part)

        room = None if self.containers else _chosen_room(rooms, choice, xs, ys)
        if room is not None:
            inside = _inside(room, self._body)
            if inside is None:
                return None, None
            parts.append(inside)
            xs, ys = clipped(xs, ys, inside)

        parts = self._made_finite(parts, xs, ys)
        if any(part.along[0] > part.along[1] + 1e-9 or part.across[0] > part.across[1] + 1e-9 for part in parts):
            return None, None
        smallest = min(parts, key=lambda part: part.size())
        return ground if ground and ground.size() < smallest.size() else smallest, room

    def _made_finite(self, parts: list[Box | Sector], xs: Span, ys: Span) -> list[Box | Sector]:
        """Cuts the parts to the bounding box, which is a part too. Where that is open, the vicinity closes it."""
        if math.isfinite(sum(xs) + sum(ys)):
            parts = [cut_to(part, farthest(xs, ys, part.x, part.y)) for part in parts]
            return [*parts, Box(0.0, 0.0, 0.0, xs, ys)]
        x, y, reach = self._vicinity
        reach += max(map(farthest_bound, parts), default=0.0)  # so that "at least 100 m away" leaves something
        parts = [cut_to(part, reach) for part in parts]
        if not parts or xs != OPEN or ys != OPEN:
            xs, ys = _closed(xs, (x - reach, x + reach), 0.5), _closed(ys, (y - reach, y + reach), 0.5)
            parts.append(Box(0.0, 0.0, 0.0, xs, ys))
        return parts

    def _around(self, partner: Body) -> Iterator[Box | Sector]:
        """The parts that the measures between the body and one other give."""
        body, id, x, y = self._body, partner.id, partner.x, partner.y
        near, far = self._span("distance", id, (0.0, INF))
        if ("gap", id) in self._bounds:
            # A gap bounds the distance, by the discs within and around the two footprints.
            least, most = self._span("gap", id)
            body.entity.values.update(x=x, y=y)  # any place will do, to learn the radii at its present size
            body.refresh()
            if least > 0:
                near = max(near, least + partner.least_radius + body.least_radius)
            far = min(far, most + partner.radius + body.radius)
        # If the partner is 2 m ahead of the body, the body is 2 m from the partner against its own heading.
        frames = {"": partner.entity.values.get("heading", 0.0), "own ": body.entity.values["heading"] + math.pi}
        for frame, heading in frames.items():
            bearing = self._span(frame + "bearing", id, USUAL["heading"])
            if bearing != USUAL["heading"] or (not frame and (near, far) != (0.0, INF)):
                yield Sector(x, y, heading, (near, far), bearing)
            along, across = self._span(frame + "ahead", id), self._span(frame + "lateral", id)
            if along != OPEN or across != OPEN:
                yield Box(x, y, heading, along, across)


def _chosen_room(rooms: list[Body], choice: float, xs: Span, ys: Span) -> Body | None:
    """One of those that reach into the bounding box. The choice 1 stands for none."""
    if choice >= 1:
        return None
    rooms = [room for room in rooms if _meets(xs, room.x, room.radius) and _meets(ys, room.y, room.radius)]
    return rooms[int(choice * len(rooms))] if rooms else None


def _inside(container: Body, body: Body) -> Box | None:
    """Where the body's centre can lie, at its present size and heading."""
    outer, values = container.figure, body.entity.values
    if not isinstance(outer, Rectangle):
        left, bottom, right, top = plane.extent(outer)
        margin = body.greatest_radius if body.shape.points else 0.0  # an outline need not cover its centre
        return Box(0.0, 0.0, 0.0, (left - margin, right + margin), (bottom - margin, top + margin))
    heading, length, width = container.entity.values["heading"], outer.half_length, outer.half_width
    # How far the body reaches from its centre, towards each of the container's sides.
    turn = values["heading"] - heading
    if body.shape.points:
        back, right, front, left = plane.extent(plane.outline_at(body.shape.points, 0.0, 0.0, turn))
    elif body.shape.kind == "disc":
        front = left = values["length"] / 2
        back = right = -front
    else:
        cos, sin = abs(math.cos(turn)), abs(math.sin(turn))
        half_length, half_width = values["length"] / 2, values["width"] / 2
        front, left = half_length * cos + half_width * sin, half_length * sin + half_width * cos
        back, right = -front, -left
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


def _meets(span: Span, centre: float, radius: float) -> bool:
    return span[0] <= centre + radius and centre - radius <= span[1]
