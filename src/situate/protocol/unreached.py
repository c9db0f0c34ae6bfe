"""Says what a goal amounts to that no path of the closed net meets.

A test does not stay inside the closed net: it sends malformed and mistimed inputs. So an output is infeasible only if
the modules under test cannot send it whatever they are sent. The other goals are about what the partners bring about,
and their proofs say so.
"""

from dataclasses import replace

from situate.base.diagnostic import InputError
from situate.coverage.goal import Status
from situate.model.verdict import TraceResult
from situate.protocol.conformance import CHECKS
from situate.protocol.goals import port_goals
from situate.protocol.net import Waypoint, without_places
from situate.protocol.space.search import PathFinder
from situate.protocol.system import Port, System

_OPEN_LIMIT = 1_000_000
"""Steps of the search with any inputs, whose state space is often endless."""


def unreached(system: System, goal: str, limit: int) -> tuple[Status, str]:
    """The goal's status, with the reason."""
    port = _port_of(system, goal)
    if port is None or port.is_input:
        return "infeasible", "proved unreachable in the net, while the partners send only what it says"
    if _may_send(system, port, min(limit, _OPEN_LIMIT)):
        return "unknown", "no valid exchange has it, but an invalid or mistimed input may bring it about"
    return "infeasible", "proved unreachable in the net, whatever the inputs"


def refutes(system: System, goal: str, trace: TraceResult) -> bool:
    """Whether a trace that ticks an infeasible goal shows its proof to be false.

    It does not if the system has left the net, nor by an input, of which the harness sends more than the partners do.
    """
    port = _port_of(system, goal)
    if port and port.is_input:
        return False
    verdicts = [trace.requirements[name].verdict for name in CHECKS if name in trace.requirements]
    return bool(verdicts) and "violated" not in verdicts and "inconclusive" not in verdicts


def _port_of(system: System, goal: str) -> Port | None:
    return next((port for port in system.ports.values() if goal in port_goals(port)), None)


def _may_send(system: System, port: Port, limit: int) -> bool:
    """Whether it can happen with every input always at hand, or the search gives up."""
    senders = []
    for own, transition in enumerate(system.transitions):
        if any(letter.port == port for letter in system.moved(transition, is_input=False)):
            senders.append(own)
    if not senders:
        return False
    inputs = {*system.letters, *system.handlers(None)}
    events = [without_places(event, inputs) for event in system.own_net.events]
    try:
        finder = PathFinder(replace(system.own_net, events=events), limit=limit)
        return finder.shortest([Waypoint(tuple(senders))]) is not None
    except InputError:
        return True
