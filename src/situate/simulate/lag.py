"""Checks that no verdict of a run in real time is owed to its lag.

While a step is late, the world stands still and the wall clock does not. A delay that a node measures by that clock
then looks shorter in the trace than it was, and a late answer may look timely. So the trace is judged twice: with its
own times, and with those that the nodes saw. The run counts only if both fail the same requirements.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from msgspec.structs import replace

from situate.model.specification import Specification
from situate.model.trace import Header, Message, Record, microseconds
from situate.sut.reply import FellBehind


def check_lag(specification: Specification, records: Sequence[Record], lags: Mapping[int, float]) -> None:
    """`lags` has the seconds by which steps came late, by their times in microseconds and in their order."""
    as_recorded = _failed(specification, records)
    as_seen = _failed(specification, _by_wall_clock(records, lags))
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
