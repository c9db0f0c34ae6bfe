"""Pairs a generated suite with random tests that have the same means, and cuts suites down to what they cover."""

import heapq
from collections.abc import Collection, Iterator, Sequence
from random import Random

from msgspec.structs import replace

from situate.model.context import AbstractTest
from situate.model.event import Change, Delay, Drop, Event, Link, Unlink
from situate.model.expression import Value
from situate.search.reductions import without_events

_MOST_ADDED = 2
_Values = dict[tuple[str, str], list[Value]]


def matched(
    generated: Sequence[AbstractTest], drawn: Sequence[AbstractTest], usual: float, seed: int
) -> list[AbstractTest]:
    """A random test for each generated one, of just its length. `usual` is the length of a test that does not say.

    The random tests get the kinds of event that the generated ones have, no more and no fewer. Where there are too few
    of them, they are used again.
    """
    random, events = Random(f"{seed} baseline"), [event for test in generated for event in test.events]
    kinds, values = {type(event) for event in events}, _values([*generated, *drawn])
    lacking = [event for event in events if isinstance(event, Change | Link | Unlink | Drop | Delay)]
    pool = random.sample(drawn, len(drawn))
    pool = sorted((pool[index % len(pool)] for index in range(len(generated))), key=lambda test: test.until or usual)
    places = sorted(random.sample(range(len(generated)), len(generated)), key=lambda at: generated[at].until or usual)
    partners = {}
    for place, test in zip(places, pool, strict=True):
        until = generated[place].until or usual
        test = without_events(test, {index for index, event in enumerate(test.events) if type(event) not in kinds})
        scale = min(1.0, until / (test.until or usual))
        own = [replace(event, at=event.at * scale, delay=event.delay * scale) for event in test.events]
        for model in random.choices(lacking, k=random.randint(0, _MOST_ADDED)) if lacking else ():
            if like := list(_like(model, test, values, random)):
                at = round(random.uniform(0, until), 1)
                own.append(replace(random.choice(like), at=at, after=None, when=None, delay=0.0))
        partners[place] = replace(test, events=tuple(own), until=until)
    return [partners[place] for place in range(len(generated))]


def _values(tests: Sequence[AbstractTest]) -> _Values:
    """Those that each attribute of each class has anywhere in the tests, once each."""
    values: dict[tuple[str, str], dict[Value, None]] = {}
    for test in tests:
        types = {item.id: item.type for item in test.objects}
        stated = [(item.id, name, value) for item in test.objects for name, value in item.values.items()]
        stated += [(one.object, one.attribute, one.value) for one in test.events if isinstance(one, Change)]
        for id, name, value in stated:
            values.setdefault((types[id], name), {})[value] = None
    return {key: list(own) for key, own in values.items()}


def _like(model: Event, test: AbstractTest, values: _Values, random: Random) -> Iterator[Event]:
    """Events of the model's kind for this test."""
    if isinstance(model, Change):
        for item in test.objects:
            if known := values.get((item.type, model.attribute)):
                yield Change(item.id, model.attribute, random.choice(known))
    elif isinstance(model, Link | Unlink):  # a link that an event makes is absent until then
        yield from (
            type(model)(one.source, one.relation, one.target) for one in test.links if one.relation == model.relation
        )
    else:
        yield model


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


def by_worth(tests: Sequence[AbstractTest], usual: float) -> list[AbstractTest]:
    """First those that tick every goal once ahead of the run, then those that do so again, and so on."""
    left: dict[int, Collection[str]] = {index: test.goals for index, test in enumerate(tests)}
    seconds, order = [test.until or usual for test in tests], []
    while left:
        for index in cut_down(left, seconds) or list(left):
            order.append(tests[index])
            del left[index]
    return order
