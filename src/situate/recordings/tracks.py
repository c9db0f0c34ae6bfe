"""Follows the objects of one entry of `[[recording.objects]]` through a bag."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from situate.model.diagnostic import InputError, Place, suggest
from situate.model.specification import Specification
from situate.recordings.bag import follow
from situate.recordings.frames import Edge, Frames, Pose, along, pose_in, speed_in
from situate.recordings.settings import ObjectMapping, Source, source_of
from situate.recordings.timeline import Gone, Sample, fresh_until
from situate.recordings.topics import Arrival, Topics, content_of, elements, field_reader, filled, stamp_of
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
        self.topic = topics.bag.topic(entry.topic or "/tf") or "/tf"
        self._frames = Frames()
        self._transforms: Iterator[Arrival] | None = None  # opened only if a pose needs them
        self._next: Arrival | None = None
        self._unjoined: dict[str, bool] = {}  # for each frame met: no transform has led to the world's yet
        self._readers: dict[str, dict[str, Callable[[Any], Any]]] = {}
        self._standard: dict[str, dict[str, Converter]] = {}
        kinds = [entry.type] if isinstance(entry.type, str) else (entry.type.map or {}).values()
        self._classes = {str(kind): self._prepare(str(kind)) for kind in kinds if kind != ""}
        for name in entry.values if self._classes else ():
            known = [known for type in self._classes.values() for known in targets_of_class(specification, type)]
            if name not in known:
                raise Unreadable(f"unknown attribute '{name}'", suggest(name, known))

    def first_frame(self) -> str:
        """The frame in which the first message gives its pose, or the empty text."""
        for _, message in self._topics.bag.messages([self.topic] if self._entry.topic else []):
            for _, element in elements(message, self._entry.each, self._entry.where):
                return _frame_of(element, message) if self._pose(element) else ""
        return ""

    def updates(self, world: str) -> Iterator[Sample | Gone]:
        entry = self._entry
        sightings = self._on_topic(world) if entry.topic else self._of_frame(str(entry.frame).lstrip("/"), world)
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
        for frame in (frame for frame, unjoined in self._unjoined.items() if unjoined):
            known = {name for edge in self._frames.edges.values() for name in (edge.child, edge.parent)}
            hint = suggest(world if frame in known else frame, known) if not {frame, world} <= known else ""
            raise InputError.at(self._topics.bag.name, f"no transform joins the frames '{frame}' and '{world}'", hint)
        if not seen and not entry.each:
            raise InputError.at(self._topics.bag.name, f"no message of {self.topic} says anything of '{entry.id}'")

    def _silence(self, latest: _Sighting, until: int | None) -> Iterator[Sample | Gone]:
        """While a tracker is silent, anyone may be there: one object of each class, of which nothing is known."""
        fresh = fresh_until(latest.t, self._max_age)
        if self._entry.each and fresh is not None and (until is None or fresh + 1 < until):
            unseen = {f"unseen {type} of {self.topic}": type for type in self._classes.values()}
            yield from (Sample(fresh + 1, latest.place, id, type, {}) for id, type in unseen.items())
            yield from (Gone(until, latest.place, id) for id in unseen if until is not None)

    def _on_topic(self, world: str) -> Iterator[_Sighting]:
        entry = self._entry
        for t, _, logged, message in self._topics.arrivals([self.topic]):
            sighting = _Sighting(t, self._topics.bag.place(self.topic, logged))
            try:
                for index, element in elements(message, entry.each, entry.where):
                    if type := self._class_of(element):
                        self._see(sighting, filled(entry.id, element, index), type, element, message, world)
            except Unreadable as error:
                raise InputError.at(sighting.place, *error.args) from error
            if entry.each or sighting.samples:
                yield sighting

    def _see(self, sighting: _Sighting, id: str, type: str, element: Any, message: Any, world: str) -> None:
        if id in sighting.samples:
            hint = 'build the id from a field, as in id = "track{id}", or from the index, with {#}'
            raise Unreadable(f"one message has two objects with the id '{id}'", hint)
        standard, oldest = {}, sighting.t
        if pose := self._pose(element):
            if (frame := _frame_of(element, message)) and world and frame != world:
                pose, edges = self._in_world(pose, frame, world, sighting.t)
                oldest = min([oldest, *(edge.t for edge in edges if edge.t is not None)])
            standard = _planar(pose)
            sighting.fixes[id] = stamp_of(element) or stamp_of(message) or sighting.t * 1000, pose
        # A bare twist that is mapped for other values is often a command, and no measurement.
        measured = not self._entry.derive_speed and (pose or not self._entry.values or pose_in(element))
        if measured and (speed := speed_in(element)) is not None:
            standard["speed"] = speed
        if not standard and not self._entry.values:
            raise Unreadable(
                "the message holds no pose", "say where it is with 'pose' or 'each', or map its fields with 'values'"
            )
        sighting.samples[id] = self._sample(sighting, id, type, standard, element, oldest)

    def _sample(
        self, at: _Sighting, id: str, type: str, standard: dict[str, float], element: Any, oldest: int
    ) -> Sample:
        values = {name: self._standard[type][name](value) for name, value in standard.items()}
        values.update({name: read(element) for name, read in self._readers[type].items()})
        return Sample(at.t, at.place, id, type, values, fresh_until(oldest, self._max_age), self._number)

    def _of_frame(self, frame: str, world: str) -> Iterator[_Sighting]:
        [type] = self._classes.values()
        self._load_static()
        self._unjoined[frame] = True
        arrivals = self._topics.arrivals(self._topics.transforms)
        if (way := self._frames.way(frame, world)) is not None:
            arrivals = iter([Arrival(0, 0, self._topics.bag.start, None)])
        for t, _, logged, transform in arrivals:
            edge = transform and self._frames.add(transform, t, stamp_of(transform))
            if (way := self._frames.way(frame, world)) is None:
                continue
            moving = [link for link in (*way[0], *way[1]) if link.t is not None]
            if edge is None or any(link is edge for link in moving):
                self._unjoined[frame], id, pose = False, self._entry.id, along(*way, Pose())
                sighting = _Sighting(t, self._topics.bag.place(self.topic, logged))
                sample = self._sample(
                    sighting, id, type, _planar(pose), None, min((m.t or 0 for m in moving), default=t)
                )
                sample.fresh_until = sample.fresh_until if moving else None
                sighting.samples[id], sighting.fixes[id] = sample, (moving[0].stamp or t * 1000 if moving else 0, pose)
                yield sighting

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

    def _in_world(self, pose: Pose, frame: str, world: str, t: int) -> tuple[Pose, list[Edge]]:
        if self._transforms is None:
            self._load_static()
            self._transforms = self._topics.arrivals(self._topics.transforms)
            self._next = next(self._transforms, None)
        while self._next is not None and self._next.t <= t:
            self._frames.add(self._next.message, self._next.t, 0)
            self._next = next(self._transforms, None)
        way = self._frames.way(frame, world)
        self._unjoined[frame] = self._unjoined.get(frame, True) and way is None
        return (along(*way, pose), [*way[0], *way[1]]) if way else (Pose((math.nan,) * 3, (math.nan,) * 4), [])

    def _load_static(self) -> None:
        bag = self._topics.bag
        for _, message in bag.messages([topic for topic in bag.types if topic.strip("/") == "tf_static"]):
            for transform in message.transforms:
                self._frames.add(transform, None, 0)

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
        self._standard[type] = {
            name: Converter(Source(name), targets[name], None) for name in ("x", "y", "heading", "speed")
        }
        return type


def _planar(pose: Pose) -> dict[str, float]:
    return {"x": pose.position[0], "y": pose.position[1], "heading": pose.heading}


def _frame_of(element: Any, message: Any) -> str:
    frames = (getattr(getattr(node, "header", None), "frame_id", "") for node in (element, message))
    return next(filter(None, frames), "").lstrip("/")
