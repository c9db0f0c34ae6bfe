"""Watches what the runs in one process read and import. What native code or another program reads is not seen."""

import builtins
import os
import site
import sys
import sysconfig
from pathlib import Path
from typing import Any

from situate.simulate.job import RunConfig

_LIBRARIES = (*map(sysconfig.get_path, ("stdlib", "platstdlib")), *site.getsitepackages(), site.getusersitepackages())
_INSTALLED = tuple(f"{folder}/" for folder in (*_LIBRARIES, Path(__file__).parents[1]))

STATELESS = {
    *("__future__", "abc", "bisect", "collections", "copy", "dataclasses", "enum", "functools", "heapq", "itertools"),
    *("json", "math", "numpy", "operator", "random", "re", "statistics", "time", "typing"),
}
"""Libraries that remember nothing of a run, once their generators have been seeded again."""


class Usage:
    def __init__(self, config: RunConfig) -> None:
        self._folder, self._path, self._loaded = config.folder, list(sys.path), set(sys.modules)
        source = (config.sut.python or "").rpartition(":")[0]
        self._entry = Path(source).stem if source.endswith(".py") else source.partition(".")[0]
        self._opened: set[str] = set()
        self._imported: dict[str, dict[str, object]] = {}  # by the user's code, each as it was then
        self._import = builtins.__import__
        builtins.__import__ = self._notice_import
        sys.addaudithook(self._notice_file)

    def files(self) -> tuple[str, ...]:
        """The user's modules, and the project's other files, relative to the project."""
        opened = (file for file in self._opened if file.startswith(f"{self._folder}/") and "__pycache__" not in file)
        files = {file for file in (*opened, *self._modules().values()) if not file.startswith(_INSTALLED)}
        return tuple(sorted(os.path.relpath(file, self._folder) for file in files if os.path.isfile(file)))

    def libraries(self) -> tuple[str, ...]:
        """The installed modules that were imported, but for the controller's own package."""
        modules = self._modules().items()
        return tuple(name for name, file in modules if file.startswith(_INSTALLED) and _top(name) != self._entry)

    def forget(self) -> bool:
        """Unloads the user's modules. True if nothing of the controller can be left in this process then."""
        own = {name for name, file in self._modules().items() if not file.startswith(_INSTALLED)}
        is_clean = self._entry in own and all(
            _top(name) in own or (_top(name) in STATELESS and _is_unchanged(name, before))
            for name, before in self._imported.items()
        )
        for name in own:
            del sys.modules[name]
        sys.path[:], self._loaded = self._path, set(sys.modules)
        self._opened.clear()
        self._imported.clear()
        return is_clean

    def _modules(self) -> dict[str, str]:
        new = [(name, module) for name, module in list(sys.modules.items()) if name not in self._loaded]
        return {name: file for name, module in new if isinstance(file := getattr(module, "__file__", None), str)}

    def _notice_file(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(details[0], int) and not details[2] & os.O_WRONLY:
            self._opened.add(os.path.abspath(os.fsdecode(details[0])))

    def _notice_import(self, name: str, *more: Any, **named: Any) -> Any:
        module = self._import(name, *more, **named)
        caller = sys._getframe().f_back
        if not (caller and caller.f_code.co_filename.startswith((*_INSTALLED, "<frozen"))):
            self._imported.setdefault(getattr(module, "__name__", ""), dict(getattr(module, "__dict__", {})))
        return module


def _top(name: str) -> str:
    return name.partition(".")[0]


def _is_unchanged(name: str, before: dict[str, object]) -> bool:
    now = getattr(sys.modules.get(name), "__dict__", {})
    return len(now) == len(before) and all(now.get(key) is value for key, value in before.items())
