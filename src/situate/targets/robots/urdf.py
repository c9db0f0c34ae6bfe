"""Reads a URDF model. Its visuals may be broken, as may the materials and other programs' tags, which are not read."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy
from lxml import etree

from situate.base.diagnostic import InputError, Place, suggest
from situate.base.xml import place_of
from situate.targets.robots.meshes import read_vertices
from situate.targets.robots.packages import find_package
from situate.targets.robots.tree import Joint, JointKind, Link, Pose, Solid, Sources, Tree, turning

_JOINT_TYPES = ("fixed", "continuous", "revolute", "prismatic", "floating", "planar")
_TURNING: dict[str, JointKind] = {"continuous": "continuous", "revolute": "revolute"}


class UrdfReader:
    def __init__(self, file: Path, packages: Mapping[str, Path], sources: Sources, *, is_expanded: bool) -> None:
        """The lines of an expanded file are not those that its user knows."""
        self._file, self._packages, self._sources, self._is_expanded = file, packages, sources, is_expanded
        self._meshes: dict[Path, numpy.ndarray] = {}

    def read(self, robot: Any) -> Tree:
        elements = self._by_name(robot, "link")
        joint_above: dict[str, Any] = {}
        children: dict[str, list[str]] = {name: [] for name in elements}
        for joint in self._by_name(robot, "joint").values():
            parent, child = (self._link_of(joint, role, elements) for role in ("parent", "child"))
            if child in joint_above:
                raise self._error(joint, f"the link '{child}' is the child of two joints")
            joint_above[child] = joint
            children[parent].append(child)
        roots = [name for name in elements if name not in joint_above]
        if len(roots) != 1:
            problem = f"{' and '.join(roots[:2])} are not joined" if roots else "this one has none"
            raise self._error(robot, f"a model has one root link, but {problem}")

        links = {roots[0]: self._link(elements[roots[0]], None, None)}
        waiting = [roots[0]]
        while waiting:
            parent = waiting.pop()
            for child in children[parent]:
                links[child] = self._link(elements[child], links[parent], joint_above[child])
                waiting.append(child)
        for name in sorted(elements.keys() - links.keys()):
            raise self._error(elements[name], "its joints form a ring")
        frames = {name: link.pose for name, link in links.items()}
        return Tree(links, frames, etree.tostring(robot, encoding="unicode"))

    def _by_name(self, robot: Any, tag: str) -> dict[str, Any]:
        found = {}
        for element in robot.iterfind(tag):
            name = element.get("name")
            if not name or name in found:
                raise self._error(element, f"each {tag} needs a name of its own")
            found[name] = element
        return found

    def _link_of(self, joint: Any, role: str, links: Mapping[str, Any]) -> str:
        name: str = self._child(joint, role).get("link", "")
        if name not in links:
            raise self._error(joint, f"there is no link '{name}'", suggest(name, links))
        return name

    def _link(self, element: Any, parent: Link | None, joint: Any) -> Link:
        pose = numpy.eye(4) if parent is None else parent.pose @ self._origin(joint) @ self._at_rest(joint)
        link = Link(element.get("name"), parent.name if parent else None, pose)
        if parent:
            link.joints = self._joints(joint, pose)
        link.solids = [self._solid(collision, pose) for collision in element.iterfind("collision")]
        for visual in element.iterfind("visual"):
            try:
                link.visuals.append(self._solid(visual, pose))
            except InputError:
                link.has_unread_visual = True
        inertial = element.find("inertial")
        if inertial is not None:
            (link.mass,) = self._numbers(self._child(inertial, "mass"), "value", 1)
            if link.mass < 0:
                raise self._error(inertial, "a mass cannot be negative")
            frame = pose @ self._origin(inertial)
            link.centre_of_mass = frame[:3, 3]
            stated = inertial.find("inertia")
            names = "ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz"
            own = numpy.reshape([self._numbers(stated, name, 1, "0") for name in names], (3, 3))
            link.inertia = frame[:3, :3] @ own @ frame[:3, :3].T
        return link

    def _joints(self, element: Any, pose: Pose) -> list[Joint]:
        type = element.get("type", "")
        if type not in _JOINT_TYPES:
            raise self._error(element, f"unknown type '{type}'", suggest(type, _JOINT_TYPES))
        if type == "fixed":
            return []
        kind = _TURNING.get(type, "other")
        return [Joint(element.get("name"), kind, pose[:3, :3] @ self._axis(element), pose[:3, 3])]

    def _axis(self, joint: Any) -> numpy.ndarray:
        axis = numpy.array(self._numbers(joint.find("axis"), "xyz", 3, "1 0 0"))
        if not axis.any():
            raise self._error(joint, "its axis has no direction")
        axis /= math.hypot(*axis)
        return axis

    def _at_rest(self, joint: Any) -> Pose:
        """How the joint moves its link, where its limits keep it from its zero."""
        pose, limit = numpy.eye(4), joint.find("limit")
        if joint.get("type") not in ("revolute", "prismatic") or limit is None:
            return pose
        lower, upper = (self._numbers(limit, name, 1, "0", most=math.inf)[0] for name in ("lower", "upper"))
        position = min(max(0.0, lower), upper) if lower <= upper else 0.0
        if not math.isfinite(position):
            raise self._error(limit, "its limits leave it no position")
        if joint.get("type") == "revolute":
            return turning(self._axis(joint), position)
        pose[:3, 3] = position * self._axis(joint)
        return pose

    def _solid(self, collision: Any, link_pose: Pose) -> Solid:
        pose = link_pose @ self._origin(collision)
        geometry = self._child(collision, "geometry")
        shape = next(geometry.iterchildren("*"), geometry)
        match shape.tag:
            case "box":
                x, y, z = self._sizes(shape, "size", 3)
                return Solid("box", (x / 2, y / 2, z / 2), pose)
            case "sphere":
                (radius,) = self._sizes(shape, "radius", 1)
                return Solid("sphere", (radius, radius, radius), pose)
            case "cylinder" | "capsule":
                (radius,), (length,) = self._sizes(shape, "radius", 1), self._sizes(shape, "length", 1)
                caps = radius if shape.tag == "capsule" else 0.0
                return Solid(shape.tag, (radius, radius, length / 2 + caps), pose)
            case "mesh":
                vertices = self._mesh(shape) * self._numbers(shape, "scale", 3, "1 1 1")
                x, y, z = abs(vertices).max(axis=0).tolist()
                return Solid("mesh", (x, y, z), pose, vertices)
        raise self._error(shape, "a collision's geometry is a box, a cylinder, a sphere, a capsule or a mesh")

    def _mesh(self, element: Any) -> numpy.ndarray:
        name: str = element.get("filename", "")
        scheme, _, rest = name.removeprefix("file://").rpartition("://")
        if scheme in ("package", "model"):
            package, _, rest = rest.partition("/")
            try:
                path = find_package(package, self._file, self._packages) / rest
            except LookupError as error:
                raise self._error(element, str(error)) from None
        elif not scheme:
            path = self._file.parent / rest
        else:
            raise self._error(element, f"the mesh {name} is not fetched", "copy it, and name the file")
        if not path.is_file():
            hint = "without it, the robot's size is not known; only a visual mesh may be missing"
            raise self._error(element, f"there is no collision mesh {path}", hint)
        if path not in self._meshes:
            self._meshes[path] = read_vertices(path, self._sources)
        return self._meshes[path]

    def _origin(self, element: Any) -> Pose:
        origin = element.find("origin")
        pose = numpy.eye(4)
        # Roll, pitch and yaw are about the fixed axes x, y and z, in this order.
        for (one, other), angle in zip(((1, 2), (2, 0), (0, 1)), self._numbers(origin, "rpy", 3, "0 0 0"), strict=True):
            turn = numpy.eye(4)
            turn[one, one] = turn[other, other] = math.cos(angle)
            turn[other, one], turn[one, other] = math.sin(angle), -math.sin(angle)
            pose = turn @ pose
        if origin is not None and "quat_xyzw" in origin.attrib:  # since URDF 1.1, in place of rpy
            *axis, cosine = self._numbers(origin, "quat_xyzw", 4)
            if sine := math.hypot(*axis):
                pose = turning(numpy.array(axis) / sine, 2 * math.atan2(sine, cosine))
        pose[:3, 3] = self._numbers(origin, "xyz", 3, "0 0 0")
        return pose

    def _sizes(self, element: Any, name: str, count: int) -> list[float]:
        sizes = self._numbers(element, name, count)
        if min(sizes) < 0:
            raise self._error(element, f"'{name}' cannot be negative")
        return [max(size, 1e-5) for size in sizes]  # some models mark a frame with a shape of no size

    def _numbers(self, element: Any, name: str, count: int, default: str = "", most: float = 1e9) -> list[float]:
        text = default if element is None else element.get(name, default)
        try:
            numbers = [float(word) for word in text.split()]
        except ValueError:
            numbers = []
        if len(numbers) != count or not all(abs(number) <= most for number in numbers):
            wanted = "a number" if count == 1 else f"{count} numbers"
            raise self._error(element, f"'{name}' of <{element.tag}> must be {wanted}, not '{text}'")
        return numbers

    def _child(self, element: Any, tag: str) -> Any:
        child = element.find(tag)
        if child is None:
            raise self._error(element, f"<{element.tag}> has no <{tag}>")
        return child

    def _error(self, element: Any, message: str, hint: str = "") -> InputError:
        place = Place(str(self._file)) if self._is_expanded else place_of(self._file, element.sourceline)
        for owner in (element, *element.iterancestors()):
            if owner.tag in ("link", "joint") and owner.get("name"):
                message = f"{owner.tag} '{owner.get('name')}': {message}"
        return InputError.at(place, message, hint)
