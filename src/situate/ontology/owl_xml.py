"""Reads OWL/XML, whose elements have the names and the order of functional syntax."""

from typing import Any

from situate.ontology.constructs import Construct, Iris, NotValidError, Part, anonymous
from situate.ontology.terms import PREFIXES, Data, literal

OWL = "{" + PREFIXES["owl:"] + "}"
XML = "{http://www.w3.org/XML/1998/namespace}"


def read_owl_xml(root: Any, base: str) -> Construct:
    iris = Iris(root.get(f"{XML}base") or root.get("ontologyIRI") or base)
    for prefix in root.iterfind(f"{OWL}Prefix"):
        iris.prefixes[_attribute(prefix, "name").removesuffix(":") + ":"] = _attribute(prefix, "IRI")
    names = [iris.whole(root.get(key)) for key in ("ontologyIRI", "versionIRI") if root.get(key)]
    contents = [_part(child, iris) for child in root if child.tag != f"{OWL}Prefix"]
    return Construct("Ontology", (*names, *contents), root.sourceline)


def _part(element: Any, iris: Iris) -> Part:
    kind, line = element.tag.removeprefix(OWL), element.sourceline
    match kind:
        case "Literal":
            return _literal(element, iris)
        case "IRI":
            return iris.whole(_text(element))
        case "AbbreviatedIRI":
            return iris.prefixed(_text(element).strip(), line)
        case "Import":
            return Construct(kind, (iris.whole(_text(element)),), line)
        case "AnonymousIndividual":
            return anonymous(_attribute(element, "nodeID"))
    parts: list[Part] = []
    if "IRI" in element.attrib:
        parts.append(iris.whole(element.get("IRI")))
    if "abbreviatedIRI" in element.attrib:
        parts.append(iris.prefixed(element.get("abbreviatedIRI"), line))
    if "cardinality" in element.attrib:
        parts.append(literal(element.get("cardinality"), "xsd:nonNegativeInteger"))
    for child in element:
        if child.tag == f"{OWL}FacetRestriction":
            parts.append(iris.whole(_attribute(child, "facet")))
            parts += [_part(value, iris) for value in child]
        else:
            parts.append(_part(child, iris))
    return Construct(kind, tuple(parts), line)


def _literal(element: Any, iris: Iris) -> Data:
    stated = element.get("datatypeIRI")
    datatype = iris.whole(stated) if stated else ""
    if datatype == "rdf:PlainLiteral":  # here its language is an attribute, and not the end of the text
        datatype = ""
    return literal(_text(element), datatype, element.get(f"{XML}lang", ""))


def _text(element: Any) -> str:
    return "".join(element.itertext())


def _attribute(element: Any, key: str) -> str:
    if key not in element.attrib:
        raise NotValidError(f"{element.tag.removeprefix(OWL)} needs its '{key}'", element.sourceline)
    return str(element.get(key))
