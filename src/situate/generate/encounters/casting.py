"""Chooses the parties of a pattern, and times each against the subject as the earlier ones leave it.

Of several draws for a party it tries first the one whose pairs and triples of traits have been had least. A kind of
party that did not fit an aim sinks in that order, or what the model rules out would always look newest.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import islice
from random import Random
from typing import NamedTuple

from situate.generate.encounters.closing import Timed
from situate.generate.encounters.forecast import Forecaster
from situate.generate.encounters.parties import Party
from situate.generate.encounters.patterns import IN_THE_WINDOW, LEADING
from situate.generate.encounters.staging import Staging
from situate.generate.encounters.timing import Aim, Stage, Timing, with_leader
from situate.generate.encounters.traits import Traits, interactions_of, is_in_line, traits_of, ways_of

DRAWS = 30
LOOKED_AT = 12
"""Draws for one party, and the most of them that are fitted into their scenes."""
ATTEMPTS = 3
"""At one pattern, while some of its parties are not found."""
FASTEST = 0.75
"""The share of the parties that are too late to go first which are the fastest of their class, and of the leaders
that slow down."""
FURTHER_AHEAD = 8.0
"""Metres by which a plain leader may start further off than it must."""
SLOW = 2.5
"""A class is slow if its top speed is at most so many times that of the slowest."""
OVERTAKING = 2.0
"""How many times as fast as a far one the later parties are, so that they are further away and yet sooner."""
PATIENCE = 4
"""So many failures halve the worth of a draw."""
WORTH_OF_WAYS = 20
"""Of two ways that have not met yet, where any other new pair or triple of traits is worth 1."""


class Added(NamedTuple):
    """One party of a pattern."""

    aim: Aim
    party: Party
    traits: Traits
    stage: Stage  # with it
    timed: Timed | None  # a leader is placed, and not timed


class Casting:
    def __init__(self, staging: Staging, forecaster: Forecaster, random: Random) -> None:
        self._staging, self._forecaster = staging, forecaster
        self._random = random
        self._tops: dict[str, float] = {}  # the highest speed of each class
        self._had = Counter[Traits]()
        self._misfits = Counter[Hashable]()  # by the two ways, the class and the aim
        self._dead_ends = Counter[Hashable]()  # by the class, its aim and the later ones, which found no party
        self._is_in_the_way: dict[Hashable, bool] = {}  # by the two ways and the class, as it was last

    def cast(self, aims: Sequence[Aim], stages: Sequence[Stage], parties: Sequence[Party]) -> list[Added]:
        """On one of the stages: a party for each aim, or for as many of the first as could be found."""
        self._tops = _top_speeds(parties)
        best: list[Added] = []
        for _ in range(ATTEMPTS):
            cast = self._attempt(aims, stages, parties)
            best = max(best, cast, key=len)
            if len(cast) == len(aims):
                break
            for index, added in enumerate(cast):
                self._dead_ends[added.party.track.type, *aims[index:]] += 1
        for added in best:
            self.note(added.traits)
        return best

    def note(self, traits: Traits) -> None:
        self._had.update(interactions_of(traits))

    def timing_of(self, stage: Stage, party: Party) -> Timing | None:
        """None if the model has no place for the party in that scene."""
        joined = self._staging.joined(stage.scene, party)
        return Timing(self._staging, self._forecaster, stage, party, joined) if joined else None

    def timed(self, timing: Timing, aim: Aim, arrival: float) -> Timed | None:
        speeds = self._random.sample(timing.party.speeds, len(timing.party.speeds))
        if aim == "too late to go first":  # a driver's allowance for what the party may yet do is least then
            speeds.sort(reverse=True)
        for speed in speeds if arrival < timing.stage.own.t[-1] or aim == "far off" else ():
            if forecast := timing.staged(arrival, speed):
                return Timed(timing, aim, arrival, speed, forecast)
        return None

    def _attempt(self, aims: Sequence[Aim], stages: Sequence[Stage], parties: Sequence[Party]) -> list[Added]:
        cast: list[Added] = []
        for index, aim in enumerate(aims):
            before = cast[-1] if cast else None
            if before:
                stages = [before.timed.giving_way() if before.timed else before.stage]
            draws = self._drawn(stages, self._suited(parties, aim, cast), aims[index:], before)
            added = next(filter(None, (self._added(stage, party, aim, before) for stage, party in draws)), None)
            if added is None:
                break
            cast.append(added)
        return cast

    def _suited(self, parties: Sequence[Party], aim: Aim, cast: Sequence[Added]) -> Sequence[Party]:
        """Those that serve the aim best, or all if there is none."""
        suited, tops = list(parties), self._tops
        if aim == "far off":  # a slow one is near, and yet late
            suited = [one for one in suited if tops[one.track.type] <= SLOW * min(tops.values())]
        for far in (added.party for added in cast if added.aim == "far off"):
            suited = [one for one in suited if one.top >= OVERTAKING * far.top]
        if aim == "ahead and slowing":
            suited = _slowing_most(suited)
            tops = _top_speeds(suited)
        if aim in ("too late to go first", "ahead and slowing") and self._random.random() < FASTEST:
            suited = [one for one in suited if one.top >= 0.95 * tops[one.track.type]] or suited
        return suited or parties

    def _drawn(
        self, stages: Sequence[Stage], parties: Sequence[Party], aims: Sequence[Aim], before: Added | None
    ) -> list[tuple[Stage, Party]]:
        """For the first of the aims that are left, the newest first. Only what is cheap to know is looked at."""
        random = self._random
        some_stages = random.sample(stages, min(len(stages), LOOKED_AT))
        pairs = [(stage, party) for stage in some_stages for party in parties]
        random.shuffle(pairs)
        draws = islice((pair for pair in pairs if self._may_serve(*pair, aims[0])), DRAWS)
        return sorted(draws, key=lambda draw: -self._promise(draw[0], draw[1], aims, before))[:LOOKED_AT]

    def _may_serve(self, stage: Stage, party: Party, aim: Aim) -> bool:
        if aim in LEADING:
            return is_in_line(party.track, stage.own)
        if aim == "just behind another" and not is_in_line(party.track, stage.others[-1]):
            return False
        if aim == "in company" and is_in_line(party.track, stage.others[-1]):
            return False
        is_wanted = aim != "not in its way"
        return self._is_in_the_way.get(_kind(stage, party), is_wanted) == is_wanted

    def _promise(self, stage: Stage, party: Party, aims: Sequence[Aim], before: Added | None) -> float:
        traits = traits_of(stage, party, aims[0], before and before.aim)
        ways, classed, *others = (1 / (1 + self._had[one]) for one in interactions_of(traits))
        novelty = WORTH_OF_WAYS * (ways + classed / 2) + sum(others)
        failures = self._misfits[_kind(stage, party), aims[0]] + self._dead_ends[party.track.type, *aims]
        return novelty / (1 + failures / PATIENCE)

    def _added(self, stage: Stage, party: Party, aim: Aim, before: Added | None) -> Added | None:
        if aim in LEADING:
            more = self._random.uniform(0, FURTHER_AHEAD) if aim == "ahead of it" else 0.0
            timed, forecast = None, with_leader(self._staging, self._forecaster, stage, party, more)
        else:
            timed = self._timed_for(stage, party, aim)
            forecast = timed.forecast if timed else None
        if forecast is None:
            self._misfits[_kind(stage, party), aim] += 1
            return None
        return Added(aim, party, traits_of(stage, party, aim, before and before.aim), forecast, timed)

    def _timed_for(self, stage: Stage, party: Party, aim: Aim) -> Timed | None:
        timing = self.timing_of(stage, party)
        if timing is None:
            return None
        arrivals = timing.arrivals_for(aim, self._random)
        if aim == "far off":  # as far as the fastest of its class would be, since a driver must allow for that
            arrivals = [arrival * self._tops[party.track.type] / party.top for arrival in arrivals]
        arrival = next(filter(timing.can_start, arrivals), None)
        if arrival is None:
            return None
        if timing.is_in_the_way or not stage.others:  # a subject that is held up may not get so far
            self._is_in_the_way[_kind(stage, party)] = timing.is_in_the_way
        if timing.is_in_the_way == (aim == "not in its way"):
            return None
        if aim in IN_THE_WINDOW and not timing.is_unsafe(arrival):
            return None
        return self.timed(timing, aim, arrival)


def _kind(stage: Stage, party: Party) -> Hashable:
    return ways_of(stage, party), party.track.type


def _slowing_most(parties: Sequence[Party]) -> list[Party]:
    """Of each class that slows down at all, those on the way that it takes most slowly."""
    slowing = [party for party in parties if party.pace < 0.8 * party.top]
    slowest = {party.track.type: party for party in sorted(slowing, key=lambda party: -party.pace / party.top)}
    return [party for party in slowing if party.track.turn == slowest[party.track.type].track.turn]


def _top_speeds(parties: Sequence[Party]) -> dict[str, float]:
    """Of each class."""
    tops: dict[str, float] = {}
    for party in parties:
        tops[party.track.type] = max(party.top, tops.get(party.track.type, 0.0))
    return tops
