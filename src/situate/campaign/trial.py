"""A trial is one run that is still to be made: a scene to simulate, or a sequence to play. These are its protocols.

All but a player can be pickled, and goes to the workers that way.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from situate.model.specification import Specification
from situate.protocol.settings import ProtocolSettings
from situate.recordings.settings import RecordingSettings
from situate.simulate.job import RunConfig
from situate.sut.usage import Usage

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

    from situate.protocol.system import System


class Trial(Protocol):
    @property
    def seed(self) -> int:
        """For the chance in the system under test and in the simulator."""

    @property
    def parameters(self) -> Mapping[str, float]:
        """Of the system under test, where they differ from its settings."""

    def inputs(self, config: RunConfig) -> bytes:
        """All that shapes the trace, apart from what `config` holds."""

    def is_long_enough(self, config: RunConfig, trace: bytes) -> bool:
        """Whether an earlier trace of this trial lasts as long as the present requirements need."""

    def lost(self, config: RunConfig, error: str) -> "Recorded":
        """The trace of a run of which nothing is left but this error."""


class Recorded(Struct, frozen=True, kw_only=True):
    """A trial that has been played, and not yet judged."""

    trace: bytes  # after an error, what was recorded until then
    error: str | None = None
    notes: tuple[str, ...] = ()  # such as an event whose condition never held
    log: str = ""  # the end of what the run printed
    readings: bytes = b""  # of the robots' sensors, where the run may be saved as a bag
    usage: Usage | None = field(default_factory=Usage)  # None if the run could not tell
    is_setup_error: bool = False  # the error is the scene's, and not the system's
    has_hung: bool = False


class Player(Protocol):
    """Plays one kind of trial, in a worker. No code of the system under test runs in the worker's own process."""

    system: "System | None"  # the net against which its traces are judged

    def play(self, trial: Any) -> Recorded: ...

    def close(self) -> None: ...


class KeptDemand(Struct, frozen=True):
    """What a kept test must trigger."""

    requirements: tuple[str, ...]
    file: str  # as the user knows it


class WorkerSetup(Struct, frozen=True, kw_only=True):
    """What a worker is told once, for all the trials of one system under test."""

    config: RunConfig
    player: Callable[["WorkerSetup", "Connection"], Player]  # it exits when the connection to the campaign ends
    kept: Mapping[str, KeptDemand]
    net: ProtocolSettings | None = None
    model_files: tuple[Path, ...] = ()  # those that the player reads
    is_exclusive: bool = False  # the system can take only one run at a time

    @property
    def folder(self) -> Path:
        return self.config.folder

    @property
    def simulator(self) -> str:
        return self.config.simulation.simulator

    def moved_to(self, folder: Path) -> "WorkerSetup":
        return replace(self, config=replace(self.config, folder=folder))


class JudgingSetup(Struct, frozen=True, kw_only=True):
    """What a worker is told that only judges recordings. It needs no system under test."""

    folder: Path  # the project's, from which the paths in the settings count
    specification: Specification
    recording: RecordingSettings
    kept: Mapping[str, KeptDemand]
    net: ProtocolSettings | None
    model_files: tuple[Path, ...]  # of the net, and of the messages' definitions
    is_exclusive: bool = False
    simulator: str = ""

    def moved_to(self, folder: Path) -> "JudgingSetup":
        return replace(self, folder=folder)


AnySetup = WorkerSetup | JudgingSetup
