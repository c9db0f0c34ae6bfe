"""The target `gazebo`: an SDF world with wheeled robots.

Where situate's loop runs the world, all else in it is static, and the adapter puts it in its place. An export has to
play the events itself, which it does with Gazebo's own TriggeredPublisher system.
"""

import json
import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from situate.model.event import Appear, Approach, Attach, Change, Disappear, Event, Move, MoveBy, Patrol, Walking
from situate.model.wording import describe_event
from situate.targets import gazebo_bodies as bodies
from situate.targets.robots.settings import DRIVE, DRIVE_TYPE
from situate.targets.site_map import SiteMap
from situate.targets.solids import walls_and_closures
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
    chassis = _chassis(view)
    models = _form_models(view)
    if view.is_played or not any(form.walled for item in view.objects for form in item.forms):
        lasting_walls, closures = walls_and_closures(view, "Gazebo")
    else:
        view.warn("the walls stay as they are at the start, whatever the state of what has them")
        lasting_walls, closures = list(view.room_walls), {}
    lidars = [item.robot.lidar.z for item in view.driven if item.robot]
    variables = {
        "chassis": chassis,
        "solid_of": partial(bodies.solid_of, view, list(chassis.values())),
        "bits": {"ground": bodies.GROUND, "robots": bodies.ROBOTS, "movers": bodies.MOVERS, "every": bodies.EVERY_BIT},
        "plate": bodies.PLATE,
        "plate_outline": bodies.plate_outline,
        "skirt": bodies.SKIRT,
        "parked": PARKED,
        "form_models": models,
        "lasting_walls": lasting_walls,
        "closures": closures,
        "wall_height": max([view.parameters["wall_height"], *(z + 0.1 for z in lidars)]),  # type: ignore[type-var]
        "cues": [],
        "anchored": (),
    }
    if view.is_played:
        return variables
    _warn_of_export(view)
    topics = {item.id: _velocity_topic(item) for item in view.objects}
    return variables | {"cues": list(_cues(view, models)), "topics": topics, "anchored": _anchored(view)}


def _chassis(view: View) -> dict[str, bodies.Chassis]:
    """Of each driven robot that is no model of the user's own, by id."""
    if len(view.driven) > bodies.MOST_ROBOTS:
        view.fail(f"Gazebo drives at most {bodies.MOST_ROBOTS} robots, and {view.test} has {len(view.driven)}")
    chassis = {}
    for number, item in enumerate(view.driven):
        if item.model != "include":
            chassis[item.id] = bodies.chassis_of(view, item, number)
        elif view.is_played:
            hint = 'give it type = "drive", with its URDF file as the model'
            view.fail(f"situate cannot drive {item.type}, which is an include; {hint}")
    return chassis


def _warn_of_export(view: View) -> None:
    for name in dict.fromkeys(reaction.name for reaction in view.behaviours):
        view.warn(f"Gazebo cannot play the behaviour {name}; a node of your own has to")
    for assignment in view.missions:
        if assignment.done is not None:
            view.warn(f"Gazebo does not stop when the mission {assignment.mission} is done")
    for item in view.objects:
        if item.is_driven and item.speed and item.model != "include":
            view.warn(f"a driven {item.type} starts at rest, whatever its speed")
        elif item.scripted and item.model == "include" and not item.is_driven:
            view.warn(f"a {item.type} that moves is an include, and pushes whatever is in its way")


def _velocity_topic(item: Item) -> str:
    if item.is_subject:
        return "/cmd_vel"
    return f"/{item.name}/cmd_vel" if item.is_driven else f"/situate/velocity/{item.name}"


def _anchored(view: View) -> set[str]:
    """The objects of an export that move, and of which it is known where they stand.

    What moves weighs next to nothing, so that it cannot push a robot. A robot could then push it. So wherever it
    stands, an unseen static twin stands too.
    """
    unplanned = [event for index, event in enumerate(view.events) if index not in view.walks]
    unknown = {event.object for event in unplanned if isinstance(event, Walking | Attach)}
    for reaction in view.behaviours:
        unknown.update(one.object for one in reaction.events if isinstance(one, Walking | Attach | Appear | Disappear))
    movers = [item for item in view.objects if item.scripted and item.solid and not item.is_driven]
    return {item.id for item in movers if item.model != "include"} - unknown


def _form_models(view: View) -> dict[str, list[str]]:
    """For each object that can change its form here, the name of each form's model."""
    models = {}
    for item in view.objects:
        if not item.forms:
            continue
        if not view.is_played and (item.scripted or item.is_driven):
            view.warn(f"a {item.type} that moves, appears or disappears keeps its first shape, whatever its state")
        elif not item.is_driven:
            names = [f"_{item.name}_form{index}" for index in range(len(item.forms))]
            names[item.form] = item.name
            models[item.id] = names
    return models


def _meshes(view: View) -> dict[str, str]:
    """The parts of the driven robots' models that are meshes, by the name of their file."""
    files = {}
    for item in view.driven:
        parts = item.robot.model.parts if item.robot and item.robot.model else ()
        for index, part in enumerate(parts):
            if part.kind == "mesh":
                files[f"meshes/{item.name}_{index}.obj"] = bodies.hull_mesh(part.vertices)
    return files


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
    types={
        "primitive": {"height": 0.8, "mass": 10.0, "colour": [0.6, 0.6, 0.6]},
        "solid": {"height": 0.8, "colour": [0.6, 0.6, 0.6]},
        DRIVE_TYPE: DRIVE,
        "include": {"uri": ""},
    },
    default_type="primitive",
    parameters={"wall_height": 1.0, "wall_thickness": 0.01, "timestep": 0.004},
    has_drives=True,
    borrows_from="mujoco",
    variables=_variables,
    further_files=_meshes,
    site_files=_site_files,
)
