"""Adds one party to a run that has been made, at a chosen time against the subject's track in that run.

The first party is timed against the undisturbed run. The second is timed against the run with the first, in which the
subject may have waited, and so meets it just as it sets off again. That is how followers and streams come about.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Literal

import numpy as np

from situate.coverage.tracks import Track, conflict_point
from situate.generate.encounters.forecast import WIDEST, Forecaster, edge, least_gap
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
    "in company",
]

_AIMS: dict[Aim, tuple[int, float, float]] = {
    "too late to go first": (1, -0.04, -0.01),
    "too soon to go behind": (-1, -0.15, 0.0),
    "room to go first": (1, 0.2, 3.0),
    "room to go behind": (-1, 0.3, 1.5),
}
"""The later or the earlier edge of the window, and the seconds beyond it between which the party arrives."""
FAR_OFF = 0.5, 5.0
"""Seconds beyond the widest window."""
AT_ONCE = 1.5
"""Seconds either way."""
IN_COMPANY = 0.6, 2.0
"""Seconds before or after the party that was added last."""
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

    @property
    def own(self) -> Track:
        return self.tracks[self.scene.subject or ""]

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
        self._way, self.is_shared = point.other, point.is_shared
        self.middle = stage.own.at(point.own, stage.own.t)  # the arrival at which both are there at once

    @cached_property
    def is_in_the_way(self) -> bool:
        return self._is_unsafe(self.middle)

    def arrival_for(self, aim: Aim, random: Random) -> float:
        if aim == "in company" and self.stage.others:
            return self._when_last_party_is_there() + random.choice((-1, 1, 1)) * random.uniform(*IN_COMPANY)
        if aim == "far off" and self.is_in_the_way:
            return self.middle + WIDEST + random.uniform(*FAR_OFF)
        if aim not in _AIMS or not self.is_in_the_way:
            return self.middle + random.uniform(-AT_ONCE, AT_ONCE)
        direction, least, most = _AIMS[aim]
        return edge(self._is_unsafe, self.middle, direction) + direction * random.uniform(least, most)

    def can_start(self, arrival: float) -> bool:
        return any(self._start(arrival, speed) for speed in self.party.speeds)

    def staged(self, arrival: float, speed: float) -> Stage | None:
        """The forecast; or None if the model has no such start, or if the test would not be fair."""
        start = self._start(arrival, speed)
        if start is None:
            return None
        scene, track = start
        tracks = self._forecaster.seen(scene, [self.stage.own, *self.stage.others, track])
        parties = [*self.stage.others, tracks[self._id]]
        return Stage(scene, tracks) if self._forecaster.is_fair(scene, self.stage.own, parties) else None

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

    def _is_unsafe(self, arrival: float) -> bool:
        speeds, own = self.party.speeds, self.stage.own
        for speed in speeds[:1] if self.party.start_speed else reversed(speeds):
            offset = self.party.offset_for(self._way, arrival, speed)
            if offset is not None:
                track = self.party.forecast(self._id, offset, speed, own.t)
                start, end = min(arrival, self.middle) - LOOK, max(arrival, self.middle) + LOOK
                return self._forecaster.is_unsafe(self.joined, own, [track], start, end)
        return False


def _are_apart(one: Track, other: Track) -> bool:
    if least_gap(one, other, one.t) < ROOM:
        return False
    for follower, leader in (one, other), (other, one):
        sooner = replace(follower, t=follower.t - HEADWAY)
        if least_gap(sooner, leader, leader.t[:1]) <= 0:
            return False
    return True
