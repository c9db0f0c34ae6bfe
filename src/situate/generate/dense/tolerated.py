"""Puts tolerated faults into a dense test.

`tolerate` says nothing of two at once, or of one right after another. So a test has either one fault whose time it
cannot choose, or short faults of sensors and commands that are well apart.
"""

from collections.abc import Iterator, Sequence
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.agency import Agency
from situate.coverage.faults import at_its_worst
from situate.generate.dense.missions import spare_time
from situate.generate.dense.switches import Switch
from situate.generate.missions.pace import RESTART
from situate.generate.missions.staging import Stager
from situate.model import expression as e
from situate.model.event import Event, Fault

RECOVERY = 6.0
"""The least seconds from the end of one fault to the next."""
FAULTY = 1 / 3
"""The most of a robot's time that faults by the clock may cost it."""
TURNS = 3
"""Each test of so many has a fault whose time it cannot choose, or else none."""


def short_faults(tolerated: Sequence[Fault]) -> list[Fault]:
    """Those whose time a test can choose."""
    return [fault for fault in tolerated if fault.channel != "signal" and fault.duration is not None]


def affordable_faults(stager: Stager, robots: int = 1) -> list[Fault]:
    """The short faults that a job's deadline has room for, beside other disturbances. A robot may have to stand."""
    longest = max(stager.pace.hold_up, FAULTY * spare_time(stager, robots)) - RESTART
    faults = short_faults(stager.agency.specification.tolerated)
    return [fault for fault in faults if (at_its_worst(fault).duration or 0.0) <= longest]


def fault_switches(faults: Sequence[Fault]) -> list[Switch]:
    return [Switch("(fault)", at_its_worst(fault)) for fault in faults]


def action_faults(agency: Agency, *, has_peer: bool) -> list[Fault]:
    """Those that end again, and hit what a robot asks of the world or of another robot."""
    specification, faults = agency.specification, []
    for fault in specification.tolerated:
        if fault.channel != "signal" or fault.duration is None or fault.name in agency.endings:
            continue
        if specification.signals[fault.name].kind == "action" and (has_peer or fault.name in agency.heard):
            faults.append(fault)
    return faults


def by_the_clock(faults: Sequence[Fault], seconds: float, random: Random) -> Iterator[Fault]:
    """These short faults at uneven gaps, for so long."""
    time = random.uniform(0, RECOVERY)
    while faults and time < seconds:
        fault = random.choice(faults)
        harshest = at_its_worst(fault)
        assert harshest.duration is not None
        yield changed(random.choice((fault, harshest, harshest, harshest)), at=round(time, 1), maybe=True)
        time += max(harshest.duration + RECOVERY, (harshest.duration + RESTART) / FAULTY) * random.uniform(1, 1.3)


def fault_events(tolerated: Sequence[Fault], turn: int, times: Sequence[float], random: Random) -> Iterator[Event]:
    """`times` are those of the test's stimuli, in order. A short fault begins with one of them, or just before it."""
    short = short_faults(tolerated)
    others = [fault for fault in tolerated if fault not in short]
    if short and turn % TURNS != 1:
        yield from _at_stimuli(short, times, random)
    elif others and (short or turn % TURNS != 1):
        fault = others[(turn // TURNS if short else turn) % len(others)]
        if fault.duration is None:
            yield fault
        else:  # it waits for something to hit
            yield changed(at_its_worst(fault), when=e.Occurs(fault.name, sent=True), maybe=True)


def _at_stimuli(faults: Sequence[Fault], times: Sequence[float], random: Random) -> Iterator[Event]:
    free = 0.0
    for time in times:
        fault = random.choice(faults)
        harshest = at_its_worst(fault)
        assert harshest.duration is not None
        start = round(time - random.choice((0.0, 0.1, harshest.duration / 2)), 1)
        if start >= free and random.random() < 0.5:
            yield changed(random.choice((fault, harshest, harshest)), at=start, maybe=True)
            free = start + harshest.duration + RECOVERY
