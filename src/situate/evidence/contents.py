"""Lists the files that results rest on. Only those are packed, and a bundle that has any other does not verify."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

from situate.base.references import referenced
from situate.campaign.judging import TraceJudge, added_scene
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.recordings.reader import files_of
from situate.report.junit import Waivers, junit
from situate.store import layout
from situate.store.folder import OutputFolder
from situate.store.results import Results

CATALOG = "catalog-v001.xml"


def model_files(project: Project) -> list[Path]:
    """Without the settings. With the definitions of message types, which only recordings need."""
    return [*project.files, *map(Path, TraceJudge.of(project).recording.definitions)]


def catalog_of(project: Project) -> Path:
    """The place of the file that says where the ontology's imports are."""
    return referenced(project.folder, project.settings.model.ontology).with_name(CATALOG)


def folder_files(folder: OutputFolder) -> Iterator[str]:
    """The results, and the tests and goals against which coverage is counted. Not the simulators' files, nor logs."""
    names = [layout.RESULTS, layout.JUNIT, layout.PAGE, layout.GOALS]
    for test in folder.suite.ids(retired=True):
        own = layout.CONTEXT, layout.RETIRED, *folder.suite.playable_files(test)
        names += (layout.test_file(test, file) for file in own)
    return filter(folder.files.exists, names)


def waivers_of(folder: OutputFolder, results: Results) -> Waivers | None:
    """Those with which the results give the folder's JUnit file. None if it says something else."""
    file = folder.path / layout.JUNIT
    content = file.read_bytes() if file.is_file() else None
    for inconclusive, untested, unrun in product((False, True), repeat=3):
        waivers = Waivers(inconclusive=inconclusive, untested=untested, unrun=unrun)
        if junit(results, waivers) == content:
            return waivers
    return None


def trace_and_scene(folder: OutputFolder, trace: TraceResult) -> tuple[Path, Path | None]:
    """What was given to the judge."""
    scene = added_scene(trace)
    return referenced(folder.path, trace.path), scene and referenced(folder.path, str(scene))


def trace_files(folder: OutputFolder, trace: TraceResult) -> list[Path]:
    path, scene = trace_and_scene(folder, trace)
    return [*files_of(path), *filter(None, [scene])]
