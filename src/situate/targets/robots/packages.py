"""Finds the folder of a ROS package, with or without ROS."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path


def find_package(name: str, model: Path, stated: Mapping[str, Path]) -> Path:
    """Raises LookupError. What the catalogue states comes first, then the model's surroundings, then installed ROS."""
    if name in stated:
        return stated[name]
    for folder in _candidates(name, model):
        if folder.is_dir():
            return folder
    raise LookupError(f"cannot find the package '{name}'; add packages = {{ {name} = \"FOLDER\" }} to the catalogue")


def _candidates(name: str, model: Path) -> Iterator[Path]:
    above = Path(os.path.abspath(model)).parents
    for folder in above:
        manifest = folder / "package.xml"
        if folder.name == name or (manifest.is_file() and f"<name>{name}</name>".encode() in manifest.read_bytes()):
            yield folder
    # Its neighbours in a workspace.
    yield from (folder / name for folder in above if (folder / name / "package.xml").is_file())
    yield from (folder / name for folder in above[:3])
    for variable, below in ("AMENT_PREFIX_PATH", "share"), ("ROS_PACKAGE_PATH", ""):
        for prefix in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            yield Path(prefix, below, name)
