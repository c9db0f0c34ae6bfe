"""What a controller answers to an observation, and the check that it makes sense."""

import re
from collections.abc import Container, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from situate.base.diagnostic import suggest
from situate.model.expression import Value
from situate.model.metamodel import Attribute, Parameter
from situate.model.specification import Specification

Json = Any


class SutError(Exception):
    """The system under test crashed, hung or made no sense. The text goes on from the words "the controller"."""

    robot: str | None = None  # whose controller it is, where several robots are driven


class VoidRun(SutError):
    """The system did not get the test as it was meant, so what it has done counts neither for nor against it."""


class FellBehind(VoidRun):
    """In a run in real time. The machine's load may be the cause, so another try may do better."""


class Action(Struct, forbid_unknown_fields=True, gc=False):
    name: str
    args: dict[str, Json] = {}
    to: str | None = None


class Reply(Struct, forbid_unknown_fields=True, gc=False):
    command: dict[str, Json] | None = None  # without one, the last stays in force
    actions: list[Action] = []
    values: dict[str, Json] = {}  # of outputs, each of which stays until it is set again


_HUGE = 1e300
_decode = msgspec.json.Decoder(Reply).decode
_KINDS: Mapping[str, tuple[type, ...]] = {"boolean": (bool,), "integer": (int,), "real": (int, float), "string": (str,)}


def read_reply(line: bytes) -> Reply:
    try:
        reply = _decode(line)
        # JSON has no NaN and no infinity, and most encoders write null for them.
        has_null = b"null" in line and _has_null(reply.command or {})
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        hint = _spelling_hint(str(error))
        raise SutError(f"sent {_shown(line)}, which is no reply: {str(error)[:200]}{hint}") from None
    if has_null:
        raise SutError(f"sent a command with NaN, infinity or null in it: {_shown(line)}")
    return reply


def _spelling_hint(message: str) -> str:
    """For msgspec's message on an unknown key. That says where the key is only if it is nested, and so an action's."""
    unknown = re.search("unknown field `(.*?)`( - at)?", message)
    if not unknown:
        return ""
    kind = Action if unknown[2] else Reply
    return f"; {suggest(unknown[1], kind.__struct_fields__)}"


def check_action(action: Action, specification: Specification, ids: Container[str]) -> None:
    signal = specification.signals.get(action.name)
    if signal is None or signal.kind != "action":
        hint = suggest(action.name, (name for name, one in specification.signals.items() if one.kind == "action"))
        problem = f"sent the action {action.name[:200]!r}, which is not declared"
        raise SutError(f"{problem}; {hint}" if hint else problem)
    names = [parameter.name for parameter in signal.parameters]
    if action.args.keys() != set(names):
        raise SutError(f"sent {action.name} with the arguments {list(action.args)[:20]}, where it takes {names}")
    for parameter in signal.parameters:
        if wanted := expected_instead(action.args[parameter.name], parameter, specification, ids):
            given = _shown(msgspec.json.encode(action.args[parameter.name]))
            raise SutError(f"sent {action.name} with {parameter.name} = {given}, which is not {wanted}")


class Outputs:
    """Those of one class of robot."""

    def __init__(self, specification: Specification, type: str) -> None:
        self._specification = specification
        self._type = type
        self._attributes = specification.metamodel.attributes_of(type) if type else {}
        self._outputs = {name: one for name, one in self._attributes.items() if specification.is_output(type, name)}

    def checked(self, values: Mapping[str, Json]) -> dict[str, Value | None]:
        """A reply's `values`, as the trace holds them. None unsets an output."""
        return {name: self._checked(self._output(name), value) for name, value in values.items()}

    def _output(self, name: str) -> Attribute:
        if name in self._outputs:
            return self._outputs[name]
        hint = suggest(name, self._outputs)
        if name in self._attributes:
            hint = f"declare it with 'output {self._type}.{name}'"
        problem = f"set the value {name[:200]!r}, which is no output"
        raise SutError(f"{problem}; {hint}" if hint else problem)

    def _checked(self, output: Attribute, value: Value | None) -> Value | None:
        if value is None:
            return None
        if wanted := expected_of_attribute(value, output, self._specification):
            raise SutError(f"set {output.name} to {_shown(msgspec.json.encode(value))}, which is not {wanted}")
        return as_stored(value, output)


def expected_of_attribute(
    value: Value, attribute: Attribute, specification: Specification, largest: float = _HUGE
) -> str:
    """What the value should have been, or the empty text. `largest` bounds a number whose datatype does not."""
    as_parameter = Parameter(attribute.name, attribute.type, enumeration=attribute.enumeration)
    wanted = expected_instead(value, as_parameter, specification, ())
    if wanted or isinstance(value, bool | str):
        return wanted
    low = -largest if attribute.minimum is None else attribute.minimum
    high = largest if attribute.maximum is None else attribute.maximum
    if low <= value <= high:
        return ""
    return f"at least {low:g}" if value < low else f"at most {high:g}"


def as_stored(value: Value, attribute: Attribute) -> Value:
    """JSON does not tell 1 from 1.0."""
    if isinstance(value, bool | str):
        return value
    return int(value) if attribute.type == "integer" else float(value)


def expected_instead(value: Json, parameter: Parameter, specification: Specification, ids: Container[str]) -> str:
    """What the value should have been, or the empty text if it is that."""
    if parameter.is_object:
        return "" if isinstance(value, str) and value in ids else "the id of an object"
    if parameter.enumeration:
        values = specification.metamodel.enumerations[parameter.enumeration].values
        return "" if value in values else f"one of {', '.join(values)}"
    whole = parameter.type == "integer" and isinstance(value, float) and value.is_integer()
    # By its exact type, as Python takes true for an integer.
    return "" if whole or type(value) in _KINDS[parameter.type] else f"of the type {parameter.type}"


def _has_null(value: Json) -> bool:
    if isinstance(value, dict):
        return any(map(_has_null, value.values()))
    if isinstance(value, list):
        return any(map(_has_null, value))
    return value is None


def _shown(line: bytes) -> str:
    return repr(line[:200].decode(errors="replace").strip())
