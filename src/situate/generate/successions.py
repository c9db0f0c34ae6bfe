"""Joins the plans of several triggers into one: at one instant, inside each other's windows, or after them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product

from situate.generate.plan import STEP, SUBJECT, Phase, Plan, cleared, deferred, joined, loosened
from situate.model.event import Event, rename_event
from situate.model.expression import Expression, Fragment, Variable


def overlapping(parts: Sequence[Plan], window: float) -> list[Plan]:
    """From plans that keep all that each part asks for, to those that let the parts interfere least.

    `window` is the shortest of the earlier parts', in seconds.
    """
    # The activations use about half of that window, in whole steps of a simulator if those fit.
    gap = min(3 * STEP, max(round(window / 2 / len(parts), 1), STEP), window / (len(parts) - 1))
    room = 0 if any(phase.lasting for phase in parts[-1].phases) else window  # a walk takes its own time
    loose = (loosened(parts[0]), *(deferred(loosened(part)) for part in parts[1:]))
    plans = [
        _in_a_row(parts, gap, room),
        _in_a_row(parts, gap, 0),
        _in_a_row(tuple(map(loosened, parts)), gap, room),
        _in_a_row(loose, gap, room),
    ]
    if len(parts) == 2:  # the first one's objects leave before the second begins
        pause = min(gap, STEP)
        plans.append(joined(cleared(loose[0], pause), loose[1], loose[1].length + pause))
    return list(dict.fromkeys(plans))


def _in_a_row(parts: Sequence[Plan], gap: float, window: float) -> Plan:
    """Each activation follows the one before. A part starts only then, if it can still end within `window`."""
    whole, *later = parts
    spare = (window - sum(part.length for part in later)) / len(later)
    for part in later:
        offset = part.length + min(gap, spare) if spare >= STEP else gap
        whole = joined(whole, part, offset)
    return whole


def one_after_another(parts: Sequence[Plan], windows: Sequence[float]) -> Iterator[Plan]:
    """Each part begins once the window of the one before is over."""
    for first, *rest in list(map(loosened, parts)), parts:
        for later in rest, list(map(deferred, rest)):
            whole = first
            for window, part in zip(windows, later, strict=False):
                whole = joined(cleared(whole, window + 2 * STEP), part, part.length + 3 * STEP)
            yield whole


def at_once(parts: Sequence[Plan]) -> Plan:
    """All activations come at one instant. Unlike in `joined`, a name in two parts is one object, and said once."""
    conditions: dict[tuple[Variable, ...], dict[Expression, None]] = defaultdict(dict)
    for fragment in chain.from_iterable(part.fragments for part in parts):
        conditions[fragment.variables].update(dict.fromkeys(fragment.conditions))
    fragments = tuple(Fragment(variables, tuple(own)) for variables, own in conditions.items())
    names = [name for name in Plan(others=fragments).variables if name != SUBJECT]
    apart = [pair for part in parts for pair in part.apart]
    for part in parts:
        own = part.variables
        apart += product(part.fresh, (name for name in names if name not in own))
    return Plan(
        others=fragments,
        preferred=tuple(dict.fromkeys(chain.from_iterable(part.preferred for part in parts))),
        apart=tuple(dict.fromkeys(apart)),
        fresh=tuple(dict.fromkeys(chain.from_iterable(part.fresh for part in parts))),
        breakable=tuple(dict.fromkeys(chain.from_iterable(part.breakable for part in parts))),
        phases=_ending_together(parts),
        lead=min(part.lead for part in parts),
    )


def _ending_together(parts: Sequence[Plan]) -> tuple[Phase, ...]:
    """Phases that have one time and wait for the same become one, so that one state is sought for all their values."""
    alike: dict[Phase, list[Phase]] = defaultdict(list)
    for part in parts:
        for phase in part.phases:
            time = round(phase.time - part.phases[-1].time, 6)
            alike[Phase(time=time, when=phase.when, lasting=phase.lasting)].append(phase)
    merged = []
    for bare, phases in alike.items():
        events: list[Event] = []
        for own in dict.fromkeys(phase.events for phase in phases):  # one message may trigger several
            events += [rename_event(event, {}, len(events)) for event in own]
        reach = dict.fromkeys(chain.from_iterable(phase.reach for phase in phases))
        merged.append(replace(bare, reach=tuple(reach), events=tuple(events)))
    return tuple(sorted(merged, key=lambda phase: phase.time))
