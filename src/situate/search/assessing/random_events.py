"""Adds events at random times to a test, of the kinds that a generated suite has."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, product
from random import Random

from msgspec.structs import replace

from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import (
    Appear,
    Attach,
    Change,
    Disappear,
    Event,
    Fault,
    Link,
    Move,
    Unlink,
    Walking,
    late_objects,
    objects_of,
    rename_event,
)
from situate.model.expression import BUILT_IN_ATTRIBUTES
from situate.model.specification import Specification
from situate.search.fairness import given_events, given_objects

_CASTS = 16
"""The most ways in which one event's objects are replaced by a test's own."""
_RECOVERY = 1.0
"""Seconds between two faults of one thing. Without them, two that are tolerated would add up to one that is not."""


class EventPool:
    """What two suites' events are made of: their kinds, messages, faults and values, and the classes that they move."""

    def __init__(
        self, specification: Specification, generated: Sequence[AbstractTest], drawn: Sequence[AbstractTest]
    ) -> None:
        self._specification = specification
        self._site = {placed.id for placed in specification.site.objects} if specification.site else set()
        self._kinds = Counter[type[Event]]()
        for test in generated:
            self._kinds.update(type(event) for event in self._disturbances(test))
        # The inner dicts are sets that keep their order, so that a seed gives the same tests every time.
        self._values: dict[tuple[str, str], dict[e.Value, None]] = {}  # by class and attribute
        # By kind. An event's objects are named by number, and it comes with their classes.
        self._events: dict[type[Event], dict[tuple[Event, tuple[str, ...]], None]] = {}
        for test in (*generated, *drawn):
            self._learn(test)

    def allows(self, event: Event) -> bool:
        return type(event) in self._kinds and self._spares(event, self._site)

    def movable(self, test: AbstractTest) -> set[str]:
        """The objects that may come, go and walk. A mission could not be done without its own."""
        fixed = {*self._site, *test.subjects}
        if test.assignments:
            fixed |= given_objects(self._specification, test)
        return {item.id for item in test.objects} - fixed

    def with_entrances(self, test: AbstractTest, model: AbstractTest) -> AbstractTest:
        """What is absent at the model's start is so in the test too, until a random event brings it."""
        late = sorted(late_objects(model.events) - late_objects(test.events))
        never = (Appear(id, when=e.Not(e.TRUE), maybe=True) for id in late)
        return replace(test, events=(*test.events, *never))

    def with_more(self, test: AbstractTest, count: int, span: float, random: Random) -> AbstractTest:
        """With so many more events in the first `span` seconds. Each kind is as likely as in the generated suite."""
        options = {}
        for kind in self._kinds:
            fitting = list(dict.fromkeys(self._fitting(kind, test)))
            if fitting:
                options[kind] = fitting
        row = _Row(test)
        if options:
            kinds = random.choices(list(options), [self._kinds[kind] for kind in options], k=count)
            times = sorted(round(random.uniform(0, span), 1) for _ in kinds)
            for kind, at in zip(kinds, times, strict=True):
                row.add(replace(random.choice(options[kind]), at=at, maybe=True))
        if test.assignments:
            row.clear_the_way(round(span, 1))
        return replace(test, events=tuple(row.events))

    def _disturbances(self, test: AbstractTest) -> list[Event]:
        """A mission's own events would give the robot another job."""
        base = self._specification.base
        of_missions = given_events(self._specification, test) - set(range(len(base.events) if base else 0))
        return [event for index, event in enumerate(test.events) if index not in of_missions]

    def _learn(self, test: AbstractTest) -> None:
        types = {item.id: item.type for item in test.objects}
        for item in test.objects:
            for name, value in item.values.items():
                self._values.setdefault((item.type, name), {})[value] = None
        for event in self._disturbances(test):
            if isinstance(event, Change) and not isinstance(event.value, e.Node):
                self._values.setdefault((types[event.object], event.attribute), {})[event.value] = None
                event = replace(event, value=0)  # so that all values of the attribute are one entry
            event = _untimed(Move(event.object) if isinstance(event, Move) else event)
            ids = [id for id in objects_of(event) if id in types]
            numbered = rename_event(event, {id: f"#{number}" for number, id in enumerate(ids)})
            self._events.setdefault(type(event), {})[numbered, tuple(types[id] for id in ids)] = None

    def _fitting(self, kind: type[Event], test: AbstractTest) -> Iterator[Event]:
        """The events of this kind that the test's own objects and links allow."""
        types = {item.id: item.type for item in test.objects}
        fixed = types.keys() - self.movable(test)
        for numbered, classes in self._events[kind]:
            if isinstance(numbered, Link | Unlink):  # a link that an event makes is absent until then
                own = (link for link in test.links if link.relation == numbered.relation)
                yield from (type(numbered)(link.source, link.relation, link.target) for link in own)
                continue
            casts = product(*([id for id in types if types[id] == name] for name in classes))
            for cast in islice((cast for cast in casts if len(set(cast)) == len(cast)), _CASTS):
                event = rename_event(numbered, {f"#{number}": id for number, id in enumerate(cast)})
                addressed = getattr(event, "receiver", None) or getattr(event, "robot", None)
                if not self._spares(event, fixed) or (addressed and addressed not in test.subjects):
                    continue
                if isinstance(event, Change) and not isinstance(event.value, e.Node):
                    values = self._values[types[event.object], event.attribute]
                    yield from (replace(event, value=value) for value in values)
                else:
                    yield event

    def _spares(self, event: Event, fixed: set[str]) -> bool:
        """Whether the event leaves these objects where they are."""
        is_moving = isinstance(event, Appear | Disappear | Walking | Attach)
        is_moving = is_moving or (isinstance(event, Change) and event.attribute in BUILT_IN_ATTRIBUTES)
        return not is_moving or getattr(event, "object", None) not in fixed


class _Row:
    """A test's events, to which more are added in the order of time."""

    def __init__(self, test: AbstractTest) -> None:
        self._test = test
        self.events = list(test.events)
        self._first = len(self.events)
        self._is_present: dict[str, bool] = {}  # after all events so far
        self._visit: dict[str, int] = {}  # of each object, the last added event by which it comes or goes
        self._fault: dict[tuple[str, str], int] = {}  # the last of each thing that is hit
        for index, event in enumerate(test.events):
            if isinstance(event, Appear | Disappear):
                self._is_present[event.object] = isinstance(event, Appear) and event.when != e.Not(e.TRUE)
            elif isinstance(event, Fault):
                self._fault[event.channel, event.name] = index

    def add(self, event: Event) -> None:
        """An object comes and goes by turns, and a fault waits until the last of its kind is over."""
        if isinstance(event, Appear | Disappear):
            id = event.object
            if self._is_present.get(id, isinstance(event, Disappear)):
                event = Disappear(id, at=event.at, maybe=True)
            elif isinstance(event, Disappear):
                event = Appear(id, at=event.at, maybe=True)
            event = replace(event, after=self._visit.get(id))
            self._is_present[id], self._visit[id] = isinstance(event, Appear), len(self.events)
        elif isinstance(event, Fault):
            event = self._after_last_fault(event)
        self.events.append(event)

    def clear_the_way(self, at: float) -> None:
        """As in a generated mission, what was added leaves again, and what was changed is put back."""
        added = self.events[self._first :]
        for id, is_present in list(self._is_present.items()):
            if is_present and id in self._visit:
                self.add(Disappear(id, at=at))
        starts = {(item.id, name): value for item in self._test.objects for name, value in item.values.items()}
        changes = {(event.object, event.attribute): event for event in added if isinstance(event, Change)}
        for key, change in changes.items():
            if key in starts and change.value != starts[key]:
                self.add(replace(change, at=at, value=starts[key]))

    def _after_last_fault(self, fault: Fault) -> Fault:
        key = fault.channel, fault.name
        before = self._fault.get(key)
        self._fault[key] = len(self.events)
        if before is None:
            return fault
        last = self.events[before]
        lasts = dict(last.highest).get("duration", getattr(last, "duration", None) or 0.0)
        pause = round(lasts + _RECOVERY, 6)
        return replace(fault, after=before, at=max(0.0, round(fault.at - pause, 6)), delay=pause)


def _untimed(event: Event) -> Event:
    """Of its `when`, only a distance that it keeps stays, as where a door closes on no robot."""
    guards = [part for part in e.conjuncts(event.when) if _keeps_distance(part)] if event.when else []
    highest = tuple(entry for entry in event.highest if entry[0] not in ("at", "delay"))
    when = e.all_of(guards) if guards else None
    return replace(event, at=0.0, after=None, when=when, delay=0.0, maybe=False, highest=highest)


def _keeps_distance(condition: e.Expression) -> bool:
    match condition:
        case e.Compare(">" | ">=", e.Measure("gap" | "distance"), e.Constant()):
            return True
    return False
