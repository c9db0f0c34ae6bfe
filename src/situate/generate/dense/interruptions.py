"""Draws interruptions: a few stimuli that overlap for some seconds, at one moment of a robot's job.

Of several candidates the one is kept whose stimuli have least often come at that moment, and in that order. A stimulus
with a far deadline, such as a low battery, is mostly left on, since to switch it off would excuse the robot.
"""

import math
import statistics
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.stimuli import Stimuli
from situate.generate.dense.fairness import LONGEST_WINDOW, MARGIN
from situate.generate.dense.rows import CANDIDATES, Row, Stroke
from situate.generate.dense.switches import Board, Switch
from situate.generate.dense.timing import walk_up
from situate.generate.dense.tolerated import RECOVERY
from situate.generate.missions.pace import RESTART, Pace
from situate.model import expression as e
from situate.model.event import Appear, Change, Event, Fault, Send
from situate.model.expression import Expression

SIZES = (1, 1, 2, 2, 2, 3)
"""Of an interruption, in switches."""
TWICE = 0.3
"""The share of interruptions with two switches of one family."""
GAPS = (0.0, 0.1, 0.3, 0.6, 1.1)
SHORTEST_STAY = 1.0
"""Seconds. An object that leaves sooner takes most demands away with it."""
BEAT = 0.2
"""Seconds between the strokes of a drumming."""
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
        self._far: dict[int, float] = {}  # the nearest far deadline of each stimulus that has one
        for index, stimulus in enumerate(stimuli.all):
            windows = [stimuli.windows[name] / 1e6 for name in stimulus.triggers]
            if far := [window for window in windows if window > LONGEST_WINDOW]:
                self._far[index] = min(far)

    def is_far(self, switch: Switch) -> bool:
        """Whether it is a state that sets a far deadline."""
        return bool(switch.off) and any(index in self._far for index, _ in switch.when_on)

    def far_deadline(self, switch: Switch) -> float | None:
        """The nearest of them, in seconds."""
        return min((self._far[index] for index, _ in switch.when_on if index in self._far and switch.off), default=None)

    def may_stay(self, switch: Switch) -> bool:
        return self.is_far(switch) and switch.family in self._drifting

    def is_over(self, switch: Switch, robot: str) -> Expression | None:
        """The robot learns that the world itself has switched it off, as when it has recharged."""
        ended = {index for index, _ in switch.when_off}
        names = [name for name, index in self._stimuli.messages.items() if index in ended]
        return e.any_of(e.Occurs(name, robot=robot) for name in names) if names else None

    def held(self, board: Board, switch: Switch) -> Interruption:
        """This switch alone, for as long as it may be on."""
        left_on = switch if self.may_stay(switch) else None
        return self._played(board, [switch, switch], [0.0, self._longest], left_on)[0]

    def drummed(self, board: Board, moves: Sequence[Switch]) -> Interruption:
        """Each in quick succession, on and off again."""
        row = Row(board.spacing, 0.0, [], Counter(), {})
        for switch in moves:
            row.toggle(switch)
            row.wait(BEAT)
            if switch in row.on:
                row.switch_off(switch)
                row.wait(BEAT)
        return Interruption(row.strokes, max([row.time, *row.not_before.values()]))

    def draw(
        self,
        board: Board,
        switches: Sequence[Switch],
        moment: str,
        needed: Sequence[Switch] = (),
        *,
        may_leave_on: bool = True,
    ) -> Interruption:
        """Of the `needed` switches and some others. It is empty but for those, if the board allows no more."""
        enders = [switch.ender for switch in switches]
        families: dict[str, list[Switch]] = {}
        for switch in switches:
            if switch not in enders:
                families.setdefault(switch.family, []).append(switch)
        # The size is not up for choice: the largest has most that is new, but each stimulus may hide what others do.
        count = min(max(self._random.choice(SIZES) - len(needed), 1), len(families))
        is_twice = self._random.random() < TWICE
        candidates = []
        for _ in range(CANDIDATES if families else 0):
            chosen = [self._one_of(family) for family in self._random.sample(list(families.values()), count)]
            if is_twice:
                chosen += self._once_more(self._random.choice(chosen), families)
            interruption, states = self._candidate(board, chosen, needed, may_leave_on)
            if all(map(board.allows, states)):
                candidates.append((interruption, set(self._features(interruption, moment))))
        if not candidates:
            return self._played(board, needed, [0.0] * len(needed), None)[0]
        best, features = max(candidates, key=lambda candidate: self._worth(candidate[1]))
        self._had.update(features)
        return best

    def _candidate(
        self, board: Board, chosen: list[Switch], needed: Sequence[Switch], may_leave_on: bool
    ) -> tuple[Interruption, list[list[Switch]]]:
        random = self._random
        staying = [switch for switch in chosen if may_leave_on and self.may_stay(switch)]
        left_on = staying[0] if staying and random.random() < LEFT_ON else None
        moves = [*needed, *chosen, *(switch for switch in chosen if switch.off or switch.ender)]
        random.shuffle(moves)
        gaps = [0.0, *(random.choice(GAPS) for _ in moves[1:])]
        if len(moves) > 1 and random.random() < HELD:
            gaps[random.randrange(1, len(moves))] += max(self._longest - sum(gaps), 0.0)
        return self._played(board, moves, gaps, left_on)

    def _once_more(self, switch: Switch, families: Mapping[str, list[Switch]]) -> list[Switch]:
        """Another of its family, such as a second order, or else the same message again. Faults come alone."""
        others = [other for other in families[switch.family] if other is not switch]
        if isinstance(switch.on, Fault) or not (others or isinstance(switch.on, Send)):
            return []
        return [self._random.choice(others) if others else replace(switch)]

    def _one_of(self, family: list[Switch]) -> Switch:
        weights = [2 * len(family) if self.is_far(switch) else 1 for switch in family]
        return self._random.choices(family, weights)[0]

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
                came = next(stroke.time for stroke in row.strokes if stroke.switch is switch)
                row.wait(max(came + SHORTEST_STAY - row.time, 0.0) if isinstance(switch.on, Appear) else 0.0)
                row.switch_off(switch)
        for switch in list(row.on):  # what was on only because another needed it
            if switch in row.on and switch is not left_on:
                row.switch_off(switch)
        length = max([row.strokes[-1].time if row.strokes else 0.0, *row.not_before.values()])
        return Interruption(row.strokes, length, left_on if left_on in row.on else None), row.states

    def _features(self, interruption: Interruption, moment: str) -> Iterator[Feature]:
        strokes, left_on = interruption.strokes, interruption.left_on
        names = [(_name(one.switch), one.is_on, self.is_far(one.switch), one.switch is left_on) for one in strokes]
        stage = moment if moment in WITHOUT_JOB else "on a job"
        for name, stroke in zip(names, strokes, strict=True):
            yield "moment", moment, name
            # Most moments are soon over, and it is a message or a value that takes a robot out of its job.
            if stroke.time <= AT_ONCE and isinstance(stroke.switch.on, Send | Change):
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


def _name(switch: Switch) -> Hashable:
    """Faults are one family, so that an interruption has only one. But a robot tells them apart."""
    return switch.on if isinstance(switch.on, Fault) else switch.family


class Recovery:
    """Keeps faults apart, in a row of interruptions of which each begins after the one before has ended."""

    def __init__(self) -> None:
        self._left = 0.0  # seconds that have yet to pass before another fault

    def usable(self, switches: Sequence[Switch]) -> list[Switch]:
        return [switch for switch in switches if self._left <= 0 or not isinstance(switch.on, Fault)]

    def note(self, interruption: Interruption) -> None:
        for stroke in interruption.strokes:
            if isinstance(stroke.switch.on, Fault):
                self._left = stroke.time + (stroke.switch.on.duration or 0.0) + RECOVERY
        self._left -= interruption.length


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
