"""The `[protocol]` table of `situate.toml`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

STEP_LIMIT = 60_000_000

Method = Literal["saturation", "breadth-first"]


class ProtocolSettings(Struct, frozen=True, forbid_unknown_fields=True):
    net: str
    parameters: dict[str, int] = {}  # in place of the values that the net gives them
    limit: Annotated[int, Meta(ge=1)] = STEP_LIMIT  # steps for one question about the state space
