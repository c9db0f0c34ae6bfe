"""A model as its file has it, whatever the format: links, joints and shapes, each posed in the frame of the root."""

import hashlib
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy

from situate.base.text import read_bytes
from situate.base.xml import SIZE_LIMIT
from situate.targets.robots.description import PartKind, Vector

Pose = numpy.ndarray
"""A homogeneous matrix of 4 by 4."""

JointKind = Literal["continuous", "revolute", "other"]
"""The first two turn, the second within limits."""

MOST_SOLIDS = 500
_SIDES = 96
"""Of the polygon that stands for a circle. It falls short of it by 0.05% of the radius at most."""


def turning(axis: numpy.ndarray, angle: float) -> Pose:
    """About an axis of the length 1 through the origin, by Rodrigues' formula."""
    cross = numpy.cross(numpy.eye(3), axis)
    pose = numpy.eye(4)
    pose[:3, :3] += math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross
    return pose


@dataclass(frozen=True)
class Solid:
    """A collision shape, or a visual one."""

    kind: PartKind
    half_sizes: Vector
    pose: Pose
    vertices: numpy.ndarray | None = None  # of a mesh

    def points(self) -> numpy.ndarray:
        """In the root's frame. Their convex hull is the shape's."""
        x, y, z = self.half_sizes
        rotation, centre = self.pose[:3, :3], self.pose[:3, 3]
        angles = numpy.linspace(0, math.tau, _SIDES, endpoint=False)
        circle = numpy.stack([numpy.cos(angles), numpy.sin(angles), numpy.zeros(_SIDES)], axis=1)
        # A round shape is widest in these directions, seen from above and from the side. They are in its own frame.
        outwards = numpy.concatenate([circle, [[0, 0, 1], [0, 0, -1]]]) @ rotation
        if self.vertices is not None:
            own = self.vertices
        elif self.kind == "box":
            own = numpy.array([(a, b, c) for a in (-x, x) for b in (-y, y) for c in (-z, z)])
        elif self.kind == "cylinder":
            own = numpy.concatenate([circle * x + (0, 0, end) for end in (-z, z)])
        elif self.kind == "capsule":
            own = numpy.concatenate([outwards * x + (0, 0, end) for end in (x - z, z - x)])
        else:
            stretched = outwards * self.half_sizes
            own = stretched * self.half_sizes / numpy.linalg.norm(stretched, axis=1, keepdims=True)
        return own @ rotation.T + centre  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Joint:
    name: str
    kind: JointKind
    axis: numpy.ndarray
    anchor: numpy.ndarray


@dataclass
class Link:
    name: str
    parent: str | None
    pose: Pose
    joints: list[Joint] = field(default_factory=list)  # those by which it can move against its parent
    solids: list[Solid] = field(default_factory=list)
    visuals: list[Solid] = field(default_factory=list)  # those that could be read
    has_unread_visual: bool = False
    mass: float = 0.0
    centre_of_mass: numpy.ndarray = field(default_factory=lambda: numpy.zeros(3))
    inertia: numpy.ndarray = field(default_factory=lambda: numpy.zeros((3, 3)))  # around that, along the root's axes


@dataclass
class Tree:
    links: dict[str, Link]  # each after its parent
    frames: dict[str, Pose]  # all that a lidar can be mounted on
    urdf: str = ""


class Sources:
    """The files that a model is read from, with their digests."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self.digests: dict[str, str] = {}

    def name_of(self, path: Path) -> str:
        # By their real paths, since `..` does not lead back through a link.
        return os.path.relpath(path.parent.resolve() / path.name, self._project.resolve())

    def read(self, path: Path) -> bytes:
        content = read_bytes(path, SIZE_LIMIT)
        self.digests.setdefault(self.name_of(path), hashlib.sha256(content).hexdigest())
        return content
