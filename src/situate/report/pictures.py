"""Pictures with which an expert can review a model without running it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from situate.model.event import Event
from situate.model.specification import Specification
from situate.model.wording import describe_event
from situate.report.class_diagram import class_diagram
from situate.report.fragment_svg import fragment_svg
from situate.report.html import gallery_page
from situate.report.plan_svg import scene_svg
from situate.report.sequence import requirement_diagram
from situate.report.sequence_svg import sequence_svg
from situate.report.sequence_text import MERMAID, PLANTUML, sequence_text
from situate.store.documents import digest
from situate.store.folder import OutputFolder
from situate.store.layout import sample_of

_Drawn = Iterator[tuple[str, str]]
"""The names of files, with their content."""


def write_pictures(specification: Specification, folder: OutputFolder) -> list[str]:
    """Returns the names of the files, first that of the page which shows them all."""
    sections = {
        "Requirements": _requirements(specification),
        "Fragments": _fragments(specification),
        "Metamodel": _metamodel(specification),
        "Scenes": _scenes(specification, folder),
    }
    files = []
    shown: dict[str, list[str]] = defaultdict(list)
    for heading, drawn in sections.items():
        for name, content in drawn:
            files.append(folder.write_picture(name, content))
            if name.endswith(".svg"):
                shown[heading].append(name)
    return [folder.write_gallery(gallery_page(shown), files), *files]


def _requirements(specification: Specification) -> _Drawn:
    for name, requirement in specification.requirements.items():
        diagram, stem = requirement_diagram(requirement), f"requirements/{_file_name(name)}"
        yield f"{stem}.svg", sequence_svg(diagram, titled=True)
        yield f"{stem}.puml", sequence_text(diagram, PLANTUML)
        yield f"{stem}.mmd", sequence_text(diagram, MERMAID)


def _fragments(specification: Specification) -> _Drawn:
    settings = {"base": specification.base} if specification.base else {}
    settings |= {f"contexts/{_file_name(name)}": one for name, one in specification.contexts.items()}
    settings |= {f"tests/{_file_name(name)}": one for name, one in specification.tests.items()}
    for stem, one in settings.items():
        title = f"{one.name}: {one.title}" if one.title else one.name
        yield f"{stem}.svg", fragment_svg(title, one.fragment, _numbered(one.events))


def _metamodel(specification: Specification) -> _Drawn:
    yield "metamodel.svg", class_diagram(replace(specification.metamodel, signals=specification.signals))


def _scenes(specification: Specification, folder: OutputFolder) -> _Drawn:
    for id in folder.suite.ids():
        test = folder.suite.read(id)
        for file in folder.suite.scene_files(id):
            scene, sample = folder.suite.read_scene(id, file, specification), sample_of(file)
            stem = id if sample is None else f"{id}-{sample}"
            caption = [f"{stem}: {test.why}" if test and test.why else stem, *_numbered(scene.events)]
            yield f"scenes/{stem}.svg", scene_svg(specification, scene, caption)


def _numbered(events: Sequence[Event]) -> list[str]:
    return [f"{number}. {describe_event(event)}" for number, event in enumerate(events, 1)]


def _file_name(name: str) -> str:
    """A name in backticks can be any text."""
    safe = re.sub(r"[^\w-]", "_", name)[:60]
    return safe if safe == name else f"{safe}-{digest(name.encode())[:6]}"
