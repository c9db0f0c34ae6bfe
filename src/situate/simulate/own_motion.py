"""Tells whether the subject moves of its own accord in a run, whatever the simulator's commands are called.

It drives when it gains speed, or keeps a speed under a command that asks for something. A vehicle that starts at speed
and only ever brakes drives too, if it also lets itself roll: it chooses between the two. One that only rolls is
coasting, and one that only brakes is parking. What it does once it touches a solid may be a push, and does not count.
"""

import math
from collections.abc import Mapping

from situate.model.trace import Motion
from situate.simulate.recorder import DIGITS
from situate.simulate.sweep import Pose
from situate.sut.reply import Json

LEAST_WAY, LEAST_TURN = 0.01, 0.02
"""Metres and radians, below which it is jitter."""


class OwnMotion:
    def __init__(self) -> None:
        self._driven = self._rolled = self._turned = 0.0
        self._has_braked = False
        self._pace: float | None = None  # of the last step, for a simulator that gives no speed

    @property
    def motion(self) -> Motion:
        if self._driven >= LEAST_WAY or (self._has_braked and self._rolled >= LEAST_WAY):
            return "drove"
        return "turned" if self._turned >= LEAST_TURN else "none"

    def watch(self, before: Pose, after: Pose, command: Mapping[str, Json] | None, *, has_speed: bool) -> None:
        """Takes a stretch in which the subject touched nothing. `command` is None where it is not known."""
        way = math.hypot(after.x - before.x, after.y - before.y)
        if has_speed:
            was, now = round(before.speed, DIGITS), round(after.speed, DIGITS)
        else:
            was = round(before.speed, 2) if self._pace is None else self._pace
            now = self._pace = round(way / (after.t - before.t), 2)
        is_asked = command is not None and any(command.values())
        if now > was or (now == was and is_asked):
            self._driven += way
        elif now == was > 0:
            self._rolled += way
        elif now < was and command != {}:
            self._has_braked = True
        if is_asked or command is None:
            self._turned += abs(math.remainder(after.heading - before.heading, math.tau))
