"""Turns a row of strokes into events, which go by the clock or wait for a cue from the robot.

An object may have to wait for room to appear. So what befalls it keeps its order, and nothing else waits for it, but
for the next cued burst.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import cycle, groupby

from msgspec.structs import replace as changed

from situate.coverage.outputs import is_derived
from situate.generate.dense.rows import Stroke
from situate.generate.missions.disturbances import CAREFUL_SPEED
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Appear, Event, Move, Send
from situate.model.expression import Expression
from situate.model.specification import Specification

TURNING = 0.3
BRAKING = 0.2
"""In rad/s and m/s², from which a robot is taken to turn and to brake."""
CLOSE = 0.2
"""The gap up to which somebody walks up to a robot."""


def has_cues(specification: Specification) -> bool:
    """Whether the robot can be expected to show any. One with no walls around it may well go straight on."""
    if specification.missions:
        return True
    is_indoors = specification.site is not None or any(shape.walled for shape in specification.shapes.values())
    has_rates = all(is_derived(specification, name) for name in e.MOTION_ATTRIBUTES)
    return specification.subject is not None and is_indoors and has_rates


def motion_cues(test: AbstractTest) -> Iterator[Expression]:
    """The robot begins to turn, or to brake: it is then busy with a wall or an obstacle."""
    robot = test.subjects[0]
    turn = e.Arithmetic("abs", (e.Read(robot, "turn"),))
    turns = e.Compare(">=", turn, e.Constant(TURNING, f"{TURNING:g} rad/s"))
    brakes = e.Compare("<=", e.Read(robot, "acceleration"), e.Constant(-BRAKING, f"-{BRAKING:g} m/s^2"))
    either = e.Or((turns, brakes))
    yield from cycle((turns, either, turns, turns, either, either))  # lazily: a test with no subject asks for none


def append_strokes(
    events: list[Event],
    strokes: Sequence[Stroke],
    cues: Iterator[Expression],
    walkers: Collection[str],
    test: AbstractTest,
) -> None:
    """The `walkers` come up to the subject each time that they appear."""
    before = None  # the last event of the cued burst before
    for cue, group in groupby(strokes, key=lambda stroke: stroke.cue):
        burst, opening = list(group), len(events)
        last: dict[tuple[str, ...], tuple[int, float]] = {}  # the index and the time of each object's last event
        for stroke in burst:
            event = stroke.switch.on if stroke.is_on else stroke.switch.off
            assert event is not None
            own = last.get(stroke.switch.slot) if isinstance(stroke.switch.on, Appear) else None
            if cue is None:
                is_sure = isinstance(event, Send) and not test.assignments
                event = changed(event, at=stroke.time, after=own and own[0], maybe=not is_sure)
            elif len(events) == opening:
                event = changed(event, at=stroke.time, after=before, when=next(cues), maybe=True)
            else:
                after, since = own or (opening, burst[0].time)
                event = changed(event, after=after, delay=round(stroke.time - since, 6), maybe=True)
            last[stroke.switch.slot] = len(events), stroke.time
            events.append(event)
            if isinstance(event, Appear) and event.object in walkers:
                events.append(walk_up(event.object, test.subjects[0], after=len(events) - 1))
        before = len(events) - 1


def walk_up(walker: str, robot: str, after: int) -> Event:
    close = e.Constant(CLOSE, f"{CLOSE:g} m")
    near = e.Compare("<=", e.Measure("gap", (robot, walker)), close)
    ahead = e.Compare(">=", e.Measure("ahead", (robot, walker)), close)
    return Move(walker, (near, ahead), CAREFUL_SPEED, after=after, maybe=True)
