"""Boils a trace down to what a search compares: verdicts, objectives, and features of the subject's motion."""

import math
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import msgspec
from msgspec import Struct

from situate.model.shape import Point
from situate.model.specification import Objective, Specification
from situate.model.trace import Header, Motion, Record, RecordError, microseconds
from situate.model.verdict import Judgement
from situate.oracle.changes import Changes
from situate.semantics import geometry
from situate.semantics.matcher import compile_expression, compile_search
from situate.semantics.world import Entity, World

TRACK_POINTS = 32
_CRAWL = 0.1
"""Metres a second below which a turn has no curvature to speak of."""

_decode = msgspec.json.Decoder(Record).decode_lines


class Score(Struct, frozen=True, kw_only=True):
    """One run. Numbers are in SI units, and one that the run gave no finite value is left out."""

    error: str | None = None  # why the run did not finish
    is_setup_error: bool = False  # as the run's process has told, for the trace does not
    duration: float = 0.0
    requirements: dict[str, Judgement] = {}
    objectives: dict[str, float] = {}
    features: dict[str, float] = {}
    track: tuple[Point, ...] = ()  # the subject's places at evenly spaced times
    missed: tuple[int, ...] = ()  # the indices of the events that came late or never
    times: dict[int, float] = {}  # at which the events happened, by their indices
    motion: Motion | None = None
    broken_assumptions: tuple[str, ...] = ()

    @property
    def violated(self) -> list[str]:
        return [name for name, judgement in self.requirements.items() if judgement.verdict == "violated"]

    @property
    def passed(self) -> bool:
        """A run that broke off or left something open has not passed."""
        verdicts = {judgement.verdict for judgement in self.requirements.values()}
        return self.error is None and not verdicts & {"violated", "inconclusive"}


def score_trace(specification: Specification, trace: bytes, subject: str | None) -> Score:
    """Verdicts are the oracle's. Objectives and features end at the test's `until`, as demands do."""
    from situate.oracle.judge import judge

    records = _decode(trace)
    header = records[0] if isinstance(records[0], Header) else None
    until, played = (header.until, header.played) if header else (None, ())
    observer = _ScoreObserver(specification, subject, math.inf if until is None else microseconds(until))
    try:
        result = judge(specification, records, observers=[observer], witnesses=False)
    except RecordError as error:
        return Score(error=f"the trace cannot be judged: {error}")
    return Score(
        error=result.error,
        duration=result.duration,
        requirements=result.requirements,
        objectives=_finite(observer.worst),
        features=_finite(_features(observer.poses) | {"gap": observer.gap}),
        track=tuple(_track(observer.poses, until or result.duration)),
        missed=tuple(one.event for one in result.missed),
        times={one.event: one.t for one in played if one.t is not None},
        motion=result.motion,
        broken_assumptions=tuple(one.name for one in result.broken_assumptions),
    )


class _Pose(NamedTuple):
    t: float
    x: float
    y: float
    course: float
    speed: float
    is_touching: bool


class _ScoreObserver:
    """Looks on as the oracle judges, and notes the subject's poses and the worst value of each objective."""

    signals: Collection[str] = ()

    def __init__(self, specification: Specification, subject: str | None, until: float) -> None:
        self._objectives, self._subject, self._until = specification.objectives.values(), subject, until
        self.worst: dict[str, float] = {}
        self.poses: list[_Pose] = []
        self.gap = math.inf

    def instant(self, time: int, world: World, changes: Changes) -> None:
        if time > self._until:
            return
        for objective in self._objectives:
            values = list(_values(objective, world))
            if values:
                values.append(self.worst.get(objective.name, values[0]))
                self.worst[objective.name] = max(values) if objective.is_highest else min(values)
        subject = world.entities.get(self._subject or "")
        if subject and {"x", "y"} <= subject.values.keys():
            # A gap is costly, so it is worked out only for what could be nearer than the nearest so far.
            near = (one for one in world.solids if geometry.distance(subject, one) - _reach(subject, one) <= self.gap)
            gap = min((geometry.gap(subject, one) for one in near if one is not subject), default=math.inf)
            self.gap = min(self.gap, gap)
            x, y, speed = (subject.values.get(name, math.nan) for name in ("x", "y", "speed"))
            self.poses.append(_Pose(time / 1e6, x, y, geometry.course(subject), speed, gap <= 0))

    def triggered(self, requirement: str, path: int, started: int, completed: int) -> bool:
        return False


def _values(objective: Objective, world: World) -> Iterator[float]:
    """An infinite value counts as a very large one, so that a division by a gap of 0 stays the worst."""
    value = compile_expression(objective.value, tuple(variable.name for variable in objective.scope.variables))
    for binding in compile_search(objective.scope)(world):
        number = value(world, *binding)
        if not math.isnan(number):
            yield max(-1e15, min(1e15, float(number)))


def _reach(*entities: Entity) -> float:
    """No less than the distance between the centres exceeds the gap by."""
    return sum(math.hypot(one.values.get("length", 0), one.values.get("width", 0)) for one in entities)


def _features(poses: list[_Pose]) -> dict[str, float]:
    """The highest of each, but for the way's length. A collision's jolt is left out, as it causes nothing."""
    found: dict[str, list[float]] = {"speed": [pose.speed for pose in poses]}
    for before, after in pairwise(poses):
        if before.is_touching:
            continue
        seconds, speed = after.t - before.t, (before.speed + after.speed) / 2
        gain = (after.speed - before.speed) / seconds
        turn = abs(math.remainder(after.course - before.course, math.pi)) / seconds  # to reverse is no turn
        crawling = 0.0 if math.isfinite(turn) else math.nan  # without a heading there is no value at all
        curvature = turn / speed if speed > _CRAWL else crawling
        for name, value in (
            ("acceleration", max(gain, 0.0)),
            ("deceleration", max(-gain, 0.0)),
            ("lateral_acceleration", turn * speed),
            ("curvature", curvature),
        ):
            found.setdefault(name, []).append(value)
    features = {name: max(filter(math.isfinite, values), default=math.nan) for name, values in found.items()}
    if poses:
        features["travelled"] = sum(math.dist((one.x, one.y), (later.x, later.y)) for one, later in pairwise(poses))
    return features


def _track(poses: list[_Pose], seconds: float) -> Iterator[Point]:
    if not poses:
        return
    index = 0
    for point in range(1, TRACK_POINTS + 1):
        while index + 1 < len(poses) and poses[index + 1].t <= seconds * point / TRACK_POINTS + 1e-9:
            index += 1
        yield round(poses[index].x, 3), round(poses[index].y, 3)


def _finite(numbers: dict[str, float]) -> dict[str, float]:
    return {name: float(f"{value:.9g}") for name, value in numbers.items() if math.isfinite(value)}
