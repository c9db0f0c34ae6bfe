"""The `[ontology]` table of `situate.toml`."""

from msgspec import Struct


class OntologySettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
