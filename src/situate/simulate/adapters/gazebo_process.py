"""Finds Gazebo, which has an environment and a Python of its own, and talks to one process of it over pipes."""

import json
import os
import re
import select
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from situate.simulate.adapter import SimulationError
from situate.sut.controller import describe_exit

VARIABLE = "SITUATE_GAZEBO"
WORLD = "world.sdf"
PATIENCE = 300
"""Seconds by the clock for one reply. A run's own `time_limit` usually comes first."""

SERVER = Path(__file__).with_name("gazebo_server.py")
_INSTALL = (
    "install it with 'micromamba create -p FOLDER -c conda-forge python=3.11 gz-sim=10.1 gz-transport-python "
    f"gz-msgs-python gz-math-python=9', and set {VARIABLE}=FOLDER"
)
_LOGGED_ERROR = re.compile(r"\[error\] \[(?!Ogre2RenderEngine)[^\]]*\] *(.*)")  # that one also logs what it only tries

Place = tuple[float, float, float, float]
"""x, y, z and the heading."""
Motion = tuple[float, float, float, float, float]
"""x, y, the heading, and the velocity along x and y."""


class Request(Struct, kw_only=True):
    """Its parts are done in this order. All names are those of models."""

    robots: dict[str, dict[str, str]] = {}  # to be driven from now on, with their topics
    spawn: dict[str, str] = {}  # the SDF of further models
    find: list[str] = []
    put: dict[str, Place] = {}
    drive: dict[str, tuple[float, float]] = {}  # speed and turn
    iterations: int = 0
    pinned: dict[str, Place] = {}  # where robots are put back before each of those
    sense: bool = False


class Stance(Struct):
    motion: Motion
    turn: float
    z: float
    tilt: float


class Readings(Struct):
    ranges: list[float]
    odometry: tuple[float, float, float]  # of the point between the wheels, from where the robot was loaded
    contacts: list[tuple[float, float, float]]  # x, y and depth, of the latest since the last readings


class Reply(Struct):
    found: dict[str, tuple[float, float, float]]
    tracks: dict[str, list[Motion]]  # after each iteration
    stances: dict[str, Stance]
    readings: dict[str, Readings] = {}


def find_prefix() -> Path:
    """The folder that Gazebo is installed in: the one that the variable names, or else that of `gz` on the PATH."""
    stated = os.environ.get(VARIABLE)
    if stated:
        prefix = Path(stated).expanduser()
        if not prefix.is_absolute():  # a run starts in its project's folder
            raise SimulationError(f"{VARIABLE} must be an absolute path, and is '{stated}'")
        if not (prefix / "bin" / "python3").is_file():
            raise SimulationError(f"{VARIABLE} is '{stated}', which has no bin/python3 for Gazebo; {_INSTALL}")
        return prefix
    program = shutil.which("gz")
    if program is None:
        raise SimulationError(f"Gazebo was not found, as {VARIABLE} is not set and 'gz' is not on the PATH; {_INSTALL}")
    return Path(program).absolute().parents[1]


@cache
def version_in(prefix: Path) -> str:
    """Raises unless that Python can load all that a run needs of Gazebo."""
    try:
        done = subprocess.run(_command(prefix, "--version"), capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise SimulationError(f"Gazebo's Python in {prefix} cannot be started: {error.strerror}; {_INSTALL}") from None
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2] or f"it {describe_exit(done.returncode)}"
        raise SimulationError(f"the Python in {prefix} cannot load Gazebo Sim 10 ({reason}); {_INSTALL}")
    return done.stdout.strip()


def environment_for(prefix: Path) -> dict[str, str]:
    """Its transport stays on loopback, whatever the user has set, and in a partition that no other run has."""
    kept = {name: value for name, value in os.environ.items() if not re.match("GZ_(RELAY|DISCOVERY|TRANSPORT)", name)}
    for name in "DISPLAY", "WAYLAND_DISPLAY":  # without a screen, it renders through EGL
        kept.pop(name, None)
    kept |= {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"situate-{uuid.uuid4().hex}", "LC_NUMERIC": "C"}
    kept.setdefault("LP_NUM_THREADS", "0")  # Mesa would start a thread for each core, in each run
    ogre = prefix / "lib" / "OGRE-Next"
    if ogre.is_dir():  # all that Gazebo needs of a conda environment's activation
        kept["OGRE2_RESOURCE_PATH"] = str(ogre)
    return kept


def _command(prefix: Path, argument: str) -> list[str]:
    return [str(prefix / "bin" / "python3"), "-I", str(SERVER), argument]


class GazeboProcess:
    """It stays in the run's process group, and ends by itself if the run dies and so hangs up."""

    def __init__(self, files: Mapping[str, str]) -> None:
        prefix = find_prefix()
        version_in(prefix)
        with ExitStack() as resources:
            folder = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="situate-gazebo-")))
            self._folder = folder
            for name, text in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
            self._log = resources.enter_context(tempfile.TemporaryFile())
            self.process = subprocess.Popen(
                _command(prefix, str(folder / WORLD)),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=environment_for(prefix),
            )
            self._resources = resources.pop_all()

    def ask(self, request: Request) -> Reply:
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):  # the missing reply tells of it
            self.process.stdin.write(msgspec.json.encode(request) + b"\n")
            self.process.stdin.flush()
        if not select.select([self.process.stdout], [], [], PATIENCE)[0]:
            raise SimulationError(f"Gazebo has not answered for {PATIENCE} s: {self._complaint()}")
        line = self.process.stdout.readline()
        if not line.endswith(b"\n"):
            raise SimulationError(f"Gazebo {describe_exit(self.process.wait())}: {self._complaint()}")
        return msgspec.convert(json.loads(line), Reply)  # msgspec's own reader refuses the infinite ranges

    def forget_files(self) -> None:
        """Once they are loaded. A run that is killed could not remove them."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def check_log(self) -> None:
        """Gazebo goes on without a mesh or a plugin that it cannot load, in a world that is not the scene."""
        if _LOGGED_ERROR.search(self._printed()):
            raise SimulationError(f"Gazebo cannot load {WORLD}: {self._complaint()}")

    def close(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError), self.process:  # which closes the pipes, and waits
            pass
        self._resources.close()

    def _printed(self) -> str:
        text = os.pread(self._log.fileno(), 1_000_000, 0).decode(errors="replace")
        return re.sub(r"\x1b\[[\d;]*m", "", text).replace(f"{self._folder}/", "")

    def _complaint(self) -> str:
        """Its first error, from which the others follow. Or else the last that it has printed."""
        printed = self._printed()
        first = _LOGGED_ERROR.search(printed)
        return (first[1] if first else printed.strip().rpartition("\n")[2] or "it printed nothing")[:400]
