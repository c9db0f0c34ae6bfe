"""Makes a failing scene smaller, and keeps each step after which the simulator still shows the failure.

The steps are tried in rounds until none helps: a shorter run, fewer objects, fewer events, fewer conditions, and then
rounder values. Each step costs one simulation. The scene at hand always shows the failure, so the search can end at
any time. Objects and events go by delta debugging (Zeller and Hildebrandt, 2002).
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice
from typing import TypeVar

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.model import expression as e
from situate.model.event import Appear, Change, Disappear, Link, Move, Unlink
from situate.model.scenario import Requirement, Scenario
from situate.model.scene import Scene, SceneObject, Walk
from situate.model.specification import Setting
from situate.model.trace import microseconds
from situate.model.verdict import Failure
from situate.placement.formula import loosened
from situate.placement.live import fits
from situate.search.evaluator import Candidate, Evaluator
from situate.search.reductions import without_events, without_objects
from situate.search.rounding import roundings
from situate.search.score import Score
from situate.semantics.horizons import is_bounded
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from situate.simulate.job import earliest_times, until_of

T = TypeVar("T")

_MOST_PAIRS = 200
_FUTURE = "always", "eventually", "until", "next"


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
    """A smaller scene keeps the base scene and its own conditions, and breaks no constraint that the first one kept.

    It also keeps the test's id and seed, from which the simulator and the controller draw their lots.
    """

    def __init__(self, evaluator: Evaluator, scene: Scene, requirement: str, failure: Failure, limit: int) -> None:
        """`limit` is what the evaluator may have spent in the end."""
        self.scene, self.failure = scene, failure
        self._evaluator, self._requirement, self._limit = evaluator, requirement, limit
        self._specification = evaluator.config.specification
        base = self._specification.base or Setting(name="", fragment=e.Fragment())
        self._fixed = {*scene.subjects, *(variable.name for variable in base.fragment.variables)}
        has_base_events = scene.events[: len(base.events)] == base.events
        self._first_own_event = len(base.events) if has_base_events else 0
        self._base = base.fragment.conditions
        self._broken = self._breaches(scene)
        self._was_unavoidable = self._is_unavoidable(scene, failure)

    def reproduces(self) -> bool:
        with suppress(BudgetSpent):
            return self._fails(self.scene)
        return False

    def shrink(self) -> bool:
        """True if it got to where no one step makes the scene smaller or rounder, and False if the budget ended."""
        try:
            while self._reduce() or self._round():
                pass
        except BudgetSpent:
            return False
        return True

    def _reduce(self) -> bool:
        start = self.scene
        self._shorten()
        remove_chunks(self._loose, lambda ids: self._adopt(without_objects(self.scene, ids)))
        remove_chunks(self._own_events, lambda indices: self._adopt(without_events(self.scene, indices)))
        while self._adopt_first(self._without_tied()):
            pass
        for index in self._own_events():
            events = list(self.scene.events)
            if events[index].when:
                events[index] = replace(events[index], when=None)
                self._adopt(replace(self.scene, events=tuple(events)))
        return self.scene is not start

    def _round(self) -> bool:
        start = self.scene
        for rounding in roundings(self._specification, start, self._first_own_event):
            self._adopt_first(rounding(self.scene))
        return self.scene is not start

    def _shorten(self) -> None:
        """Without a deadline it is the end of a run that fails an obligation, so a shorter run fails any system."""
        if is_bounded(self._specification.requirements[self._requirement]):
            present = until_of(self._evaluator.config, self.scene)
            ends = (math.floor(self.failure.triggered) + more for more in (1.0, 3.0))
            self._adopt_first([replace(self.scene, until=end) for end in ends if end < present])

    def _own_events(self) -> range:
        """The indices of those that are not the base scene's."""
        return range(self._first_own_event, len(self.scene.events))

    def _loose(self) -> list[str]:
        """The objects that may go, those that the failure names last."""
        ids = [item.id for item in self.scene.objects if item.id not in self._fixed]
        return sorted(ids, key=lambda id: id in self.failure.binding.values())

    def _without_tied(self) -> Iterator[Scene]:
        """An object that a constraint holds in place goes along with another, or another takes on its class."""
        scene, loose = self.scene, self._loose()
        tied = [id for id in loose if not self._is_valid(without_objects(scene, [id]))]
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
            is_free = item.id not in metamodel.individuals and item.id not in changed
            if is_free and all(metamodel.is_a(tied.type, *end) for end in ends):
                stand_in = replace(tied, id=item.id, x=item.x, y=item.y, heading=item.heading)
                yield replace(rest, objects=tuple(stand_in if one is item else one for one in rest.objects))

    def _adopt_first(self, scenes: Iterable[Scene]) -> bool:
        return any(self._adopt(scene) for scene in scenes)

    def _adopt(self, scene: Scene) -> bool:
        """Goes on with this scene, if it is valid and still fails."""
        scene = replace(scene, walks=tuple(_walks(self.scene, scene)), parameters={})
        is_adopted = self._is_valid(scene) and self._fails(scene)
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
        failure = failure_in(scores[0], self._requirement, self.failure)
        if failure is None or (self._is_unavoidable(scene, failure) and not self._was_unavoidable):
            return False
        self.failure = failure
        return True

    def _is_unavoidable(self, scene: Scene, failure: Failure) -> bool:
        """Whether the scene's start or a sudden event makes an invariant false, before any system could prevent it."""
        if not _is_invariant(self._specification.requirements[self._requirement]):
            return False
        events = zip(scene.events, earliest_times(scene.events), strict=True)
        sudden = (time for event, time in events if isinstance(event, Appear | Disappear | Change | Link | Unlink))
        step = microseconds(self._evaluator.config.simulation.step)
        return any(0 <= microseconds(failure.triggered) - microseconds(time) < step for time in (0.0, *sudden))

    def _is_valid(self, scene: Scene) -> bool:
        if not self._breaches(scene) <= self._broken:
            return False
        world = world_of(self._specification, scene)
        return all(fits(world, item, ()) for item in scene.objects if item not in self.scene.objects)

    def _breaches(self, scene: Scene) -> set[e.Expression]:
        """The conditions that do not hold at the start, and the constraints that a Change event breaks."""
        world = world_of(self._specification, scene)
        constraints = [constraint.condition for constraint in self._specification.constraints.values()]
        found = {one for one in (*constraints, *self._base, *scene.spatial) if not evaluate(world, loosened(one))}
        for event in scene.events:
            if isinstance(event, Change):
                world.change(event.object, {event.attribute: event.value})
                found.update(one for one in constraints if not evaluate(world, loosened(one)))
        return found


def _is_invariant(requirement: Requirement) -> bool:
    """`always P`, where P asks for no message and gives no time to act."""
    if isinstance(requirement, Scenario):
        return False
    match requirement.formula:
        case e.Temporal("always", (condition,)):
            return not any(map(_needs_time, e.walk(condition)))
    return False


def _needs_time(node: e.Expression) -> bool:
    return isinstance(node, e.Occurs) or (isinstance(node, e.Temporal) and node.operator in _FUTURE)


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
