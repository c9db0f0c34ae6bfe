"""Reads a run's trace as it stands. That needs no project, which a comparison of two folders may lack."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from situate.compare.sides import Side, SideRun
from situate.model.trace import TRACE_VERSION, Header, Record

_decode = msgspec.json.Decoder(Record).decode


def records_of(side: Side, run: SideRun) -> Iterator[Record]:
    """Up to a line that is no record. Such a run has an error, and so is undecided in any case."""
    with (side.folder.path / run.id.trace).open("rb") as lines, suppress(msgspec.DecodeError):
        yield from map(_decode, lines)


def header_of(side: Side, run: SideRun) -> Header:
    first = next(records_of(side, run), None)
    return first if isinstance(first, Header) else Header(version=TRACE_VERSION)
