"""The `[simulation]` table of `situate.toml`."""

from msgspec import Struct


class SimulationSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
