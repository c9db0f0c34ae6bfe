"""The objects that stand so far, and the rules that hold between them without being stated.

Two rules always hold: solids and walls do not pass through each other, and on a map they stand on free cells. Others
make a layout *tidy*, and give way to a test's conditions: a subject has some clearance, unrelated areas lie apart,
doorways are clear, no point is in a solid. Among the poses that remain, a *fair* one leaves a robot room to act.

Large layouts find a body's neighbours in a grid for each size of body, with cells at least as wide as the body. So a
test of one pose costs about as much as it has neighbours, however unlike the sizes are.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from typing import TYPE_CHECKING

from situate.model.shape import Shape, Span
from situate.semantics import footprint as plane
from situate.semantics import geometry
from situate.semantics.footprint import TOLERANCE, Disc, Footprint, Outline, Rectangle
from situate.semantics.world import Entity, World

if TYPE_CHECKING:
    from situate.placement.ground import Ground

CLEARANCE = 0.05
"""Metres that the subject is given at the start, where its conditions allow: a run should not open with a collision."""

FAIR_MARGIN = 0.3
"""Metres between a driven robot and the other solids, where the conditions allow. Navigators keep about that much."""

REACTION = 0.5
"""Seconds of its travel that a robot under way is given besides, when something appears."""


class Body:
    """An object as the placer sees it. `ranges` holds the attributes that are still to be chosen."""

    __slots__ = (
        "entity",
        "figure",
        "id",
        "is_area",
        "is_driven",
        "is_pinned",
        "is_subject",
        "may_overlap",
        "radius",
        "ranges",
        "shape",
        "x",
        "y",
    )

    def __init__(self, entity: Entity) -> None:
        self.entity, self.id = entity, entity.id
        self.shape = entity.shape or Shape()
        self.is_area = self.shape.kind == "area"
        self.is_subject = False  # it is given some clearance
        self.is_driven = False  # it is given a fair margin
        self.is_pinned = False  # its coordinates are written
        self.ranges: dict[str, Span] = {}
        self.may_overlap: set[str] = set()  # the areas and solids with which its conditions make it share ground
        self.figure: Footprint = Disc(0.0, 0.0, 0.0)
        self.x = self.y = self.radius = 0.0  # of its bounding disc

    def refresh(self) -> None:
        """Brings the footprint up to date with the entity's values."""
        values = self.entity.values
        if self.shape.kind == "disc":
            values["width"] = values["length"]
        self.x, self.y = values["x"], values["y"]
        self.figure = figure = geometry.footprint(self.entity) or Disc(self.x, self.y, 0.0)
        if isinstance(figure, Rectangle):
            self.radius = math.hypot(figure.half_length, figure.half_width)
        else:
            self.radius = figure.radius if isinstance(figure, Disc) else self.greatest_radius

    @property
    def greatest_radius(self) -> float:
        """Of its bounding disc, at the greatest size that its shape allows."""
        shape = self.shape
        if shape.points:
            return max(math.hypot(*point) for point in shape.points)
        return shape.length[1] / 2 if shape.kind == "disc" else math.hypot(shape.length[1], shape.width[1]) / 2

    @property
    def least_radius(self) -> float:
        """Of a disc around the centre that the footprint covers."""
        figure = self.figure
        if isinstance(figure, Rectangle):
            return min(figure.half_length, figure.half_width)
        return figure.radius if isinstance(figure, Disc) else -self.radius  # an outline need not cover its centre


class Layout:
    def __init__(self, world: World, bodies: Iterable[Body]) -> None:
        self.world = world
        self.bodies = {body.id: body for body in bodies}
        self.sights: list[tuple[Body, Body]] = []  # the pairs that must see each other
        self.standing: dict[Body, tuple[int, int, int]] = {}  # each with its grid, column and row
        self._grids: dict[int, dict[tuple[int, int], dict[Body, None]]] = {}  # by the power of 2 that is a cell's side
        self.ground: Ground | None = None  # of the map
        self.allows_pockets = False  # of the map, which lie off the ground
        self.focus: Disc | None = None  # within which poses are drawn
        self._head_start = 0.0  # metres that the fastest driven body covers while it reacts
        self._indexed = len(self.bodies) > 48  # a few bodies are scanned faster than they are indexed

    def put(self, body: Body) -> None:
        if not self._indexed:
            self.standing[body] = (0, 0, 0)
            return
        level = max(0, math.frexp(2 * body.radius)[1])
        column, row = math.floor(body.x / 2**level), math.floor(body.y / 2**level)
        self.standing[body] = level, column, row
        self._grids.setdefault(level, {}).setdefault((column, row), {})[body] = None

    def lift(self, body: Body) -> None:
        cell = self.standing.pop(body, None)
        if cell and self._indexed:
            level, column, row = cell
            del self._grids[level][column, row][body]

    def remove(self, body: Body) -> None:
        """Also hides the body from `sees`."""
        self.lift(body)
        body.entity.values.pop("x", None)

    def near(self, body: Body, margin: float) -> list[Body]:
        """The other standing bodies whose bounding discs come within the margin of this one's."""
        x, y, reach, hypot = body.x, body.y, body.radius + margin, math.hypot
        others = self._around(x, y, reach) if self._indexed else self.standing
        return [
            other for other in others if hypot(other.x - x, other.y - y) <= reach + other.radius and other is not body
        ]

    def _around(self, x: float, y: float, reach: float) -> Iterator[Body]:
        for level, grid in sorted(self._grids.items()):
            side = 2**level
            # A body is filed by its centre, and reaches up to half a cell beyond its own.
            columns = range(math.floor((x - reach) / side - 0.5), math.floor((x + reach) / side + 0.5) + 1)
            rows = range(math.floor((y - reach) / side - 0.5), math.floor((y + reach) / side + 0.5) + 1)
            # A large body in a fine grid would cover far more cells than are in use.
            cells = grid if len(grid) < len(columns) * len(rows) else product(columns, rows)
            for cell in cells:
                yield from grid.get(cell, ())

    def admits(self, body: Body, tidy: bool) -> bool:
        """Whether the body may stand where it is. A `tidy` place also meets the rules that conditions can override."""
        if self.world.floor and not self._is_on_free_cells(body, tidy):
            return False
        for other in self.near(body, CLEARANCE):
            limit = -CLEARANCE if tidy and (body.is_subject or other.is_subject) else TOLERANCE
            if self.clash(body, other) > limit or (tidy and _untidy(self.world, body, other)):
                return False
        return not any(self.blocking(body, *pair) > 0 for pair in self.sights)

    def refuses_as_pocket(self, body: Body) -> bool:
        """Whether the body is where no robot gets to, though it need not be."""
        return not self.allows_pockets and self._is_in_pocket(body)

    def unfairness(self, body: Body) -> int:
        """0 for a fair pose; 1 if a robot under way has little time to react; 2 if it is worse."""
        floor = self.world.floor
        if floor and not (floor.is_free(body.figure, self._fair_room(body)) and not self._is_in_pocket(body)):
            return 2
        grade = 0
        if body.shape.solid:
            for other in self.near(body, FAIR_MARGIN + self._head_start):
                if other.shape.solid and (body.is_driven or other.is_driven):
                    gap = plane.gap(body.figure, other.figure)
                    if gap < FAIR_MARGIN:
                        return 2
                    grade |= gap < FAIR_MARGIN + self._head_start
        return grade

    def has_wedged_robot(self) -> bool:
        """Whether a driven robot that could stand elsewhere lacks its clearance from two things at once."""
        floor = self.world.floor
        for body in self.standing:
            if body.is_driven and not body.is_pinned:
                close = sum(self.clash(body, other) > -CLEARANCE for other in self.near(body, CLEARANCE))
                if floor and not floor.is_free(body.figure, CLEARANCE):
                    close += 1
                if close > 1:
                    return True
        return False

    def let_drive(self, body: Body) -> None:
        body.is_driven = True
        self._head_start = max(self._head_start, REACTION * abs(body.entity.values.get("speed", 0.0)))

    def off_free_cells(self, body: Body) -> float:
        """How far the body breaks the rule of a map. An area may cover walls, and with coordinates lie anywhere."""
        floor = self.world.floor
        if floor is None or (body.is_area and body.is_pinned):
            return -math.inf
        return floor.barred.depth(Disc(body.x, body.y, 0.0) if body.is_area else body.figure)

    def _is_on_free_cells(self, body: Body, tidy: bool) -> bool:
        assert self.world.floor
        if body.is_area and (body.is_pinned or not tidy):
            return self.off_free_cells(body) <= 0
        return self.world.floor.is_free(body.figure, CLEARANCE if tidy and body.is_subject else 0.0)

    def _is_in_pocket(self, body: Body) -> bool:
        if self.ground is None or body.is_pinned:
            return False
        return not self.ground.adjoins(body.x, body.y, 0.0 if body.is_area else max(body.least_radius, 0.0))

    def _fair_room(self, body: Body) -> float:
        """From a map's walls. A point may be a robot's goal, so that one should be able to stand there."""
        if body.is_driven:
            return FAIR_MARGIN
        return self.ground.radius + CLEARANCE if self.ground and not body.radius else 0.0

    def clash(self, a: Body, b: Body) -> float:
        """How far two bodies break the rule that always holds: solids and walls do not pass through each other."""
        if a.is_area:
            a, b = b, a
        if not b.is_area:
            return plane.overlap(a.figure, b.figure) if a.shape.solid and b.shape.solid else -math.inf
        if b.shape.walled and a.shape.solid:
            return self._through_wall(a, b)
        if b.shape.walled and a.shape.walled and b.id not in a.may_overlap:
            return plane.overlap(a.figure, b.figure)
        return -math.inf

    def blocking(self, body: Body, a: Body, b: Body) -> float:
        """How far the body reaches into the line of sight between two others."""
        if not body.shape.solid or body is a or body is b or a not in self.standing or b not in self.standing:
            return -math.inf
        return plane.overlap(plane.line((a.x, a.y), (b.x, b.y)), body.figure)

    def _through_wall(self, solid: Body, room: Body) -> float:
        """How far the solid is from being wholly inside the room, wholly outside, or in a doorway."""
        depth = plane.protrusion(room.figure, solid.figure)
        if depth > 0:
            depth = min(depth, plane.overlap(room.figure, solid.figure))
        if depth > -CLEARANCE and self.world.doorways and isinstance(room.figure, Rectangle | Outline):
            openings = tuple(other.figure for other in self.near(solid, CLEARANCE) if other.shape.doorway)
            if openings:
                stretches = plane.walls(room.figure, openings)
                return max((plane.overlap(plane.line(*ends), solid.figure) for ends in stretches), default=-math.inf)
        return depth


def _untidy(world: World, a: Body, b: Body) -> bool:
    """Unrelated areas lie apart, doorways and open doors stay clear, and no point is buried in a solid."""
    if b.shape.solid:
        a, b = b, a
    if a.shape.solid:
        concerned = b.shape.doorway or b.shape.kind == "point" or world.is_open(b.entity)
    else:
        concerned = a.is_area and b.is_area and a.shape.doorway == b.shape.doorway
    return concerned and b.id not in a.may_overlap and plane.overlap(a.figure, b.figure) > TOLERANCE
