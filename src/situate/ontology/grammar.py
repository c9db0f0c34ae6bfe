"""What functional and Manchester syntax share: parsing by a grammar, and how names and literals are written."""

import re
from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from situate.ontology.constructs import Iris, NotValidError, anonymous
from situate.ontology.terms import Data, literal

Node = Tree[Token] | Token

_TERMINALS = {
    "$END": "the end",
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a text",
    "LANGUAGE": "a language",
    "FACET": "a facet such as '>='",
    "WORD": "a word such as 'SubClassOf'",
    "FRAME": "a frame such as 'Class:'",
    "SECTION": "a section such as 'SubClassOf:'",
    "GROUP": "a list such as 'DisjointClasses:'",
}


@cache
def _parser(grammar: str) -> Lark:
    return Lark.open_from_package("situate.grammars", f"{grammar}.lark", parser="lalr")


def parse(grammar: str, text: str) -> Tree[Token]:
    parser = _parser(grammar)
    try:
        return parser.parse(text)
    except UnexpectedCharacters as error:
        message = "a text does not end" if error.char == '"' else f"unexpected {error.char!r}"
        raise NotValidError(message, error.line, error.column) from error
    except UnexpectedToken as error:
        names = error.accepts or error.expected
        expected = sorted(_TERMINALS.get(name) or f"'{parser.get_terminal(name).pattern.value}'" for name in names)
        found = _TERMINALS["$END"] if error.token.type == "$END" else f"'{error.token[:60]}'"
        raise NotValidError(f"found {found}, but expected {' or '.join(expected)}", error.line, error.column) from error


def tokens_of(tree: Tree[Token]) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]


def trees_of(tree: Tree[Token], *rules: str) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data in rules]


def line_of(node: Node) -> int:
    """That of its first token, or 0 if it has none."""
    while isinstance(node, Tree) and node.children:
        node = node.children[0]
    return (node.line or 0) if isinstance(node, Token) else 0


def declared_iris(start: Tree[Token], base: str) -> Iris:
    iris = Iris(base)
    for prefix in trees_of(start, "prefix"):
        name, namespace = tokens_of(prefix)
        if not name.endswith(":") or not namespace.startswith("<"):
            raise NotValidError("a prefix is a name that ends in ':', and an IRI in angle brackets", line_of(name))
        iris.prefixes[str(name)] = namespace[1:-1]
    return iris


def iri_of(name: Token, iris: Iris) -> str:
    if name.startswith("<"):
        return iris.whole(name[1:-1])
    if name.startswith("_:"):
        return anonymous(name)
    return iris.prefixed(re.sub(r"\\(.)", r"\1", name), line_of(name), name.column or 0)


def literal_of(tree: Tree[Token], iris: Iris) -> Data:
    """Only a quote and a backslash are escaped. Any other backslash stands for itself, as it does in Protégé."""
    string, *suffix = tokens_of(tree)
    text = re.sub(r'\\(["\\])', r"\1", string[1:-1])
    if not suffix:
        return literal(text, "")
    if suffix[0].type == "LANGUAGE":
        return literal(text, "", suffix[0][1:])
    return literal(text, iri_of(suffix[0], iris))
