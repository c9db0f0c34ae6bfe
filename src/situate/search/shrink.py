"""Makes a failing scene smaller, and keeps each step after which the simulator still shows the failure."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice
from typing import TypeVar

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.failures import pattern_of
from situate.model import expression as e
from situate.model.context import AbstractTest, ContextObject
from situate.model.event import Appear, Change, Disappear, Link, Move, Unlink
from situate.model.scenario import Requirement, Scenario
from situate.model.scene import Scene, Walk
from situate.model.specification import Specification
from situate.model.trace import microseconds
from situate.model.verdict import Failure
from situate.placement.formula import loosened
from situate.placement.live import fits
from situate.search.evaluator import Candidate, Evaluator
from situate.search.reductions import without_events, without_objects
from situate.search.rounding import roundings
from situate.search.score import Score
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from situate.simulate.job import earliest_times, until_of

T = TypeVar("T")

_MOST_PAIRS = 200
_FUTURE = "always", "eventually", "until", "next"


class _Spent(Exception):
    """The budget is."""


def failure_in(score: Score, requirement: str, like: Failure) -> Failure | None:
    """A failure of the same kind. A run that broke off shows none."""
    failures = score.requirements[requirement].failures if score.error is None else ()
    return next((failure for failure in failures if pattern_of(failure) == pattern_of(like)), None)


class Shrinker:
    """A smaller scene keeps the base scene and its own conditions, and breaks no constraint that the first one kept.

    It also keeps the test's id and seed, from which the simulator and the controller draw their lots.
    """

    def __init__(self, evaluator: Evaluator, scene: Scene, requirement: str, failure: Failure, limit: int) -> None:
        """`limit` is what the evaluator may have spent in the end."""
        self.scene, self.failure = scene, failure
        self._evaluator, self._requirement, self._limit = evaluator, requirement, limit
        self._specification = specification = evaluator.config.specification
        base = specification.base
        self._fixed = {*scene.subjects, *(variable.name for variable in (base.fragment.variables if base else ()))}
        self._own = len(base.events) if base and scene.events[: len(base.events)] == base.events else 0
        self._base = base.fragment.conditions if base else ()
        self._broken = self._breaches(scene)
        self._was_staged = self._is_staged(scene, failure)

    def reproduces(self) -> bool:
        with suppress(_Spent):
            return self._fails(self.scene)
        return False

    def shrink(self) -> bool:
        """True if it got to where no one step makes the scene smaller or rounder, and False if the budget ended."""
        try:
            while self._reduce() or self._round():
                pass
        except _Spent:
            return False
        return True

    def _reduce(self) -> bool:
        start = self.scene
        self._shorten()
        self._remove(self._loose, without_objects)
        self._remove(lambda: range(self._own, len(self.scene.events)), without_events)
        while any(map(self._adopt, self._tied())):
            pass
        for index, event in list(enumerate(self.scene.events))[self._own :]:
            if event.when:
                events = self.scene.events
                self._adopt(
                    replace(self.scene, events=(*events[:index], replace(event, when=None), *events[index + 1 :]))
                )
        return self.scene is not start

    def _round(self) -> bool:
        start = self.scene
        for rounding in roundings(self._specification, start, self._own):
            any(map(self._adopt, rounding(self.scene)))
        return self.scene is not start

    def _shorten(self) -> None:
        if _is_bounded(self._specification.requirements[self._requirement]):
            for until in dict.fromkeys(math.floor(self.failure.triggered) + more for more in (1.0, 3.0)):
                if until < until_of(self._evaluator.config, self.scene) and self._adopt(
                    replace(self.scene, until=until)
                ):
                    return

    def _loose(self) -> list[str]:
        """The objects that may go, those that the failure names last."""
        ids = [item.id for item in self.scene.objects if item.id not in self._fixed]
        return sorted(ids, key=lambda id: id in self.failure.binding.values())

    def _remove(self, parts: Callable[[], Sequence[T]], without: Callable[[Scene, Collection[T]], Scene]) -> None:
        """Delta debugging: all parts at once, then halves, quarters and so on."""
        size = len(parts())
        while size:
            start = 0
            while chunk := parts()[start : start + size]:
                start += 0 if self._adopt(without(self.scene, chunk)) else size
            size = (min(size, len(parts())) + 1) // 2 if size > 1 else 0

    def _tied(self) -> Iterator[Scene]:
        """An object that a constraint holds in place goes along with another, or another takes on its class."""
        scene, loose, metamodel = self.scene, self._loose(), self._specification.metamodel
        tied = [id for id in loose if not self._is_valid(without_objects(scene, [id]))]
        yield from (without_objects(scene, pair) for pair in islice(combinations(tied, 2), _MOST_PAIRS))
        changed = {event.object for event in scene.events if isinstance(event, Change)}
        for model in (item for item in scene.objects if item.id in tied):
            rest, classes = without_objects(scene, [model.id]), metamodel.ancestors(model.type)
            others = [item for item in rest.objects if item.id in loose and item.type != model.type]
            for item in sorted(others, key=lambda item: -len(classes & metamodel.ancestors(item.type)))[:2]:
                ends = [metamodel.references[link.relation].domain for link in rest.links if link.source == item.id]
                ends += [metamodel.references[link.relation].range for link in rest.links if link.target == item.id]
                is_free = item.id not in metamodel.individuals and item.id not in changed
                if is_free and all(metamodel.is_a(model.type, *end) for end in ends):
                    twin = replace(model, id=item.id, x=item.x, y=item.y, heading=item.heading)
                    yield replace(rest, objects=tuple(twin if one is item else one for one in rest.objects))

    def _adopt(self, scene: Scene) -> bool:
        scene = replace(scene, walks=tuple(_walks(self.scene, scene)), parameters={})
        if adopted := self._is_valid(scene) and self._fails(scene):
            self.scene = scene
        return adopted

    def _fails(self, scene: Scene) -> bool:
        try:
            scores = self._evaluator.run([Candidate(scene)], self._limit)
        except InputError:  # the target cannot express it
            return False
        if not scores:
            raise _Spent
        failure = failure_in(scores[0], self._requirement, self.failure)
        if failure is None or (self._is_staged(scene, failure) and not self._was_staged):
            return False
        self.failure = failure
        return True

    def _is_staged(self, scene: Scene, failure: Failure) -> bool:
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


def context_of(specification: Specification, scene: Scene, why: str) -> AbstractTest:
    """The abstract test that a shrunk scene is a placement of."""
    world = world_of(specification, scene)
    return AbstractTest(
        id=scene.test,
        why=why,
        objects=tuple(
            ContextObject(item.id, item.type, {k: v for k, v in item.values.items() if k not in e.BUILT_IN_ATTRIBUTES})
            for item in scene.objects
        ),
        links=scene.links,
        spatial=scene.spatial,
        violates=tuple(
            name for name, one in specification.constraints.items() if not evaluate(world, loosened(one.condition))
        ),
        events=scene.events,
        subject=scene.subject,
        until=scene.until,
    )


def _is_bounded(requirement: Requirement) -> bool:
    """Without a deadline it is the end of a run that fails an obligation, so a shorter run would fail any system."""
    if isinstance(requirement, Scenario):
        return requirement.deadline is not None
    return not _is_endless(requirement.formula)


def _is_endless(formula: e.Expression, is_negated: bool = False) -> bool:
    """Whether it has an obligation without a deadline. `not always P` is one, as it means `eventually not P`."""
    match formula:
        case e.Not(operand):
            return _is_endless(operand, not is_negated)
        case e.Implies(left, right):
            return _is_endless(left, not is_negated) or _is_endless(right, is_negated)
        case e.Temporal("eventually" | "until", _, None) if not is_negated:
            return True
        case e.Temporal("always", _, None) if is_negated:
            return True
    return any(_is_endless(child, is_negated) for child in e.children(formula))


def _is_invariant(requirement: Requirement) -> bool:
    """`always P`, where P asks for no message and gives no time to act."""
    if isinstance(requirement, Scenario):
        return False
    match requirement.formula:
        case e.Temporal("always", (condition,)):
            nodes = e.walk(condition)
            return not any(
                isinstance(n, e.Occurs) or (isinstance(n, e.Temporal) and n.operator in _FUTURE) for n in nodes
            )
    return False


def _walks(before: Scene, scene: Scene) -> Iterator[Walk]:
    """The planned ways of the Move events that are left, under their new numbers."""
    planned = [(move, walk) for walk in before.walks if isinstance(move := before.events[walk.event], Move)]
    for index, event in enumerate(scene.events):
        for move, walk in planned if isinstance(event, Move) else ():
            goal = {*move.until, *e.conjuncts(e.And(move.until))}
            if isinstance(event, Move) and move.object == event.object and goal.issuperset(event.until):
                planned.remove((move, walk))
                yield replace(walk, event=index)
                break
