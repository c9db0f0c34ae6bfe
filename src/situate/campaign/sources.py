"""The files and the software that a run depends on, as far as they can be known before it starts."""

import glob
import hashlib
import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from situate.base.diagnostic import InputError
from situate.project.settings import SETTINGS_FILE
from situate.simulate.adapter import SimulationError, simulators
from situate.simulate.job import RunConfig
from situate.simulate.simulator import INSTALLED_APART, connect
from situate.sut.settings import SutSettings

SCRIPT_ENDINGS = frozenset((".py", ".sh", ".js", ".mjs", ".rb", ".pl", ".lua", ".jl", ".m", ".R", ".java"))


@cache
def own_source() -> str:
    """A digest of situate's code, which changes while a version under development does not."""
    digest = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def environment(simulator: str) -> str:
    """A digest of Python's version, every installed package, and the source of situate and of the adapter."""
    packages = sorted({found for entry in sys.path for found in Path(entry).glob("*.dist-info")})
    digest = hashlib.sha256(repr((sys.version, own_source(), [package.name for package in packages])).encode())
    # A package's RECORD has the hashes of its files.
    files = [package / "RECORD" for package in packages if os.access(package / "RECORD", os.R_OK)]
    if simulator in simulators():
        files += _package_source(simulators()[simulator].module.partition(".")[0])
    if simulator in INSTALLED_APART:
        with suppress(SimulationError):  # tests can be generated without it
            digest.update(connect(simulator).version.encode())
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def lists_its_files(config: RunConfig) -> bool:
    """Whether the user has listed all that the systems under test, and a simulator's command, read."""
    if config.simulation.command and config.simulation.files is None:
        return False
    return all(sut.files is not None for sut in _suts(config))


def starts_programs(config: RunConfig) -> bool:
    """Then what a run reads cannot be seen."""
    return bool(_command_words(config))


def source_files(config: RunConfig) -> list[Path]:
    """Those that the settings list, those that a command names, and the Python next to a controller or the hook."""
    folder = config.folder
    files = [folder / word for word in _command_words(config) if os.path.isfile(folder / word)]
    for python in filter(None, (*(sut.python for sut in _suts(config)), config.simulation.world)):
        source = python.rpartition(":")[0]
        files += _modules((folder / source).parent if source.endswith(".py") else folder)
    for sut in _suts(config):
        for pattern in sut.ros2.definitions if sut.ros2 else ():
            files += _matches(folder, pattern)
    listed = [(f"sut.{name}", sut.files) for name, sut in ((config.sut_name, config.sut), *config.other_suts.items())]
    for key, patterns in (*listed, ("simulation", config.simulation.files)):
        for pattern in patterns or ():
            found = _matches(folder, pattern)
            if not found:
                raise InputError.at(folder / SETTINGS_FILE, f"{key}.files: no file matches '{pattern}'")
            files += found
    return _normalised(files)


def neighbouring_scripts(config: RunConfig) -> list[Path]:
    """What a script that a command names is likely to import: the scripts of its language beside it."""
    files: list[Path] = []
    words = _command_words(config)
    for word in words:
        script = config.folder / word
        if script.suffix == ".py" and os.path.isfile(script):
            files += _modules(script.parent)
        elif script.suffix in SCRIPT_ENDINGS and os.path.isfile(script):
            files += filter(Path.is_file, script.parent.glob(f"*{script.suffix}"))
    if "-m" in words:  # as in `python -m controller`, which starts in the project's folder
        files += _modules(config.folder)
    return _normalised(files)


def templates(config: RunConfig) -> list[Path]:
    """The user's own, from which the simulator's files are made."""
    if config.target is None or config.target.templates is None:
        return []
    return _normalised([file for file in (config.folder / config.target.templates).rglob("[!.]*") if file.is_file()])


def programs(config: RunConfig, *, interpreters: bool = True) -> list[Path]:
    """Those that the commands find on the PATH. One that is given a file is taken for an interpreter."""
    found = []
    for command in commands(config):
        if not command or "/" in command[0]:
            continue
        is_interpreter = any(os.path.isfile(config.folder / word) for word in command)
        program = shutil.which(command[0])
        if program and (interpreters or not is_interpreter):
            found.append(Path(program))
    return found


def commands(config: RunConfig) -> list[list[str]]:
    """Of the systems under test and the simulator. Each may be empty."""
    return [*(sut.command for sut in _suts(config)), config.simulation.command]


def _suts(config: RunConfig) -> list[SutSettings]:
    return [config.sut, *config.other_suts.values()]


def _command_words(config: RunConfig) -> list[str]:
    return [word for command in commands(config) for word in command]


def _normalised(files: list[Path]) -> list[Path]:
    return sorted({Path(os.path.normpath(file)) for file in files})


def _package_source(name: str) -> list[Path]:
    """Of an adapter that is not ours. Where it is installed as editable, no RECORD has it."""
    found = None if name == "situate" else importlib.util.find_spec(name)
    if found is None:
        return []
    files = {Path(found.origin or "")}
    for folder in found.submodule_search_locations or ():
        files.update(Path(folder).rglob("*.py"))
    return sorted(filter(Path.is_file, files))


def _modules(folder: Path) -> Iterator[Path]:
    yield from filter(Path.is_file, folder.glob("*.py"))
    for package in folder.glob("*/__init__.py"):
        yield from filter(Path.is_file, package.parent.rglob("*.py"))


def _matches(folder: Path, pattern: str) -> list[Path]:
    """A folder stands for all that is in it."""
    found: list[Path] = []
    for name in glob.glob(pattern, root_dir=folder, recursive=True):
        path = folder / name
        found += path.rglob("*") if path.is_dir() else [path]
    return [path for path in found if path.is_file() and "__pycache__" not in path.parts]
