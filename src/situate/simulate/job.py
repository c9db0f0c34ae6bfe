"""What a run is made of. All of it can be pickled, and goes to the workers that way."""

from collections.abc import Mapping
from pathlib import Path
from random import Random

from msgspec import Struct

from situate.model.event import Event
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.trace import TRACE_VERSION, Header
from situate.recordings.settings import RecordingSettings
from situate.simulate.settings import SavedRuns, SimulationSettings
from situate.sut.settings import SutSettings
from situate.targets.settings import TargetSettings

AFTERMATH = 2.0
"""Seconds that a test with no length of its own goes on after its last timed event."""


class RunConfig(Struct, frozen=True, kw_only=True):
    """What the runs of a campaign share."""

    specification: Specification
    folder: Path  # the project's; absolute
    simulation: SimulationSettings
    recording: RecordingSettings
    sut_name: str
    sut: SutSettings
    other_suts: Mapping[str, SutSettings] = {}  # those that tests name to drive further robots
    target: TargetSettings | None = None  # of the target whose files the simulator loads
    written: str = ""  # a digest of the files from which the rest was read

    @property
    def suts(self) -> dict[str, SutSettings]:
        """All that a run may start, by name; the one that is being tested first."""
        return {self.sut_name: self.sut} | {name: sut for name, sut in self.other_suts.items() if name != self.sut_name}

    @property
    def bags(self) -> SavedRuns:
        speaks_ros = any(sut.ros2 is not None for sut in self.suts.values())
        return self.simulation.bags or ("failing" if speaks_ros else "none")


class Job(Struct, frozen=True):
    scene: Scene
    files: Mapping[str, str]  # the target's, for this scene
    parameters: Mapping[str, float] = {}  # of the system under test, where they differ from its settings
    repeat: int = 0
    scene_file: str | None = None
    is_generated: bool = False  # its events are attempts, and the run counts without them

    @property
    def seed(self) -> int:
        """For the chance in the simulator and the controller. All parameters meet the same, and can be compared."""
        if self.scene.run_seed is not None and not self.repeat:
            return self.scene.run_seed
        return Random(f"{self.scene.test} {self.scene.seed} {self.repeat}").getrandbits(31)

    def seed_of(self, robot: str) -> int:
        """For the controller of a further robot. Two that drew the same numbers would give way in the same instant."""
        return Random(f"{self.seed} {robot}").getrandbits(31)


def until_of(config: RunConfig, scene: Scene) -> float:
    return latest_end(config.specification, config.simulation, scene)


def latest_end(specification: Specification, simulation: SimulationSettings, scene: Scene) -> float:
    """The time after which the test demands nothing new, unless its missions are done before."""
    if scene.until is not None:
        return scene.until
    base = specification.base
    duration = base.duration if base and base.duration is not None else simulation.duration
    return max([duration, *(time + AFTERMATH for time in earliest_times(scene.events))])


def header_of(scene: Scene, until: float) -> Header:
    """As far as the scene says it."""
    mission_of = {assignment.robot: assignment.mission for assignment in scene.assignments}
    return Header(
        version=TRACE_VERSION,
        until=until,
        si=True,
        driven=scene.subjects,
        missions=tuple(mission_of.get(robot, "") for robot in scene.subjects) if mission_of else (),
        expect=scene.expect,
    )


def earliest_times(events: tuple[Event, ...]) -> list[float]:
    """When each event would happen if every condition held, and no walk took any time."""
    times: dict[int | None, float] = {}
    for index, event in enumerate(events):
        times[index] = max(event.at, times.get(event.after, 0.0)) + event.delay
    return list(times.values())
