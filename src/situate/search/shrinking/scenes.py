"""Makes a failing scene smaller, and keeps each step after which the simulator still shows the failure.

The steps are tried in rounds until none helps: an earlier end, fewer objects, fewer events, shorter pauses, fewer
conditions, and then rounder values. Each step costs one simulation. The scene at hand always shows the failure, so the
search can end at any time. Events go first by what they concern, since an object's coming and going, or a stop and its
release, often cannot be parted.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations, islice, pairwise

from msgspec.structs import replace

from situate.campaign.failures import CRASH, crash_in
from situate.model import expression as e
from situate.model.event import Change, Event, Move, Send
from situate.model.scene import Scene, SceneObject, Walk
from situate.model.trace import microseconds
from situate.model.verdict import Failure
from situate.search.evaluator import BudgetSpent, Candidate, Evaluator
from situate.search.fairness import Fairness, given_objects, last_due, leading_to_orders, own_events
from situate.search.reductions import without_events, without_objects
from situate.search.score import Score
from situate.search.shrinking.causes import Details
from situate.search.shrinking.probes import details_of
from situate.search.shrinking.reducing import failure_in, remove_chunks
from situate.search.shrinking.retiming import as_played, by_the_clock, pauses, started_at_once, with_shorter
from situate.search.shrinking.rounding import roundings
from situate.semantics.horizons import horizon, is_bounded
from situate.simulate.job import earliest_times, until_of

_MOST_PAIRS = 200
_MANY_WAITING = 12
"""Events with a `when`, in a mission. Fewer keep it if they need it, as it says more than a time does."""
_RERUNS = 2
"""Of a scene and its variation, outside the budget. Chance makes them differ so often in at most one case of 16."""


class _ByChance(Exception):
    """The same scene has failed in one run and not in another, so no detail can be told to matter."""


class SceneShrinker:
    """A smaller scene is as fair as the first (`fairness.py`), and breaks no assumption that the first one kept.

    It also keeps the test's id and seed, from which the simulator and the controller draw their lots.
    """

    def __init__(self, evaluator: Evaluator, scene: Scene, requirement: str, failure: Failure, limit: int) -> None:
        """`requirement` may be CRASH. `limit` is what the evaluator may have spent in the end."""
        self.scene = replace(scene, expect=())  # what else the test was to trigger goes with its events
        self.failure = failure
        self.score = Score(error="it has not run")  # of that scene
        self.details = Details()  # known once it is minimal
        self._evaluator, self._limit, self._name = evaluator, limit, requirement
        self._specification = specification = evaluator.config.specification
        self._step = evaluator.config.simulation.step
        violated = None if requirement == CRASH else specification.requirements[requirement]
        self._horizon = horizon(violated, microseconds(self._step)) / 1e6 if violated else 0.0
        # Without a deadline it is the end of a run that fails an obligation, so a shorter run fails any system.
        self._may_be_shorter = violated is None or is_bounded(violated)
        self._fairness = Fairness(specification, scene, violated, self._step)
        self._was_unavoidable = self._fairness.is_unavoidable(scene, failure)
        self._broken_assumptions: set[str] = set()  # known from the first run

    def reproduces(self) -> bool:
        with suppress(BudgetSpent):
            ((_, score),) = self._evaluator.one_by_one([(None, Candidate(self.scene))], self._limit)
            if score and (failure := failure_in(score, self._name, self.failure)):
                self.failure, self.score = failure, score
                self._broken_assumptions = set(score.broken_assumptions)
                return True
        return False

    def start_from(self, scenes: Iterable[Scene]) -> bool:
        """Goes on with the first of these parts of its scene that still fails, if any does."""
        with suppress(BudgetSpent):
            return self._adopt_any(scenes)
        return False

    def shrink(self) -> bool:
        """True if it got to where no one step makes the scene smaller or rounder, and False if the budget ended."""
        try:
            self._put_on_the_clock()
            self._adopt_any([by_the_clock(self.scene, self._own_events())])
            while self._reduce() or self._round():
                pass
            until = self._until() if self._may_be_shorter else None
            self.details = details_of(self._specification, self.scene, until, self._outcomes)
        except _ByChance:
            self.details = Details(conditions=("only in some runs",))
        except BudgetSpent:
            return False
        return True

    def _put_on_the_clock(self) -> None:
        """In a shift most events wait for the robot. Without one, all later ones would move, and lose the failure."""
        waiting = self._free_conditions()
        if not (self.scene.assignments and len(waiting) >= _MANY_WAITING and self.score.times):
            return
        played = as_played(self.scene, waiting, self.score.times)
        # A whole shift is dear to run. So the next steps are first tried in the same run, which ends at the failure.
        timed = by_the_clock(played, own_events(self._specification, played))
        cut = self._without_tail(timed, self.failure.triggered + self._horizon)
        self._adopt_any([*islice(self._with_earlier_ends(cut), 1), played])

    def _free_conditions(self) -> list[int]:
        """The events whose `when` may go."""
        events, bound = self.scene.events, leading_to_orders(self._specification, self.scene)
        return [index for index in self._own_events() if events[index].when is not None and index not in bound]

    def _reduce(self) -> bool:
        start = self.scene
        self._end_earlier()
        remove_chunks(self._loose, lambda ids: without_objects(self.scene, ids), self._adopt_first)
        remove_chunks(self._topics, self._without_topics, self._adopt_first)
        remove_chunks(self._own_events, lambda indices: without_events(self.scene, indices), self._adopt_first)
        while self._adopt_any(self._without_tied()) or self._adopt_any(self._without_two_events()):
            pass
        while self._may_be_shorter and self._adopt_any(self._with_shorter_pauses()):
            pass
        self._take_steps([partial(_without_condition, index) for index in self._free_conditions()])
        return self.scene is not start

    def _round(self) -> bool:
        start = self.scene
        self._take_steps(list(roundings(self._specification, start, self._own_events())))
        return self.scene is not start

    def _take_steps(self, steps: Sequence[Callable[[Scene], Iterable[Scene]]]) -> None:
        """Each step offers scenes, of which the first that fails is what the next step starts from."""
        while steps:
            offers = [(number, scene) for number, step in enumerate(steps) for scene in step(self.scene)]
            adopted = self._adopt_first(scene for _, scene in offers)
            if adopted is None:
                return
            steps = steps[offers[adopted][0] + 1 :]

    def _end_earlier(self) -> None:
        """Does without all that comes after the failure, which makes every later step cheaper."""
        triggered = self.failure.triggered
        self._adopt_any([self._without_tail(self.scene, end) for end in (triggered, triggered + self._horizon)])
        self._adopt_any(self._with_earlier_ends(self.scene))

    def _without_tail(self, scene: Scene, end: float) -> Scene:
        times, own = earliest_times(scene.events), own_events(self._specification, scene)
        return without_events(scene, [index for index in own if times[index] > end + self._step])

    def _with_earlier_ends(self, scene: Scene) -> Iterator[Scene]:
        for more in (1.0, 3.0) if self._may_be_shorter else ():
            end = math.floor(max(self.failure.triggered, last_due(scene))) + more
            if end < self._until():
                yield replace(scene, until=end)

    def _with_shorter_pauses(self) -> Iterator[Scene]:
        for pause in pauses(self.scene, self._own_events()):
            yield from with_shorter(self.scene, pause, self._until())
        yield started_at_once(self.scene, self._own_events())

    def _until(self) -> float:
        return until_of(self._evaluator.config, self.scene)

    def _own_events(self) -> list[int]:
        return own_events(self._specification, self.scene)

    def _topics(self) -> list[str]:
        """What the events concern. With one event for each, the events' own turn tries the same."""
        topics = [_topic(self.scene.events[index]) for index in self._own_events()]
        return list(dict.fromkeys(topics)) if len(topics) > 2 * len(set(topics)) else []

    def _without_topics(self, topics: Collection[str]) -> Scene:
        events = self.scene.events
        return without_events(self.scene, [index for index in self._own_events() if _topic(events[index]) in topics])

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

    def _adopt_any(self, scenes: Iterable[Scene]) -> bool:
        return self._adopt_first(scenes) is not None

    def _adopt_first(self, scenes: Iterable[Scene]) -> int | None:
        """Goes on with the first that is fair and still fails, and returns its position."""
        for position, scene, score in self._fair_runs(scenes):
            if failure := failure_in(score, self._name, self.failure):
                self.scene, self.failure, self.score = scene, failure, score
                return position
        return None

    def _outcomes(self, scenes: Iterable[Scene]) -> Iterator[bool]:
        """Whether each that is fair still fails. A difference from the scene at hand has to come again."""
        for _, scene, score in self._fair_runs(scenes):
            if not self._fails(score):
                again = self._evaluator.again([Candidate(self.scene), Candidate(scene)] * _RERUNS)
                if list(map(self._fails, again)) != [True, False] * _RERUNS:
                    raise _ByChance
            yield self._fails(score)

    def _fails(self, score: Score) -> bool:
        return failure_in(score, self._name, self.failure) is not None

    def _fair_runs(self, scenes: Iterable[Scene]) -> Iterator[tuple[int, Scene, Score]]:
        for (position, scene), score in self._evaluator.one_by_one(self._fair_tries(scenes), self._limit):
            if score and self._was_fair(scene, score):
                yield position, scene, score

    def _fair_tries(self, scenes: Iterable[Scene]) -> Iterator[tuple[tuple[int, Scene], Candidate]]:
        for position, scene in enumerate(scenes):
            if scene == self.scene:
                continue
            # The placement's parameters no longer give the scene, but the behaviours still read theirs.
            parameters = {name: share for name, share in scene.parameters.items() if name.startswith("behaviour.")}
            scene = replace(scene, walks=tuple(_walks(self.scene, scene)), parameters=parameters)
            if self._fairness.allows(scene, self.scene):
                yield (position, scene), Candidate(scene)

    def _was_fair(self, scene: Scene, score: Score) -> bool:
        """What only a run can tell. It may break off only by a crash, and if the scene at hand does too."""
        failure = failure_in(score, self._name, self.failure)
        if failure and self._fairness.is_unavoidable(scene, failure) and not self._was_unavoidable:
            return False
        if score.error and not (self.score.error and crash_in(score.error)):
            return False
        return self._broken_assumptions.issuperset(score.broken_assumptions)


def _without_condition(index: int, scene: Scene) -> Iterator[Scene]:
    events = list(scene.events)
    events[index] = replace(events[index], when=None)
    yield replace(scene, events=tuple(events))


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
