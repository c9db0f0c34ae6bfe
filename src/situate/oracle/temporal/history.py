"""The recent margins of a property's atoms: one track for each atom and each tuple of objects that it is read for.

Most atoms are read only for the bindings that have a demand. One in the past or in an `exists` is read for all
objects of its variables' classes, as any may be asked about later. For that, each variable has a placeholder: an object
that is never there. A new object's tracks start as copies of the placeholder's. An object that has been away for longer
than the history reaches is forgotten, since its tracks are the placeholder's again. So only the objects that still
matter are kept.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

from situate.oracle.changes import Binding, BindingTable, Changes, Reads
from situate.oracle.replay import Replay
from situate.oracle.temporal.conditions import Snapshot
from situate.oracle.temporal.operators import ConditionAtom
from situate.oracle.temporal.plan import Probe, PropertyPlan
from situate.oracle.temporal.remote import Remote
from situate.oracle.temporal.signals import FAR, YES, MarginSignal, constant
from situate.semantics.unknowns import unshown
from situate.semantics.world import Entity

if TYPE_CHECKING:
    from situate.oracle.samples.columns import Samples
TRACK_WEIGHT = 16
"""A track, or a binding, costs about as much time and memory as so many segments of a signal."""

LONG = 2000
"""From so many segments on, a signal is evaluated as arrays. That has to pay for loading numpy."""
LONG_IF_LOADED = 150
_WIDEST_IN_ARRAYS = 1 << 60  # in ticks, of all windows together

Objects = Mapping[str, Entity]
"""By the names of their variables."""

Reading = tuple[Any, ...]
"""The values of an atom's quantities."""

_NOT_YET = -1, ()


@dataclass(slots=True)
class MarginTrack:
    most: MarginSignal = field(default_factory=lambda: constant(YES))
    least: MarginSignal | None = None  # None while it has never been in doubt
    reading_ticks: list[int] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)  # taken only where the atom is false
    # Whose it is. The history fills these in.
    atom: ConditionAtom = field(init=False)
    probe: Probe = field(init=False)
    key: Binding = field(init=False)

    def copy(self) -> MarginTrack:
        least = self.least and self.least.copy()
        return MarginTrack(self.most.copy(), least, self.reading_ticks.copy(), self.readings.copy())

    def reading_at(self, tick: int) -> Reading:
        index = bisect_right(self.reading_ticks, tick) - 1
        return self.readings[index] if index >= 0 else ()

    def forget_before(self, tick: int) -> None:
        self.most.forget_before(tick)
        if self.least:
            self.least.forget_before(tick)
        stale = max(0, bisect_right(self.reading_ticks, tick) - 1)
        del self.reading_ticks[:stale]
        del self.readings[:stale]

    def size(self) -> int:
        return TRACK_WEIGHT + len(self.most.starts) + len(self.least.starts if self.least else ()) + len(self.readings)


class History:
    def __init__(self, replay: Replay, plan: PropertyPlan, *, takes_readings: bool) -> None:
        self._replay, self._plan, self._takes_readings = replay, plan, takes_readings
        self.snapshot = Snapshot(replay.world)
        self.first = self.now = FAR  # the ticks of the first and the latest instant
        self.instants: list[int] = []  # kept only for `next` and `previous`
        self.size = 0  # in segments
        self.long_from = LONG if plan.reach < _WIDEST_IN_ARRAYS else FAR
        self.has_doubts = False
        # The tracks that have turned true or false. Only the alarm needs them, so it is None while there is no alarm.
        self.turned: list[tuple[ConditionAtom, Binding]] | None = None
        self._tracks = {atom: BindingTable[MarginTrack]() for atom in plan.probes}
        # The same keys, less those at rest: a track may outlive its object for long, and should then cost no time.
        self._moving = {atom: BindingTable[None](atom.condition, atom.variables) for atom in plan.probes}
        # The tracks that have not been read yet.
        self._new: dict[ConditionAtom, list[Binding]] = {atom: [] for atom in plan.probes}
        self._has_new = False
        self._edition = 0  # counts up whenever the tracks that can move may have become others

        speculative = [atom for atom in plan.probes if atom.is_speculative]
        names = chain.from_iterable(atom.variables for atom in speculative)
        self.placeholders = {name: Entity(f"\0{name}") for name in names}
        self.known: dict[str, dict[Entity, None]] = {name: {} for name in self.placeholders}
        self._last_seen: dict[Entity, int] = {}  # of the known objects that are absent
        for atom in speculative:
            self._add(atom, tuple(self.placeholders[name] for name in atom.variables), MarginTrack())

    def track(self, atom: ConditionAtom, objects: Objects) -> MarginTrack:
        if atom.is_speculative:
            key = tuple(self.or_placeholder(name, objects[name]) for name in atom.variables)
        else:
            key = tuple(objects[name] for name in atom.variables)
        return self._tracks[atom].rows[key]

    def or_placeholder(self, name: str, entity: Entity) -> Entity:
        return entity if entity in self.known[name] else self.placeholders[name]

    # One instant

    def begin(self, tick: int, changes: Changes) -> None:
        """Meets the objects that the instant brings."""
        self.first, self.now = min(self.first, tick), tick
        if self._plan.counts_records:
            self.instants.append(tick)
            self.size += 1
        if changes.first or changes.recording:
            self.snapshot.unrecorded = self._replay.unrecorded
            self.snapshot.unshown = unshown(self._replay.specification, self._replay.unrecorded)
        if changes.first:
            # `==` tells such an individual from a placeholder even while it is absent.
            for id in self._plan.compared:
                self._meet(self._replay.world.entity(id), list(self.placeholders))
        if self.placeholders:
            for entity in changes.population:
                self._meet(entity, [name for name in self.placeholders if self._plan.types[name] in entity.classes])
        if self._plan.listens:
            self.snapshot.absentees = self._absentees()

    def _absentees(self) -> dict[Entity, str]:
        world = self._replay.world
        overlaps = world.specification.metamodel.overlaps
        absentees = {}
        for message in world.messages:
            for mention in self._plan.mentions.get(message.name, ()):
                id = message.args.get(mention.parameter)
                if id is None or world.entity(id).present:
                    continue
                if mention.is_individual and id != mention.variable:
                    continue
                entity = world.entity(id)
                absentees[entity] = mention.declared
                name = mention.variable
                if name in self.placeholders and overlaps(entity.type or mention.declared, self._plan.types[name]):
                    self._meet(entity, [name])
        return absentees

    def _meet(self, entity: Entity, names: list[str]) -> None:
        """The object has come, gone or been named, and may stand for the variables of these names."""
        for name in names:
            if entity not in self.known[name]:
                self.known[name][entity] = None
                self._take_over(name, entity)
        if entity.present or entity.id in self._plan.compared:
            self._last_seen.pop(entity, None)
        elif any(entity in known for known in self.known.values()):
            self._last_seen[entity] = self.now + 1

    def _take_over(self, name: str, entity: Entity) -> None:
        placeholder = self.placeholders[name]
        for atom, tracks in self._tracks.items():
            for key in tracks.with_any([placeholder]):
                own = tuple(entity if one is placeholder else one for one in key)
                self._add(atom, own, tracks.rows[key].copy())

    def follow(self, objects: Objects) -> None:
        """From this instant on, the atoms are read for this binding."""
        for atom, tracks in self._tracks.items():
            if not atom.is_speculative:
                key = tuple(objects[name] for name in atom.variables)
                if key not in tracks.rows:
                    self._add(atom, key, MarginTrack())

    def _add(self, atom: ConditionAtom, key: Binding, track: MarginTrack) -> None:
        track.atom, track.probe, track.key = atom, self._plan.probes[atom], key
        self._tracks[atom].add(key, track)
        self._moving[atom].add(key, None)
        self._new[atom].append(key)
        self._has_new = True
        self.size += track.size()

    def is_quiet(self, changes: Changes) -> bool:
        """Whether only the attributes that the instant has changed can matter."""
        if changes.first or changes.recording or changes.links or changes.population:
            return False
        if self._has_new or self.snapshot.absentees or (self.snapshot.unrecorded and self._has_misspelt_message()):
            return False
        return not (self._replay.world.messages and self._hears_message())

    def _hears_message(self) -> bool:
        return any(message.name in self._plan.signals for message in self._replay.world.messages)

    def record(self, changes: Changes) -> None:
        """Reads the atoms that the instant can have moved: with its messages and, where they matter, after them."""
        if self.is_quiet(changes):
            self.record_values(self.now, changes)
            return
        if self._has_new or self.snapshot.absentees:
            self._edition += 1
        has_messages = self._plan.listens and (bool(self._replay.world.messages) or self._has_misspelt_message())
        self._has_new = False
        # Where something is unrecorded, a condition on an absent object need not be false.
        may_rest = not (self.snapshot.unrecorded or changes.recording)
        comings = [*changes.population, *self.snapshot.absentees]
        fleeting: dict[ConditionAtom, list[Binding]] = {}
        for atom, probe in self._plan.probes.items():
            moving, new = self._moving[atom], self._new[atom]
            if not moving.rows:
                continue
            for entity in comings:
                moving.wake(entity)
            keys: Collection[Binding]
            keys = (moving if may_rest else self._tracks[atom]).with_any(probe.reads.touched(changes))
            if new:
                keys = dict.fromkeys((*keys, *new))
            if has_messages:
                fleeting[atom] = self._addressed(atom, probe)
                keys = dict.fromkeys((*keys, *fleeting[atom]))
            if keys:
                self._read(self._tracks_of(atom, keys), self.now)
            if comings or new:
                moving.rest_without({*comings, *chain.from_iterable(new)})
                new.clear()
        if fleeting:
            self._read_after_messages(fleeting)

    def record_values(self, tick: int, changes: Changes) -> None:
        """For an instant that is quiet, in place of `begin` and `record`."""
        self.now = tick
        edition, touched = changes.conclusions.get(self, _NOT_YET)
        if edition != self._edition:
            touched = self._touched(changes)
            changes.conclusions[self] = self._edition, touched
        for tracks, remote in touched:
            self._read(self._less_remote(tracks, remote) if remote else tracks, tick)

    def _touched(self, changes: Changes) -> list[tuple[list[MarginTrack], Remote | None]]:
        """The tracks that the new values can move. Those of an atom whose remote pairs can be spared stand apart."""
        tables = self._tracks if self.snapshot.unrecorded else self._moving
        touched: list[tuple[list[MarginTrack], Remote | None]] = []
        for atom, probe in self._plan.probes.items():
            table, reads = tables[atom], self._reads(probe)
            if not table.rows or reads.attributes.isdisjoint(changes.attributes):
                continue
            if keys := table.with_any(reads.touched(changes)):
                remote = probe.remote and probe.remote.suited_to(keys, self._replay.world)
                if remote or not touched or touched[-1][1]:
                    touched.append(([], remote))
                touched[-1][0].extend(self._tracks_of(atom, keys))
        return touched

    def _tracks_of(self, atom: ConditionAtom, keys: Iterable[Binding]) -> list[MarginTrack]:
        return list(map(self._tracks[atom].rows.__getitem__, keys))

    def _less_remote(self, tracks: list[MarginTrack], remote: Remote) -> list[MarginTrack]:
        """Without those whose objects are so far apart that they stay at the margin that they have."""
        far = remote.far_from_anchors(self.snapshot)
        if far is None:
            return tracks
        anchor, other, margin = remote.anchor, remote.other, remote.margin
        return [
            track
            for track in tracks
            if track.key[other] not in far[track.key[anchor]] or track.most.values[-1] != margin or track.least
        ]

    def _reads(self, probe: Probe) -> Reads:
        return probe.reads if self.snapshot.unrecorded else probe.reads_if_recorded

    def _has_misspelt_message(self) -> bool:
        """The message that was meant counts as unrecorded for this instant."""
        return self._replay.unrecorded != self._replay.declared_unrecorded

    def _addressed(self, atom: ConditionAtom, probe: Probe) -> list[Binding]:
        """The keys that the instant's messages concern."""
        world, tracks = self._replay.world, self._tracks[atom]
        if probe.addresses and self._has_misspelt_message():
            return tracks.with_any(None)
        addressed = list(self.snapshot.absentees)
        concerns_all = any(entity.id in probe.reads.ids for entity in addressed)
        for message in world.messages:
            for parameter in probe.addresses.get(message.name, ()):
                if parameter is None:
                    concerns_all = True
                elif parameter in message.args:
                    addressed.append(world.entity(message.args[parameter]))
                else:
                    return tracks.with_any(None)  # it may name any object, also an absent one
        keys = tracks if self.snapshot.unrecorded else self._moving[atom]
        return keys.with_any(None if concerns_all else addressed)

    def _read_after_messages(self, fleeting: dict[ConditionAtom, list[Binding]]) -> None:
        world, snapshot = self._replay.world, self.snapshot
        messages, absentees, unrecorded = world.messages, snapshot.absentees, snapshot.unrecorded
        world.messages, snapshot.absentees, snapshot.unrecorded = [], {}, self._replay.declared_unrecorded
        for atom, keys in fleeting.items():
            self._read(self._tracks_of(atom, keys), self.now + 1)
        world.messages, snapshot.absentees, snapshot.unrecorded = messages, absentees, unrecorded

    def _read(self, tracks: list[MarginTrack], tick: int) -> None:
        snapshot = self.snapshot
        for track in tracks:
            probe, key = track.probe, track.key
            snapshot.optimistic, snapshot.doubted = True, False
            least = most = probe.margin(snapshot, key)
            if snapshot.doubted:
                least, most = snapshot.bounds(probe.margin, key)
            if least != most and not track.least:
                track.least = track.most.copy()
                self.has_doubts = True
            if track.least and least != track.least.values[-1]:
                track.least.set_from(tick, least)
                self.size += 1
            before = track.most.values[-1]
            if most != before:
                track.most.set_from(tick, most)
                self.size += 1
                if self.turned is not None and (most < 0) != (before < 0):
                    self.turned.append((track.atom, key))
            if most < 0 and self._takes_readings and probe.readers:
                reading = tuple([read(snapshot.world, *key) for read in probe.readers])
                if not track.readings or reading != track.readings[-1]:
                    track.reading_ticks.append(tick)
                    track.readings.append(reading)
                    self.size += 1

    # A row of instants

    def record_samples(self, samples: Samples) -> None:
        """In place of `begin` and `record` for each. If it raises Unreadable, it has recorded nothing."""
        from situate.oracle.temporal.sampled import SampledMargins  # it needs numpy

        self.snapshot.absentees = {}
        margins, courses = SampledMargins(samples, self._plan, self.snapshot), []
        tables = self._tracks if self.snapshot.unrecorded else self._moving
        for atom, probe in self._plan.probes.items():
            reads, keys = self._reads(probe), self._new[atom]
            if not reads.attributes.isdisjoint(samples.attributes):
                keys = keys + tables[atom].with_any(None if reads.classes or reads.ids else samples.changed)
            for key, course in margins.courses(atom, set(keys), takes_readings=self._takes_readings):
                courses.append((self._tracks[atom].rows[key], course))
        for track, course in courses:
            self.size -= track.size()
            track.most.extend(course.margins)
            if track.least:
                track.least.extend(course.margins)
            track.reading_ticks += course.reading_ticks
            track.readings += course.readings
            self.size += track.size()
        if self._plan.counts_records:
            self.instants += margins.ticks.tolist()
            self.size += len(margins.ticks)
        for new in self._new.values():
            new.clear()
        self.now, self._has_new = int(margins.ticks[-1]), False
        self._edition += 1
        if self.long_from != FAR:
            self.long_from = min(self.long_from, LONG_IF_LOADED)

    # Forgetting

    def forget(self, before: int, followed: Collection[Objects]) -> None:
        """Drops what lies before the tick, and the tracks that neither these bindings nor the known objects need."""
        self._edition += 1
        del self.instants[: bisect_left(self.instants, before)]
        forgotten = [entity for entity, tick in self._last_seen.items() if tick < before]
        for entity in forgotten:
            del self._last_seen[entity]
            for known in self.known.values():
                known.pop(entity, None)
        self.size = len(self.instants)
        for atom, tracks in self._tracks.items():
            for key in list(self._unneeded(atom, forgotten, followed)):
                tracks.remove(key)
                self._moving[atom].remove(key)
            for track in tracks.rows.values():
                track.forget_before(before)
                self.size += track.size()

    def _unneeded(
        self, atom: ConditionAtom, forgotten: list[Entity], followed: Collection[Objects]
    ) -> Iterator[Binding]:
        tracks = self._tracks[atom]
        if atom.is_speculative:
            yield from tracks.with_any(forgotten)
        else:
            needed = set()
            for objects in followed:
                needed.add(tuple(objects[name] for name in atom.variables))
            yield from (key for key in tracks.rows if key not in needed)
