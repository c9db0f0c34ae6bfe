"""Compiles the user's Python once for each worker, and not once for each run.

A worker only compiles: the code runs in its forks alone. A fork still reads each file, and takes the compiled code only
for the very same bytes, so an edit counts at once.
"""

import os
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from importlib import import_module, machinery
from pathlib import Path
from types import CodeType

from situate.sut.usage import Usage


@lru_cache(maxsize=1024)
def compiled(source: bytes, file: str) -> CodeType:
    return compile(source, file, "exec", dont_inherit=True)


def prepare_forks(folder: Path, used: Usage) -> None:
    """Imports and compiles here what a run had to, so that later forks have it."""
    compile_ahead(folder, used.files)
    for name in used.libraries:
        with suppress(Exception):
            import_module(name)


def compile_ahead(folder: Path, files: Iterable[str]) -> None:
    """For the forks to come, with the files that a run has read. What cannot be compiled is left to them to report."""
    for name in files:
        if not name.endswith(".py"):
            continue
        file = os.path.normpath(folder / name)
        with suppress(OSError, SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
            compiled(Path(file).read_bytes(), file)
        home = os.path.dirname(file)
        sys.path_importer_cache[home] = machinery.FileFinder(home, *_LOADERS)


class _SourceLoader(machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        file = os.fspath(self.get_filename(fullname))
        return compiled(self.get_data(file), file)


_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (_SourceLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)
