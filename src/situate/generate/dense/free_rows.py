"""Draws the row of a test without a mission: bursts that are chosen for their challenges, and the style's episodes.

The size of a burst and the quiet after it are drawn beforehand, and are not up for choice: the largest would always
have most that is new. Of the candidates with the best challenges, new interactions decide.
"""

import math
import statistics
from collections.abc import Callable, Collection, Sequence
from random import Random

from situate.coverage.interactions import InteractionCounter, InteractionSpace
from situate.generate.dense import rows
from situate.generate.dense.challenges import Challenges, Feature, Mark
from situate.generate.dense.fairness import MARGIN
from situate.generate.dense.rows import TEMPOS, Row, RowDrawer, Stroke
from situate.generate.dense.styles import Background, Drumming, Episode, Held, Obstacles, Silence, Style
from situate.generate.dense.switches import Board, Switch

SIZES = (2, 2, 3, 3, 3, 4, 4, 5, 6)
"""Of a burst, in switches that are switched on."""
RESTING = 0.3
PILING = 0.07
"""The shares of bursts after which all is off until every answer is due, and that switch on all that they can."""
STAYS = (0.1, 0.2, 0.5, 1.2, math.inf, math.inf)
"""For how long what a burst switches on stays. What goes at once has asked its question, and masks nothing."""
UNASKING = 0.25
"""How often a family is chosen that asks nothing of the robot, against one that does."""
INTERACTIONS = 0.25
"""What a candidate's interactions weigh against its challenges, for each finalist: with many of those, they lead."""
WAIT = 1.5
"""The seconds that a robot is taken to need until it turns before an obstacle."""
HOLDS_ON_CUE = (0.0, 0.0, 5.0, 0.0, 1.0)
"""Further seconds for which a mode stays on after a cue, by turns."""


class FreeRowDrawer(RowDrawer):
    _clearings = 2

    def __init__(
        self,
        space: InteractionSpace,
        had: set[int],
        challenges: Challenges,
        board: Board,
        random: Random,
        finalists: int,
    ) -> None:
        """Interactions are dear to count, so only the `finalists` with the best challenges have theirs counted."""
        super().__init__(space, had, board, random)
        self._challenges = challenges
        self._finalists = finalists
        self._marks: list[Mark] = []
        self._rest = max(self._windows) + MARGIN
        self._modes = [switch for switch in board.switches if switch.ender]
        self._obstacles = board.obstacles
        for switch in board.obstacles:
            self._families[switch.family].remove(switch)
        self._families = {family: own for family, own in self._families.items() if own}
        self.waits = 0.0  # the seconds that the strokes' times leave out, as their cues may come at once

    def draw(self, style: Style, start: float, end: float) -> list[Stroke]:
        """The episodes are spread evenly between the bursts, of which the last begins before `end`."""
        self._row.time = start
        free = (end - start - sum(episode.seconds for episode in style.episodes)) / (len(style.episodes) + 1)
        for episode in style.episodes:
            self._draw_until(self._row.time + free * (0.3 if isinstance(episode, Drumming) else 1.0))
            self._play_episode(episode)
        self._draw_until(end)
        self._bring_the_unused()
        self._clear()
        return self._strokes

    def draw_before_obstacles(self, start: float, end: float) -> list[Stroke]:
        """Each burst waits for a cue, and ends with an obstacle that brings the next one about."""
        random = self._random
        self._row.time = start
        self._switch_on(self._obstacles[0])
        number = 0
        while self._row.time + self.waits < end:
            first = len(self._strokes)
            self._burst_on_cue(number)
            self._row.time = max([self._row.time, *self._row.not_before.values()])
            self.waits += WAIT
            if self._row.time + self.waits < end:
                self._switch_on(random.choice(self._obstacles))
            self._strokes[first:] = [stroke._replace(cue=number) for stroke in self._strokes[first:]]
            number += 1
        return self._strokes

    def _burst_on_cue(self, number: int) -> None:
        """Every second one begins with a mode, which breaks into the manoeuvre and has to hand it back.

        The others have a stimulus in nearly every step, so that one comes just as the robot decides.
        """
        random = self._random
        has_mode = bool(self._modes) and number % 2 == 0
        without = [switch for mode in self._modes for switch in (mode, mode.ender)]
        size, gaps = (3, TEMPOS[0][:5]) if has_mode else (6, (0.1,))

        def burst(row: Row) -> None:
            if has_mode:
                row.toggle(random.choice(self._modes))
            self._play(row, size, gaps, without)

        hold = HOLDS_ON_CUE[number // 2 % len(HOLDS_ON_CUE)] if has_mode else 0.0
        self._try_out(burst, statistics.median_low(self._windows) / 2 + MARGIN + hold, is_cued=True)
        self._clear()
        self._row.wait(self._rest if has_mode else MARGIN)

    def _draw_until(self, end: float) -> None:
        random = self._random
        while self._row.time < end:
            is_resting = random.random() < RESTING
            quiet = self._rest if is_resting else min(random.choices(self._windows, k=3)) + MARGIN
            for mode in (switch for switch in self._background if switch.ender):
                self._switch_on(mode)  # a requirement looks on only for a while after its trigger
                quiet = min(self._windows)
            if random.random() < PILING:
                self._pile(quiet)
            else:
                self._burst(random.choice(SIZES), random.choice(TEMPOS[:3]), quiet, is_resting=is_resting)

    def _pile(self, quiet: float) -> None:
        gaps = self._random.choice(((0.0,), TEMPOS[0], TEMPOS[1]))
        self._clear()
        self._row.wait(0.1)
        self._try_out(lambda row: self._pile_up(row, gaps, self._free_switches(row)), quiet + self._rest / 2)
        self._clear()
        self._row.wait(quiet)

    def _play_episode(self, episode: Episode) -> None:
        self._clear()
        self._row.wait(0.1)
        match episode:
            case Drumming(seconds):
                self._drum(self._row.time + seconds)
            case Background(seconds, held):
                self._hold(held)
                self._draw_until(self._row.time + seconds)
            case Silence(seconds, held):
                self._hold(held)
                self._row.wait(seconds)
            case Obstacles(seconds):
                self._obstruct(self._row.time + seconds)
        self._wake(is_all_at_once=isinstance(episode, Silence))

    def _obstruct(self, end: float) -> None:
        while self._obstacles and self._row.time < end:
            self._switch_on(self._random.choice(self._obstacles))
            self._row.wait(self._rest)
            self._clear()
            self._row.wait(MARGIN)

    def _drum(self, end: float) -> None:
        """What has to wait after each time is left out."""
        chosen = []
        for family in self._families.values():
            switch = self._random.choice([one for one in family if not one.needs] or family)
            stimuli = [stimulus for stimulus, _ in (*switch.when_on, *switch.when_off)]
            if self._challenges.asks(switch) and self._board.spacing.keys().isdisjoint(stimuli):
                chosen.append(switch)

        def beat(row: Row) -> None:
            self._pile_up(row, (0.0,), chosen)
            row.wait(0.1)
            self._switch_all_off(row, (0.0,))
            row.wait(0.1)

        while self._row.time < end:
            self._keep_best(beat, 1)

    def _hold(self, held: Held) -> None:
        chosen = self._random.sample(self._modes, min(len(self._modes), 2)) if held in ("modes", "both") else []
        for family in self._families.values() if held in ("states", "both") else ():
            # The one with most to tell the robot. The family's others still come and go.
            switch = max(self._random.sample(family, len(family)), key=lambda one: len(one.when_on))
            if switch.off and self._challenges.asks(switch) and self._random.random() < 0.7:
                chosen.append(switch)
        self._keep_best(lambda row: self._pile_up(row, TEMPOS[1], chosen), 1)
        self._background = list(self._row.on)

    def _wake(self, *, is_all_at_once: bool) -> None:
        """An episode ends amid other stimuli, with no second chance to obey. After a silence, each is the first."""
        random = self._random
        self._background = []
        modes = [switch for mode in self._modes for switch in (mode, mode.ender)]

        def wake(row: Row) -> None:
            if is_all_at_once:
                chosen = [random.choice(family) for family in self._families.values()]
                self._pile_up(row, (0.0,), [one for one in chosen if one not in modes and self._is_free(row, one)])
                for mode in self._modes:
                    if mode in row.on:
                        row.switch_off(mode)
                row.wait(0.1)
            self._switch_all_off(row, TEMPOS[0])
            row.wait(random.choice(TEMPOS[1]))
            self._play(row, 2, TEMPOS[1], modes)
            row.wait(0.1)
            self._switch_all_off(row, TEMPOS[0])

        self._try_out(wake, self._rest)

    def _burst(self, size: int, gaps: Sequence[float], quiet: float, *, is_resting: bool) -> None:
        def burst(row: Row) -> None:
            self._play(row, size, gaps)
            if is_resting:
                row.wait(self._random.choice(gaps[2:]))
                self._switch_all_off(row, gaps[:4])

        self._try_out(burst, quiet)

    def _play(self, row: Row, size: int, gaps: Sequence[float], without: Collection[Switch | None] = ()) -> None:
        """Switches on so many. What is on already goes first, and comes back."""
        random = self._random
        leaving: dict[Switch, float] = {}
        for switch in row.on:
            if switch.off and switch not in self._background and random.random() < 0.6:
                leaving[switch] = row.time
        families = [[one for one in family if one not in without] for family in self._families.values()]
        families = [family for family in families if family]
        weights = [1.0 if self._challenges.asks(family[0]) else UNASKING for family in families]
        for number, family in enumerate(random.choices(families, weights, k=size) if families else ()):
            switch = random.choice(family)
            time = row.time + (random.choice(gaps) if number else 0.0)
            if switch.off and switch in row.on and switch not in self._background:
                leaving[switch] = row.time
            self._let_go(row, leaving, time)
            row.time = max(row.time, round(time, 1))
            if any(stroke.switch is switch and stroke.time == row.time for stroke in row.strokes if switch.off):
                row.wait(0.1)
            if self._is_free(row, switch):
                row.toggle(switch)
                if switch.off:
                    leaving[switch] = row.time + random.choice(STAYS)
        self._let_go(row, leaving, row.time + max(gaps))

    def _let_go(self, row: Row, leaving: dict[Switch, float], until: float) -> None:
        for switch in sorted(leaving, key=leaving.__getitem__):
            if leaving[switch] <= until:
                time = leaving.pop(switch)
                if switch in row.on:
                    row.time = max(row.time, round(time, 1))
                    row.switch_off(switch)

    def _free_switches(self, row: Row) -> list[Switch]:
        return [switch for family in self._families.values() for switch in family if self._is_free(row, switch)]

    def _is_free(self, row: Row, switch: Switch) -> bool:
        """Whether it can be switched on now, and leaves the background as it is."""
        if switch.off and switch in row.on:
            return False
        if any(switch is other.ender or (switch.slot and switch.slot == other.slot) for other in self._background):
            return False
        return all(row.not_before.get(stimulus, 0.0) <= row.time for stimulus, _ in switch.when_on)

    def _try_out(self, make: Callable[[Row], None], quiet: float, *, is_cued: bool = False) -> None:
        """Keeps the best candidate, if one keeps the board's demands, and lets the quiet pass."""
        candidates = []
        for _ in range(rows.CANDIDATES):
            row = self._row.branch()
            make(row)
            marks = self._challenges.marks(self._marks, row)
            features = self._challenges.features(marks, len(row.strokes), row.time + quiet, is_cued)
            # A slow burst is paid for in time.
            share = (quiet + self._rest) / (quiet + self._rest + row.time - self._row.time)
            candidates.append((self._challenges.worth(features) * share, row, features))
        candidates.sort(key=lambda candidate: -candidate[0])
        finalists: list[tuple[float, Row, dict[Feature, float], InteractionCounter]] = []
        weight = INTERACTIONS * self._finalists
        for worth, row, features in candidates:
            if len(finalists) < self._finalists and all(map(self._board.allows, row.states)):
                counter = self._counted(row)
                finalists.append((worth + weight * self._worth(counter), row, features, counter))
        if finalists:
            _, row, features, counter = max(finalists, key=lambda finalist: finalist[0])
            self._challenges.note(features)
            self._keep(row, counter)
        self._row.wait(quiet)

    def _keep(self, row: Row, counter: InteractionCounter) -> None:
        self._marks = self._challenges.marks(self._marks, row)
        super()._keep(row, counter)
