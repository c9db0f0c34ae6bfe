"""The driven robots' sensors and drives, in one form for a simulation of one robot and for one of several."""

from collections.abc import Callable, Sequence

from situate.simulate.adapter import Command, Commands, SetupError, Simulation
from situate.sut.reply import Json

NOBODY = ""
"""Stands for the robot's id in a scene without a subject, whose controller drives nothing."""


class Drives:
    def __init__(self, simulation: Simulation, driven: Sequence[str]) -> None:
        """Raises if there are several robots, and the simulation can drive only one."""
        self.sense: Callable[[str], dict[str, Json]]
        self.step: Callable[[Commands], None]
        self.advance: Callable[[Commands, float], None] | None  # None if the simulator takes whole steps only

        if len(driven) > 1:
            if not (hasattr(simulation, "sense_of") and hasattr(simulation, "step_all")):
                raise SetupError(
                    f"this simulator drives one robot only, and the test drives {', '.join(driven)}; "
                    "its adapter needs the methods sense_of and step_all"
                )
            self.sense, self.step = simulation.sense_of, simulation.step_all
            self.advance = getattr(simulation, "advance_all", None)
            return

        only = driven[0] if driven else NOBODY
        advance: Callable[[Command, float], None] | None = getattr(simulation, "advance", None)
        self.sense = lambda _robot: simulation.sense()
        self.step = lambda commands: simulation.step(commands[only])
        self.advance = (lambda commands, seconds: advance(commands[only], seconds)) if advance else None
