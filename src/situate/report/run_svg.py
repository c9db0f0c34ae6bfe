"""Draws a whole run in one still picture: its scene, and the ways that the robots drove."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from markupsafe import Markup
from msgspec.structs import replace

from situate.model.scene import Scene
from situate.model.shape import Point
from situate.model.specification import Specification
from situate.model.trace import Appeared, Changed, Record
from situate.report.plan_svg import scene_svg

_LEAST_STEP = 0.03
"""Metres between two points of a way."""


def run_svg(specification: Specification, scene: Scene, trace: bytes, caption: Sequence[str]) -> Markup:
    """Each object is where the run first had it: one that appears is placed anew if the robot has moved by then."""
    first_poses: dict[str, dict[str, Any]] = {}
    poses: dict[str, dict[str, Any]] = defaultdict(dict)
    ways: dict[str, list[Point]] = {id: [] for id in scene.subjects}
    for record in msgspec.json.Decoder(Record).decode_lines(trace):
        if not isinstance(record, Appeared | Changed):
            continue
        pose = poses[record.id]
        pose |= {name: record.values[name] for name in ("x", "y", "heading") if record.values.get(name) is not None}
        if "x" not in pose or "y" not in pose:
            continue
        first_poses.setdefault(record.id, dict(pose))
        way, place = ways.get(record.id), (pose["x"], pose["y"])
        if way is not None and (not way or math.dist(way[-1], place) >= _LEAST_STEP):
            way.append(place)
    objects = tuple(replace(item, **first_poses.get(item.id, {})) for item in scene.objects)
    driven = [way for way in ways.values() if len(way) > 1]
    return scene_svg(specification, replace(scene, objects=objects, walks=()), caption, ways=driven)
