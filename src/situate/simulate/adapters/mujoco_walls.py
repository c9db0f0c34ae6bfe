"""Keeps those walls of the site's map in MuJoCo's physics that a robot is about to touch.

A map has thousands of pieces, and MuJoCo would take long to build them, and to look through them at each timestep. So
each robot has a few spare boxes, which take the place and size of the pieces that are nearest to it. The invariant:
before a timestep, every piece that the robot can reach in it is one of those boxes. The pieces are cut from the cells
around the robot as it goes, so the cost does not depend on the size of the map.
"""

import math

import mujoco
import numpy

from situate.semantics.cells import joined_runs
from situate.simulate.adapter import SimulationError
from situate.simulate.adapters.mujoco_robot import UNSEEN, Robot
from situate.targets.site_map import SiteMap

SPARE_BOXES = 96
LOADED = 0.03
"""Metres from a robot within which the pieces are in the physics."""
SURVEYED = 0.8
"""Metres from a robot within which the cells are cut into pieces."""
_HALF_HEIGHT = 1.0


def add_spare_boxes(spec: mujoco.MjSpec, site_map: SiteMap, robots: int) -> None:
    for robot in range(robots):
        body = spec.worldbody.add_body(name=f"map walls {robot}", pos=(site_map.x, site_map.y, 0))
        body.quat = math.cos(site_map.heading / 2), 0, 0, math.sin(site_map.heading / 2)
        for index in range(SPARE_BOXES):
            box = body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=(1, 1, _HALF_HEIGHT), pos=(index + 1, 0, 0))
            box.contype, box.conaffinity, box.condim, box.group = 0, 1, 1, UNSEEN
    # This part of MuJoCo's search for contacts goes by where the boxes were when the model was built.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE


class NearWalls:
    """Of one robot, the `number`th."""

    def __init__(self, model: mujoco.MjModel, site_map: SiteMap, robot: Robot, number: int) -> None:
        self._map, self._robot = site_map, robot
        body = model.body(f"map walls {number}")
        self.geoms = slice(int(body.geomadr[0]), int(body.geomadr[0]) + SPARE_BOXES)
        self._positions, self._sizes = model.geom_pos[self.geoms], model.geom_size[self.geoms]
        self._radii, self._bounds = model.geom_rbound[self.geoms], model.geom_aabb[self.geoms]
        self._affinities = model.geom_conaffinity[self.geoms]
        self._affinities[:] = 0
        model.body_conaffinity[body.id] = robot.bit
        self._pieces = numpy.zeros((4, 0))  # the x and y of their centres in the map's frame, and half their sides
        self.forget()

    def forget(self) -> None:
        """The robot has another shape."""
        self._surveyed_at = math.inf, math.inf
        self._loaded_at = math.inf, math.inf, 0.0
        self._unloaded = 0.0  # the gap from there to the nearest piece that is not in the physics

    def clearance(self) -> float:
        """A lower bound on the robot's gap to the map's walls. Loads those that it may touch in its next stride."""
        robot = self._robot
        if not robot.is_solid:
            return math.inf
        x, y, heading = robot.pose()
        was_x, was_y, was_heading = self._loaded_at
        moved = math.hypot(x - was_x, y - was_y) + robot.lever * abs(heading - was_heading)
        has_all_loaded = moved + 2 * robot.stride < self._unloaded
        if has_all_loaded and robot.is_touching:
            return 0.0
        column, row = self._map.walls.frame.to_grid(x, y)
        here = column * self._map.resolution, row * self._map.resolution
        if math.dist(here, self._surveyed_at) > SURVEYED / 2:
            self._survey(*here)
        gaps = self._gaps(*here, heading - self._map.heading)
        unsurveyed = SURVEYED - math.dist(here, self._surveyed_at)
        nearest = float(gaps.min(initial=unsurveyed))
        if nearest < LOADED and not has_all_loaded:
            self._load(gaps)
            self._loaded_at = x, y, heading
        return nearest

    def _survey(self, x: float, y: float) -> None:
        cell, reach = self._map.resolution, self._robot.radius + SURVEYED
        left, bottom = (max(0, math.floor((middle - reach) / cell)) for middle in (x, y))
        right, top = (max(0, math.ceil((middle + reach) / cell)) for middle in (x, y))
        lefts, rights, bottoms, tops = joined_runs(self._map.walls.mask[bottom:top, left:right]).T
        centres = left + (lefts + rights) / 2, bottom + (bottoms + tops) / 2
        self._pieces = numpy.array((*centres, (rights - lefts) / 2, (tops - bottoms) / 2)) * cell
        self._surveyed_at = x, y

    def _gaps(self, x: float, y: float, heading: float) -> numpy.ndarray:
        """Exact for a disc. For another shape, the widest gap along a side of the piece, or of the box around it."""
        robot = self._robot
        xs, ys, half_xs, half_ys = self._pieces
        dx, dy = xs - x, ys - y
        if not robot.lever:
            return numpy.hypot(numpy.maximum(abs(dx) - half_xs, 0), numpy.maximum(abs(dy) - half_ys, 0)) - robot.radius
        cos, sin = math.cos(heading), math.sin(heading)
        length, width = robot.half_sides
        gaps = (
            abs(dx) - half_xs - (abs(cos) * length + abs(sin) * width),
            abs(dy) - half_ys - (abs(sin) * length + abs(cos) * width),
            abs(dx * cos + dy * sin) - (abs(cos) * half_xs + abs(sin) * half_ys) - length,
            abs(dy * cos - dx * sin) - (abs(sin) * half_xs + abs(cos) * half_ys) - width,
        )
        return numpy.max(gaps, axis=0)  # type: ignore[no-any-return]

    def _load(self, gaps: numpy.ndarray) -> None:
        near = numpy.flatnonzero(gaps < LOADED)
        self._unloaded = LOADED
        if len(near) > SPARE_BOXES:
            near = near[gaps[near].argsort(kind="stable")]
            near, self._unloaded = near[:SPARE_BOXES], float(gaps[near[SPARE_BOXES]])
            if self._unloaded <= self._robot.stride:
                problem = f"more than {SPARE_BOXES} separate pieces of the map's walls are at or in {self._robot.id}"
                raise SimulationError(f"{problem}; clear the specks from the map, or make it coarser")
        count, pieces = len(near), self._pieces[:, near].T
        self._positions[:count, :2] = pieces[:, :2]
        self._sizes[:count, :2] = pieces[:, 2:]
        self._bounds[:count, 3:] = self._sizes[:count]
        self._radii[:count] = numpy.linalg.norm(self._sizes[:count], axis=1)
        self._affinities[:count], self._affinities[count:] = self._robot.bit, 0
