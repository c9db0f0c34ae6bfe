"""The error for an event, a behaviour or a hook that asks for what cannot be played."""

from situate.base.diagnostic import InputError
from situate.simulate.adapter import SimulationError


class WorldError(InputError, SimulationError):
    """It fails a run, and is bad input where a rehearsal meets it."""

    def __str__(self) -> str:
        """On one line, for the header of the failed run."""
        (problem,) = self.diagnostics
        text = f"{problem.message} ({problem.place})" if problem.place.file else problem.message
        return f"{text}; {problem.hint}" if problem.hint else text


class MissingValue(WorldError):
    """An event reads an absent object, or an attribute that has no value."""
