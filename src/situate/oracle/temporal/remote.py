"""Knows an atom's margin for two objects that are far apart, so that it need not be read for them.

`gap(r, h) > 1 m or r.speed < 0.1 m/s` holds for all who are further away than 1 m. Once they are further still, by
more than the property's least margin so far, their margins count as infinite, and no longer change as they move.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import combinations

from situate.oracle.changes import Binding
from situate.oracle.temporal.conditions import Snapshot
from situate.oracle.temporal.operators import ConditionAtom
from situate.oracle.temporal.signals import NO, YES
from situate.semantics.reach import reach_of
from situate.semantics.world import Entity, World


@dataclass(frozen=True, slots=True)
class Remote:
    """Beyond a gap of `reach` between the objects at two places of a key, the atom has this `margin`."""

    anchor: int
    other: int
    reach: float
    margin: float
    is_measured: bool  # its margins are numbers up to `Snapshot.enough`, so the gap has to be wider by that
    anchors: frozenset[Entity] = frozenset()  # the objects at the first of the places, in the keys that it is suited to

    def suited_to(self, keys: list[Binding], world: World) -> Remote | None:
        """With the place that has fewer objects as its anchor. None if reading all the keys costs less."""
        objects = {place: frozenset(key[place] for key in keys) for place in (self.anchor, self.other)}
        anchor, other = sorted(objects, key=lambda place: len(objects[place]))
        if world.proximity is None or not world.proximity.pays(len(keys) // len(objects[anchor])):
            return None
        return replace(self, anchor=anchor, other=other, anchors=objects[anchor])

    def far_from_anchors(self, snapshot: Snapshot) -> dict[Entity, set[Entity]] | None:
        """For each anchor, objects with which the atom surely has the margin now. None if that cannot be told."""
        reach, proximity = self.reach + snapshot.enough if self.is_measured else self.reach, snapshot.world.proximity
        if proximity is None or reach == math.inf:
            return None
        return {anchor: proximity.beyond(anchor, reach) for anchor in self.anchors}


def remote_of(atom: ConditionAtom, *, is_witness: bool) -> Remote | None:
    for (anchor, a), (other, b) in combinations(enumerate(atom.variables), 2):
        fails_within = reach_of(atom.condition, a, b, not atom.true)
        if math.isfinite(fails_within):
            return Remote(anchor, other, fails_within, YES, is_measured=not is_witness)
        holds_within = reach_of(atom.condition, a, b, atom.true)
        if math.isfinite(holds_within) and is_witness:  # any other margin tells by how much it fails
            return Remote(anchor, other, holds_within, NO, is_measured=False)
    return None
