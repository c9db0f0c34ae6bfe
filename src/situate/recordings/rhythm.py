"""Learns how often a source speaks, and so how long it may stay quiet before its data is missing.

The intervals between samples are judged in blocks. A block is even if its usual interval is not much shorter than its
longest, once the rare longest (dropped samples) and the very short (bursts) are set aside. A block whose intervals are
all short counts too, with a wider limit: that is a stream behind a bad link. A source is regular while such blocks
outweigh the others, so a fit of jitter does not end it, and a chance run of events does not make it. Only the past is
used, which lets a pipe be read as a file is. Time and memory are constant for each sample.
"""

import math
from bisect import bisect_right
from functools import lru_cache

SHORTEST_SILENCE = 1.05  # seconds: a loaded computer or a wireless link holds messages up for as long as one
PERIODS = 5.5  # four samples in a row may be dropped, and five may not
BLOCK = 16  # intervals
FEWEST = 4  # intervals, from which a rhythm can be told
BRISK = 0.25  # seconds: nobody writes all intervals so short by hand
_BRISK_IN_A_BLOCK = 0.5  # seconds: nor a whole block of these
_FIRST_LIMIT = 10.0  # seconds, for a stream that has not shown its rhythm yet
_SAME_SAMPLE = 0.008  # seconds, within which samples are one burst
_MOST_CREDIT = 3  # blocks


class Rhythm:
    """Times are in seconds.

    With `is_sampled` the user vouches for the source, and its intervals need not be even. A source of places, speeds
    or a repeated level `may_stream`: two quick samples of it begin a stream, where two of a switch are a pulse.
    """

    __slots__ = ("_credit", "_intervals", "_is_sampled", "_may_stream", "is_young", "last", "limit", "period")

    def __init__(self, is_sampled: bool = False, may_stream: bool = False) -> None:
        self.last = -math.inf  # the time of the latest sample
        self.period = math.inf  # the next sample is due after this
        self.limit = math.inf  # a longer gap is a silence; infinite unless the source is regular
        self.is_young = True  # in its first block
        self._is_sampled = is_sampled
        self._may_stream = may_stream
        self._intervals: list[float] = []
        self._credit = 0  # even blocks less the others, within bounds, so that it can change its mind

    def beat(self, t: float) -> None:
        interval = t - self.last
        if interval < _SAME_SAMPLE:
            return
        self.last = t
        if interval == math.inf:
            return
        self._intervals.append(interval)
        if len(self._intervals) == BLOCK:
            self._judge_block()
        elif self.is_young:
            self.period, self.limit = self._estimate() or (math.inf, math.inf)

    def copy(self) -> "Rhythm":
        other = Rhythm()
        for name in self.__slots__:
            setattr(other, name, getattr(self, name))
        other._intervals = list(self._intervals)
        return other

    def _judge_block(self) -> None:
        estimate = self._estimate()
        if estimate:
            self._credit = min(self._credit + 1, _MOST_CREDIT)
        else:
            self._credit = max(self._credit - 1, -_MOST_CREDIT)
        if self._credit <= 0:
            self.period = self.limit = math.inf
        elif estimate:
            self.period, self.limit = estimate
        self.is_young = False
        self._intervals.clear()

    def _estimate(self) -> tuple[float, float] | None:
        return _estimate(tuple(self._intervals), self._is_sampled, self._may_stream)


@lru_cache(maxsize=16)  # the sources of one log often speak at the same times
def _estimate(seen: tuple[float, ...], is_sampled: bool, may_stream: bool) -> tuple[float, float] | None:
    """The period and the limit, if these intervals are even or brisk."""
    count, slowest = len(seen), max(seen)
    if count < FEWEST and not is_sampled:
        return (slowest, _FIRST_LIMIT) if may_stream and slowest <= BRISK else None
    rare = (count + 3) // 8  # the longest, which are set aside: two of a whole block
    intervals = sorted(seen)[: count - rare]
    longest = intervals[-1]
    usual = intervals[bisect_right(intervals, longest / 8) :]
    period = usual[(len(usual) - 1) // 2]
    if count < BLOCK // 2:  # noqa: SIM108
        is_even = intervals[0] >= 0.7 * longest  # so few events look regular by chance, unless the test is strict
    else:
        is_even = len(usual) >= FEWEST and period >= 0.45 * longest
    if is_even or is_sampled:
        return period, max(SHORTEST_SILENCE, PERIODS * period, 3 * longest)
    is_brisk = longest <= _BRISK_IN_A_BLOCK if count == BLOCK else slowest <= BRISK
    return (period, max(SHORTEST_SILENCE, 10 * longest)) if is_brisk else None
