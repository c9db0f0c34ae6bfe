"""Reads the objects of an XMI file, from Eclipse or from situate.

Eclipse leaves out what equals its default, and refers to objects by id, by path or by an ID attribute. So all objects
are found and named first, and their values and links are read afterwards.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lxml import etree

from situate.base.diagnostic import InputError, suggest
from situate.base.xml import place_of, read_xml
from situate.model.context import Context, ContextLink, ContextObject
from situate.model.expression import BUILT_IN_ATTRIBUTES, Expression, Value
from situate.model.metamodel import ROOT, Attribute, Reference
from situate.model.specification import Specification
from situate.ontology.datatypes import value_for
from situate.ontology.ecore import feature_names
from situate.ontology.ecore_input import XMI, XSI, type_name
from situate.ontology.names import UsedNames
from situate.ontology.owl_xml import XML
from situate.ontology.terms import CORE, Data, local_name
from situate.ontology.xmi_types import XmiTypes

_CONTEXT = f"{{{CORE}}}Context"


def _unqualify_features(root: Any) -> None:
    """EMF finds a feature by its name alone, also where a prefix or a default namespace qualifies it."""
    etree.strip_elements(root, f"{XMI}*")  # such as xmi:Extension, which belongs to other tools
    for element in root.iter():
        if element is not root:
            element.tag = etree.QName(element).localname
        for key in element.keys():  # noqa: SIM118 (a copy, as the attributes change)
            if key.startswith("{") and not key.startswith((XMI, XSI, XML)):
                element.set(etree.QName(key).localname, element.attrib.pop(key))


class XmiObjects:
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
        self.type_names = XmiTypes(metamodel, path, root)
        self.written = feature_names(metamodel)
        self._features: dict[str, dict[str, Attribute | Reference]] = {}  # by class
        self._children: dict[tuple[Any, str], list[Any]] = {}  # by element and tag
        self.types: dict[Any, str] = {}  # the class of each element that is an object
        self._names: dict[Any, str] = {}  # and its id in the test
        self.taken = UsedNames(metamodel.individuals)
        self._spatial: list[Expression] = []
        self.context = next((root for root in self._roots if root.tag == _CONTEXT), None)

    def read(self) -> Context:
        for root in self._roots:
            if root.tag == _CONTEXT:
                for element in root.iterfind("objects"):
                    self._find_objects(element, self._class_of(element, ROOT))
            else:
                self._find_objects(root, self.type_names.class_named(self.type_names.of_root(root), root))
        self._name_objects()
        objects = tuple(ContextObject(self._names[one], type, self._values(one)) for one, type in self.types.items())
        links = tuple(dict.fromkeys(chain.from_iterable(map(self._links, self.types))))
        return Context(objects=objects, links=links, spatial=tuple(self._spatial))

    def error(self, element: Any, message: str, hint: str = "") -> InputError:
        return InputError.at(place_of(self._path, element.sourceline), message, hint)

    def check_keys(self, element: Any, known: Iterable[str]) -> None:
        for key in (*element.keys(), *(child.tag for child in element)):
            if key[0] != "{" and key not in known:
                kind = self.types.get(element) or type_name(element) or element.tag.rpartition("}")[2]
                raise self.error(element, f"{kind} has no feature '{key}'", suggest(key, known))

    def features_of(self, type: str) -> dict[str, Attribute | Reference]:
        """By the names that situate's Ecore gives them, and by those of an Ecore file that they came from."""
        if type not in self._features:
            metamodel = self._metamodel
            own: list[Attribute | Reference] = [Attribute(name=name, type="real") for name in BUILT_IN_ATTRIBUTES]
            own += metamodel.attributes_of(type).values()
            own += [one for one in metamodel.references.values() if metamodel.is_a(type, *one.domain)]
            found = {self.written[one.name]: one for one in own}
            for feature in own:  # one that came from an Ecore file also goes by its name there
                found |= {local_name(iri): feature for iri in feature.iris if "#//" in iri}
            self._features[type] = found
        return self._features[type]

    def _class_of(self, element: Any, declared: str) -> str:
        """`declared` is the type of the feature that holds the element."""
        stated = self.type_names.stated(element)
        return self.type_names.class_named(stated, element) if stated else declared

    def _find_objects(self, element: Any, type: str) -> None:
        if type == ROOT or self._metamodel.classes[type].abstract:
            hint = f"give it an xsi:type, such as {', '.join(self._metamodel.concrete(type)[:5])}"
            raise self.error(element, f"no object can have the abstract class '{type}'", hint)
        self.types[element] = type
        features = self.features_of(type)
        self.check_keys(element, {"objectId", *features})
        for child in element:
            feature = features.get(child.tag)
            if isinstance(feature, Reference) and not {"href", f"{XMI}idref", f"{XSI}nil"} & set(child.keys()):
                declared = feature.range[0] if len(feature.range) == 1 else ROOT
                self._find_objects(child, self._class_of(child, declared))

    def _name_objects(self) -> None:
        counts = Counter[str]()
        for element in self.types:
            if name := element.get("objectId"):
                if self._ids[name] is not element:
                    raise self.error(element, f"two objects have the id '{name}'")
                self._names[element] = name
                self.taken.claim(name)
        for element, type in self.types.items():
            if element not in self._names:
                counts[type] += 1
                self._names[element] = self.taken.claim(f"{type[0].lower()}{type[1:]}{counts[type]}")

    def _values(self, element: Any) -> dict[str, Value]:
        features = self.features_of(self.types[element])
        values = {}
        given = list(element.items())
        given += [(child.tag, child.text or "") for child in element if f"{XSI}nil" not in child.attrib]
        for key, text in given:
            attribute = features.get(key)
            if isinstance(attribute, Attribute):
                if attribute.name in values:
                    raise self.error(element, f"'{key}' has several values, but an attribute holds one")
                values[attribute.name] = self.read_value(element, attribute, text)
        is_placed = "x" in values or "y" in values  # Eclipse leaves out a 0, but so it does a pose that nobody set
        unset = BUILT_IN_ATTRIBUTES.keys() - ({"x", "y", "heading"} if is_placed else set())
        for attribute in features.values():
            if isinstance(attribute, Attribute) and attribute.default is not None and attribute.name not in unset:
                values.setdefault(attribute.name, attribute.default)
        self._spatial += self._specification.fixing(self._names[element], self.types[element], values)
        return {name: values[name] for name in sorted(values) if name not in BUILT_IN_ATTRIBUTES}

    def read_value(self, element: Any, attribute: Attribute, text: str) -> Value:
        enumerations = self._metamodel.enumerations
        value = value_for(Data(text), attribute, enumerations)
        if value is None:
            hint = suggest(text, enumerations[attribute.enumeration].values) if attribute.enumeration else ""
            kind = attribute.enumeration or attribute.type
            raise self.error(element, f"'{text}' is outside the range of '{attribute.name}' ({kind})", hint)
        return value

    def _links(self, element: Any) -> list[ContextLink]:
        links = []
        for key, reference in self.features_of(self.types[element]).items():
            if not isinstance(reference, Reference):
                continue
            addresses = self._addresses(element, key)
            targets = []
            if len(element):  # most have no children, and a search for each reference is slow
                for child in element.iterfind(key):
                    if child in self.types:
                        targets.append(child)
                    addresses += filter(None, [child.get("href"), child.get(f"{XMI}idref")])
            targets += [self.resolved(element, address) for address in addresses]
            if reference.functional and len(set(targets)) > 1:
                raise self.error(element, f"'{key}' leads to at most one object")
            links += [self.check_link(element, element, reference, target) for target in targets]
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

    def check_link(self, place: Any, source: Any, reference: Reference, target: Any) -> ContextLink:
        for end, union in ((source, reference.domain), (target, reference.range)):
            if end not in self.types or not self._metamodel.is_a(self.types[end], *union):
                ends = f"from {' or '.join(reference.domain)} to {' or '.join(reference.range)}"
                raise self.error(
                    place, f"'{reference.name}' leads {ends}, and cannot join {self.types.get(end, end.tag)}"
                )
        return ContextLink(self._names[source], reference.name, self._names[target])

    def resolved(self, user: Any, address: str) -> Any:
        file, _, fragment = address.rpartition("#")
        if file and unquote(file) != self._path.name:
            raise self.error(user, f"'{address}' is in another file", "a test's objects must all be in one file")
        found: list[Any] = []
        if fragment in self._ids:
            found = [self._ids[fragment]]
        elif path := re.fullmatch(r"/(\d{0,9})((?:/@[^/.]+(?:\.\d{1,9})?)*)", fragment):
            found = self._at_path(int(path[1] or 0), path[2])
        else:  # by the attribute that the class has as its ID
            found = list(self._by_value.get(fragment, ()))
        if len(found) != 1:
            raise self.error(user, f"'{address}' refers to {'several objects' if found else 'nothing'}")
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
        for element, type in self.types.items():
            for key, text in element.items():
                if isinstance(self.features_of(type).get(key), Attribute):
                    found[text][element] = None
        return found

    def object_at(self, element: Any, key: str) -> str:
        target = self.resolved(element, element.get(key))
        if target not in self._names:
            raise self.error(element, f"'{key}' must refer to an object")
        return self._names[target]

    def number_at(self, element: Any, key: str) -> float:
        return float(self.read_value(element, Attribute(name=key, type="real", minimum=0), element.get(key)))
