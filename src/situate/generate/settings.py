"""The `[generate]` table of `situate.toml`."""

from msgspec import Struct


class GenerateSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
