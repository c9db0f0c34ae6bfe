"""Draws a dense test's row of events: bursts of switching at uneven gaps, with quiet stretches between them.

For each burst several candidates are drawn, and the one is kept that has most which no test has had. That needs no
simulation, and costs the same for each burst. The quiet is drawn beforehand and is not up for choice: it has no
interactions, but a second stimulus often excuses a missed answer. After every event, the world keeps what the board
demands, and at the end all is switched off. Times are in seconds.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from situate.coverage.interactions import InteractionCounter, InteractionSpace, Occurrence
from situate.generate.dense.fairness import LONGEST_WINDOW
from situate.generate.dense.switches import Board, Expected, Switch, all_needed
from situate.model.event import Appear, Change
from situate.model.trace import microseconds

CANDIDATES = 16
TEMPOS = (
    (0.0, 0.0, 0.1, 0.1, 0.2, 0.3),
    (0.0, 0.1, 0.2, 0.3, 0.5, 0.8),
    (0.0, 0.1, 0.3, 0.6, 1.0, 1.6),
    (0.0, 0.2, 0.6, 1.2, 2.2, 3.2),
)
"""The gaps from which a burst draws."""
WAIT = 2.0
"""The seconds for which a burst is taken to wait for its cue."""


class Stroke(NamedTuple):
    time: float
    switch: Switch
    is_on: bool
    cue: int | None = None  # the number of its burst, if that waits for the robot


@dataclass
class Row:
    """The strokes of one burst, and where they lead."""

    spacing: Mapping[int, Mapping[int, float]]
    time: float
    on: list[Switch]  # messages too, while they are in force
    used: Counter[str]  # how often each family was switched on
    not_before: dict[int, float]  # for stimuli that have to wait
    strokes: list[Stroke] = field(default_factory=list)
    states: list[list[Switch]] = field(default_factory=list)  # after each stroke

    def branch(self) -> "Row":
        return Row(self.spacing, self.time, list(self.on), self.used.copy(), self.not_before.copy())

    def toggle(self, switch: Switch) -> None:
        if switch.off and switch in self.on:
            self.switch_off(switch)
            return
        for needed in all_needed(switch):
            if needed not in self.on:
                self.toggle(needed)
        rivals = [other for other in self.on if switch.slot and other.slot == switch.slot]
        for rival in rivals:
            if type(rival.on) is not Change:  # a new value just takes the old one's place
                self.switch_off(rival)
            else:
                self._keep_spacing([*rival.when_off, *switch.when_on])
        self.on = [other for other in self.on if other not in (switch, *rivals) and not _ends(switch, other)]
        if switch.off or switch.ender:
            self.on.append(switch)
        self.used[switch.family] += 1
        self._note(switch, is_on=True)

    def switch_off(self, switch: Switch) -> None:
        for other in list(self.on):
            if switch in all_needed(other) and other in self.on:
                self.switch_off(other)
        if switch.off:
            self.on.remove(switch)
            self._note(switch, is_on=False)
        elif switch.ender:
            self.on.remove(switch)
            self.toggle(switch.ender)

    def wait(self, seconds: float) -> None:
        self.time = round(self.time + seconds, 1)

    def _note(self, switch: Switch, *, is_on: bool) -> None:
        self._keep_spacing(switch.when_on if is_on else switch.when_off)
        self.strokes.append(Stroke(self.time, switch, is_on))
        self.states.append(list(self.on))

    def _keep_spacing(self, stimuli: Sequence[Expected]) -> None:
        self.time = max([self.time, *(self.not_before.get(stimulus, 0.0) for stimulus, _ in stimuli)])
        for stimulus, _ in stimuli:
            for other, seconds in self.spacing.get(stimulus, {}).items():
                self.not_before[other] = max(self.not_before.get(other, 0.0), round(self.time + seconds, 1))


def _ends(switch: Switch, other: Switch) -> bool:
    return other.ender is not None and other.ender.family == switch.family and other.ender.when_on == switch.when_on


class RowDrawer:
    """What the rows of all tests are made of."""

    _clearings = CANDIDATES // 2  # the candidates for the order in which all is switched off

    def __init__(self, space: InteractionSpace, had: set[int], board: Board, random: Random) -> None:
        """`had` are the interactions of the tests so far."""
        self._had = set(had)
        self._board = board
        self._quotas: Mapping[str, int] = {}  # how often a family may be switched on, if that is bounded
        self._random = random
        self._counter = InteractionCounter(space)
        self._families: dict[str, list[Switch]] = {}
        for switch in board.switches:
            self._families.setdefault(switch.family, []).append(switch)
        windows = [window / 1e6 for window in space.stimuli.windows.values()]
        self._windows = [window for window in windows if 0 < window <= LONGEST_WINDOW] or [1.0]
        self._row = Row(board.spacing, 0.0, [], Counter(), {})
        self._strokes: list[Stroke] = []
        self._background: list[Switch] = []

    def draw_cued(self, start: float, end: float) -> list[Stroke]:
        """What the robot is doing at a cue is soon over, so each burst is several stimuli nearly at once."""
        self._row.time = start
        number = 0
        while self._row.time < end:
            first = len(self._strokes)
            self._keep_best(self._pile_up_on_cue)
            # The next burst may follow at once, if this one has waited for long. So it lasts until nothing has to wait.
            self._row.wait(self._quiet())
            self._row.time = max([self._row.time, *self._row.not_before.values()])
            self._clear()
            self._strokes[first:] = [stroke._replace(cue=number) for stroke in self._strokes[first:]]
            self._row.wait(WAIT + self._quiet())
            number += 1
        return self._strokes

    def _pile_up_on_cue(self, row: Row) -> None:
        """Of those switches whose end makes nothing wait, and that do not themselves end another."""
        enders = [switch.ender for switch in self._board.switches]
        chosen = []
        for family in self._random.sample(list(self._families.values()), min(len(self._families), 4)):
            switch = self._random.choice(family)
            ends = [*switch.when_off, *(switch.ender.when_on if switch.ender else ())]
            if switch not in enders and not any(stimulus in row.spacing for stimulus, _ in ends):
                chosen.append(switch)
        self._pile_up(row, TEMPOS[0][:4], chosen)

    def _bring_the_unused(self) -> None:
        used = {stroke.switch for stroke in self._strokes}
        unused = [switch for switch in self._board.switches if isinstance(switch.on, Appear) and switch not in used]
        for switch in unused:
            if not self._switch_on(switch):
                self._clear()
                self._switch_on(switch)
            self._row.wait(self._random.choice(TEMPOS[1]))

    def _switch_on(self, switch: Switch) -> bool:
        """False if the board's demands do not allow it now."""
        return bool(switch.off and switch in self._row.on) or self._keep_best(lambda row: row.toggle(switch), 1)

    def _quiet(self) -> float:
        return self._random.choice(self._windows) + self._random.uniform(0.2, 1.2)

    def _pile_up(self, row: Row, gaps: Sequence[float], switches: Sequence[Switch]) -> None:
        for switch in self._random.sample(switches, len(switches)):
            is_free = switch not in row.on and not any(_ends(switch, other) for other in row.on)
            if is_free and self._is_within_quota(row, switch) and self._board.allows([*row.on, switch]):
                row.toggle(switch)
                row.wait(self._random.choice(gaps))

    def _is_within_quota(self, row: Row, switch: Switch) -> bool:
        is_off = bool(switch.off) and switch in row.on
        return is_off or row.used[switch.family] < self._quotas.get(switch.family, math.inf)

    def _clear(self) -> None:
        """If no order that is drawn keeps the demands, all goes in one step."""
        gaps = self._random.choice(TEMPOS[:3])
        if self._row.on and not self._keep_best(lambda row: self._switch_all_off(row, gaps), self._clearings):
            row = self._row.branch()
            self._switch_all_off(row, (0.0,))
            self._keep(row, self._counted(row))

    def _switch_all_off(self, row: Row, gaps: Sequence[float]) -> None:
        """But for the background."""
        for number, switch in enumerate(self._random.sample(row.on, len(row.on))):
            if switch in row.on and switch not in self._background:
                row.wait(self._random.choice(gaps) if number else 0.0)
                row.switch_off(switch)

    def _keep_best(self, make: Callable[[Row], None], count: int | None = None) -> bool:
        """False if no candidate keeps the board's demands."""
        candidates = []
        for _ in range(count or CANDIDATES):
            row = self._row.branch()
            make(row)
            counter = self._counted(row)
            candidates.append((self._worth(counter), row, counter))
        for _, row, counter in sorted(candidates, key=lambda candidate: -candidate[0]):
            if all(map(self._board.allows, row.states)):
                self._keep(row, counter)
                return True
        self._row.wait(0.1)
        return False

    def _worth(self, counter: InteractionCounter) -> float:
        """Between the number and the share of new interactions: by number, the busiest switch would always win."""
        return len(counter.found - self._had) / math.sqrt(len(counter.found) + 1)

    def _counted(self, row: Row) -> InteractionCounter:
        counter = self._counter.branch()
        for time, switch, is_on, _ in row.strokes:
            for stimulus, id in switch.when_on if is_on else switch.when_off:
                counter.occur(Occurrence(microseconds(time), stimulus, id))
        return counter

    def _keep(self, row: Row, counter: InteractionCounter) -> None:
        self._row, self._counter = row, counter
        self._had |= counter.found
        self._strokes += row.strokes
