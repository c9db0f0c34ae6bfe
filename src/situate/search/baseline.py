"""Pairs a generated suite with random tests that have the same means, and cuts suites down to what they cover."""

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
    random, stock = Random(f"{seed} baseline"), _Stock(generated, drawn)
    pool, partners = random.sample(drawn, len(drawn)), []
    for index, model in enumerate(generated):
        test, until = pool[index % len(pool)], model.until or usual
        test = without_events(test, {at for at, event in enumerate(test.events) if type(event) not in stock.kinds})
        scale = until / (test.until or usual)
        events = [replace(event, at=event.at * scale, delay=event.delay * scale) for event in test.events]
        # One more of any kind, or a kind that the random strategy lacks would come only with a busy partner.
        wanted = max(len(model.events) - len(events), 0) + random.randint(0, 1)
        more = stock.draw(test, wanted, random)
        times = sorted(round(random.uniform(0, until), 1) for _ in more)
        events += (replace(event, at=at) for event, at in zip(more, times, strict=True))
        partners.append(replace(test, events=tuple(events), until=until))
    return partners


class _Stock:
    """What the two suites' events are made of: their kinds, messages and values, and the classes that they move."""

    def __init__(self, generated: Sequence[AbstractTest], drawn: Sequence[AbstractTest]) -> None:
        self.kinds = Counter(type(event) for test in generated for event in test.events)
        self._values: dict[tuple[str, str], dict[e.Value, None]] = {}
        self._events: dict[tuple[type[Event], str], dict[Event, None]] = {}  # by kind, and the class of their object
        for test in (*generated, *drawn):
            types = {item.id: item.type for item in test.objects}
            stated = [(item.id, name, value) for item in test.objects for name, value in item.values.items()]
            stated += [(one.object, one.attribute, one.value) for one in test.events if isinstance(one, Change)]
            for id, name, value in stated:
                self._values.setdefault((types[id], name), {})[value] = None
            for event in test.events:
                key = type(event), types.get(getattr(event, "object", ""), "")
                self._events.setdefault(key, {})[replace(event, at=0.0, after=None, when=None, delay=0.0)] = None

    def draw(self, test: AbstractTest, count: int, random: Random) -> list[Event]:
        """Each kind is as likely as in the generated suite. An object comes and goes by turns."""
        options = {kind: own for kind in self.kinds if (own := list(dict.fromkeys(self._fitting(kind, test))))}
        if not options:
            return []
        last = {event.object: event for event in test.events if isinstance(event, Appear | Disappear)}
        events = []
        for kind in random.choices(list(options), [self.kinds[kind] for kind in options], k=count):
            if isinstance(event := random.choice(options[kind]), Appear | Disappear):
                before = last.get(event.object, event)
                last[event.object] = event = (Disappear if isinstance(before, Appear) else Appear)(event.object)
            events.append(event)
        return events

    def _fitting(self, kind: type[Event], test: AbstractTest) -> Iterator[Event]:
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
    """A few tests that tick all that these do: again and again the one that ticks the most new goals a second."""
    ticked, chosen = set[str](), []

    def entry(index: int) -> tuple[float, int]:
        return -sum(goal not in ticked for goal in ticks[index]) / max(seconds[index], 1e-3), index

    queue = sorted(map(entry, ticks))
    while queue:
        loss, index = entry(heapq.heappop(queue)[1])
        if queue and (loss, index) > queue[0]:
            heapq.heappush(queue, (loss, index))
        elif loss:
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
