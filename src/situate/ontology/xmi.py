"""Writes abstract tests as XMI instances of a metamodel's Ecore package."""

from typing import Any

import msgspec
from lxml import etree
from msgspec.structs import asdict

from situate.model.context import AbstractTest
from situate.model.event import Event
from situate.model.expression import Argument, Expression, Value
from situate.model.metamodel import Attribute, Metamodel
from situate.model.wording import describe
from situate.ontology.ecore import CORE_NAME, Package, saved, xml_text
from situate.ontology.ecore_input import XSI
from situate.ontology.terms import CORE
from situate.ontology.xmi_input import FEATURES
from situate.ontology.xmi_types import METAMODEL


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

    def _part(self, part: Event | Argument, objects: dict[str, Any]) -> Any:
        """Each field goes to the core class's feature of that name, whose type says how."""
        kind = type(part).__name__
        built = self._package.core.get(kind, self._package.core["Drop"])()
        for field, value in asdict(part).items():
            if value is None or field == "after" or (field in ("at", "delay", "maybe") and not value):
                continue
            feature = built.eClass.findEStructuralFeature(FEATURES.get((kind, field), field))
            if feature is None:
                continue
            if isinstance(value, tuple):
                value = [self._item(item, objects) for item in value]
            elif feature.is_reference:
                value = self._expression(value) if feature.containment else objects[value]
            elif feature.eType.name == "EDouble":
                value = float(value)
            elif feature.eType.name != "EBoolean":
                value = xml_text(value) if isinstance(value, str) else msgspec.json.encode(value).decode()
            setattr(built, feature.name, value)
        return built

    def _item(self, item: Expression | Argument, objects: dict[str, Any]) -> Any:
        return self._part(item, objects) if isinstance(item, Argument) else self._expression(item)

    def _expression(self, expression: Expression) -> Any:
        tree = msgspec.json.encode(expression).decode()
        return self._package.core["Expression"](text=xml_text(describe(expression)), tree=xml_text(tree))
