"""What the requirements would make of a party, if the subject drove on as in an earlier run. It takes no simulation.

The tracks are written as a trace, and the oracle judges that by the safety properties which speak of the party. The
arrivals at which one fails form a window. A party just inside an edge of it is the most tempting one to which the
subject must still react: any driver that allows too little fails there. An edge is found by bisection.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace as changed

import numpy as np

from situate.coverage.outputs import reads_output
from situate.coverage.tracks import Numbers, Track, TrackObserver
from situate.generate.encounters.giving_way import along
from situate.model import expression as e
from situate.model.scenario import Property, Requirement
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.trace import TRACE_VERSION, Appeared, Changed, End, Header, LinkMade, Record
from situate.oracle.judge import judge
from situate.semantics.footprint import Rectangle, gap

REACTION = 0.5
BRAKING = 4.0
"""A lawful driver, once it has seen a party: seconds until it brakes, and metres a second squared."""
STEP = 0.2
"""Seconds between the instants that are added to a track."""
WIDEST = 6.4
"""Seconds from the middle of a window within which an edge is sought."""


class Forecaster:
    def __init__(self, specification: Specification) -> None:
        self._specification = specification
        self._bare = changed(specification, requirements={}, assumptions={})
        self._judged: dict[frozenset[str], Specification] = {}

    def safety(self, type: str) -> Mapping[str, Requirement]:
        """The properties that speak of such a party, and that a subject can keep by its motion and without haste."""
        return self._judging(frozenset([type])).requirements

    def tracks(self, records: Iterable[Record], subject: str | None) -> dict[str, Track]:
        observer = TrackObserver(subject)
        judge(self._bare, records, observers=[observer], witnesses=False)
        return observer.tracks()

    def seen(self, scene: Scene, tracks: Sequence[Track]) -> dict[str, Track]:
        """The same tracks, with the times at which each is hidden. The subject's is the first."""
        return self.tracks(_records(scene, tracks, tracks[0].t), scene.subject)

    def is_unsafe(
        self, scene: Scene, own: Track, parties: Sequence[Track], start: float = 0.0, end: float = math.inf
    ) -> bool:
        """Whether the subject would touch one of them between these times, or a safety property fail."""
        times = own.t[(own.t >= start) & (own.t <= end)]
        if any(least_gap(own, party, times) <= 0 for party in parties):
            return True
        judged = self._judging(frozenset(party.type for party in parties))
        if not len(times) or not judged.requirements:
            return False
        result = judge(judged, _records(scene, [own, *parties], times), witnesses=False)
        return any(one.verdict == "violated" for one in result.requirements.values())

    def is_fair(self, scene: Scene, own: Track, parties: Sequence[Track]) -> bool:
        """Whether the subject is safe from all if it brakes at the first sight of the last, or else if it drives on."""
        hidden = set(parties[-1].hidden)
        first_sight = next((float(time) for time in parties[-1].t if time not in hidden), math.inf)
        return not all(self.is_unsafe(scene, track, parties) for track in (_braking(own, first_sight), own))

    def _judging(self, types: frozenset[str]) -> Specification:
        if types not in self._judged:
            safety: dict[str, Requirement] = {}
            for name, requirement in self._specification.requirements.items():
                if any(self._is_safety(requirement, type) for type in types):
                    safety[name] = changed(requirement, assuming=())
            self._judged[types] = changed(self._bare, requirements=safety)
        return self._judged[types]

    def _is_safety(self, requirement: Requirement, type: str) -> bool:
        if not isinstance(requirement, Property) or requirement.scope is None:
            return False
        specification = self._specification
        if not any(specification.metamodel.is_a(type, variable.type) for variable in requirement.scope.variables):
            return False
        for node in e.walk(requirement.formula):
            if isinstance(node, e.Occurs) or (
                isinstance(node, e.Temporal) and node.operator in ("eventually", "until")
            ):
                return False
        return not reads_output(specification, requirement.formula)


def edge(is_unsafe: Callable[[float], bool], middle: float, direction: int, precision: float) -> float:
    """The last unsafe arrival, from an unsafe one towards later (1) or earlier (-1) ones."""
    inside, outside = middle, middle + direction * WIDEST
    while abs(outside - inside) > precision:
        between = (inside + outside) / 2
        if is_unsafe(between):
            inside = between
        else:
            outside = between
    return inside


def extended(track: Track, end: float) -> Track:
    """Straight on at its last speed. A further party may make a test last longer than the run that it is added to."""
    more = np.arange(1, math.ceil((end - track.t[-1]) / STEP) + 1) * STEP
    way, heading = track.speed[-1] * more, track.heading[-1]
    return changed(
        track,
        t=np.append(track.t, track.t[-1] + more),
        x=np.append(track.x, track.x[-1] + way * math.cos(heading)),
        y=np.append(track.y, track.y[-1] + way * math.sin(heading)),
        heading=np.append(track.heading, np.full_like(more, heading)),
    )


def least_gap(one: Track, other: Track, times: Numbers) -> float:
    """Between their boxes, at those of the times at which both are there. It is exact only up to a few metres."""
    times = times[(times >= max(one.t[0], other.t[0])) & (times <= min(one.t[-1], other.t[-1]))]
    poses, other_poses = _poses(one, times), _poses(other, times)
    reach = (one.length + one.width + other.length + other.width) / 2 + 3
    near = np.hypot(*(poses[:, :2] - other_poses[:, :2]).T) <= reach
    pairs = zip(poses[near].tolist(), other_poses[near].tolist(), strict=True)
    return min((gap(_box(one, *pose), _box(other, *other_pose)) for pose, other_pose in pairs), default=math.inf)


def _box(track: Track, x: float, y: float, heading: float, speed: float) -> Rectangle:
    return Rectangle(x, y, math.cos(heading), math.sin(heading), track.length / 2, track.width / 2)


def _poses(track: Track, times: Numbers) -> Numbers:
    columns = track.x, track.y, track.heading, track.speed
    return np.column_stack([np.interp(times, track.t, column) for column in columns])


def _braking(track: Track, first_sight: float) -> Track:
    """It keeps to its way, and is nowhere sooner than it was."""
    start = min(first_sight + REACTION, float(track.t[-1]))
    speed = np.interp(start, track.t, track.speed)
    braked = (track.t - start).clip(0, speed / BRAKING)
    way = np.minimum(track.way, np.interp(start, track.t, track.way) + speed * braked - BRAKING * braked**2 / 2)
    return along(track, way)


def _records(scene: Scene, tracks: Sequence[Track], times: Numbers) -> Iterator[Record]:
    """A trace of the scene in which these move. Of its other objects, it has those that are not solid."""
    start, end = float(times[0]), float(times[-1])
    poses = {track.id: _poses(track, times).tolist() for track in tracks}
    present = [one for one in scene.objects if one.id in poses or one.shape in ("area", "point")]
    ids = {one.id for one in present}
    yield Header(version=TRACE_VERSION, si=True, log="changes")
    for one in present:
        yield Appeared(start, one.id, one.type, dict(one.attributes()))
    for link in scene.links:
        if {link.source, link.target} <= ids:
            yield LinkMade(start, link.source, link.relation, link.target)
    for index, time in enumerate(times.tolist()):
        for id, rows in poses.items():
            x, y, heading, speed = rows[index]
            yield Changed(time, id, {"x": x, "y": y, "heading": math.remainder(heading, math.tau), "speed": speed})
    yield End(end)
