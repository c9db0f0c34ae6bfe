"""What tells one encounter from another: the two ways, the party's class, the aim, and the company."""

import math
from collections.abc import Hashable
from itertools import combinations

from situate.coverage.tracks import Track, quarters
from situate.generate.encounters.parties import Party
from situate.generate.encounters.sweep import Ways
from situate.generate.encounters.timing import Aim, Stage

Traits = tuple[Hashable, ...]


def line_of(track: Track) -> tuple[int, int]:
    """On which it starts, to a metre and ten degrees."""
    return round(_off_line(track, 0.0, 0.0)), round(math.degrees(track.heading[0]) / 10) % 36


def is_in_line(track: Track, other: Track) -> bool:
    """Whether the two start one behind the other."""
    is_parallel = math.cos(track.heading[0] - other.heading[0]) > math.cos(math.radians(10))
    return is_parallel and abs(_off_line(track, other.x[0], other.y[0])) < 1


def _off_line(track: Track, x: float, y: float) -> float:
    """How far the point is to the right of the line on which the track starts."""
    return float((x - track.x[0]) * math.sin(track.heading[0]) - (y - track.y[0]) * math.cos(track.heading[0]))


def ways_of(stage: Stage, party: Party) -> Ways:
    own, track = stage.own, party.track
    # How far off its line is tells the near side of a junction from the far one.
    off = _off_line(track, own.x[0], own.y[0])
    side = quarters(track.heading[0] - own.heading[0]), round(off / 6)
    return Ways(own.turn, side, track.turn)


def traits_of(stage: Stage, party: Party, aim: Aim, aim_before: Aim | None) -> Traits:
    own, track = stage.own, party.track
    ends_alike = quarters(track.heading[-1] - own.heading[-1]) == 0
    last = stage.others[-1] if stage.others else None
    company = last and (last.type, is_in_line(track, last))
    return *ways_of(stage, party), track.type, ends_alike, (aim_before, aim), company


def interactions_of(traits: Traits) -> list[Traits]:
    """The two ways, those with the party's class, and all pairs and triples."""
    numbered = list(enumerate(traits))
    return [traits[:3], traits[:4], *combinations(numbered, 2), *combinations(numbered, 3)]
