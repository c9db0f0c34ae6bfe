"""What tells one encounter from another: the two ways, the party's class, the aim, and the company."""

import math
from collections.abc import Hashable
from itertools import combinations

from situate.coverage.tracks import Track, quarters
from situate.generate.encounters.parties import Party
from situate.generate.encounters.sweep import Ways
from situate.generate.encounters.timing import Aim, Stage, Timing

Traits = tuple[Hashable, ...]


def line_of(track: Track) -> tuple[int, int]:
    """On which it starts, to a metre and ten degrees."""
    return round(_off_line(track, 0.0, 0.0)), round(math.degrees(track.heading[0]) / 10) % 36


def _off_line(track: Track, x: float, y: float) -> float:
    """How far the point is to the right of the line on which the track starts."""
    return float((x - track.x[0]) * math.sin(track.heading[0]) - (y - track.y[0]) * math.cos(track.heading[0]))


def ways_of(stage: Stage, party: Party) -> Ways:
    own, track = stage.own, party.track
    # How far off its line is tells the near side of a junction from the far one.
    off = _off_line(track, own.x[0], own.y[0])
    side = quarters(track.heading[0] - own.heading[0]), round(off / 6)
    return Ways(own.turn, side, track.turn)


def traits_of(stage: Stage, party: Party, aim: Aim) -> Traits:
    track = party.track
    before = stage.others[-1] if stage.others else None
    company = before and (before.type == track.type, quarters(track.heading[0] - before.heading[0]) == 0)
    return *ways_of(stage, party), track.type, aim, company


def all_traits_of(timing: Timing, aim: Aim) -> Traits:
    """Where what the model says of the two differs from what their ways show, a driver easily errs."""
    joined = timing.joined
    pair = {joined.subject, joined.objects[-1].id}
    relations = tuple(link.relation for link in joined.links if {link.source, link.target} == pair)
    return *traits_of(timing.stage, timing.party, aim), (relations, timing.is_shared)


def interactions_of(traits: Traits) -> list[Traits]:
    """The two ways, those with the party's class, and all pairs and triples."""
    numbered = list(enumerate(traits))
    return [traits[:3], traits[:4], *combinations(numbered, 2), *combinations(numbered, 3)]
