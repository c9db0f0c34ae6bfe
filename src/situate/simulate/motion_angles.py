"""The angle at which a driven object moves to its heading, as it reverses, skids or drives sideways.

An adapter that knows an object's velocity reports the angle. For one that gives only a speed, it comes from the poses.
"""

import cmath
import math
from collections.abc import Mapping
from typing import Any

from situate.model.expression import MOTION_ANGLE
from situate.semantics.world import World
from situate.simulate.adapter import State, Values

_STRAIGHT = 0.02
"""Radians within which motion counts as straight ahead or back, so that a wheel's creep does not fill the trace."""
_STANDING = 0.001
"""Metres a second, below which motion has no direction."""
_SHORTEST_WAY = 0.0005
"""Metres. The trace's rounding would decide the direction of a shorter one."""
_DOUBT = 0.15
"""Radians by which that rounding can turn a way, and so by which it must be off the heading to count."""


def motion_of(heading: float, vx: float, vy: float) -> dict[str, float]:
    """The speed and the angle, for an adapter's state. The velocity is in the scene's frame."""
    speed = math.hypot(vx, vy)
    angle = math.remainder(math.atan2(vy, vx) - heading, math.tau)
    if speed < _STANDING or abs(angle) < _STRAIGHT:
        angle = 0.0
    elif abs(angle) > math.pi - _STRAIGHT:
        angle = math.pi
    return {"speed": speed, MOTION_ANGLE: angle}


def with_motion_angles(state: State, world: World, seconds: float) -> State:
    """Adds those that the adapter has left out. `world` has the objects as they were so many seconds earlier."""
    angles = {}
    for id, values in state.objects.items():
        if values and "speed" in values and MOTION_ANGLE not in values:
            before = world.entity(id).values
            angle = _angle_of_way(before, {**before, **values}, seconds)
            if angle or MOTION_ANGLE in before:
                angles[id] = angle
    if not angles:
        return state

    def added(id: str, values: Values) -> Values:
        return {**values, MOTION_ANGLE: angles[id]} if id in angles else values

    objects = {id: values and added(id, values) for id, values in state.objects.items()}
    between = [(time, {id: added(id, values) for id, values in poses.items()}) for time, poses in state.between]
    return State(objects, state.links, between)


def _angle_of_way(before: Mapping[str, Any], after: Mapping[str, Any], seconds: float) -> float:
    if not {"x", "y", "heading"} <= before.keys():
        return 0.0
    way = complex(after["x"] - before["x"], after["y"] - before["y"])
    turn = after["heading"] - before["heading"]
    if not (abs(way) >= _SHORTEST_WAY and math.isfinite(turn)):
        return float(before.get(MOTION_ANGLE, 0.0))
    if abs(way) > 1.5 * max(before.get("speed", 0.0), after["speed"]) * seconds + _SHORTEST_WAY:
        return float(before.get(MOTION_ANGLE, 0.0))  # it was put elsewhere
    turn = math.remainder(turn, math.tau)
    angle = math.remainder(cmath.phase(way) - before["heading"] - turn / 2, math.tau)
    # It may have turned at any time within the step.
    doubt = _DOUBT + abs(turn) / 2
    if abs(angle) < doubt:
        return 0.0
    return math.pi if abs(angle) > math.pi - doubt else angle
