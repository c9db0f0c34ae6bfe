"""Reads one ontology file, in whichever syntax its content shows, as triples. Nothing else is opened or run."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

from situate.model.diagnostic import InputError, Place, read_bytes, read_text
from situate.ontology.files import SIZE_LIMIT, lines_of, place_of, read_xml
from situate.ontology.horned import DISJOINT_GROUP, HornedError, n_triples
from situate.ontology.terms import PREFIXES, Data, Triple, literal, local_name, shortened

NESTING_LIMIT = 60
BREAK_LIMIT = 20_000
"""Line ends, quotes and escapes in one text of Turtle. rdflib copies the text so far at each."""

_RDF = "{" + PREFIXES["rdf:"] + "}"
_XML = "{http://www.w3.org/XML/1998/namespace}"
_VERBATIM = r'"(?:[^"\\]|\\.)*+"?|<[^<>\s]*>|#[^\n]*'  # a text, an IRI or a comment
_TURTLE_VERBATIM = re.compile(
    rb"""("{3}|'{3}|["'])(?:[^"'\\]++|\\.|(?!\1)["'])*+\1?|<[^<>\s]*>|#[^\n]*|\\.""", re.DOTALL
)
_XML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<([?!]|[\w.:-]+\s+[\w.:-]+\s*=)|\xff\xfe<\x00|\xfe\xff\x00<")
_FIRST_WORD = re.compile(
    r"(?:\s|#[^\n]*)*+(?:(?:Prefix|Ontology)\s*(\()|(?:Prefix|Ontology|Class)(:)\s|([{]|\[\s*[{]))"
)
_MENTION = re.compile(
    r"""(?:^(?:(?:Class|\w+Property|Individual|Datatype): +|\s*Declaration\(\w+\()?|(?:rdf:about|rdf:ID|IRI| name)=["'])
    <?([^\s"'<>()]+)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Document:
    path: Path
    triples: tuple[Triple, ...]
    is_ecore: bool = False

    @cached_property
    def iris(self) -> tuple[str, ...]:
        """The ontology's IRI, then its version IRI."""
        headers = {s for s, p, o in self.triples if o == "owl:Ontology" and p == "rdf:type" and s[:2] != "_:"}
        return (*sorted(headers, key=lambda iri: (iri in self.imports, iri))[:1], *self._objects("owl:versionIRI"))

    @cached_property
    def imports(self) -> tuple[str, ...]:
        return self._objects("owl:imports")

    def place(self, iri: str) -> Place:
        """The parsers keep no positions, so this is the first line that looks as if it introduces the name."""
        return self._introductions.get(local_name(iri), Place(str(self.path)))

    def mention(self, iri: str) -> Place:
        """The line that most likely holds an import, or a word of OWL's."""
        found = [(number, line) for number, line in enumerate(lines_of(self.path), 1) if local_name(iri) in line]
        found.sort(key=lambda pair: (iri not in pair[1], "import" not in pair[1].lower()))
        return Place(str(self.path), found[0][0], 0, found[0][1][:300]) if found else Place(str(self.path))

    def _objects(self, predicate: str) -> tuple[str, ...]:
        return tuple(sorted({o if isinstance(o, str) else str(o.value) for _, p, o in self.triples if p == predicate}))

    @cached_property
    def _introductions(self) -> dict[str, Place]:
        places: dict[str, Place] = {}
        for number, line in enumerate(lines_of(self.path), 1):
            if found := _MENTION.search(line, 0, 300):
                place = Place(str(self.path), number, found.start(1) + 1, line[:300])
                places.setdefault(local_name(found[1].rpartition(";")[2]), place)
        return places


def read_document(path: Path, base: str) -> Document:
    """`base` completes relative IRIs where the file gives no base of its own."""
    if _XML_START.match(read_bytes(path, SIZE_LIMIT)):
        root = read_xml(path)
        if root.tag == "{" + PREFIXES["owl:"] + "}Ontology" and _RDF + "about" not in root.attrib:
            triples = _from_horned(path, _serialised(root).decode(), "owx", base)
        elif "http://www.eclipse.org/emf/2002/Ecore" in root.nsmap.values():
            from situate.ontology.ecore_input import ecore_triples

            return Document(path, tuple(ecore_triples(path, root)), is_ecore=True)
        elif PREFIXES["rdf:"] in root.nsmap.values():
            triples = _from_rdf_xml(path, root, base)
        else:
            hint = "if it was downloaded, a web page may have been saved in its place"
            raise InputError.at(path, "this XML is neither RDF/XML, OWL/XML nor Ecore", hint)
    else:
        text = read_text(path, SIZE_LIMIT)
        start = _FIRST_WORD.match(text)
        if start and start[3]:
            raise InputError.at(path, "JSON-LD is not read, as it can refer to the network", "save it as Turtle")
        if start:
            triples = _from_horned(path, text, "ofn" if start[1] else "omn", base)
        else:
            triples = _from_rdflib(path, text.encode(), "turtle", base)
    if not triples:
        raise InputError.at(path, "the file holds no statements", "save or export the ontology again")
    return Document(path, tuple(triples))


def _invalid(place: Place, syntax: str, message: str) -> InputError:
    hint = "the line has a non-breaking space: type a plain one" * ("\xa0" in place.text)
    return InputError.at(place, f"not valid {syntax}: {message}", hint)


def _serialised(root: Any) -> bytes:
    from lxml import etree

    return bytes(etree.tostring(root, encoding="utf-8"))


def _from_rdf_xml(path: Path, root: Any, base: str) -> list[Triple]:
    if _is_plain(root):
        return _from_owlready(path, _serialised(root), base)
    return _from_rdflib(path, _serialised(root), "xml", base)


def _is_plain(root: Any) -> bool:
    """Whether RDF/XML keeps to the forms that Protégé writes.

    owlready2 reads those many times faster than rdflib, but silently drops or misreads the other forms.
    """

    def whole(iri: str) -> bool:
        return not iri or iri[0] == "#" or ":" in iri

    def node(element: Any) -> bool:
        return all(
            whole(value) if key == _RDF + "about" else key in (_RDF + "ID", _RDF + "nodeID")
            for key, value in element.items()
        ) and all(map(edge, element))

    def edge(element: Any) -> bool:
        match element.items():
            case []:
                return len(element) <= 1 and all(map(node, element))
            case [(key, "Collection")] if key == _RDF + "parseType":
                return len(element) > 0 and all(map(node, element))
            case [(key, value)] if key in (_RDF + "resource", _RDF + "datatype"):
                return not len(element) and whole(value)
            case [(key, _)]:
                return not len(element) and key in (_RDF + "nodeID", _XML + "lang")
        return False

    base = root.get(_XML + "base", "")
    return root.tag == _RDF + "RDF" and set(root.keys()) <= {_XML + "base"} and "#" not in base and all(map(node, root))


def _from_owlready(path: Path, content: bytes, base: str) -> list[Triple]:
    from owlready2.rdfxml_2_ntriples import parse

    triples: list[Triple] = []
    short = cache(shortened)

    def link(subject: str, predicate: str, target: str) -> None:
        triples.append((short(subject), short(predicate), short(target)))

    def value(subject: str, predicate: str, text: object, tag: str) -> None:
        data = literal(str(text), "", tag[1:]) if tag.startswith("@") else literal(str(text), short(tag))
        triples.append((short(subject), short(predicate), data))

    try:
        parse(BytesIO(content), on_prepare_obj=link, on_prepare_data=value, default_base=base)
    except Exception:  # such as a literal that is no value of its datatype, which rdflib takes
        return _from_rdflib(path, content, "xml", base)
    return triples


def _from_rdflib(path: Path, content: bytes, syntax: str, base: str) -> list[Triple]:
    import rdflib
    from rdflib.plugins.parsers.notation3 import BadSyntax

    if syntax == "turtle":
        _check_texts(path, content)
    graph = rdflib.Graph(store="SimpleMemory", bind_namespaces="none")
    try:
        with _as_written():
            graph.parse(data=content + b"\n", format=syntax, publicID=base)
    except BadSyntax as error:
        before = content.decode()[: error._i if error._i >= 0 else None]
        place = place_of(path, before.rstrip(" \t").count("\n") + 1, len(before.rpartition("\n")[2]) + 1)
        raise _invalid(place, "Turtle", error._why) from error
    except RecursionError as error:
        raise InputError.at(path, f"the brackets are nested more than {NESTING_LIMIT} deep") from error
    except (IndexError, AssertionError) as error:
        place = place_of(path, content.rstrip().count(b"\n") + 1)
        raise InputError.at(place, "not valid Turtle: the last statement or a string does not end") from error
    except Exception as error:  # rdflib has no one class for its complaints
        raise InputError.at(path, f"not valid {'RDF/XML' if syntax == 'xml' else 'Turtle'}: {error}") from error

    @cache
    def name(node: object) -> str:
        return f"_:{node}" if isinstance(node, rdflib.BNode) else shortened(_text(node))

    def term(node: object) -> str | Data:
        if isinstance(node, rdflib.Literal):
            return literal(_text(node), name(node.datatype or ""), node.language or "")
        return name(node)

    return [(name(s), name(p), term(o)) for s, p, o in graph]


def _text(node: object) -> str:
    r"""Java writes an emoji as two escapes, `\uD83D\uDE00`, which rdflib leaves as halves that no file can hold."""
    return str(node).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _check_texts(path: Path, turtle: bytes) -> None:
    for token in _TURTLE_VERBATIM.finditer(turtle):
        if token[1] and len(token[0]) > BREAK_LIMIT and sum(map(token[0].count, b"\n\"'\\")) > BREAK_LIMIT:
            place = place_of(path, turtle.count(b"\n", 0, token.start()) + 1)
            message = f"a text does not end, or has more than the limit of {BREAK_LIMIT} lines, quotes and escapes"
            raise InputError.at(place, message)


@contextmanager
def _as_written() -> Iterator[None]:
    """Keeps rdflib from writing literals anew, as the decimal 1e999999999 takes a gigabyte.

    It also logs a traceback for each literal or IRI that it dislikes; the account reports those that matter.
    """
    import rdflib

    logger = logging.getLogger("rdflib.term")
    before = logger.disabled, rdflib.NORMALIZE_LITERALS
    logger.disabled, rdflib.NORMALIZE_LITERALS = True, False
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.disabled, rdflib.NORMALIZE_LITERALS = before


def _from_horned(path: Path, text: str, syntax: str, base: str) -> list[Triple]:
    depth = 0
    for token in re.finditer(rf"{_VERBATIM}|([()])", "" if syntax == "owx" else text, re.S):
        depth += {"(": 1, ")": -1}.get(token[1], 0)
        if depth > NESTING_LIMIT:
            place = place_of(path, text.count("\n", 0, token.start()) + 1)
            raise InputError.at(place, f"the brackets are nested more than {NESTING_LIMIT} deep")
    if syntax == "omn":  # the parser lacks this other word for `and`
        text = re.sub(rf"({_VERBATIM})|(?<=\s)that(?=\s)", lambda token: token[1] or "and ", text, flags=re.S)
    # These prefixes need no declaration, but the parser wants one.
    form = {"owx": "", "ofn": "Prefix({}=<{}>) ", "omn": "Prefix: {} <{}> "}[syntax]
    standard = "".join(form.format(prefix, PREFIXES[prefix]) for prefix in ("rdf:", "rdfs:", "owl:", "xsd:"))
    try:
        content = n_triples(standard + text, syntax)
    except HornedError as error:
        raise _horned_error(path, text, syntax, str(error), len(standard)) from error
    triples = _from_rdflib(path, content, "turtle", base)
    # Manchester syntax has these words for XSD's types, which the parser takes for names.
    subjects = {subject for subject, _, _ in triples}
    words = {o for _, _, o in triples if syntax == "omn" and isinstance(o, str) and o not in subjects}
    types = {o: f"xsd:{local_name(o)}" for o in words if local_name(o) in ("integer", "decimal", "float", "string")}
    found: list[Triple] = []
    for subject, predicate, value in triples:
        if subject == DISJOINT_GROUP:
            found += [(f"{value}g", "rdf:type", "owl:AllDisjointClasses"), (f"{value}g", "owl:members", value)]
        else:
            found.append((subject, predicate, types.get(value, value) if isinstance(value, str) else value))
    return found


def _horned_error(path: Path, text: str, syntax: str, complaint: str, shift: int) -> InputError:
    name = {"owx": "OWL/XML", "ofn": "functional syntax", "omn": "Manchester syntax"}[syntax]
    if not complaint:
        return InputError.at(path, f"something is nested far deeper than the limit of {NESTING_LIMIT}")
    if expected := re.search(r"positives: \[(.*?)\]", complaint):
        words = [word.removesuffix("Kw").replace("EOI", "the end") for word in expected[1].split(", ")]
        message = f"expected {' or '.join(words)}"
    else:
        message = quoted[1] if (quoted := re.search(r'Error\("(.*)", Byte', complaint)) else complaint
    if not (offset := re.search(r"Byte(?:Position|Span)\((\d+)", complaint)):
        return InputError.at(path, f"not valid {name}: {message}")
    before = text.encode()[: max(0, int(offset[1]) - shift)].decode(errors="ignore")
    line, column = before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1
    if syntax == "owx":  # the text starts at the root element, whose tag is on one line
        line, column = line + read_xml(path).sourceline - 1, 0
    return _invalid(place_of(path, line, column), name, message)
