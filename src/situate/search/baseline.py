"""Pairs a generated suite with random tests that have the same means, and cuts suites down to what they cover.

A random suite that is shorter than the generated one, or that never sends a message, loses for that reason alone. So
each generated test gets a partner that differs only in how it was chosen.
"""

import heapq
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from random import Random

from msgspec.structs import replace

from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Appear, Change, Disappear, Event, Link, Move, Send, Unlink
from situate.search.reductions import without_events


def matched(
    generated: Sequence[AbstractTest], drawn: Sequence[AbstractTest], usual: float, seed: int
) -> list[AbstractTest]:
    """A random test for each generated one, of just its length and with at least as many events.

    The random tests get the kinds of event that the generated ones have, and no others. Where there are too few of
    them, they are used again. `usual` is the length of a test that does not say.
    """
    random = Random(f"{seed} baseline")
    event_pool = _EventPool(generated, drawn)
    shuffled = random.sample(drawn, len(drawn))
    partners = []
    for index, model in enumerate(generated):
        test = shuffled[index % len(shuffled)]
        until = model.until or usual
        foreign = {at for at, event in enumerate(test.events) if type(event) not in event_pool.kinds}
        test = without_events(test, foreign)
        scale = until / (test.until or usual)
        events = [replace(event, at=event.at * scale, delay=event.delay * scale) for event in test.events]
        # One more of any kind, or a kind that the random strategy lacks would come only with a busy partner.
        wanted = max(len(model.events) - len(events), 0) + random.randint(0, 1)
        more = event_pool.draw(test, wanted, random)
        times = sorted(round(random.uniform(0, until), 1) for _ in more)
        events += (replace(event, at=at) for event, at in zip(more, times, strict=True))
        partners.append(replace(test, events=tuple(events), until=until))
    return partners


class _EventPool:
    """What the two suites' events are made of: their kinds, messages and values, and the classes that they move."""

    def __init__(self, generated: Sequence[AbstractTest], drawn: Sequence[AbstractTest]) -> None:
        self.kinds = Counter[type[Event]]()
        for test in generated:
            self.kinds.update(type(event) for event in test.events)
        # The inner dicts are sets that keep their order, so that a seed gives the same tests every time.
        self._values: dict[tuple[str, str], dict[e.Value, None]] = {}  # by class and attribute
        self._events: dict[tuple[type[Event], str], dict[Event, None]] = {}  # by kind, and the class of their object
        for test in (*generated, *drawn):
            types = {item.id: item.type for item in test.objects}
            stated = []
            for item in test.objects:
                stated += [(item.id, name, value) for name, value in item.values.items()]
            for event in test.events:
                if isinstance(event, Change) and not isinstance(event.value, e.Node):
                    stated.append((event.object, event.attribute, event.value))
            for id, name, value in stated:
                self._values.setdefault((types[id], name), {})[value] = None
            for event in test.events:
                key = type(event), types.get(getattr(event, "object", ""), "")
                untimed = replace(event, at=0.0, after=None, when=None, delay=0.0)
                self._events.setdefault(key, {})[untimed] = None

    def draw(self, test: AbstractTest, count: int, random: Random) -> list[Event]:
        """Each kind is as likely as in the generated suite. An object comes and goes by turns."""
        options = {}
        for kind in self.kinds:
            fitting = list(dict.fromkeys(self._fitting(kind, test)))
            if fitting:
                options[kind] = fitting
        if not options:
            return []
        last = {event.object: event for event in test.events if isinstance(event, Appear | Disappear)}
        events = []
        for kind in random.choices(list(options), [self.kinds[kind] for kind in options], k=count):
            event = random.choice(options[kind])
            if isinstance(event, Appear | Disappear):
                is_present = isinstance(last.get(event.object, event), Appear)
                event = Disappear(event.object) if is_present else Appear(event.object)
                last[event.object] = event
            events.append(event)
        return events

    def _fitting(self, kind: type[Event], test: AbstractTest) -> Iterator[Event]:
        """The events of this kind that the test's own objects and links allow."""
        ids = {item.id for item in test.objects}
        for item in test.objects:
            for event in self._events.get((kind, item.type), ()):
                if isinstance(event, Change):
                    values = self._values[item.type, event.attribute]
                    yield from (Change(item.id, event.attribute, value) for value in values)
                elif isinstance(event, Appear | Disappear | Move) and item.id not in test.subjects:
                    yield type(event)(item.id)
        for event in self._events.get((kind, ""), ()):
            if isinstance(event, Link | Unlink):  # a link that an event makes is absent until then
                own = (link for link in test.links if link.relation == event.relation)
                yield from (type(event)(link.source, link.relation, link.target) for link in own)
            elif not isinstance(event, Send) or ids.issuperset(_named(event)):
                yield event


def _named(send: Send) -> Iterator[str]:
    return filter(None, (send.sender, send.receiver, *e.free_objects(e.Occurs(send.name, send.arguments))))


def cut_down(ticks: dict[int, Collection[str]], seconds: Sequence[float]) -> list[int]:
    """A few tests that tick all that these do: again and again the one that ticks the most new goals a second.

    This is the greedy set cover. A test's gain only falls as others are chosen, so the queue may hold old gains: the
    first is worked out again, and is the best if it still comes first.
    """
    ticked: set[str] = set()
    chosen = []

    def entry(index: int) -> tuple[float, int]:
        new_goals = sum(goal not in ticked for goal in ticks[index])
        return -new_goals / max(seconds[index], 1e-3), index  # negative, as the heap gives the least first

    queue = sorted(map(entry, ticks))
    while queue:
        _, index = heapq.heappop(queue)
        negative_gain, _ = fresh = entry(index)
        if queue and fresh > queue[0]:
            heapq.heappush(queue, fresh)
        elif negative_gain:
            chosen.append(index)
            ticked.update(ticks[index])
    return chosen


def by_worth(tests: Sequence[AbstractTest]) -> list[AbstractTest]:
    """First the fewest that tick every goal once ahead of the run, then those that do so again, and so on."""
    left: dict[int, Collection[str]] = {index: test.goals for index, test in enumerate(tests)}
    order = []
    while left:
        for index in cut_down(left, [1.0] * len(tests)) or list(left):
            order.append(tests[index])
            del left[index]
    return order
