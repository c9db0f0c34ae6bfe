"""Reads one side of a comparison from an output folder, which it leaves as it is."""

from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.results import folder_results
from situate.campaign.workspace import Workspace
from situate.compare.sides import Side
from situate.project.loader import Project
from situate.store.folder import OutputFolder
from situate.store.layout import RESULTS, RunId


def side_in(path: Path, sut: str | None) -> Side:
    """As its results have it. They are not worked out anew, since the project is no longer what the old runs met."""
    folder = OutputFolder(path)
    if not folder.has_results():
        raise InputError.at(path, f"there is no {RESULTS} here", "give the --out of a 'situate run'")
    results = folder.read_results()
    if sut is not None and results.sut != sut:
        hint = f"write those of '{sut}' with 'situate report --sut {sut}'"
        raise InputError.at(path, f"the results here are of '{results.sut}', and not of '{sut}'", hint)
    if results.sut and not results.unfinished:
        # A copy without the hidden files keeps its results, though a later command has set out to replace them.
        listed = {RunId.of_trace(trace.path) for trace in results.traces}
        unlisted = [run for run in folder.runs_of(results.sut) if run not in listed and not folder.is_retired(run)]
        is_outdated = results.outdated or bool(unlisted) or folder.is_campaign_pending(results.sut)
        results = replace(results, outdated=is_outdated)
    return Side(folder, results)


def is_of_project(side: Side, project: Project) -> bool:
    """Whether its results are those of the project's system and model as they are now."""
    if side.results.model != project.digest or side.results.sut not in project.settings.sut:
        return False
    try:
        with Workspace(project, side.folder.path) as workspace:
            return not folder_results(workspace, side.results.sut).outdated
    except InputError:
        return False
