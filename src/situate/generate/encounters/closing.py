"""Closes in on a failure: moves a party's arrival in the run in which some requirement's margin is least.

Margins have different units, so each is taken as a share of what is usual for its requirement: its median, or the least
that it is with no party about. A step that has shrunk the margin is followed by another like it. One that has widened
it may have leapt over the point at which the subject changes its mind, where margins are least, and so is halved.
"""

import math
import statistics
from collections import Counter, deque
from dataclasses import dataclass, replace
from random import Random

from situate.generate.encounters.timing import Aim, Stage, Timing
from situate.model.verdict import TraceResult

KEPT = 300
SMALL = 0.8
"""The share of the usual margin above which a margin is not worth a run, and of an earlier one that is a gain."""
FIRST_STEP = 0.5
LEAST_STEP = 0.1
"""Seconds by which an arrival is moved."""
_EDGES: dict[Aim, Aim] = {"room to go first": "too late to go first", "room to go behind": "too soon to go behind"}


@dataclass(frozen=True, eq=False)
class Timed:
    """How the last party of a test was timed."""

    timing: Timing
    aim: Aim
    arrival: float
    speed: float
    forecast: Stage
    origin: "tuple[_Run, str] | None" = None  # the run from which its arrival was moved, and for which requirement

    def giving_way(self) -> Stage:
        """The forecast, with the subject expected to give way to the party if it must."""
        return self.timing.giving_way(self.forecast, self.arrival)


@dataclass(eq=False)
class _Run:
    timed: Timed
    margins: dict[str, float]
    steps: list[float]  # that are left to try, the next one last
    has_tried_edge: bool = False


class ClosingIn:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._runs: deque[_Run] = deque(maxlen=KEPT)
        self._turns = Counter[str]()
        self._alone: dict[str, float] = {}  # the least margins of the undisturbed runs

    def learn_undisturbed(self, result: TraceResult) -> None:
        for name, judgement in result.requirements.items():
            if judgement.margin is not None:
                self._alone[name] = min(judgement.margin, self._alone.get(name, math.inf))

    def learn(self, timed: Timed, result: TraceResult) -> None:
        margins = {name: one.margin for name, one in result.requirements.items() if one.margin and one.margin > 0}
        # Where a party is not in the way, its arrival has no say in the margins.
        steps = self._random.sample([-FIRST_STEP, FIRST_STEP], 2) if timed.timing.is_in_the_way else []
        if timed.origin:
            earlier, name = timed.origin
            step = timed.arrival - earlier.timed.arrival
            steps = []
            share = margins.get(name, math.inf) / earlier.margins[name]
            if share < SMALL:
                steps.append(math.copysign(min(abs(step), FIRST_STEP), step))
            elif share > 1 / SMALL and abs(step) >= 2 * LEAST_STEP:
                earlier.steps.append(step / 2)
        self._runs.append(_Run(timed, margins, steps))

    def next(self) -> tuple[Timed, str] | None:
        """With the requirement that it aims at. None if no margin is small, or if the step leads to no fair start."""
        least = self._least_margins()
        if not least:
            return None
        # A requirement that has had many turns in vain gives way to the others.
        name = min(least, key=lambda name: least[name][0] + 0.1 * self._turns[name])
        run = least[name][1]
        self._turns[name] += 1
        timed = run.timed
        arrival = timed.arrival + run.steps.pop()
        if timed.aim in _EDGES and not (timed.origin or run.has_tried_edge):
            run.has_tried_edge = True  # the subject took the room: is there any that it would refuse?
            arrival = timed.timing.arrival_for(_EDGES[timed.aim], self._random)
        forecast = timed.timing.staged(arrival, timed.speed)
        if forecast is None:
            return None
        return (replace(timed, arrival=arrival, forecast=forecast, origin=(run, name)), name)

    def _least_margins(self) -> dict[str, tuple[float, _Run]]:
        """For each requirement, the least share of its usual margin in a run that can be taken up, if it is small."""
        least = {}
        for name in sorted({name for run in self._runs for name in run.margins}):
            runs = [run for run in self._runs if name in run.margins]
            usual = min(statistics.median(run.margins[name] for run in runs), self._alone.get(name, math.inf))
            if usual <= 0:
                continue
            shares = [(run.margins[name] / usual, run) for run in runs if run.steps]
            if small := [one for one in shares if one[0] < SMALL]:
                least[name] = min(small, key=lambda one: one[0])
        return least
