"""Gives terms names that EMF and the scenario language accept, and that depend on their IRIs and labels alone."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import TypedDict

from situate.model.metamodel import ROOT, Metamodel
from situate.ontology.axioms import Axioms
from situate.ontology.terms import expanded, local_name

LABELS = ("rdfs:label", "http://www.w3.org/2004/02/skos/core#prefLabel")
COMMENTS = (
    "rdfs:comment",
    "http://www.w3.org/2004/02/skos/core#definition",
    "http://purl.obolibrary.org/obo/IAO_0000115",  # OBO's "definition"
)

# BFO_0000040, Q42 and 1234; a UUID; the ids that WebProtégé makes
_OPAQUE = re.compile(
    r"(\w+[_-]|[A-Za-z]*)\d{5,}|[A-Z]?\d+|.*[0-9a-fA-F]{8}([_-]?[0-9a-fA-F]{4}){3}.*|R(?=.*\d)[^\W_]{19,}"
)


class Naming(TypedDict):
    """The fields that every element of a metamodel has."""

    name: str
    iris: tuple[str, ...]
    label: str
    comment: str


def identifier(text: str) -> str:
    """`E-Bike` becomes `E_Bike`, and `6DPose` becomes `_6DPose`."""
    letters = unicodedata.normalize("NFC", text)
    name = "".join(letter if _fits_in_a_name(letter) else "_" for letter in letters)
    return name if name.isidentifier() and name != "_" else f"_{name}"


def _fits_in_a_name(letter: str) -> bool:
    """For both Python and XML, whose names leave out the signs of Latin-1."""
    return f"a{letter}".isidentifier() and (letter.isascii() or "À" <= letter <= "\ud7ff")


class UsedNames:
    """The names that are given out."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._last_numbers = dict.fromkeys(names, 1)

    def __contains__(self, name: str) -> bool:
        return name in self._last_numbers

    def claim(self, name: str) -> str:
        """The name, with a number if it is taken."""
        free = name
        while free in self:
            self._last_numbers[name] += 1
            free = f"{name}_{self._last_numbers[name]}"
        self._last_numbers[free] = 1
        return free


def short_name(iri: str) -> str:
    """A name for an ontology or a namespace: the last part of its IRI that is no version or date."""
    words = [part for part in re.split(r"[#/:]", iri) if not re.fullmatch(r"v?[\d._-]*", part)]
    return identifier(PurePosixPath(words[-1]).stem) if words else "model"


def common_ancestor(tree: Metamodel, union: tuple[str, ...]) -> str:
    """The lowest class above all of these."""
    above = frozenset.intersection(*map(tree.ancestors, union or (ROOT,)))
    return max(sorted(above), key=lambda name: len(tree.ancestors(name)))


class Namer:
    def __init__(self, axioms: Axioms, ontology: str) -> None:
        self._axioms = axioms
        self._own = ontology.rstrip("#/")

    def is_own(self, iri: str) -> bool:
        return self._namespace(iri) == self._own

    def spelling(self, iri: str, capital: bool = False) -> str:
        """What the ontology's authors call the term, which need be no identifier."""
        if chosen := self._axioms.text(iri, "situate:name"):
            return chosen
        local = local_name(iri)
        if not _OPAQUE.fullmatch(local):
            return local
        words = re.findall(r"[^\W_]+", self._axioms.text(iri, *LABELS))
        if not words:
            return local
        capitalised = [word[0].upper() + word[1:] for word in words]
        return "".join(capitalised if capital else [words[0], *capitalised[1:]])

    def assign(self, iris: Iterable[str], reserved: Iterable[str] = (), capital: bool = False) -> dict[str, str]:
        """Where terms want one name, that of the ontology's own namespace gets it, and the others get a prefix."""
        wanted = {iri: identifier(self.spelling(iri, capital)) for iri in sorted(iris)}
        return self._settled(wanted, UsedNames(reserved))

    def respelt(self, names: Mapping[str, str]) -> dict[str, str]:
        """The names, by their spellings that are no identifiers, where those stand for one name."""
        pairs = {(self.spelling(iri), name) for iri, name in names.items()}
        counts = Counter(word for word, _ in pairs)
        return {word: name for word, name in sorted(pairs) if counts[word] == 1 and identifier(word) != word}

    def ids(self, iris: Iterable[str]) -> dict[str, str]:
        """An object's id is a text in Ecore and in traces, so `dock-1` can stay as it is."""
        names = self.assign(iris)
        kept = {name: word for word, name in self.respelt(names).items() if re.fullmatch(r"\w[\w.-]*", word)}
        return {iri: kept.get(name, name) for iri, name in names.items()}

    def _settled(self, wanted: Mapping[str, str], taken: UsedNames) -> dict[str, str]:
        demand = Counter(wanted.values())
        names = {}
        # A term whose IRI spells the very name goes before one that gets it from a label or by mending.
        for iri in sorted(wanted, key=lambda iri: local_name(iri) != wanted[iri]):
            if wanted[iri] not in taken and (demand[wanted[iri]] == 1 or self.is_own(iri)):
                names[iri] = taken.claim(wanted[iri])
        for iri, name in wanted.items():
            if iri not in names:
                obo = re.fullmatch(r"([A-Za-z]+)_\d+", local_name(iri))  # one namespace holds all OBO ontologies
                names[iri] = taken.claim(f"{obo[1].lower() if obo else short_name(self._namespace(iri))}_{name}")
        return names

    @staticmethod
    def _namespace(iri: str) -> str:
        whole = expanded(iri)
        # Up to the last of these marks, whichever it is.
        return whole[: max(map(whole.rfind, "#/:")) + 1].rstrip("#/:")
