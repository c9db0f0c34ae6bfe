"""What the readers of a bag's files have in common. Each goes through its file once, from the front.

An index is optional in MCAP, and is the first thing that a crash loses. So no reader needs one. Where a finished file
has one, it spares reading the messages that nobody wants, whose topics and times it gives just as well.
"""

import bz2
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class Channel(NamedTuple):
    """A topic as one file declares it."""

    topic: str
    type: str
    encoding: str  # of its messages: "cdr", "ros1", or one that cannot be read
    language: str  # of its definition: "msg", "idl", or the empty text if there is none
    definition: bytes


Stored = tuple[Channel, int | None, bytes]
"""A message with its log time in nanoseconds, or a channel's declaration with None. Unwanted data may be left out."""


class Listed(NamedTuple):
    """A message as an index has it."""

    offset: int  # of its record, among the chunk's uncompressed ones
    channel: int
    logged: int


def is_worth_picking(listed: list[Listed], size: int) -> bool:
    """Whether to read single messages of an uncompressed chunk of this size. Small ones are faster in one piece."""
    return size > 4096 * len(listed)


Wanted = Callable[[str], bool]

LANGUAGES = {"ros1msg": "msg", "ros2msg": "msg", "ros2idl": "idl", "omgidl": "idl"}
RECORD_LIMIT = 2**32  # bytes, of a chunk once it is decompressed


class BrokenOff(Exception):
    """The file ends early. All that came before is sound."""


def zstd() -> ModuleType:
    """Not imported at the top, so that a missing extra gets its message."""
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


def decompressed(data: bytes, compression: str, size: int) -> bytes:
    """At most `size` bytes, and as many as there are if the data breaks off."""
    import lz4.frame

    if size > RECORD_LIMIT:
        raise ValueError(f"a chunk is larger than the limit of {RECORD_LIMIT / 2**30:g} GiB")
    if compression in ("", "none"):
        return data
    kinds = {"zstd": zstd().ZstdDecompressor, "lz4": lz4.frame.LZ4FrameDecompressor, "bz2": bz2.BZ2Decompressor}
    if compression not in kinds:
        raise ValueError(f"its chunks have the unknown compression '{compression}'")
    parts = []
    while data and size > 0:  # a chunk may be made of several frames
        decompressor = kinds[compression]()
        parts.append(decompressor.decompress(data, size))
        size -= len(parts[-1])
        data = decompressor.unused_data if decompressor.eof else b""
    return b"".join(parts)
