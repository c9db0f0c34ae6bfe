"""Builds a metamodel as an Ecore package that Eclipse accepts, with the core vocabulary as its subpackage."""

import re
from collections.abc import Iterable
from importlib.resources import files
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pyecore import ecore
from pyecore.resources import URI, ResourceSet
from pyecore.resources.xmi import XMIOptions, XMIResource

from situate.base.garbage import without_garbage_collection
from situate.base.xml import xml_text
from situate.model.expression import BUILT_IN_ATTRIBUTES
from situate.model.metamodel import ROOT, Attribute, Element, Enumeration, Metamodel, Reference, Signal
from situate.model.wording import describe
from situate.ontology.ecore_input import DOCUMENTATION
from situate.ontology.names import common_ancestor, identifier
from situate.ontology.terms import CORE, THING, expanded

CORE_FOLDER = Path(str(files("situate.metamodels")))
CORE_NAME = "situate"

_TYPES = {"boolean": ecore.EBoolean, "integer": ecore.ELong, "real": ecore.EDouble, "string": ecore.EString}
# pyecore keeps features and literals as Python attributes, beside its own. XML has a use for the last two.
_RESERVED = {*object.__dir__(ecore.EClass("Probe")()), "_instances", "mro", "href", "xmlns"}
_RESERVED_LITERALS = set(object.__dir__(ecore.EEnum("Probe")))


@without_garbage_collection()
def write_ecore(metamodel: Metamodel) -> bytes:
    return saved(Package(metamodel).root)


def saved(root: Any, *, defaults: bool = False) -> bytes:
    """As XMI. pyecore writes only to an address, so it is given one whose stream is in memory."""
    content = BytesIO()
    address = URI("memory")
    address.create_outstream = lambda: content
    resource = XMIResource(address)
    resource.append(root)
    resource.save(options={XMIOptions.SERIALIZE_DEFAULT_VALUES: defaults})
    return content.getvalue()


def ecore_names(names: Iterable[str], taken: Iterable[str] = (), reserved: Iterable[str] = ()) -> dict[str, str]:
    """EMF tells names apart neither by case nor by underscores, so some get a number."""

    def as_emf_sees(name: str) -> str:
        return name.replace("_", "").upper()

    used = set(map(as_emf_sees, taken))
    banned = set(reserved)
    found = {}
    for name in dict.fromkeys(names):
        free = stem = identifier(name)
        number = 1
        while as_emf_sees(free) in used or free in banned or re.fullmatch("__.*__", free):
            number += 1
            free = f"{stem}_{number}"
        used.add(as_emf_sees(free))
        found[name] = free
    return found


def namespace_of(metamodel: Metamodel) -> str:
    """The `nsURI` of its package, by which XMI files name its classes."""
    return quote(metamodel.iri, ":/?&=%@+,;~#") or "urn:situate:model"


def class_names(metamodel: Metamodel) -> dict[str, str]:
    return ecore_names([ROOT, *metamodel.classes, *metamodel.enumerations, *metamodel.signals], reserved=[CORE_NAME])


def feature_names(metamodel: Metamodel) -> dict[str, str]:
    names = [attribute.name for attribute in metamodel.attributes] + list(metamodel.references)
    inherited = list(BUILT_IN_ATTRIBUTES)  # from the core's Object
    if metamodel.iri != CORE:
        inherited.append("objectId")
    own = ecore_names((name for name in names if name not in BUILT_IN_ATTRIBUTES), inherited, _RESERVED)
    return {name: name for name in BUILT_IN_ATTRIBUTES} | own


class Package:
    """`classes` and `literals` are by the metamodel's names; `core` holds the core vocabulary's classes."""

    def __init__(self, metamodel: Metamodel) -> None:
        self._metamodel = metamodel
        self._is_core = metamodel.iri == CORE
        self._names = class_names(metamodel)
        self.features = feature_names(metamodel)
        name = CORE_NAME if self._is_core else metamodel.name
        # The file itself has a use for these prefixes.
        prefix = name if self._is_core or not re.match("(?i)xml|(xmi|xsi|situate|ecore)$", name) else f"_{name}"
        self.root = ecore.EPackage(name, namespace_of(metamodel), prefix)
        self.core: dict[str, Any] = {}
        self.classes: dict[str, Any] = {}
        self.literals: dict[str, dict[str, Any]] = {}
        if not self._is_core:
            self._add_core()
        self._enumerations = {name: self._enumeration(element) for name, element in metamodel.enumerations.items()}
        for name in sorted(metamodel.classes, key=lambda name: len(metamodel.ancestors(name))):  # parents first
            self._add_class(name)
        for attribute in metamodel.attributes:
            self._add_attribute(attribute)
        self._add_references()
        classes = (self.classes[name] for name in (ROOT, *metamodel.classes) if name in self.classes)
        self.root.eClassifiers.extend(
            [*classes, *self._enumerations.values(), *map(self._signal, metamodel.signals.values())]
        )
        if metamodel.constraints:  # not multiplicities, or EMF would reject the tests that break them on purpose
            _annotate(self.root, f"{CORE}#constraints", {c.name: describe(c.condition) for c in metamodel.constraints})

    def _add_core(self) -> None:
        core = ResourceSet().get_resource(URI(str(CORE_FOLDER / "core.ecore"))).contents[0]
        core.eResource.remove(core)
        self.root.eSubpackages.append(core)
        self.core = {classifier.name: classifier for classifier in core.eClassifiers}
        self.classes[ROOT] = ecore.EClass(ROOT, superclass=self.core["Object"])
        _describe(self.classes[ROOT], Element(name=ROOT, iris=(expanded(THING),)))

    def _add_class(self, name: str) -> None:
        element = self._metamodel.classes[name]
        parents = tuple(self.classes[parent] for parent in element.parents or (ROOT,) if parent in self.classes)
        self.classes[name] = built = ecore.EClass(self._names[name], superclass=parents, abstract=element.abstract)
        _describe(built, element)
        if definition := element.definition:
            text = f"{definition.variable}: {definition.base}; {describe(definition.condition)}"
            _annotate(built, f"{CORE}#definition", {"fragment": text})

    def _enumeration(self, element: Enumeration) -> Any:
        built = _describe(ecore.EEnum(self._names[element.name]), element)
        literals = self.literals[element.name] = {}
        for number, (value, name) in enumerate(ecore_names(element.values, reserved=_RESERVED_LITERALS).items()):
            literals[value] = ecore.EEnumLiteral(name, value=number)
            if name != value:
                literals[value].literal = xml_text(value)
            built.eLiterals.append(literals[value])
        built.to_string = lambda literal: literal.name if literal.literal is None else literal.literal
        return built

    def _owners(self, domain: tuple[str, ...]) -> tuple[str, ...]:
        """Each class of a union gets a feature of its own, unless some class would then inherit it twice."""
        if len(domain) <= 1:
            return domain
        below = list(chain.from_iterable(map(self._metamodel.descendants, domain)))
        return domain if len(below) == len(set(below)) else (common_ancestor(self._metamodel, domain),)

    def _add_attribute(self, attribute: Attribute) -> None:
        if attribute.name in BUILT_IN_ATTRIBUTES and not self._is_core:
            _describe(self.core["Object"].findEStructuralFeature(attribute.name), attribute)
            return
        type = self._enumerations[attribute.enumeration] if attribute.enumeration else _TYPES[attribute.type]
        for owner in self._owners(attribute.domain):
            built = ecore.EAttribute(self.features[attribute.name], type, unsettable=True)  # no value is not 0
            self.classes[owner].eStructuralFeatures.append(_describe(built, attribute))

    def _add_references(self) -> None:
        references = self._metamodel.references
        built = {}
        for name, reference in references.items():
            type = self.classes[common_ancestor(self._metamodel, reference.range)]
            for owner in self._owners(reference.domain):
                is_containment = self._is_core and reference.inverse_functional
                built[name] = ecore.EReference(
                    self.features[name], type, is_containment, upper=1 if reference.functional else -1
                )
                self.classes[owner].eStructuralFeatures.append(_describe(built[name], reference))
        for name, reference in references.items():
            if reference.inverses and _can_be_opposites(reference, references[reference.inverses[0]]):
                built[name].eOpposite = built[name].eOpposite_ = built[reference.inverses[0]]

    def _signal(self, signal: Signal) -> Any:
        built = _describe(ecore.EClass(self._names[signal.name], superclass=self.core[signal.kind.title()]), signal)
        names = ecore_names((parameter.name for parameter in signal.parameters), reserved=_RESERVED)
        for parameter in signal.parameters:
            if parameter.is_object:
                feature = ecore.EReference(names[parameter.name], self.classes[parameter.type])
            else:
                type = self._enumerations[parameter.enumeration] if parameter.enumeration else _TYPES[parameter.type]
                feature = ecore.EAttribute(names[parameter.name], type, unsettable=True)
            if parameter.unit:
                _annotate(feature, f"{CORE}#unit", {"unit": parameter.unit})
            built.eStructuralFeatures.append(_describe(feature, Element(name=parameter.name, iris=parameter.iris)))
        return built


def _can_be_opposites(one: Reference, other: Reference) -> bool:
    """Whether EMF allows two inverses to be opposites."""
    return (
        (one.inverses, other.inverses) == ((other.name,), (one.name,))
        and (one.domain, one.range) == (other.range, other.domain)
        and len(one.domain) == len(one.range) == 1
    )


def _annotate(target: Any, source: str, details: dict[str, str]) -> None:
    annotation = ecore.EAnnotation(source)
    annotation.details = {key: xml_text(value) for key, value in details.items()}
    target.eAnnotations.append(annotation)


def _describe(target: Any, element: Element) -> Any:
    for iri in element.iris:
        _annotate(target, f"{CORE}#iri", {"iri": iri})
    if element.label:
        _annotate(target, f"{CORE}#label", {"label": element.label})
    if element.comment:
        _annotate(target, DOCUMENTATION, {"documentation": element.comment})
    return target


if __name__ == "__main__":  # writes core.ecore anew, after a change to core.ttl
    from situate.ontology.loader import load_ontology

    (CORE_FOLDER / "core.ecore").write_bytes(write_ecore(load_ontology(CORE_FOLDER / "core.ttl").metamodel))
