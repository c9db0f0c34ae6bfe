"""Reads a model's file, and joins its links into one rigid chassis that stands on its wheels."""

import math
from pathlib import Path
from typing import Any

import numpy
from lxml import etree

from situate.base.diagnostic import InputError, suggest
from situate.base.xml import read_xml
from situate.targets.robots.description import Part, RobotModel
from situate.targets.robots.expansion import expand
from situate.targets.robots.extent import extent_of
from situate.targets.robots.settings import DriveSettings
from situate.targets.robots.tree import MOST_SOLIDS, Link, Pose, Solid, Sources, Tree
from situate.targets.robots.urdf import UrdfReader
from situate.targets.robots.wheels import LEVEL, SUSPENSION, wheels_of

CASTER_PLAY = 0.0002
"""Metres that all but the wheels keeps from the floor, so that the wheels carry the robot."""
_MESH_POINTS = 120
_SUBSTITUTIONS = "//@*[contains(., '${') or contains(., '$(')]"


def read_model(project: Path, settings: DriveSettings) -> tuple[RobotModel, dict[str, Pose]]:
    """With the poses on which a lidar can be mounted. Raises ValueError where the settings do not fit the file."""
    assert settings.model is not None
    file, sources = project / settings.model, Sources(project)
    tree = _read_tree(file, project, settings, sources)
    if sum(len(link.solids) for link in tree.links.values()) > MOST_SOLIDS:
        raise InputError.at(file, f"the model has more than the limit of {MOST_SOLIDS} collision shapes")
    mounted = wheels_of(tree, settings)
    floor = min(one.bottom for one in mounted if one.wheel.is_driven)
    wheel_of = {link.name: one.wheel.joint for one in mounted for link in one.links}
    chassis = [link for link in tree.links.values() if link.name not in wheel_of]
    if not any(link.solids for link in chassis):
        raise InputError.at(file, "only the wheels have collision shapes, so the robot's size is not known")
    mass, centre, inertia = _mass_of(chassis, file)

    solids = [(link, solid) for link in tree.links.values() for solid in link.solids]
    outline, top = extent_of(tree, mounted, settings, floor)
    model = RobotModel(
        file=sources.name_of(file),
        files=sources.digests,
        urdf=tree.urdf,
        root=next(iter(tree.links)),
        root_height=round(-floor, 6),
        parts=tuple(_part(link, solid, floor, wheel_of.get(link.name, "")) for link, solid in solids),
        wheels=tuple(one.wheel for one in mounted),
        mass=mass,
        centre_of_mass=_rounded(centre - (0, 0, floor)),
        inertia=_rounded(inertia[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)], 12),
        outline=outline,
        height=round(top - floor, 6),
        unmeasured=tuple(link.name for link in tree.links.values() if link.has_unread_visual and not link.solids),
    )
    return model, tree.frames


def mount_on(frames: dict[str, Pose], name: str, model: RobotModel) -> dict[str, Any]:
    """The fields of a lidar that sits on this link."""
    if name not in frames:
        raise ValueError(f"the model has no link '{name}' for the lidar; {suggest(name, frames)}".rstrip("; "))
    pose = frames[name]
    if math.hypot(pose[0, 2], pose[1, 2]) > LEVEL:
        raise ValueError(f"the z axis of '{name}' is not upright, and a lidar scans level; give its place as [x, y, z]")
    x, y, z = _rounded(pose[:3, 3] + (0, 0, model.root_height))
    if z <= 0:
        raise ValueError(f"the lidar's link '{name}' is not above the floor")
    # In the frame of a link that is upside down, the scan would run clockwise.
    frame = name if pose[2, 2] > 0 else ""
    return {"x": x, "y": y, "z": z, "heading": round(math.atan2(pose[1, 0], pose[0, 0]), 6), "frame": frame}


def _read_tree(file: Path, project: Path, settings: DriveSettings, sources: Sources) -> Tree:
    packages = {name: project / folder for name, folder in settings.packages.items()}
    for name, folder in packages.items():
        if not folder.is_dir():
            raise ValueError(f"packages.{name}: there is no folder {folder}")
    sources.read(file)
    root = read_xml(file)
    # A file that xacro has written still declares its namespace.
    is_xacro = any(element.prefix == "xacro" for element in root.iter("*")) or bool(root.xpath(_SUBSTITUTIONS))
    if is_xacro:
        text, included = expand(file, settings.args, packages)
        for path in included:
            sources.read(path)
        root = etree.fromstring(text, etree.XMLParser(remove_comments=True, resolve_entities=False))
    elif settings.args:
        raise ValueError(f"'args' are for xacro, which {file.name} does not use")
    for element in root.iter("*"):
        if not element.prefix:  # some files declare a default namespace
            element.tag = etree.QName(element).localname
    if root.tag == "robot":
        return UrdfReader(file, packages, sources, is_expanded=is_xacro).read(root)
    if root.tag == "mujoco":
        from situate.targets.robots.mjcf import read_mjcf

        return read_mjcf(file, root, settings.wheels, sources)
    raise InputError.at(file, f"a model is URDF, in <robot>, or MJCF, in <mujoco>; this is <{root.tag}>")


def _mass_of(links: list[Link], file: Path) -> tuple[float, numpy.ndarray, numpy.ndarray]:
    """Their mass, its centre, and their inertia around that, by the parallel axis theorem."""
    mass = sum(link.mass for link in links)
    if mass <= 0:
        raise InputError.at(file, "the chassis has no mass", "give its links an <inertial>")
    centre = numpy.sum([link.mass * link.centre_of_mass for link in links], axis=0) / mass
    inertia = numpy.zeros((3, 3))
    for link in links:
        offset = link.centre_of_mass - centre
        inertia += link.inertia + link.mass * (offset @ offset * numpy.eye(3) - numpy.outer(offset, offset))
    least, middle, most = numpy.linalg.eigvalsh(inertia)
    if least <= 0 or least + middle < 0.99 * most:
        hint = "ixx, iyy and izz are above 0, and none is more than the sum of the other two"
        raise InputError.at(file, "no real body has the inertia that the chassis states", hint)
    return round(mass, 9), centre, inertia + 0.011 * most * numpy.eye(3) * (least + middle < most)


def _part(link: Link, solid: Solid, floor: float, wheel: str) -> Part:
    import mujoco

    x, y, z = (solid.points() - (0, 0, floor)).T
    bottom = float(z.min())
    if not wheel and bottom < -SUSPENSION:
        raise ValueError(f"the wheels do not reach the floor, as '{link.name}' hangs {-bottom:.3f} m below them")
    lift = 0.0 if wheel else max(CASTER_PLAY - bottom, 0.0)
    orientation = numpy.zeros(4)
    mujoco.mju_mat2Quat(orientation, solid.pose[:3, :3].flatten())
    return Part(
        link=link.name,
        kind=solid.kind,
        half_sizes=_rounded(numpy.array(solid.half_sizes), 7),
        position=_rounded(solid.pose[:3, 3] + (0, 0, lift - floor)),
        orientation=_rounded(orientation, 9),
        vertices=() if solid.vertices is None else _outermost(solid.vertices, solid.pose),
        wheel=wheel,
        is_low=not wheel and bool((z < SUSPENSION + 0.6 * numpy.hypot(x, y)).any()),  # within a tilt of 30 degrees
    )


def _outermost(vertices: numpy.ndarray, pose: Pose) -> tuple[Any, ...]:
    """The furthest in each of some evenly spread directions, and the lowest. A mesh may have a million."""
    heights = numpy.linspace(-1, 1, _MESH_POINTS)
    angles, radii = numpy.arange(_MESH_POINTS) * math.pi * (3 - math.sqrt(5)), numpy.sqrt(1 - heights**2)
    directions = numpy.stack([radii * numpy.cos(angles), radii * numpy.sin(angles), heights], axis=1) @ pose[:3, :3]
    points = vertices[sorted({int((vertices @ direction).argmax()) for direction in directions})]
    _, extents, axes = numpy.linalg.svd(points - points.mean(axis=0))
    if len(points) < 4 or extents[2] < 1e-4:  # a sheet has no hull
        points = numpy.concatenate([points + side * 1e-4 * axes[2] for side in (-1, 1)])
    return tuple(_rounded(point) for point in points)


def _rounded(numbers: numpy.ndarray, digits: int = 6) -> Any:
    """As a tuple. The last digits would differ between machines, and with them the simulator's files."""
    return tuple((numbers.round(digits) + 0.0).tolist())
