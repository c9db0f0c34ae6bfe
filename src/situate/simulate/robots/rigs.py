"""Tells the bridge to ROS 2 what a simulation's robots are like."""

from situate.model.scene import Scene
from situate.simulate.adapter import SceneSetup, Simulation, declared_units
from situate.simulate.recorder import Recorder
from situate.simulate.robots.drives import Drives
from situate.sut.ros2.rig import Body, Rig


def rig_of(setup: SceneSetup, simulation: Simulation, recorder: Recorder) -> Rig:
    """Its functions are called only if ROS 2 nodes drive a robot."""
    drives = Drives(simulation, setup.scene.subjects)

    def pose_of(id: str) -> dict[str, float]:
        values = recorder.world.entity(id).values
        return {name: values[name] for name in ("x", "y") if name in values}

    return Rig(
        specification=setup.specification,
        step=setup.step,
        body_of=lambda id: _body(id, setup.scene, simulation),
        sense=drives.sense,
        pose_of=pose_of,
    )


def _body(id: str, scene: Scene, simulation: Simulation) -> Body:
    lidar_of, commands_of = getattr(simulation, "lidar_of", None), getattr(simulation, "commands_of", None)
    return Body(
        type=next(placed.type for placed in scene.objects if placed.id == id),
        lidar=lidar_of(id) if lidar_of else None,
        commands=commands_of(id) if commands_of else declared_units(simulation, "command"),
    )
