"""Reads a ROS recording as a trace, by merging what each entry of the mapping finds in it."""

import heapq
from collections.abc import Iterator
from pathlib import Path

from situate.model.diagnostic import Diagnostic, InputError, Place, suggest
from situate.model.specification import Specification
from situate.model.trace import Header, Message, Record
from situate.recordings.bag import Bag
from situate.recordings.reader import digest_of, header_for
from situate.recordings.settings import MessageMapping, RecordingSettings, source_of
from situate.recordings.timeline import Gone, Sample, Sent, Timeline, Update, Watched
from situate.recordings.topics import Topics, elements, field_reader, filled, topic_in
from situate.recordings.tracks import Tracks
from situate.recordings.values import Unreadable, class_named, targets_of_signal


class RosRecording:
    def __init__(self, path: Path, specification: Specification, settings: RecordingSettings) -> None:
        self.warnings: list[Diagnostic] = []
        self._path, self._specification, self._settings = path, specification, settings
        self._bag = Bag(path, [Path(file) for file in settings.definitions])
        self._timeline = Timeline()
        self._entries = [entry for entry in settings.objects if entry.topic or entry.frame]

    def records(self) -> Iterator[Record]:
        try:
            yield self._header()
            yield from self._timeline.records(self._updates(), round(self._settings.start * 1_000_000) or -(2**62))
        except Unreadable as error:
            message = f"in the [recording] of situate.toml: {error.args[0]}"
            raise InputError.at(self._path, message, *error.args[1:]) from error

    def place(self, index: int) -> Place:
        return self._timeline.place

    def digest(self) -> str:
        path = self._path
        return digest_of(*(sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]))

    def _header(self) -> Header:
        kinds = [entry.classes for entry in self._entries]
        recorded = {class_named(self._specification, kind) for own in kinds for kind in own or ()}
        recorded.update(name for entry in self._entries for name in entry.values)
        recorded.update(entry.name for entry in self._settings.messages)
        return header_for(self._specification, recorded, all_classes=None in kinds)

    def _updates(self) -> Iterator[Update]:
        bag, settings, entries = self._bag, self._settings, self._entries
        wanted = [topic_in(bag, entry.topic) if entry.topic else bag.topic("/tf") for entry in entries]
        wanted += [topic_in(bag, entry.topic, entry.optional) for entry in settings.messages]
        if not wanted:
            listed = ", ".join(topic for topic, count in sorted(bag.counts.items()) if count)
            hint = f"add [[recording.objects]] with topic, id and type to situate.toml; the topics are {listed}"
            raise InputError.at(self._path, "the project maps no topic to an object or a message", hint)
        if not (speaking := [topic for topic in wanted if topic and bag.counts[topic]]):
            raise InputError.at(self._path, "none of the mapped topics has a message")
        topics = Topics(bag, speaking, settings.time == "header")
        tracks = [Tracks(n, entry, self._specification, topics, settings.max_age) for n, entry in enumerate(entries)]
        # A tracker often reports in its own moving frame, so a single object's frame goes first.
        ordered = sorted(zip(entries, tracks, strict=True), key=lambda pair: pair[0].each is not None)
        world = (settings.frame or next(filter(None, (track.first_frame() for _, track in ordered)), "")).lstrip("/")
        if not world and any(entry.frame for entry in entries):
            raise Unreadable("an object that is a TF frame needs a fixed frame", 'set frame = "map" or the like')
        streams: list[Iterator[Update]] = [track.updates(world, self.warnings) for track in tracks]
        streams += [self._sent(entry, topics) for entry in settings.messages]
        last = 0
        for update in heapq.merge(*streams, key=lambda update: (update.t, not isinstance(update, Gone))):
            if isinstance(update, Sample) and not update.values and update.t > topics.end:
                continue  # a silence that would begin after the end
            yield update
            last = update.t
        yield Watched(max(last, topics.end), Place(bag.name))

    def _sent(self, entry: MessageMapping, topics: Topics) -> Iterator[Sent]:
        if entry.name not in (signals := self._specification.signals):
            raise Unreadable(f"unknown message '{entry.name}'", suggest(entry.name, signals))
        targets = targets_of_signal(self._specification, entry.name)
        for name in (name for name in entry.args if name not in targets):
            raise Unreadable(f"'{entry.name}' has no parameter '{name}'", suggest(name, targets))
        given = {name: entry.args.get(name, name) for name in targets}
        ids = {name: text for name, text in given.items() if isinstance(text, str) and "{" in text}
        readers = {name: field_reader(source_of(given[name]), targets[name]) for name in targets if name not in ids}
        topic = self._bag.topic(entry.topic)
        for t, _, logged, message in topics.arrivals([topic] if topic else []):
            place = self._bag.place(entry.topic, logged)
            try:
                for index, element in elements(message, entry.each, entry.where):
                    args = {name: read(element) for name, read in readers.items()}
                    args.update({name: filled(text, element, index) for name, text in ids.items()})
                    ends = (end and filled(end, element, index) for end in (entry.sender, entry.receiver))
                    yield Sent(t, place, Message(t / 1e6, entry.name, args, *ends))
            except Unreadable as error:
                raise InputError.at(place, *error.args) from error
