"""Reads an XMI file, from Eclipse or from situate, as a test made by hand: its events, conditions and roles."""

from pathlib import Path
from typing import Any, get_args

import msgspec

from situate.base.diagnostic import suggest
from situate.base.xml import xml_text
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Change, Channel, Event, Fault, Link, Send, Stop, Unlink
from situate.model.expression import Argument, Expression
from situate.model.metamodel import ROOT, Attribute, Parameter
from situate.model.roles import Assignment, Driver
from situate.model.specification import Specification
from situate.model.wording import describe
from situate.ontology.terms import CORE
from situate.ontology.xmi_objects import XmiObjects

_EVENTS = {kind.__name__: kind for kind in get_args(Event)}
_RENAMED = {
    "until": "destination",
    "name": "message",
    "highest": "ranges",
    "read_once": "readOnce",
    "unit": "noiseUnit",
}
_CONTEXT_KEYS = ("testId", "until", "subject", "objects", "events", "spatial", "drivers", "assignments", "expect")


def feature_for(field: str, holds_expression: bool) -> str:
    """The core vocabulary's word for a field of an event, an argument or a role."""
    if field == "value" and holds_expression:
        return "expression"
    return _RENAMED.get(field, field)


def read_xmi(specification: Specification, path: Path) -> AbstractTest:
    """The file's root is a core `Context`, or objects of the metamodel's own classes, which may contain others."""
    return _TestReader(specification, XmiObjects(specification, path)).test(path.name)


class _TestReader:
    def __init__(self, specification: Specification, objects: XmiObjects) -> None:
        self._specification = specification
        self._metamodel = specification.metamodel
        self._objects = objects
        self._earlier: dict[Any, int] = {}  # the events that are read already, with their indices

    def test(self, name: str) -> AbstractTest:
        """The suite gives it another id."""
        static, context = self._objects.read(), self._objects.context
        test = AbstractTest(
            id=name,
            names=(name,),
            why=f"Written by hand as {name}.",
            objects=static.objects,
            links=static.links,
            spatial=static.spatial,
        )
        if context is None:
            return test
        self._objects.check_keys(context, _CONTEXT_KEYS)
        return msgspec.structs.replace(
            test,
            spatial=(*test.spatial, *map(self._expression, context.iterfind("spatial"))),
            events=tuple(map(self._event, context.iterfind("events"))),
            subject=self._objects.object_at(context, "subject") if "subject" in context.attrib else None,
            until=self._objects.number_at(context, "until") if "until" in context.attrib else None,
            drivers=tuple(self._part(one, Driver) for one in context.iterfind("drivers")),
            assignments=tuple(self._part(one, Assignment) for one in context.iterfind("assignments")),
            expect=tuple(map(self._expected, context.iterfind("expect"))),
        )

    def _expected(self, element: Any) -> str:
        name: str = element.get("requirement", "")
        if name not in self._specification.requirements:
            hint = suggest(name, self._specification.requirements)
            raise self._objects.error(element, f"there is no requirement '{name}'", hint)
        return name

    def _event(self, element: Any) -> Event:
        namespace, name = self._objects.type_names.stated(element) or (None, "")
        kind = _EVENTS.get(name)
        if kind is None:
            raise self._objects.error(element, f"there is no event '{name}'", suggest(name, _EVENTS))
        if namespace not in (CORE, None):
            raise self._objects.error(
                element, f"there is no event '{name}' in '{namespace}'", f"events are in '{CORE}'"
            )
        event: Event = self._part(element, kind)
        self._earlier[element] = len(self._earlier)
        if isinstance(event, Change):
            features = self._objects.features_of(
                self._objects.types[self._objects.resolved(element, element.get("object"))]
            )
            attributes = {one.name: one for one in features.values() if isinstance(one, Attribute)}
            if event.attribute not in attributes:
                hint = suggest(event.attribute, attributes)
                raise self._objects.error(element, f"the object has no attribute '{event.attribute}'", hint)
            if isinstance(event.value, e.Node):
                return event
            return msgspec.structs.replace(
                event, value=self._objects.read_value(element, attributes[event.attribute], str(event.value))
            )
        if isinstance(event, Link | Unlink):
            reference = self._metamodel.references.get(event.relation)
            if reference is None:
                hint = suggest(event.relation, self._metamodel.references)
                raise self._objects.error(element, f"there is no reference '{event.relation}'", hint)
            source, target = (self._objects.resolved(element, element.get(key)) for key in ("source", "target"))
            self._objects.check_link(element, source, reference, target)
        if isinstance(event, Send):
            self._check_message(element, event)
        if isinstance(event, Fault):
            self._check_fault(element, event)
        return event

    def _check_fault(self, element: Any, fault: Fault) -> None:
        signals = self._specification.signals
        if fault.channel not in get_args(Channel):
            raise self._objects.error(element, "'channel' must be 'sensor' or 'command', or be left out")
        if fault.channel == "signal" and fault.name not in signals:
            raise self._objects.error(element, f"there is no message '{fault.name}'", suggest(fault.name, signals))

    def _check_message(self, element: Any, event: Send) -> None:
        messages = {name: one for name, one in self._specification.signals.items() if one.kind == "message"}
        if event.name not in messages:
            raise self._objects.error(element, f"there is no message '{event.name}'", suggest(event.name, messages))
        parameters = {one.name: one for one in messages[event.name].parameters}
        if sorted(one.parameter for one in event.arguments) != sorted(parameters):
            raise self._objects.error(
                element, f"'{event.name}' takes the arguments ({', '.join(parameters)}), each once"
            )
        for child, argument in zip(element.iterfind("arguments"), event.arguments, strict=True):
            self._check_argument(child, argument, parameters[argument.parameter])

    def _check_argument(self, element: Any, argument: Argument, parameter: Parameter) -> None:
        if parameter.is_object:
            given = argument.object and self._objects.types[self._objects.resolved(element, element.get("object"))]
            if not (given and self._metamodel.is_a(given, parameter.type)):
                raise self._objects.error(element, f"'{parameter.name}' needs an object of class {parameter.type}")
        elif argument.value is None:
            raise self._objects.error(element, f"'{parameter.name}' needs a value", "state the test in a .scn file")

    def _part(self, element: Any, kind: Any) -> Any:
        """An event, an argument or a role, from the features that stand for its fields."""
        holds_expression = kind is Argument or element.find("expression") is not None
        fields = {feature_for(field.name, holds_expression): field for field in msgspec.structs.fields(kind)}
        self._objects.check_keys(element, fields)
        given: dict[str, object] = {}
        for key, field in fields.items():
            if children := element.findall(key):
                given[field.name] = self._contained(key, children, kind)
            elif key in element.attrib:
                given[field.name] = self._stated(element, key, is_number="float" in str(field.type))
            elif field.required:
                raise self._objects.error(element, f"{kind.__name__} needs its '{key}'")
        return kind(**given)

    def _contained(self, key: str, children: list[Any], kind: Any) -> object:
        """A field's value, from the elements inside."""
        match key:
            case "arguments":
                return tuple(self._part(child, Argument) for child in children)
            case "destination":
                return tuple(map(self._expression, children))
            case "ranges":
                return tuple(self._range(child, kind) for child in children)
            case "stops":
                return tuple(map(self._stop, children))
            case "when" | "expression" | "done" | "ahead" | "left":
                return self._expression(children[0])
        raise self._objects.error(children[0], f"'{key}' must be an attribute")

    def _stated(self, element: Any, key: str, *, is_number: bool) -> object:
        """A field's value, from an attribute."""
        match key:
            case "after":
                other = self._objects.resolved(element, element.get(key))
                if other not in self._earlier:
                    raise self._objects.error(element, "'after' must refer to an event that is listed earlier")
                return self._earlier[other]
            case "maybe" | "again" | "readOnce":
                return self._objects.read_value(element, Attribute(name=key, type="boolean"), element.get(key))
            case "object" | "source" | "target" | "sender" | "receiver" | "carrier" | "robot":
                return self._objects.object_at(element, key)
            case "arguments" | "destination" | "ranges" | "stops" | "when" | "expression" | "done" | "ahead" | "left":
                raise self._objects.error(element, f"'{key}' must be an element")
        if is_number and key != "value":  # a value's type is its attribute's, which comes later
            return self._objects.number_at(element, key)
        return element.get(key)

    def _range(self, element: Any, kind: Any) -> tuple[str, float]:
        field = element.get("field")
        numbers = [one.name for one in msgspec.structs.fields(kind) if one.type in (float, float | None)]
        if field not in numbers or "highest" not in element.attrib:
            raise self._objects.error(element, f"a range needs its 'highest', and a 'field' among {', '.join(numbers)}")
        return field, self._objects.number_at(element, "highest")

    def _stop(self, element: Any) -> Stop:
        if "object" in element.attrib:
            return self._objects.object_at(element, "object")
        coordinates = [self._expression(child) for child in element.iterfind("coordinates")]
        if len(coordinates) != 2:
            raise self._objects.error(element, "a stop needs an object, or two coordinates")
        return coordinates[0], coordinates[1]

    def _expression(self, element: Any) -> Expression:
        """The tree is what counts. If the text says otherwise, someone has edited that in vain."""
        hint = "to write or change a condition, state the test in a .scn file"
        try:
            expression: Expression = msgspec.json.decode(element.get("tree", ""), type=Expression)
            is_true_to_text = xml_text(describe(expression)) == element.get("text")
            is_true_to_text &= len(list(e.levels(expression))) <= e.NESTING_LIMIT
        except (msgspec.DecodeError, ValueError, RecursionError):
            is_true_to_text = False
        if not is_true_to_text:
            raise self._objects.error(element, "the condition is not as situate wrote it", hint)
        for name in e.free_objects(expression):
            if name not in self._objects.taken:
                raise self._objects.error(
                    element, f"the condition names '{name}', which is no object of this test", hint
                )
        for part in e.walk(expression):
            term = self._unknown_term(part)
            if term is not None:
                raise self._objects.error(element, f"the condition names '{term}', which the model does not have", hint)
        return expression

    def _unknown_term(self, node: Expression) -> str | None:
        """The file may be older than the model, and a condition on a term that has gone would be quietly false."""
        metamodel = self._metamodel
        match node:
            case e.IsA(type=name) if name != ROOT and name not in metamodel.classes:
                return name
            case e.Exists(fragment) | e.Count(fragment):
                types = (variable.type for variable in fragment.variables)
                return next((name for name in types if name != ROOT and name not in metamodel.classes), None)
            case e.Read(attribute=name) | e.Has(attribute=name) if name in e.MOTION_ATTRIBUTES or name.startswith(
                e.COMMAND
            ):
                return None
            case e.Read(attribute=name) | e.Has(attribute=name) if (
                name not in self._objects.written or name in metamodel.references
            ):
                return name
            case e.Linked(name) if name not in metamodel.references:
                return name
            case e.Occurs(name) if name not in self._specification.signals:
                return name
        return None
