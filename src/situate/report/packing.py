"""Packs what a page holds besides its text: its data, its runs' replays, and its script.

The limits count bytes and records, and not seconds, so that the same results give the same page.
"""

import base64
import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import chain, islice

import msgspec

from situate.campaign.failures import FailureKind
from situate.model.verdict import TraceResult
from situate.report.replay.reader import ReplayReader
from situate.report.run_list import worst_first

MOST_REPLAYS = 1000
MOST_BYTES = 16_000_000
"""Of all replays, as they stand in the page."""
MOST_RECORDS, MOST_RECORDS_OF_ONE = 500_000, 200_000
_IMPORT = re.compile(r'\bfrom "\./([^"]+)"')


def packed(value: object) -> str:
    """As deflated JSON in base64, which no text within it can break out of."""
    return base64.b64encode(zlib.compress(msgspec.json.encode(value), 4)).decode()


@dataclass
class PackedReplays:
    """By the path of each trace. One that is in neither has found no room."""

    replays: dict[str, str] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)


def pack_replays(
    reader: ReplayReader,
    traces: Iterable[TraceResult],
    kinds: Iterable[FailureKind],
    command_of: Callable[[TraceResult], str],
) -> PackedReplays:
    """First the simplest case of each kind of failure, then the other runs from the worst to the best."""
    in_order = {trace.path: trace for trace in chain((kind.cases[0][0] for kind in kinds), worst_first(traces))}
    found, room = PackedReplays(), MOST_BYTES
    for trace in islice(in_order.values(), MOST_REPLAYS):
        if reader.records_read >= MOST_RECORDS or room < MOST_BYTES / 100:
            break
        replay = reader.replay(trace, MOST_RECORDS_OF_ONE)
        if replay.problem:
            found.problems[trace.path] = replay.problem
            continue
        replay.command = command_of(trace)
        text = packed(replay)
        if len(text) <= room:
            found.replays[trace.path] = text
            room -= len(text)
    return found


@cache
def import_map(entry: str | None = None) -> dict[str, dict[str, str]]:
    """The script's modules as `data:` addresses. Those have no folder, so the modules name each other `situate/…`.

    With an `entry`, it has only the modules which that one needs.
    """
    folder = files("situate.report") / "script"
    pending = [entry] if entry else [file.name for file in folder.iterdir() if file.name.endswith(".js")]
    imports = {}
    while pending:
        name = pending.pop()
        if f"situate/{name}" in imports:
            continue
        source = (folder / name).read_text("utf-8")
        pending += _IMPORT.findall(source)
        source = _IMPORT.sub(r'from "situate/\1"', source) + f"//# sourceURL=situate/{name}\n"
        imports[f"situate/{name}"] = f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"
    return {"imports": dict(sorted(imports.items()))}
