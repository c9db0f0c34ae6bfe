"""Reads RDF/XML, Turtle and N-Triples, with owlready2 and rdflib."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

from lxml import etree

from situate.base.diagnostic import InputError
from situate.base.xml import invalid, place_of
from situate.ontology.constructs import NESTING_LIMIT
from situate.ontology.owl_xml import OWL, XML
from situate.ontology.terms import PREFIXES, Data, Triple, literal, shortened

BREAK_LIMIT = 20_000
"""Line ends, quotes and escapes in one text of Turtle. rdflib copies the text so far at each."""

RDF = "{" + PREFIXES["rdf:"] + "}"
# A quoted text, whose opening is group 1; or an IRI, a comment or an escape, in which a quote opens none.
_TURTLE_VERBATIM = re.compile(
    rb"""("{3}|'{3}|["'])(?:[^"'\\]++|\\.|(?!\1)["'])*+\1?|<[^<>\s]*>|#[^\n]*|\\.""", re.DOTALL
)


def read_turtle(path: Path, text: str, base: str) -> list[Triple]:
    content = text.encode()
    _check_texts(path, content)
    return _from_rdflib(path, content, "turtle", base)


def read_rdf_xml(path: Path, root: Any, base: str) -> list[Triple]:
    base = root.get(f"{XML}base") or base
    _correct_languages(root)
    content = etree.tostring(root, encoding="utf-8")
    if _is_plain(root):
        from owlready2 import OwlReadyOntologyParsingError

        with suppress(OwlReadyOntologyParsingError):  # such as for a literal that is no value of its datatype
            return _from_owlready(root, base)
    return _from_rdflib(path, content, "xml", base)


def _correct_languages(root: Any) -> None:
    """Protégé takes any text as a language, such as `en_GB`. rdflib refuses the whole file for one."""
    for element in root.xpath("//*[@xml:lang]"):
        language = element.get(f"{XML}lang").strip().replace("_", "-")
        is_valid = re.fullmatch(r"([A-Za-z]+(-[A-Za-z0-9]+)*)?", language)
        element.set(f"{XML}lang", language if is_valid else "und")  # the tag for an undetermined language


def _is_plain(root: Any) -> bool:
    """Whether RDF/XML keeps to the forms that owlready2 reads rightly, as most files from Protégé do.

    It reads those many times faster than rdflib, but silently drops or misreads the other forms.
    """
    base = root.get(f"{XML}base")
    if base is not None and (":" not in base or "#" in base):
        return False
    return root.tag == f"{RDF}RDF" and set(root.keys()) <= {f"{XML}base"} and all(map(_is_plain_node, root))


def _is_plain_iri(iri: str) -> bool:
    """owlready2 has rules of its own for a relative path."""
    return not iri or iri.startswith("#") or ":" in iri


def _is_plain_node(element: Any) -> bool:
    return (
        set(element.keys()) <= {f"{RDF}about", f"{RDF}ID", f"{RDF}nodeID"}
        and _is_plain_iri(element.get(f"{RDF}about", ""))
        and all(map(_is_plain_edge, element))
    )


def _is_plain_edge(element: Any) -> bool:
    if len(element) and element.tag in (f"{OWL}annotatedSource", f"{OWL}annotatedTarget"):
        return False  # owlready2 would put a node of its own choice there
    match element.items():
        case []:
            return len(element) <= 1 and all(map(_is_plain_node, element))
        case [(key, "Collection")] if key == f"{RDF}parseType":
            return len(element) > 0 and all(map(_is_plain_node, element))
        case [(key, value)] if key == f"{RDF}resource":
            return not len(element) and _is_plain_iri(value)
        case [(key, value)] if key == f"{RDF}datatype":
            return not len(element) and ":" in value
        case [(key, _)]:
            return not len(element) and key in (f"{RDF}nodeID", f"{XML}lang")
    return False


def _from_owlready(root: Any, base: str) -> list[Triple]:
    from owlready2.rdfxml_2_ntriples import parse

    # owlready2 cuts a closing slash off an IRI. A space behind it keeps it, and is taken off again.
    for key in f"{RDF}about", f"{RDF}resource":
        for element in root.iterfind(f".//*[@{key}]"):
            iri = element.get(key) or base
            if iri.endswith("/"):
                element.set(key, f"{iri} ")

    @cache
    def short(iri: str) -> str:
        return shortened(iri.removesuffix(" "))

    triples: list[Triple] = []

    def link(subject: str, predicate: str, target: str) -> None:
        triples.append((short(subject), short(predicate), short(target)))

    def value(subject: str, predicate: str, text: object, tag: str) -> None:
        data = literal(str(text), "", tag[1:]) if tag.startswith("@") else literal(str(text), short(tag))
        if isinstance(data.value, str) and not isinstance(text, str):
            raise ValueError("a number that is kept as its text, which owlready2 has lost")
        triples.append((short(subject), short(predicate), data))

    content = etree.tostring(root, encoding="utf-8")
    parse(BytesIO(content), on_prepare_obj=link, on_prepare_data=value, default_base=base)
    return triples


def _from_rdflib(path: Path, content: bytes, syntax: str, base: str) -> list[Triple]:
    import rdflib
    from rdflib.plugins.parsers.notation3 import BadSyntax

    graph = rdflib.Graph(store="SimpleMemory", bind_namespaces="none")
    try:
        with _as_written():
            graph.parse(data=content + b"\n", format=syntax, publicID=base)
    except BadSyntax as error:
        before = content.decode()[: error._i if error._i >= 0 else None]
        place = place_of(path, before.rstrip(" \t").count("\n") + 1, len(before.rpartition("\n")[2]) + 1)
        raise invalid(place, "Turtle", error._why) from error
    except RecursionError as error:
        raise InputError.at(path, f"the brackets are nested more than {NESTING_LIMIT} deep") from error
    except (IndexError, AssertionError) as error:
        place = place_of(path, content.rstrip().count(b"\n") + 1)
        raise InputError.at(place, "not valid Turtle: the last statement or a string does not end") from error
    except Exception as error:  # rdflib has no one class for its complaints
        raise InputError.at(path, f"not valid {'RDF/XML' if syntax == 'xml' else 'Turtle'}: {error}") from error

    @cache
    def name(node: object) -> str:
        if isinstance(node, rdflib.BNode):
            return f"_:{node}"
        iri = _text(node)
        if not iri or iri.startswith("#"):  # rdflib leaves these open under a base such as urn:x or package://x
            iri = base.partition("#")[0] + iri
        return shortened(iri)

    def term(node: object) -> str | Data:
        if isinstance(node, rdflib.Literal):
            return literal(_text(node), name(node.datatype) if node.datatype else "", node.language or "")
        return name(node)

    return [(name(subject), name(predicate), term(value)) for subject, predicate, value in graph]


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
