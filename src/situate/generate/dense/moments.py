"""The moments of a job at which a robot is interrupted, in the words of an event's condition."""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from random import Random

from situate.generate.dense.interruptions import Cue
from situate.generate.dense.missions import is_within, waypoints
from situate.generate.missions.pace import Pace
from situate.generate.missions.staging import Stager
from situate.model import expression as e
from situate.model.expression import Expression

HALTING = (0.3, 0.05)
"""Shares of its speed, at which a robot is about to stand, and as good as stands."""


def waypoints_by_kind(stager: Stager) -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {}
    for id in waypoints(stager):
        kinds.setdefault(stager.agency.site[id], []).append(id)
    return kinds


def is_near(robot: str, places: Sequence[str], metres: float) -> Expression:
    return e.any_of(is_within(robot, id, metres) for id in places)


def is_halting(robot: str, targets: Sequence[str], pace: Pace, random: Random) -> Expression:
    """A controller ends its job in the few steps in which it brakes, and what comes then may get lost with the job."""
    speed = round(random.choice(HALTING) * pace.speed, 2)
    is_slow = e.Compare("<=", e.Read(robot, "speed"), e.Constant(speed, f"{speed:g} m/s"))
    return e.And((is_near(robot, targets, 0.0), is_slow))


def moments_in_turn(
    stager: Stager, robot: str, targets: Callable[[], list[str]], random: Random, *, is_short: bool
) -> Iterator[tuple[str, Cue]]:
    """Each with its name, and worded for the `targets` of the order that is in force when it is asked for.

    A short job passes no place.
    """
    pace, kinds = stager.pace, waypoints_by_kind(stager)
    moments = [("setting off", ""), ("halting", "")]
    if not is_short:
        moments += [("under way", ""), ("arriving", "")]
        moments += [(where, kind) for kind in kinds for where in ("before", "in")]
    random.shuffle(moments)
    for where, kind in cycle(moments):
        ends = targets()
        if where == "setting off":
            yield where, Cue(delay=random.choice((0.1, 0.3, 1.0)))
        elif where == "under way" or not (ends or kind):
            yield "under way", Cue(delay=round(random.uniform(1, 3) * pace.near / pace.speed, 1))
        elif where == "halting":
            yield where, Cue(when=is_halting(robot, ends, pace, random))
        else:  # a way that passes no such place is interrupted at its end
            metres = random.uniform(0.3, 1.0) * pace.near if where == "before" else 0.0
            at_place = [is_within(robot, id, metres) for id in kinds.get(kind, ())]
            at_end = [is_within(robot, id, random.choice((0.0, pace.length))) for id in ends]
            yield f"{where} {kind}", Cue(when=e.any_of((*at_place, *at_end)))
