"""Draws interruptions: a few stimuli that overlap for some seconds, at one moment of a robot's job.

Of several candidates the one is kept whose stimuli have least often come at that moment, and in that order. A stimulus
with a far deadline, such as a low battery, is mostly left on, since to switch it off would excuse the robot.
"""

import math
import statistics
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.stimuli import Stimuli
from situate.generate.dense.fairness import LONGEST_WINDOW, MARGIN
from situate.generate.dense.rows import CANDIDATES, Row, Stroke
from situate.generate.dense.switches import Board, Switch
from situate.generate.dense.timing import walk_up
from situate.generate.missions.pace import RESTART, Pace
from situate.model.event import Appear, Event, Send
from situate.model.expression import Expression

SIZES = (1, 1, 2, 2, 2, 3)
"""Of an interruption, in switches."""
GAPS = (0.0, 0.1, 0.3, 0.6, 1.1)
AT_ONCE = 0.1
"""Seconds from its cue within which a stroke is sure to meet the moment."""
HELD, LEFT_ON = 0.5, 0.6
"""The shares of interruptions that last as long as they may, and that leave on what has a far deadline."""
WITHOUT_JOB = "idle", "ordered"
"""The moments between two jobs, and around an order."""

Feature = tuple[str, str, Hashable]
"""Its kind, when it comes, and the stimuli."""


@dataclass(frozen=True)
class Interruption:
    strokes: Sequence[Stroke]
    length: float  # seconds until any stimulus may follow
    left_on: Switch | None = None


@dataclass(frozen=True)
class Cue:
    """When an interruption begins, in the words of an event."""

    after: int | None = None
    when: Expression | None = None
    delay: float = 0.0


class Interrupter:
    def __init__(self, stimuli: Stimuli, pace: Pace, drifting: Collection[str], random: Random) -> None:
        """`drifting` are the values that behaviours look after."""
        self._drifting = drifting
        self._stimuli = stimuli
        self._random = random
        self._longest = round(pace.hold_up - RESTART - MARGIN, 1)
        self._had = Counter[Feature]()

    def is_far(self, switch: Switch) -> bool:
        """Whether it is a state that sets a far deadline."""
        triggered = (name for index, _ in switch.when_on for name in self._stimuli.all[index].triggers)
        return bool(switch.off) and any(self._stimuli.windows[name] > LONGEST_WINDOW * 1e6 for name in triggered)

    def held(self, board: Board, switch: Switch) -> Interruption:
        """This switch alone, for as long as it may be on."""
        left_on = switch if self._may_stay(switch) else None
        return self._played(board, [switch, switch], [0.0, self._longest], left_on)[0]

    def draw(
        self, board: Board, switches: Sequence[Switch], moment: str, needed: Sequence[Switch] = ()
    ) -> Interruption:
        """Of the `needed` switches and some others. It is empty but for those, if the board allows no more."""
        enders = [switch.ender for switch in switches]
        families: dict[str, list[Switch]] = {}
        for switch in switches:
            if switch not in enders:
                families.setdefault(switch.family, []).append(switch)
        # The size is not up for choice: the largest has most that is new, but each stimulus may hide what others do.
        count = min(max(self._random.choice(SIZES) - len(needed), 1), len(families))
        candidates = []
        for _ in range(CANDIDATES if families else 0):
            chosen = [self._one_of(family) for family in self._random.sample(list(families.values()), count)]
            interruption, states = self._candidate(board, chosen, needed)
            if all(map(board.allows, states)):
                candidates.append((interruption, set(self._features(interruption, moment))))
        if not candidates:
            return self._played(board, needed, [0.0] * len(needed), None)[0]
        best, features = max(candidates, key=lambda candidate: self._worth(candidate[1]))
        self._had.update(features)
        return best

    def _candidate(
        self, board: Board, chosen: list[Switch], needed: Sequence[Switch]
    ) -> tuple[Interruption, list[list[Switch]]]:
        random = self._random
        staying = [switch for switch in chosen if self._may_stay(switch)]
        left_on = staying[0] if staying and random.random() < LEFT_ON else None
        moves = [*needed, *chosen, *(switch for switch in chosen if switch.off or switch.ender)]
        random.shuffle(moves)
        gaps = [0.0, *(random.choice(GAPS) for _ in moves[1:])]
        if len(moves) > 1 and random.random() < HELD:
            gaps[random.randrange(1, len(moves))] += max(self._longest - sum(gaps), 0.0)
        return self._played(board, moves, gaps, left_on)

    def _one_of(self, family: list[Switch]) -> Switch:
        weights = [2 * len(family) if self.is_far(switch) else 1 for switch in family]
        return self._random.choices(family, weights)[0]

    def _may_stay(self, switch: Switch) -> bool:
        return self.is_far(switch) and switch.family in self._drifting

    def _played(
        self, board: Board, moves: Sequence[Switch], gaps: Sequence[float], left_on: Switch | None
    ) -> tuple[Interruption, list[list[Switch]]]:
        """A switch's first move switches it on, and its second off. Also gives what is on after each stroke."""
        row = Row(board.spacing, 0.0, [], Counter(), {})
        for number, (switch, gap) in enumerate(zip(moves, gaps, strict=True)):
            row.wait(gap)
            if switch not in moves[:number]:
                row.toggle(switch)
            elif switch in row.on and switch is not left_on:
                row.switch_off(switch)
        for switch in list(row.on):  # what was on only because another needed it
            if switch in row.on and switch is not left_on:
                row.switch_off(switch)
        length = max([row.strokes[-1].time if row.strokes else 0.0, *row.not_before.values()])
        return Interruption(row.strokes, length, left_on if left_on in row.on else None), row.states

    def _features(self, interruption: Interruption, moment: str) -> Iterator[Feature]:
        strokes, left_on = interruption.strokes, interruption.left_on
        names = [(one.switch.family, one.is_on, self.is_far(one.switch), one.switch is left_on) for one in strokes]
        stage = moment if moment in WITHOUT_JOB else "on a job"
        for name, stroke in zip(names, strokes, strict=True):
            yield "moment", moment, name
            # Most moments are soon over, and it is a message that takes a robot out of what it is doing.
            if stroke.time <= AT_ONCE and isinstance(stroke.switch.on, Send):
                yield "at once", moment, name
        for (name, one), (following, other) in pairwise(zip(names, strokes, strict=True)):
            gap = other.time - one.time
            yield "gap", stage, (name, following, gap == 0, gap > max(GAPS))
        for triple in combinations(names, 3):
            yield "order", stage, triple
        if len(names) <= 3:  # nothing else hides what these do
            yield "alone", stage, tuple(names)

    def _worth(self, features: set[Feature]) -> float:
        """For each kind of feature, how new the interruption's are on average."""
        by_kind: dict[str, list[float]] = {}
        for feature in features:
            by_kind.setdefault(feature[0], []).append(1 / (1 + self._had[feature]) ** 2)
        return math.fsum(map(statistics.fmean, by_kind.values()))


def append_interruption(
    events: list[Event], interruption: Interruption, cue: Cue, robot: str, walkers: Collection[str] = ()
) -> list[tuple[int, Stroke]]:
    """Returns the index of each stroke that is sure to be on time. An object may have to wait for room."""
    timely: list[tuple[int, Stroke]] = []
    last: dict[tuple[str, ...], tuple[int, Stroke]] = {}  # of each object
    for stroke in interruption.strokes:
        event = stroke.switch.on if stroke.is_on else stroke.switch.off
        assert event is not None
        before = last.get(stroke.switch.slot) or next(iter(timely), None)
        if before:
            event = changed(event, after=before[0], delay=round(stroke.time - before[1].time, 6), maybe=True)
        else:
            event = changed(event, after=cue.after, when=cue.when, delay=round(cue.delay + stroke.time, 6), maybe=True)
        if isinstance(stroke.switch.on, Appear):
            last[stroke.switch.slot] = len(events), stroke
        else:
            timely.append((len(events), stroke))
        events.append(event)
        if isinstance(event, Appear) and event.object in walkers:
            events.append(walk_up(event.object, robot, after=len(events) - 1))
    return timely
