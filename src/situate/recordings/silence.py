"""Turns the silence of a regular source into missing data, in the records of any format.

A source is a set of attributes of one object that have always been written together; a record that gives only some of
them splits it. Each source learns its rhythm. A gap beyond its limit shows only when the limit has passed, but the
values are unknown from when the next sample was due. So while any source is overdue, later records are held back:
nothing is released that a `null` might have to go before. Memory follows the present objects and the records within one
limit, and a record costs a constant time.
"""

import heapq
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Generic, NamedTuple, TypeVar

from situate.base.diagnostic import Diagnostic, warning
from situate.model.trace import Appeared, Changed, Disappeared, Header, Message, Record, Unrecorded
from situate.recordings.rhythm import FEWEST, SHORTEST_SILENCE, Rhythm
from situate.recordings.settings import Log

HELD_LIMIT = 100_000  # records; beyond it, a silence counts from the last one that had to be released
_WARNINGS_LIMIT = 5  # the oracle names each value that a requirement then lacks
_SHAPES_LIMIT = 64  # of one object: the lists of attributes whose sources are remembered
_MOTION = frozenset({"x", "y", "speed"})
HINT = 'if it only reports changes, set log = "changes" in [recording] or its entry; or allow longer gaps with max_age'

Origin = TypeVar("Origin")
"""Where a record came from, in its reader's own terms."""


class SourcePolicy(NamedTuple):
    """What is known of a source before it speaks."""

    log: Log | None = None
    max_age: float | None = None
    must_repeat: bool = False  # it is a log of changes until it repeats a value
    links: tuple[str, ...] = ()  # the object properties that it also gives


@dataclass(eq=False, slots=True)
class _WatchedSource:
    id: str
    names: list[str]
    policy: SourcePolicy
    rhythm: Rhythm
    is_sampled: bool
    last: float = -math.inf
    limit: float = math.inf  # as it is enforced
    on_time: float = 0.0  # a gap up to this is no silence, now or in hindsight
    is_silent: bool = False
    samples: int = 0  # before it was known as regular
    unnoticed: tuple[float, float] = (0.0, 0.0)  # length and start of its longest gap before it was known as regular

    @property
    def is_proven(self) -> bool:
        """Whether it is known as regular."""
        return self.limit < math.inf and self.samples >= FEWEST

    @property
    def due(self) -> float:
        """From when its values are missing, if it stays silent."""
        wait = self.rhythm.period if self.policy.max_age is None else self.policy.max_age + 1e-6
        return round(self.last + wait, 6)


@dataclass(slots=True)
class _Object:
    values: dict[str, Any] = field(default_factory=dict)
    sources: list[_WatchedSource] = field(default_factory=list)
    shapes: dict[tuple[str, ...], list[_WatchedSource]] = field(default_factory=dict)  # by a record's attributes
    sole_sources: dict[tuple[str, ...], _WatchedSource] = field(default_factory=dict)  # of those, if past its start


class _Unobserved(NamedTuple):
    """From `t`, one cause hides these names."""

    t: float
    cause: object
    names: tuple[str, ...]


class SilenceWarnings:
    """Tells of the first silence of each source."""

    def __init__(self, file: str, warnings: list[Diagnostic], hint: str = HINT) -> None:
        self._file = file
        self._warnings = warnings
        self._hint = hint
        self._told: set[str] = set()

    def silence(self, source: str, since: float, consequence: str) -> None:
        if source not in self._told and len(self._told) < _WARNINGS_LIMIT:
            self._told.add(source)
            message = f"{source} is silent after {round(since, 6):.15g} s, so {consequence}"
            self._warnings.append(warning(self._file, message, self._hint))


class SilenceWatch(Generic[Origin]):
    """Give it the records with `take` or `take_all`, and pass on what `release` returns.

    `everything` is what a pause of the whole log hides. `is_pause` may deny that a stretch with no record was one, and
    `excuse` gives the seconds by which a gap from that time on may exceed its limit.
    """

    def __init__(
        self,
        notes: SilenceWarnings,
        everything: Iterable[str],
        is_pause: Callable[[float, float], bool] = lambda start, stop: True,
        excuse: Callable[[float], float] = lambda since: 0.0,
    ) -> None:
        self._notes = notes
        self._everything = tuple(everything)
        self._is_pause = is_pause
        self._excuse = excuse
        self._objects: dict[str, _Object] = {}
        self._watched: dict[_WatchedSource, None] = {}  # the sources that have a limit, and are not silent
        self._held: list[Record] = []
        self._origins: list[Origin] = []  # of those
        self._added: list[tuple[float, int, Changed | _Unobserved]] = []  # a heap
        self._numbers = count()
        self._hidden: dict[object, tuple[str, ...]] = {}  # by cause, as of the records released
        self._has_unrecorded = False  # among the held records
        # For each message: when it last came, and how long after the one before.
        self._messages: dict[str, tuple[float, float]] = dict.fromkeys(self._everything, (-math.inf, 0.0))
        self._now = self._released = -math.inf

    @property
    def is_idle(self) -> bool:
        """Whether messages may go past it."""
        return not (self._watched or self._held or self._added)

    def take(self, record: Record, origin: Origin, policy: SourcePolicy) -> None:
        """`policy` is that of the record's values, if it has any."""
        self._held.append(self._noted(record, policy))
        self._origins.append(origin)

    def take_all(
        self, records: Iterable[Record], origins: Iterable[Origin], policy_of: Callable[[Record], SourcePolicy]
    ) -> None:
        """Like `take` for each, at less cost. All the records of one object must have the same policy."""
        objects, hold = self._objects, self._held.append
        for record in records:
            # Nearly every record is the next sample of one source, on time. It only moves that source's rhythm.
            if type(record) is Changed and record.id in objects:
                known, values, t = objects[record.id], record.values, record.t
                source = known.sole_sources.get(tuple(values))
                if source and t - source.last <= source.on_time and t - self._now <= SHORTEST_SILENCE:
                    if source.is_sampled:
                        self._now = source.last = t
                        source.rhythm.beat(t)
                        hold(record if source.limit == source.rhythm.limit or self._enforce(source) else _unset(record))
                        continue
                    if values.items().isdisjoint(known.values.items()):  # it has still repeated no value
                        self._now = source.last = t
                        source.rhythm.beat(t)
                        known.values.update(values)
                        hold(record)
                        continue
            hold(self._noted(record, policy_of(record)))
        self._origins += origins

    def _noted(self, record: Record, policy: SourcePolicy) -> Record:
        """Returns the record to pass on."""
        if not isinstance(record, Header):
            if record.t - self._now > SHORTEST_SILENCE and self._watched:
                self._check_pause(record)
            self._now = record.t
        if type(record) is Changed:
            if record.id in self._objects and not self._hear(record, policy):
                return _unset(record)
        elif type(record) is Message:
            before = self._messages.get(record.name)
            if before and record.t > before[0]:
                self._messages[record.name] = record.t, record.t - before[0]
        elif type(record) is Appeared:
            self._forget(record.id)
            self._objects[record.id] = _Object()
            self._hear(record, policy)
        elif type(record) is Disappeared:
            self._forget(record.id)
        elif type(record) is Unrecorded:
            self._has_unrecorded = True
        return record

    def release(self, is_last: bool = False) -> tuple[list[Record], list[Origin]]:
        """The records that are certain by now, with those that silences add. An added one has the next one's origin."""
        horizon = math.inf  # the earliest time from which a silence may yet turn out to count
        for source in list(self._watched):
            self._check(source)
            if not source.is_silent:
                horizon = min(horizon, source.due)
        certain = len(self._held)
        if not is_last and certain <= HELD_LIMIT:
            while certain and _time(self._held[certain - 1]) >= horizon:
                certain -= 1
        released, self._held = self._held[:certain], self._held[certain:]
        origins, self._origins = self._origins[:certain], self._origins[certain:]
        if self._added or self._has_unrecorded:
            released, origins = self._merged(released, origins)
            self._has_unrecorded = any(type(record) is Unrecorded for record in self._held)
        if released:
            self._released = _time(released[-1])
        return released, origins

    def _hear(self, record: Appeared | Changed, policy: SourcePolicy) -> bool:
        """False if the source turns out to be regular, and has had a silence that is past recall.

        This one sample is then given up as missing in its stead, so that the silence does not go unheeded.
        """
        if policy.log == "changes":
            return True
        known = self._objects[record.id]
        t = record.t
        is_sound = True
        names = (*record.values, *policy.links)
        sources = known.shapes.get(names) or self._sources(record, names, policy)
        for source in sources:
            gap = t - source.last
            if gap > source.limit:
                self._check(source)
            elif not source.is_proven:
                self._hear_unproven(source, record, known)
            if source.is_silent:
                self._resume(source)
            source.last, source.policy = t, policy
            source.rhythm.beat(t)
            if source.is_sampled and (source.limit != source.rhythm.limit or policy.max_age is not None):
                is_sound &= self._enforce(source)
        known.values.update(record.values)
        if len(sources) == 1 and sources[0].samples >= FEWEST and names in known.shapes:
            known.sole_sources[names] = sources[0]
        return is_sound

    def _hear_unproven(self, source: _WatchedSource, record: Appeared | Changed, known: _Object) -> None:
        """Keeps the longest gap of a source that may yet prove regular, and notes whether it repeats a value."""
        gap = record.t - source.last
        source.samples += 1
        # The first sample is often a stored one, from before the source began in earnest.
        may_be_regular = source.rhythm.is_young or source.rhythm.limit < math.inf
        if source.samples > 2 and may_be_regular and gap > source.unnoticed[0]:
            source.unnoticed = gap, source.last
        if not source.is_sampled and gap > 0 and not record.values.items().isdisjoint(known.values.items()):
            values = record.values
            source.is_sampled = any(
                name in known.values and known.values[name] == values[name] for name in source.names
            )

    def _enforce(self, source: _WatchedSource) -> bool:
        """Puts the source's latest limit in force. False if an earlier gap has broken it."""
        source.limit = source.rhythm.limit if source.policy.max_age is None else source.policy.max_age + 5e-7
        source.on_time = source.limit if source.limit < math.inf else SHORTEST_SILENCE
        if source.limit == math.inf:
            self._watched.pop(source, None)
            return True
        self._watched[source] = None
        length, start = source.unnoticed
        source.unnoticed = (0.0, 0.0)
        if length <= source.limit or length <= source.limit + self._excuse(start):
            return True
        self._tell(source, start)
        return False

    def _sources(
        self, record: Appeared | Changed, names: tuple[str, ...], policy: SourcePolicy
    ) -> list[_WatchedSource]:
        """The sources that have just these names between them, once those that have others too are split."""
        known = self._objects[record.id]
        found = []
        new = dict.fromkeys(names)  # those that no source has yet
        for source in list(known.sources):
            given = [name for name in source.names if name in new]
            if not given:
                continue
            if len(given) < len(source.names):
                self._split(known, source, given)
            found.append(source)
            for name in given:
                del new[name]
        if new:
            found.append(_new_source(record, list(new), policy))
            known.sources.append(found[-1])
        if len(known.shapes) < _SHAPES_LIMIT:
            known.shapes[names] = found
        return found

    def _split(self, known: _Object, source: _WatchedSource, given: list[str]) -> None:
        others = [name for name in source.names if name not in given]
        rest = replace(source, names=others, rhythm=source.rhythm.copy())
        source.names = given
        known.sources.append(rest)
        known.shapes.clear()
        known.sole_sources.clear()
        if source in self._watched:
            self._watched[rest] = None

    def _check(self, source: _WatchedSource) -> None:
        """If the source is overdue, marks it as silent, and adds the records that say so."""
        gap = self._now - source.last
        if source.is_silent or gap <= source.limit:
            return
        if source.policy.max_age is None and gap <= source.limit + self._excuse(source.last):
            return
        source.is_silent = True
        del self._watched[source]
        attributes = [name for name in source.names if name not in source.policy.links]
        links = tuple(name for name in source.names if name in source.policy.links)
        since = min(max(source.due, self._released), self._now)
        if attributes:
            self._add(Changed(since, source.id, dict.fromkeys(attributes)))
        if links:
            self._add(_Unobserved(since, source, links))
        self._tell(source, source.last)

    def _resume(self, source: _WatchedSource) -> None:
        source.is_silent = False
        self._watched[source] = None
        if source.policy.links:
            self._add(_Unobserved(self._now, source, ()))

    def _forget(self, id: str) -> None:
        gone = self._objects.pop(id, None)
        if gone is None:
            return
        for source in gone.sources:
            self._check(source)
            if source.is_silent:
                self._resume(source)
            self._watched.pop(source, None)

    def _check_pause(self, record: Record) -> None:
        """If the whole log stops together with its regular sources, anything may have happened meanwhile."""
        start, stop = self._now, _time(record)
        running = [source for source in self._watched if start - source.last <= source.limit]
        if not running or stop - start <= min(source.limit for source in running) + self._excuse(start):
            return
        if any(stop - source.last <= 1.5 * source.rhythm.period < math.inf for source in running):
            return  # a slower source has missed nothing, so the logger may well have run
        if isinstance(record, Message) and record.name in self._messages:
            last, interval = self._messages[record.name]
            if stop - last <= 1.5 * interval < math.inf:
                return  # a slow heartbeat that comes on time shows that the logger ran
        if self._everything and self._is_pause(start, stop):
            since = max(start + 1e-6, min(source.due for source in running))
            self._add(_Unobserved(round(since, 6), self, self._everything))
            self._add(_Unobserved(stop, self, ()))
            self._notes.silence("the whole recording", start, "messages and objects may have been missed")

    def _tell(self, source: _WatchedSource, since: float) -> None:
        self._notes.silence(f"the source of {', '.join(source.names)} of '{source.id}'", since, "its data is missing")

    def _add(self, item: Changed | _Unobserved) -> None:
        heapq.heappush(self._added, (item.t, next(self._numbers), item))

    def _merged(self, records: list[Record], origins: list[Origin]) -> tuple[list[Record], list[Origin]]:
        """With each added record before the first one that is no earlier."""
        merged: list[Record] = []
        merged_origins: list[Origin] = []
        for record, origin in zip(records, origins, strict=True):
            while self._added and self._added[0][0] <= _time(record):
                item = heapq.heappop(self._added)[2]
                merged.append(item if isinstance(item, Changed) else self._unrecorded(item))
                merged_origins.append(origin)
            if isinstance(record, Unrecorded):
                record = self._unrecorded(_Unobserved(record.t, None, record.names))
            merged.append(record)
            merged_origins.append(origin)
        return merged, merged_origins

    def _unrecorded(self, unobserved: _Unobserved) -> Unrecorded:
        self._hidden[unobserved.cause] = unobserved.names
        if not unobserved.names:
            del self._hidden[unobserved.cause]
        return unrecorded(unobserved.t, self._hidden.values())


def _new_source(record: Appeared | Changed, names: list[str], policy: SourcePolicy) -> _WatchedSource:
    is_vouched = policy.log == "samples"
    # A switch or a mode that is sampled repeats itself at once, so one that does not is logged only as it changes.
    is_discrete = policy.max_age is None and all(isinstance(record.values.get(name), bool | str) for name in names)
    is_sampled = is_vouched or not (policy.must_repeat or is_discrete)
    rhythm = Rhythm(is_vouched, not _MOTION.isdisjoint(names))
    on_time = SHORTEST_SILENCE if policy.max_age is None else policy.max_age
    return _WatchedSource(record.id, names, policy, rhythm, is_sampled, on_time=on_time)


def unrecorded(t: float, causes: Iterable[tuple[str, ...]]) -> Unrecorded:
    """One record for all that several causes hide."""
    return Unrecorded(t, tuple(sorted(set().union(*causes))))


def _unset(record: Changed) -> Changed:
    return Changed(record.t, record.id, dict.fromkeys(record.values))


def _time(record: Record) -> float:
    return -math.inf if isinstance(record, Header) else record.t
