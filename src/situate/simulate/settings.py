"""The `[simulation]` table of `situate.toml`."""

import re
from pathlib import PurePath
from typing import Annotated, Literal

from msgspec import Meta, Struct

from situate.base.diagnostic import suggest
from situate.sut.settings import Seconds

MOST_REPEATS = 10_000
PLACEHOLDER = r"(?<!\$)\{([a-z]+)\}"  # a shell's ${name} is none
PLACEHOLDERS = ("folder", "scene", "trace", "until", "duration", "seed", "name", "parameters")

SavedRuns = Literal["none", "failing", "all"]


class SimulationSettings(Struct, frozen=True, forbid_unknown_fields=True):
    simulator: str = "mujoco"  # an adapter; a `command` takes its place
    target: str | None = None  # whose files it loads; by default the target of the adapter's name
    step: Seconds = 0.1  # between two observations
    duration: Seconds = 20.0  # of a test that does not say
    time_limit: Seconds = 120.0  # by the clock, for one run
    repeats: Annotated[int, Meta(ge=1, le=MOST_REPEATS)] = 1
    command: list[str] = []  # the user's own simulator, which also runs the system under test
    trace: str = "trace.jsonl"  # the trace or recording that the command leaves
    files: list[str] | None = None  # patterns for all that the command reads; with them, its runs can be reused
    world: str | None = None  # `FILE.py:Class` or `module:Class`, which adds events of its own to every run
    bags: SavedRuns | None = None  # the runs that a campaign saves; by default the failing ones of ROS 2 systems

    def __post_init__(self) -> None:
        for name in re.findall(PLACEHOLDER, " ".join(word for word in self.command if word != "{sut}")):
            if name not in PLACEHOLDERS:
                hint = "it must be a word of its own" if name == "sut" else suggest(name, [*PLACEHOLDERS, "sut"])
                raise ValueError(f"'command' cannot fill in {{{name}}}; {hint}")
        trace = PurePath(self.trace)
        if trace.is_absolute() or ".." in trace.parts or not trace.parts:
            raise ValueError("'trace' is a name inside the run's own folder, which the command gets as {folder}")
        if self.world is not None:
            source, _, name = self.world.rpartition(":")
            if not source or not name:
                raise ValueError("'world' names a file and a class in it, such as \"building.py:Building\"")
            if self.command:
                raise ValueError("give 'world' or 'command', not both: a command plays the whole world itself")

    @property
    def target_name(self) -> str:
        return self.target or ("scene" if self.command else self.simulator)
