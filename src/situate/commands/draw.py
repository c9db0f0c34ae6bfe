"""`situate draw`: pictures with which an expert can review a model without running it."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from situate.campaign.folder import OutputFolder, digest, read_json
from situate.commands.project import PathLike, Project, open_project
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.wording import describe_event

_PICTURES = "pictures/"


class Pictures(Struct, frozen=True):
    files: tuple[str, ...]  # relative to the output folder
    version: int = 1


def draw_project(project: PathLike | Project, *, out: PathLike = "out") -> Pictures:
    """Draws the metamodel, the requirements, the fragments, and the scenes that `out` holds, into `out/pictures`."""
    folder, files = OutputFolder(Path(out)), []
    for name, content in _pictures(open_project(project).specification, folder):
        folder.write(_PICTURES + name, content.encode())
        files.append(_PICTURES + name)
    folder.prune(_PICTURES, keep=set(files))
    return Pictures(tuple(files))


def _pictures(specification: Specification, folder: OutputFolder) -> Iterator[tuple[str, str]]:
    from situate.report.class_diagram import class_diagram
    from situate.report.fragment_svg import fragment_svg
    from situate.report.plan_svg import scene_svg
    from situate.report.sequence import requirement_diagram
    from situate.report.sequence_svg import sequence_svg
    from situate.report.sequence_text import MERMAID, PLANTUML, sequence_text

    yield "metamodel.svg", class_diagram(specification.metamodel)
    for name, requirement in specification.requirements.items():
        diagram, stem = requirement_diagram(requirement), f"requirements/{_file_name(name)}"
        yield f"{stem}.svg", sequence_svg(diagram, titled=True)
        yield f"{stem}.puml", sequence_text(diagram, PLANTUML)
        yield f"{stem}.mmd", sequence_text(diagram, MERMAID)
    settings = {f"contexts/{_file_name(name)}": one for name, one in specification.contexts.items()}
    settings |= {f"tests/{_file_name(name)}": one for name, one in specification.tests.items()}
    for stem, setting in (settings | {"base": specification.base} if specification.base else settings).items():
        events = [f"{number}. {describe_event(event)}" for number, event in enumerate(setting.events, 1)]
        yield f"{stem}.svg", fragment_svg(setting.name, setting.fragment, events)
    for name in folder.names("tests/*/scene*.json"):
        _, test, file = name.split("/")
        scene = read_json(folder.path / name, Scene)
        yield f"scenes/{test}{file.removeprefix('scene').removesuffix('.json')}.svg", scene_svg(specification, scene)


def _file_name(name: str) -> str:
    """A name in backticks can be any text."""
    safe = re.sub(r"[^\w-]", "_", name)[:60]
    return safe if safe == name else f"{safe}-{digest(name.encode())[:6]}"
