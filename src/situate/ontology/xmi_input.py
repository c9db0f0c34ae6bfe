"""Reads an XMI file, from Eclipse or from situate, as a test made by hand.

Eclipse leaves out what equals its default, and refers to objects by id, by path or by an ID attribute. So all objects
are found and named first, and their values, links and events are read afterwards.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
from lxml import etree

from situate.base.diagnostic import InputError, suggest
from situate.model import expression as e
from situate.model.context import AbstractTest, ContextLink, ContextObject
from situate.model.event import Appear, Change, Delay, Disappear, Drop, Event, Link, Move, Send, Unlink
from situate.model.expression import BUILT_IN_ATTRIBUTES, Argument, Expression, Value
from situate.model.metamodel import ROOT, Attribute, Parameter, Reference
from situate.model.specification import Specification
from situate.model.wording import describe
from situate.ontology.datatypes import value_for
from situate.ontology.ecore import feature_names, xml_text
from situate.ontology.ecore_input import XMI, XSI, type_name
from situate.ontology.files import place_of, read_xml
from situate.ontology.names import UsedNames
from situate.ontology.owl_xml import XML
from situate.ontology.terms import CORE, Data, local_name
from situate.ontology.xmi_types import XmiTypes

FEATURES = {
    ("Move", "until"): "destination",
    ("Argument", "value"): "expression",
    **{(kind, "name"): "message" for kind in ("Send", "Drop", "Delay")},
}
"""Where the core vocabulary and the model have different words for a field."""

_CONTEXT = f"{{{CORE}}}Context"
_EVENTS = {kind.__name__: kind for kind in (Appear, Disappear, Move, Change, Link, Unlink, Send, Drop, Delay)}


def read_xmi(specification: Specification, path: Path) -> AbstractTest:
    """The file's root is a core `Context`, or objects of the metamodel's own classes, which may contain others."""
    return _XmiReader(specification, path).test()


def _unqualify_features(root: Any) -> None:
    """EMF finds a feature by its name alone, also where a prefix or a default namespace qualifies it."""
    etree.strip_elements(root, f"{XMI}*")  # such as xmi:Extension, which belongs to other tools
    for element in root.iter():
        if element is not root:
            element.tag = etree.QName(element).localname
        for key in element.keys():  # noqa: SIM118 (a copy, as the attributes change)
            if key.startswith("{") and not key.startswith((XMI, XSI, XML)):
                element.set(etree.QName(key).localname, element.attrib.pop(key))


class _XmiReader:
    def __init__(self, specification: Specification, path: Path) -> None:
        self._specification = specification
        self._path = path
        self._metamodel = metamodel = specification.metamodel
        root = read_xml(path)
        self._roots = [one for one in root if not one.tag.startswith(XMI)] if root.tag == f"{XMI}XMI" else [root]
        for one in self._roots:
            _unqualify_features(one)
        self._ids: dict[str, Any] = {}
        for key in ("objectId", f"{XMI}id"):  # where one text is both, the xmi:id counts
            self._ids |= {one.get(key): one for one in root.iter() if one.get(key)}
        self._type_names = XmiTypes(metamodel, path, root)
        self._written = feature_names(metamodel)
        self._features: dict[str, dict[str, Attribute | Reference]] = {}  # by class
        self._children: dict[tuple[Any, str], list[Any]] = {}  # by element and tag
        self._types: dict[Any, str] = {}  # the class of each element that is an object
        self._names: dict[Any, str] = {}  # and its id in the test
        self._taken = UsedNames(metamodel.individuals)
        self._earlier: dict[Any, int] = {}  # the events that are read already, with their indices
        self._spatial: list[Expression] = []

    def test(self) -> AbstractTest:
        context = next((root for root in self._roots if root.tag == _CONTEXT), None)
        for root in self._roots:
            if root.tag == _CONTEXT:
                for element in root.iterfind("objects"):
                    self._find_objects(element, self._class_of(element, ROOT))
            else:
                self._find_objects(root, self._type_names.class_named(self._type_names.of_root(root), root))
        self._name_objects()
        objects = tuple(ContextObject(self._names[one], type, self._values(one)) for one, type in self._types.items())
        links = tuple(dict.fromkeys(chain.from_iterable(map(self._links, self._types))))
        name = self._path.name  # the suite gives it its id
        test = AbstractTest(
            id=name,
            names=(name,),
            why=f"Written by hand as {name}.",
            objects=objects,
            links=links,
            spatial=tuple(self._spatial),
        )
        if context is None:
            return test
        self._check_keys(context, ["testId", "until", "subject", "objects", "events", "spatial"])
        return msgspec.structs.replace(
            test,
            spatial=(*test.spatial, *map(self._expression, context.iterfind("spatial"))),
            events=tuple(map(self._event, context.iterfind("events"))),
            subject=self._object(context, "subject") if "subject" in context.attrib else None,
            until=self._number(context, "until") if "until" in context.attrib else None,
        )

    def _error(self, element: Any, message: str, hint: str = "") -> InputError:
        return InputError.at(place_of(self._path, element.sourceline), message, hint)

    def _check_keys(self, element: Any, known: Iterable[str]) -> None:
        for key in (*element.keys(), *(child.tag for child in element)):
            if key[0] != "{" and key not in known:
                kind = self._types.get(element) or type_name(element) or element.tag.rpartition("}")[2]
                raise self._error(element, f"{kind} has no feature '{key}'", suggest(key, known))

    def _features_of(self, type: str) -> dict[str, Attribute | Reference]:
        """By the names that situate's Ecore gives them, and by those of an Ecore file that they came from."""
        if type not in self._features:
            metamodel = self._metamodel
            own: list[Attribute | Reference] = [Attribute(name=name, type="real") for name in BUILT_IN_ATTRIBUTES]
            own += metamodel.attributes_of(type).values()
            own += [one for one in metamodel.references.values() if metamodel.is_a(type, *one.domain)]
            found = {self._written[one.name]: one for one in own}
            for feature in own:  # one that came from an Ecore file also goes by its name there
                found |= {local_name(iri): feature for iri in feature.iris if "#//" in iri}
            self._features[type] = found
        return self._features[type]

    def _class_of(self, element: Any, declared: str) -> str:
        """`declared` is the type of the feature that holds the element."""
        stated = self._type_names.stated(element)
        return self._type_names.class_named(stated, element) if stated else declared

    def _find_objects(self, element: Any, type: str) -> None:
        if type == ROOT or self._metamodel.classes[type].abstract:
            hint = f"give it an xsi:type, such as {', '.join(self._metamodel.concrete(type)[:5])}"
            raise self._error(element, f"no object can have the abstract class '{type}'", hint)
        self._types[element] = type
        features = self._features_of(type)
        self._check_keys(element, {"objectId", *features})
        for child in element:
            feature = features.get(child.tag)
            if isinstance(feature, Reference) and not {"href", f"{XMI}idref", f"{XSI}nil"} & set(child.keys()):
                declared = feature.range[0] if len(feature.range) == 1 else ROOT
                self._find_objects(child, self._class_of(child, declared))

    def _name_objects(self) -> None:
        counts = Counter[str]()
        for element in self._types:
            if name := element.get("objectId"):
                if self._ids[name] is not element:
                    raise self._error(element, f"two objects have the id '{name}'")
                self._names[element] = name
                self._taken.claim(name)
        for element, type in self._types.items():
            if element not in self._names:
                counts[type] += 1
                self._names[element] = self._taken.claim(f"{type[0].lower()}{type[1:]}{counts[type]}")

    def _values(self, element: Any) -> dict[str, Value]:
        features = self._features_of(self._types[element])
        values = {}
        given = list(element.items())
        given += [(child.tag, child.text or "") for child in element if f"{XSI}nil" not in child.attrib]
        for key, text in given:
            attribute = features.get(key)
            if isinstance(attribute, Attribute):
                if attribute.name in values:
                    raise self._error(element, f"'{key}' has several values, but an attribute holds one")
                values[attribute.name] = self._value(element, attribute, text)
        is_placed = "x" in values or "y" in values  # Eclipse leaves out a 0, but so it does a pose that nobody set
        unset = BUILT_IN_ATTRIBUTES.keys() - ({"x", "y", "heading"} if is_placed else set())
        for attribute in features.values():
            if isinstance(attribute, Attribute) and attribute.default is not None and attribute.name not in unset:
                values.setdefault(attribute.name, attribute.default)
        self._spatial += self._specification.fixing(self._names[element], self._types[element], values)
        return {name: values[name] for name in sorted(values) if name not in BUILT_IN_ATTRIBUTES}

    def _value(self, element: Any, attribute: Attribute, text: str) -> Value:
        enumerations = self._metamodel.enumerations
        value = value_for(Data(text), attribute, enumerations)
        if value is None:
            hint = suggest(text, enumerations[attribute.enumeration].values) if attribute.enumeration else ""
            kind = attribute.enumeration or attribute.type
            raise self._error(element, f"'{text}' is outside the range of '{attribute.name}' ({kind})", hint)
        return value

    def _links(self, element: Any) -> list[ContextLink]:
        links = []
        for key, reference in self._features_of(self._types[element]).items():
            if not isinstance(reference, Reference):
                continue
            addresses = self._addresses(element, key)
            targets = []
            if len(element):  # most have no children, and a search for each reference is slow
                for child in element.iterfind(key):
                    if child in self._types:
                        targets.append(child)
                    addresses += filter(None, [child.get("href"), child.get(f"{XMI}idref")])
            targets += [self._resolved(element, address) for address in addresses]
            if reference.functional and len(set(targets)) > 1:
                raise self._error(element, f"'{key}' leads to at most one object")
            links += [self._link(element, element, reference, target) for target in targets]
        return links

    def _addresses(self, element: Any, key: str) -> list[str]:
        """EMF may write a target's class before its address, as in `farm:Field #//@fields.1`."""
        words = element.get(key, "").split()
        addresses = []
        for word, following in zip_longest(words, words[1:], fillvalue=""):
            is_class = ":" in word and "#" not in word and "#" in following
            if not is_class:
                addresses.append(word)
        return addresses

    def _link(self, place: Any, source: Any, reference: Reference, target: Any) -> ContextLink:
        for end, union in ((source, reference.domain), (target, reference.range)):
            if end not in self._types or not self._metamodel.is_a(self._types[end], *union):
                ends = f"from {' or '.join(reference.domain)} to {' or '.join(reference.range)}"
                raise self._error(
                    place, f"'{reference.name}' leads {ends}, and cannot join {self._types.get(end, end.tag)}"
                )
        return ContextLink(self._names[source], reference.name, self._names[target])

    def _resolved(self, user: Any, address: str) -> Any:
        file, _, fragment = address.rpartition("#")
        if file and unquote(file) != self._path.name:
            raise self._error(user, f"'{address}' is in another file", "a test's objects must all be in one file")
        found: list[Any] = []
        if fragment in self._ids:
            found = [self._ids[fragment]]
        elif path := re.fullmatch(r"/(\d{0,9})((?:/@[^/.]+(?:\.\d{1,9})?)*)", fragment):
            found = self._at_path(int(path[1] or 0), path[2])
        else:  # by the attribute that the class has as its ID
            found = list(self._by_value.get(fragment, ()))
        if len(found) != 1:
            raise self._error(user, f"'{address}' refers to {'several objects' if found else 'nothing'}")
        return found[0]

    def _at_path(self, root: int, steps: str) -> list[Any]:
        """The element that steps such as `/@fields.1/@crop` lead to from that root, if there is one."""
        if root >= len(self._roots):
            return []
        element = self._roots[root]
        for tag, digits in re.findall(r"@([^/.]+)\.?(\d*)", steps):
            if (element, tag) not in self._children:
                self._children[element, tag] = [child for child in element if child.tag == tag]
            children = self._children[element, tag]
            index = int(digits or 0)
            if index >= len(children):
                return []
            element = children[index]
        return [element]

    @cached_property
    def _by_value(self) -> dict[str, dict[Any, None]]:
        """The objects that have each text as the value of an attribute."""
        found: dict[str, dict[Any, None]] = defaultdict(dict)
        for element, type in self._types.items():
            for key, text in element.items():
                if isinstance(self._features_of(type).get(key), Attribute):
                    found[text][element] = None
        return found

    def _object(self, element: Any, key: str) -> str:
        target = self._resolved(element, element.get(key))
        if target not in self._names:
            raise self._error(element, f"'{key}' must refer to an object")
        return self._names[target]

    def _number(self, element: Any, key: str) -> float:
        return float(self._value(element, Attribute(name=key, type="real", minimum=0), element.get(key)))

    def _event(self, element: Any) -> Event:
        namespace, name = self._type_names.stated(element) or (None, "")
        kind = _EVENTS.get(name)
        if kind is None:
            raise self._error(element, f"there is no event '{name}'", suggest(name, _EVENTS))
        if namespace not in (CORE, None):
            raise self._error(element, f"there is no event '{name}' in '{namespace}'", f"events are in '{CORE}'")
        event: Event = self._part(element, kind)
        self._earlier[element] = len(self._earlier)
        if isinstance(event, Change):
            features = self._features_of(self._types[self._resolved(element, element.get("object"))])
            attributes = {one.name: one for one in features.values() if isinstance(one, Attribute)}
            if event.attribute not in attributes:
                hint = suggest(event.attribute, attributes)
                raise self._error(element, f"the object has no attribute '{event.attribute}'", hint)
            return msgspec.structs.replace(
                event, value=self._value(element, attributes[event.attribute], str(event.value))
            )
        if isinstance(event, Link | Unlink):
            reference = self._metamodel.references.get(event.relation)
            if reference is None:
                hint = suggest(event.relation, self._metamodel.references)
                raise self._error(element, f"there is no reference '{event.relation}'", hint)
            source, target = (self._resolved(element, element.get(key)) for key in ("source", "target"))
            self._link(element, source, reference, target)
        if isinstance(event, Send | Drop | Delay):
            self._check_message(element, event)
        return event

    def _check_message(self, element: Any, event: Send | Drop | Delay) -> None:
        messages = {name: one for name, one in self._specification.signals.items() if one.kind == "message"}
        if event.name not in messages:
            raise self._error(element, f"there is no message '{event.name}'", suggest(event.name, messages))
        if isinstance(event, Send):
            parameters = {one.name: one for one in messages[event.name].parameters}
            if sorted(one.parameter for one in event.arguments) != sorted(parameters):
                raise self._error(element, f"'{event.name}' takes the arguments ({', '.join(parameters)}), each once")
            for child, argument in zip(element.iterfind("arguments"), event.arguments, strict=True):
                self._check_argument(child, argument, parameters[argument.parameter])

    def _check_argument(self, element: Any, argument: Argument, parameter: Parameter) -> None:
        if parameter.is_object:
            given = argument.object and self._types[self._resolved(element, element.get("object"))]
            if not (given and self._metamodel.is_a(given, parameter.type)):
                raise self._error(element, f"'{parameter.name}' needs an object of class {parameter.type}")
        elif argument.value is None:
            raise self._error(element, f"'{parameter.name}' needs a value", "state the test in a .scn file")

    def _part(self, element: Any, kind: Any) -> Any:
        """An event or an argument, from the features that stand for its fields."""
        fields = {
            FEATURES.get((kind.__name__, field.name), field.name): field for field in msgspec.structs.fields(kind)
        }
        self._check_keys(element, fields)
        given: dict[str, object] = {}
        for key, field in fields.items():
            children = element.findall(key)
            if key == "arguments":
                given[field.name] = tuple(self._part(child, Argument) for child in children)
            elif key == "destination":
                given[field.name] = tuple(map(self._expression, children))
            elif key in ("when", "expression"):
                given[field.name] = self._expression(children[0]) if children else None
            elif key not in element.attrib:
                if field.required:
                    raise self._error(element, f"{kind.__name__} needs its '{key}'")
            elif key == "after":
                other = self._resolved(element, element.get(key))
                if other not in self._earlier:
                    raise self._error(element, "'after' must refer to an event that is listed earlier")
                given[key] = self._earlier[other]
            elif key == "maybe":
                given[key] = self._value(element, Attribute(name=key, type="boolean"), element.get(key))
            elif key in ("object", "source", "target", "sender", "receiver"):
                given[key] = self._object(element, key)
            elif "float" in str(field.type) and key != "value":  # a value's type is its attribute's, which comes later
                given[field.name] = self._number(element, key)
            else:
                given[field.name] = element.get(key)
        return kind(**given)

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
            raise self._error(element, "the condition is not as situate wrote it", hint)
        for name in e.free_objects(expression):
            if name not in self._taken:
                raise self._error(element, f"the condition names '{name}', which is no object of this test", hint)
        for part in e.walk(expression):
            term = self._unknown_term(part)
            if term is not None:
                raise self._error(element, f"the condition names '{term}', which the model does not have", hint)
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
            case e.Read(attribute=name) | e.Has(attribute=name) if (
                name not in self._written or name in metamodel.references
            ):
                return name
            case e.Linked(name) if name not in metamodel.references:
                return name
            case e.Occurs(name) if name not in self._specification.signals:
                return name
        return None
