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
from situate.generate.plan import STEP, Beat, Plan, cleared, deferred, joined, loosened
from situate.generate.suite import Suite
from situate.generate.trigger_plans import Repertoire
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


def tours(suite: Suite, repertoire: Repertoire) -> None:
    random, requirements = suite.random("tours"), suite.specification.requirements
    windows = {name: (window_of(one) or 0) / 1e6 for name, one in requirements.items()}
    names = [name for name in requirements if windows[name] <= LONGEST_WINDOW and _punctual(repertoire, name, "")]
    visits = dict.fromkeys(names, 0)
    for number, allowed in zip(range(min(TOURS, 2 * len(names))), suite.turns(), strict=False):
        if not allowed:
            return
        due = sorted(random.sample(names, len(names)), key=visits.__getitem__)[: SIZES[number % len(SIZES)]]
        if parts := _compatible(suite, repertoire, due, f"tour {number}"):
            _add(suite, repertoire, parts, tuple(_stops(parts, windows, random)), random)
        visits |= {name: visits[name] + 1 for name in parts or due}


def _punctual(repertoire: Repertoire, name: str, purpose: str) -> list[Plan]:
    """Plans that wait for nothing, since all that follows would wait too, and that can be played again."""
    return [
        deferred(loosened(plan))
        for plan in repertoire.plans(name, name, timed=True, purpose=purpose)
        if any(beat.events or beat.reach for beat in plan.beats)
        and not any(beat.when or any(isinstance(event, Move) for event in beat.events) for beat in plan.beats)
    ]


def _compatible(suite: Suite, repertoire: Repertoire, names: Sequence[str], purpose: str) -> dict[str, Plan]:
    """A plan for each requirement, less those whose objects cannot be in one context with the ones before."""
    parts: dict[str, Plan] = {}
    for name in names:
        part = _punctual(repertoire, name, purpose)[0]
        if not suite.disprove(_together({**parts, name: part})):
            parts[name] = part
    return parts


def _together(parts: Mapping[str, Plan]) -> Plan:
    return reduce(lambda whole, part: joined(whole, part, 0), parts.values())


def _stops(parts: Mapping[str, Plan], windows: Mapping[str, float], random: Random) -> Iterator[Beat]:
    """Rounds of all the requirements, each round in another order. None comes again before its deadline."""
    order: list[str] = []
    while len(order) < STOPS:
        order += random.sample(list(parts), len(parts))
    time, free = 0.0, dict.fromkeys(parts, 0.0)
    for name in order[:STOPS]:
        stay = random.choice(GAPS[2:])
        beats = cleared(parts[name], stay).beats
        time = max(time + random.choice(GAPS), free[name])
        yield from (replace(beat, time=round(time + beat.time - beats[0].time, 6)) for beat in beats)
        free[name] = time + parts[name].length + max(stay, windows[name]) + 2 * STEP


def _add(
    suite: Suite, repertoire: Repertoire, parts: Mapping[str, Plan], stops: Sequence[Beat], random: Random
) -> None:
    """With as large a crowd as leaves every trigger working, and at last with none."""
    plan = replace(_together(parts), beats=tuple(sorted(stops, key=lambda beat: beat.time)), minimal=False)
    for more in CROWD, CROWD // 2, 0:
        test = suite.probe(replace(plan, least=more and len(plan.variables) + more, seed=random.getrandbits(30)))
        if isinstance(test, AbstractTest):
            triggered = sorted(name for name in parts if repertoire.triggers(test, name))
            if len(triggered) == len(parts) or (triggered and not more):
                suite.add(changed(test, why=f"Triggers {', '.join(triggered)} again and again."))
                return
