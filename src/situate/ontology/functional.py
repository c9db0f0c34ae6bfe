"""Reads OWL's functional syntax."""

from lark import Token

from situate.ontology.constructs import Construct, Iris, Part, check_depth
from situate.ontology.grammar import Node, declared_iris, iri_of, line_of, literal_of, parse, tokens_of, trees_of
from situate.ontology.terms import literal


def read_functional(text: str, base: str) -> Construct:
    start = parse("owl_functional", text)
    iris = declared_iris(start, base)
    (ontology,) = trees_of(start, "ontology")
    return Construct("Ontology", _parts(ontology.children[1:], iris, 0), line_of(ontology))


def _parts(nodes: list[Node], iris: Iris, depth: int) -> tuple[Part, ...]:
    parts: list[Part] = []
    for node in nodes:
        if isinstance(node, Token):
            parts.append(literal(str(node), "xsd:nonNegativeInteger") if node.type == "NUMBER" else iri_of(node, iris))
        elif node.data == "literal":
            parts.append(literal_of(node, iris))
        elif node.data == "group":
            check_depth(depth, line_of(node))
            parts += _parts(node.children, iris, depth + 1)
        else:
            check_depth(depth, line_of(node))
            word = tokens_of(node)[0]
            parts.append(Construct(str(word), _parts(node.children[1:], iris, depth + 1), line_of(word)))
    return tuple(parts)
