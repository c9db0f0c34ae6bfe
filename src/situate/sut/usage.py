"""Watches which files the system under test reads, in the process of one run.

Python's audit events show what Python opens. What native code or another program reads is not seen, so the watcher
also notes whether the run has started a program, or loaded a library with native code.
"""

import os
import site
import sys
import sysconfig
import threading
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

from msgspec import Struct

_LIBRARIES = (*map(sysconfig.get_path, ("stdlib", "platstdlib")), *site.getsitepackages(), site.getusersitepackages())
_INSTALLED = tuple(f"{folder}/" for folder in (*_LIBRARIES, Path(__file__).parents[1]))
_SYSTEM = ("/dev/", "/etc/", "/proc/", "/run/", "/sys/", "/usr/", "/var/", "/private/", "/System/", "/Library/")
_STARTS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.forkpty"}
_READ_NO_FILES = {*sys.stdlib_module_names, "shapely"}
"""Packages whose native code opens nothing unseen. The simulation itself may be the first to import shapely."""

_OWN_FORK, _FORKS_USAGE = "situate.fork", "situate.usage"
"""Audit events, by which the run tells its watcher of a fork that watches itself."""


class Usage(Struct, frozen=True):
    """What one run has used."""

    files: tuple[str, ...] = ()  # the user's modules and data, relative to the project
    installed: tuple[str, ...] = ()  # the controller's own modules, where it is an installed package
    libraries: tuple[str, ...] = ()  # the other installed modules that it had to import
    started_program: bool = False
    loaded_native_code: bool = False  # which may read data itself, as the runtime of a neural network does

    @property
    def may_have_read_more(self) -> bool:
        return self.started_program or self.loaded_native_code

    def joined(self, other: "Usage") -> "Usage":
        return Usage(
            tuple(sorted({*self.files, *other.files})),
            tuple(sorted({*self.installed, *other.installed})),
            tuple(dict.fromkeys((*self.libraries, *other.libraries))),
            self.started_program or other.started_program,
            self.loaded_native_code or other.loaded_native_code,
        )


def own_fork() -> int:
    """Like `os.fork`, for a child whose usage will be reported. It does not count as a program that was started."""
    sys.audit(_OWN_FORK)
    return os.fork()


def report_usage(usage: Usage) -> None:
    """Adds what such a child has used to the usage of the run."""
    sys.audit(_FORKS_USAGE, usage)


class UsageWatcher:
    """Watches from now until the process ends."""

    def __init__(self, folder: Path, controller: str | None) -> None:
        """`controller` is the setting `python`, if there is one."""
        source = (controller or "").rpartition(":")[0]
        self._package = Path(source).stem if source.endswith(".py") else _top_package(source)
        self._folder = folder
        self._loaded_before = set(sys.modules)
        self._threads_before = threading.active_count()
        self._read: set[str] = set()
        self._created: set[str] = set()
        self._started_program = False
        self._called_native_code = False
        self._expects_fork = False
        self._of_forks = Usage()
        sys.addaudithook(self._notice)

    def usage(self) -> Usage:
        files = {file for file in self._read.copy() if self._is_data(file)}
        installed, libraries = [], []
        is_native = self._called_native_code
        for name, module in list(sys.modules.items()):
            file = None if name in self._loaded_before else getattr(module, "__file__", None)
            if not isinstance(file, str):
                continue
            is_native = is_native or self._is_foreign_native_code(name, file)
            if not file.startswith(_INSTALLED):
                files.add(file)
            elif _top_package(name) == self._package:
                installed.append(file)
            else:
                libraries.append(name)
        if threading.active_count() > self._threads_before:
            libraries = []  # one of them may have started the thread, which a fork would lack
        relative = sorted({os.path.relpath(file, self._folder) for file in files if os.path.isfile(file)})
        own = Usage(tuple(relative), tuple(installed), tuple(libraries), self._started_program, is_native)
        return own.joined(self._of_forks)

    def _is_foreign_native_code(self, module: str, file: str) -> bool:
        """The packages that were loaded before the run are situate's own, or an earlier run has told of them."""
        package = _top_package(module)
        is_known = package in _READ_NO_FILES or package in self._loaded_before
        return file.endswith(tuple(EXTENSION_SUFFIXES)) and not is_known

    def _is_data(self, file: str) -> bool:
        """Outside the project, the system's files and the hidden ones are settings and caches of libraries."""
        if file.startswith(_INSTALLED) or "__pycache__" in file:
            return False
        return file.startswith(f"{self._folder}/") or not (file.startswith(_SYSTEM) or "/." in file)

    def _notice(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(details[0], int):
            file, flags = os.path.abspath(os.fsdecode(details[0])), details[2]
            if flags & (os.O_TRUNC | os.O_EXCL):
                self._created.add(file)  # what the run reads back from here on is its own
            elif not flags & os.O_WRONLY and file not in self._created:
                self._read.add(file)
        elif event == "ctypes.dlopen" and details[0]:
            self._read.add(os.path.abspath(os.fsdecode(details[0])))
            self._called_native_code = True
        elif event == "sqlite3.connect":  # not noted as read: the database may as well be the controller's diary
            self._called_native_code = True
        elif event == _OWN_FORK or (event == "os.fork" and self._expects_fork):
            self._expects_fork = event == _OWN_FORK
        elif event == _FORKS_USAGE:
            self._of_forks = self._of_forks.joined(details[0])
        elif event in _STARTS_A_PROGRAM:
            self._started_program = True


def _top_package(module: str) -> str:
    return module.partition(".")[0]
