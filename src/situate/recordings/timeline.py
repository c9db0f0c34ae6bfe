"""Turns samples of objects into a trace's records: who is present, which links hold, and which values went stale."""

import heapq
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from situate.model.diagnostic import InputError, Place
from situate.model.trace import Appeared, Changed, Disappeared, End, LinkBroken, LinkMade, Message, Record


class Sample(Struct, gc=False):
    """What one source says of an object. Times are in microseconds."""

    t: int
    place: Place
    id: str
    type: str
    values: dict[str, Any]  # None is missing data; a reference has the tuple of its targets
    fresh_until: int | None = None
    source: int = 0


class Gone(Struct, gc=False):
    t: int
    place: Place
    id: str


class Sent(Struct, gc=False):
    t: int
    place: Place
    message: Message


class Watched(Struct, gc=False):
    """The recording ends here."""

    t: int
    place: Place


Update = Sample | Gone | Sent | Watched


def fresh_until(t: int, max_age: float | None) -> int | None:
    return None if max_age is None else t + round(max_age * 1_000_000)


class Timeline:
    def __init__(self) -> None:
        self.place = Place()  # of the latest record
        self._types: dict[str, str] = {}  # of the present objects
        self._held: dict[str, dict[str, Sample]] = {}  # by object and attribute, the sample that gave the value
        self._expiries: list[tuple[int, str]] = []
        self._stated: dict[tuple[str, str], tuple[str, ...]] = {}  # by object and reference
        self._links: dict[tuple[str, str, str], None] = {}
        self._unmet: dict[str, Place | None] = {}  # targets of links; None once the object has been seen

    def records(self, updates: Iterable[Update], start: int) -> Iterator[Record]:
        """`updates` are in order of time. Those before `start` only make the context of the first instant."""
        now = start
        for update in updates:
            if update.t > now and (self._stated or self._links):
                yield from self._relink(now / 1e6)
            now = max(update.t, start)
            # At the very time of an update, that update may still renew the value.
            while self._expiries and self._expiries[0][0] < now + isinstance(update, Watched):
                yield from self._expire(*heapq.heappop(self._expiries), start)
            self.place = update.place
            match update:
                case Sample():
                    yield from self._sampled(update, now / 1e6)
                case Gone():
                    yield from self._gone(update.id, now / 1e6)
                case Sent() if update.t >= start:
                    yield update.message
                case Watched():
                    if update.t < start:
                        raise InputError.at(update.place, "the recording ends before recording.start")
                    yield from self._relink(now / 1e6)
                    for id, place in self._unmet.items():
                        if place is not None:
                            raise InputError.at(place, f"a link leads to '{id}', which is never present with it")
                    yield End(now / 1e6)

    def _sampled(self, sample: Sample, t: float) -> Iterator[Record]:
        id = sample.id
        if self._types.get(id, sample.type) != sample.type:
            yield from self._gone(id, t)
        held, values = self._held.setdefault(id, {}), {}
        for name, value in sample.values.items():
            if isinstance(value, tuple):
                self._stated[id, name] = value
                self._unmet.update({target: sample.place for target in value if target not in self._unmet})
            elif name in held and held[name].source != sample.source:
                hint = 'give them different ids, such as id = "front{id}", or take the value from one of them only'
                raise InputError.at(sample.place, f"two entries of recording.objects give '{name}' of '{id}'", hint)
            elif value is not None and (sample.fresh_until is None or sample.fresh_until >= sample.t):
                # Vehicles log a signed speed, and one that reverses must not slip under a limit.
                held[name], values[name] = sample, abs(value) if name == "speed" else value
            elif held.pop(name, None):
                values[name] = None
        if sample.fresh_until is not None and sample.fresh_until >= sample.t:
            heapq.heappush(self._expiries, (sample.fresh_until + 1, id))
        if id in self._types:
            yield Changed(t, id, values)
        else:
            self._types[id] = sample.type
            yield Appeared(t, id, sample.type, values)

    def _gone(self, id: str, t: float) -> Iterator[Record]:
        if self._types.pop(id, None):
            del self._held[id]
            self._stated = {key: targets for key, targets in self._stated.items() if key[0] != id}
            self._links = {link: None for link in self._links if id not in (link[0], link[2])}
            yield Disappeared(t, id)

    def _expire(self, t: int, id: str, start: int) -> Iterator[Record]:
        held = self._held.get(id, {})
        if stale := [name for name, by in held.items() if by.fresh_until is not None and by.fresh_until < t]:
            for name in stale:
                del held[name]
            yield Changed(max(t, start) / 1e6, id, dict.fromkeys(stale))

    def _relink(self, t: float) -> Iterator[Record]:
        """Waits for the instant's end, as a link's target may appear in a later row of it."""
        live = {(*key, to): None for key, targets in self._stated.items() for to in targets if to in self._types}
        yield from (LinkBroken(t, *link) for link in self._links if link not in live)
        yield from (LinkMade(t, *link) for link in live if link not in self._links)
        self._unmet.update({target: None for _, _, target in live})
        self._links = live
