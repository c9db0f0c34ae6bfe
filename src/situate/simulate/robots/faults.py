"""The faults that have begun in a run, and which of them hit a sending or a reading.

Each fault draws from a random stream of its own, which follows from the run's seed and from what the fault hits. So a
test that loses one fault, as in shrinking, meets the others' chance as before.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

from situate.model.event import Channel, Delay, Event, Fault
from situate.model.specification import Specification
from situate.model.trace import FaultBegan, microseconds
from situate.simulate.recorder import Recorder


class ActiveFault(NamedTuple):
    fault: Fault
    end: float  # in microseconds; it hits until just before
    random: Random


class Faults:
    def __init__(self, recorder: Recorder, seed: int) -> None:
        self._recorder = recorder
        self._seed = seed
        self._active: dict[tuple[Channel, str], list[ActiveFault]] = {}
        self._counts: Counter[str] = Counter()  # of the streams that have been given out
        self.names: dict[Channel, dict[str, None]] = {"signal": {}, "sensor": {}, "command": {}}  # of all so far
        self._met: set[Fault] = set()  # those under which something was sent or read

    def begin(self, fault: Fault) -> None:
        recorder, kind = self._recorder, type(fault).__name__.lower()
        stream = f"{self._seed} {kind} {fault.channel} {fault.name} {fault.robot}"
        self._counts[stream] += 1
        end = math.inf if fault.duration is None else recorder.now + microseconds(fault.duration)

        key = fault.channel, fault.name
        lasting = [one for one in self._active.get(key, ()) if recorder.now < one.end]
        self._active[key] = [*lasting, ActiveFault(fault, end, Random(f"{stream} {self._counts[stream]}"))]
        self.names[fault.channel][fault.name] = None

        by = getattr(fault, "by", None)
        began = FaultBegan(recorder.t, kind, fault.channel, fault.name, fault.robot, fault.duration, by, fault.share)  # type: ignore[arg-type]
        recorder.records.append(began)

    def hits(self, channel: Channel, name: str, robot: str | None) -> list[ActiveFault]:
        """The faults that hit one sending or reading of this robot's, now. Each call draws their chances anew."""
        found = []
        for active in self._active.get((channel, name), ()):
            fault = active.fault
            applies = self._recorder.now < active.end and fault.robot in (None, robot)
            if applies and channel == "signal":
                self._met.add(fault)
            if applies and (fault.share >= 1 or active.random.random() < fault.share):
                found.append(active)
        return found

    def is_idle(self, fault: Fault) -> bool:
        """Whether it is of a message or an action, of which none has been sent while it lasted."""
        return fault.channel == "signal" and fault not in self._met


def has_kind(hits: Iterable[ActiveFault], kind: type[Fault]) -> bool:
    return any(isinstance(hit.fault, kind) for hit in hits)


def total_delay(hits: Iterable[ActiveFault]) -> int:
    """In microseconds. Delays that overlap add up."""
    return sum(microseconds(hit.fault.by) for hit in hits if isinstance(hit.fault, Delay))


def planned_faults(specification: Specification, events: Iterable[Event]) -> Iterator[Fault]:
    """Those among a scene's events, and those that a behaviour may bring."""
    yield from (event for event in events if isinstance(event, Fault))
    for behaviour in specification.behaviours.values():
        yield from (event for event in behaviour.events if isinstance(event, Fault))
