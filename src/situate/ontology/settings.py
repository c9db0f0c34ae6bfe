"""The `[ontology]` table of `situate.toml`."""

from msgspec import Struct


class OntologySettings(Struct, frozen=True, forbid_unknown_fields=True):
    imports: dict[str, str] = {}  # an IRI to its file, the start of IRIs to a folder, or an IRI to "" to go without it
    roots: list[str] = []  # only these classes and those below them have objects; none: all
    exclude: list[str] = []  # classes (with those below them), properties and constraints
