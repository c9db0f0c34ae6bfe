"""Says which geoms of a MuJoCo model each robot collides with and sees, and measures how far it is from them.

Each robot has one bit. Its geoms have that as their type, and a geom collides with it if its affinity has the bit.
What a robot carries lacks its bit, and keeps lacking it after it is put down, until the two have come apart. So does
what it fits under, though it still sees that.
"""

from collections.abc import Mapping, Sequence
from itertools import product

import mujoco
import numpy

from situate.model.shape import Shape
from situate.simulate.adapters.mujoco_robot import Robot, geoms_of

FAR = 10.0
"""Metres beyond which clearance is not measured."""
_FEW = 12
"""Geoms that are quicker to measure one by one than to sort by distance first."""


class Obstacles:
    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        robots: Sequence[Robot],
        bodies: Mapping[str, int],
        of_map: Sequence[slice],
    ) -> None:
        """`bodies` are the objects', by id. The geoms `of_map` are left to their keepers."""
        self._model, self._data, self._robots, self._bodies = model, data, robots, bodies
        self._carriers: dict[str, str] = {}
        self._passed: dict[str, set[str]] = {robot.id: set() for robot in robots}  # the objects that it does not meet
        self._overhead: dict[str, set[str]] = {robot.id: set() for robot in robots}  # those that it passes under
        self._put_down: list[tuple[Robot, str]] = []
        is_free = numpy.ones(model.ngeom, bool)
        for spare in of_map:
            is_free[spare] = False
        for robot in robots:
            is_free[robot.geoms] = False
        self._undriven = numpy.flatnonzero(is_free)
        self._colliding: dict[str, numpy.ndarray] = {}  # by robot: the undriven geoms
        self._own: dict[str, list[int]] = {}  # by robot: those of its geoms that collide
        if len(robots) > 1:
            self._give_bits()
        self._affinities = model.geom_conaffinity.copy()
        self._update()

    def attach(self, id: str, carrier: str | None) -> None:
        if carrier is None:
            self._carriers.pop(id, None)
        else:
            self._carriers[id] = carrier
        self._put_down = []
        for robot in self._robots:
            joined = {other for other in self._bodies if self._root(other) == self._root(robot.id)} - {robot.id}
            self._put_down += [(robot, other) for other in sorted(self._passed[robot.id] - joined)]
            self._passed[robot.id] |= joined
        self._update()

    def set_shapes(self, shapes: Mapping[str, Shape]) -> None:
        """Takes the present shapes of those objects that state their heights, by id."""
        for robot in self._robots:
            own = shapes.get(robot.id)
            self._overhead[robot.id] = {id for id, shape in shapes.items() if own and own.passes(shape)}
        self._update()

    def restore_parted(self) -> bool:
        """What was put down becomes an obstacle again once it is clear of the robot. Returns whether any has."""
        if not self._put_down:
            return False
        mujoco.mj_kinematics(self._model, self._data)
        parted = []
        for robot, id in self._put_down:
            if self._distance(self._own[robot.id], geoms_of(self._model, self._bodies[id]).tolist()) > 0:
                parted.append((robot, id))
        for robot, id in parted:
            self._put_down.remove((robot, id))
            self._passed[robot.id].remove(id)
        if parted:
            self._update()
        return bool(parted)

    def clearance(self, robot: Robot) -> float:
        """From all that is not driven."""
        if robot.is_touching:
            return 0.0
        model, data, others = self._model, self._data, self._colliding[robot.id]
        mujoco.mj_kinematics(model, data)
        if len(others) <= _FEW:
            return self._distance(self._own[robot.id], others.tolist())
        # Bounding spheres give a lower bound, so only the nearest few need to be measured.
        offsets = data.geom_xpos[others] - data.xpos[robot.body]
        radii = model.geom_rbound[others]
        least = numpy.sqrt(numpy.einsum("ij,ij->i", offsets, offsets)) - radii - self._extent(robot)
        least[radii == 0] = -numpy.inf  # a plane has no such sphere
        nearest = FAR
        for index in least.argsort(kind="stable"):
            if least[index] >= nearest or nearest <= 0:
                break
            nearest = self._distance(self._own[robot.id], [int(others[index])], nearest)
        return nearest

    def gap(self, robot: Robot, other: Robot) -> float:
        if other.id in self._passed[robot.id] or other.id in self._overhead[robot.id]:
            return FAR
        mujoco.mj_kinematics(self._model, self._data)
        return self._distance(self._own[robot.id], self._own[other.id])

    def _extent(self, robot: Robot) -> float:
        """How far from its body's origin its geoms reach, without the forms that wait below the floor."""
        offsets = self._data.geom_xpos[robot.geoms] - self._data.xpos[robot.body]
        reaches = numpy.linalg.norm(offsets, axis=1) + self._model.geom_rbound[robot.geoms]
        return float(reaches[offsets[:, 2] > -FAR].max(initial=0.0))

    def _distance(self, own: list[int], others: list[int], nearest: float = FAR) -> float:
        for one, other in product(own, others):
            nearest = min(nearest, mujoco.mj_geomDistance(self._model, self._data, one, other, nearest, None))
            if nearest <= 0:
                break
        return nearest

    def _root(self, id: str) -> str:
        """The object that carries this one, and is not carried itself."""
        seen = {id}
        while id in self._carriers and self._carriers[id] not in seen:
            id = self._carriers[id]
            seen.add(id)
        return id

    def _give_bits(self) -> None:
        """In the file, all robots have the first bit."""
        model, every = self._model, sum(robot.bit for robot in self._robots)
        solid = self._undriven[model.geom_conaffinity[self._undriven] & 1 > 0]
        model.geom_conaffinity[solid] |= every
        numpy.bitwise_or.at(model.body_conaffinity, model.geom_bodyid[solid], every)
        for robot in self._robots:
            solid = robot.geoms[model.geom_contype[robot.geoms] > 0]
            bodies = model.geom_bodyid[solid]
            model.geom_contype[solid] = model.body_contype[bodies] = robot.bit
            model.geom_conaffinity[solid] = model.body_conaffinity[bodies] = every & ~robot.bit

    def _update(self) -> None:
        model = self._model
        kinds, affinities = model.geom_contype, model.geom_conaffinity
        for geoms in (self._undriven, *(robot.geoms for robot in self._robots)):
            affinities[geoms] = self._affinities[geoms]
        for robot in self._robots:
            passed = [geoms_of(model, self._bodies[id]) for id in self._passed[robot.id]]
            overhead = [geoms_of(model, self._bodies[id]) for id in self._overhead[robot.id]]
            for geoms in (*passed, *overhead):
                affinities[geoms] &= ~robot.bit
            hidden = numpy.concatenate([robot.geoms[model.geom_bodyid[robot.geoms] != robot.body], *passed])
            robot.hidden = hidden if len(hidden) else None
            # MuJoCo's own rule for which geoms collide.
            own = robot.geoms[(kinds[robot.geoms] | affinities[robot.geoms]) > 0]
            kind, affinity = numpy.bitwise_or.reduce(kinds[own]), numpy.bitwise_or.reduce(affinities[own])
            collides = (affinities[self._undriven] & kind | kinds[self._undriven] & affinity) > 0
            self._own[robot.id], self._colliding[robot.id] = own.tolist(), self._undriven[collides]
