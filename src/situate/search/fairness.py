"""Keeps a shrunk scene a fair test: one that a mended system could pass.

Taking things away can make a failure inevitable, and the smallest failing scene is often just that: a robot that is
given no job never arrives. So some parts must stay, and a smaller scene may break nothing that the first one kept.
"""

from collections.abc import Iterable

from situate.coverage.agency import Agency
from situate.generate.dense.fairness import may_replace
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Appear, Change, Disappear, Event, Link, Send, Unlink, Walking, objects_of
from situate.model.scenario import Requirement, Scenario
from situate.model.scene import Scene
from situate.model.specification import Setting, Specification
from situate.model.trace import microseconds
from situate.model.verdict import Failure
from situate.placement.formula import loosened
from situate.placement.live import fits
from situate.placement.passing import as_demanded, without_overlooked
from situate.semantics.horizons import horizon, is_bounded
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from situate.simulate.job import earliest_times

_FUTURE = "always", "eventually", "until", "next"
_REFLEX = 5_000_000
"""Microseconds. A requirement that gives the robot longer may ask it to get somewhere."""


def given_events(specification: Specification, scene: Scene | AbstractTest) -> set[int]:
    """The indices of those that the base scene and the missions bring. They are no disturbances."""
    base = specification.base.events if specification.base else ()
    given = set(range(len(base))) if list(map(_form, scene.events[: len(base)])) == list(map(_form, base)) else set()
    for assignment in scene.assignments:
        mission = specification.missions.get(assignment.mission)
        for written in _events_of(mission) if mission else ():
            # A send names its robot. Another event is known only by its form, and the first such is taken.
            alike = (index for index, event in enumerate(scene.events) if _form(event) == _form(written))
            own = (one for one in alike if getattr(scene.events[one], "receiver", None) in (None, assignment.robot))
            given.update([index for index in own if index not in given][:1])
    return given


def own_events(specification: Specification, scene: Scene) -> list[int]:
    """The indices of all others, in the order of their times."""
    given, times = given_events(specification, scene), earliest_times(scene.events)
    return sorted((index for index in range(len(times)) if index not in given), key=times.__getitem__)


def _events_of(mission: Setting) -> list[Event]:
    """Without those for the further robots that it drives, which have assignments of their own."""
    robot = mission.assignments[0].robot
    return [event for event in mission.events if getattr(event, "receiver", None) in (None, robot)]


def _form(event: Event) -> tuple[object, ...]:
    """What stays of an event when its objects are renamed and its ranges drawn."""
    return type(event), getattr(event, "name", None), getattr(event, "attribute", None)


def given_objects(specification: Specification, scene: Scene | AbstractTest) -> set[str]:
    """The subject, the objects of the base scene and the site, and those that the missions need.

    A further robot is not among them: it may go, and takes its mission along.
    """
    ids = set(scene.subjects[:1])
    if specification.base:
        ids.update(variable.name for variable in specification.base.fragment.variables)
    if specification.site:
        ids.update(placed.id for placed in specification.site.objects)
    needed: set[str] = set()
    for index in given_events(specification, scene):
        needed.update(objects_of(scene.events[index]))
    for assignment in scene.assignments:
        needed.update(e.free_objects(assignment.done or e.TRUE))
    return ids | (needed - set(scene.subjects))


def leading_to_orders(specification: Specification, scene: Scene) -> set[int]:
    """The indices of the orders that must wait for the end of the job before, and of all events that they follow.

    Unless a new order excuses the robot, one that comes sooner makes any system miss the last.
    """
    binding = {name for name in Agency(specification).orders if not may_replace(specification, name)}
    found = {index for index, event in enumerate(scene.events) if isinstance(event, Send) and event.name in binding}
    for index, event in reversed(list(enumerate(scene.events))):
        if index in found and event.after is not None:
            found.add(event.after)
    return found


def last_due(scene: Scene) -> float:
    """The earliest time by which all events that must happen can have happened."""
    timed = zip(scene.events, earliest_times(scene.events), strict=True)
    return max((time for event, time in timed if not event.maybe), default=0.0)


class Fairness:
    """Compares smaller scenes with the one in which the failure was found."""

    def __init__(
        self, specification: Specification, scene: Scene, requirement: Requirement | None, step: float
    ) -> None:
        """Without a requirement, the failure is a crash."""
        self._specification = specification
        self._requirement = requirement
        self._step = microseconds(step)
        self._broken = self._breaches(scene)
        self._until = scene.until
        asks_for_progress = requirement and (not is_bounded(requirement) or horizon(requirement, self._step) > _REFLEX)
        self._left_standing = _left_standing(scene) if scene.assignments and asks_for_progress else None

    def allows(self, scene: Scene, before: Scene) -> bool:
        """What can be told without a run. `before` is a scene that it allows."""
        if not self._breaches(scene) <= self._broken:
            return False
        if scene.until != self._until and self._cuts_off_events(scene):
            return False
        if self._left_standing is not None and not _left_standing(scene) <= self._left_standing:
            return False
        world = world_of(self._specification, scene)
        return all(fits(world, item, ()) for item in scene.objects if item not in before.objects)

    def is_unavoidable(self, scene: Scene, failure: Failure) -> bool:
        """Whether the scene's start or a sudden event makes an invariant false, before any system could prevent it."""
        if self._requirement is None or not _is_invariant(self._requirement):
            return False
        events = zip(scene.events, earliest_times(scene.events), strict=True)
        sudden = (time for event, time in events if isinstance(event, Appear | Disappear | Change | Link | Unlink))
        return any(0 <= microseconds(failure.triggered) - microseconds(time) < self._step for time in (0.0, *sudden))

    def _cuts_off_events(self, scene: Scene) -> bool:
        """Whether an event may come too late for the test, which no system could then pass."""
        given = (scene.events[index] for index in given_events(self._specification, scene))
        waits = any(event.when is not None and not event.maybe for event in given)  # as long as the system takes
        return waits or (scene.until is not None and last_due(scene) > scene.until)

    def _breaches(self, scene: Scene) -> set[e.Expression]:
        """The conditions that do not hold at the start, and the constraints that a Change event breaks."""
        specification = self._specification
        world = world_of(specification, scene)
        constraints = [constraint.condition for constraint in specification.constraints.values()]
        base = specification.base.fragment.conditions if specification.base else ()

        def broken(conditions: Iterable[e.Expression]) -> set[e.Expression]:
            return {condition for condition in conditions if not evaluate(world, loosened(condition))}

        stated = (*base, *scene.spatial)
        found = broken(constraints) | set(map(without_overlooked, broken(as_demanded(world, scene, stated))))
        for event in scene.events:
            if isinstance(event, Change) and not isinstance(event.value, e.Node):
                world.change(event.object, {event.attribute: event.value})
                found |= broken(constraints)
        return found


def _left_standing(scene: Scene) -> set[str]:
    """The solids that stay for good where they are put. One that was to leave again may well block the only way."""
    standing = {item.id: True for item in scene.objects if item.shape not in ("point", "area")}
    for event in scene.events:
        if isinstance(event, Appear | Disappear | Walking) and event.object in standing:
            standing[event.object] = isinstance(event, Appear)
    return {id for id, stays in standing.items() if stays}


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
