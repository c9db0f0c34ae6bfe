"""The `[protocol]` table of `situate.toml`, and what it adds to `[sut.NAME]`."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from situate.sut.settings import SutSettings

STEP_LIMIT = 60_000_000

Method = Literal["saturation", "breadth-first"]


class ProtocolSettings(Struct, frozen=True, forbid_unknown_fields=True):
    net: str
    parameters: dict[str, int] = {}  # in place of the values that the net gives them
    limit: Annotated[int, Meta(ge=1)] = STEP_LIMIT  # steps for one question about the state space


class LinkSettings(SutSettings, frozen=True, omit_defaults=True):
    address: str | None = None  # `HOST:PORT`; with `command`, of the server that it starts

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.address is None:
            return
        if not (found := re.fullmatch(r"[^/\s]+:([0-9]{1,5})", self.address)) or int(found[1]) > 65535:
            raise ValueError("'address' is a host and a port, such as \"127.0.0.1:9000\"")
        if self.python:
            raise ValueError("give 'python' or 'address', not both")
        if not int(found[1]) and not any("{port}" in word for word in self.command):
            raise ValueError("the port 0 stands for a free one, which 'command' must pass on as {port}")
