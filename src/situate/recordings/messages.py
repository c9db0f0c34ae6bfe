"""Follows the messages of one entry of `[[recording.messages]]` through a bag."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from situate.base.diagnostic import InputError, Place, suggest
from situate.model.specification import Specification
from situate.model.trace import Message
from situate.recordings.fields import elements, field_reader, filled
from situate.recordings.settings import MessageMapping, source_of
from situate.recordings.silence import SilenceWarnings
from situate.recordings.timeline import Sent, Unobserved
from situate.recordings.topics import Silences, Topics
from situate.recordings.values import Unreadable, targets_of_signal


class MessageReader:
    """Finds an entry's messages in ROS messages. Raises Unreadable for what does not fit."""

    def __init__(self, entry: MessageMapping, specification: Specification) -> None:
        self._entry = entry
        if entry.name not in specification.signals:
            raise Unreadable(f"unknown message '{entry.name}'", suggest(entry.name, specification.signals))
        targets = targets_of_signal(specification, entry.name)
        for name in entry.args:
            if name not in targets:
                raise Unreadable(f"'{entry.name}' has no parameter '{name}'", suggest(name, targets))
        if entry.on_change and not (entry.where or entry.each or targets):
            hint = "say which level sends it, as in where.data = true"
            raise Unreadable(f"'{entry.name}' has no parameter, so on_change sees nothing change", hint)
        given = {name: entry.args.get(name, name) for name in targets}
        self._ids = {name: text for name, text in given.items() if isinstance(text, str) and "{" in text}
        fields = [name for name in targets if name not in self._ids]
        self._readers = {name: field_reader(source_of(given[name]), targets[name]) for name in fields}

    def messages(self, content: Any) -> list[Message]:
        """With no time, so that they can be compared."""
        entry = self._entry
        messages = []
        for index, element in elements(content, entry.each, entry.where):
            args = {name: read(element) for name, read in self._readers.items()}
            args.update({name: filled(text, element, index) for name, text in self._ids.items()})
            sender, receiver = (end and filled(end, element, index) for end in (entry.sender, entry.receiver))
            messages.append(Message(0, entry.name, args, sender, receiver))
        return messages


class MessageTrack:
    def __init__(
        self, entry: MessageMapping, specification: Specification, topics: Topics, notes: SilenceWarnings
    ) -> None:
        self._entry = entry
        self._topics = topics
        self._notes = notes
        self._reader = MessageReader(entry, specification)

    def updates(self) -> Iterator[Sent | Unobserved]:
        """A topic whose every message is one of the trace's has nothing to say when it is idle, and loses nothing.

        One that also reports that there is nothing, such as a level or a list, may have missed messages while silent.
        """
        entry, topics = self._entry, self._topics
        topic = topics.bag.topic(entry.topic)
        if topic is None or not topics.bag.counts[topic]:
            return
        is_vouched = entry.log == "samples" or entry.max_age is not None
        log = "changes" if not is_vouched and self._only_switches(topic) else entry.log
        silences = Silences(topics, topic, log, entry.max_age, self._notes, may_stream=entry.on_change)
        reports_state = entry.on_change or is_vouched
        level: list[Message] = []  # what the topic said last
        place = Place(topics.bag.name)
        for t, _, logged, content in topics.arrivals(topic):
            place = topics.bag.place(topic, logged)
            messages = self._messages(content, place)
            reports_state = reports_state or not messages
            if reports_state:
                yield from self._unobserved(silences, t, place)
            silences.hear(t)
            for message in messages:
                if not entry.on_change or message not in level:
                    yield Sent(t, place, Message(t / 1e6, entry.name, message.args, message.sender, message.receiver))
            level = messages
        if reports_state:
            yield from self._unobserved(silences, topics.end, place)

    def _only_switches(self, topic: str) -> bool:
        """Whether it is a switch or a mode that never says the same twice in a row, and so speaks only on a change."""
        if self._entry.each:
            return False
        previous = None
        for logged, content in self._topics.bag.messages(topic):
            messages = self._messages(content, self._topics.bag.place(topic, logged))
            values = chain.from_iterable(message.args.values() for message in messages)
            if messages == previous or not all(isinstance(value, bool | str) for value in values):
                return False
            previous = messages
        return True

    def _unobserved(self, silences: Silences, until: int, place: Place) -> Iterator[Unobserved]:
        since = silences.before(until, f"a message '{self._entry.name}' may have been missed")
        if since is not None:
            yield Unobserved(since, place, self, (self._entry.name,))
            yield Unobserved(until, place, self, ())

    def _messages(self, content: Any, place: Place) -> list[Message]:
        try:
            return self._reader.messages(content)
        except Unreadable as error:
            raise InputError.at(place, *error.args) from error
