"""`situate bag`: saves runs as MCAP bags, for Foxglove, RViz and PlotJuggler."""

from collections.abc import Sequence
from pathlib import Path

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.campaign.bags import Bags, SavedBag, make_bag, require_libraries
from situate.campaign.verdicts import StoredVerdicts
from situate.campaign.workspace import Workspace
from situate.project.loader import PathLike, Project
from situate.store.files import replacing_own
from situate.store.folder import OutputFolder
from situate.store.layout import DEFAULT_FOLDER, RunId
from situate.store.results import has_failed


def save_bags(
    project: PathLike | Project,
    tests: Sequence[str] = (),
    *,
    out: PathLike = DEFAULT_FOLDER,
    sut: str | None = None,
    run: int | None = None,
    all_runs: bool = False,
    to: PathLike | None = None,
    progress: Progress | None = None,
) -> Bags:
    """Saves the runs of these tests, each beside its trace. Without tests: those that failed, or `all_runs`.

    `run` picks one run of each test by its number. `to` names a file, for one run alone.
    """
    workspace = Workspace(project, out, progress=progress)
    folder, verdicts = workspace.folder, StoredVerdicts(workspace.project, workspace.folder)
    require_libraries(folder.path)
    if to is not None and Path(to).suffix.lower() != ".mcap":
        raise InputError.at(Path(to), "the name of a bag must end in .mcap")
    with folder.lock():
        runs = _runs_of(folder, sut, [tests] if isinstance(tests, str) else tests, run)
        if not (tests or all_runs):
            runs = [one for one in runs if has_failed(verdicts.of(one))]
        if to is not None and len(runs) != 1:
            raise InputError.at(Path(to), f"a bag holds one run, and not {len(runs)}", "name a test, and its --run")
        saved = []
        for one in runs:
            saved.append(_save(workspace, verdicts, one, None if to is None else Path(to)))
            workspace.progress("bag", len(saved), len(runs))
    return Bags(bags=tuple(saved))


def _runs_of(folder: OutputFolder, sut: str | None, tests: Sequence[str], number: int | None) -> list[RunId]:
    name = folder.system(sut)
    runs = folder.runs_of(name) if name else []
    if not runs:
        raise InputError.at(folder.path, "there are no runs here", "make some with 'situate run'")
    runs = [run for run in runs if number in (None, run.number)]
    ids = folder.suite.select(tests)
    for id in ids:
        if not any(run.test == id for run in runs):
            which = "no run" if number is None else f"no run {number}"
            raise InputError.at(folder.suite.path(id), f"the test has {which} of '{name}'")
    return [run for run in runs if run.test in ids] if ids else runs


def _save(workspace: Workspace, verdicts: StoredVerdicts, run: RunId, to: Path | None) -> SavedBag:
    """A bag that has the run's own readings stays as it is, since they cannot be had again."""
    from situate.bags.file import about_bag, is_own_bag

    folder = workspace.folder
    content = folder.runs.bag(run)
    if content and about_bag(content)["scans"] == "recorded":
        sensed = None
    else:
        content, sensed = make_bag(workspace.project, folder, run, verdicts.of(run))
    if to:
        with replacing_own(to, is_own_bag) as partial:
            partial.write_bytes(content)
    path = to or folder.runs.write_bag(run, content)
    if sensed is None:
        return SavedBag(path=str(path), trace=run.trace, scans="recorded")
    return SavedBag(path=str(path), trace=run.trace, scans=sensed.scans, problem=sensed.problem)
