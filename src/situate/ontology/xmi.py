"""Writes abstract tests as XMI instances of a metamodel's Ecore package."""

from functools import cache
from typing import Any

import msgspec
from lxml import etree
from msgspec.structs import fields

from situate.base.xml import xml_text
from situate.model.context import AbstractTest
from situate.model.event import Event, Stop
from situate.model.expression import Argument, Expression, Node, Value
from situate.model.metamodel import Attribute, Metamodel
from situate.model.roles import Assignment, Driver
from situate.model.wording import describe
from situate.ontology.ecore import CORE_NAME, Package, saved
from situate.ontology.ecore_input import XSI
from situate.ontology.terms import CORE
from situate.ontology.xmi_input import feature_for
from situate.ontology.xmi_types import METAMODEL

_fields_of = cache(fields)
"""msgspec resolves a class's annotations anew at each call."""


class XmiWriter:
    def __init__(self, metamodel: Metamodel) -> None:
        self._metamodel = metamodel
        self._package = Package(metamodel)
        self._attributes: dict[str, dict[str, Attribute]] = {}

    def write(self, test: AbstractTest) -> bytes:
        package = self._package
        context = package.core["Context"](testId=test.id)
        objects = {item.id: self._object(item.id, item.type, item.values) for item in test.objects}
        context.objects.extend(objects.values())
        self._link(test, objects)
        if test.subject is not None:
            context.subject = objects[test.subject]
        if test.until is not None:
            context.until = float(test.until)
        events = [self._part(event, objects) for event in test.events]
        for built, event in zip(events, test.events, strict=True):
            if event.after is not None:
                built.after = events[event.after]
        context.events.extend(events)
        context.drivers.extend([self._part(driver, objects) for driver in test.drivers])
        context.assignments.extend([self._part(assignment, objects) for assignment in test.assignments])
        context.expect.extend([package.core["Expectation"](requirement=xml_text(name)) for name in test.expect])
        context.spatial.extend([self._expression(condition) for condition in test.spatial])

        root = etree.fromstring(saved(context, defaults=True))
        root.set(f"{XSI}schemaLocation", f"{package.root.nsURI} {METAMODEL} {CORE} {METAMODEL}#//{CORE_NAME}")
        return bytes(etree.tostring(root, xml_declaration=True, encoding="UTF-8")) + b"\n"

    def _object(self, id: str, type: str, values: dict[str, Value]) -> Any:
        if type not in self._attributes:
            self._attributes[type] = self._metamodel.attributes_of(type)
        built = self._package.classes[type](objectId=xml_text(id))
        for name, value in values.items():
            attribute = self._attributes[type].get(name) or Attribute(name=name, type="real")
            if attribute.enumeration:
                value = self._package.literals[attribute.enumeration][str(value)]
            elif isinstance(value, str):
                value = xml_text(value)
            else:
                value = {"real": float, "integer": int}.get(attribute.type, bool)(value)
            setattr(built, self._package.features[name], value)
        return built

    def _link(self, test: AbstractTest, objects: dict[str, Any]) -> None:
        """A link that is no reference of its ends' classes has no place in the file."""
        metamodel = self._metamodel
        types = {item.id: item.type for item in test.objects}
        for link in test.links:
            reference = metamodel.references.get(link.relation)
            if (
                reference
                and metamodel.is_a(types[link.source], *reference.domain)
                and metamodel.is_a(types[link.target], *reference.range)
            ):
                source, name = objects[link.source], self._package.features[link.relation]
                if reference.functional:
                    setattr(source, name, objects[link.target])
                else:
                    getattr(source, name).append(objects[link.target])

    def _part(self, part: Event | Argument | Driver | Assignment, objects: dict[str, Any]) -> Any:
        """Each field goes to the core class's feature for it, whose type says how."""
        built = self._package.core[type(part).__name__]()
        for field in _fields_of(type(part)):
            value = getattr(part, field.name)
            if value == field.default or field.name == "after":
                continue
            feature = built.eClass.findEStructuralFeature(feature_for(field.name, isinstance(value, Node)))
            if isinstance(value, tuple):
                value = [self._item(feature.name, item, objects) for item in value]
            elif feature.is_reference:
                value = self._expression(value) if feature.containment else objects[value]
            elif feature.eType.name == "EDouble":
                value = float(value)
            elif feature.eType.name != "EBoolean":
                value = xml_text(value) if isinstance(value, str) else msgspec.json.encode(value).decode()
            setattr(built, feature.name, value)
        return built

    def _item(self, feature: str, item: Any, objects: dict[str, Any]) -> Any:
        match feature:
            case "arguments":
                return self._part(item, objects)
            case "ranges":
                field, highest = item
                return self._package.core["Range"](field=field, highest=float(highest))
            case "stops":
                return self._stop(item, objects)
        return self._expression(item)

    def _stop(self, stop: Stop, objects: dict[str, Any]) -> Any:
        built = self._package.core["Stop"]()
        if isinstance(stop, str):
            built.object = objects[stop]
        else:
            built.coordinates.extend([self._expression(coordinate) for coordinate in stop])
        return built

    def _expression(self, expression: Expression) -> Any:
        tree = msgspec.json.encode(expression).decode()
        return self._package.core["Expression"](text=xml_text(describe(expression)), tree=xml_text(tree))
