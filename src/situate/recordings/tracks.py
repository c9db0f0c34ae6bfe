"""Follows the objects of one entry of `[[recording.objects]]` through a bag."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from situate.model.diagnostic import Diagnostic, InputError, Place, suggest, warning
from situate.model.expression import BUILT_IN_ATTRIBUTES
from situate.model.specification import Specification
from situate.recordings.bag import follow
from situate.recordings.frames import Frames, frame_of
from situate.recordings.poses import Pose, pose_in, speed_in
from situate.recordings.settings import ObjectMapping, Source, source_of
from situate.recordings.timeline import Gone, Sample, fresh_until
from situate.recordings.topics import Topics, content_of, elements, field_reader, filled, stamp_of
from situate.recordings.values import Converter, Unreadable, class_named, mapped, targets_of_class


@dataclass
class _Sighting:
    """All that one message shows."""

    t: int
    place: Place
    samples: dict[str, Sample] = field(default_factory=dict)
    fixes: dict[str, tuple[int, Pose]] = field(default_factory=dict)  # with the stamp, in nanoseconds


class Tracks:
    def __init__(
        self, number: int, entry: ObjectMapping, specification: Specification, topics: Topics, max_age: float | None
    ) -> None:
        self._number, self._entry, self._specification, self._topics = number, entry, specification, topics
        self._max_age = max_age if entry.max_age is None else entry.max_age
        self._topic = topics.bag.topic(entry.topic or "/tf") or "/tf"
        self._readers: dict[str, dict[str, Callable[[Any], Any]]] = {}
        self._standard: dict[str, dict[str, Converter]] = {}
        self._classes = {kind: self._prepare(kind) for kind in entry.classes or ()}
        for name in entry.values if self._classes else ():
            known = [known for type in self._classes.values() for known in targets_of_class(specification, type)]
            if name not in known:
                raise Unreadable(f"unknown attribute '{name}'", suggest(name, known))

    def first_frame(self) -> str:
        """The frame in which the first message gives its pose, or the empty text."""
        for _, message in self._topics.bag.messages([self._topic] if self._entry.topic else []):
            for _, element in elements(message, self._entry.each, self._entry.where):
                return frame_of(element, message) if self._pose(element) else ""
        return ""

    def updates(self, world: str, warnings: list[Diagnostic]) -> Iterator[Sample | Gone]:
        entry, frames = self._entry, Frames(self._topics, world)
        sightings = self._on_topic(frames) if entry.topic else self._of_frame(frames)
        latest, seen = None, False
        for sighting in self._with_speeds(sightings) if entry.derive_speed else sightings:
            if latest is not None:
                # Only an instant's result is judged, so a message with its forerunner's time would hide that one.
                sighting.t = max(sighting.t, latest.t + 1)
                yield from self._silence(latest, sighting.t)
                left = [id for id in latest.samples if entry.each and id not in sighting.samples]
                yield from (Gone(sighting.t, sighting.place, id) for id in left)
            for sample in sighting.samples.values():
                sample.t, seen = sighting.t, True
                yield sample
            latest = sighting
        if latest is not None:
            yield from self._silence(latest, None)
        frames.check_joined()
        if not seen:
            message = f"no message of {self._topic} says anything of '{entry.id}'"
            if not entry.each:
                raise InputError.at(self._topics.bag.name, message)
            warnings.append(warning(self._topics.bag.name, message))

    def _silence(self, latest: _Sighting, until: int | None) -> Iterator[Sample | Gone]:
        """While a tracker is silent, anyone may be there: one object of each class, of which nothing is known."""
        fresh = fresh_until(latest.t, self._max_age)
        if self._entry.each and fresh is not None and (until is None or fresh + 1 < until):
            unseen = {f"unseen {type} of {self._topic}": type for type in self._classes.values()}
            yield from (Sample(fresh + 1, latest.place, id, type, {}) for id, type in unseen.items())
            yield from (Gone(until, latest.place, id) for id in unseen if until is not None)

    def _on_topic(self, frames: Frames) -> Iterator[_Sighting]:
        entry = self._entry
        for t, _, logged, message in self._topics.arrivals([self._topic]):
            sighting = _Sighting(t, self._topics.bag.place(self._topic, logged))
            try:
                for index, element in elements(message, entry.each, entry.where):
                    if type := self._class_of(element):
                        self._see(sighting, filled(entry.id, element, index), type, element, message, frames)
            except Unreadable as error:
                raise InputError.at(sighting.place, *error.args) from error
            if entry.each or sighting.samples:
                yield sighting

    def _see(self, sighting: _Sighting, id: str, type: str, element: Any, message: Any, frames: Frames) -> None:
        if id in sighting.samples:
            hint = 'build the id from a field, as in id = "track{id}", or from the index, with {#}'
            raise Unreadable(f"one message has two objects with the id '{id}'", hint)
        standard, oldest = {}, None
        if pose := self._pose(element):
            pose, oldest, _ = frames.locate(pose, frame_of(element, message), sighting.t)
            standard = _planar(pose)
            sighting.fixes[id] = stamp_of(element) or stamp_of(message) or sighting.t * 1000, pose
        # A bare twist that is mapped for other values is often a command, and no measurement.
        measured = not self._entry.derive_speed and (pose or not self._entry.values or pose_in(element))
        if measured and (speed := speed_in(element)) is not None:
            standard["speed"] = speed
        if not standard and not self._entry.values:
            hint = "say where it is with 'pose' or 'each', or map its fields with 'values'"
            raise Unreadable("the message holds no pose", hint)
        self._add(sighting, id, type, self._values(type, standard, element), sighting.t if oldest is None else oldest)

    def _of_frame(self, frames: Frames) -> Iterator[_Sighting]:
        id, [type] = self._entry.id, self._classes.values()
        for (t, _, logged, _), (pose, oldest, stamp) in frames.follow(str(self._entry.frame).lstrip("/")):
            sighting = _Sighting(t, self._topics.bag.place(self._topic, logged), fixes={id: (stamp or t * 1000, pose)})
            self._add(sighting, id, type, self._values(type, _planar(pose), None), oldest)
            yield sighting

    def _values(self, type: str, standard: dict[str, float], element: Any) -> dict[str, Any]:
        values = {name: self._standard[type][name](value) for name, value in standard.items()}
        return values | {name: read(element) for name, read in self._readers[type].items()}

    def _add(self, sighting: _Sighting, id: str, type: str, values: dict[str, Any], born: int | None) -> None:
        """The values' age counts from `born`; without it, they never go stale."""
        fresh = None if born is None else fresh_until(born, self._max_age)
        sighting.samples[id] = Sample(sighting.t, sighting.place, id, type, values, fresh, self._number)

    def _with_speeds(self, sightings: Iterator[_Sighting]) -> Iterator[_Sighting]:
        """Each object's mean speed since its previous stamp; at its first, the one to its next."""
        bases: dict[str, tuple[int, Pose, float | None]] = {}
        unknown: list[_Sighting] = []  # held back while their stamps stay the same
        for sighting in sightings:
            known, bases = bases, {} if self._entry.each else dict(bases)
            for id, (stamp, pose) in sighting.fixes.items():
                before, origin, speed = known.get(id, (stamp, pose, None))
                if stamp != before:
                    speed = math.dist(pose.position, origin.position) / abs(stamp - before) * 1e9
                bases[id] = (stamp, pose, speed) if stamp != before else (before, origin, speed)
            for held in (*unknown, sighting):
                for id, sample in held.samples.items():
                    if sample.values.get("speed") is None:
                        speed = bases[id][2] if id in bases else None
                        sample.values["speed"] = None if speed is None else self._standard[sample.type]["speed"](speed)
            if len(unknown) > 100 or not any(bases[id][2] is None and id in known for id in bases):
                yield from unknown
                unknown = []
            unknown.append(sighting)
        yield from unknown

    def _pose(self, element: Any) -> Pose | None:
        path = self._entry.pose
        if path == "" or (path is None and "x" in self._entry.values):
            return None
        pose = pose_in(follow(element, path or ""))
        if pose is None and path:
            raise Unreadable(f"there is no pose or point at '{path}'")
        return pose

    def _class_of(self, element: Any) -> str:
        """The empty text for an element that the map leaves out."""
        source = self._entry.type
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
        targets = targets_of_class(self._specification, type)
        given = {name: source_of(source) for name, source in self._entry.values.items() if name in targets}
        self._readers[type] = {name: field_reader(source, targets[name]) for name, source in given.items()}
        self._standard[type] = {name: Converter(Source(name), targets[name], None) for name in BUILT_IN_ATTRIBUTES}
        return type


def _planar(pose: Pose) -> dict[str, float]:
    return {"x": pose.position[0], "y": pose.position[1], "heading": pose.heading}
