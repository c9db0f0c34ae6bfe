"""Checks that no verdict of a run in real time is owed to its lag.

While a step is late, the world stands still and the wall clock does not. A delay that a node measures by that clock
then looks shorter in the trace than it was: a late answer may look timely, and a late brake costs too little way. So
the trace is judged twice: as it is, and with the times that the nodes saw and the robots driving on meanwhile. The run
counts only if both fail the same requirements.
"""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from msgspec.structs import replace

from situate.model.expression import CARRIER
from situate.model.specification import Specification
from situate.model.trace import Appeared, Changed, Header, Message, Record, microseconds
from situate.sut.reply import FellBehind

_REACTION = 2_000_000
"""Microseconds within which a robot is taken to have steered by what it senses, whatever way it had gained."""


def check_lag(specification: Specification, records: Sequence[Record], lags: Mapping[int, float]) -> None:
    """`lags` has the seconds by which steps came late, by their times in microseconds and in their order."""
    as_recorded = _failed(specification, records)
    as_seen = _failed(specification, _by_wall_clock(_driven_on(records, lags), lags))
    if as_recorded != as_seen:
        names = ", ".join(sorted(as_recorded ^ as_seen))
        problem = f"the steps came {sum(lags.values()):.2f} s late in all, which decides the verdict on {names}"
        raise FellBehind(f"fell behind: {problem}; lower --jobs, or set use_sim_time in every node")


def _failed(specification: Specification, records: Iterable[Record]) -> set[str]:
    from situate.oracle.judge import count_demands

    judged = count_demands(specification, list(specification.requirements.values()), records)
    return {name for name, judgement in judged.items() if judgement.failed}


def _by_wall_clock(records: Iterable[Record], lags: Mapping[int, float]) -> Iterator[Record]:
    steps, totals = list(lags), [0.0, *accumulate(lags.values())]

    def seen(t: float) -> float:
        return t + totals[bisect_right(steps, microseconds(t))]

    for record in records:
        if isinstance(record, Header):
            yield record if record.until is None else replace(record, until=seen(record.until))
        elif isinstance(record, Message) and record.sent is not None:
            yield replace(record, t=seen(record.t), sent=seen(record.sent))
        else:
            yield replace(record, t=seen(record.t))


def _driven_on(records: Iterable[Record], lags: Mapping[int, float]) -> Iterator[Record]:
    """Each driven robot, and each of its loads, is further on by the way that it would have gone in the recent lags."""
    driven: tuple[str, ...] = ()
    ways: dict[str, _Way] = defaultdict(lambda: _Way(lags))
    carriers: dict[str, object] = {}  # by the load's id
    for record in records:
        if isinstance(record, Header):
            driven = record.driven
        if isinstance(record, Appeared):
            carriers.pop(record.id, None)
        if isinstance(record, Appeared | Changed) and CARRIER in record.values:
            carriers[record.id] = record.values[CARRIER]
        if isinstance(record, Appeared | Changed) and _gives_place(record.values):
            place, gain = ways[record.id].moved(microseconds(record.t), record.values)
            if record.id in driven or carriers.get(record.id) in driven:
                place += gain
            yield replace(record, values={**record.values, "x": place.real, "y": place.imag})
        else:
            yield record


def _gives_place(values: Mapping[str, Any]) -> bool:
    coordinates = [values[name] for name in ("x", "y") if name in values]
    return bool(coordinates) and None not in coordinates


class _Way:
    """Of one object. Places and velocities are complex numbers."""

    def __init__(self, lags: Mapping[int, float]) -> None:
        self._lags = deque(lags.items())  # those that are still to come
        self._gains: list[tuple[int, complex]] = []  # the way during each recent one, with its time
        self._time = 0
        self._place: complex | None = None

    def moved(self, time: int, values: Mapping[str, Any]) -> tuple[complex, complex]:
        """Its place, and the way that it would have gone in the recent lags."""
        before = self._place or 0j
        place = complex(values.get("x", before.real), values.get("y", before.imag))
        velocity = 0j if self._place is None else (place - before) * 1e6 / max(time - self._time, 1)
        self._time, self._place = time, place
        while self._lags and self._lags[0][0] <= time:
            step, seconds = self._lags.popleft()
            self._gains.append((step, velocity * seconds))
        self._gains = [(step, way) for step, way in self._gains if time - step <= _REACTION]
        return place, sum((way for _, way in self._gains), 0j)
