"""Reads an Eclipse `.ecore` file as the triples of an ontology that says the same.

pyecore is not used for this: it follows references to other hosts, and compiles a file's operations.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from situate.base.diagnostic import InputError, suggest
from situate.base.observations import is_file, real_path
from situate.base.references import referenced
from situate.base.xml import place_of, read_xml
from situate.ontology.terms import CORE, THING, Data, Triple, shortened

XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
XMI = "{http://www.omg.org/XMI}"
DOCUMENTATION = "http://www.eclipse.org/emf/2002/GenModel"

_PRIMITIVES = {"boolean": "false", "byte": "0", "short": "0", "int": "0", "long": "0", "float": "0", "double": "0"}
_DATATYPES = {
    **{name: name for name in (*_PRIMITIVES, "string", "decimal")},
    "integer": "int",
    "biginteger": "integer",
    "bigdecimal": "decimal",
    "real": "double",
    "date": "dateTime",
}
_ECLIPSE = (
    "http://www.eclipse.org/",
    "platform:/plugin/org.eclipse.",
    "../../org.eclipse.",
    "../../plugin/org.eclipse.",
)


def ecore_triples(path: Path, root: Any) -> list[Triple]:
    return _EcoreReader(path, root).triples


def type_name(element: Any) -> str:
    return str(element.get(f"{XSI}type") or element.get(f"{XMI}type") or "").rpartition(":")[2]


def _details(element: Any, source: str) -> list[str]:
    """The values in the element's annotations of this source."""
    values = []
    for annotation in element.iterfind("eAnnotations"):
        if annotation.get("source") == source:
            values += [detail.get("value", "") for detail in annotation.iterfind("details")]
    return values


def _group_of(feature: Any) -> str:
    """A name has one meaning in a scenario, so references that share one and have no rules are one property."""
    has_rules = feature.get("eOpposite") or feature.get("containment") == "true"
    if type_name(feature) == "EReference" and not has_rules and not _details(feature, f"{CORE}#iri"):
        return str(feature.get("name"))
    return _iri(feature)


def _iri(element: Any) -> str:
    """The one that it came from, if situate wrote it, and else the one by which EMF knows it."""
    if stated := _details(element, f"{CORE}#iri"):
        return shortened(stated[0])
    parent, name = element.getparent(), quote(element.get("name", ""))
    if element.tag == "eStructuralFeatures":
        return f"{_iri(parent)}/{name}"
    return f"{_namespace(parent)}#//{name}"


def _class_iri(target: Any) -> str:
    """Eclipse's own classes, such as EObject, come as bare names. Any object is of those."""
    return THING if isinstance(target, str) else _iri(target)


def _is_declared(element: Any, tag: str) -> bool:
    """Whether it is a classifier within a package, or a feature within such a classifier."""
    parent = element.getparent()
    return element.tag == tag and parent is not None and (tag == "eClassifiers" or _is_declared(parent, "eClassifiers"))


def _namespace(package: Any) -> str:
    return str(package.get("nsURI") or f"urn:ecore:{quote(package.get('name', ''))}")


class _EcoreReader:
    def __init__(self, path: Path, root: Any) -> None:
        self._path = path
        self._roots = {real_path(path): root}  # of this file, and of those that it refers to
        self._named: dict[Any, dict[str, Any]] = {}  # the children of each element, by name or id
        self.triples: list[Triple] = []
        self._blanks = 0
        package = next(root.iterfind("{*}EPackage"), None) if root.tag == f"{XMI}XMI" else root
        if package is None or not package.tag.endswith("EPackage"):
            raise InputError.at(path, "the file holds no EPackage")
        self._header = _namespace(package)
        self._add(self._header, {"rdf:type": "owl:Ontology"})
        self._left_out(self._header, package)
        groups: dict[str, list[Any]] = defaultdict(list)
        for classifier in root.iter("eClassifiers"):
            if _namespace(classifier.getparent()) != CORE:
                self._classifier(classifier)
                for feature in classifier.iterfind("eStructuralFeatures"):
                    groups[_group_of(feature)].append(feature)
        for features in groups.values():
            self._feature(features)

    def _add(self, subject: str | None, edges: dict[str, str | Data | None]) -> str:
        """Adds the edges that have a value. Without a subject, it makes a blank node."""
        if subject is None:
            self._blanks += 1
            subject = f"_:{self._blanks}"
        self.triples += [(subject, predicate, value) for predicate, value in edges.items() if value is not None]
        return subject

    def _joined(self, operator: str, members: Sequence[str | Data]) -> str:
        rest = "rdf:nil"
        for member in reversed(members):
            rest = self._add(None, {"rdf:first": member, "rdf:rest": rest})
        return self._add(None, {operator: rest})

    def _declare(self, element: Any, type: str) -> str:
        iri = self._add(_iri(element), {"rdf:type": type})
        for predicate, source in (("rdfs:comment", DOCUMENTATION), ("rdfs:label", f"{CORE}#label")):
            self.triples += [(iri, predicate, Data(text)) for text in _details(element, source)[:1]]
        self._left_out(iri, element)
        return self._add(iri, {"situate:name": Data(element.get("name", ""))})

    def _left_out(self, iri: str, element: Any) -> None:
        """Notes the element's operations and conditions, so that the account lists them."""
        names = [f"operation {operation.get('name')}" for operation in element.iterfind("eOperations")]
        for annotation in element.iterfind("eAnnotations"):
            source = annotation.get("source", "")
            if "/OCL" in source or source in (f"{CORE}#constraints", f"{CORE}#definition"):
                names += [f"condition {detail.get('key')}" for detail in annotation.iterfind("details")]
        subject = f"{iri}#" if iri == self._header else iri
        self.triples += [(subject, "situate:code", Data(name)) for name in names]

    def _classifier(self, element: Any) -> None:
        if type_name(element) == "EEnum":
            values = self._joined("owl:oneOf", [Data(value) for value in self._literals(element)])
            self._add(self._declare(element, "rdfs:Datatype"), {"owl:equivalentClass": values})
        elif type_name(element) == "EClass" and _iri(element) != THING:
            iri = self._declare(element, "owl:Class")
            for merged in _details(element, f"{CORE}#iri")[1:]:  # the first is `iri` itself
                self._add(iri, {"owl:equivalentClass": shortened(merged)})
            if "true" in (element.get("abstract"), element.get("interface")):
                self._add(iri, {"situate:abstract": Data(True, "xsd:boolean")})
            for parent in self._targets(element, "eSuperTypes", "eGenericSuperTypes"):
                self._add(iri, {"rdfs:subClassOf": _class_iri(parent)})

    @staticmethod
    def _literals(enumeration: Any) -> list[str]:
        return [literal.get("literal") or literal.get("name", "") for literal in enumeration.iterfind("eLiterals")]

    def _feature(self, features: list[Any]) -> None:
        """One property for the features of one group."""
        first = features[0]
        is_reference = type_name(first) == "EReference"
        iri = self._declare(first, "owl:ObjectProperty" if is_reference else "owl:DatatypeProperty")
        types = [next(self._targets(feature, "eType", "eGenericType"), "") for feature in features]
        ranges = [_class_iri(type) if is_reference else self._datatype(type) for type in types]
        is_single = [self._bound(feature, "upperBound", 1) == 1 for feature in features]
        domains = []
        for feature, range, single in zip(features, ranges, is_single, strict=True):
            # Where the features differ, each owner keeps its own range and multiplicity as restrictions.
            parts = [_iri(feature.getparent())]
            if len(set(ranges)) > 1:
                parts.append(self._restriction(iri, "owl:allValuesFrom", range))
            if single and not all(is_single):
                parts.append(self._restriction(iri, "owl:maxCardinality", Data(1)))
            domains.append(self._joined("owl:intersectionOf", parts))
            self._multiplicity(iri, feature)
        self._add(iri, {"rdfs:domain": self._joined("owl:unionOf", domains)})
        self._add(iri, {"rdfs:range": self._joined("owl:unionOf", ranges)})
        if all(is_single):
            self._add(iri, {"rdf:type": "owl:FunctionalProperty"})
        if all(feature.get("containment") == "true" for feature in features):
            self._add(iri, {"rdf:type": "owl:InverseFunctionalProperty"})
            self._add(iri, {"rdf:type": "owl:AsymmetricProperty"})
        for opposite in self._targets(first, "eOpposite"):
            if not isinstance(opposite, str):
                self._add(iri, {"owl:inverseOf": _iri(opposite)})
        # Eclipse leaves a default value out of an instance's file, so reading one needs it.
        if not is_reference and all(is_single) and first.get("unsettable") != "true":
            default = first.get("defaultValueLiteral", self._default(types[0]))
            self._add(iri, {"situate:default": None if default is None else Data(default)})

    def _multiplicity(self, iri: str, feature: Any) -> None:
        owner = _iri(feature.getparent())
        least = self._bound(feature, "lowerBound", 0)
        most = self._bound(feature, "upperBound", 1)
        if least >= 1:
            self._add(owner, {"rdfs:subClassOf": self._restriction(iri, "owl:minCardinality", Data(least))})
        if most >= 2:  # 1 is said otherwise, and -1 is no bound
            self._add(owner, {"rdfs:subClassOf": self._restriction(iri, "owl:maxCardinality", Data(most))})

    def _restriction(self, property: str, key: str, value: str | Data) -> str:
        return self._add(None, {"owl:onProperty": property, key: value})

    def _bound(self, feature: Any, key: str, default: int) -> int:
        try:
            return int(feature.get(key, default))
        except ValueError as error:
            raise InputError.at(place_of(self._path, feature.sourceline), f"the {key} is no whole number") from error

    @staticmethod
    def _java_name(type: Any) -> str:
        """`int` for EInt and for a datatype of that instance class; `intobject` for its nullable kin."""
        if isinstance(type, str):
            return (type[1:] if type[:2].isupper() else type).lower()
        name = str(type.get("instanceClassName") or type.get("instanceTypeName") or type.get("name"))
        last = name.rpartition(".")[2].lower()
        return f"{last}object" if "." in name else last

    def _datatype(self, type: Any) -> str:
        if not isinstance(type, str) and type_name(type) == "EEnum":
            return _iri(type)
        return f"xsd:{_DATATYPES.get(self._java_name(type).removesuffix('object'), 'string')}"

    def _default(self, type: Any) -> str | None:
        if not isinstance(type, str) and type_name(type) == "EEnum":
            return next(iter(self._literals(type)), None)
        return _PRIMITIVES.get(self._java_name(type))

    def _targets(self, element: Any, key: str, generic: str = "none") -> Iterator[Any]:
        """The elements that a feature refers to, or their bare names where they are Eclipse's own."""
        texts = [element.get(key, ""), *(child.get("href", "") for child in element.iterfind(key))]
        texts += [child.get("eClassifier", "") for child in element.iterfind(generic)]
        for word in " ".join(texts).split():
            if word.startswith(_ECLIPSE) and "#" in word:
                yield word.rpartition("/")[2]
            elif "#" in word or ":" not in word:  # else it is the type that precedes an address
                target = self._resolved(word, element)
                if not _is_declared(target, "eStructuralFeatures" if key == "eOpposite" else "eClassifiers"):
                    what = "reference" if key == "eOpposite" else "class or datatype"
                    raise InputError.at(place_of(self._path, element.sourceline), f"'{word}' refers to no {what}")
                yield target

    def _resolved(self, address: str, user: Any) -> Any:
        """The element at an address such as `other.ecore#//Class/feature`, `#/1/Class` or an id."""
        file, _, fragment = address.rpartition("#")
        current = root = self._root(file, user)
        steps = fragment.split("/")
        if len(steps) > 1 and root.tag == f"{XMI}XMI":  # the first step picks one of the file's packages
            number = int(steps[1]) if steps[1].isdecimal() else 0
            current = root[number] if number < len(root) else root
        for step in map(unquote, steps[2:] if len(steps) > 1 else steps):
            if current not in self._named:
                self._named[current] = {one.get(f"{XMI}id"): one for one in root.iter()} if current is root else {}
                self._named[current] |= {child.get("name"): child for child in current}
            if step not in self._named[current]:
                hint = suggest(step, filter(None, self._named[current]))
                raise InputError.at(place_of(self._path, user.sourceline), f"'{address}' refers to nothing", hint)
            current = self._named[current][step]
        return current

    def _root(self, file: str, user: Any) -> Any:
        if file in ("", self._header):
            return self._roots[real_path(self._path)]
        for name in (unquote(file), unquote(file.rpartition("/")[2])):
            if is_file(referenced(self._path.parent, name)):
                path = real_path(referenced(self._path.parent, name))
                if path not in self._roots:
                    self._roots[path] = read_xml(path)
                    self._add(self._header, {"owl:imports": f"file:{quote(name)}"})
                return self._roots[path]
        hint = f"put it beside {self._path.name}, and refer to it by its file name"
        raise InputError.at(place_of(self._path, user.sourceline), f"cannot find the package '{file}'", hint)
