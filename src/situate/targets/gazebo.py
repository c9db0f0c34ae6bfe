"""The target `gazebo`: an SDF world whose events are played by Gazebo's own TriggeredPublisher system."""

import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from situate.model.event import Appear, Disappear, Event, Move
from situate.model.wording import describe_event
from situate.targets.target import TEMPLATES, Target
from situate.targets.view import Item, TimedWaypoint, View

PARKED = -100.0
"""The height at which absent objects wait."""

_START = 0.01  # a cue is played no earlier, once the systems listen


class Cue(NamedTuple):
    """One thing that Gazebo does: so long after the start, or after a message on the topic of a conditional event."""

    trigger: int | None
    milliseconds: int
    item: Item | None = None
    pose: TimedWaypoint | None = None
    z: float = 0.0
    text: str = ""  # to publish, as a quoted string


def _variables(view: View) -> Mapping[str, object]:
    return {"cues": list(_cues(view)), "parked": PARKED}


def _cues(view: View) -> Iterator[Cue]:
    ends: dict[int, tuple[int | None, float]] = {}  # of each event: its trigger, and the seconds from that to its end
    for index, event in enumerate(view.events):
        trigger, start = _start(view, index, event, ends)
        walk = view.walks.get(index, ())
        ends[index] = trigger, start + (walk[-1].time if walk else 0.0)
        text = json.dumps(describe_event(event), ensure_ascii=False)
        cue = Cue(trigger, round(1000 * max(start, _START)), text=text)
        match event:
            case Move():
                for pose in walk:
                    yield Cue(trigger, cue.milliseconds + round(1000 * pose.time), view.by_id[event.object], pose)
            case Appear():
                item = view.by_id[event.object]
                cue = cue._replace(item=item, pose=TimedWaypoint(0.0, item.x, item.y, item.heading, item.speed))
            case Disappear():
                item = view.by_id[event.object]
                cue = cue._replace(item=item, pose=TimedWaypoint(0.0, item.x, item.y, item.heading, 0.0), z=PARKED)
            case _:
                kind = type(event).__name__.lower()
                view.warn(f"Gazebo cannot play a '{kind}' event; it is published on /situate/events")
        yield cue


def _start(
    view: View, index: int, event: Event, ends: Mapping[int, tuple[int | None, float]]
) -> tuple[int | None, float]:
    """The conditional event from which this one's time is counted, if any, and that time."""
    if event.when is None and (event.after is None or event.after in ends):
        trigger, earliest = (None, 0.0) if event.after is None else ends[event.after]
        if trigger is None:
            return None, max(earliest, event.at) + event.delay
        if not event.at:  # Gazebo has no way to wait for both a trigger and the clock
            return trigger, earliest + event.delay
    view.warn(f"Gazebo cannot watch for '{describe_event(event)}'; publish on /situate/trigger/event{index} to play it")
    return index, event.delay


TARGET = Target(
    templates=TEMPLATES / "gazebo",
    types={"primitive": {"height": 0.8, "mass": 10.0, "colour": [0.6, 0.6, 0.6]}, "include": {"uri": ""}},
    default_type="primitive",
    parameters={"wall_height": 1.0, "wall_thickness": 0.02},
    variables=_variables,
)
