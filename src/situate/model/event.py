"""The dynamic part of a context: what happens, and when.

Objects are named by variables in a fragment, and by ids in a test. Times are in seconds.
"""

from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from situate.model.expression import Argument, Expression, Node, Value, free_objects, rename


class _Event(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind", tag=str.lower):
    """An event happens once: `delay` after the first moment at which `at`, `after` and `when` are all met."""

    at: float = 0.0  # not before this time
    after: int | None = None  # not before the event at this index of the same row has happened
    when: Expression | None = None
    delay: float = 0.0
    maybe: bool = False  # the test also counts if this comes late or never
    highest: tuple[tuple[str, float], ...] = ()  # of each field that is a range, which itself holds the lowest value
    again: bool = False  # a row of such events, each after the one before, starts anew when its last has happened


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
    read_once: bool = False  # `until` is `object.x == …` and the like, whose right sides are read as the walk sets out


class MoveBy(_Event, frozen=True):
    """The object walks so far ahead and to its left, as it stands then. It has happened when the object arrives."""

    object: str
    ahead: Expression
    left: Expression
    speed: float | None = None


class Approach(_Event, frozen=True):
    """The object walks up to another, wherever that goes meanwhile. It has happened when the object arrives."""

    object: str
    target: str
    speed: float | None = None


class Follow(_Event, frozen=True):
    """The object keeps near another. It has happened when `duration` is up, or as it sets out if it has none."""

    object: str
    target: str
    gap: float = 1.0
    speed: float | None = None
    duration: float | None = None


Stop = tuple[Expression, Expression] | str
"""Of a patrol: a place, by its x and y, or an object to walk up to."""


class Patrol(_Event, frozen=True):
    """The object goes round its stops. It has happened when `duration` is up, or as it sets out if it has none."""

    object: str
    stops: tuple[Stop, ...]
    speed: float | None = None
    duration: float | None = None


class Halt(_Event, frozen=True):
    """The object gives up its walk, and stands."""

    object: str


class Attach(_Event, frozen=True):
    """From now on the object is carried or pushed: it keeps its present pose relative to the carrier."""

    object: str
    carrier: str


class Detach(_Event, frozen=True):
    object: str


class Change(_Event, frozen=True):
    """`value` is in the unit in which the attribute is stored. An expression is read when the event happens."""

    object: str
    attribute: str
    value: Value | Expression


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
    receiver: str | None = None  # without one, it goes to every driven robot


Channel = Literal["signal", "sensor", "command"]
"""What a fault hits. A signal is a message or an action."""


class _Fault(_Event, frozen=True, kw_only=True):
    """Hits what is sent or read under the fault's `name`, for its `duration` or to the end.

    A command's fault with no name hits the whole command.
    """

    channel: Channel = "signal"
    robot: str | None = None  # without one, it hits every driven robot
    share: float = 1.0  # the chance that one sending or reading is hit


class Drop(_Fault, frozen=True):
    """It is lost on its way. A sensor's key is absent from the observation."""

    name: str
    duration: float | None = None


class Delay(_Fault, frozen=True):
    """It arrives late."""

    name: str
    by: float
    duration: float | None = None


class Repeat(_Fault, frozen=True):
    """A message or an action arrives twice."""

    name: str
    duration: float | None = None


class Freeze(_Fault, frozen=True):
    """A sensor repeats its last reading, or a command stays as it was."""

    name: str
    duration: float | None = None


class Disturb(_Fault, frozen=True):
    """A sensor's or a command's numbers get normal noise, whose standard deviation is `by` in the SI `unit`."""

    name: str
    by: float
    duration: float | None = None
    unit: str = ""


Fault = Drop | Delay | Repeat | Freeze | Disturb
Walking = Move | MoveBy | Approach | Follow | Patrol
Event = Appear | Disappear | Walking | Halt | Attach | Detach | Change | Link | Unlink | Send | Fault

_OBJECT_FIELDS = ("object", "source", "target", "carrier", "sender", "receiver", "robot")
"""The fields of any event that name an object."""


def map_expressions(event: Event, change: Callable[[Expression], Expression]) -> Event:
    """The event with `change` applied to each of its expressions, in the order in which they are written."""
    if event.when is not None:
        event = replace(event, when=change(event.when))
    match event:
        case Move():
            return replace(event, until=tuple(map(change, event.until)))
        case MoveBy():
            return replace(event, ahead=change(event.ahead), left=change(event.left))
        case Patrol():
            stops = [stop if isinstance(stop, str) else tuple(map(change, stop)) for stop in event.stops]
            return replace(event, stops=tuple(stops))
        case Change(value=Node() as value):
            return replace(event, value=change(value))
        case Send():
            arguments = [replace(one, value=one.value and change(one.value)) for one in event.arguments]
            return replace(event, arguments=tuple(arguments))
    return event


def expressions_of(event: Event) -> list[Expression]:
    found: list[Expression] = []

    def note(expression: Expression) -> Expression:
        found.append(expression)
        return expression

    map_expressions(event, note)
    return found


def objects_of(event: Event) -> tuple[str, ...]:
    """All that the event names, in its `when` too."""
    names: list[str | None] = [getattr(event, name, None) for name in _OBJECT_FIELDS]
    if isinstance(event, Patrol):
        names += [stop for stop in event.stops if isinstance(stop, str)]
    if isinstance(event, Send):
        names += [argument.object for argument in event.arguments]
    for expression in expressions_of(event):
        names += free_objects(expression)
    return tuple(name for name in dict.fromkeys(names) if name is not None)


def rename_event(event: Event, names: Mapping[str, str], offset: int = 0) -> Event:
    """The event with its objects renamed, for a row in which `offset` other events come first.

    Released ids of tests depend on the order in which this asks for the names.
    """

    def new(name: str | None) -> str | None:
        return name and names.get(name, name)

    def new_argument(argument: Argument) -> Argument:
        value = argument.value and rename(argument.value, names)
        return Argument(argument.parameter, new(argument.object), value)

    when = event.when and rename(event.when, names)
    event = replace(event, when=None, after=None if event.after is None else event.after + offset)
    if isinstance(event, Send):
        event = replace(event, arguments=tuple(map(new_argument, event.arguments)))
    event = replace(event, **{name: new(getattr(event, name)) for name in _OBJECT_FIELDS if hasattr(event, name)})
    if isinstance(event, Patrol):
        event = replace(event, stops=tuple(new(stop) if isinstance(stop, str) else stop for stop in event.stops))
    if not isinstance(event, Send):
        event = map_expressions(event, lambda expression: rename(expression, names))
    return replace(event, when=when)


def late_objects(events: tuple[Event, ...]) -> frozenset[str]:
    """The objects that are absent at the start."""
    first: dict[str, Event] = {}
    for event in events:
        if isinstance(event, Appear | Disappear):
            first.setdefault(event.object, event)
    return frozenset(name for name, event in first.items() if isinstance(event, Appear))
