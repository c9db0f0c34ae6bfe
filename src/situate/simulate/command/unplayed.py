"""Finds the faults, the further robots and the behaviours that a user's own simulator has not played.

A simulator that was written before a test used them passes over them, and the test would then pass without having
tested anything. So the trace must tell of each, or show its effect.
"""

import math
from collections.abc import Iterator, Sequence

from situate.model import event as e
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.trace import Changed, FaultBegan, Header, Message, Missed, Record
from situate.simulate.adapter import SetupError
from situate.simulate.job import earliest_times
from situate.simulate.origin import name_of
from situate.simulate.robots.faults import planned_faults


def check_drivers(scene: Scene, header: Header, records: Sequence[Record]) -> None:
    """That a robot moves or acts shows that something drives it, but not which system."""
    for driver in scene.drivers:
        is_shown = driver.sut is None and _is_active(driver.robot, records)
        if driver.robot not in header.driven and not is_shown:
            raise SetupError(
                f"the trace does not show that {driver.robot} was driven; list it in the header's 'driven'"
            )


def check_behaviours(specification: Specification, scene: Scene, header: Header) -> None:
    """Only those that may have a binding among the scene's objects."""
    metamodel = specification.metamodel
    for name, behaviour in specification.behaviours.items():
        types = [variable.type for variable in behaviour.scope.variables]
        may_apply = all(any(metamodel.is_a(one.type, type) for one in scene.objects) for type in types)
        if may_apply and name not in header.behaviours:
            raise SetupError(f"the trace does not say that {name} was played; list it in the header's 'behaviours'")


def unplayed_faults(
    specification: Specification, scene: Scene, records: Sequence[Record], step: float, *, is_generated: bool
) -> Iterator[Missed]:
    """A generated test counts without a fault that waits for a condition, which may never have held."""
    unclaimed = [record for record in records if isinstance(record, FaultBegan)]
    times = earliest_times(scene.events)
    for index, event in enumerate(scene.events):
        if not isinstance(event, e.Fault):
            continue
        is_timed = _is_timed(scene.events, index)
        latest = times[index] + step if is_timed else math.inf
        began = next(
            (one for one in unclaimed if _tells_of(one, event) and times[index] - step <= one.t <= latest), None
        )
        if began:
            unclaimed.remove(began)
        elif not event.maybe and not _has_effect(specification, scene, index, records, step):
            reason = f"the trace has no 'fault' record for {name_of(index, event)}"
            yield Missed(index, reason, is_timed or not is_generated)


def _is_active(robot: str, records: Sequence[Record]) -> bool:
    places: set[tuple[str, object]] = set()
    for record in records:
        if isinstance(record, Message) and record.sender == robot:
            return True
        if isinstance(record, Changed) and record.id == robot:
            places.update((name, record.values[name]) for name in ("x", "y", "heading") if name in record.values)
    return len(places) > len({name for name, _ in places})


def _is_timed(events: Sequence[e.Event], index: int | None) -> bool:
    """Whether the clock alone decides when the event happens."""
    for _ in events:  # an edited scene may have a circle
        if index is None:
            return True
        if events[index].when is not None or isinstance(events[index], e.Walking):
            return False
        index = events[index].after
    return index is None


def _tells_of(record: FaultBegan, fault: e.Fault) -> bool:
    told = record.fault, record.channel, record.name, record.robot
    return told == (type(fault).__name__.lower(), fault.channel, fault.name, fault.robot)


def _has_effect(specification: Specification, scene: Scene, index: int, records: Sequence[Record], step: float) -> bool:
    """Only the plain drop or delay of a message shows in a recording: in when the message arrives."""
    fault, times = scene.events[index], earliest_times(scene.events)
    if not isinstance(fault, e.Drop | e.Delay) or fault.channel != "signal" or fault.share < 1 or fault.robot:
        return False
    if specification.signals[fault.name].kind != "message" or not _is_timed(scene.events, index):
        return False
    start = times[index]
    end = math.inf if fault.duration is None else start + fault.duration
    arrivals = [record.t for record in records if isinstance(record, Message) and record.name == fault.name]
    rules = [rule for rule in specification.perceptions if rule.name == fault.name]
    if isinstance(fault, e.Drop):
        # What had left before the drop began still arrives.
        delays = [one.by for one in planned_faults(specification, scene.events) if isinstance(one, e.Delay)]
        lag = max((rule.latency for rule in rules), default=0.0) + sum(delays)
        return not any(start + lag + step < time < end - step for time in arrivals)

    sends = [at for at, one in enumerate(scene.events) if isinstance(one, e.Send) and one.name == fault.name]
    if rules or not all(_is_timed(scene.events, at) for at in sends):
        return not any(time >= start for time in arrivals)  # when they left is not known
    rank = -1 if scene.assignments else index  # among the events of its time
    expected = sorted(
        times[at] + (fault.by if (start, rank) < (times[at], at) and times[at] < end else 0) for at in sends
    )
    return all(arrival >= time - step / 2 for arrival, time in zip(arrivals, expected, strict=False))
