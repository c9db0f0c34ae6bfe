"""Adds one party to a run that has been made, at a chosen time against the subject's track in that run.

The first party is timed against the undisturbed run. A further one is timed against the run with those before it, or
against what is expected of that run, and so meets the subject just as it sets off again.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Literal

import numpy as np

from situate.coverage.tracks import Track, conflict_point
from situate.generate.encounters.forecast import WIDEST, Forecaster, edge, least_gap
from situate.generate.encounters.giving_way import delayed, following
from situate.generate.encounters.parties import Party
from situate.generate.encounters.staging import Staging
from situate.model.scene import Scene

Aim = Literal[
    "too late to go first",
    "too soon to go behind",
    "at once",
    "room to go first",
    "room to go behind",
    "far off",
    "as it sets off",
    "in company",
    "just behind another",
    "not in its way",
    "ahead of it",
    "ahead and slowing",
]

_AIMS: dict[Aim, tuple[int, float, float]] = {
    "too late to go first": (1, -0.04, -0.01),
    "too soon to go behind": (-1, -0.15, 0.0),
    "room to go first": (1, 0.2, 3.0),
    "room to go behind": (-1, 0.3, 1.0),
}
"""The later or the earlier edge of the window, and the seconds beyond it between which the party arrives."""
FAR_OFF = 0.5, 5.0
"""Seconds beyond the widest window."""
AT_ONCE = 1.5
"""Seconds either way."""
SETTING_OFF = 0.0, 2.5
"""Seconds after the subject is expected."""
IN_COMPANY = -1.0, 1.5
BEHIND = 1.2, 1.7, 2.4, 3.4, 4.8
"""Seconds after the party that was added last. A follower takes the first of these that leaves it room."""
CHANCES = 3
"""Arrivals that are drawn for an aim, since the model may have no start for some."""
LEADS = tuple(3 * 1.15**step for step in range(24))
"""Metres by which a leader starts ahead, besides the headway. The first that is valid and fair is taken."""
PRECISION, ROUGHLY = 0.03, 0.5
"""Seconds to which an edge is found: against a run, and against what is only expected."""
LOOK = 2.0
"""Seconds before the first arrival and after the second for which a forecast is judged, in the search for an edge."""
ROOM = 0.5
"""Metres that parties keep between each other. With less, one would wait for the other, or they would crash."""
HEADWAY = 1.0
"""Seconds after which a party may be where another was at the start."""


@dataclass(frozen=True, eq=False)
class Stage:
    """A scene with the tracks of its solids: from a run, or from a forecast in which the subject is not disturbed."""

    scene: Scene
    tracks: Mapping[str, Track]
    held_up: Track | None = None  # the subject as it is expected to drive, where a party of the forecast disturbs it

    @property
    def own(self) -> Track:
        return self.tracks[self.scene.subject or ""]

    @property
    def expected(self) -> Track:
        return self.held_up or self.own

    @cached_property
    def others(self) -> list[Track]:
        return [track for track in self.tracks.values() if track is not self.own]


class Timing:
    """Of one party on one stage. An arrival is the time at which the party is at the conflict point."""

    def __init__(self, staging: Staging, forecaster: Forecaster, stage: Stage, party: Party, joined: Scene) -> None:
        self._staging, self._forecaster = staging, forecaster
        self.stage, self.party = stage, party
        self.joined = joined
        self._id = joined.objects[-1].id
        point = conflict_point(stage.own, party.track)
        self._way = point.other
        self._edges: dict[int, tuple[float, float]] = {}  # by the direction, each with its precision
        self.middle = stage.expected.at(point.own, stage.own.t)  # the arrival at which both are there at once

    @cached_property
    def is_in_the_way(self) -> bool:
        return self.is_unsafe(self.middle)

    def arrival_for(self, aim: Aim, random: Random) -> float:
        if aim == "in company" and self.stage.others:
            return self._when_last_party_is_there() + random.uniform(*IN_COMPANY)
        if aim == "as it sets off":
            return self.middle + random.uniform(*SETTING_OFF)
        if aim == "far off":
            return self.middle + WIDEST + random.uniform(*FAR_OFF)
        if aim not in _AIMS or not self.is_in_the_way:
            return self.middle + random.uniform(-AT_ONCE, AT_ONCE)
        direction, least, most = _AIMS[aim]
        is_exact = not (self.stage.held_up or aim.startswith("room"))
        return self._edge(direction, PRECISION if is_exact else ROUGHLY) + direction * random.uniform(least, most)

    def arrivals_for(self, aim: Aim, random: Random) -> list[float]:
        """Some to try in turn. There is none where the model has no start near the edge, which is dear to find."""
        if aim == "just behind another":
            return [self._when_last_party_is_there() + seconds * random.uniform(1, 1.2) for seconds in BEHIND]
        if aim in _AIMS:
            direction = _AIMS[aim][0]
            if not (self.can_start(self.middle + direction * LOOK) and self.is_in_the_way):
                return []
        return [self.arrival_for(aim, random) for _ in range(CHANCES)]

    def giving_way(self, forecast: Stage, arrival: float) -> Stage:
        """If the party comes within the window, the subject is expected so much later that it is just behind it."""
        if not self.is_unsafe(arrival):
            return forecast
        delay = arrival - self._edge(-1, ROUGHLY) + ROUGHLY
        return replace(forecast, held_up=delayed(self.stage.expected, delay))

    def is_unsafe(self, arrival: float) -> bool:
        """For the subject as it is expected to drive."""
        speeds, own = self.party.speeds, self.stage.expected
        for speed in speeds[:1] if self.party.start_speed else reversed(speeds):
            offset = self.party.offset_for(self._way, arrival, speed)
            if offset is not None:
                track = self.party.forecast(self._id, offset, speed, own.t)
                start, end = min(arrival, self.middle) - LOOK, max(arrival, self.middle) + LOOK
                return self._forecaster.is_unsafe(self.joined, own, [track], start, end)
        return False

    def can_start(self, arrival: float) -> bool:
        return any(self._start(arrival, speed) for speed in self.party.speeds)

    def staged(self, arrival: float, speed: float) -> Stage | None:
        """The forecast; or None if the model has no such start, or if the test would not be fair."""
        start = self._start(arrival, speed)
        return start and _if_fair(self._forecaster, self.stage, *start)

    def _edge(self, direction: int, precision: float) -> float:
        found, was = self._edges.get(direction, (0.0, math.inf))
        if precision < was:
            found = edge(self.is_unsafe, self.middle, direction, precision)
            self._edges[direction] = found, precision
        return found

    def _when_last_party_is_there(self) -> float:
        """Or as near to the conflict point as it gets."""
        own, last = self.party.track, self.stage.others[-1]
        apart = np.hypot(last.x - own.at(self._way, own.x), last.y - own.at(self._way, own.y))
        return float(last.t[apart.argmin()])

    def _start(self, arrival: float, speed: float) -> tuple[Scene, Track] | None:
        offset = self.party.offset_for(self._way, arrival, speed)
        scene = None if offset is None else self._staging.started(self.joined, self.party, offset, speed)
        if offset is None or scene is None:
            return None
        track = self.party.forecast(self._id, offset, speed, self.stage.own.t)
        return (scene, track) if all(_are_apart(track, other) for other in self.stage.others) else None


def with_leader(staging: Staging, forecaster: Forecaster, stage: Stage, party: Party, more: float) -> Stage | None:
    """The forecast with the party ahead on the subject's line, or None. Each of the `LEADS` gets `more` metres."""
    joined = staging.joined_somehow(stage.scene, party)
    if joined is None:
        return None
    speed = party.speeds[0]
    for gap in LEADS:
        offset = party.offset_before(stage.own, gap + more + HEADWAY * float(stage.own.speed[0]))
        scene = None if offset is None else staging.started(joined, party, offset, speed)
        if offset is None or scene is None:
            continue
        track = party.forecast(joined.objects[-1].id, offset, speed, stage.own.t)
        is_apart = all(_are_apart(track, other) for other in stage.others)
        if is_apart and (forecast := _if_fair(forecaster, stage, scene, track)):
            return replace(forecast, held_up=following(stage.expected, track))
    return None


def _if_fair(forecaster: Forecaster, stage: Stage, scene: Scene, track: Track) -> Stage | None:
    """The stage with a further party. Fairness goes by how the subject has really driven."""
    tracks = forecaster.seen(scene, [stage.own, *stage.others, track])
    is_fair = forecaster.is_fair(scene, stage.own, [*stage.others, tracks[track.id]])
    return Stage(scene, tracks, stage.held_up) if is_fair else None


def _are_apart(one: Track, other: Track) -> bool:
    if least_gap(one, other, one.t) < ROOM:
        return False
    for follower, leader in (one, other), (other, one):
        sooner = replace(follower, t=follower.t - HEADWAY)
        if least_gap(sooner, leader, leader.t[:1]) <= 0:
            return False
    return True
