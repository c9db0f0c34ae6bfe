"""Long tests that set off several requirements again and again, with the same objects, in a crowd.

A short test meets the subject just after its start. A tour meets it in the middle of whatever it is doing, and with
all that it remembers of the triggers before.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.triggers import window_of
from situate.generate.plan import STEP, Phase, Plan, cleared, deferred, joined, loosened
from situate.generate.strategies.building_blocks import site_size
from situate.generate.suite import Suite
from situate.generate.trigger_plans import TriggerPlans
from situate.model.context import AbstractTest
from situate.model.event import Move

TOURS = 12
SIZES = (8, 3, 2)
"""The most requirements of each tour in turn. In a small one, no other requirement's trigger masks an answer."""
STOPS = 16
"""The activations in one tour."""
GAPS = (0.0, STEP, 3 * STEP, 0.7, 1.5, 3.0)
"""Seconds from the start of one trigger to that of the next."""
LONGEST_WINDOW = 10.0
"""Seconds. A requirement with a later deadline would leave a tour mostly idle."""
CROWD = 4
"""The objects that stand about besides."""


def tours(suite: Suite, trigger_plans: TriggerPlans) -> None:
    random, requirements = suite.random("tours"), suite.specification.requirements
    windows = {name: (window_of(one) or 0) / 1e6 for name, one in requirements.items()}
    names = [name for name in requirements if windows[name] <= LONGEST_WINDOW and _punctual(trigger_plans, name, "")]
    visits = dict.fromkeys(names, 0)
    for number, allowed in zip(range(min(suite.portion(TOURS), 2 * len(names))), suite.tries(), strict=False):
        if not allowed:
            return
        shuffled = random.sample(names, len(names))
        due = sorted(shuffled, key=visits.__getitem__)[: SIZES[number % len(SIZES)]]  # the least visited so far
        parts = _compatible(suite, trigger_plans, due, f"tour {number}")
        if parts:
            _add(suite, trigger_plans, parts, _fitting_stops(suite, parts, windows, random), random)
        # If none fitted, they all count as visited, or they would be due again and again.
        visits |= {name: visits[name] + 1 for name in parts or due}


def _punctual(trigger_plans: TriggerPlans, name: str, purpose: str) -> list[Plan]:
    """Plans that wait for nothing, since all that follows would wait too, and that can be played again."""
    plans = []
    for plan in trigger_plans.plans(name, name, timed=True, purpose=purpose):
        has_events = any(phase.events or phase.reach for phase in plan.phases)
        if has_events and not any(map(_waits, plan.phases)):
            plans.append(deferred(loosened(plan)))
    return plans


def _waits(phase: Phase) -> bool:
    return bool(phase.when) or any(isinstance(event, Move) for event in phase.events)


def _compatible(suite: Suite, trigger_plans: TriggerPlans, names: Sequence[str], purpose: str) -> dict[str, Plan]:
    """A plan for each requirement, less those whose objects cannot be in one context with the ones before."""
    parts: dict[str, Plan] = {}
    for name in names:
        part = _punctual(trigger_plans, name, purpose)[0]
        if not suite.prover.disprove(_together({**parts, name: part})):
            parts[name] = part
    return parts


def _together(parts: Mapping[str, Plan]) -> Plan:
    return reduce(lambda whole, part: joined(whole, part, 0), parts.values())


def _fitting_stops(
    suite: Suite, parts: Mapping[str, Plan], windows: Mapping[str, float], random: Random
) -> tuple[Phase, ...]:
    """In a mission, only as many as leave the robot time to arrive."""
    count = STOPS
    while True:
        stops = tuple(sorted(_stops(parts, windows, count, random), key=lambda phase: phase.time))
        if count <= 2 or suite.stager.has_time_for(Plan(phases=stops)):
            return stops
        count = count * 3 // 4


def _stops(parts: Mapping[str, Plan], windows: Mapping[str, float], count: int, random: Random) -> Iterator[Phase]:
    """Rounds of all the requirements, each round in another order. None comes again before its deadline."""
    order: list[str] = []
    while len(order) < count:
        order += random.sample(list(parts), len(parts))
    time = 0.0
    free = dict.fromkeys(parts, 0.0)  # when each may come again
    for name in order[:count]:
        stay = random.choice(GAPS[2:])
        phases = cleared(parts[name], stay).phases
        time = max(time + random.choice(GAPS), free[name])
        yield from (replace(phase, time=round(time + phase.time - phases[0].time, 6)) for phase in phases)
        free[name] = time + parts[name].length + max(stay, windows[name]) + 2 * STEP


def _add(
    suite: Suite, trigger_plans: TriggerPlans, parts: Mapping[str, Plan], stops: Sequence[Phase], random: Random
) -> None:
    """With as large a crowd as leaves every trigger working, and at last with none."""
    plan = replace(_together(parts), phases=tuple(stops), minimal=False)
    for more in (CROWD, CROWD // 2, 0) if not suite.specification.missions else (CROWD // 2, 0):
        least = site_size(suite.specification) + len(plan.variables) + more if more else 0
        test = suite.probe(replace(plan, least=least, seed=random.getrandbits(30)))
        if isinstance(test, AbstractTest):
            triggered = sorted(name for name in parts if trigger_plans.triggers(test, name))
            # A mission may be over before a tour is, crowd or no crowd.
            if len(triggered) == len(parts) or (triggered and (test.assignments or not more)):
                suite.add(changed(test, why=f"Triggers {', '.join(triggered)} again and again."))
                return
