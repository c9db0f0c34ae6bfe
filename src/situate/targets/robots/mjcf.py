"""Reads an MJCF model, by MuJoCo's own compiler. Its actuators, sensors, options and surroundings are left out."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import mujoco
import numpy
from lxml import etree

from situate.base.diagnostic import InputError
from situate.base.xml import place_of, read_xml
from situate.targets.robots.tree import Joint, Link, Pose, Solid, Sources, Tree

_MOST_INCLUDES = 200
_OF_ONE_AXIS = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)


def read_mjcf(file: Path, root: Any, wheels: Collection[str], sources: Sources) -> Tree:
    """The robot is the body, directly in the world, that has the wheels."""
    _include(root, file, sources)
    model, with_unread_visual = _compile(root, file, sources)
    joints = [model.joint(index) for index in range(model.njnt)]
    data = _at_rest(model, joints)
    owners = [joint.bodyid[0] for joint in joints if joint.name in wheels] or [joint.bodyid[0] for joint in joints]
    if not owners:
        raise InputError.at(file, "the model has no joints, and so no wheels")
    top = int(model.body_rootid[owners[0]])
    from_world = numpy.linalg.inv(_pose(data.xpos[top], data.xmat[top]))

    names = [model.body(body).name or f"body {body}" for body in range(model.nbody)]
    links: dict[str, Link] = {}
    for body in numpy.flatnonzero(model.body_rootid == top):
        parent = None if body == top else names[model.body_parentid[body]]
        link = Link(names[body], parent, from_world @ _pose(data.xpos[body], data.xmat[body]))
        inertial = from_world @ _pose(data.xipos[body], data.ximat[body])
        link.mass, link.centre_of_mass = float(model.body_mass[body]), inertial[:3, 3]
        link.inertia = inertial[:3, :3] @ numpy.diag(model.body_inertia[body]) @ inertial[:3, :3].T
        link.has_unread_visual = body in with_unread_visual
        links[link.name] = link
    for joint in joints:
        body = joint.bodyid[0]
        if body != top and names[body] in links:
            links[names[body]].joints.append(_joint(joint, data, from_world))
    paired = {*model.pair_geom1.tolist(), *model.pair_geom2.tolist()}
    for geom, body in enumerate(model.geom_bodyid):
        if names[body] not in links:
            continue
        link, pose = links[names[body]], from_world @ _pose(data.geom_xpos[geom], data.geom_xmat[geom])
        collides = model.geom_contype[geom] or model.geom_conaffinity[geom] or geom in paired
        (link.solids if collides else link.visuals).append(_solid(model, geom, pose, file))
    frames = {name: link.pose for name, link in links.items()}
    for site, body in enumerate(model.site_bodyid):
        if names[body] in links and model.site(site).name:
            frames[model.site(site).name] = from_world @ _pose(data.site_xpos[site], data.site_xmat[site])
    return Tree(links, frames)


def _at_rest(model: Any, joints: list[Any]) -> Any:
    """The poses of all parts, with each joint at its zero, or at the limit nearest to it."""
    data = mujoco.MjData(model)
    for joint in joints:
        if joint.limited[0] and joint.type[0] in _OF_ONE_AXIS:
            data.qpos[joint.qposadr] = data.qpos[joint.qposadr].clip(*joint.range)
    mujoco.mj_kinematics(model, data)
    return data


def _include(root: Any, file: Path, sources: Sources) -> None:
    """Puts each included file in its place, so that all files are known. MuJoCo looks beside the main one first."""
    folders = [file.parent]
    for _ in range(_MOST_INCLUDES):
        include = root.find(".//include")
        if include is None:
            return
        name = include.get("file", "")
        path = next((folder / name for folder in folders if (folder / name).is_file()), file.parent / name)
        sources.read(path)
        folders.append(path.parent)
        parent = include.getparent()
        index = parent.index(include)
        parent[index : index + 1] = list(read_xml(path))
    raise InputError.at(file, f"the model includes more than {_MOST_INCLUDES} files, or includes itself")


def _compile(root: Any, file: Path, sources: Sources) -> tuple[mujoco.MjModel, set[int]]:
    """With the bodies that have lost a visual mesh."""
    for attached in root.iterfind("asset/model"):
        hint = "save the whole model as one file, as MuJoCo's mj_saveLastXML does"
        raise InputError.at(place_of(file, attached.sourceline), "a model that attaches another is not read", hint)
    etree.strip_elements(root, "actuator", "sensor", "keyframe", "extension", "texture", "material", "skin")
    etree.strip_attributes(root, "material")
    try:
        spec = mujoco.MjSpec.from_string(etree.tostring(root, encoding="unicode"))
        bodies = []
        for mesh in list(spec.meshes):
            if mesh.file:
                bodies += _find_mesh(spec, mesh, file, sources)
        spec.strippath = False
        model = spec.compile()  # which numbers the bodies
        return model, {body.id for body in bodies}
    except ValueError as error:
        raise InputError.at(file, f"MuJoCo cannot load the model: {' '.join(str(error).split())}") from None


def _find_mesh(spec: mujoco.MjSpec, mesh: Any, file: Path, sources: Sources) -> list[Any]:
    """A mesh that is only to be looked at may be missing, and then goes with its geoms. Returns their bodies."""
    path = file.parent / spec.meshdir / (Path(mesh.file).name if spec.strippath else mesh.file)
    mesh.name = mesh.name or path.stem
    if path.is_file():
        sources.read(path)
        mesh.file = str(path.absolute())
        return []
    bodies = []
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    for geom in [geom for geom in spec.geoms if geom.meshname == mesh.name]:
        if geom.contype or geom.conaffinity or geom.name in paired:
            hint = "without it, the robot's size is not known; only a visual mesh may be missing"
            raise InputError.at(file, f"there is no collision mesh {path}", hint)
        bodies.append(geom.parent)
        spec.delete(geom)
    spec.delete(mesh)
    return bodies


def _joint(joint: Any, data: mujoco.MjData, from_world: Pose) -> Joint:
    axis, anchor = from_world[:3, :3] @ data.xaxis[joint.id], (from_world @ (*data.xanchor[joint.id], 1))[:3]
    if joint.type[0] != mujoco.mjtJoint.mjJNT_HINGE:
        return Joint(joint.name, "other", axis, anchor)
    return Joint(joint.name or f"joint {joint.id}", "revolute" if joint.limited[0] else "continuous", axis, anchor)


def _solid(model: mujoco.MjModel, geom: int, pose: Pose, file: Path) -> Solid:
    x, y, z = model.geom_size[geom].tolist()
    match mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower():
        case "box":
            return Solid("box", (x, y, z), pose)
        case "ellipsoid":
            return Solid("ellipsoid", (x, y, z), pose)
        case "sphere":
            return Solid("sphere", (x, x, x), pose)
        case "cylinder":
            return Solid("cylinder", (x, x, y), pose)
        case "capsule":
            return Solid("capsule", (x, x, x + y), pose)
        case "mesh":
            mesh = model.geom_dataid[geom]
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            return Solid("mesh", (x, y, z), pose, vertices.astype(float))
        case other:
            raise InputError.at(file, f"a robot cannot have a geom of the type {other}")


def _pose(position: numpy.ndarray, rotation: numpy.ndarray) -> Pose:
    pose = numpy.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation.reshape(3, 3), position
    return pose
