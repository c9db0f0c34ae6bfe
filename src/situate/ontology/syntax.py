"""Reads one ontology file, in whichever syntax its content shows, as triples. Nothing else is opened or run."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from situate.base.diagnostic import InputError, Place
from situate.base.text import read_bytes, read_text, without_mark
from situate.base.xml import SIZE_LIMIT, invalid, lines_of, place_of, read_xml
from situate.ontology.constructs import NotValidError
from situate.ontology.ecore_input import ecore_triples
from situate.ontology.owl_xml import OWL, read_owl_xml
from situate.ontology.rdf import RDF, read_rdf_xml, read_turtle
from situate.ontology.rdf_mapping import triples_of
from situate.ontology.terms import PREFIXES, Data, Triple, local_name
from situate.ontology.vocabulary import is_unknown, meant_by

_OTHER_VERSIONS = ("owl:priorVersion", "owl:backwardCompatibleWith", "owl:incompatibleWith")
# A declaration, a tag with an attribute, or "<" in UTF-16. Turtle may start with "<" too, but of an IRI.
_XML_START = re.compile(rb"\s*<([?!]|[\w.:-]+\s+[\w.:-]+\s*=)|\xff\xfe<\x00|\xfe\xff\x00<")
_FIRST_WORD = re.compile(
    r"""(?:\s|\#[^\n]*)*+
    (?: (?P<functional>(?:Prefix|Ontology)\s*\() | (?:Prefix|Ontology|Class):\s | (?P<json>[{]|\[\s*[{]) )""",
    re.VERBOSE,
)
# Where one of the syntaxes introduces a name, which is group 1.
_MENTION = re.compile(
    r"""(?:^(?:(?:Class|\w+Property|Individual|Datatype): +|\s*Declaration\(\w+\()?|(?:rdf:about|rdf:ID|IRI| name)=["'])
    <?([^\s"'<>()]+)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class OntologyDocument:
    path: Path
    triples: tuple[Triple, ...]
    is_ecore: bool = False
    misspelt: tuple[Triple, ...] = ()  # as they were written; `triples` has the word that was meant, if that is plain

    @cached_property
    def iris(self) -> tuple[str, ...]:
        """The ontology's IRI, then its version IRI."""
        if self._header is None or self._header.startswith("_:"):
            return ()
        return (self._header, *self._objects({self._header}, "owl:versionIRI"))

    @cached_property
    def imports(self) -> tuple[str, ...]:
        """A file that was merged from several has several headers. Those of other versions do not count."""
        other_versions = {value for _, predicate, value in self.triples if predicate in _OTHER_VERSIONS}
        other_versions.discard(self._header or "")
        subjects = {subject for subject, _, _ in self.triples if subject not in other_versions}
        return self._objects(subjects, "owl:imports")

    def place(self, iri: str) -> Place:
        """The parsers keep no positions, so this is the first line that looks as if it introduces the name."""
        whole_file = Place(str(self.path))
        return self._introductions.get(local_name(iri), whole_file) if iri else whole_file

    def mention(self, iri: str) -> Place:
        """The line that most likely holds an import, or a word of OWL's."""
        found = [(number, line) for number, line in enumerate(lines_of(self.path), 1) if local_name(iri) in line]
        found.sort(key=lambda pair: (iri not in pair[1], "import" not in pair[1].lower()))
        if not found:
            return Place(str(self.path))
        number, line = found[0]
        return Place(str(self.path), number, 0, line[:300])

    def _objects(self, subjects: set[str], predicate: str) -> tuple[str, ...]:
        values = [value for subject, key, value in self.triples if key == predicate and subject in subjects]
        return tuple(sorted({value if isinstance(value, str) else str(value.value) for value in values}))

    @cached_property
    def _header(self) -> str | None:
        """The file's own. It may also give the type owl:Ontology to its imports, its other versions and its sources."""
        headers = {subject for subject, key, value in self.triples if key == "rdf:type" and value == "owl:Ontology"}
        statements = [
            (subject, key, value) for subject, key, value in self.triples if subject in headers and subject != value
        ]
        related = {value for _, key, value in statements if key in (*_OTHER_VERSIONS, "owl:imports", "owl:versionIRI")}
        mentioned = {value for _, _, value in statements}
        sizes = Counter(subject for subject, _, _ in statements)

        def rank(header: str) -> tuple[bool, bool, bool, int, str]:
            return header in related, header in mentioned, header.startswith("_:"), -sizes[header], header

        return min(headers, key=rank, default=None)

    @cached_property
    def _introductions(self) -> dict[str, Place]:
        places: dict[str, Place] = {}
        for number, line in enumerate(lines_of(self.path), 1):
            if found := _MENTION.search(line, 0, 300):
                place = Place(str(self.path), number, found.start(1) + 1, line[:300])
                places.setdefault(local_name(found[1].rpartition(";")[2]), place)
        return places


def read_document(path: Path, base: str) -> OntologyDocument:
    """`base` completes relative IRIs where the file gives no base of its own."""
    if _XML_START.match(without_mark(read_bytes(path, SIZE_LIMIT))):
        root = read_xml(path)
        if root.tag != f"{RDF}RDF" and "http://www.eclipse.org/emf/2002/Ecore" in root.nsmap.values():
            return OntologyDocument(path, tuple(ecore_triples(path, root)), is_ecore=True)
        triples = _from_xml(path, root, base)
    else:
        triples = _from_text(path, read_text(path, SIZE_LIMIT), base)
    if not triples:
        raise InputError.at(path, "the file holds no statements", "save or export the ontology again")
    misspelt = [triple for triple in triples if is_unknown(triple[1]) or is_unknown(triple[2])]
    if misspelt:
        triples = [
            (subject, _respelt(key), value if isinstance(value, Data) else _respelt(value))
            for subject, key, value in triples
        ]
    return OntologyDocument(path, tuple(dict.fromkeys(triples)), misspelt=tuple(misspelt))


def _respelt(word: str) -> str:
    """To pass over `Child rdfs:subclassOf Person` would free children from every requirement on persons."""
    return (meant_by(word) or word) if is_unknown(word) else word


def _from_xml(path: Path, root: Any, base: str) -> list[Triple]:
    if root.tag == f"{OWL}Ontology" and not any(key.startswith(RDF) for key in root.attrib):
        with _placed(path, "OWL/XML"):
            return triples_of(read_owl_xml(root, base), declare_properties=True)
    if PREFIXES["rdf:"] in root.nsmap.values():
        return read_rdf_xml(path, root, base)
    hint = "if it was downloaded, a web page may have been saved in its place"
    raise InputError.at(path, "this XML is neither RDF/XML, OWL/XML nor Ecore", hint)


def _from_text(path: Path, text: str, base: str) -> list[Triple]:
    start = _FIRST_WORD.match(text)
    if start is None:
        return read_turtle(path, text, base)
    if start["json"]:
        raise InputError.at(path, "JSON-LD is not read, as it can refer to the network", "save it as Turtle")
    # These load Lark, which the command line starts without.
    from situate.ontology.functional import read_functional
    from situate.ontology.manchester import read_manchester

    if start["functional"]:
        with _placed(path, "functional syntax"):
            return triples_of(read_functional(text, base), declare_properties=True)
    with _placed(path, "Manchester syntax"):  # in which a property's use does not always show its type
        return triples_of(read_manchester(text, base), declare_properties=False)


@contextmanager
def _placed(path: Path, syntax: str) -> Iterator[None]:
    try:
        yield
    except NotValidError as error:
        raise invalid(place_of(path, error.line, error.column), syntax, str(error)) from error
