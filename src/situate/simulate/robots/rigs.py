"""Tells the bridge to ROS 2 what a simulation's robots are like."""

from situate.model.lidar import Lidar
from situate.model.scene import Scene
from situate.simulate.adapter import SceneSetup, Simulation, declared_units
from situate.simulate.recorder import Recorder
from situate.simulate.robots.drives import Drives
from situate.sut.ros2.rig import Body, Rig

_UNKNOWN_REACH = 1000.0
"""Metres, for a lidar whose adapter does not say."""


def rig_of(setup: SceneSetup, simulation: Simulation, recorder: Recorder) -> Rig:
    """Its functions are called only if ROS 2 nodes drive a robot."""
    drives = Drives(simulation, setup.scene.subjects)

    def pose_of(id: str) -> dict[str, float]:
        values = recorder.world.entity(id).values
        return {name: values[name] for name in ("x", "y") if name in values}

    return Rig(
        specification=setup.specification,
        step=setup.step,
        body_of=lambda id: _body(id, setup.scene, simulation, drives),
        sense=drives.sense,
        pose_of=pose_of,
    )


def lidar_of(simulation: Simulation, robot: str, rays: int) -> Lidar:
    """A full circle of so many rays, unless the adapter describes it."""
    if hasattr(simulation, "lidar_of"):
        described: Lidar = simulation.lidar_of(robot)
        return described
    reaches = simulation.reaches_of(robot) if hasattr(simulation, "reaches_of") else {}
    return Lidar.spread(rays, reaches.get("lidar", _UNKNOWN_REACH))


def _body(id: str, scene: Scene, simulation: Simulation, drives: Drives) -> Body:
    ranges, commands_of = drives.sense(id).get("lidar"), getattr(simulation, "commands_of", None)
    return Body(
        type=next(placed.type for placed in scene.objects if placed.id == id),
        lidar=lidar_of(simulation, id, len(ranges)) if isinstance(ranges, list) and ranges else None,
        commands=commands_of(id) if commands_of else declared_units(simulation, "command"),
    )
