"""The styles of the dense tests of a project without missions, in the order in which they are made and run.

Each has bursts throughout, and between them episodes of what chance would seldom do. Times are in seconds.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

Held = Literal["modes", "states", "both", "nothing"]
"""A mode is a message that stays in force, such as a pause. A state is an object, a value or a link."""


class Drumming(NamedTuple):
    """One switch of each family is switched on and off as fast as can be."""

    seconds: float


class Background(NamedTuple):
    """Something stays on while the bursts go on."""

    seconds: float
    held: Held


class Silence(NamedTuple):
    """Something stays on, and nothing happens."""

    seconds: float
    held: Held


class Obstacles(NamedTuple):
    """One solid after another comes into the robot's way, and nothing else happens."""

    seconds: float


Episode = Drumming | Background | Silence | Obstacles


@dataclass(frozen=True)
class Style:
    seconds: float
    episodes: tuple[Episode, ...] = ()
    is_cued: bool = False  # each burst waits for the robot
    crowd: Literal["mixed", "alike"] | None = None  # more objects take turns than the constraints allow at once

    @property
    def has_obstacles(self) -> bool:
        return self.is_cued or any(isinstance(episode, Obstacles) for episode in self.episodes)

    def scaled(self, factor: float) -> "Style":
        episodes = tuple(episode._replace(seconds=episode.seconds * factor) for episode in self.episodes)
        return replace(self, seconds=self.seconds * factor, episodes=episodes)


OPENING = (
    Style(118, (Drumming(3), Background(17, "both"), Background(10, "states"))),
    Style(56, is_cued=True),
    Style(54, (Silence(12, "nothing"),), crowd="mixed"),
    Style(68, (Silence(32, "modes"),)),
)
"""These run first, and have something of everything."""

STYLES = (
    *OPENING,
    Style(90, (Silence(32, "nothing"), Background(6, "modes"))),
    Style(50, (Drumming(2),), crowd="alike"),
    Style(100, is_cued=True),
    Style(50, (Background(6, "modes"), Silence(12, "states")), crowd="alike"),
    Style(335, (Drumming(7), Background(35, "modes"), Obstacles(50), Background(62, "states"), Silence(12, "both"))),
    Style(50, (Background(6, "both"),), crowd="alike"),
    Style(60, is_cued=True),
    Style(170, (Silence(63, "modes"), Background(8, "modes"), Silence(16, "nothing"))),
    Style(110, (Background(6, "modes"), Silence(22, "both"), Background(6, "modes"))),
    Style(90, (Obstacles(70),)),
    Style(85, (Silence(62, "nothing"),)),
)
