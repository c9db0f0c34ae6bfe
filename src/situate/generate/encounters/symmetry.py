"""Finds out whether the model is the same from four sides. A party that was seen on one side then serves on all.

That needs a square area to turn about, and an enumeration of four values, such as the arms of a junction. A scene is
turned by one, two and three quarters, with those values passed round in each possible order. There is a symmetry if
just one order keeps the base scene and all constraints each time. A site is never taken to be symmetric.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from dataclasses import replace as changed
from itertools import permutations

from msgspec.structs import replace

from situate.generate.encounters.parties import Party
from situate.model.expression import Value
from situate.model.scene import Scene, SceneObject
from situate.model.specification import Specification


@dataclass(frozen=True)
class QuarterTurn:
    """To the left, about a place."""

    x: float
    y: float
    attributes: frozenset[str]  # that name a side
    next_side: Mapping[Value, Value]

    def of_object(self, one: SceneObject) -> SceneObject:
        values = dict(one.values)
        for name in self.attributes & values.keys():
            values[name] = self.next_side.get(values[name], values[name])
        x, y = self.x - (one.y - self.y), self.y + (one.x - self.x)
        heading = math.remainder(one.heading + math.pi / 2, math.tau)
        return replace(one, x=x, y=y, heading=heading, values=values)

    def copies(self, party: Party) -> Iterator[Party]:
        """On the three other sides. What a written test says of a party may hold for its own side alone."""
        for _ in range(0 if party.conditions else 3):
            placed, track = self.of_object(party.placed), party.track
            x, y = self.x - (track.y - self.y), self.y + (track.x - self.x)
            track = changed(track, x=x, y=y, heading=track.heading + math.pi / 2, hidden=())
            party = changed(party, placed=placed, track=track)
            yield party


def symmetry_of(specification: Specification, scene: Scene, holds: Callable[[Scene], bool]) -> QuarterTurn | None:
    """None if this scene shows none, as at a junction with three arms. `holds` says whether a scene is valid."""
    areas = [one for one in scene.objects if one.shape == "area"]
    if specification.site or len(areas) != 1 or areas[0].length != areas[0].width:
        return None
    turns = [turn for turn in _candidates(specification, areas[0]) if _keeps(turn, scene, areas[0], holds)]
    return turns[0] if len(turns) == 1 else None


def _candidates(specification: Specification, area: SceneObject) -> Iterator[QuarterTurn]:
    metamodel = specification.metamodel
    for name, enumeration in metamodel.enumerations.items():
        if len(enumeration.values) != 4:
            continue
        attributes = frozenset(one.name for one in metamodel.attributes if one.enumeration == name)
        first, *others = enumeration.values
        for order in permutations(others):
            next_side: dict[Value, Value] = dict(zip((first, *order), (*order, first), strict=True))
            yield QuarterTurn(area.x, area.y, attributes, next_side)


def _keeps(turn: QuarterTurn, scene: Scene, area: SceneObject, holds: Callable[[Scene], bool]) -> bool:
    for _ in range(3):
        scene = replace(scene, objects=tuple(one if one is area else turn.of_object(one) for one in scene.objects))
        if not holds(scene):
            return False
    return True
