"""The target `gazebo`: an SDF world whose events are played by Gazebo's own TriggeredPublisher system."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from situate.model.event import Appear, Approach, Change, Disappear, Event, Move, MoveBy, Patrol, Walking
from situate.model.wording import describe_event
from situate.targets.site_map import SiteMap
from situate.targets.target import TEMPLATES, Target
from situate.targets.view import Item, View
from situate.targets.walks import TimedWaypoint

PARKED = -100.0
"""The height at which absent objects wait."""

_START = 0.01  # a cue is played no earlier, once the systems listen
_FACES = (1, 2, 6, 5), (2, 3, 7, 6), (3, 4, 8, 7), (4, 1, 5, 8), (5, 6, 7, 8), (4, 3, 2, 1)  # of a box, by its corners


class Cue(NamedTuple):
    """One thing that Gazebo does: so long after the start, or after a message on the topic of a conditional event."""

    trigger: int | None
    milliseconds: int
    item: Item | None = None
    pose: TimedWaypoint | None = None
    z: float = 0.0
    text: str = ""  # to publish, as a quoted string
    topic: str = ""  # on which to publish an empty message


def _variables(view: View) -> Mapping[str, object]:
    for name in dict.fromkeys(reaction.name for reaction in view.behaviours):
        view.warn(f"Gazebo cannot play the behaviour {name}; a node of your own has to")
    for assignment in view.missions:
        if assignment.done is not None:
            view.warn(f"Gazebo does not stop when the mission {assignment.mission} is done")
    models = _form_models(view)
    topics = {item.id: _velocity_topic(item) for item in view.objects}
    return {"cues": list(_cues(view, models)), "parked": PARKED, "topics": topics, "form_models": models}


def _velocity_topic(item: Item) -> str:
    if item.is_subject:
        return "/cmd_vel"
    return f"/{item.name}/cmd_vel" if item.is_driven else f"/situate/velocity/{item.name}"


def _form_models(view: View) -> dict[str, list[str]]:
    """For each object that can change its form here, the name of each form's model."""
    models = {}
    for item in view.objects:
        if not item.forms:
            continue
        if item.scripted or item.is_driven:
            view.warn(f"a {item.type} that moves, appears or disappears keeps its first shape, whatever its state")
            continue
        if any(form.walled or form.doorway for form in item.forms):
            view.warn(f"the walls stay as they are at the start, whatever the state of a {item.type}")
        names = [f"_{item.name}_form{index}" for index in range(len(item.forms))]
        names[item.form] = item.name
        models[item.id] = names
    return models


def _cues(view: View, form_models: Mapping[str, list[str]]) -> Iterator[Cue]:
    ends: dict[int, tuple[int | None, float]] = {}  # of each event: its trigger, and the seconds from that to its end
    for index, event in enumerate(view.events):
        trigger, start = _start(view, index, event, ends)
        walk = view.walks.get(index, ())
        if walk or not isinstance(event, Walking):  # else nobody knows when it ends
            ends[index] = trigger, start + (walk[-1].time if walk else 0.0)
        text = json.dumps(describe_event(event), ensure_ascii=False)
        cue = Cue(trigger, round(1000 * max(start, _START)), text=text)
        match event:
            case Move() | MoveBy() | Approach() | Patrol() if walk:
                for pose in walk:
                    yield Cue(trigger, cue.milliseconds + round(1000 * pose.time), view.by_id[event.object], pose)
            case Appear():
                item = view.by_id[event.object]
                cue = cue._replace(item=item, pose=TimedWaypoint(0.0, item.x, item.y, item.heading, item.speed))
            case Disappear():
                item = view.by_id[event.object]
                cue = cue._replace(item=item, pose=TimedWaypoint(0.0, item.x, item.y, item.heading, 0.0), z=PARKED)
            case Change() if index in view.form_changes and event.object in form_models:
                name = view.by_id[event.object].name
                cue = cue._replace(topic=f"/situate/form/{name}/form{view.form_changes[index]}")
            case _:
                kind = type(event).__name__.lower()
                view.warn(f"Gazebo cannot play the event '{kind}'; it is published on /situate/events")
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


def _site_files(site_map: SiteMap, parameters: Mapping[str, object]) -> dict[str, str]:
    """The walls as one Wavefront mesh, which Gazebo handles far better than thousands of boxes."""
    cos, sin = math.cos(site_map.heading), math.sin(site_map.heading)
    # Gazebo's physics passes over a mesh that has no normals. Those of the four sides come first.
    normals = (sin, -cos, 0), (cos, sin, 0), (-sin, cos, 0), (-cos, -sin, 0), (0, 0, 1), (0, 0, -1)
    lines = ["o walls", *("vn {:.6f} {:.6f} {:.6f}".format(*normal) for normal in normals)]
    for number, box in enumerate(site_map.walls.boxes):
        for z in 0, parameters["wall_height"]:
            for along, across in (-1, -1), (1, -1), (1, 1), (-1, 1):
                x, y = along * box.half_length, across * box.half_width
                lines.append(f"v {round(box.x + x * cos - y * sin, 4)} {round(box.y + x * sin + y * cos, 4)} {z}")
        for normal, face in enumerate(_FACES, 1):
            lines.append("f " + " ".join(f"{8 * number + corner}//{normal}" for corner in face))
    return {"walls.obj": "\n".join(lines) + "\n"}


TARGET = Target(
    templates=TEMPLATES / "gazebo",
    types={"primitive": {"height": 0.8, "mass": 10.0, "colour": [0.6, 0.6, 0.6]}, "include": {"uri": ""}},
    default_type="primitive",
    parameters={"wall_height": 1.0, "wall_thickness": 0.02},
    variables=_variables,
    site_files=_site_files,
)
