"""Makes a failing scene smaller, and keeps each step after which the simulator still shows the failure.

The steps are tried in rounds until none helps: an earlier end, fewer objects, fewer events, shorter pauses, fewer
conditions, and then rounder values. Each step costs one simulation. The scene at hand always shows the failure, so the
search can end at any time. Objects and events go by delta debugging (Zeller and Hildebrandt, 2002), which needs about
k log n steps to find the k events that matter among n. Events go first by what they concern, since an object's coming
and going, or a stop and its release, often cannot be parted.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice, pairwise
from typing import TypeVar

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.model import expression as e
from situate.model.event import Change, Event, Move, Send
from situate.model.scene import Scene, SceneObject, Walk
from situate.model.trace import microseconds
from situate.model.verdict import Failure
from situate.search.evaluator import Candidate, Evaluator
from situate.search.fairness import Fairness, given_events, given_objects, last_due
from situate.search.reductions import without_events, without_objects
from situate.search.score import Score
from situate.search.shrinking.retiming import by_the_clock, pauses, with_shorter
from situate.search.shrinking.rounding import roundings
from situate.semantics.horizons import horizon, is_bounded
from situate.simulate.job import earliest_times, until_of

T = TypeVar("T")

_MOST_PAIRS = 200


class BudgetSpent(Exception):
    """A shrinker has used up its simulations."""


def remove_chunks(parts: Callable[[], Sequence[T]], try_without: Callable[[Collection[T]], bool]) -> None:
    """Tries to do without all parts at once, then without halves, quarters and so on. `parts` gives those left."""
    size = len(parts())
    while size:
        start = 0
        while chunk := parts()[start : start + size]:
            if not try_without(chunk):  # else the next chunk has moved up to here
                start += size
        size = (min(size, len(parts())) + 1) // 2 if size > 1 else 0


def failure_in(score: Score, requirement: str, like: Failure) -> Failure | None:
    """A failure of the same kind. A run that broke off shows none."""
    failures = score.requirements[requirement].failures if score.error is None else ()
    return next((failure for failure in failures if failure.kind == like.kind), None)


class SceneShrinker:
    """A smaller scene is as fair as the first (`fairness.py`), and breaks no assumption that the first one kept.

    It also keeps the test's id and seed, from which the simulator and the controller draw their lots.
    """

    def __init__(self, evaluator: Evaluator, scene: Scene, requirement: str, failure: Failure, limit: int) -> None:
        """`limit` is what the evaluator may have spent in the end."""
        self.scene = replace(scene, expect=())  # what else the test was to trigger goes with its events
        self.failure = failure
        self.score = Score(error="it has not run")  # of that scene
        self._evaluator, self._limit = evaluator, limit
        self._specification = specification = evaluator.config.specification
        self._requirement = specification.requirements[requirement]
        self._step = evaluator.config.simulation.step
        self._fairness = Fairness(specification, scene, self._requirement, self._step)
        self._was_unavoidable = self._fairness.is_unavoidable(scene, failure)
        self._broken_assumptions: set[str] | None = None  # known from the first run

    def reproduces(self) -> bool:
        with suppress(BudgetSpent):
            return self._fails(self.scene)
        return False

    def shrink(self) -> bool:
        """True if it got to where no one step makes the scene smaller or rounder, and False if the budget ended."""
        try:
            self._adopt_if_new(by_the_clock(self.scene, self._own_events()))
            while self._reduce() or self._round():
                pass
        except BudgetSpent:
            return False
        return True

    def _reduce(self) -> bool:
        start = self.scene
        self._end_earlier()
        remove_chunks(self._loose, lambda ids: self._adopt(without_objects(self.scene, ids)))
        remove_chunks(self._topics, self._try_without_topics)
        remove_chunks(self._own_events, self._try_without_events)
        while self._adopt_first(self._without_tied()) or self._adopt_first(self._without_two_events()):
            pass
        self._shorten_pauses()
        for index in self._own_events():
            events = list(self.scene.events)
            if events[index].when:
                events[index] = replace(events[index], when=None)
                self._adopt(replace(self.scene, events=tuple(events)))
        return self.scene is not start

    def _round(self) -> bool:
        start = self.scene
        for rounding in roundings(self._specification, start, self._own_events()):
            self._adopt_first(rounding(self.scene))
        return self.scene is not start

    def _end_earlier(self) -> None:
        """Does without all that comes after the failure, which makes every later step cheaper."""
        triggered, times = self.failure.triggered, earliest_times(self.scene.events)
        decided = triggered + horizon(self._requirement, microseconds(self._step)) / 1e6
        for end in triggered, decided:
            later = [index for index in self._own_events() if times[index] > end + self._step]
            if later and self._try_without_events(later):
                break
        # Without a deadline it is the end of a run that fails an obligation, so a shorter run fails any system.
        if is_bounded(self._requirement):
            ends = (math.floor(max(self.failure.triggered, last_due(self.scene))) + more for more in (1.0, 3.0))
            self._adopt_first([replace(self.scene, until=end) for end in ends if end < self._until()])

    def _shorten_pauses(self) -> None:
        """A requirement without a deadline keeps the time that it had."""
        if not is_bounded(self._requirement):
            return
        while any(self._adopt_first(with_shorter(self.scene, pause, self._until())) for pause in self._pauses()):
            pass

    def _pauses(self) -> list[tuple[float, float]]:
        return pauses(self.scene, self._own_events())

    def _until(self) -> float:
        return until_of(self._evaluator.config, self.scene)

    def _own_events(self) -> list[int]:
        """The indices of those that may go, in the order of their times."""
        given, times = given_events(self._specification, self.scene), earliest_times(self.scene.events)
        return sorted((index for index in range(len(times)) if index not in given), key=times.__getitem__)

    def _topics(self) -> list[str]:
        """What the events concern. With one event for each, the events' own turn tries the same."""
        topics = [_topic(self.scene.events[index]) for index in self._own_events()]
        return list(dict.fromkeys(topics)) if len(topics) > 2 * len(set(topics)) else []

    def _try_without_topics(self, topics: Collection[str]) -> bool:
        events = self.scene.events
        return self._try_without_events([index for index in self._own_events() if _topic(events[index]) in topics])

    def _try_without_events(self, indices: Collection[int]) -> bool:
        return self._adopt(without_events(self.scene, indices))

    def _without_two_events(self) -> Iterator[Scene]:
        """An event and the one that undoes it. Any two messages in a row may be such a pair."""
        rows: dict[str, list[int]] = defaultdict(list)
        for index in self._own_events():
            event = self.scene.events[index]
            rows["" if isinstance(event, Send) else _topic(event)].append(index)
        for row in rows.values():
            for pair in pairwise(row):
                yield without_events(self.scene, pair)

    def _loose(self) -> list[str]:
        """The objects that may go, those that the failure names last."""
        given = given_objects(self._specification, self.scene)
        ids = [item.id for item in self.scene.objects if item.id not in given]
        return sorted(ids, key=lambda id: id in self.failure.binding.values())

    def _without_tied(self) -> Iterator[Scene]:
        """An object that a constraint holds in place goes along with another, or another takes on its class."""
        scene, loose = self.scene, self._loose()
        tied = [id for id in loose if not self._fairness.allows(without_objects(scene, [id]), scene)]
        for pair in islice(combinations(tied, 2), _MOST_PAIRS):
            yield without_objects(scene, pair)
        for item in scene.objects:
            if item.id in tied:
                yield from self._with_stand_in(scene, item, loose)

    def _with_stand_in(self, scene: Scene, tied: SceneObject, loose: Collection[str]) -> Iterator[Scene]:
        """Scenes without the tied object, in which one of the two most similar objects is of its class instead."""
        metamodel, rest = self._specification.metamodel, without_objects(scene, [tied.id])
        changed = {event.object for event in scene.events if isinstance(event, Change)}
        classes = metamodel.ancestors(tied.type)
        others = [item for item in rest.objects if item.id in loose and item.type != tied.type]
        for item in sorted(others, key=lambda item: -len(classes & metamodel.ancestors(item.type)))[:2]:
            ends = [metamodel.references[link.relation].domain for link in rest.links if link.source == item.id]
            ends += [metamodel.references[link.relation].range for link in rest.links if link.target == item.id]
            is_free = item.id not in (*metamodel.individuals, *changed, *scene.subjects)
            if is_free and all(metamodel.is_a(tied.type, *end) for end in ends):
                stand_in = replace(tied, id=item.id, x=item.x, y=item.y, heading=item.heading)
                yield replace(rest, objects=tuple(stand_in if one is item else one for one in rest.objects))

    def _adopt_first(self, scenes: Iterable[Scene]) -> bool:
        return any(self._adopt(scene) for scene in scenes)

    def _adopt_if_new(self, scene: Scene) -> bool:
        return scene != self.scene and self._adopt(scene)

    def _adopt(self, scene: Scene) -> bool:
        """Goes on with this scene, if it is fair and still fails."""
        # The placement's parameters no longer give the scene, but the behaviours still read theirs.
        parameters = {name: share for name, share in scene.parameters.items() if name.startswith("behaviour.")}
        scene = replace(scene, walks=tuple(_walks(self.scene, scene)), parameters=parameters)
        is_adopted = self._fairness.allows(scene, self.scene) and self._fails(scene)
        if is_adopted:
            self.scene = scene
        return is_adopted

    def _fails(self, scene: Scene) -> bool:
        try:
            scores = self._evaluator.run([Candidate(scene)], self._limit)
        except InputError:  # the target cannot express it
            return False
        if not scores:
            raise BudgetSpent
        failure = failure_in(scores[0], self._requirement.name, self.failure)
        if failure is None or (self._fairness.is_unavoidable(scene, failure) and not self._was_unavoidable):
            return False
        if self._broken_assumptions is None:
            self._broken_assumptions = set(scores[0].broken_assumptions)
        if not self._broken_assumptions.issuperset(scores[0].broken_assumptions):
            return False
        self.failure, self.score = failure, scores[0]
        return True


def _topic(event: Event) -> str:
    """The object, the attribute or the message that it concerns."""
    parts = (getattr(event, field, "") for field in ("object", "attribute", "relation", "name"))
    return ".".join(parts)


def _walks(before: Scene, scene: Scene) -> Iterator[Walk]:
    """The planned ways of the Move events that are left, under their new numbers."""
    planned = []
    for walk in before.walks:
        move = before.events[walk.event]
        if isinstance(move, Move):
            planned.append((move, walk))
    for index, event in enumerate(scene.events):
        if not isinstance(event, Move):
            continue
        for move, walk in planned:
            goal = {*move.until, *e.conjuncts(e.And(move.until))}
            if move.object == event.object and goal.issuperset(event.until):
                planned.remove((move, walk))
                yield replace(walk, event=index)
                break
