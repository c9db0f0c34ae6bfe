"""Chooses the next tests of a traffic project from the runs so far.

Every run teaches how its parties move. The subject's ways are run once undisturbed. A fresh test then adds the parties
of the next pattern to an earlier run. Some tests close in instead, where a requirement's margin is small, and `sweep`
asks for the plain encounters that must not be missed.
The tests follow from the seed and from the runs, in the order in which they are learnt, and from nothing else. Memory
is bounded, and each test costs a bounded number of forecasts.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from itertools import cycle, islice, product
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from situate.coverage.encounters import party_classes, ticked
from situate.coverage.tracks import quarters
from situate.generate.encounters.casting import Casting
from situate.generate.encounters.closing import ClosingIn, Timed
from situate.generate.encounters.forecast import Forecaster, extended
from situate.generate.encounters.parties import Party
from situate.generate.encounters.patterns import LEAVING_ROOM, PATTERNS
from situate.generate.encounters.pool import PartyPool
from situate.generate.encounters.staging import Staging
from situate.generate.encounters.sweep import Sweep
from situate.generate.encounters.timing import Stage, Timing
from situate.generate.encounters.traits import is_in_line, traits_of, ways_of
from situate.model.context import AbstractTest
from situate.model.scene import Scene, SceneObject
from situate.model.specification import Specification
from situate.model.timed import is_timed
from situate.model.trace import Record
from situate.model.verdict import TraceResult

FIRST_PATTERNS = 12
SWEEPS = "ways", "pattern", "edge", "pattern", "ways", "pattern", "edge", "pattern", "pattern"
"""After so many tests of patterns, which find most, these take turns with the two kinds that the sweep asks for."""
TRIES = 6
"""For each test that is asked for."""
KEPT = 300
"""Of the ways, and of the runs of each kind, so many are remembered."""
SWEPT_WAYS = 24
"""With more undisturbed runs than this, the sweep gets no further pairs."""
NEW_WAYS = 4
TESTS_TO_A_WAY = 18
"""The most undisturbed runs at a time; and the timed tests for each, before a turn gets a further one."""
TURNS_LOOKED_AT = 2
"""For a pattern: those of the subject that have had the least time."""
MOST_PARTIES = 3
"""In a test that adds to a run with parties."""
CLOSING_AFTER = 24
CLOSING_EVERY = 16
"""Once there are so many timed tests, one try in so many closes in."""
SHORT_TAIL, LONG_TAIL = 4.0, 12.0
"""Seconds for which a test goes on after the last arrival: in the sweep, and to show how the subject gets under way."""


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
        self._casting = Casting(self._staging, self._forecaster, self._random)
        self._patterns = cycle(PATTERNS)
        self._sweep = Sweep(self._timing_of, self._random)
        self._pool = PartyPool(specification, self._staging, self._fixtures)
        self._ways: dict[Hashable, _Way | None] = {}  # None once it has been run
        self._presumed: dict[str, int] = {}  # the turn of each undisturbed test that has yet to run
        self._turns = Counter[int]()  # of the ways that have been run
        self._undisturbed: deque[Stage] = deque(maxlen=KEPT)
        self._disturbed: deque[Stage] = deque(maxlen=KEPT)
        self._spent: defaultdict[int, float] = defaultdict(float)  # the seconds of the timed tests, by the turn
        self._made: set[str] = set()
        self._awaited: dict[str, Timed | None] = {}  # None where no party is timed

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
            self._add_to_sweep(self._undisturbed, self._pool.learn(test, stage))
            self._learn_way(stage)
            self._staging.learn_scenery(scene)
        elif stage.own.moves and not self._was_unsafe(stage, result):
            if test.id not in self._presumed:
                self._disturbed.append(stage)
                if timed:
                    self._closing.learn(timed, result)
            else:
                self._undisturbed.append(stage)
                self._turns[self._presumed.pop(test.id)] -= 1
                self._turns[stage.own.turn] += 1
                self._add_to_sweep([stage], self._pool.parties)
                self._closing.learn_undisturbed(result)

    def next_tests(self, count: int) -> list[AbstractTest]:
        """Up to so many that it has not given before. There are none where no party has been seen to move."""
        if not self._pool.parties:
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

    def _add_to_sweep(self, stages: Iterable[Stage], parties: Iterable[Party]) -> None:
        for stage, party in product(stages, parties) if len(self._undisturbed) <= SWEPT_WAYS else ():
            if not is_in_line(party.track, stage.own):  # leaders have patterns of their own
                self._sweep.add(stage, party, ways_of(stage, party))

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
        if kind == "pattern" or len(self._made) < FIRST_PATTERNS:
            return None
        for timing, ways, aim in self._sweep.candidates(at_edge=kind == "edge"):
            arrival = timing.middle if aim == "at once" else timing.arrival_for(aim, self._random)
            timed = self._casting.timed(timing, aim, arrival)
            if timed and (test := self._test_of(timed.forecast, timed, _told(timed, aim), _latest(timed) + SHORT_TAIL)):
                self._sweep.note(timing, ways, aim)
                self._casting.note(traits_of(timing.stage, timing.party, aim, None))
                return test
        return None

    def _timing_of(self, stage: Stage, party: Party) -> Timing | None:
        timing = self._casting.timing_of(stage, party)
        return timing if timing and any(timing.can_start(timing.middle + seconds) for seconds in (0, 2, -2)) else None

    def _fresh(self) -> AbstractTest | None:
        aims, is_on_disturbed = next(self._patterns)
        stages = self._stages_for(len(aims), is_on_disturbed=is_on_disturbed)
        cast = self._casting.cast(aims, stages, self._pool.parties)
        if not cast or (len(cast) < len(aims) and all(added.aim in LEAVING_ROOM for added in cast)):
            for turn in {stage.own.turn for stage in stages}:  # or turns that no party fits would be chosen for ever
                self._spent[turn] += SHORT_TAIL
            return None
        first = next((added.timed for added in cast if added.aim not in LEAVING_ROOM), None)
        if first and first.aim == "at once" and not is_on_disturbed:  # nobody else holds the subject up by then
            self._sweep.note(first.timing, ways_of(first.timing.stage, first.timing.party), first.aim)
        told = []
        for added in cast:
            told.append(_told(added.timed, added.aim) if added.timed else f"{added.stage.others[-1].id} is ahead of it")
        latest = max((_latest(added.timed) for added in cast if added.timed), default=self._duration)
        return self._test_of(cast[-1].stage, cast[-1].timed, "; ".join(told), latest + LONG_TAIL)

    def _stages_for(self, parties: int, *, is_on_disturbed: bool) -> list[Stage]:
        stages = list(self._undisturbed)
        if is_on_disturbed:
            room = MOST_PARTIES - parties
            stages = [stage for stage in self._disturbed if sum(track.moves for track in stage.others) <= room]
        # A turn that conflicts with everything has most pairs of ways, but tells least about each.
        turns = sorted({stage.own.turn for stage in stages}, key=lambda turn: self._spent[turn])
        return [stage for stage in stages if stage.own.turn in turns[:TURNS_LOOKED_AT]]

    def _closer(self) -> AbstractTest | None:
        found = self._closing.next()
        if found is None:
            return None
        timed, name = found
        return self._test_of(timed.forecast, timed, _told(timed, f"closing in on {name}"), _latest(timed) + LONG_TAIL)

    def _test_of(self, forecast: Stage, timed: Timed | None, told: str, until: float) -> AbstractTest | None:
        """`timed` is of its last party."""
        scene, until = forecast.scene, float(min(self._duration, round(until)))
        # A sensor may list the parties in the scene's order, and no place in that list should always be the decoy's.
        ids = {track.id for track in forecast.others} - self._fixtures
        parties = [one for one in scene.objects if one.id in ids]
        self._random.shuffle(parties)
        objects = *(one for one in scene.objects if one.id not in ids), *parties
        encounters = ticked(self._specification, forecast.tracks, scene.subject, until)
        test = self._staging.test_of(replace(scene, objects=objects), f"An encounter: {told}.", until, encounters)
        if test.id in self._made:
            return None
        self._made.add(test.id)
        self._spent[forecast.own.turn] += until
        self._awaited[test.id] = timed
        return test


def _told(timed: Timed, purpose: str) -> str:
    lead, id = timed.arrival - timed.timing.middle, timed.forecast.scene.objects[-1].id
    return f"{id} comes {abs(lead):.1f} s {'after' if lead > 0 else 'before'} the subject would without it ({purpose})"


def _latest(timed: Timed) -> float:
    return max(timed.arrival, timed.timing.middle)


def _way_of(subject: SceneObject) -> Hashable:
    """Subjects that start alike, with the same values, are taken to drive alike."""
    values = {name: round(value) if isinstance(value, float) else value for name, value in subject.values.items()}
    return subject.type, quarters(subject.heading), *sorted(values.items())
