"""The regression tests that a project keeps, a file each. The files are the user's, so none is ever overwritten."""

import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from situate.base.diagnostic import InputError
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.protocol.sequence import TestSequence
from situate.store.documents import as_json, read_json

_FOLDER = "kept"
_NO_SCENE = Scene(objects=())


class Kept(Struct, frozen=True, kw_only=True):
    """A kept test. It keeps its id, however it has to be fitted to a later model."""

    version: Literal[1] = 1
    requirements: tuple[str, ...]  # that it must trigger
    test: AbstractTest
    scene: Scene = _NO_SCENE  # a net's test has none,
    sequence: TestSequence | None = None  # but this,
    seed: int | None = None  # and the seed that the system under test got

    def __post_init__(self) -> None:
        if self.scene is _NO_SCENE and self.sequence is None:
            raise ValueError("the key 'scene' is missing")


def kept_folder(project: Path) -> Path:
    return project / _FOLDER


def read_kept(project: Path) -> dict[str, tuple[Kept, Path]]:
    """A project's kept tests by id, each with its file."""
    found: dict[str, tuple[Kept, Path]] = {}
    for file in sorted(kept_folder(project).glob("[!.]*.json")):
        kept = read_json(file, Kept)
        id = kept.test.id
        if not re.fullmatch(r"[\w-]{1,100}", id):
            raise InputError.at(file, f"{id!r} cannot be the id of a test", "use letters, digits, - and _")
        if id in found:
            raise InputError.at(file, f"{found[id][1].name} has the test '{id}' too", "delete one of the two")
        found[id] = kept, file
    return found


def write_kept(project: Path, kept: Kept) -> None:
    file = kept_folder(project) / f"{kept.test.id}.json"
    try:
        file.parent.mkdir(exist_ok=True)
        sink = file.open("xb")
        try:
            with sink:
                sink.write(as_json(kept))
        except BaseException:
            file.unlink()  # half a file would stop every later command
            raise
    except OSError as error:
        raise InputError.at(file, f"cannot write the file: {error.strerror}") from error
