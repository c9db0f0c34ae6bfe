"""The time by the clock that a command may take, as `situate run --for` gives it."""

import math
import re
import time

from situate.base.diagnostic import InputError

LONGEST = 30 * 86_400.0
"""Seconds."""
_SECONDS_IN = {"s": 1, "min": 60, "h": 3600}


class TimeIsUp(Exception):
    """Ends the stage that is at work. What it has stored stays."""


class TimeLimit:
    """It runs from when it is made. Its owner keeps some of it back, for the stages that are still to come."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = seconds
        self.kept_back = 0.0
        self._started = time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._started

    @property
    def left(self) -> float:
        """For the stage that is at work."""
        return self.seconds - self.kept_back - self.spent

    @property
    def is_nearly_up(self) -> bool:
        """A stage that needs time to store what it has found should begin with that."""
        return self.left < self.kept_back

    def check(self) -> None:
        if self.left <= 0:
            raise TimeIsUp


def seconds_of(length: str | float) -> float:
    """For a number of seconds, or a text such as `90s`, `10 min` or `1.5h`."""
    if isinstance(length, str):
        found = re.fullmatch(r"\s*([0-9]+(?:\.[0-9]*)?|\.[0-9]+)\s*(s|min|h)\s*", length)
        if found is None:
            hint = "give a number and s, min or h, as in 90s, 10min or 1.5h"
            raise InputError.at("", f"--for: {length!r} is no length of time", hint)
        seconds = float(found[1]) * _SECONDS_IN[found[2]]
    else:
        seconds = float(length)
    if not 0 < seconds <= LONGEST:
        raise InputError.at("", f"--for must be more than 0 s and at most {LONGEST / 3600:g} h, not {length}")
    return seconds
