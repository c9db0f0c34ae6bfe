"""The tree that OWL/XML, functional and Manchester syntax are all read into: OWL's own structure."""

from __future__ import annotations

import re
from dataclasses import dataclass

from situate.ontology.terms import PREFIXES, Data, shortened

NESTING_LIMIT = 60

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_STANDARD_PREFIXES = {prefix: namespace for prefix, namespace in PREFIXES.items() if prefix != "situate:"} | {
    "swrlb:": "http://www.w3.org/2003/11/swrlb#"
}


@dataclass(frozen=True, slots=True)
class Construct:
    """An axiom or an expression, with the name and the parts that functional syntax gives it."""

    kind: str
    parts: tuple[Part, ...]
    line: int


Part = Construct | str | Data
"""A text is an IRI, or an anonymous individual. The number of a cardinality is `Data`."""


class NotValidError(Exception):
    """The file breaks the rules of its syntax."""

    def __init__(self, message: str, line: int, column: int = 0) -> None:
        super().__init__(message)
        self.line, self.column = line, column


def check_depth(depth: int, line: int) -> None:
    if depth > NESTING_LIMIT:
        raise NotValidError(f"an expression is nested deeper than the limit of {NESTING_LIMIT}", line)


def anonymous(label: str) -> str:
    """The blank node of an anonymous individual. Those of expressions and lists are bare numbers."""
    return f"_:individual-{label.removeprefix('_:')}"


class Iris:
    """Completes the IRIs of one file. The standard prefixes need no declaration."""

    def __init__(self, base: str) -> None:
        self.base = base
        self.prefixes = dict(_STANDARD_PREFIXES)  # by their names, with the colon

    def whole(self, iri: str) -> str:
        """Protégé makes an IRI relative by cutting the base off its front, so that is put back as it is."""
        iri = iri.strip()
        if _SCHEME.match(iri):
            return shortened(iri)
        base = self.base.partition("#")[0] if iri.startswith("#") else self.base
        return shortened(base + iri)

    def prefixed(self, name: str, line: int, column: int = 0) -> str:
        """A name with no colon has the empty prefix."""
        prefix, _, local = name.partition(":") if ":" in name else ("", "", name)
        namespace = self.prefixes.get(f"{prefix}:")
        if namespace is None:
            raise NotValidError(f"undefined prefix '{prefix}:'", line, column)
        return self.whole(namespace + local)
