"""Reads the corners of a collision mesh."""

from io import BytesIO
from pathlib import Path

import numpy

from situate.base.diagnostic import InputError
from situate.base.extras import install_hint
from situate.targets.robots.tree import Sources

_FORMATS = ("stl", "obj", "dae")


def read_vertices(path: Path, sources: Sources) -> numpy.ndarray:
    """In metres, where the file states a unit. As in ROS, COLLADA's `up_axis` is ignored."""
    format = path.suffix.lower().removeprefix(".")
    if format not in _FORMATS:
        raise InputError.at(path, "a collision mesh must be an STL, OBJ or COLLADA file")
    try:
        import trimesh
    except ImportError:
        raise InputError.at(path, "this model needs a reader of meshes", install_hint("models")) from None
    content = sources.read(path)
    try:
        scene = trimesh.load_scene(BytesIO(content), file_type=format, process=False)
        meshes = scene.dump()
    except Exception as error:  # each of its readers has its own
        raise InputError.at(path, f"cannot read the mesh: {error}") from None
    points = [numpy.zeros((0, 3))]
    for mesh in meshes:
        metres = trimesh.units.unit_conversion(mesh.units, "meters") if mesh.units else 1.0
        points.append(numpy.asarray(mesh.vertices) * metres)
    vertices = numpy.concatenate(points)
    if len(vertices) < 3 or not numpy.isfinite(vertices).all():
        raise InputError.at(path, "cannot read the mesh: it has no faces, or corners that are no numbers")
    return vertices
