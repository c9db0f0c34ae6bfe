"""Finds the file that one of the user's files names, also once all of them have been moved into a bundle."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path, PurePosixPath

_moved: ContextVar[tuple[Path, Mapping[str, str]] | None] = ContextVar("moved", default=None)
_NOWHERE = "not-in-the-bundle"


def referenced(folder: Path, written: str) -> Path:
    """`written` is a path that counts from `folder`, or an absolute one."""
    moved = _moved.get()
    if moved is None:
        return folder / written
    root, places = moved
    path, name = folder / written, PurePosixPath(written)
    for former in (name, *name.parents):
        if str(former) in places:
            path = root / places[str(former)] / name.relative_to(former)
            break
    path = Path(os.path.normpath(path))
    return path if path.is_relative_to(root) else root / _NOWHERE / path.name


@contextmanager
def moved_into(root: Path, places: Mapping[str, str]) -> Iterator[None]:
    """Meanwhile no reference leads out of `root`. `places` says where in it the files at absolute paths are now."""
    token = _moved.set((root, places))
    try:
        yield
    finally:
        _moved.reset(token)


def is_moved() -> bool:
    return _moved.get() is not None


def referenced_pattern(folder: Path, pattern: str) -> str:
    """The like for a glob pattern, which then counts from `folder` as well."""
    return pattern if _moved.get() is None else os.path.relpath(referenced(folder, pattern), folder)
