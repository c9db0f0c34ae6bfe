"""The files and the software that a run depends on, as far as they can be known."""

import glob
import hashlib
import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from situate.base.diagnostic import InputError
from situate.simulate.adapter import simulators
from situate.simulate.job import RunConfig

_ENGINE = ("base", "model", "semantics", "placement", "targets", "simulate", "sut", "recordings")


def environment(simulator: str) -> str:
    """A digest of Python's version, every installed package, and the source of the runner and the adapter."""
    packages = sorted({found for entry in sys.path for found in Path(entry).glob("*.dist-info")})
    digest = hashlib.sha256(repr((sys.version, [package.name for package in packages])).encode())
    # A package's RECORD has the hashes of its files, which change while a version under development does not.
    files = [package / "RECORD" for package in packages if os.access(package / "RECORD", os.R_OK)]
    files += (file for name in _ENGINE for file in sorted((Path(__file__).parents[1] / name).rglob("*.py")))
    if simulator in simulators():
        files += _package(simulators()[simulator].module.partition(".")[0])
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def is_known(config: RunConfig) -> bool:
    """Whether the user has listed all that the system under test, and a simulator's command, read."""
    return config.sut.files is not None and (not config.simulation.command or config.simulation.files is not None)


def source_files(config: RunConfig) -> list[Path]:
    """Those that the settings list, those that a command names, and the Python next to a controller."""
    folder, sut, simulation = config.folder, config.sut, config.simulation
    files = [folder / word for word in (*sut.command, *simulation.command) if os.path.isfile(folder / word)]
    if sut.python:
        source = sut.python.rpartition(":")[0]
        files += _modules((folder / source).parent if source.endswith(".py") else folder)
    for key, patterns in (f"sut.{config.sut_name}", sut.files), ("simulation", simulation.files):
        for pattern in patterns or ():
            found = _matches(folder, pattern)
            if not found:
                raise InputError.at(folder / "situate.toml", f"{key}.files: no file matches '{pattern}'")
            files += found
    return sorted({Path(os.path.normpath(file)) for file in files})


def programs(config: RunConfig, *, interpreters: bool = True) -> list[Path]:
    """Those that the commands find on the PATH. One that is given a file is taken for an interpreter."""
    words = (
        command[0]
        for command in (config.sut.command, config.simulation.command)
        if command and (interpreters or not any(os.path.isfile(config.folder / word) for word in command))
    )
    return [Path(found) for word in words if "/" not in word and (found := shutil.which(word))]


def _package(name: str) -> list[Path]:
    """The source of an adapter that is not ours. Where it is installed as editable, no RECORD has it."""
    if name == "situate" or not (found := importlib.util.find_spec(name)):
        return []
    inner = (file for folder in found.submodule_search_locations or () for file in Path(folder).rglob("*.py"))
    return sorted(filter(Path.is_file, {Path(found.origin or ""), *inner}))


def _modules(folder: Path) -> Iterator[Path]:
    yield from filter(Path.is_file, folder.glob("*.py"))
    for package in folder.glob("*/__init__.py"):
        yield from filter(Path.is_file, package.parent.rglob("*.py"))


def _matches(folder: Path, pattern: str) -> list[Path]:
    """A folder stands for all that is in it."""
    found = [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True)]
    found += [inner for path in found if path.is_dir() for inner in path.rglob("*")]
    return [path for path in found if path.is_file() and "__pycache__" not in path.parts]
