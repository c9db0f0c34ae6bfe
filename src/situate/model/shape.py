"""The footprint that the objects of a class have."""

from dataclasses import dataclass
from typing import Literal

from situate.model.expression import Expression

ShapeKind = Literal["point", "disc", "box", "polygon", "area"]
Span = tuple[float, float]
Point = tuple[float, float]


@dataclass(frozen=True)
class Shape:
    """Sizes are closed ranges in metres; a disc's length and width are its diameter.

    Discs, boxes and polygons are solid: they collide, and block the view. Points and areas do neither.
    """

    kind: ShapeKind = "point"
    length: Span = (0.0, 0.0)
    width: Span = (0.0, 0.0)
    points: tuple[Point, ...] = ()  # the outline of a polygon or an area, around the object's x, y and heading
    walled: bool = False  # an area whose outline is a wall
    doorway: bool = False  # an area that opens the walls under it
    heights: Span | None = (
        None  # of a solid's underside and its top, above the floor; without them, it meets all others
    )

    @property
    def solid(self) -> bool:
        return self.kind not in ("point", "area")

    def passes(self, other: "Shape") -> bool:
        """Whether one lies wholly above the other, so that the two never meet."""
        own, theirs = self.heights, other.heights
        return own is not None and theirs is not None and (own[1] < theirs[0] or theirs[1] < own[0])


@dataclass(frozen=True)
class StateShape:
    """An object's shape while `condition` holds, which reads only its own attributes, under the name `variable`."""

    variable: str
    condition: Expression
    shape: Shape  # its sizes are no ranges
