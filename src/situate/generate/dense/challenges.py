"""Values a burst by its challenges: what it asks of the robot, amid what, and whether a wrong answer would show.

A stimulus that sets a deadline is a challenge. Its features are the states in force, and each neighbour with its gap.
A challenge is *masked* if something else demands the same of the robot before the deadline, or excuses it: a robot
that forgets to slow down for a person passes if it is paused just then. A feature counts apart, and for less, where
it is masked. The more often the tests have had a feature, the less it is worth. Times are in seconds.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from situate.coverage.stimuli import Stimuli
from situate.generate.dense.fairness import LONGEST_WINDOW, MARGIN
from situate.generate.dense.rows import Row
from situate.generate.dense.switches import Expected, Switch

GAPS = (0.05, 0.25, 0.55, 1.05, 2.05, 4.05)
"""The longest gap of each class. Strokes that are further apart are no neighbours."""
AGES = (1.0, 5.0)
"""The same for how long a state has lasted."""
NEIGHBOURS = 3
"""On either side."""
MASKED = 0.25
"""The worth of a masked feature, and of one whose neighbour asks nothing."""
AFTER_RIVAL = 3.0
"""A controller keeps stimuli that demand the same of the robot in the same variables, so their order matters most."""

Feature = tuple[object, ...]


class Kind(NamedTuple):
    """What strokes have in common that are alike to the robot."""

    number: int
    asks: bool
    stimuli: frozenset[int]
    lasting: frozenset[int]  # those that stay in force, or come again and again
    window: float  # for which nothing must mask it
    rivals: frozenset[int]  # the stimuli that would


class Mark(NamedTuple):
    """A stroke, as a challenge or as a neighbour."""

    time: float
    switch: Switch
    kind: Kind
    age: int | None  # the class of how long the state has lasted that it ends or renews
    on: dict[Switch, float]  # after it, with since when


class Challenges:
    def __init__(self, stimuli: Stimuli) -> None:
        self._stimuli = stimuli
        self._had = Counter[Feature]()
        self._messages = set(stimuli.messages.values())
        rules = stimuli.specification.perceptions
        self._repeated = {stimuli.messages.get(rule.name) for rule in rules if rule.every}
        self._numbers: dict[object, int] = {}
        self._kinds: dict[tuple[Switch, bool], Kind] = {}

    def asks(self, switch: Switch) -> bool:
        """Whether it tells the robot something, or sets a deadline."""
        return self.kind_of(switch, is_on=True).asks or self.kind_of(switch, is_on=False).asks

    def kind_of(self, switch: Switch, *, is_on: bool) -> Kind:
        if (switch, is_on) not in self._kinds:
            self._kinds[switch, is_on] = self._kind(switch, is_on)
        return self._kinds[switch, is_on]

    def marks(self, before: Sequence[Mark], row: Row) -> list[Mark]:
        """Those of the row, after as many of the earlier ones as can be their neighbours."""
        marks = list(before[-NEIGHBOURS:])
        since = marks[-1].on if marks else {}
        for (time, switch, is_on, _), on in zip(row.strokes, row.states, strict=True):
            begun = [start for other, start in since.items() if other is switch or other not in on]
            since = {other: since.get(other, time) for other in on}
            age = bisect_left(AGES, time - min(begun)) if begun else None
            marks.append(Mark(time, switch, self.kind_of(switch, is_on=is_on), age, since))
        return marks

    def features(self, marks: Sequence[Mark], count: int, end: float, is_cued: bool) -> dict[Feature, float]:
        """Of the last `count` marks, each with its weight. Nothing follows them until `end`."""
        features: dict[Feature, float] = {}
        for place in range(len(marks) - count, len(marks)):
            if marks[place].kind.asks:
                for feature, weight in self._features(marks, place, end):
                    features[feature, weight, is_cued] = weight
        return features

    def worth(self, features: dict[Feature, float]) -> float:
        had = self._had.get
        return sum(weight / (1 + had(feature, 0)) ** 2 for feature, weight in features.items())

    def note(self, features: dict[Feature, float]) -> None:
        self._had.update(features.keys())

    def _features(self, marks: Sequence[Mark], place: int, end: float) -> Iterator[tuple[Feature, float]]:
        mark = marks[place]
        own, masks = mark.kind.number, self._masks(marks, place)
        is_timely = mark.time + mark.kind.window <= end
        weight = 1.0 if is_timely and not masks else MASKED
        states = [self.kind_of(other, is_on=True) for other in mark.on if other is not mark.switch]
        in_force = frozenset(state.number for state in states if state.asks)
        yield ("alone", own, mark.age), 3 * weight
        yield ("amid", own, in_force), weight
        for state in in_force:
            yield ("during", own, state), weight
        for index in range(max(place - NEIGHBOURS, 0), min(place + NEIGHBOURS + 1, len(marks))):
            other = marks[index]
            gap = bisect_left(GAPS, abs(other.time - mark.time))
            if index == place or gap == len(GAPS):
                continue
            is_clear = is_timely and (not masks or masks == [index])
            shown = 1.0 if is_clear and other.kind.asks else MASKED
            if index < place and not mark.kind.rivals.isdisjoint(other.kind.stimuli):
                shown *= AFTER_RIVAL
            pair = own, other.kind.number, index < place, other.switch is mark.switch
            yield ("gap", pair, gap), shown
            yield ("ages", pair, mark.age, other.age, gap > len(GAPS) // 2, gap == 0), shown / 2
        if place >= 2:
            first, second = marks[place - 2 : place]
            span = bisect_left(GAPS, mark.time - first.time)
            yield ("order", first.kind.number, second.kind.number, own, (span + 1) // 3), weight / 2

    def _masks(self, marks: Sequence[Mark], place: int) -> list[int]:
        """The places of the marks that mask this one. Its own stands for a state that is in force."""
        mark = marks[place]
        rivals, on = mark.kind.rivals, mark.on
        masks = []
        for index in range(place + 1, len(marks)):
            other = marks[index]
            if other.time > mark.time + mark.kind.window:
                break
            on = other.on
            if not rivals.isdisjoint(other.kind.stimuli):
                masks.append(index)
        for switch in on:
            is_earlier = switch is not mark.switch and switch in mark.on
            if is_earlier and not rivals.isdisjoint(self.kind_of(switch, is_on=True).lasting):
                masks.append(place)
        return masks

    def _kind(self, switch: Switch, is_on: bool) -> Kind:
        known = self._stimuli.all
        expected = frozenset(index for index, _ in (switch.when_on if is_on else switch.when_off))
        asked = self._asked(switch.when_on if is_on else switch.when_off)
        name = asked or (is_on, self._asked(switch.when_on) or switch.family)
        lasting = frozenset(index for index in expected if known[index].lasts or index in self._repeated)
        window, rivals = LONGEST_WINDOW, set[int]()
        for requirement in (name for index in asked for name in known[index].triggers):
            if self._is_soon(requirement) and (own := self._stimuli.rivals(requirement)):
                window = min(window, self._stimuli.windows[requirement] / 1e6 + MARGIN / 2)
                rivals |= own
        number = self._numbers.setdefault(name, len(self._numbers))
        return Kind(number, bool(asked), expected, lasting, window if rivals else 0.0, frozenset(rivals))

    def _asked(self, expected: Sequence[Expected]) -> frozenset[int]:
        known = self._stimuli.all
        return frozenset(
            index for index, _ in expected if index in self._messages or any(map(self._is_soon, known[index].triggers))
        )

    def _is_soon(self, requirement: str) -> bool:
        return 0 < self._stimuli.windows[requirement] <= LONGEST_WINDOW * 1e6
