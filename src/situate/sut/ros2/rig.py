"""What the bridge must know of a run, besides the observations: the facts that a real robot's drivers would have."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from situate.model.lidar import Lidar
from situate.model.specification import Specification
from situate.sut.reply import Json


@dataclass(frozen=True, kw_only=True)
class Body:
    """Of one driven robot."""

    type: str  # its class
    lidar: Lidar | None
    commands: Collection[str]  # the keys that its drive takes, as far as the simulator declares them


@dataclass(frozen=True, kw_only=True)
class Rig:
    specification: Specification
    step: float  # seconds
    body_of: Callable[[str], Body]
    sense: Callable[[str], dict[str, Json]]  # a robot's readings, for the time before the test begins
    pose_of: Callable[[str], Mapping[str, float]]  # the x and y of any object, now
    notes: list[str] = field(default_factory=list)  # takes what the run's user should know
    lags: dict[int, float] = field(default_factory=dict)  # takes the seconds by which steps came late, by microseconds
