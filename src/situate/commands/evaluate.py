"""The `evaluate` command: verdicts, in-run coverage and broken constraints for traces from anywhere."""

import os
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.campaign.judging import UNREAD
from situate.campaign.many_recordings import judge_recordings
from situate.campaign.summing import results_of
from situate.campaign.unjudged import Unjudged
from situate.model.verdict import Failure, TraceResult
from situate.project.loader import PathLike, Project, open_project
from situate.recordings.folders import recordings_in
from situate.recordings.reader import runs_among
from situate.recordings.recording import name_of
from situate.report.junit import Waivers
from situate.report.publish import publish, replacing_results, withdraw_earlier
from situate.store.folder import OutputFolder
from situate.store.results import Results


class PartlyJudgedError(InputError):
    """Some of several recordings are bad input. `results` has the others' verdicts, and lists these with an error."""

    results: Results


def evaluate_traces(
    project: PathLike | Project,
    traces: PathLike | Iterable[PathLike],
    *,
    out: PathLike | None = None,
    scene: PathLike | None = None,
    label: str = "",
    simulated: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
    on_failure: Callable[[str, str, Failure], None] | None = None,
    progress: Progress | None = None,
) -> Results:
    """Judges traces, CSV files and ROS recordings; `-` is standard input. The results are about these traces alone.

    A folder stands for the recordings in it, and the pieces of a split bag give one result. Several are judged on
    `jobs` processes, or by a Dask `scheduler`. If only some are bad input, the error is a PartlyJudgedError.
    With `out` they are also added to that folder's results and report, whose JUnit file heeds the two `allow` options.
    `scene` adds its fixed objects to each trace. `on_failure(trace, requirement, failure)` hears of each failure as
    soon as it is certain. The results keep traces apart by their `label`, and take them for field recordings unless
    they are `simulated`, or say so themselves.
    """
    if out is not None:
        withdraw_earlier(OutputFolder(Path(out)))
    project = open_project(project)
    if jobs is not None and jobs < 1:
        raise InputError.at("", f"jobs must be at least 1, not {jobs}")
    given = map(Path, [traces] if isinstance(traces, str | os.PathLike) else traces)
    besides = [Path(path) for path in (out, scene) if path is not None]
    paths = runs_among(chain.from_iterable(recordings_in(path, besides) for path in given))
    if not paths:
        raise InputError.at("", "there is no trace to evaluate")

    def tell(done: int) -> None:
        if progress:
            progress("evaluate", done, len(paths))

    fixed = None if scene is None else Path(scene)
    # The folder is not held meanwhile: a stream may last for hours, and others may have recordings to add.
    outcomes = judge_recordings(
        project, paths, scene=fixed, jobs=jobs, scheduler=scheduler, on_failure=on_failure, on_progress=tell
    )
    unjudged = [outcome.diagnostics for outcome in outcomes if isinstance(outcome, Unjudged)]
    errors = dict.fromkeys(chain.from_iterable(unjudged))
    if len(unjudged) == len(paths):
        raise InputError(*errors)
    judged = []
    for path, outcome in zip(paths, outcomes, strict=True):
        trace = _unread(path, fixed, outcome) if isinstance(outcome, Unjudged) else outcome
        judged.append(replace(trace, label=label, origin="simulation" if simulated else None))
    if out is not None:
        _add_to_folder(project, out, judged, Waivers(inconclusive=allow_inconclusive, untested=allow_untested))
    results = results_of(project, judged)
    if errors:
        error = PartlyJudgedError(*errors)
        error.results = results
        raise error
    return results


def _unread(path: Path, scene: Path | None, unjudged: Unjudged) -> TraceResult:
    """It is listed, so that no result reads as a pass without it."""
    error = f"{UNREAD}: {unjudged.diagnostics[0].message}"
    return TraceResult(path=name_of(path), scene=str(scene.resolve()) if scene else None, error=error)


def _add_to_folder(project: Project, out: PathLike, judged: list[TraceResult], waivers: Waivers) -> None:
    # Only a folder's results need the code that runs tests, which is slow to load.
    from situate.campaign.results import folder_results
    from situate.campaign.workspace import Workspace

    workspace = Workspace(project, out)
    # To be refused now would lose the verdicts on a stream, which cannot be read again.
    with workspace.folder.lock(wait=True), replacing_results(workspace.folder):
        publish(project, workspace.folder, folder_results(workspace, None, added=judged), waivers)
