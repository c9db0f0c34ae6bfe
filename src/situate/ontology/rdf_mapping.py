"""Turns an ontology's constructs into triples, by the W3C's "OWL 2 Mapping to RDF Graphs" and SWRL's RDF syntax.

Each construct is either written as triples or refused with its line, so none is passed over. The exception is an
annotation of an axiom or of the ontology, which states nothing about the world. The cost is linear.
"""

from collections.abc import Iterable
from itertools import pairwise

from situate.base.diagnostic import nearest
from situate.ontology.constructs import Construct, NotValidError, Part, check_depth
from situate.ontology.terms import Data, Triple, is_standard

Node = str | Data

_SHAPES = {
    "entity": {
        "Class": "name",
        "Datatype": "name",
        "ObjectProperty": "name",
        "DataProperty": "name",
        "AnnotationProperty": "name",
        "NamedIndividual": "name",
    },
    "class": {
        "Class": "name",
        "ObjectIntersectionOf": "class*",
        "ObjectUnionOf": "class*",
        "ObjectComplementOf": "class",
        "ObjectOneOf": "individual*",
        "ObjectSomeValuesFrom": "object_property class",
        "ObjectAllValuesFrom": "object_property class",
        "ObjectHasValue": "object_property individual",
        "ObjectHasSelf": "object_property",
        "ObjectMinCardinality": "number object_property class?",
        "ObjectMaxCardinality": "number object_property class?",
        "ObjectExactCardinality": "number object_property class?",
        "DataSomeValuesFrom": "data_property data_property* data_range",
        "DataAllValuesFrom": "data_property data_property* data_range",
        "DataHasValue": "data_property literal",
        "DataMinCardinality": "number data_property data_range?",
        "DataMaxCardinality": "number data_property data_range?",
        "DataExactCardinality": "number data_property data_range?",
    },
    "data_range": {
        "Datatype": "name",
        "DataIntersectionOf": "data_range*",
        "DataUnionOf": "data_range*",
        "DataComplementOf": "data_range",
        "DataOneOf": "literal*",
        "DatatypeRestriction": "data_range value*",
    },
    "object_property": {"ObjectProperty": "name", "ObjectInverseOf": "object_property"},
    "data_property": {"DataProperty": "name"},
    "annotation_property": {"AnnotationProperty": "name"},
    "property": {"ObjectProperty": "name", "ObjectInverseOf": "object_property", "DataProperty": "name"},
    "chain": {"ObjectPropertyChain": "object_property*"},
    "individual": {"NamedIndividual": "name"},
    "argument": {"NamedIndividual": "name", "Variable": "name"},
    "body": {"Body": "atom*"},
    "head": {"Head": "atom*"},
    "atom": {
        "ClassAtom": "class argument",
        "DataRangeAtom": "data_range argument",
        "ObjectPropertyAtom": "object_property argument argument",
        "DataPropertyAtom": "data_property argument argument",
        "BuiltInAtom": "name argument*",
        "SameIndividualAtom": "argument argument",
        "DifferentIndividualsAtom": "argument argument",
    },
    "axiom": {
        "Import": "name",
        "Declaration": "entity",
        "SubClassOf": "class class",
        "EquivalentClasses": "class*",
        "DisjointClasses": "class*",
        "DisjointUnion": "class class*",
        "SubObjectPropertyOf": "object_property object_property",
        "EquivalentObjectProperties": "object_property*",
        "DisjointObjectProperties": "object_property*",
        "InverseObjectProperties": "object_property object_property",
        "ObjectPropertyDomain": "object_property class",
        "ObjectPropertyRange": "object_property class",
        "FunctionalObjectProperty": "object_property",
        "InverseFunctionalObjectProperty": "object_property",
        "ReflexiveObjectProperty": "object_property",
        "IrreflexiveObjectProperty": "object_property",
        "SymmetricObjectProperty": "object_property",
        "AsymmetricObjectProperty": "object_property",
        "TransitiveObjectProperty": "object_property",
        "SubDataPropertyOf": "data_property data_property",
        "EquivalentDataProperties": "data_property*",
        "DisjointDataProperties": "data_property*",
        "DataPropertyDomain": "data_property class",
        "DataPropertyRange": "data_property data_range",
        "FunctionalDataProperty": "data_property",
        "DatatypeDefinition": "data_range data_range",
        "HasKey": "class property*",
        "SameIndividual": "individual*",
        "DifferentIndividuals": "individual*",
        "ClassAssertion": "class individual",
        "ObjectPropertyAssertion": "object_property individual individual",
        "NegativeObjectPropertyAssertion": "object_property individual individual",
        "DataPropertyAssertion": "data_property individual literal",
        "NegativeDataPropertyAssertion": "data_property individual literal",
        "AnnotationAssertion": "annotation_property individual value",
        "SubAnnotationPropertyOf": "annotation_property annotation_property",
        "AnnotationPropertyDomain": "annotation_property name",
        "AnnotationPropertyRange": "annotation_property name",
        "DLSafeRule": "body head",
    },
}
"""For each sort of part, the constructs that are of it, and the sorts of their own parts. `*` is any number."""

_LITERAL_SORTS = ("literal", "number", "value", "argument")
_UNNAMED_SORTS = ("literal", "number", "axiom", "entity", "body", "head", "atom")

_DECLARATIONS = {
    "Class": "owl:Class",
    "Datatype": "rdfs:Datatype",
    "ObjectProperty": "owl:ObjectProperty",
    "DataProperty": "owl:DatatypeProperty",
    "AnnotationProperty": "owl:AnnotationProperty",
    "NamedIndividual": "owl:NamedIndividual",
    "Variable": "swrl:Variable",
}
_PROPERTY_TYPES = {
    "object_property": "owl:ObjectProperty",
    "data_property": "owl:DatatypeProperty",
    "annotation_property": "owl:AnnotationProperty",
}
_PREDICATES = {
    "SubClassOf": "rdfs:subClassOf",
    "EquivalentClasses": "owl:equivalentClass",
    "DatatypeDefinition": "owl:equivalentClass",
    "InverseObjectProperties": "owl:inverseOf",
    "SameIndividual": "owl:sameAs",
    **dict.fromkeys(["SubObjectPropertyOf", "SubDataPropertyOf", "SubAnnotationPropertyOf"], "rdfs:subPropertyOf"),
    **dict.fromkeys(["EquivalentObjectProperties", "EquivalentDataProperties"], "owl:equivalentProperty"),
    **dict.fromkeys(["ObjectPropertyDomain", "DataPropertyDomain", "AnnotationPropertyDomain"], "rdfs:domain"),
    **dict.fromkeys(["ObjectPropertyRange", "DataPropertyRange", "AnnotationPropertyRange"], "rdfs:range"),
}
"""Of the axioms that join each of their parts to the next."""

_GROUPS = {
    "DisjointClasses": "owl:AllDisjointClasses",
    "DisjointObjectProperties": "owl:AllDisjointProperties",
    "DisjointDataProperties": "owl:AllDisjointProperties",
    "DifferentIndividuals": "owl:AllDifferent",
}
_LISTS = {"IntersectionOf": "owl:intersectionOf", "UnionOf": "owl:unionOf", "OneOf": "owl:oneOf"}
_FILLERS = {"SomeValuesFrom": "owl:someValuesFrom", "AllValuesFrom": "owl:allValuesFrom", "HasValue": "owl:hasValue"}
_CARDINALITIES = {
    "MinCardinality": ("owl:minCardinality", "owl:minQualifiedCardinality"),
    "MaxCardinality": ("owl:maxCardinality", "owl:maxQualifiedCardinality"),
    "ExactCardinality": ("owl:cardinality", "owl:qualifiedCardinality"),
}
_ATOMS = {
    "ClassAtom": ("swrl:ClassAtom", "swrl:classPredicate", "swrl:argument1"),
    "DataRangeAtom": ("swrl:DataRangeAtom", "swrl:dataRange", "swrl:argument1"),
    "ObjectPropertyAtom": ("swrl:IndividualPropertyAtom", "swrl:propertyPredicate", "swrl:argument1", "swrl:argument2"),
    "DataPropertyAtom": ("swrl:DatavaluedPropertyAtom", "swrl:propertyPredicate", "swrl:argument1", "swrl:argument2"),
    "SameIndividualAtom": ("swrl:SameIndividualAtom", "swrl:argument1", "swrl:argument2"),
    "DifferentIndividualsAtom": ("swrl:DifferentIndividualsAtom", "swrl:argument1", "swrl:argument2"),
}
"""The type of each atom, and the keys of its parts."""


def triples_of(ontology: Construct, *, declare_properties: bool) -> list[Triple]:
    """With `declare_properties`, a property that the file does not declare gets the type that its use shows."""
    writer = _TripleWriter(ontology)
    if declare_properties:
        writer.declare_properties()
    return writer.triples


def _is_a(part: Part, kind: str) -> bool:
    return isinstance(part, Construct) and part.kind == kind


def _fits(part: Node, sort: str) -> bool:
    return sort in _LITERAL_SORTS if isinstance(part, Data) else sort not in _UNNAMED_SORTS


def _sorts(construct: Construct, shape: str, count: int) -> list[str]:
    """The sort of each of `count` parts."""
    words = shape.split()
    # A shape has at most one word with `*` or `?`, which takes the parts that the others leave.
    spare = count - sum(word[-1] not in "*?" for word in words)
    sorts: list[str] = []
    for word in words:
        times = {"*": spare, "?": min(spare, 1)}.get(word[-1], 1)
        sorts += [word.rstrip("*?")] * times
    if len(sorts) != count:
        wanted = ", ".join(words).replace("_", " ").replace("*", " ...").replace("?", " (optional)")
        raise NotValidError(f"{construct.kind} takes ({wanted}), but has {count} parts", construct.line)
    return sorts


def _misplaced(part: Part, sort: str, owner: Construct) -> NotValidError:
    if isinstance(part, Construct):
        found = part.kind
    elif isinstance(part, Data):
        found = "a literal"
    else:
        found = f"<{part}>"
    message = f"{owner.kind} needs its {sort.replace('_', ' ')} here, and not {found}"
    if isinstance(part, Construct) and (meant := nearest(part.kind, _SHAPES.get(sort, ()))):
        message += f"; did you mean '{meant}'?"
    return NotValidError(message, part.line if isinstance(part, Construct) else owner.line)


class _TripleWriter:
    def __init__(self, ontology: Construct) -> None:
        self.triples: list[Triple] = []
        self._blanks = 0
        self._declared: set[str] = set()
        self._used: dict[tuple[str, str], None] = {}  # properties, with the types that their uses show
        self._inverses: dict[str, str] = {}  # the blank node of each inverse, with its property
        names = [part for part in ontology.parts[:2] if isinstance(part, str)]
        self._header = names[0] if names else self._blank({})
        self._add(self._header, "rdf:type", "owl:Ontology")
        for version in names[1:]:
            self._add(self._header, "owl:versionIRI", version)
        for part in ontology.parts[len(names) :]:
            if not _is_a(part, "Annotation"):
                self._axiom(part, ontology)

    def declare_properties(self) -> None:
        for iri, type in self._used:
            if iri not in self._declared and not is_standard(iri):
                self._add(iri, "rdf:type", type)

    def _add(self, subject: Node, predicate: Node, value: Node) -> None:
        assert isinstance(subject, str) and isinstance(predicate, str)  # the shapes allow no literal there
        self.triples.append((subject, predicate, value))

    def _blank(self, edges: dict[str, Node]) -> str:
        self._blanks += 1
        node = f"_:{self._blanks}"
        for predicate, value in edges.items():
            self._add(node, predicate, value)
        return node

    def _list(self, members: Iterable[Node]) -> str:
        rest = "rdf:nil"
        for member in reversed(list(members)):
            rest = self._blank({"rdf:first": member, "rdf:rest": rest})
        return rest

    def _nodes(self, construct: Construct, shape: str, depth: int) -> list[Node]:
        """Checks the construct's parts, and writes them."""
        parts = [part for part in construct.parts if not _is_a(part, "Annotation")]
        sorts = _sorts(construct, shape, len(parts))
        return [self._node(part, sort, construct, depth) for part, sort in zip(parts, sorts, strict=True)]

    def _node(self, part: Part, sort: str, owner: Construct, depth: int) -> Node:
        if isinstance(part, Construct) and part.kind in _SHAPES.get(sort, ()):
            nodes = self._nodes(part, _SHAPES[sort][part.kind], depth + 1)
            if part.kind not in _DECLARATIONS:
                check_depth(depth, part.line)
                return self._expression(part, nodes)
            node = nodes[0]
            if sort == "entity" or part.kind == "Variable":
                self._add(node, "rdf:type", _DECLARATIONS[part.kind])
                self._declared.add(str(node))
        elif not isinstance(part, Construct) and _fits(part, sort):
            node = part
        else:
            raise _misplaced(part, sort, owner)
        if sort in _PROPERTY_TYPES:
            self._used[str(node), _PROPERTY_TYPES[sort]] = None
        return node

    def _axiom(self, axiom: Part, ontology: Construct) -> None:
        if not isinstance(axiom, Construct) or axiom.kind not in _SHAPES["axiom"]:
            raise _misplaced(axiom, "axiom", ontology)
        kind = axiom.kind
        if kind == "SubObjectPropertyOf" and any(_is_a(part, "ObjectPropertyChain") for part in axiom.parts[:-1]):
            chain, whole = self._nodes(axiom, "chain object_property", 1)
            self._add(whole, "owl:propertyChainAxiom", chain)
            return
        nodes = self._nodes(axiom, _SHAPES["axiom"][kind], 1)
        if kind in _PREDICATES:
            for left, right in pairwise(nodes):
                self._add(left, _PREDICATES[kind], right)
            if kind == "DatatypeDefinition":
                self._add(nodes[0], "rdf:type", "rdfs:Datatype")
        elif kind in _GROUPS:
            self._blank({"rdf:type": _GROUPS[kind], "owl:members": self._list(nodes)})
        elif kind.endswith("Property"):  # FunctionalObjectProperty is a type owl:FunctionalProperty, and so on
            trait = kind.removesuffix("ObjectProperty").removesuffix("DataProperty")
            self._add(nodes[0], "rdf:type", f"owl:{trait}Property")
        elif kind.endswith("PropertyAssertion") or kind == "AnnotationAssertion":
            self._assertion(kind, *nodes)
        elif kind == "ClassAssertion":
            self._add(nodes[1], "rdf:type", nodes[0])
        elif kind == "DisjointUnion":
            self._add(nodes[0], "owl:disjointUnionOf", self._list(nodes[1:]))
        elif kind == "HasKey":
            self._add(nodes[0], "owl:hasKey", self._list(nodes[1:]))
        elif kind == "DLSafeRule":
            self._blank({"rdf:type": "swrl:Imp", "swrl:body": nodes[0], "swrl:head": nodes[1]})
        elif kind == "Import":
            self._add(self._header, "owl:imports", nodes[0])
        else:
            assert kind == "Declaration"  # which its entity has written

    def _assertion(self, kind: str, property: Node, source: Node, target: Node) -> None:
        if kind.startswith("Negative"):
            edges = {
                "rdf:type": "owl:NegativePropertyAssertion",
                "owl:sourceIndividual": source,
                "owl:assertionProperty": property,
                "owl:targetValue" if isinstance(target, Data) else "owl:targetIndividual": target,
            }
            self._blank(edges)
        elif property in self._inverses:
            self._add(target, self._inverses[str(property)], source)
        else:
            self._add(source, property, target)

    def _expression(self, construct: Construct, nodes: list[Node]) -> str:
        kind = construct.kind
        word = kind.removeprefix("Object").removeprefix("Data")
        is_data = kind.startswith("Data")
        if word in _LISTS:
            return self._blank(
                {"rdf:type": "rdfs:Datatype" if is_data else "owl:Class", _LISTS[word]: self._list(nodes)}
            )
        if word in _FILLERS or word in _CARDINALITIES or word == "HasSelf":
            return self._blank({"rdf:type": "owl:Restriction", **self._restriction(word, is_data, nodes)})
        if kind in _ATOMS:
            type, *keys = _ATOMS[kind]
            return self._blank({"rdf:type": type, **dict(zip(keys, nodes, strict=True))})
        match kind:
            case "ObjectComplementOf":
                return self._blank({"rdf:type": "owl:Class", "owl:complementOf": nodes[0]})
            case "DataComplementOf":
                return self._blank({"rdf:type": "rdfs:Datatype", "owl:datatypeComplementOf": nodes[0]})
            case "DatatypeRestriction":
                facets = self._facets(construct, nodes[1:])
                return self._blank(
                    {"rdf:type": "rdfs:Datatype", "owl:onDatatype": nodes[0], "owl:withRestrictions": facets}
                )
            case "ObjectInverseOf":
                return self._inverse(str(nodes[0]))
            case "BuiltInAtom":
                arguments = self._list(nodes[1:])
                return self._blank(
                    {"rdf:type": "swrl:BuiltinAtom", "swrl:builtin": nodes[0], "swrl:arguments": arguments}
                )
        assert kind in ("ObjectPropertyChain", "Body", "Head")
        return self._list(nodes)

    def _inverse(self, property: str) -> str:
        if property in self._inverses:
            return self._inverses[property]  # the inverse of an inverse
        node = self._blank({"owl:inverseOf": property})
        self._inverses[node] = property
        return node

    def _restriction(self, word: str, is_data: bool, nodes: list[Node]) -> dict[str, Node]:
        if word == "HasSelf":
            return {"owl:onProperty": nodes[0], "owl:hasSelf": Data(True, "xsd:boolean")}
        if word in _FILLERS:
            *properties, filler = nodes
            if len(properties) > 1:
                return {"owl:onProperties": self._list(properties), _FILLERS[word]: filler}
            return {"owl:onProperty": properties[0], _FILLERS[word]: filler}
        count, property, *fillers = nodes
        plain, qualified = _CARDINALITIES[word]
        if not fillers:
            return {"owl:onProperty": property, plain: count}
        return {
            "owl:onProperty": property,
            qualified: count,
            "owl:onDataRange" if is_data else "owl:onClass": fillers[0],
        }

    def _facets(self, restriction: Construct, nodes: list[Node]) -> str:
        facets, values = nodes[::2], nodes[1::2]
        is_paired = len(facets) == len(values) and all(isinstance(value, Data) for value in values)
        if not is_paired or any(isinstance(facet, Data) for facet in facets):
            raise NotValidError("each facet of a datatype needs one literal", restriction.line)
        return self._list(self._blank({str(facet): value}) for facet, value in zip(facets, values, strict=True))
