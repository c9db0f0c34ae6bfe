"""Reads a ROS recording as a trace, by merging what each entry of the mapping finds in it.

Each entry gives a stream of updates in order of time: `tracks` for objects, and `messages` for messages. `topics` puts
them on one clock, and `frames` into one frame. The merged stream goes through a `Timeline`, as a CSV file's does.
"""

import heapq
from collections.abc import Iterator
from contextlib import closing
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path

from situate.base.diagnostic import Diagnostic, InputError, Place, warning
from situate.model.specification import Specification
from situate.model.trace import Header, Record, microseconds
from situate.recordings.bag import Bag
from situate.recordings.frames import Frames, TfFrame
from situate.recordings.messages import MessageTrack
from situate.recordings.pieces import digest_of_bag, pieces_of
from situate.recordings.recording import header_for
from situate.recordings.saved_run import TRACE_TOPIC
from situate.recordings.settings import RecordingSettings
from situate.recordings.silence import SilenceWarnings, SilenceWatch
from situate.recordings.timeline import Gone, RecordingEnd, Timeline, Unobserved, Update
from situate.recordings.topics import Topics, topic_in
from situate.recordings.tracks import Tracks
from situate.recordings.transforms import Transforms, is_tf_topic
from situate.recordings.values import Unreadable, class_named


class RosRecording:
    def __init__(self, path: Path, specification: Specification, settings: RecordingSettings) -> None:
        self.warnings: list[Diagnostic] = []
        self._path = path
        self._specification = specification
        self._settings = settings
        self._pieces = pieces_of(path)
        self._timeline = Timeline(specification)
        self._notes = SilenceWarnings(str(path), self.warnings)
        self._entries = [entry for entry in settings.objects if entry.topic or entry.frame]

    def records(self) -> Iterator[Record]:
        settings = self._settings
        mapped = {entry.topic.strip("/") for entry in self._entries if entry.topic}
        mapped.update(entry.topic.strip("/") for entry in settings.messages)

        def is_wanted(topic: str) -> bool:
            return topic.strip("/") in mapped or topic.strip("/") == "clock" or is_tf_topic(topic)

        bag = Bag(self._path, self._pieces, [Path(file) for file in settings.definitions], is_wanted)
        with closing(bag.database):
            bag.load()
            if TRACE_TOPIC in bag.types:  # behind other messages, so that the bag was taken for a robot's own
                message = "the bag holds a simulated run among other messages"
                raise InputError.at(self._path, message, "judge each of them from a bag of its own")
            self._warn_of(bag)
            try:
                yield self._header(self._misspelt(bag, mapped))
                topics = self._topics(bag)
                names = dict.fromkeys(entry.name for entry in settings.messages)
                watch: SilenceWatch[Place] = SilenceWatch(self._notes, names, topics.is_pause, topics.stall_after)
                start = microseconds(settings.start) or None
                yield from self._timeline.records(self._updates(topics), watch, start)
            except Unreadable as error:
                message = f"in the [recording] of situate.toml: {error.args[0]}"
                raise InputError.at(self._path, message, *error.args[1:]) from error

    def place(self, index: int) -> Place:
        return self._timeline.place

    def digest(self) -> str:
        return digest_of_bag(self._path, self._pieces)

    def _warn_of(self, bag: Bag) -> None:
        self.warnings += bag.warnings
        files = self._pieces.files
        if len(files) > 1 and not self._path.is_dir():
            message = f"{files[0].name} to {files[-1].name} are the pieces of a split bag, and are judged as one run"
            self.warnings.append(warning(self._path, message))
        if bag.stalls:
            start, stop = max(bag.stalls, key=lambda stall: stall[1] - stall[0])
            when = f"{(stop - start) / 1e9:.1f} s, {(start - bag.start) / 1e9:.1f} s into the log"
            hint = "max_age sets the longest gap that you accept"
            self.warnings.append(warning(self._path, f"the recorder stalled for {when}; values hold meanwhile", hint))

    def _misspelt(self, bag: Bag, mapped: set[str]) -> set[str]:
        """The messages whose optional topic is absent, while the bag has another that may be meant."""
        others = [topic.strip("/") for topic in bag.types if topic.strip("/") not in mapped]
        names = set()
        for entry in self._settings.messages:
            topic = entry.topic.strip("/")
            if not entry.optional or bag.topic(topic):
                continue
            like = get_close_matches(topic, others, cutoff=0.88) or [one for one in others if one.endswith(f"/{topic}")]
            if like:
                names.add(entry.name)
                message = f"the recording has no topic '{entry.topic}', so '{entry.name}' counts as not recorded"
                self.warnings.append(warning(self._path, message, f"did you mean '/{like[0]}'?"))
        return names

    def _header(self, misspelt: set[str]) -> Header:
        kinds = [entry.classes for entry in self._entries]
        recorded: set[str] = set()  # the classes, attributes, references and messages that the mapping can give
        for entry in self._entries:
            recorded.update(class_named(self._specification, kind) for kind in entry.classes or ())
            recorded.update(entry.values)
        recorded.update(entry.name for entry in self._settings.messages)
        return header_for(self._specification, recorded - misspelt, all_classes=None in kinds)

    def _topics(self, bag: Bag) -> Topics:
        wanted = [topic_in(bag, entry.topic) for entry in self._entries if entry.topic]
        wanted += [topic_in(bag, entry.topic, entry.optional) for entry in self._settings.messages]
        if any(entry.frame for entry in self._entries):
            trees = [topic for topic in bag.types if is_tf_topic(topic) and bag.counts[topic]]
            moving = [topic for topic in trees if not topic.endswith("_static")]
            wanted += moving or trees or [None]  # None is a topic that the mapping needs and the bag lacks
        if not wanted:
            listed = ", ".join(topic for topic, count in sorted(bag.counts.items()) if count)
            hint = f"add [[recording.objects]] with topic, id and type to situate.toml; the topics are {listed}"
            raise InputError.at(self._path, "the project maps no topic to an object or a message", hint)
        speaking = [topic for topic in wanted if topic and bag.counts[topic]]
        if not speaking:
            raise InputError.at(self._path, "none of the mapped topics has a message")
        return Topics(bag, speaking, self._settings.time)

    def _updates(self, topics: Topics) -> Iterator[Update]:
        settings, specification = self._settings, self._specification
        tracks = [
            Tracks(number, entry, specification, topics, settings, self._notes)
            for number, entry in enumerate(self._entries)
        ]
        world = self._world(tracks)
        transforms = cache(partial(Transforms, topics.bag))
        streams: list[Iterator[Update]] = []
        for track in tracks:
            frames = Frames(topics, transforms, world, track.namespace, settings.odometry_frame, track.heeds_silence)
            streams.append(track.updates(frames, self.warnings))
        streams += [MessageTrack(entry, specification, topics, self._notes).updates() for entry in settings.messages]
        last = None
        place = Place(topics.bag.name)
        # At one instant, those that leave go first, as another entry may take their id over.
        for update in heapq.merge(*streams, key=lambda update: (update.t, not isinstance(update, Gone))):
            yield update
            last = update.t
        if last is None:
            yield Unobserved(0, place, self, ())  # nothing happened, but the trace shows that it was watched
        yield RecordingEnd(max(last or 0, topics.end), place, topics.bag.is_cut)

    def _world(self, tracks: list[Tracks]) -> TfFrame:
        """The fixed frame, as the first object's tree names it."""
        # A tracker often reports in its own moving frame, so a single object's frame goes first.
        ordered = sorted(tracks, key=lambda track: track.entry.each is not None)
        for track in ordered:
            name = track.first_frame()
            if name or (track.entry.frame and self._settings.frame):
                return TfFrame((self._settings.frame or name).lstrip("/"), track.namespace)
        if not self._settings.frame and any(track.entry.frame for track in tracks):
            raise Unreadable("an object that is a TF frame needs a fixed frame", 'set frame = "map" or the like')
        return TfFrame((self._settings.frame or "").lstrip("/"), "")
