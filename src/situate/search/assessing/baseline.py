"""Pairs a generated suite with random tests that have the same means.

A random suite that is shorter than the generated one, or that never sends a message, loses for that reason alone. So
each generated test gets a partner that differs only in how it was chosen. What the project gives every test stays as
it is: the base scene's events, the missions, the assumptions and the site. A project with missions or assumptions
costs a rehearsal or two for each partner.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

from msgspec.structs import replace

from situate.generate.assumptions import Assumptions
from situate.generate.builder import AbstractTestBuilder
from situate.generate.rehearsal import rehearse
from situate.model.context import AbstractTest
from situate.model.event import Event, objects_of
from situate.model.specification import Specification
from situate.model.trace import End, Record
from situate.oracle.judge import judge
from situate.placement.scene import Unplaceable, place
from situate.search.assessing.random_events import EventPool
from situate.search.fairness import given_events
from situate.search.reductions import without_events

_BUSY = 10
"""A test with so many events gets a partner with as many objects to play them."""
_DRAWS = 4
"""Of a partner's events, to find some that keep the assumptions. The last has no events added."""


def matched(
    specification: Specification,
    generated: Sequence[AbstractTest],
    drawn: Sequence[AbstractTest],
    usual: float,
    seed: int,
) -> list[AbstractTest]:
    """A random test for each generated one, with its length, missions and drivers, and at least as many events.

    The random tests get the kinds of event that the generated ones have, and no others. Where there are too few of
    them, they are used again. `usual` is the length of a test that does not say.
    """
    partners = _Partners(specification, generated, drawn, usual, seed)
    return [partners.of(model, index) for index, model in enumerate(generated)]


class _Partners:
    def __init__(
        self,
        specification: Specification,
        generated: Sequence[AbstractTest],
        drawn: Sequence[AbstractTest],
        usual: float,
        seed: int,
    ) -> None:
        self._specification, self._usual, self._seed = specification, usual, seed
        self._random = Random(f"{seed} baseline")
        self._pool = EventPool(specification, generated, drawn)
        self._drawn = self._random.sample(drawn, len(drawn))
        self._assumptions: Assumptions | None = None
        if specification.assumptions:
            self._assumptions = AbstractTestBuilder(specification, (), seed, usual).assumptions

    def of(self, model: AbstractTest, index: int) -> AbstractTest:
        until = model.until or self._usual
        test = self._with_length(self._start_for(model, index), until)
        span = self._mission_time(test) if test.assignments else until
        # One more of any kind, or a kind that the random strategy lacks would come only with a busy partner.
        wanted = max(len(model.events) - len(test.events), 0) + self._random.randint(0, 1)
        if test.assignments:
            span = min(until, max(span, self._mission_time(model)))
        for _ in range(_DRAWS - 1):
            partner = self._pool.with_more(test, wanted, span, self._random)
            if self._assumptions is None:
                return partner
            partner = self._assumptions.completed(partner, self._usual)
            records = self._rehearsed(partner)
            if not records or not judge(self._assumptions.for_rehearsal, records).broken_assumptions:
                return partner
        assert self._assumptions
        return self._assumptions.completed(test, self._usual)

    def _start_for(self, model: AbstractTest, index: int) -> AbstractTest:
        """The next random test that has the model's jobs and enough objects; or else the model's own context."""
        test = next(self._fitting(model, index), None)
        if test is None:
            chosen = set(range(len(model.events))) - given_events(self._specification, model)
            bare = without_events(model, chosen)
            test = replace(bare, id=f"random-{model.id}", names=(), why="Drawn at random.", goals=(), pairs="")
            return replace(self._pool.with_entrances(test, model), expect=(), breaks=())
        given = given_events(self._specification, test)
        foreign = {at for at, event in enumerate(test.events) if not self._pool.allows(event)}
        return without_events(test, foreign - given)

    def _fitting(self, model: AbstractTest, index: int) -> Iterator[AbstractTest]:
        first = index % len(self._drawn)
        players = {id for event in model.events for id in objects_of(event)} if len(model.events) >= _BUSY else set()
        needed = len(players & self._pool.movable(model))
        for test in (*islice(self._drawn, first, None), *islice(self._drawn, first)):
            if _jobs(test) == _jobs(model) and len(self._pool.movable(test)) >= needed:
                yield test

    def _with_length(self, test: AbstractTest, until: float) -> AbstractTest:
        """Its own events spread over the new length. In a mission they go by the robot's way, which stays the same."""
        if test.assignments:
            return replace(test, until=until)
        given = given_events(self._specification, test)
        scale = until / (test.until or self._usual)
        # What is marked `maybe` may be the reply that an assumption asks for, within a time of its own.
        kept = given | {index for index, event in enumerate(test.events) if event.maybe and self._assumptions}
        events = [event if index in kept else _stretched(event, scale) for index, event in enumerate(test.events)]
        return replace(test, events=tuple(events), until=until)

    def _mission_time(self, test: AbstractTest) -> float:
        """A run ends when the missions are done, and an event after that would be wasted."""
        ends = (record.t for record in self._rehearsed(test) if isinstance(record, End))
        return next(ends, test.until or self._usual)

    def _rehearsed(self, test: AbstractTest) -> list[Record]:
        """Nothing for a test that cannot be placed, which the caller will leave out."""
        try:
            scene = place(self._specification, test, self._seed)
        except Unplaceable:
            return []
        return rehearse(self._specification, scene, (), test.until or self._usual)


def _jobs(test: AbstractTest) -> tuple[list[str], list[str]]:
    return sorted(one.mission for one in test.assignments), sorted(driver.sut or "" for driver in test.drivers)


def _stretched(event: Event, scale: float) -> Event:
    highest = tuple((name, high * scale if name in ("at", "delay") else high) for name, high in event.highest)
    return replace(event, at=event.at * scale, delay=event.delay * scale, highest=highest)
