"""The `[target.NAME]` tables of `situate.toml`."""

from msgspec import Struct


class TargetSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
