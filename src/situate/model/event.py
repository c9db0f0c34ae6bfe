"""The dynamic part of a context: what happens, and when.

Objects are named by variables in a fragment, and by ids in a test. Times are in seconds.
"""

from collections.abc import Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from situate.model.expression import Argument, Expression, Value, rename


class _Event(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind", tag=str.lower):
    """An event happens once: `delay` after the first moment at which `at`, `after` and `when` are all met."""

    at: float = 0.0  # not before this time
    after: int | None = None  # not before the event at this index of the same row has happened
    when: Expression | None = None
    delay: float = 0.0
    maybe: bool = False  # the test also counts if this comes late or never


class Appear(_Event, frozen=True):
    """The object is absent until then, unless a Disappear of it comes earlier in the row."""

    object: str


class Disappear(_Event, frozen=True):
    object: str


class Move(_Event, frozen=True):
    """The object walks to a pose at which `until` holds. For `after`, it has happened when the object arrives."""

    object: str
    until: tuple[Expression, ...] = ()
    speed: float | None = None


class Change(_Event, frozen=True):
    """`value` is in the unit in which the attribute is stored."""

    object: str
    attribute: str
    value: Value


class Link(_Event, frozen=True):
    source: str = field(name="from")
    relation: str
    target: str = field(name="to")


class Unlink(_Event, frozen=True):
    source: str = field(name="from")
    relation: str
    target: str = field(name="to")


class Send(_Event, frozen=True):
    """The system under test receives a message. Values are read when it is sent."""

    name: str
    arguments: tuple[Argument, ...] = ()
    sender: str | None = None  # objects, for scenarios whose lifelines are variables
    receiver: str | None = None


class Drop(_Event, frozen=True):
    """Messages of this name are lost on their way to the system under test, for `duration` or to the end."""

    name: str
    duration: float | None = None


class Delay(_Event, frozen=True):
    """Messages of this name arrive late, for `duration` or to the end."""

    name: str
    by: float
    duration: float | None = None


Event = Appear | Disappear | Move | Change | Link | Unlink | Send | Drop | Delay


def rename_event(event: Event, names: Mapping[str, str], offset: int = 0) -> Event:
    """The event with its objects renamed, for a row in which `offset` other events come first."""

    def new(name: str | None) -> str | None:
        return name and names.get(name, name)

    def new_argument(argument: Argument) -> Argument:
        value = None if argument.value is None else rename(argument.value, names)
        return Argument(argument.parameter, new(argument.object), value)

    when = None if event.when is None else rename(event.when, names)
    event = replace(event, when=when, after=None if event.after is None else event.after + offset)
    match event:
        case Move():
            return replace(event, object=new(event.object), until=tuple(rename(part, names) for part in event.until))
        case Appear() | Disappear() | Change():
            return replace(event, object=new(event.object))
        case Link() | Unlink():
            return replace(event, source=new(event.source), target=new(event.target))
        case Send():
            arguments = tuple(map(new_argument, event.arguments))
            return replace(event, arguments=arguments, sender=new(event.sender), receiver=new(event.receiver))
    return event


def late_objects(events: tuple[Event, ...]) -> frozenset[str]:
    """The objects that are absent at the start."""
    first: dict[str, Event] = {}
    for event in events:
        if isinstance(event, Appear | Disappear):
            first.setdefault(event.object, event)
    return frozenset(name for name, event in first.items() if isinstance(event, Appear))
