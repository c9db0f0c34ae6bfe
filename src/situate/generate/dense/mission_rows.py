"""Draws the row of a test in a mission: bursts with time to drive between them, and a last word."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from situate.coverage.interactions import InteractionSpace
from situate.generate.dense.rows import TEMPOS, Row, RowDrawer, Stroke
from situate.generate.dense.switches import Board, Switch
from situate.model.event import Appear

SIZES = (2, 3, 3, 4, 4, 5, 6, 8)
"""Of a burst, in events."""
HOLDING = 0.7
PILING = 0.1
"""The shares of bursts after which all stays as it is for a while, and that switch on all that they can."""
WITHOUT_OBJECTS = 0.3
"""The share of bursts of messages, values and links alone. Objects have more stimuli, and would crowd them out."""


@dataclass(frozen=True, kw_only=True)
class Manner:
    """What a mission asks of a row."""

    calm: float  # further seconds with everything off, after a burst has been cleared
    hold: float  # seconds of quiet, besides those of the requirements' deadlines
    left_on: frozenset[str]  # after the last word, these families stay as they are
    quotas: Mapping[str, int]  # how often a family may be switched on, if that is bounded


class MissionRowDrawer(RowDrawer):
    def __init__(self, space: InteractionSpace, had: set[int], board: Board, manner: Manner, random: Random) -> None:
        super().__init__(space, had, board, random)
        self._manner = manner
        self._quotas = manner.quotas
        self._windows.append(manner.hold)
        self._of_robot = [own for own in self._families.values() if not isinstance(own[0].on, Appear)]

    def draw(self, start: float, end: float, had_last: set[int]) -> list[Stroke]:
        """The last burst begins before `end`. `had_last` are the interactions of last words, and gets this one's."""
        self._row.time = start
        self._draw_until(end)
        self._bring_the_unused()
        self._clear()
        self._say_last_word(self._manner.left_on, had_last)
        return self._strokes

    def _say_last_word(self, left_on: frozenset[str], had_last: set[int]) -> None:
        """A demand with a far deadline is excused by much that follows, so only a test's last burst really tries it.

        Last bursts are therefore chosen to differ from each other.
        """
        random, families = self._random, self._of_robot or list(self._families.values())
        tempo, size = random.choice(TEMPOS[:3]), random.randint(3, 5)
        self._row.wait(self._quiet())
        self._row.used.clear()
        self._quotas = {family: most for family, most in self._quotas.items() if family not in left_on}
        self._had = had_last
        self._keep_best(lambda row: self._play(row, self._focus(row, 3, families), size, tempo))
        self._background = [switch for switch in self._row.on if switch.family in left_on]
        self._row.wait(self._quiet())
        self._clear()

    def _draw_until(self, end: float) -> None:
        random = self._random
        while self._row.time < end:
            self._keep_best(self._burst_maker())
            if random.random() < HOLDING:
                self._row.wait(self._quiet())
            self._clear()
            self._row.wait(self._quiet() + random.uniform(0, 2) * self._manner.calm)

    def _burst_maker(self) -> Callable[[Row], None]:
        random = self._random
        chance, tempo, size = random.random(), random.choice(TEMPOS), random.choice(SIZES)
        families = list(self._families.values())
        if len(self._of_robot) > 1 and random.random() < WITHOUT_OBJECTS:
            families = self._of_robot
        if chance < PILING:
            return lambda row: self._pile_up(row, tempo[:4], self._board.switches)
        return lambda row: self._play(row, self._focus(row, random.randint(2, 4), families), size, tempo)

    def _focus(self, row: Row, count: int, families: Sequence[Sequence[Switch]]) -> list[Switch]:
        """A few switches, and what ends those that are messages. Two may be of one family."""
        chosen = [self._random.choice(self._random.choice(families)) for _ in range(count)]
        return chosen + [switch.ender for switch in (*chosen, *row.on) if switch.ender]

    def _play(self, row: Row, focus: Sequence[Switch], size: int, gaps: Sequence[float]) -> None:
        for number in range(size):
            switch = self._random.choice(focus)
            if self._is_within_quota(row, switch) and switch not in self._background:
                row.wait(self._random.choice(gaps) if number else 0.0)
                row.toggle(switch)
