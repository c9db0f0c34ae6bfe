"""The events that the world's hook may return, and the check that they make sense."""

import re
from collections.abc import Iterator, Mapping

import msgspec
from msgspec import Struct, field

from situate.base.diagnostic import suggest
from situate.model import event as e
from situate.model.expression import BUILT_IN_ATTRIBUTES, Argument, Compare, Constant, Read, Value
from situate.model.metamodel import Attribute
from situate.model.shape import Point
from situate.model.specification import Specification
from situate.sut.reply import as_stored, expected_instead, expected_of_attribute

_LARGEST = 1e15


class BadEvent(Exception):
    """With the problem, which goes on from the hook's name, and perhaps a hint."""


class _Event(Struct, forbid_unknown_fields=True, tag_field="kind", tag=lambda name: name.lstrip("_").lower()):
    pass


class _Appear(_Event):
    id: str


class _Disappear(_Event):
    id: str


class _Change(_Event):
    id: str
    values: dict[str, Value]


class _Link(_Event):
    source: str = field(name="from")
    relation: str
    target: str = field(name="to")


class _Unlink(_Link):
    pass


class _Send(_Event):
    name: str
    args: dict[str, Value] = {}
    to: str | None = None


class _Move(_Event):
    id: str
    to: Point | str | None = None
    by: Point | None = None
    speed: float | None = None


class _Halt(_Event):
    id: str


class _Attach(_Event):
    id: str
    to: str


class _Detach(_Event):
    id: str


_Returned = _Appear | _Disappear | _Change | _Link | _Unlink | _Send | _Move | _Halt | _Attach | _Detach
_KINDS = {str(kind.__struct_config__.tag): kind for kind in _Returned.__args__}
_decode = msgspec.json.Decoder(list[_Returned] | None).decode


def events_in(answer: bytes, specification: Specification, types: Mapping[str, str]) -> list[e.Event]:
    """`types` has the class of each object of the run. Raises BadEvent before any of them is played."""
    try:
        returned = _decode(answer)
    except msgspec.DecodeError as error:
        shown = answer[:200].decode(errors="replace")
        raise BadEvent(f"returned {shown}, which is no list of events: {str(error)[:200]}", _hint(str(error))) from None
    checker = _Checker(specification, types)
    return [event for one in returned or () for event in checker.events(one)]


def _hint(message: str) -> str:
    """For msgspec's message. NaN and infinity have become null by then."""
    if found := re.search("Invalid value '(.*?)' - at .*kind`", message):
        return suggest(found[1], _KINDS)
    if found := re.search("unknown field `(.*?)`", message):
        return suggest(found[1], {name for kind in _KINDS.values() for name in kind.__struct_encode_fields__})
    return "None, NaN and infinity are no values" if "got `null`" in message else ""


class _Checker:
    def __init__(self, specification: Specification, types: Mapping[str, str]) -> None:
        self._specification = specification
        self._metamodel = self._specification.metamodel
        self._types = types

    def events(self, returned: _Returned) -> Iterator[e.Event]:
        match returned:
            case _Appear(id):
                yield e.Appear(self._object(id))
            case _Disappear(id):
                yield e.Disappear(self._object(id))
            case _Halt(id):
                yield e.Halt(self._object(id))
            case _Attach(id, carrier):
                yield e.Attach(self._object(id), self._object(carrier))
            case _Detach(id):
                yield e.Detach(self._object(id))
            case _Change(id, values):
                for name, value in values.items():
                    yield e.Change(id, name, self._value(self._object(id), name, value))
            case _Link():
                yield self._link(returned)
            case _Send():
                yield self._send(returned)
            case _Move():
                yield self._move(returned)

    def _object(self, id: str, *classes: str) -> str:
        if id not in self._types:
            raise BadEvent(f"named {id[:200]!r}, which is no object of this test", suggest(id, self._types))
        if classes and not self._metamodel.is_a(self._types[id], *classes):
            raise BadEvent(f"named {id}, which is of class {self._types[id]}, for one of class {' or '.join(classes)}")
        return id

    def _value(self, id: str, name: str, value: Value) -> Value:
        attributes = self._metamodel.attributes_of(self._types[id])
        for built_in in BUILT_IN_ATTRIBUTES:
            least = None if built_in in ("x", "y", "heading") else 0.0
            attributes[built_in] = Attribute(name=built_in, type="real", minimum=least)
        attribute = attributes.get(name)
        if attribute is None:
            raise BadEvent(f"changed {name[:200]!r}, which is no attribute of {id}", suggest(name, attributes))
        if wanted := expected_of_attribute(value, attribute, self._specification, _LARGEST):
            raise BadEvent(f"changed {id}.{name} to {repr(value)[:200]}, which is not {wanted}")
        return as_stored(value, attribute)

    def _link(self, link: _Link) -> e.Event:
        references = self._metamodel.references
        reference = references.get(link.relation)
        if reference is None:
            problem = f"named {link.relation[:200]!r}, which is no object property"
            raise BadEvent(problem, suggest(link.relation, references))
        source, target = self._object(link.source, *reference.domain), self._object(link.target, *reference.range)
        return (e.Unlink if isinstance(link, _Unlink) else e.Link)(source, link.relation, target)

    def _send(self, send: _Send) -> e.Event:
        messages = {name: one for name, one in self._specification.signals.items() if one.kind == "message"}
        message = messages.get(send.name)
        if message is None:
            raise BadEvent(f"sent {send.name[:200]!r}, which is no message", suggest(send.name, messages))
        names = [parameter.name for parameter in message.parameters]
        if send.args.keys() != set(names):
            raise BadEvent(f"sent {send.name} with the arguments {list(send.args)[:20]}, where it takes {names}")
        arguments = []
        for parameter in message.parameters:
            value = send.args[parameter.name]
            if wanted := expected_instead(value, parameter, self._specification, self._types):
                raise BadEvent(f"sent {send.name} with {parameter.name} = {repr(value)[:200]}, which is not {wanted}")
            if parameter.is_object:
                arguments.append(Argument(parameter.name, object=self._object(str(value), parameter.type)))
            else:
                arguments.append(Argument(parameter.name, value=Constant(value)))
        return e.Send(send.name, tuple(arguments), receiver=send.to and self._object(send.to))

    def _move(self, move: _Move) -> e.Event:
        id, speed = self._object(move.id), move.speed
        if speed is not None and speed <= 0:
            raise BadEvent(f"moved {id} at {speed:g} m/s", "the speed must be more than 0")
        match move.to, move.by:
            case str(target), None if target != id:
                return e.Approach(id, self._object(target), speed)
            case (x, y), None if max(abs(x), abs(y)) <= _LARGEST:
                place = Compare("==", Read(id, "x"), Constant(x)), Compare("==", Read(id, "y"), Constant(y))
                return e.Move(id, place, speed)
            case None, (ahead, left) if max(abs(ahead), abs(left)) <= _LARGEST:
                return e.MoveBy(id, Constant(ahead), Constant(left), speed)
        raise BadEvent(f"moved {id} to no place", "give either 'to', with [x, y] or another's id, or 'by'")
