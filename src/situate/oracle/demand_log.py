"""What a requirement demanded in one trace, and when: for people who look at the run. No verdict depends on it."""

import base64
import zlib
from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec

Outcome = Literal["met", "failed", "open", "excused", "late"]
"""A `late` demand came after the end of the test, where only a failure counts."""

_DEMANDS = 2000
"""Of one requirement. Past these only failed ones are noted, up to as many again."""


class Demand(NamedTuple):
    """A scenario's activation, or a stretch of time in which a property asks something. Times are in microseconds."""

    start: int
    end: int  # when its outcome was certain, or when the trace ended
    outcome: Outcome
    binding: dict[str, str]


class Closest(NamedTuple):
    """Where a property came nearest to failing, or failed by most."""

    margin: float
    time: int
    binding: dict[str, str]
    course: list[tuple[int, float | None]]  # that binding's margin from each time on; None where no number decides


class DemandLog(msgspec.Struct, omit_defaults=True):
    room: int = 100_000  # the segments of signals that a property may keep for its log's sake
    demands: list[Demand] = []
    closest: Closest | None = None
    cut: int | None = None  # from this time on, some demands are not noted

    def add(self, demand: Demand) -> None:
        if len(self.demands) < (2 * _DEMANDS if demand.outcome == "failed" else _DEMANDS):
            self.demands.append(demand)
        else:
            self.cut_at(demand.start)

    def cut_at(self, time: int) -> None:
        self.cut = time if self.cut is None else min(self.cut, time)


def pack_logs(logs: Mapping[str, DemandLog]) -> str:
    return base64.b64encode(zlib.compress(msgspec.json.encode(logs))).decode()


def unpack_logs(packed: str) -> dict[str, DemandLog]:
    return msgspec.json.decode(zlib.decompress(base64.b64decode(packed)), type=dict[str, DemandLog])
