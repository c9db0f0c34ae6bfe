"""Turns samples of objects into a trace's records: who is present, which links hold, and what is missing.

A sample says how things stand, and a trace says what changed. So the timeline keeps the present objects, their values
and their links, and gives the differences. A link holds only while both of its ends are present.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from situate.base.diagnostic import InputError, Place
from situate.model.expression import BUILT_IN_ATTRIBUTES
from situate.model.specification import Specification
from situate.model.trace import (
    Appeared,
    Changed,
    Disappeared,
    End,
    Header,
    LinkBroken,
    LinkMade,
    Message,
    Record,
    Unrecorded,
)
from situate.recordings.motion_angles import MotionAngles, reads_motion_angles
from situate.recordings.silence import SilenceWatch, SourcePolicy, unrecorded

_BATCH = 500  # records between two looks at all sources


class Sample(Struct, gc=False):
    """What one source says of an object. Times are in microseconds."""

    t: int
    place: Place
    id: str
    type: str
    values: dict[str, Any]  # None is missing data; a reference has the tuple of its targets
    source: int = 0
    policy: SourcePolicy = SourcePolicy()
    way: float | None = None  # see Changed


class Gone(Struct, gc=False):
    t: int
    place: Place
    id: str


class Sent(Struct, gc=False):
    t: int
    place: Place
    message: Message


class Unobserved(Struct, gc=False):
    """From now on, one cause hides these messages, links or classes."""

    t: int
    place: Place
    cause: object
    names: tuple[str, ...]


class RecordingEnd(Struct, gc=False):
    """The recording ends here, or breaks off."""

    t: int
    place: Place
    is_cut: bool = False


Update = Sample | Gone | Sent | Unobserved | RecordingEnd


class Timeline:
    def __init__(self, specification: Specification) -> None:
        site = specification.site
        self._angles = MotionAngles() if reads_motion_angles(specification) else None
        self._fixed = {item.id for item in site.objects} if site else set()  # there with or without a sample
        self.place = Place()  # of the latest record
        self._causes: dict[object, tuple[str, ...]] = {}
        self._ending = RecordingEnd(0, Place())
        self._types: dict[str, str] = {}  # of the present objects
        self._held: dict[str, dict[str, Sample]] = {}  # by object and attribute, the sample that gave the value
        self._stated: dict[tuple[str, str], tuple[str, ...]] = {}  # by object and reference
        self._links: dict[tuple[str, str, str], None] = {}
        self._unmet: dict[str, Place | None] = {}  # targets of links; None once the object has been seen

    def records(self, updates: Iterable[Update], watch: SilenceWatch[Place], start: int | None) -> Iterator[Record]:
        """`updates` are in order of time. Those before `start` only make the context of the first instant."""
        first = -math.inf if start is None else start / 1e6
        skipped: Unrecorded | None = None
        for record, place in self._watched(updates, watch):
            self.place = place
            if self._angles:
                record = self._angles.added_to(record)
            if isinstance(record, Appeared | Changed) and isinstance(speed := record.values.get("speed"), int | float):
                # Vehicles log a signed speed, and one that reverses must not slip under a limit.
                record.values["speed"] = abs(speed)
            assert not isinstance(record, Header)
            if record.t < first:
                if isinstance(record, End):
                    raise InputError.at(self.place, "the recording ends before recording.start")
                if isinstance(record, Unrecorded):
                    skipped = record
                elif isinstance(record, Changed):
                    yield Changed(first, record.id, record.values)
                elif not isinstance(record, Message):
                    yield replace(record, t=first)
                continue
            if skipped and skipped.names:
                yield Unrecorded(first, skipped.names)
            skipped = None
            if not isinstance(record, End) or not self._ending.is_cut:
                yield record

    def _watched(self, updates: Iterable[Update], watch: SilenceWatch[Place]) -> Iterator[tuple[Record, Place]]:
        now = None
        for number, update in enumerate(updates, 1):
            if now is not None and update.t > now and (self._stated or self._links):
                for record in self._relink(now / 1e6):
                    watch.take(record, update.place, SourcePolicy())
            now = update.t
            for record in self._records_of(update):
                watch.take(record, update.place, update.policy if isinstance(update, Sample) else SourcePolicy())
            if number % _BATCH == 0:
                yield from zip(*watch.release(), strict=True)
        yield from zip(*watch.release(is_last=True), strict=True)

    def _records_of(self, update: Update) -> Iterator[Record]:
        t = update.t / 1e6
        match update:
            case Sample():
                yield from self._sampled(update, t)
            case Gone():
                yield from self._gone(update.id, t)
            case Sent():
                yield update.message
            case Unobserved():
                self._causes[update.cause] = update.names
                yield unrecorded(t, self._causes.values())
            case RecordingEnd():
                self._ending = update
                yield from self._relink(t)
                for id, place in self._unmet.items():
                    if place is not None and not update.is_cut:
                        raise InputError.at(place, f"a link leads to '{id}', which is never present with it")
                yield End(t)

    def _sampled(self, sample: Sample, t: float) -> Iterator[Record]:
        id = sample.id
        if self._types.get(id, sample.type) != sample.type:
            yield from self._gone(id, t)
        held = self._held.setdefault(id, {})
        values = {}
        for name, value in sample.values.items():
            if isinstance(value, tuple):
                self._stated[id, name] = value
                self._unmet.update({target: sample.place for target in value if target not in self._unmet})
            elif name in held and held[name].source != sample.source:
                hint = 'give them different ids, such as id = "front{id}", or take the value from one of them only'
                raise InputError.at(sample.place, f"two entries of recording.objects give '{name}' of '{id}'", hint)
            elif value is not None:
                values[name] = value
                held[name] = sample
            elif held.pop(name, None):
                values[name] = None
        if id in self._types:
            yield Changed(t, id, values, sample.way)
        else:
            self._types[id] = sample.type
            yield Appeared(t, id, sample.type, values)

    def _gone(self, id: str, t: float) -> Iterator[Record]:
        if id in self._fixed and id in self._types:  # it stays where it is, and only the news of it end
            held, self._held[id] = self._held[id], {}
            yield Changed(t, id, {name: None for name in held if name not in BUILT_IN_ATTRIBUTES})
        elif self._types.pop(id, None):
            del self._held[id]
            self._stated = {key: targets for key, targets in self._stated.items() if key[0] != id}
            self._links = {link: None for link in self._links if id not in (link[0], link[2])}
            yield Disappeared(t, id)

    def _relink(self, t: float) -> Iterator[Record]:
        """Waits for the instant's end, as a link's target may appear in a later row of it."""
        live: dict[tuple[str, str, str], None] = {}  # a set that keeps its order
        for (source, reference), targets in self._stated.items():
            for target in targets:
                if target in self._types or target in self._fixed:
                    live[source, reference, target] = None
        yield from (LinkBroken(t, *link) for link in self._links if link not in live)
        yield from (LinkMade(t, *link) for link in live if link not in self._links)
        self._unmet.update({target: None for _, _, target in live})
        self._links = live
