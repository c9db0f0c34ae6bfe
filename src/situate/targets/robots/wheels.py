"""Finds a model's wheels, and checks that they can drive it as the catalogue says. Problems raise ValueError."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy
from msgspec.structs import replace

from situate.base.diagnostic import suggest
from situate.targets.robots.description import Wheel
from situate.targets.robots.settings import DriveSettings
from situate.targets.robots.tree import Joint, Link, Tree

LEVEL = math.sin(math.radians(5))
"""By how much an axis may be off level, or off upright."""
SUSPENSION = 0.02
"""Metres by which a wheel or a caster may hang below the others. Its spring would take that up."""


class Mounted(NamedTuple):
    wheel: Wheel
    links: list[Link]  # those that turn with it
    bottom: float  # in the root's frame


def wheels_of(tree: Tree, settings: DriveSettings) -> list[Mounted]:
    joints = {joint.name: (joint, link) for link in tree.links.values() for joint in link.joints}
    turning = [name for name, (joint, _) in joints.items() if joint.kind != "other"]
    if not settings.wheels:
        raise ValueError(f"'wheels' must list the joints that drive it; those that turn are: {', '.join(turning)}")
    named = [*settings.wheels, *settings.steering]
    for name in named:
        if name not in turning:
            raise ValueError(f"the model has no joint '{name}' that turns; {suggest(name, turning)}".rstrip("; "))
        if named.count(name) > 1:
            raise ValueError(f"the joint '{name}' is listed twice")
    for name in settings.steering:
        if abs(joints[name][0].axis[2]) < math.cos(math.radians(20)):
            raise ValueError(f"the joint '{name}' cannot steer, as its axis is not upright")

    found = [_mounted(tree, *joints[name], settings.steering) for name in settings.wheels]
    floor = min(one.bottom for one in found)
    for one in found:
        if one.bottom > floor + SUSPENSION:
            raise ValueError(f"the wheel '{one.wheel.joint}' hangs {one.bottom - floor:.3f} m above the floor")
    if settings.drive == "car":
        for name, (joint, link) in joints.items():
            if name not in named and _is_free_wheel(tree, joint, link, floor):
                one = _mounted(tree, joint, link, settings.steering)
                found.append(one._replace(wheel=replace(one.wheel, is_driven=False)))
    wheels = [one.wheel for one in found]
    if settings.drive == "omni":
        wheels = _with_rollers(wheels)
    else:
        _check_layout(wheels, settings)
    return [one._replace(wheel=wheel) for one, wheel in zip(found, wheels, strict=True)]


def _mounted(tree: Tree, joint: Joint, link: Link, steering: Sequence[str]) -> Mounted:
    if abs(joint.axis[2]) > LEVEL:
        raise ValueError(f"the joint '{joint.name}' is no wheel's, as its axis is not level")
    links = links_below(tree, link)
    points = _points(links)
    if not len(points):
        raise ValueError(f"the wheel '{joint.name}' has no collision shape")
    offsets = points - joint.anchor
    along = offsets @ joint.axis
    radius = float(numpy.linalg.norm(offsets - numpy.outer(along, joint.axis), axis=1).max())
    x, y, z = (joint.anchor + joint.axis * (along.min() + along.max()) / 2).tolist()
    if radius < 0.002 or z - points[:, 2].min() < 0.8 * radius:
        raise ValueError(f"the wheel '{joint.name}' is not round about its axis")
    above = [one.name for ancestor in _above(tree, link) for one in ancestor.joints if one.name in steering]
    wheel = Wheel(
        joint=joint.name,
        x=round(x, 6),
        y=round(y, 6),
        radius=round(radius, 6),
        heading=round(math.atan2(-joint.axis[0], joint.axis[1]), 6),
        mass=sum(one.mass for one in links),
        steering=above[0] if above else "",
    )
    return Mounted(wheel, links, z - radius)


def _is_free_wheel(tree: Tree, joint: Joint, link: Link, floor: float) -> bool:
    points = _points(links_below(tree, link))
    is_axle = joint.kind != "other" and abs(joint.axis[1]) > math.cos(math.radians(5))
    # A swing arm reaches the floor too, but by a wheel that has a joint of its own.
    is_last = not any(one.joints for one in links_below(tree, link)[1:])
    return is_axle and is_last and len(points) > 0 and bool(points[:, 2].min() < floor + SUSPENSION)


def _check_layout(wheels: list[Wheel], settings: DriveSettings) -> None:
    for wheel in wheels:
        if abs(math.sin(wheel.heading)) > LEVEL:
            hint = 'the root link\'s x must point ahead, and wheels with rollers need drive = "omni"'
            raise ValueError(f"the wheel '{wheel.joint}' does not roll along x; {hint}")
    if settings.drive == "differential":
        if not min(wheel.y for wheel in wheels) < 0 < max(wheel.y for wheel in wheels):
            raise ValueError("a differential drive needs 'wheels' on the left and on the right")
        return
    if not settings.steering:
        raise ValueError("a car needs 'steering': the joints that steer its front wheels")
    for name in settings.steering:
        if name not in (wheel.steering for wheel in wheels):
            raise ValueError(f"the joint '{name}' steers no wheel that stands on the floor")
    fixed = [wheel.x for wheel in wheels if not wheel.steering]
    if not fixed or min(wheel.x for wheel in wheels if wheel.steering) < max(fixed) + 0.01:
        raise ValueError("a car needs an axle that is not steered, behind its steered wheels")


def _with_rollers(wheels: list[Wheel]) -> list[Wheel]:
    """Parallel wheels can only be mecanum wheels. Their rollers have the usual pattern, in which they can turn it."""
    if len(wheels) > 3 and all(abs(math.sin(wheel.heading)) <= LEVEL for wheel in wheels):
        middle = sum(wheel.x for wheel in wheels) / len(wheels)
        wheels = [replace(one, slant=math.copysign(math.pi / 4, (middle - one.x) * one.y)) for one in wheels]
    grips = [(math.cos(one.heading + one.slant), math.sin(one.heading + one.slant), one) for one in wheels]
    effects = numpy.array([(x, y, one.x * y - one.y * x) for x, y, one in grips])
    if numpy.linalg.matrix_rank(effects, tol=0.01) < 3:
        raise ValueError("these wheels cannot drive it in all directions; list 3 or more omni, or 4 mecanum wheels")
    return wheels


def links_below(tree: Tree, top: Link) -> list[Link]:
    """The link, and all that is attached to it."""
    found = {top.name: top}
    for link in tree.links.values():
        if link.parent in found:
            found[link.name] = link
    return list(found.values())


def _above(tree: Tree, link: Link) -> list[Link]:
    """The link, its parent, and so on."""
    chain = [link]
    while chain[-1].parent is not None:
        chain.append(tree.links[chain[-1].parent])
    return chain


def _points(links: list[Link]) -> numpy.ndarray:
    return numpy.concatenate([numpy.zeros((0, 3)), *(solid.points() for link in links for solid in link.solids)])
