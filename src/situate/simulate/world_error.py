"""The error for an event, a behaviour or a hook that asks for what cannot be played."""

from situate.base.diagnostic import InputError


class WorldError(InputError):
    """It is bad input where a rehearsal meets it. A run fails with it, and the other runs go on."""

    def on_one_line(self) -> str:
        (problem,) = self.diagnostics
        text = f"{problem.message} ({problem.place})" if problem.place.file else problem.message
        return f"{text}; {problem.hint}" if problem.hint else text


class MissingValue(WorldError):
    """An event reads an absent object or an attribute that has no value, or its result is no finite number."""
