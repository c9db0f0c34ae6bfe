"""The `[sut.NAME]` tables of `situate.toml`."""

from msgspec import Struct


class SutSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
