"""Refuses a fault of a sensor or a command that does not exist: it would hit nothing, and its test would pass.

An adapter may declare its `sensors` and `commands`, and then a wrong name is found before anything runs. For any other,
the names are those that the run has shown.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from situate.base.diagnostic import suggest
from situate.model.event import Channel, Disturb, Fault
from situate.simulate.adapter import SetupError, declared_units
from situate.simulate.robots.noise import is_same_unit

if TYPE_CHECKING:
    from situate.simulate.loop import SimulationLoop


def declared_problem(fault: Fault, adapter: object) -> str:
    """What the declarations of the adapter, or of one of its simulations, have against the fault."""
    return problem_with(fault, declared_units(adapter, fault.channel))


def problem_with(fault: Fault, units: Mapping[str, str]) -> str:
    """`units` are those of all that its channel has, by name."""
    if not units:
        return ""
    if fault.name and fault.name not in units:
        return _unknown(fault.channel, fault.name, units)
    if isinstance(fault, Disturb) and fault.unit:
        wanted = [units[fault.name]] if fault.name else list(dict.fromkeys(units.values()))
        if all(wanted) and not any(is_same_unit(fault.unit, unit) for unit in wanted):
            what = f"{fault.channel} '{fault.name}'" if fault.name else fault.channel
            return f"the {what} is in {' and '.join(wanted)}, and cannot be disturbed by {fault.unit}"
    return ""


def check_declared(planned: Iterable[Fault], simulation: object) -> None:
    for fault in planned:
        problem = declared_problem(fault, simulation)
        if problem:
            raise SetupError(problem)


def check_seen(planned: Collection[Fault], loop: "SimulationLoop", simulation: object) -> None:
    """At the end of a run, since a simulator may show a sensor only now and then."""
    sensors = {name: None for robot in loop.robots.values() for name in robot.sensors.known}
    commands = {name: None for robot in loop.robots.values() for name in robot.actuators.known}
    seen: Mapping[Channel, Collection[str]] = {"sensor": sensors, "command": commands}
    for channel, shown in seen.items():
        known = declared_units(simulation, channel) or shown
        for name in (*(fault.name for fault in planned if fault.channel == channel), *loop.faults.names[channel]):
            if name and name not in known:
                raise SetupError(_unknown(channel, name, known))


def _unknown(channel: Channel, name: str, known: Collection[str]) -> str:
    hint = suggest(name, known)
    problem = f"a fault names the {channel} '{name}', and there is none"
    return f"{problem}; {hint}" if hint else problem
