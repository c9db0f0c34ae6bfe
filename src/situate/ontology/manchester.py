"""Reads Manchester syntax, by turning its frames into the axioms that they stand for.

The syntax writes `p some X` for object and data properties alike. Which is meant follows from the file's frames and
from the look of X. Where neither tells, as for a property of an import, it is taken as an object property: the two
have the same triples but for a few keys, which the reader of axioms takes either way.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from lark import Token, Tree

from situate.base.diagnostic import suggest
from situate.ontology.constructs import Construct, NotValidError, Part, check_depth
from situate.ontology.grammar import Node, declared_iris, iri_of, line_of, literal_of, parse, tokens_of, trees_of
from situate.ontology.terms import FACETS, VALUE_TYPES, Data, is_datatype, literal

_SECTIONS = {
    "Class": {
        "SubClassOf:": "SubClassOf",
        "SuperClassOf:": "SubClassOf",
        "EquivalentTo:": "EquivalentClasses",
        "DisjointWith:": "DisjointClasses",
        "DisjointUnionOf:": "DisjointUnion",
        "HasKey:": "HasKey",
    },
    "ObjectProperty": {
        "Domain:": "ObjectPropertyDomain",
        "Range:": "ObjectPropertyRange",
        "SubPropertyOf:": "SubObjectPropertyOf",
        "SuperPropertyOf:": "SubObjectPropertyOf",
        "SubPropertyChain:": "SubObjectPropertyOf",
        "EquivalentTo:": "EquivalentObjectProperties",
        "DisjointWith:": "DisjointObjectProperties",
        "InverseOf:": "InverseObjectProperties",
        "Characteristics:": "ObjectProperty",  # the end of the axiom's name
    },
    "DataProperty": {
        "Domain:": "DataPropertyDomain",
        "Range:": "DataPropertyRange",
        "SubPropertyOf:": "SubDataPropertyOf",
        "SuperPropertyOf:": "SubDataPropertyOf",
        "EquivalentTo:": "EquivalentDataProperties",
        "DisjointWith:": "DisjointDataProperties",
        "Characteristics:": "DataProperty",
    },
    "AnnotationProperty": {
        "Domain:": "AnnotationPropertyDomain",
        "Range:": "AnnotationPropertyRange",
        "SubPropertyOf:": "SubAnnotationPropertyOf",
        "SuperPropertyOf:": "SubAnnotationPropertyOf",
    },
    "Datatype": {"EquivalentTo:": "DatatypeDefinition"},
    "Individual": {
        "Types:": "ClassAssertion",
        "Facts:": "PropertyAssertion",
        "SameAs:": "SameIndividual",
        "DifferentFrom:": "DifferentIndividuals",
    },
}
"""The axiom that each section of each frame states."""

_SUBJECT_LAST = ("SuperClassOf:", "SuperPropertyOf:", "SubPropertyChain:", "Types:")
_GROUPS = {"EquivalentProperties": "EquivalentObjectProperties", "DisjointProperties": "DisjointObjectProperties"}
_QUANTIFIERS = {
    "some": "SomeValuesFrom",
    "only": "AllValuesFrom",
    "min": "MinCardinality",
    "max": "MaxCardinality",
    "exactly": "ExactCardinality",
}
_OPERATORS = {"expression": "UnionOf", "intersection": "IntersectionOf", "complement": "ComplementOf"}
_FACETS = {sign: facet for facet, sign in FACETS.items()} | {"langRange": "rdf:langRange"}
_BARE_DATATYPES = ("integer", "decimal", "float", "string")  # the syntax's own words for XSD's types
_NAMED_ATOMS = {"SameAs": "SameIndividualAtom", "DifferentFrom": "DifferentIndividualsAtom"}


def read_manchester(text: str, base: str) -> Construct:
    return _ManchesterReader(parse("owl_manchester", text), base).ontology()


def _items(tree: Tree[Token]) -> list[Node]:
    """What follows the keyword, without the annotations of axioms."""
    return [node for node in tree.children[1:] if isinstance(node, Token) or node.data != "annotations"]


class _ManchesterReader:
    def __init__(self, start: Tree[Token], base: str) -> None:
        self._start = start
        self._iris = declared_iris(start, base)
        self._frames: dict[str, set[str]] = defaultdict(set)  # the kinds of frame that each IRI has
        for frame in trees_of(start, "frame"):
            keyword, subject = frame.children[:2]
            if isinstance(subject, Token) and not (keyword == "Datatype:" and subject in _BARE_DATATYPES):
                self._frames[iri_of(subject, self._iris)].add(str(keyword).removesuffix(":"))

    def ontology(self) -> Construct:
        start = self._start
        (header,) = trees_of(start, "header")
        parts: list[Part] = [iri_of(name, self._iris) for name in tokens_of(header)]
        for tree in trees_of(start, "import"):
            parts.append(Construct("Import", (self._value(tree.children[0]),), line_of(tree)))
        for frame in trees_of(start, "frame"):
            parts += self._frame(frame)
        for group in trees_of(start, "group"):
            kind = str(group.children[0]).removesuffix(":")
            members = tuple(self._expression(node) for node in _items(group))
            parts.append(Construct(_GROUPS.get(kind, kind), members, line_of(group)))
        parts += map(self._rule, trees_of(start, "rule"))
        return Construct("Ontology", tuple(parts), 1)

    def _frame(self, frame: Tree[Token]) -> Iterator[Construct]:
        kind = str(frame.children[0]).removesuffix(":")
        line = line_of(frame)
        subject = self._expression(frame.children[1], is_data=kind == "Datatype")
        if isinstance(subject, str):
            if not subject.startswith("_:"):
                entity = Construct("NamedIndividual" if kind == "Individual" else kind, (subject,), line)
                yield Construct("Declaration", (entity,), line)
            for annotations in trees_of(frame, "annotations"):
                for annotation in trees_of(annotations, "annotation"):
                    property, value = map(self._value, annotation.children)
                    yield Construct("AnnotationAssertion", (property, subject, value), line_of(annotation))
        for section in trees_of(frame, "section"):
            yield from self._section(kind, subject, section)

    def _section(self, frame: str, subject: Part, section: Tree[Token]) -> Iterator[Construct]:
        keyword = str(section.children[0])
        line = line_of(section)
        kind = _SECTIONS[frame].get(keyword)
        if kind is None:
            hint = suggest(keyword, _SECTIONS[frame])
            raise NotValidError(f"the frame '{frame}:' has no section '{keyword}'; {hint}", line)
        if kind == "DisjointUnion":
            yield Construct(kind, (subject, *map(self._expression, _items(section))), line)
            return
        for item in _items(section):
            if keyword == "Characteristics:" and isinstance(item, Token):
                yield Construct(f"{item}{kind}", (subject,), line_of(item))
            elif isinstance(item, Tree) and item.data == "fact":
                yield self._fact(subject, item)
            elif isinstance(item, Tree) and item.data == "key":
                yield Construct(kind, (subject, *map(self._expression, item.children)), line)
            else:
                other = self._expression(item, is_data=kind in ("DataPropertyRange", "DatatypeDefinition"))
                yield Construct(kind, (other, subject) if keyword in _SUBJECT_LAST else (subject, other), line_of(item))

    def _fact(self, subject: Part, fact: Tree[Token]) -> Construct:
        *negation, property, target = fact.children
        value = self._value(target)
        kind = "DataPropertyAssertion" if isinstance(value, Data) else "ObjectPropertyAssertion"
        if negation:
            kind = f"Negative{kind}"
        return Construct(kind, (self._expression(property), subject, value), line_of(fact))

    def _expression(self, node: Node, is_data: bool = False, depth: int = 0) -> Part:
        """A class expression, a data range or a property."""
        if isinstance(node, Token):
            return self._datatype(node) if is_data else iri_of(node, self._iris)
        line = line_of(node)
        sort = "Data" if is_data else "Object"
        check_depth(depth, line)
        match node.data:
            case "expression" | "intersection" | "complement":
                operands = node.children[1:] if node.data == "complement" else node.children
                parts = tuple(self._expression(operand, is_data, depth + 1) for operand in operands)
                return Construct(sort + _OPERATORS[node.data], parts, line)
            case "one_of":
                return Construct(f"{sort}OneOf", tuple(map(self._value, node.children)), line)
            case "inverse":
                return Construct("ObjectInverseOf", (self._value(node.children[0]),), line)
            case "chain":
                return Construct("ObjectPropertyChain", tuple(map(self._expression, node.children)), line)
            case "facets":
                return self._facets(node)
        return self._restriction(node, depth)

    def _restriction(self, tree: Tree[Token], depth: int) -> Construct:
        property, line = self._expression(tree.children[0]), line_of(tree)
        if tree.data == "has_self":
            return Construct("ObjectHasSelf", (property,), line)
        if tree.data == "has_value":
            value = self._value(tree.children[1])
            return Construct("DataHasValue" if isinstance(value, Data) else "ObjectHasValue", (property, value), line)
        quantifier, *fillers = tree.children[1:]
        parts = [property]
        if tree.data == "cardinality":
            parts.insert(0, literal(str(fillers.pop(0)), "xsd:nonNegativeInteger"))
        is_data = any(self._looks_like_data(filler, depth) for filler in fillers)
        if isinstance(property, str) and self._frames.get(property) == {"DataProperty"}:
            is_data = True
        parts += [self._expression(filler, is_data, depth + 1) for filler in fillers]
        return Construct(("Data" if is_data else "Object") + _QUANTIFIERS[str(quantifier)], tuple(parts), line)

    def _looks_like_data(self, node: Node, depth: int) -> bool:
        if isinstance(node, Token):
            if node in _BARE_DATATYPES and not self._has_frame(node):
                return True
            iri = iri_of(node, self._iris)
            return is_datatype(iri) or self._frames.get(iri) == {"Datatype"}
        check_depth(depth, line_of(node))
        if node.data == "one_of":
            return any(isinstance(self._value(member), Data) for member in node.children)
        if node.data in _OPERATORS:
            operands = node.children[1:] if node.data == "complement" else node.children
            return any(self._looks_like_data(operand, depth + 1) for operand in operands)
        return bool(node.data == "facets")

    def _has_frame(self, word: Token) -> bool:
        """Whether the file declares a bare word such as `integer` or `true` as a name of its own."""
        return ":" in self._iris.prefixes and iri_of(word, self._iris) in self._frames

    def _datatype(self, name: Token) -> str:
        """People also write XSD's other types without their prefix."""
        if f"xsd:{name}" in VALUE_TYPES and not self._has_frame(name):
            return f"xsd:{name}"
        return iri_of(name, self._iris)

    def _facets(self, tree: Tree[Token]) -> Construct:
        parts: list[Part] = [self._datatype(tokens_of(tree)[0])]
        for facet in trees_of(tree, "facet"):
            word = tokens_of(facet)[0]
            if word in _FACETS:
                parts.append(_FACETS[word])
            else:
                parts.append(f"xsd:{word}" if word.isalpha() else iri_of(word, self._iris))
            parts.append(self._value(facet.children[1]))
        return Construct("DatatypeRestriction", tuple(parts), line_of(tree))

    def _value(self, node: Node) -> str | Data:
        if isinstance(node, Tree):
            return literal_of(node, self._iris)
        text = str(node)
        if node.type == "NUMBER":
            if text[-1] in "fF":
                return literal(text[:-1], "xsd:float")
            if re.fullmatch(r"[+-]?\d+", text):
                return literal(text, "xsd:integer")
            return literal(text, "xsd:double" if "e" in text.lower() else "xsd:decimal")
        if text in ("true", "false") and not self._has_frame(node):
            return literal(text, "xsd:boolean")
        return iri_of(node, self._iris)

    def _rule(self, rule: Tree[Token]) -> Construct:
        body, head = (tuple(map(self._atom, trees_of(atoms, "atom"))) for atoms in trees_of(rule, "atoms"))
        line = line_of(rule)
        return Construct("DLSafeRule", (Construct("Body", body, line), Construct("Head", head, line)), line)

    def _atom(self, atom: Tree[Token]) -> Construct:
        predicate, line = atom.children[0], line_of(atom)
        arguments = [self._argument(node) for node in atom.children[1:]]
        if isinstance(predicate, Token) and predicate in _NAMED_ATOMS:
            return Construct(_NAMED_ATOMS[predicate], tuple(arguments), line)
        is_data = self._looks_like_data(predicate, 0)
        term = self._expression(predicate, is_data)
        is_built_in = isinstance(term, str) and term.startswith(self._iris.prefixes["swrlb:"])
        if is_built_in or len(arguments) not in (1, 2):
            kind = "BuiltInAtom"
        elif len(arguments) == 1:
            kind = "DataRangeAtom" if is_data else "ClassAtom"
        elif isinstance(term, str) and "DataProperty" in self._frames.get(term, ()):
            kind = "DataPropertyAtom"
        else:
            kind = "ObjectPropertyAtom"
        return Construct(kind, (term, *arguments), line)

    def _argument(self, node: Node) -> Part:
        if isinstance(node, Tree) and node.data == "variable":
            (name,) = tokens_of(node)
            iri = iri_of(name, self._iris) if ":" in name else f"urn:swrl:var#{name}"
            return Construct("Variable", (iri,), line_of(name))
        return self._value(node)
