"""Puts one of the tolerated faults into a dense test.

`tolerate` says nothing of two at once, or of one twice in a row.
"""

from collections.abc import Iterator
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.faults import at_its_worst
from situate.model import expression as e
from situate.model.event import Event
from situate.model.specification import Specification

RECOVERY = 10.0
"""The least seconds from the end of a fault to its return."""


def fault_events(specification: Specification, turn: int, start: float, end: float, random: Random) -> Iterator[Event]:
    """The faults take turns, and so does having none."""
    options = (None, *specification.tolerated)
    fault = options[turn % len(options)]
    if fault is None:
        return
    harshest = at_its_worst(fault)
    if harshest.duration is None:
        yield fault
    elif fault.channel == "signal":  # it waits for something to hit
        time = round(random.uniform(0, end / 3), 1)
        yield changed(harshest, at=time, when=e.Occurs(fault.name, sent=True), maybe=True)
    else:
        time = round(start + random.uniform(0, min(RECOVERY, end - start)), 1)
        while time <= end:
            yield changed(random.choice((fault, harshest)), at=time, maybe=True)
            time = round(time + harshest.duration + random.uniform(1, 1.5) * RECOVERY, 1)
