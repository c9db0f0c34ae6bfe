"""Doors and passages, and how robots take turns in them.

A robot enters only when each of its peers has said `goAhead`. A peer keeps silent while it has the place itself, or has
asked for it earlier. The question is repeated until it is answered, so a lost message costs time, but never lets two
robots in. This is Ricart and Agrawala's mutual exclusion, with the time as the ticket.
"""

import cmath
import math
from dataclasses import dataclass, field

import numpy as np

ASK_EVERY = 0.5  # seconds


class Bottleneck:
    def __init__(self, name, is_door, x, y, heading, length, width):
        self.name = name
        self.is_door = is_door
        self.centre = complex(x, y)
        self.unturn = cmath.rect(1, -heading)
        self.half_length, self.half_width = length / 2, width / 2

    def distance(self, point):
        local = (point - self.centre) * self.unturn
        return math.hypot(max(abs(local.real) - self.half_length, 0), max(abs(local.imag) - self.half_width, 0))

    def covers(self, points, margin):
        local = (points - self.centre) * self.unturn
        return (np.abs(local.real) < self.half_length + margin) & (np.abs(local.imag) < self.half_width + margin)

    def point_before(self, position, metres):
        """So far from the end that is nearer to the position."""
        along = ((position - self.centre) * self.unturn).real
        return self.centre + math.copysign(self.half_length + metres, along) / self.unturn


@dataclass
class Claim:
    ticket: float
    awaited: set = field(default_factory=set)  # the peers that have not yet agreed
    next_question: float = 0.0


class RightOfWay:
    def __init__(self):
        self.peers = set()
        self.claims = {}  # by the name of the place

    def claim(self, place, now):
        if place not in self.claims:
            self.claims[place] = Claim(now, set(self.peers))

    def occupy(self, place, now):
        """A robot that finds itself in a bottleneck has the right to leave it."""
        self.claim(place, now)
        self.claims[place].awaited.clear()

    def release(self, place):
        self.claims.pop(place, None)

    def holds(self, place):
        return place in self.claims and not self.claims[place].awaited

    def is_refused(self, place, now):
        return place in self.claims and not self.holds(place) and now > self.claims[place].ticket + ASK_EVERY

    def questions(self, now):
        actions = []
        for place, claim in self.claims.items():
            if now >= claim.next_question:
                claim.next_question = now + ASK_EVERY
                args = {"place": place, "ticket": claim.ticket}
                actions += [{"name": "mayIPass", "args": args, "to": peer} for peer in sorted(claim.awaited)]
        return actions

    def answer(self, own_id, peer, place, ticket):
        if self.holds(place) or self.is_first(own_id, peer, place, ticket):
            return []
        return [{"name": "goAhead", "args": {"place": place, "ticket": ticket}, "to": peer}]

    def is_first(self, own_id, peer, place, ticket):
        return place in self.claims and (self.claims[place].ticket, own_id) < (ticket, peer)

    def note_consent(self, peer, place, ticket):
        if place in self.claims and math.isclose(self.claims[place].ticket, ticket, abs_tol=1e-3):
            self.claims[place].awaited.discard(peer)
