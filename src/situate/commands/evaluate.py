"""The `evaluate` command: verdicts, in-run coverage and broken constraints for traces from anywhere."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.campaign.judging import judge_traces
from situate.campaign.summing import results_of
from situate.model.verdict import Failure, TraceResult
from situate.project.loader import PathLike, Project, open_project
from situate.recordings.reader import runs_among
from situate.report.junit import Waivers
from situate.report.publish import publish, replacing_results, withdraw_earlier
from situate.store.folder import OutputFolder
from situate.store.results import Results


def evaluate_traces(
    project: PathLike | Project,
    traces: PathLike | Iterable[PathLike],
    *,
    out: PathLike | None = None,
    scene: PathLike | None = None,
    label: str = "",
    simulated: bool = False,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
    on_failure: Callable[[str, str, Failure], None] | None = None,
    progress: Progress | None = None,
) -> Results:
    """Judges traces, CSV files and ROS recordings; `-` is standard input. The results are about these traces alone.

    The pieces of a split bag give one result.
    With `out` they are also added to that folder's results and report, whose JUnit file heeds the two `allow` options.
    `scene` adds its fixed objects to each trace. `on_failure(trace, requirement, failure)` hears of each failure as
    soon as it is certain. The results keep traces apart by their `label`, and take them for field recordings unless
    they are `simulated`, or say so themselves.
    """
    if out is not None:
        withdraw_earlier(OutputFolder(Path(out)))
    project = open_project(project)
    paths = runs_among(map(Path, [traces] if isinstance(traces, str | os.PathLike) else traces))
    if not paths:
        raise InputError.at("", "there is no trace to evaluate")
    fixed = None if scene is None else Path(scene)
    # The folder is not held meanwhile: a stream may last for hours, and others may have recordings to add.
    judged = judge_traces(project, paths, scene=fixed, on_failure=on_failure, progress=progress)
    judged = [replace(trace, label=label, origin="simulation" if simulated else None) for trace in judged]
    if out is not None:
        _add_to_folder(project, out, judged, Waivers(inconclusive=allow_inconclusive, untested=allow_untested))
    return results_of(project, judged)


def _add_to_folder(project: Project, out: PathLike, judged: list[TraceResult], waivers: Waivers) -> None:
    # Only a folder's results need the code that runs tests, which is slow to load.
    from situate.campaign.results import folder_results
    from situate.campaign.workspace import Workspace

    workspace = Workspace(project, out)
    # To be refused now would lose the verdicts on a stream, which cannot be read again.
    with workspace.folder.lock(wait=True), replacing_results(workspace.folder):
        publish(project, workspace.folder, folder_results(workspace, None, added=judged), waivers)
