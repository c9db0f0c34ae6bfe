"""Steps a MuJoCo model in which robots may stand on wheels, and tells their contacts with the floor from all others."""

from collections.abc import Sequence

import mujoco
import numpy

from situate.simulate.adapters.mujoco_drives import named
from situate.simulate.adapters.mujoco_robot import Robot

_IMPACT_SPEED, _IMPACT_DEPTH = 0.05, 0.0003
"""A contact that closes faster, in metres a second, or is deeper, in metres, is more than a robot that presses on."""
_SLIPPERY = 1e-3


class Floor:
    """Only a scene with a model has one in its physics. Without it, all contacts are with solids."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, robots: Sequence[Robot]) -> None:
        self._model, self._data = model, data
        self._wheels = [robot.wheels for robot in robots if robot.wheels]
        self._geom = named(model, mujoco.mjtObj.mjOBJ_GEOM, "floor") if self._wheels else None
        self._friction = model.pair_friction.copy()
        self._pair_owners = model.body_rootid[model.geom_bodyid[model.pair_geom2]]
        self._is_slippery = False

    def with_solids(self) -> numpy.ndarray | slice:
        """An index of MuJoCo's contacts, which leaves out those with the floor. MuJoCo names a plane first."""
        return slice(None) if self._geom is None else self._data.contact.geom1 != self._geom

    def is_any_touching(self) -> bool:
        """Whether any robot touches a solid."""
        if self._geom is None:
            return bool(self._data.ncon)
        return bool((self._data.contact.geom1 != self._geom).any())

    def step(self, count: int, *, may_touch: bool) -> None:
        """Lets so many timesteps pass."""
        model, data = self._model, self._data
        if self._is_slippery:
            model.pair_friction[:], self._is_slippery = self._friction, False
        if may_touch and self._wheels:
            self._release_struck()
        while count and not all(wheels.is_steady for wheels in self._wheels):
            for wheels in self._wheels:
                wheels.prepare(model.opt.timestep)
            mujoco.mj_step(model, data)
            count -= 1
        if count:
            mujoco.mj_step(model, data, count)

    def check_upright(self) -> None:
        for wheels in self._wheels:
            wheels.check_upright()

    def _release_struck(self) -> None:
        """Takes the friction from the wheels of a robot that is in an impact.

        A real impact is too short for friction to matter. But MuJoCo would find the force to keep the wheels rolling,
        by pressing them on the floor as hard as it takes, and so throw the robot into the air.
        """
        model, data = self._model, self._data
        mujoco.mj_step1(model, data)
        contact = data.contact
        is_hard = (data.efc_vel[contact.efc_address] < -_IMPACT_SPEED) | (contact.dist < -_IMPACT_DEPTH)
        geoms = contact.geom[is_hard & self.with_solids()]
        if len(geoms):
            struck = numpy.isin(self._pair_owners, model.body_rootid[model.geom_bodyid[geoms]])
            model.pair_friction[struck, :2], self._is_slippery = _SLIPPERY, True
