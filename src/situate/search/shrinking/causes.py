"""Says what a failure takes, in a form by which failures can be grouped.

The cause of a shrunk failure is what is left of its test: the disturbances in their order, without times and values,
and the objects that only stand about. Another failing test *holds* that cause if it has all of those too.
"""

from collections import Counter
from typing import NamedTuple

from situate.model import event as ev
from situate.model.event import Event
from situate.model.expression import Constant
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.wording import describe
from situate.search.fairness import given_events, given_objects
from situate.simulate.job import earliest_times

NO_DISTURBANCE = "no disturbance"
"""The cause of a failure that takes nothing but the base scene and the mission, with whatever those bring."""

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


class Cause(NamedTuple):
    disturbances: tuple[str, ...]
    classes: tuple[str, ...]  # of the further objects that no event concerns, a second robot among them

    def __str__(self) -> str:
        happening = ", then ".join(self.disturbances)
        counted = [name if count == 1 else f"{count} of {name}" for name, count in Counter(self.classes).items()]
        present = f"{' and '.join(counted)} present" if counted else ""
        return "; ".join(filter(None, (happening, present))) or NO_DISTURBANCE


def cause_of(specification: Specification, scene: Scene) -> Cause:
    given = given_objects(specification, scene)
    acted_on = {getattr(event, "object", None) for event in scene.events}
    idle = [item.type for item in scene.objects if item.id not in given and item.id not in acted_on]
    return Cause(tuple(_disturbances(specification, scene)), tuple(sorted(idle)))


def holds(specification: Specification, scene: Scene, cause: Cause) -> bool:
    given = given_objects(specification, scene)
    present = Counter(item.type for item in scene.objects if item.id not in given)
    rest = iter(_disturbances(specification, scene))  # each `in` goes on from the last find, which keeps the order
    return Counter(cause.classes) <= present and all(disturbance in rest for disturbance in cause.disturbances)


def _disturbances(specification: Specification, scene: Scene) -> list[str]:
    given, times = given_events(specification, scene), earliest_times(scene.events)
    types = {item.id: item.type for item in scene.objects}
    indices = sorted((index for index in range(len(scene.events)) if index not in given), key=times.__getitem__)
    return [_in_words(scene.events[index], types) for index in indices]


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
