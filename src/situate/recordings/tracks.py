"""Follows the objects of one entry of `[[recording.objects]]` through a bag.

Each message, or each new transform of a frame, makes a snapshot of the objects that it shows. With `each`, a message
lists all that are there, so an object that it no longer lists has left.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from situate.base.diagnostic import Diagnostic, InputError, Place, suggest, warning
from situate.model.expression import BUILT_IN_ATTRIBUTES, MOTION_ANGLE
from situate.model.specification import Specification
from situate.recordings.fields import content_of, elements, field_reader, filled, follow, frame_of, stamp_of
from situate.recordings.frames import Fix, Frames
from situate.recordings.motion_angles import reads_motion_angles
from situate.recordings.poses import Pose3D, motion_angle_in, pose_in, speed_in
from situate.recordings.settings import ObjectMapping, RecordingSettings, Source, source_of
from situate.recordings.silence import SilenceWarnings, SourcePolicy
from situate.recordings.timeline import Gone, Sample, Unobserved
from situate.recordings.topics import Silences, Topics
from situate.recordings.transforms import namespace_of
from situate.recordings.values import Converter, Unreadable, class_named, mapped, targets_of_class

_WAITING_LIMIT = 100  # messages with one stamp that wait for a speed


@dataclass
class _Snapshot:
    """All that one message shows."""

    t: int
    place: Place
    logged: int = 0  # nanoseconds
    samples: dict[str, Sample] = field(default_factory=dict)
    fixes: dict[str, Fix] = field(default_factory=dict)  # each with the stamp of its measurement


class _Pace(NamedTuple):
    """An object's latest fix with a new stamp, and its mean speed up to there."""

    fix: Fix
    speed: float | None

    def after(self, fix: Fix) -> "_Pace":
        if fix.stamp == self.fix.stamp:
            return self
        return _Pace(fix, math.dist(*fix.move_from(self.fix)) / abs(fix.stamp - self.fix.stamp) * 1e9)


class Tracks:
    def __init__(
        self,
        number: int,
        entry: ObjectMapping,
        specification: Specification,
        topics: Topics,
        settings: RecordingSettings,
        notes: SilenceWarnings,
    ) -> None:
        self.entry = entry
        self._number = number
        self._specification = specification
        self._topics = topics
        self._notes = notes
        self._needs_angles = reads_motion_angles(specification)
        self._log, self._max_age = settings.freshness(entry)
        self.heeds_silence = self._log != "changes" and self._max_age is None  # of the transforms
        self._topic = topics.bag.topic(entry.topic or "/tf") or "/tf"
        self.namespace = namespace_of(self._topic if entry.namespace is None else f"{entry.namespace.strip('/')}/")
        self._links = tuple(name for name in entry.values if name in specification.metamodel.references)
        # An array is silent as a whole, also when it lists nobody, so its objects need no rhythm of their own.
        is_watched = entry.each is None or self._max_age is not None
        self._policy = (
            SourcePolicy(self._log, self._max_age, links=self._links) if is_watched else SourcePolicy("changes")
        )
        self._fixes: dict[str, Fix] = {}  # the last known of each object
        self._unplaced: _Snapshot | None = None  # the first pose that no transform could place
        # By class and attribute: for the entry's own `values`, and for those that a pose or a twist gives.
        self._readers: dict[str, dict[str, Callable[[Any], Any]]] = {}
        self._standard: dict[str, dict[str, Converter]] = {}
        self._classes = {kind: self._prepare(kind) for kind in entry.classes or ()}  # by their names as written
        known: list[str] = []
        for type in self._classes.values():
            known += targets_of_class(specification, type, entry.values)
        for name in entry.values:
            if self._classes and name not in known:  # if a field names the class, it is not known yet
                raise Unreadable(f"unknown attribute '{name}'", suggest(name, known))

    def first_frame(self) -> str:
        """The frame in which the first message gives its pose, or the empty text."""
        if not self.entry.topic:
            return ""
        for _, message in self._topics.bag.messages(self._topic):
            for _, element in elements(message, self.entry.each, self.entry.where):
                return frame_of(element, message) if self._pose(element) else ""
        return ""

    def updates(self, frames: Frames, warnings: list[Diagnostic]) -> Iterator[Sample | Gone | Unobserved]:
        entry, topics = self.entry, self._topics
        snapshots = self._on_topic(frames) if entry.topic else self._of_frame(frames)
        if entry.derive_speed:
            snapshots = self._with_speeds(snapshots)
        silences = None
        if entry.each:
            silences = Silences(topics, self._topic, self._log, self._max_age, self._notes, may_stream=True)
        latest = _Snapshot(-(2**62), Place(topics.bag.name))  # earlier than any real one
        seen = False
        for snapshot in snapshots:
            # Only an instant's result is judged, so a message with its forerunner's time would hide that one.
            snapshot.t = max(snapshot.t, latest.t + 1)
            if silences:
                yield from self._silence(silences, latest, snapshot.t)
                silences.hear(snapshot.t)
                for id in latest.samples:
                    if id not in snapshot.samples:
                        self._fixes.pop(id, None)
                        yield Gone(snapshot.t, snapshot.place, id)
            for id, sample in snapshot.samples.items():
                seen = True
                sample.t = snapshot.t
                sample.way = self._way(id, snapshot.fixes[id]) if id in snapshot.fixes else None
                yield sample
            latest = snapshot
        if silences:
            yield from self._silence(silences, latest, topics.end)
        frames.check_joined()
        if self._unplaced:
            where = f"{self._topic} at {self._unplaced.t / 1e6:g} s"
            warnings.append(
                warning(topics.bag.name, f"no transform is known at the stamp of {where}: its pose is missing")
            )
        if not seen:
            message = f"no message of {self._topic} says anything of '{entry.id}'"
            if not entry.each:
                raise InputError.at(topics.bag.name, message)
            warnings.append(warning(topics.bag.name, message))

    def _silence(self, silences: Silences, latest: _Snapshot, until: int) -> Iterator[Sample | Unobserved]:
        """While a tracker is silent, nothing is known of those whom it listed, and anyone else may be there too."""
        since = silences.before(until, "objects may have been missed")
        if since is None:
            return
        if self._max_age is None:  # else each object goes stale by itself
            for id, sample in latest.samples.items():
                unknown = {name: None for name in sample.values if name not in self._links}
                yield Sample(since, latest.place, id, sample.type, unknown, self._number, self._policy)
        is_any_class = self.entry.classes is None
        classes = self._specification.metamodel.classes if is_any_class else self._classes.values()
        yield Unobserved(since, latest.place, self, (*classes, *self._links))
        yield Unobserved(until, latest.place, self, ())

    def _way(self, id: str, fix: Fix) -> float | None:
        """How far the object went since its last known place, if a correction of localisation blurs that."""
        if not fix.is_known:
            return None
        before = self._fixes.get(id, fix)
        self._fixes[id] = fix
        start, stop = fix.move_from(before)
        way = math.dist(start[:2], stop[:2])
        step = math.dist(before.pose.position[:2], fix.pose.position[:2])
        is_pose_used = not {"x", "y"} & self.entry.values.keys()
        return way if is_pose_used and abs(way - step) > 1e-9 else None

    def _on_topic(self, frames: Frames) -> Iterator[_Snapshot]:
        entry = self.entry
        for t, _, logged, message in self._topics.arrivals(self._topic):
            snapshot = _Snapshot(t, self._topics.bag.place(self._topic, logged), logged)
            try:
                for index, element in elements(message, entry.each, entry.where):
                    if type := self._class_of(element):
                        self._see(snapshot, filled(entry.id, element, index), type, element, message, frames)
            except Unreadable as error:
                raise InputError.at(snapshot.place, *error.args) from error
            if entry.each or snapshot.samples:
                yield snapshot

    def _see(self, snapshot: _Snapshot, id: str, type: str, element: Any, message: Any, frames: Frames) -> None:
        if id in snapshot.samples:
            hint = 'build the id from a field, as in id = "track{id}", or from the index, with {#}'
            raise Unreadable(f"one message has two objects with the id '{id}'", hint)
        standard: dict[str, float] = {}
        age = 0
        if pose := self._pose(element):
            stamp, frame = stamp_of(element) or stamp_of(message), frame_of(element, message)
            fix = frames.locate(pose, frame, stamp, snapshot.logged)
            if not self.entry.each and fix.is_known:
                fix = fix._replace(odometry=frames.odometry_of(pose, frame, stamp, snapshot.logged))
            standard, age = _planar(fix.pose), fix.age or 0
            snapshot.fixes[id] = fix._replace(stamp=stamp or snapshot.t * 1000)
            if not fix.is_known and not math.isnan(pose.position[0]):
                self._unplaced = self._unplaced or snapshot
        # A bare twist that is mapped for other values is often a command, and no measurement.
        measured = not self.entry.derive_speed and (pose or not self.entry.values or pose_in(element))
        speed = speed_in(element) if measured else None
        if speed is not None:
            standard["speed"] = speed
        if not standard and not self.entry.values:
            hint = "say where it is with 'pose' or 'each', or map its fields with 'values'"
            raise Unreadable("the message holds no pose", hint)
        values = self._values(type, standard, element)
        if self._needs_angles and speed is not None and "speed" not in self.entry.values:
            values[MOTION_ANGLE] = motion_angle_in(element)
        self._add(snapshot, id, type, values, age)

    def _of_frame(self, frames: Frames) -> Iterator[_Snapshot]:
        id = self.entry.id
        (type,) = self._classes.values()
        for t, _, logged, fix in frames.follow(str(self.entry.frame).lstrip("/")):
            snapshot = _Snapshot(t, self._topics.bag.place(self._topic, logged), logged)
            snapshot.fixes[id] = fix._replace(stamp=fix.stamp or t * 1000)
            if not fix.is_known:
                self._unplaced = self._unplaced or snapshot
            self._add(snapshot, id, type, self._values(type, _planar(fix.pose), None), fix.age)
            yield snapshot

    def _values(self, type: str, standard: dict[str, float], element: Any) -> dict[str, Any]:
        values = {name: self._standard[type][name](value) for name, value in standard.items()}
        return values | {name: read(element) for name, read in self._readers[type].items()}

    def _add(self, snapshot: _Snapshot, id: str, type: str, values: dict[str, Any], age: int | None) -> None:
        """The values are `age` nanoseconds old already; with None, they never go stale."""
        policy = SourcePolicy("changes") if age is None else self._policy
        if age and policy.max_age is not None:
            left = policy.max_age - age / 1e9
            policy = policy._replace(max_age=max(left, 0.0))
            if left < 0:
                values = {name: value if name in self._links else None for name, value in values.items()}
        snapshot.samples[id] = Sample(snapshot.t, snapshot.place, id, type, values, self._number, policy)

    def _with_speeds(self, snapshots: Iterator[_Snapshot]) -> Iterator[_Snapshot]:
        """Each object's mean speed since its previous stamp, corrections aside; at its first, the one to its next."""
        paces: dict[str, _Pace] = {}
        unknown: list[_Snapshot] = []  # held back while their stamps stay the same
        for snapshot in snapshots:
            earlier = paces
            paces = {} if self.entry.each else dict(earlier)
            for id, fix in snapshot.fixes.items():
                paces[id] = earlier[id].after(fix) if id in earlier else _Pace(fix, None)
            for held in (*unknown, snapshot):
                self._fill_speeds(held, paces)
            is_waiting = any(pace.speed is None and id in earlier for id, pace in paces.items())
            if not is_waiting or len(unknown) > _WAITING_LIMIT:
                yield from unknown
                unknown = []
            unknown.append(snapshot)
        yield from unknown

    def _fill_speeds(self, snapshot: _Snapshot, paces: dict[str, _Pace]) -> None:
        for id, sample in snapshot.samples.items():
            if sample.values.get("speed") is None:
                speed = paces[id].speed if id in paces else None
                sample.values["speed"] = None if speed is None else self._standard[sample.type]["speed"](speed)

    def _pose(self, element: Any) -> Pose3D | None:
        path = self.entry.pose
        if path == "" or (path is None and "x" in self.entry.values):
            return None
        pose = pose_in(follow(element, path or ""))
        if pose is None and path:
            raise Unreadable(f"there is no pose or point at '{path}'")
        return pose

    def _class_of(self, element: Any) -> str:
        """The empty text for an element that the map leaves out."""
        source = self.entry.type
        kind = str(source)
        if isinstance(source, Source):
            kind = str(source.value if source.field is None else mapped(source, content_of(element, source.field)))
            if kind == "" and source.map:
                return ""
        if kind not in self._classes:
            self._classes[kind] = self._prepare(kind)
        return self._classes[kind]

    def _prepare(self, written: str) -> str:
        type = class_named(self._specification, written)
        targets = targets_of_class(self._specification, type, self.entry.values)
        given = {name: source_of(source) for name, source in self.entry.values.items() if name in targets}
        self._readers[type] = {name: field_reader(source, targets[name]) for name, source in given.items()}
        self._standard[type] = {name: Converter(Source(name), targets[name], None) for name in BUILT_IN_ATTRIBUTES}
        return type


def _planar(pose: Pose3D) -> dict[str, float]:
    return {"x": pose.position[0], "y": pose.position[1], "heading": pose.heading}
