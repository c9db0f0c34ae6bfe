"""Pictures with which an expert can review a model without running it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from situate.model.expression import Expression, Fragment, free_objects
from situate.model.scenario import Requirement, Titled
from situate.model.specification import Setting, Specification
from situate.model.wording import numbered_events
from situate.report.class_diagram import class_diagram
from situate.report.declaration_svg import behaviour_svg, site_svg, tolerated_svg
from situate.report.fragment_svg import fragment_svg
from situate.report.gallery import Picture, gallery_page
from situate.report.plan_svg import scene_svg
from situate.report.run_svg import run_svg
from situate.report.sequence import Arrow, Diagram, Frame, flatten, requirement_diagram
from situate.report.sequence_svg import sequence_svg
from situate.report.sequence_text import MERMAID, PLANTUML, sequence_text
from situate.report.wording import roles
from situate.store.documents import digest
from situate.store.folder import OutputFolder
from situate.store.layout import sample_of

_Drawn = Iterator[Picture]
_OPERATORS = re.compile(r"\b(occurs|always|eventually|until|once|historically|since)\b")


def write_pictures(specification: Specification, folder: OutputFolder, project: str) -> list[str]:
    """Returns the names of the files, first that of the page which shows them all."""
    sections = {
        "Requirements": _diagrams("requirements", specification.requirements),
        "Assumptions": _diagrams("assumptions", specification.assumptions),
        "Site": _site(specification),
        "Missions": _settings(specification, "missions", specification.missions),
        "Behaviours": _behaviours(specification),
        "Fragments": _fragments(specification),
        "Metamodel": _metamodel(specification),
        "Scenes": _scenes(specification, folder),
        "Failed runs": _failed_runs(specification, folder),
    }
    shown = {heading: list(drawn) for heading, drawn in sections.items()}
    files = []
    for picture in chain.from_iterable(shown.values()):
        files.append(folder.write_picture(picture.file, picture.content))
        files += [folder.write_picture(picture.file_with(ending), text) for ending, text in picture.sources]
    return [folder.write_gallery(gallery_page(project, specification.site, shown), files), *files]


def _diagrams(folder: str, requirements: Mapping[str, Requirement]) -> _Drawn:
    for name, requirement in requirements.items():
        diagram = requirement_diagram(requirement)
        yield Picture(
            f"{folder}/{_file_name(name)}.svg",
            sequence_svg(diagram, titled=True),
            requirement.tags,
            sources=((".puml", sequence_text(diagram, PLANTUML)), (".mmd", sequence_text(diagram, MERMAID))),
            words=frozenset(_notation(diagram)),
        )


def _notation(diagram: Diagram) -> Iterator[str]:
    for row in flatten(diagram.rows):
        if isinstance(row, Arrow):
            yield "arrow" if row.way == "whole" else row.way
        elif isinstance(row, Frame):
            yield row.operator
        else:
            yield row.heading.split()[0]
            yield from _OPERATORS.findall(" ".join(row.lines))


def _site(specification: Specification) -> _Drawn:
    site = specification.site
    if site and (site.roads or site.map or site.objects):
        yield Picture("site.svg", site_svg(specification))


def _behaviours(specification: Specification) -> _Drawn:
    for name, one in specification.behaviours.items():
        yield Picture(f"behaviours/{_file_name(name)}.svg", behaviour_svg(_title(one), one))
    if specification.tolerated:
        yield Picture("tolerate.svg", tolerated_svg(specification))


def _fragments(specification: Specification) -> _Drawn:
    if specification.base:
        yield Picture("base.svg", _setting_svg(specification, specification.base))
    yield from _settings(specification, "contexts", specification.contexts)
    yield from _settings(specification, "tests", specification.tests)


def _settings(specification: Specification, folder: str, settings: Mapping[str, Setting]) -> _Drawn:
    for name, one in settings.items():
        yield Picture(f"{folder}/{_file_name(name)}.svg", _setting_svg(specification, one))


def _setting_svg(specification: Specification, setting: Setting) -> str:
    """Without the places of the site's objects, which every setting has, and the site's own picture shows."""
    fragment = setting.fragment
    if specification.site and specification.base:
        ids = {placed.id for placed in specification.site.objects}
        of_site = [one for one in specification.base.fragment.conditions if _is_only_about(one, ids)]
        fragment = Fragment(fragment.variables, tuple(one for one in fragment.conditions if one not in of_site))
    return fragment_svg(_title(setting), fragment, [*numbered_events(setting.events), *roles(setting)])


def _is_only_about(condition: Expression, ids: set[str]) -> bool:
    names = free_objects(condition)
    return len(names) == 1 and names[0] in ids


def _title(named: Titled) -> str:
    return f"{named.name}: {named.title}" if named.title else named.name


def _metamodel(specification: Specification) -> _Drawn:
    yield Picture("metamodel.svg", class_diagram(replace(specification.metamodel, signals=specification.signals)))


def _scenes(specification: Specification, folder: OutputFolder) -> _Drawn:
    for id in folder.suite.ids():
        test = folder.suite.read(id)
        for file in folder.suite.scene_files(id):
            scene, sample = folder.suite.read_scene(id, file, specification), sample_of(file)
            stem = id if sample is None else f"{id}-{sample}"
            caption = [
                f"{stem}: {test.why}" if test and test.why else stem,
                *roles(scene),
                *numbered_events(scene.events),
            ]
            yield Picture(f"scenes/{stem}.svg", scene_svg(specification, scene, caption))


def _failed_runs(specification: Specification, folder: OutputFolder) -> _Drawn:
    """The scene of each run that has violated a requirement, with the ways that the robots drove in it."""
    for run in folder.runs.ids():
        receipt = folder.runs.receipt(run)
        if not (receipt and receipt.result) or receipt.superseded or folder.is_placed_anew(run, receipt):
            continue
        violated = [name for name, one in receipt.result.requirements.items() if one.verdict == "violated"]
        file = folder.played_file(run) if violated else None
        if file in folder.suite.scene_files(run.test):  # and not a net's sequence
            scene = folder.suite.read_scene(run.test, file, specification)
            caption = f"{run.sut} violates {', '.join(violated)}"
            name = _file_name(f"{run.sut}-{run.test}-{run.name}")
            drawn = run_svg(specification, scene, folder.runs.trace(run), [caption])
            tags = chain.from_iterable(receipt.result.requirements[one].tags for one in violated)
            yield Picture(f"failures/{name}.svg", drawn, tuple(dict.fromkeys(tags)))


def _file_name(name: str) -> str:
    """A name in backticks can be any text."""
    safe = re.sub(r"[^\w-]", "_", name)[:60]
    return safe if safe == name else f"{safe}-{digest(name.encode())[:6]}"
