"""Tells cheaply that a driven object is far from every wall, as it is in most steps.

A point that has moved by m is at most m nearer to the walls than it was, and at most m further. So one measurement
serves for many steps, and a new one is made only when those two bounds leave the answer open.
"""

import math

from situate.semantics.footprint import TOLERANCE, Disc
from situate.semantics.walls import Wall, gap_to_walls, room_walls
from situate.semantics.world import World


class WallDistances:
    def __init__(self, world: World) -> None:
        self._world = world
        self._walls: list[Wall] = []  # the rooms', as they were measured. A map's never change
        self._measured: dict[str, tuple[float, float, float]] = {}  # by id: an x and a y, and the distance there

    def is_beyond(self, id: str, x: float, y: float, metres: float) -> bool:
        """Whether the point, which is where that object is now, lies further than so many metres from all walls."""
        walls = room_walls(self._world)
        if walls != self._walls:
            self._walls = walls
            self._measured.clear()
        metres += TOLERANCE
        if id in self._measured:
            then_x, then_y, distance = self._measured[id]
            if abs(distance - metres) > math.hypot(x - then_x, y - then_y):
                return distance > metres
        distance = gap_to_walls(self._world, Disc(x, y, 0.0))
        self._measured[id] = x, y, distance
        return distance > metres
