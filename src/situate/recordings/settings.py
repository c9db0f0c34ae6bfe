"""The `[recording]` table of `situate.toml`."""

from msgspec import Struct


class RecordingSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
