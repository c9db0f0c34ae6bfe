"""The parties that tests are timed with: one of each kind that has been seen to move freely, or is presumed to."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from situate.coverage.encounters import JUST_BEHIND, party_classes
from situate.coverage.tracks import Track, conflict_point
from situate.generate.encounters.forecast import extended
from situate.generate.encounters.parties import Party
from situate.generate.encounters.staging import Staging
from situate.generate.encounters.sweep import QUICKER
from situate.generate.encounters.symmetry import QuarterTurn, symmetry_of
from situate.generate.encounters.timing import Stage
from situate.generate.encounters.traits import line_of
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import objects_of
from situate.model.specification import Specification

MOST_PARTIES = 300
LOOKS_FOR_SYMMETRY = 24
"""The scenes in which one is sought."""
CATCHING_UP = 50.0
"""Metres within which a party is taken to slow down for one that is ahead of it."""


class PartyPool:
    def __init__(self, specification: Specification, staging: Staging, fixtures: Iterable[str]) -> None:
        """`fixtures` are the ids of the objects that every scene has."""
        self._specification, self._staging = specification, staging
        self._fixtures = set(fixtures)
        self._classes = party_classes(specification)
        self._parties: dict[Hashable, Party] = {}  # one of those that move alike
        self._symmetry: QuarterTurn | None = None
        self._looks = 0

    @property
    def parties(self) -> list[Party]:
        return list(self._parties.values())

    def learn(self, test: AbstractTest, stage: Stage) -> list[Party]:
        """From the run of a test that was not timed. It gives the parties that are new."""
        seen = [party for party in self._free_parties(test, stage) if self._keep(party)]
        to_copy = seen
        if self._symmetry is None and self._looks < LOOKS_FOR_SYMMETRY and stage.others:
            self._looks += 1
            self._symmetry = symmetry_of(self._specification, stage.scene, self._staging.holds)
            to_copy = self.parties
        if self._symmetry is None:
            return seen
        copies = [copy for party in to_copy for copy in self._symmetry.copies(party)]
        return [*seen, *(copy for copy in copies if self._keep(copy))]

    def _keep(self, party: Party) -> bool:
        """Whether it is taken. A quicker one replaces one that may have slowed down for somebody."""
        key = party.placed.type, line_of(party.track), party.track.turn, round(party.top, 1)
        known = self._parties.get(key)
        is_taken = party.pace > QUICKER * known.pace if known else len(self._parties) < MOST_PARTIES
        if is_taken:
            self._parties[key] = party
        return is_taken

    def _free_parties(self, test: AbstractTest, stage: Stage) -> Iterator[Party]:
        scene = stage.scene
        acted_on = {id for event in scene.events for id in objects_of(event)}
        for placed in scene.objects:
            track = stage.tracks.get(placed.id)
            if track is None or placed.type not in self._classes or placed.id in acted_on or not track.moves:
                continue
            if not _was_free(track, [other for other in stage.others if other is not track]):
                continue
            if free := _unhindered(track, [other for other in stage.tracks.values() if other is not track]):
                links = tuple(link for link in scene.links if placed.id in (link.source, link.target))
                yield Party(placed, free, links, self._written_conditions(test, placed.id))

    def _written_conditions(self, test: AbstractTest, id: str) -> tuple[e.Expression, ...]:
        """A generated test is bound by the base scene alone, but what a user says of a party may be all that does."""
        known = {id, *self._fixtures}
        conditions = (one for one in test.spatial if id in e.free_objects(one) and known >= set(e.free_objects(one)))
        return tuple(conditions) if test.names else ()


def _was_free(track: Track, others: Sequence[Track]) -> bool:
    """Whether it moved as it would alone: it did not all but stop, and nobody was just before it on its way."""
    moving = track.speed[int((track.speed >= track.speed.max() / 2).argmax()) :]
    if others and moving.min() < 0.2 * track.speed.max():  # alone, it is its turn that slows it so
        return False
    for other in others:
        point = conflict_point(track, other)
        if point.is_shared and 0 <= track.at(point.own, track.t) - other.at(point.other, other.t) <= JUST_BEHIND:
            return False
    return True


def _unhindered(track: Track, others: Iterable[Track]) -> Track | None:
    """One that catches up with somebody after its last turn goes on at full speed. None if it had not reached that."""
    is_past_turns = np.logical_and.accumulate(np.abs(track.heading - track.heading[-1])[::-1] < 1e-3)[::-1]
    cos, sin = np.cos(track.heading), np.sin(track.heading)
    is_behind = np.zeros(len(track.t), bool)
    for other in others:
        dx, dy = np.interp(track.t, other.t, other.x) - track.x, np.interp(track.t, other.t, other.y) - track.y
        ahead, aside = dx * cos + dy * sin, np.abs(dy * cos - dx * sin)
        is_behind |= (ahead > 0) & (ahead < CATCHING_UP) & (aside < (track.width + other.width) / 2)
    slows = np.diff(track.speed, append=track.speed[-1]) < -0.01
    slows[1:] &= is_past_turns[:-1]  # the speed of the turn's last step is no guide
    end = 1 + int(np.append(slows & is_past_turns & is_behind, True).argmax())
    if end >= len(track.t):
        return track
    if track.speed[end - 1] < 0.9 * track.speed.max():
        return None
    cut = replace(track, t=track.t[:end], x=track.x[:end], y=track.y[:end], heading=track.heading[:end])
    return extended(cut, float(track.t[-1]))
