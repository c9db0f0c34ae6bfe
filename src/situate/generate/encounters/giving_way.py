"""How the subject is expected to drive once a party holds it up. The next party is then timed with no run between.

It keeps to the way of its last run, and only comes later. That is right to about a second, which will do for most
aims. Fairness never rests on it.
"""

from dataclasses import replace

import numpy as np

from situate.coverage.tracks import Numbers, Track

HEADWAY = 1.2
STANDING_GAP = 2.5
"""Seconds and metres that it is expected to keep behind a leader."""


def along(track: Track, way: Numbers) -> Track:
    """On the same way, of which it has come so far at each of its times."""
    x, y, heading = (np.interp(way, track.way, column) for column in (track.x, track.y, track.heading))
    return replace(track, x=x, y=y, heading=heading)


def delayed(own: Track, seconds: float | Numbers) -> Track:
    """By the same time everywhere, or by one for each of its places."""
    return along(own, np.interp(own.t, own.t + seconds, own.way))


def following(own: Track, leader: Track) -> Track:
    """Behind one that starts ahead on its line, until their ways part. It never makes up the time that it has lost."""
    on_leaders_way = own.way - np.hypot(leader.x[0] - own.x[0], leader.y[0] - own.y[0])
    x, y = (np.interp(on_leaders_way, leader.way, column) for column in (leader.x, leader.y))
    is_apart = (on_leaders_way > 0) & (np.hypot(x - own.x, y - own.y) > (own.width + leader.width) / 2)
    must_be_at = on_leaders_way + (own.length + leader.length) / 2 + STANDING_GAP
    earliest = np.interp(must_be_at, leader.way, leader.t) + HEADWAY
    is_held = (must_be_at > 0) & ~np.logical_or.accumulate(is_apart)
    return delayed(own, np.maximum.accumulate(np.where(is_held, earliest - own.t, 0.0).clip(0)))
