"""`situate draw`: pictures with which an expert can review a model without running it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from situate.model.context import AbstractTest
from situate.model.event import Event
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.wording import describe_event
from situate.project.loader import PathLike, Project, open_project
from situate.store.folder import OutputFolder, digest, read_json

_PICTURES = "pictures/"
GALLERY_FILE = f"{_PICTURES}index.html"

_Drawn = Iterator[tuple[str, str]]
"""The names of files, with their content."""


class Pictures(Struct, frozen=True):
    files: tuple[str, ...]  # relative to the output folder
    version: int = 1


def draw_project(project: PathLike | Project, *, out: PathLike = "out") -> Pictures:
    """Draws the requirements, the fragments, the metamodel, and the scenes that `out` holds, into `out/pictures`.

    `index.html` there shows them all.
    """
    from situate.report.html import gallery_page

    specification, folder = open_project(project).specification, OutputFolder(Path(out))
    sections = {
        "Requirements": _requirements(specification),
        "Fragments": _fragments(specification),
        "Metamodel": _metamodel(specification),
        "Scenes": _scenes(specification, folder),
    }
    files, shown = [], defaultdict[str, list[str]](list)
    for heading, drawn in sections.items():
        for name, content in drawn:
            folder.write(_PICTURES + name, content.encode())
            files.append(_PICTURES + name)
            if name.endswith(".svg"):
                shown[heading].append(name)
    folder.write(GALLERY_FILE, gallery_page(shown).encode())
    folder.prune(_PICTURES, keep={GALLERY_FILE, *files})
    return Pictures((GALLERY_FILE, *files))


def _requirements(specification: Specification) -> _Drawn:
    from situate.report.sequence import requirement_diagram
    from situate.report.sequence_svg import sequence_svg
    from situate.report.sequence_text import MERMAID, PLANTUML, sequence_text

    for name, requirement in specification.requirements.items():
        diagram, stem = requirement_diagram(requirement), f"requirements/{_file_name(name)}"
        yield f"{stem}.svg", sequence_svg(diagram, titled=True)
        yield f"{stem}.puml", sequence_text(diagram, PLANTUML)
        yield f"{stem}.mmd", sequence_text(diagram, MERMAID)


def _fragments(specification: Specification) -> _Drawn:
    from situate.report.fragment_svg import fragment_svg

    settings = {"base": specification.base} if specification.base else {}
    settings |= {f"contexts/{_file_name(name)}": one for name, one in specification.contexts.items()}
    settings |= {f"tests/{_file_name(name)}": one for name, one in specification.tests.items()}
    for stem, one in settings.items():
        title = f"{one.name}: {one.title}" if one.title else one.name
        yield f"{stem}.svg", fragment_svg(title, one.fragment, _numbered(one.events))


def _metamodel(specification: Specification) -> _Drawn:
    from situate.report.class_diagram import class_diagram

    yield "metamodel.svg", class_diagram(replace(specification.metamodel, signals=specification.signals))


def _scenes(specification: Specification, folder: OutputFolder) -> _Drawn:
    from situate.report.plan_svg import scene_svg
    from situate.store.validation import read_fitting

    for name in folder.names("tests/*/scene*.json"):
        file = folder.path / name
        scene, context = read_fitting(file, Scene, specification), file.with_name("context.json")
        stem = file.parent.name + file.stem.removeprefix("scene")
        why = read_json(context, AbstractTest).why if context.is_file() else ""
        caption = [f"{stem}: {why}" if why else stem, *_numbered(scene.events)]
        yield f"scenes/{stem}.svg", scene_svg(specification, scene, caption)


def _numbered(events: Sequence[Event]) -> list[str]:
    return [f"{number}. {describe_event(event)}" for number, event in enumerate(events, 1)]


def _file_name(name: str) -> str:
    """A name in backticks can be any text."""
    safe = re.sub(r"[^\w-]", "_", name)[:60]
    return safe if safe == name else f"{safe}-{digest(name.encode())[:6]}"
