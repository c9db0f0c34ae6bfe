"""`situate draw`: pictures with which an expert can review a model without running it."""

from pathlib import Path

from msgspec import Struct

from situate.project.loader import PathLike, Project, open_project
from situate.store.folder import OutputFolder
from situate.store.layout import DEFAULT_FOLDER


class Pictures(Struct, frozen=True):
    files: tuple[str, ...]  # relative to the output folder
    version: int = 1


def draw_project(project: PathLike | Project, *, out: PathLike = DEFAULT_FOLDER) -> Pictures:
    """Draws each part of the model, and the scenes that `out` holds, with a page for all."""
    from situate.report.pictures import write_pictures

    opened, folder = open_project(project), OutputFolder(Path(out))
    with folder.lock():
        return Pictures(tuple(write_pictures(opened.specification, folder, opened.folder.resolve().name)))
