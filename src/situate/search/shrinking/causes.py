"""Says what a failure takes, in a form by which failures can be grouped.

The cause of a shrunk failure is what is left of its test: the disturbances in their order, without times and values,
the objects that only stand about, and the details that `probes.py` has shown to matter. Another failing test *holds*
that cause if it has all of those disturbances and objects too.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from situate.model import event as ev
from situate.model.event import Event
from situate.model.expression import Constant
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.wording import describe
from situate.search.fairness import given_objects, own_events
from situate.search.reductions import without_events, without_objects

NO_DISTURBANCE = "no disturbance"
"""The cause of a failure that takes nothing but the base scene and the mission, with whatever those bring."""
_WAIT = "a long wait"
_MOST_SPELLED_OUT = 8

_VERBS: dict[type, str] = {
    ev.Appear: "appears",
    ev.Disappear: "disappears",
    ev.Halt: "halts",
    ev.Attach: "is taken along",
    ev.Detach: "is put down",
    ev.Drop: "is lost",
    ev.Delay: "is late",
    ev.Repeat: "comes twice",
    ev.Freeze: "freezes",
    ev.Disturb: "is noisy",
}


class Details(NamedTuple):
    """What a minimal scene does not show by itself."""

    wider: Mapping[str, str] = {}  # by an object's id: a class above its own, of which any will do
    awaited: Collection[int] = ()  # the events that must not come much sooner
    conditions: tuple[str, ...] = ()  # what must hold at the start, in words


class Cause(NamedTuple):
    disturbances: tuple[str, ...]
    classes: tuple[str, ...]  # of the further objects that no event concerns, a second robot among them
    conditions: tuple[str, ...] = ()
    types: tuple[str, ...] = ()  # the classes of all further objects

    def __str__(self) -> str:
        happening = ", then ".join(self.disturbances)
        if len(self.disturbances) > _MOST_SPELLED_OUT:  # as for a counter that overflows, where the order is chance
            happening = f"a long row of {' and '.join(sorted(set(self.disturbances) - {_WAIT}))}"
        counted = [name if count == 1 else f"{count} of {name}" for name, count in Counter(self.classes).items()]
        present = f"{' and '.join(counted)} present" if counted else ""
        return "; ".join(filter(None, (happening, present, *self.conditions))) or NO_DISTURBANCE


def cause_of(specification: Specification, scene: Scene, details: Details) -> Cause:
    types = {item.id: details.wider.get(item.id, item.type) for item in scene.objects}
    disturbances = []
    for index in own_events(specification, scene):
        if index in details.awaited:
            disturbances.append(_WAIT)
        disturbances.append(_in_words(scene.events[index], types))
    further = types.keys() - given_objects(specification, scene)
    idle = further - {getattr(event, "object", None) for event in scene.events}
    return Cause(
        disturbances=tuple(disturbances),
        classes=tuple(sorted(types[id] for id in idle)),
        conditions=details.conditions,
        types=tuple(sorted({types[id] for id in further})),
    )


def holds(specification: Specification, scene: Scene, cause: Cause) -> bool:
    types, given = _types_as_in(specification, scene, cause), given_objects(specification, scene)
    present = Counter(type for id, type in types.items() if id not in given)
    # Each `in` goes on from the last find, which keeps the order.
    rest = (_in_words(scene.events[index], types) for index in own_events(specification, scene))
    return Counter(cause.classes) <= present and all(one in rest for one in cause.disturbances if one != _WAIT)


def without_cause(specification: Specification, scene: Scene, cause: Cause) -> Iterator[Scene]:
    """For each part of the cause, the scene without all objects or events like it. One that fails has another cause."""
    if not holds(specification, scene, cause):
        yield scene
        return
    types, given = _types_as_in(specification, scene, cause), given_objects(specification, scene)
    for type in cause.types:
        yield without_objects(scene, [id for id, own in types.items() if own == type and id not in given])
    words = {index: _in_words(scene.events[index], types) for index in own_events(specification, scene)}
    for disturbance in dict.fromkeys(cause.disturbances):
        if disturbance != _WAIT:
            yield without_events(scene, [index for index, own in words.items() if own == disturbance])


def _types_as_in(specification: Specification, scene: Scene, cause: Cause) -> dict[str, str]:
    """Each object's class, or else one above it that the cause names."""
    types = {}
    for item in scene.objects:
        wider = (type for type in cause.types if specification.metamodel.is_a(item.type, type))
        types[item.id] = item.type if item.type in cause.types else next(wider, item.type)
    return types


def _in_words(event: Event, types: dict[str, str]) -> str:
    match event:
        case ev.Send():
            return event.name
        case ev.Change(value=bool(value) | str(value)):
            return f"{types[event.object]}.{event.attribute} becomes {describe(Constant(value))}"
        case ev.Change():
            return f"{types[event.object]}.{event.attribute} changes"
        case ev.Link() | ev.Unlink():
            return f"{event.relation} {'begins' if isinstance(event, ev.Link) else 'ends'}"
        case ev.Drop() | ev.Delay() | ev.Repeat() | ev.Freeze() | ev.Disturb():
            return f"{event.name or 'the command'} {_VERBS[type(event)]}"
    return f"{types[event.object]} {_VERBS.get(type(event), 'walks')}"
