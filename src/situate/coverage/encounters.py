"""The metric `encounter`: who reaches a conflict point first, by how much, how fast, in view, and in whose company.

It reads nothing but tracks, so it means the same in a run, a recording and a forecast. A subject that gives way arrives
late whatever the test was. So its arrival is taken as it was due: as if it had never slowed down.
The members grow with the square of the classes, and a trace costs one comparison of ways for each party.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from situate.coverage.tracks import Track, conflict_point, quarters
from situate.model.event import late_objects
from situate.model.metamodel import ROOT
from situate.model.scene import Scene
from situate.model.specification import Specification

MOST_CLASSES = 20
NEAR = 6.0
"""Seconds. Two that pass the conflict point further apart, and were due further apart, have had no encounter."""
JUST_BEHIND = 3.0
APPROACH = 15.0
"""Metres before the conflict point at which it is read where somebody comes from."""
LAST_LOOK = 4.0
"""Seconds before the first of the two is due, in which a party counts as hidden if it ever is."""

SIDES = "going the same way", "from the right", "oncoming", "from the left"
"""By the quarters that the party's heading lies to the left of the subject's."""
ARRIVALS = (
    (-3.0, "first by over 3 s"),
    (-1.0, "first by 1 s to 3 s"),
    (1.0, "within 1 s"),
    (3.0, "second by 1 s to 3 s"),
    (math.inf, "second by over 3 s"),
)
"""Each with the most seconds by which the party is after the subject."""
PACES = "at its top speed", "below its top speed"
OWN_PACES = "stands", "is slow", "is fast"
VIEWS = "in view", "hidden"
COMPANY = "just behind it", "from another side", "with the subject between them"


@dataclass(frozen=True)
class Encounter:
    party: Track
    side: str
    arrives: float  # when the party is at the conflict point
    due: float  # when the subject would have been
    passes: float  # and when it was
    pace: str
    own_pace: str

    @property
    def arrival(self) -> str:
        return next(words for most, words in ARRIVALS if self.arrives - self.due <= most)

    @property
    def view(self) -> str:
        first = min(self.arrives, self.due)
        return "hidden" if any(first - LAST_LOOK <= time <= first for time in self.party.hidden) else "in view"


def party_classes(specification: Specification) -> list[str]:
    """Of the solids that the subject can meet. There are none but in traffic."""
    metamodel, subject = specification.metamodel, specification.subject
    if not specification.has_traffic or subject is None:
        return []
    shapes = specification.shapes
    solid = (name for name in metamodel.concrete(ROOT) if name in shapes and shapes[name].solid)
    return sorted(name for name in solid if not metamodel.is_a(name, subject))[:MOST_CLASSES]


def members(specification: Specification) -> dict[str, set[str]]:
    """The names of all encounters that can be thought of, by their kind."""
    classes = party_classes(specification)
    if not classes:
        return {}
    arrivals = [words for _, words in ARRIVALS]
    return {
        "arrivals": {_arrival(*row) for row in product(classes, SIDES, arrivals)},
        "speeds": {_speeds(*row) for row in product(classes, PACES, OWN_PACES)},
        "views": {_view(*row) for row in product(classes, VIEWS)},
        "third parties": {_company(*row) for row in product(classes, classes, COMPANY)},
    }


def ticked(specification: Specification, tracks: Mapping[str, Track], subject: str | None, until: float) -> list[str]:
    """An encounter counts if one of the two is at the conflict point by `until`."""
    own, classes = tracks.get(subject or ""), party_classes(specification)
    if own is None:
        return []
    found = (encounter_of(own, track) for track in tracks.values() if track.type in classes)
    encounters = sorted(
        (one for one in found if one and min(one.arrives, one.passes) <= until), key=lambda one: one.arrives
    )
    names = set()
    for one in encounters:
        type = one.party.type
        names |= {_arrival(type, one.side, one.arrival), _speeds(type, one.pace, one.own_pace), _view(type, one.view)}
    for first, second in pairwise(encounters):
        names |= {_company(first.party.type, second.party.type, how) for how in _how_together(first, second)}
    return sorted(names)


def ticked_at_start(specification: Specification, scene: Scene, until: float) -> list[str]:
    """If all go straight on at the speeds with which they start. Of what starts from rest, nothing is known."""
    if not specification.has_traffic:
        return []
    t, late, tracks = np.linspace(0, until, 101), late_objects(scene.events), {}
    for one in scene.objects:
        way = float(one.values.get("speed", 0.0)) * t
        x, y = one.x + way * math.cos(one.heading), one.y + way * math.sin(one.heading)
        if one.id not in late:
            tracks[one.id] = Track(one.id, one.type, one.length, one.width, t, x, y, np.full_like(t, one.heading))
    # Who hides whom is not looked at here.
    views = members(specification).get("views", ())
    return [name for name in ticked(specification, tracks, scene.subject, until) if name not in views]


def encounter_of(own: Track, party: Track) -> Encounter | None:
    if not (own.moves and party.moves):
        return None
    point = conflict_point(own, party)
    arrives, passes, due = party.at(point.other, party.t), own.at(point.own, own.t), _due(own, point.own)
    if not point.is_shared or min(abs(arrives - passes), abs(arrives - due)) > NEAR:
        return None
    side = quarters(party.at(point.other - APPROACH, party.heading) - own.at(point.own - APPROACH, own.heading))
    is_at_top = party.at(point.other, party.speed) >= 0.9 * party.speed.max()
    own_speed = np.interp(arrives, own.t, own.speed) / own.speed.max()
    own_pace = OWN_PACES[int(np.searchsorted([0.05, 0.5], own_speed))]
    return Encounter(party, SIDES[side], arrives, due, passes, PACES[0 if is_at_top else 1], own_pace)


def _due(track: Track, way: float) -> float:
    """When it would have come so far, had it always kept the highest speed that it had reached."""
    highest = np.maximum.accumulate(track.speed)[1:]
    kept = np.divide(track.speed[1:], highest, out=np.ones_like(highest), where=highest > 0)
    return track.at(way, track.t[0] + np.concatenate([[0.0], np.cumsum(np.diff(track.t) * kept)]))


def _how_together(first: Encounter, second: Encounter) -> Iterator[str]:
    if first.arrives < first.passes and second.passes < second.arrives:
        yield "with the subject between them"
    elif first.side != second.side:
        yield "from another side"
    elif second.arrives - first.arrives <= JUST_BEHIND:
        yield "just behind it"


def _arrival(type: str, side: str, arrival: str) -> str:
    return f"encounter: {type} {side}, {arrival}"


def _speeds(type: str, pace: str, own_pace: str) -> str:
    return f"encounter: {type} {pace} while the subject {own_pace}"


def _view(type: str, view: str) -> str:
    return f"encounter: {type} {view}"


def _company(first: str, second: str, how: str) -> str:
    return f"encounter: {first}, then {second} {how}"
