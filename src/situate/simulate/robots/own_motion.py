"""Tells whether the subject moves of its own accord in a run, whatever the simulator's commands are called.

It drives when it gains speed, or keeps a speed under a command that asks for something. A vehicle that starts at speed
and only ever brakes drives too, if it also lets itself roll: it chooses between the two. One that only rolls is
coasting, and one that only brakes is parking. What it does once it touches a solid may be a push, and does not count.
"""

import math
from collections.abc import Iterable, Mapping

from situate.model.trace import Motion
from situate.simulate.contact.sweep import TimedPose
from situate.simulate.recorder import DIGITS
from situate.sut.reply import Json

LEAST_WAY, LEAST_TURN = 0.01, 0.02
"""Metres and radians, below which it is jitter."""

_RISING: tuple[Motion, ...] = ("none", "turned", "drove")


class OwnMotion:
    def __init__(self) -> None:
        self._driven = 0.0  # metres
        self._rolled = 0.0  # metres
        self._turned = 0.0  # radians
        self._has_braked = False
        self._pace: float | None = None  # of the last step, for a simulator that gives no speed

    @property
    def motion(self) -> Motion:
        if self._driven >= LEAST_WAY or (self._has_braked and self._rolled >= LEAST_WAY):
            return "drove"
        return "turned" if self._turned >= LEAST_TURN else "none"

    def watch(
        self, before: TimedPose, after: TimedPose, command: Mapping[str, Json] | None, *, has_speed: bool
    ) -> None:
        """Takes a stretch in which the subject touched nothing. `command` is None where it is not known."""
        way = math.hypot(after.x - before.x, after.y - before.y)
        if has_speed:
            old_speed, speed = round(before.speed, DIGITS), round(after.speed, DIGITS)
        else:
            # A speed that comes from rounded places is noisy, so it is rounded more coarsely.
            old_speed = round(before.speed, 2) if self._pace is None else self._pace
            speed = self._pace = round(way / (after.t - before.t), 2)
        is_asked = command is not None and any(command.values())
        if speed > old_speed or (speed == old_speed and is_asked):
            self._driven += way
        elif speed == old_speed > 0:
            self._rolled += way
        elif speed < old_speed and command != {}:  # before the first command, it only slows down by itself
            self._has_braked = True
        if is_asked or command is None:
            self._turned += abs(math.remainder(after.heading - before.heading, math.tau))


def least_motion(subjects: Iterable[OwnMotion]) -> Motion | None:
    """That of the subject that did least, as one that drives vouches for no other. None without a subject."""
    return min((subject.motion for subject in subjects), key=_RISING.index, default=None)
