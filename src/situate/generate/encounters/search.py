"""Chooses the next tests of a traffic project from the runs so far.

Every run teaches how its parties move. The subject's ways are run once undisturbed. A fresh test then adds a party to
an earlier run: of several draws, the one whose pairs and triples of traits have been tried least. Some tests close in
instead, where a requirement's margin is small, and `sweep` asks for the plain encounters that must not be missed.
The tests follow from the seed and from the runs, in the order in which they are learnt, and from nothing else. Memory
is bounded, and each test costs a bounded number of forecasts.
"""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from situate.coverage.encounters import NEAR, party_classes, ticked
from situate.coverage.tracks import Track, conflict_point, quarters
from situate.generate.encounters.closing import ClosingIn, Timed
from situate.generate.encounters.forecast import Forecaster, extended
from situate.generate.encounters.parties import Party
from situate.generate.encounters.staging import Staging
from situate.generate.encounters.sweep import QUICKER, Sweep
from situate.generate.encounters.timing import Aim, Stage, Timing
from situate.generate.encounters.traits import Traits, all_traits_of, interactions_of, line_of, traits_of, ways_of
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import objects_of
from situate.model.scene import Scene, SceneObject
from situate.model.specification import Specification
from situate.model.timed import is_timed
from situate.model.trace import Record
from situate.model.verdict import TraceResult

AIMS: dict[Aim, int] = {
    "too late to go first": 1,
    "too soon to go behind": 3,
    "at once": 1,
    "room to go first": 2,
    "room to go behind": 1,
    "far off": 4,
}
AIMS_OF_FURTHER: dict[Aim, int] = {
    "too late to go first": 3,
    "too soon to go behind": 1,
    "at once": 1,
    "room to go first": 1,
    "in company": 5,
}
AIMS_BEHIND_DECOY: dict[Aim, int] = {
    "too late to go first": 3,
    "too soon to go behind": 1,
    "at once": 1,
    "in company": 1,
}
AIMS_BEHIND_FAR_ONE: dict[Aim, int] = {"too late to go first": 1, "at once": 1}
"""How often each is drawn."""
ON_DISTURBED = 0.4
WITH_DECOY = 0.8
"""The shares of the tests that build on a run with parties, and of the harmless parties that get a second one."""
SWEEPS = "ways", "draw", "edge", "ways", "draw"
"""The tests take turns: two kinds that the sweep asks for, as long as it does, and those that are drawn."""
HARMLESS = 0.25
"""The share of the draws in which the party need not be in the subject's way, if it is the first."""
OVERTAKING = 3.0
"""How many times as fast as a far one the second party is, so that it is further away and yet sooner."""
FOLLOWING = 0.4
"""The share of the further parties that come from where the one before did."""
FASTEST = 0.75
"""The share of the parties that are too late to go first which are the fastest of their class."""
DRAWS = 30
LOOKED_AT = 6
FINALISTS = 2
"""Draws for one party; the most of them that are fitted into their scenes; and those of which the newest is taken."""
TRIES = 6
"""For each test that is asked for."""
KEPT = 300
"""Of the parties, and of the runs of each kind, so many are remembered."""
SWEPT_WAYS = 24
"""With more undisturbed runs than this, the sweep gets no further pairs."""
NEW_WAYS = 2
TESTS_TO_A_WAY = 14
"""The most undisturbed runs at a time; and the timed tests for each, before a turn gets a further one."""
WORTH_OF_WAYS = 12
"""Of two ways that have not met yet, where any other new pair or triple of traits is worth 1."""
MOST_PARTIES = 4
CLOSING_AFTER = 24
CLOSING_EVERY = 10
"""Once there are so many timed tests, one try in so many closes in."""
TAILS = 4.0, 5.0, 12.0
"""Seconds for which a test goes on after the last arrival. The long one shows how the subject gets under way again."""


class _Way(NamedTuple):
    """Of the subject. A run in which it was held up may end before its turn does, so the longest counts."""

    alone: Scene
    turn: int
    metres: float


class EncounterSearch:
    def __init__(self, specification: Specification, seed: int, usual: float) -> None:
        """`usual` is the duration of a test that does not say, in seconds."""
        self._specification = specification
        base = specification.base
        self._duration = base.duration if base and base.duration is not None else usual
        self._base_events = len(base.events) if base else 0
        variables = base.fragment.variables if base else ()
        self._fixtures = {*specification.metamodel.individuals, *(variable.name for variable in variables)}
        self._classes = party_classes(specification)
        self._random = Random(f"{seed} encounters")
        self._staging, self._forecaster = Staging(specification), Forecaster(specification)
        self._closing = ClosingIn(self._random)
        self._sweep = Sweep(self._timing_of, self._random)
        self._parties: dict[Hashable, Party] = {}  # one of those that move alike
        self._ways: dict[Hashable, _Way | None] = {}  # None once it has been run
        self._presumed: dict[str, int] = {}  # the turn of each undisturbed test that has yet to run
        self._turns = Counter[int]()  # of the ways that have been run
        self._undisturbed: deque[Stage] = deque(maxlen=KEPT)
        self._disturbed: deque[Stage] = deque(maxlen=KEPT)
        self._tried = Counter[Traits]()
        self._made: set[str] = set()
        self._awaited: dict[str, Timed | None] = {}  # None for an undisturbed run

    def learn(self, test: AbstractTest, scene: Scene, records: Iterable[Record], result: TraceResult) -> None:
        """From one run of any test. Only ordinary ones that were played to their end teach anything."""
        is_own = test.id in self._awaited
        timed = self._awaited.pop(test.id, None)
        is_ordinary = not (
            test.violates or test.breaks or test.drivers or test.assignments or result.broken_assumptions
        )
        if result.error or not is_ordinary or (is_timed(test.id) and not is_own):
            return
        tracks = self._forecaster.tracks(records, scene.subject)
        if scene.subject not in tracks:
            return
        if is_own:
            tracks = {id: extended(track, self._duration) for id, track in tracks.items()}
        stage = Stage(scene, tracks)
        if not is_own:
            self._learn_parties(test, stage)
            self._learn_way(stage)
            self._staging.learn_scenery(scene)
        elif stage.own.moves and not self._was_unsafe(stage, result):
            if timed:
                self._disturbed.append(stage)
                self._closing.learn(timed, result)
            else:
                self._undisturbed.append(stage)
                self._turns[self._presumed.pop(test.id)] -= 1
                self._turns[stage.own.turn] += 1
                self._add_to_sweep([stage], self._parties.values())
                self._closing.learn_undisturbed(result)

    def next_tests(self, count: int) -> list[AbstractTest]:
        """Up to so many that it has not given before. There are none where no party has been seen to move."""
        if not self._parties:
            return []
        tests = list(islice(self._undisturbed_tests(), min(count, NEW_WAYS)))
        for _ in range(TRIES * count if self._undisturbed else 0):
            if len(tests) == count:
                break
            is_closing = len(self._made) >= CLOSING_AFTER and self._random.randrange(CLOSING_EVERY) == 0
            test = self._swept() or (self._closer() if is_closing else self._fresh())
            if test:
                tests.append(test)
        return tests

    def _learn_parties(self, test: AbstractTest, stage: Stage) -> None:
        scene = stage.scene
        acted_on = {id for event in scene.events for id in objects_of(event)}
        for placed in scene.objects:
            track = stage.tracks.get(placed.id)
            if track is None or placed.type not in self._classes or placed.id in acted_on or not track.moves:
                continue
            if _was_free(track, [other for other in stage.others if other is not track]):
                links = tuple(link for link in scene.links if placed.id in (link.source, link.target))
                party = Party(placed, track, links, self._written_conditions(test, placed.id))
                key = placed.type, line_of(track), track.turn, round(party.top, 1)
                known = self._parties.get(key)  # which may have slowed down for somebody
                if party.pace > QUICKER * known.pace if known else len(self._parties) < KEPT:
                    self._parties[key] = party
                    self._add_to_sweep(self._undisturbed, [party])

    def _add_to_sweep(self, stages: Iterable[Stage], parties: Iterable[Party]) -> None:
        for stage, party in product(stages, parties) if len(self._undisturbed) <= SWEPT_WAYS else ():
            self._sweep.add(stage, party, ways_of(stage, party))

    def _written_conditions(self, test: AbstractTest, id: str) -> tuple[e.Expression, ...]:
        """A generated test is bound by the base scene alone, but what a user says of a party may be all that does."""
        known = {id, *self._fixtures}
        conditions = (one for one in test.spatial if id in e.free_objects(one) and known >= set(e.free_objects(one)))
        return tuple(conditions) if test.names else ()

    def _learn_way(self, stage: Stage) -> None:
        scene = stage.scene
        kept = tuple(one for one in scene.objects if one.id in self._fixtures or one.type not in self._classes)
        ids = {one.id for one in kept}
        links = tuple(link for link in scene.links if {link.source, link.target} <= ids)
        alone = Scene(objects=kept, links=links, events=scene.events[: self._base_events], subject=scene.subject)
        way = _way_of(next(one for one in kept if one.id == scene.subject))
        seen, known = _Way(alone, stage.own.turn, float(stage.own.way[-1])), self._ways.get(way)
        if known and seen.metres > known.metres:
            self._ways[way] = seen._replace(alone=known.alone)
        elif way not in self._ways and len(self._ways) < KEPT and self._staging.holds(alone):
            self._ways[way] = seen

    def _was_unsafe(self, stage: Stage, result: TraceResult) -> bool:
        """A further party would add nothing to such a failure."""
        names = {name for track in stage.others for name in self._forecaster.safety(track.type)}
        return any(result.requirements[name].verdict == "violated" for name in names)

    def _undisturbed_tests(self) -> Iterator[AbstractTest]:
        """One for each turn that has had none, and now and then one more for the turn that has had the fewest."""
        while waiting := {way: one for way, one in self._ways.items() if one}:
            way = min(waiting, key=lambda way: (self._turns[waiting[way].turn], -waiting[way].metres))
            scene, turn, _ = waiting[way]
            if self._turns[turn] and len(self._made) < TESTS_TO_A_WAY * self._turns.total():
                return
            self._ways[way] = None
            self._turns[turn] += 1
            why = "The subject alone: other parties are timed against this run."
            test = self._staging.test_of(scene, why, self._duration)
            self._awaited[test.id] = None
            self._presumed[test.id] = turn
            yield test

    def _swept(self) -> AbstractTest | None:
        kind = SWEEPS[len(self._made) % len(SWEEPS)]
        for timing, ways, aim in self._sweep.candidates(at_edge=kind == "edge") if kind != "draw" else ():
            arrival = timing.middle if aim == "at once" else timing.arrival_for(aim, self._random)
            timed = self._timed(timing, aim, arrival)
            if timed and (test := self._test_of(timed, aim)):
                self._sweep.note(timing, ways, aim)
                return test
        return None

    def _fresh(self) -> AbstractTest | None:
        random = self._random
        roomy = [stage for stage in self._disturbed if len(stage.others) < MOST_PARTIES]
        if roomy and random.random() < ON_DISTURBED:
            timed = self._one_more(roomy, AIMS_OF_FURTHER)
        else:
            timed = self._one_more(list(self._undisturbed), AIMS, may_be_harmless=random.random() < HARMLESS)
        if timed is None:
            return None
        # A party that leaves room need not disturb the subject, so the next can be timed without a run between.
        # The first then draws the subject's attention away from the second.
        is_harmless = not timed.timing.is_in_the_way or timed.aim.startswith("room")
        if timed.aim == "far off" or (is_harmless and random.random() < WITH_DECOY):
            stage, aims, least_top = timed.forecast, AIMS_BEHIND_DECOY, 0.0
            if timed.aim == "far off":
                aims, least_top = AIMS_BEHIND_FAR_ONE, OVERTAKING * timed.timing.party.top
            further = (self._one_more([stage], aims, least_top=least_top) for _ in range(3))
            second = next(filter(None, further), None)
            if second is None and timed.aim == "far off":
                return None
            timed = second or timed
        return self._test_of(timed, timed.aim if timed.timing.is_in_the_way else "not in its way")

    def _one_more(
        self, stages: list[Stage], aims: Mapping[Aim, int], *, may_be_harmless: bool = False, least_top: float = 0.0
    ) -> Timed | None:
        random = self._random
        (aim,) = random.choices(list(aims), list(aims.values()))
        if aim == "in company":
            stages = [stage for stage in stages if stage.others]
        drawn = islice(self._drawn(stages, aim, least_top), LOOKED_AT) if stages else ()
        is_any = may_be_harmless or (aim == "in company" and random.random() < HARMLESS)
        timings = islice((timing for timing in drawn if is_any or timing.is_in_the_way), FINALISTS)
        timing = max(timings, key=lambda one: self._novelty(all_traits_of(one, aim)), default=None)
        return self._timed(timing, aim, timing.arrival_for(aim, random)) if timing else None

    def _timed(self, timing: Timing, aim: Aim, arrival: float) -> Timed | None:
        speeds = self._random.sample(timing.party.speeds, len(timing.party.speeds))
        if aim == "too late to go first":  # a driver's allowance for what the party may yet do is least then
            speeds.sort(reverse=True)
        for speed in speeds if arrival < self._duration or aim == "far off" else ():
            if forecast := timing.staged(arrival, speed):
                self._tried.update(interactions_of(all_traits_of(timing, aim)))
                return Timed(timing, aim, arrival, speed, forecast)
        return None

    def _drawn(self, stages: list[Stage], aim: Aim, least_top: float) -> Iterator[Timing]:
        """Of random stages and parties, those that the model allows, the newest first by what is cheap to know."""
        random, parties = self._random, list(self._parties.values())
        if aim == "too late to go first" and random.random() < FASTEST:
            parties = _fastest(parties)
        if aim == "far off":  # a slow one is near, and yet late
            parties = sorted(_fastest(parties), key=lambda party: party.top)  # so no driver fears it may come sooner
            parties = [party for party in parties if party.top <= 1.5 * parties[0].top]
        parties = [party for party in parties if party.top >= least_top] or parties
        draws = [(random.choice(stages), random.choice(parties)) for _ in range(DRAWS)]
        if not least_top and random.random() < FOLLOWING:
            draws = [(stage, self._follower(stage) or party) for stage, party in draws]
        draws.sort(key=lambda draw: -self._novelty(traits_of(draw[0], draw[1], aim)))
        for stage, party in draws:
            if timing := self._timing_of(stage, party):
                yield timing

    def _timing_of(self, stage: Stage, party: Party) -> Timing | None:
        joined = self._staging.joined(stage.scene, party)
        if joined is None:
            return None
        timing = Timing(self._staging, self._forecaster, stage, party, joined)
        return timing if any(timing.can_start(timing.middle + seconds) for seconds in (0, 2, -2)) else None

    def _follower(self, stage: Stage) -> Party | None:
        """One that starts on the same line as the stage's last party."""
        line = line_of(stage.others[-1]) if stage.others else None
        parties = [party for party in self._parties.values() if line_of(party.track) == line]
        return self._random.choice(parties) if parties else None

    def _novelty(self, traits: Traits) -> float:
        ways, classed, *others = (1 / (1 + self._tried[one]) for one in interactions_of(traits))
        return WORTH_OF_WAYS * (ways + classed / 2) + sum(others)

    def _closer(self) -> AbstractTest | None:
        found = self._closing.next()
        return found and self._test_of(found[0], f"closing in on {found[1]}")

    def _test_of(self, timed: Timed, purpose: str) -> AbstractTest | None:
        timing, scene = timed.timing, timed.forecast.scene
        lead = timed.arrival - timing.middle
        until = min(self._duration, round(max(timed.arrival, timing.middle) + self._random.choice(TAILS)))
        until = max(until, timing.stage.scene.until or 0.0) if timing.stage.others else until
        why = (
            f"An encounter: {scene.objects[-1].id} comes {abs(lead):.1f} s {'after' if lead > 0 else 'before'} "
            f"the subject would without it ({purpose})."
        )
        encounters = ticked(self._specification, timed.forecast.tracks, scene.subject, until)
        test = self._staging.test_of(replace(scene, until=None), why, float(until), encounters)
        if test.id in self._made:
            return None
        self._made.add(test.id)
        self._awaited[test.id] = timed
        return test


def _way_of(subject: SceneObject) -> Hashable:
    """Subjects that start alike, with the same values, are taken to drive alike."""
    values = {name: round(value) if isinstance(value, float) else value for name, value in subject.values.items()}
    return subject.type, quarters(subject.heading), *sorted(values.items())


def _was_free(track: Track, others: Iterable[Track]) -> bool:
    """Whether it moved as it would alone: it did not all but stop, and nobody was just before it on its way."""
    moving = track.speed[int((track.speed >= track.speed.max() / 2).argmax()) :]
    if moving.min() < 0.2 * track.speed.max():
        return False
    for other in others:
        point = conflict_point(track, other)
        if point.is_shared and 0 <= track.at(point.own, track.t) - other.at(point.other, other.t) <= NEAR:
            return False
    return True


def _fastest(parties: Sequence[Party]) -> list[Party]:
    """Of each class."""
    tops: dict[str, float] = {}
    for party in parties:
        tops[party.placed.type] = max(party.top, tops.get(party.placed.type, 0.0))
    return [party for party in parties if party.top >= 0.95 * tops[party.placed.type]]
