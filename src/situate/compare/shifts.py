"""Measures how the margins and the missions' times have moved from the old system to the new."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, median

from situate.base.diagnostic import InputError
from situate.compare.comparison import MissionTimes, Move, Shift
from situate.compare.sides import Pair, Pairing, Side, SideRun
from situate.compare.traces import header_of
from situate.model.scene import Scene
from situate.model.trace import microseconds
from situate.project.loader import Project
from situate.report.goal_table import GoalTable
from situate.report.replay.reader import ReplayReader
from situate.report.run_list import RowMaker
from situate.simulate.job import latest_end

_SAME = 1e-6
"""A difference that is only rounding."""


def margins_of(pairing: Pairing, project: Project | None) -> Iterator[Shift]:
    """A scenario's margin is the time that its slowest answer had to spare. Only the project knows the deadline."""
    if not pairing.has_one_model:
        return
    old, new = _Margins(pairing.old, project), _Margins(pairing.new, project)
    moves: dict[str, list[Move]] = {name: [] for name in pairing.requirements}
    for pair in pairing.pairs:
        if pair.is_sound:
            before, after = old.of(pair.old), new.of(pair.new)
            for name in before.keys() & after.keys():
                moves[name].append(_move(pair, before[name], after[name]))
    for name, own in moves.items():
        if own:
            yield _shift(name, "s" if name in new.with_deadline else "", own, is_more_better=True)


class _Margins:
    def __init__(self, side: Side, project: Project | None) -> None:
        self._names = list(side.results.requirements)
        self._maker = self._reader = None
        self.with_deadline: set[str] = set()
        if project and project.digest == side.results.model:
            self._maker = RowMaker(project.specification, self._names, GoalTable(()))
            self._reader = ReplayReader(project, side.folder)
            self.with_deadline = {self._names[column] for column in self._maker.with_deadline}

    def of(self, run: SideRun) -> dict[str, float]:
        margins = {name: judgement.margin for name, judgement in run.result.requirements.items()}
        if self._maker and self._reader and self.with_deadline:
            row = self._maker.of_run(run.result, None, self._reader.stored_demands(run.result))
            margins |= {self._names[column]: margin for column, margin in row.margins.items()}
        return {name: margin for name, margin in margins.items() if margin is not None and math.isfinite(margin)}


def missions_of(pairing: Pairing, project: Project | None) -> Iterator[MissionTimes]:
    """A test ends when its missions are done. So a run that ended before the test's time was up has done them."""
    if not pairing.has_one_model:
        return
    times: dict[str, list[tuple[Pair, float | None, float | None]]] = defaultdict(list)
    for pair in pairing.pairs:
        scene = _scene_with_missions(pairing.new, pair.new) if pair.is_sound else None
        limit = _limit_of(scene, project) if scene else None
        if scene and limit is not None:
            name = " + ".join(sorted(assignment.mission for assignment in scene.assignments))
            times[name].append((pair, _done_at(pairing.old, pair.old, limit), _done_at(pairing.new, pair.new, limit)))
    for name, own in sorted(times.items()):
        moves = [_move(pair, old, new) for pair, old, new in own if old is not None and new is not None]
        yield MissionTimes(
            mission=name,
            runs=len(own),
            old_done=sum(old is not None for _, old, _ in own),
            new_done=sum(new is not None for _, _, new in own),
            times=_shift(name, "s", moves, is_more_better=False) if moves else None,
        )


def _scene_with_missions(side: Side, run: SideRun) -> Scene | None:
    """None unless it has missions, and each of them can be done."""
    if not header_of(side, run).missions:
        return None
    try:
        scene = side.folder.suite.read_scene(run.id.test, side.folder.played_file(run.id))
    except InputError:
        return None
    return scene if all(assignment.done for assignment in scene.assignments) else None


def _limit_of(scene: Scene, project: Project | None) -> float | None:
    return latest_end(project.specification, project.settings.simulation, scene) if project else scene.until


def _done_at(side: Side, run: SideRun, limit: float) -> float | None:
    until = header_of(side, run).until
    return until if until is not None and microseconds(until) < microseconds(limit) else None


def _move(pair: Pair, old: float, new: float) -> Move:
    names = pair.new.result.names
    return Move(test=pair.test, names=names, old=old, new=new, old_trace=pair.old.id.trace, new_trace=pair.new.id.trace)


def _shift(name: str, unit: str, moves: Sequence[Move], *, is_more_better: bool) -> Shift:
    def gain(move: Move) -> float:
        return move.new - move.old if is_more_better else move.old - move.new

    gains: dict[str, list[float]] = defaultdict(list)
    for move in moves:
        gains[move.test].append(gain(move))
    means = [fmean(own) for own in gains.values()]
    largest = min(moves, key=gain)
    if gain(largest) >= -_SAME:  # none is for the worse
        largest = max(moves, key=gain)
    worst = min if is_more_better else max
    return Shift(
        name=name,
        unit=unit,
        runs=len(moves),
        old_median=median(move.old for move in moves),
        new_median=median(move.new for move in moves),
        old_worst=worst(move.old for move in moves),
        new_worst=worst(move.new for move in moves),
        worse=sum(mean < -_SAME for mean in means),
        better=sum(mean > _SAME for mean in means),
        largest=largest if abs(gain(largest)) > _SAME else None,
    )
