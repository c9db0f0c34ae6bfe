"""Puts a bag's messages on the trace's clock: simulated time, log time or header time.

A topic comes in the order of the log. By their stamps, messages may be out of order, so they wait in a heap until one
comes that is `DISORDER_LIMIT` later. A stamp that lies before one already passed on is an error.
"""

import heapq
import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from situate.base.diagnostic import InputError, suggest
from situate.model.trace import microseconds
from situate.recordings.bag import Bag
from situate.recordings.fields import stamp_of
from situate.recordings.rhythm import BLOCK, SHORTEST_SILENCE, Rhythm
from situate.recordings.settings import Log, Time
from situate.recordings.silence import SilenceWarnings
from situate.recordings.simulated_time import SimulatedTime

DISORDER_LIMIT = 10  # seconds by which a header's stamp may lie before an earlier message's
DISCOVERY = 5  # seconds that a recorder may take to find a topic
_CLOCK_LOST = 2 * 10**9  # nanoseconds of stamps after the last tick

Logged = tuple[int, int | None, Any]
"""Log time, stamp and content. The stamp is None where there is no header."""


class Arrival(NamedTuple):
    t: int  # in the trace, in microseconds
    number: int  # keeps the order of the log where times are equal
    logged: int  # nanoseconds
    message: Any


class Topics:
    """`required` are the mapped topics that hold messages."""

    def __init__(self, bag: Bag, required: list[str], time: Time | None) -> None:
        self.bag = bag
        self.is_by_header = time == "header"
        self._required = required
        self._clock = None if time == "log" else SimulatedTime.of(bag)
        if time == "clock" and self._clock is None:
            raise InputError.at(bag.name, "the recording has no /clock that runs", 'record it, or set time = "log"')
        if bag.setback:
            hint = "record each run in a bag of its own, with a clock that is not set meanwhile"
            raise InputError.at(bag.setback, "the log times jump back: the recorder's clock was set back", hint)
        self._latest = 0  # of the times in the trace that messages have had
        self._last_logged = (0, 0)  # the latest log time, with that message's time in the trace
        firsts = {topic: next(self._logged(topic)) for topic in required}
        self.first_logged = bag.start  # at which the trace begins
        if self._clock or self.is_by_header:
            self.first_logged = min(first[0] for first in firsts.values())
        if self.is_by_header:
            self._origin = self._earliest_stamp(firsts)
        elif self._clock:
            self._origin = min(self._clock.first[1], *(self._clock.at(first[0]) for first in firsts.values()))
        else:
            self._origin = bag.start
        self.first_stamp = self._origin if self.is_by_header else None

    @property
    def end(self) -> int:
        """Once all is read: where the recording ends. It goes on for as long as its clock does, so silence shows."""
        if self._clock:
            return max(self._latest, self._in_trace(self._clock.last[1]))
        if self.is_by_header:
            logged, t = self._last_logged
            return max(self._latest, t + (self.bag.end - logged) // 1000)
        return max(self._latest, self._in_trace(self.bag.end))

    def arrivals(self, topic: str) -> Iterator[Arrival]:
        return self.in_order(topic, self._logged(topic))

    def in_order(self, topic: str, messages: Iterable[Logged]) -> Iterator[Arrival]:
        """Takes them in the order of the log, and gives them in that of the trace."""
        waiting: list[Arrival] = []
        window = DISORDER_LIMIT * 1_000_000 if self.is_by_header else 0
        released = -math.inf
        has_stamps = False
        for number, (logged, stamp, message) in enumerate(messages):
            t = self._in_trace(self._time(logged, stamp))
            if self.is_by_header:
                self._check_stamp(topic, logged, t, released)
            else:
                t = int(max(t, released))  # after the last tick of /clock, it is the stamps that tell
            has_stamps = has_stamps or stamp != 0
            self._latest = max(self._latest, t)
            self._last_logged = max(self._last_logged, (logged, t))
            heapq.heappush(waiting, Arrival(t, number, logged, message))
            while waiting and waiting[0].t <= t - window:
                released = waiting[0].t
                yield heapq.heappop(waiting)
        if len(waiting) > 1 and not has_stamps:
            raise InputError.at(self.bag.name, f"the stamps of {topic} are all 0", 'set time = "log"')
        yield from sorted(waiting)

    def is_pause(self, start: float, stop: float) -> bool:
        """Whether no topic at all has a message for much of this stretch of the trace, in seconds."""
        first = max(0, bisect_left(self._pauses, (start,)) - 1)  # the one before may reach into it
        overlapping = self._pauses[first : bisect_left(self._pauses, (stop,))]
        return any(min(stop, end) - max(start, begin) > (stop - start) / 2 for begin, end in overlapping)

    def stall_after(self, t: float) -> float:
        """The length of the recorder's stall that begins at about this time of the trace, in seconds, or 0."""
        index = bisect_left(self._stalls, (t - SHORTEST_SILENCE,))
        return sum(stop - start for start, stop in self._stalls[index : index + 1] if start < t + SHORTEST_SILENCE)

    @cached_property
    def _pauses(self) -> list[tuple[float, float]]:
        return sorted(self._in_seconds(*pause) for pause in self.bag.pauses)

    @cached_property
    def _stalls(self) -> list[tuple[float, float]]:
        return sorted(self._in_seconds(*stall) for stall in self.bag.stalls)

    def _in_seconds(self, start: int, stop: int) -> tuple[float, float]:
        """A stretch of the log in the trace's time."""
        shift = 0
        if self.is_by_header and not self._clock:
            latest = self.bag.latest(self._required[0], start)
            stamp = _stamp(latest[1]) if latest else None
            if latest and stamp:
                shift = stamp - latest[0]
        origin = self._origin - shift
        return (self._time(start, None) - origin) / 1e9, (self._time(stop, None) - origin) / 1e9

    def _logged(self, topic: str) -> Iterator[Logged]:
        for logged, message in self.bag.messages(topic):
            yield logged, _stamp(message), message

    def _earliest_stamp(self, firsts: dict[str, Logged]) -> int:
        for logged, stamp, _ in firsts.values():
            if self._clock and stamp and abs(stamp - logged) < abs(stamp - self._clock.at(logged)):
                self._clock = None  # these nodes did not heed /clock
        times = sorted((self._time(logged, stamp), topic) for topic, (logged, stamp, _) in firsts.items())
        (origin, early), (last, late) = times[0], times[-1]
        if last - origin > 10 * (self.bag.end - self.bag.start) + 60e9:
            message = f"{early} and {late} follow different clocks, {(last - origin) / 1e9:.0f} s apart"
            hint = 'a message with no header has only its log time: set time = "log"'
            raise InputError.at(self.bag.name, message, hint)
        return origin

    def _check_stamp(self, topic: str, logged: int, t: int, released: float) -> None:
        if t > (self.bag.end - self.bag.start) + 86_400_000_000:  # a thousand times the log's length, and a day
            raise InputError.at(self.bag.place(topic, logged), "the stamps jump ahead in time", 'set time = "log"')
        if t < released:
            hint = 'split the recording where its clock was reset, or set time = "log"'
            raise InputError.at(self.bag.place(topic, logged), "the stamps jump back in time", hint)

    def _time(self, logged: int, stamp: int | None) -> int:
        """A message's time on the chosen clock, in nanoseconds."""
        clock = self._clock
        if self.is_by_header and stamp is not None:
            return stamp
        if clock is None:
            return logged
        time, last = clock.at(logged), clock.last[1]
        if time <= last + clock.step:
            return time
        # With no tick, simulated time stands still, unless a stamp in that time shows otherwise.
        is_simulated = stamp is not None and abs(stamp - time) <= abs(stamp - logged)
        shown = min(time, stamp) if stamp and is_simulated else 0
        if shown > last + clock.step + _CLOCK_LOST:
            message = f"/clock stops at {last / 1e9:.3f} s of simulated time, but the stamps go on"
            raise InputError.at(self.bag.place(clock.topic, clock.last[0]), message, 'set time = "header" or "log"')
        return max(last + clock.step, shown)

    def _in_trace(self, time: int) -> int:
        return int(time - self._origin + 500) // 1000


class Silences:
    """Finds where a topic that says how things stand fails to. Times are in microseconds."""

    def __init__(
        self,
        topics: Topics,
        topic: str,
        log: Log | None,
        max_age: float | None,
        notes: SilenceWarnings,
        may_stream: bool,
    ) -> None:
        self._topics = topics
        self._topic = topic
        self._notes = notes
        self._log = log
        self._max_age = max_age
        self._rhythm = Rhythm(log == "samples", may_stream)
        self._opening = self._rhythm.copy()  # hears the first block ahead, so that an early silence shows too
        self._last: int | None = None
        for arrival in islice(topics.arrivals(topic), BLOCK + 1):
            self._opening.beat(arrival.t / 1e6)

    def hear(self, t: int) -> None:
        self._last = t
        self._rhythm.beat(t / 1e6)

    def before(self, t: int, consequence: str) -> int | None:
        """When the silence began that lasts until `t`, if there is one. The user is told of the first."""
        since = self._since(t)
        if since is not None:
            self._notes.silence(self._topic, (self._last or 0) / 1e6, consequence)
        return since

    def _since(self, t: int) -> int | None:
        rhythm = self._opening if self._rhythm.is_young else self._rhythm
        limit = math.inf if self._log == "changes" else rhythm.limit
        if self._last is None:
            return 0 if t / 1e6 > max(DISCOVERY, limit if self._max_age is None else self._max_age) else None
        if self._max_age is not None:
            stale = self._last + microseconds(self._max_age) + 1
            return stale if stale < t else None
        if (t - self._last) / 1e6 > limit + self._topics.stall_after(self._last / 1e6):
            return self._last + microseconds(rhythm.period)
        return None


def _stamp(message: Any) -> int | None:
    """A TF message has that of its first transform."""
    transforms = getattr(message, "transforms", None)
    stamped = transforms[0] if isinstance(transforms, list) and transforms else message
    return stamp_of(stamped) if hasattr(stamped, "header") else None


def topic_in(bag: Bag, name: str, optional: bool = False) -> str | None:
    topic = bag.topic(name)
    if optional or (topic and bag.counts[topic]):
        return topic
    if bag.is_cut:
        raise InputError.at(bag.name, f"the recording breaks off before '{name}' has a message")
    if topic is None:
        raise InputError.at(bag.name, f"the recording has no topic '{name}'", suggest(name, bag.types))
    hint = "a topic of [[recording.messages]] that may stay silent takes optional = true"
    raise InputError.at(bag.name, f"the topic '{name}' has no messages", hint)
