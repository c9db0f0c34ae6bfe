"""The walls of a world, as lines: the outlines of its walled areas, and the edges of its map's occupied cells."""

import math
from functools import lru_cache

from situate.model.shape import Point
from situate.semantics import footprint as plane
from situate.semantics.entities import Entity, WorldView
from situate.semantics.footprint import TOLERANCE, Footprint, Outline, Rectangle

Wall = tuple[Point, Point]

_line = lru_cache(maxsize=1024)(plane.line)


def room_walls(world: WorldView) -> list[Wall]:
    """The outlines of the walled areas, less the doorways."""
    if not world.walled:
        return []
    openings = tuple(filter(None, map(Entity.footprint, world.doorways)))
    found: list[Wall] = []
    for area in map(Entity.footprint, world.walled):
        if isinstance(area, Rectangle | Outline):
            found += plane.walls(area, openings)
    return found


def walls_within(world: WorldView, footprint: Footprint, margin: float) -> list[Wall]:
    """All whose gap to the footprint is at most the margin. A large map makes this no slower."""
    near = [wall for wall in room_walls(world) if plane.gap(footprint, _line(*wall)) <= margin + TOLERANCE]
    return near + world.floor.walls_within(footprint, margin) if world.floor else near


def gap_to_walls(world: WorldView, footprint: Footprint) -> float:
    """Infinite if there is none."""
    gaps = [plane.gap(footprint, _line(*wall)) for wall in room_walls(world)]
    return min([world.floor.walls.gap(footprint) if world.floor else math.inf, *gaps])
