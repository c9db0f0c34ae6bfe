"""`situate compare`: what newly fails and what is mended, from one version of a system to another."""

from collections.abc import Sequence
from pathlib import Path

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.campaign.pipeline import Request
from situate.campaign.workspace import Workspace
from situate.compare.comparison import Comparison
from situate.compare.folders import is_of_project, side_in
from situate.compare.running import run_both
from situate.compare.sides import Pairing, Side, paired
from situate.project.loader import PathLike, Project, open_project
from situate.report.junit import Waivers
from situate.report.publish import publish, replacing_results, withdraw_earlier
from situate.store.folder import OutputFolder
from situate.store.layout import DEFAULT_FOLDER


def compare_systems(
    project: PathLike | Project,
    old: str,
    new: str,
    *,
    out: PathLike = DEFAULT_FOLDER,
    seed: int = 0,
    jobs: int | None = None,
    tests: Sequence[str] = (),
    strategies: Sequence[str] = (),
    criterion: str | None = None,
    budget: int | None = None,
    samples: int = 1,
    repeats: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Runs two of the project's systems under test on the same scenes and seeds, and compares them run by run.

    Runs that the folder already has are reused. It is left with the comparison, and with the new system's results.
    """
    from situate.compare.summary import comparison_of

    folder = OutputFolder(Path(out))
    folder.withdraw_comparison()
    withdraw_earlier(folder)
    project = open_project(project)
    request = Request(
        tests=tests, strategies=strategies, criterion=criterion, budget=budget, samples=samples, repeats=repeats
    )

    def workspace(sut: str) -> Workspace:
        opened = Workspace(
            project, out, sut=sut, seed=seed, jobs=jobs, resume=resume, scheduler=scheduler, progress=progress
        )
        opened.folder = folder  # so that both hold its one lock
        opened.setup_of(sut)  # a mistake in the second system shows before the first has run
        opened.pipeline.check_request(request)
        return opened

    with workspace(old) as of_old, workspace(new) as of_new, replacing_results(folder):
        before, after = run_both(of_old, of_new, request)
        waivers = Waivers(inconclusive=allow_inconclusive, untested=allow_untested, unrun=bool(tests))
        publish(project, folder, after.folder, waivers)
        pairing = paired(Side(folder, before.own), Side(folder, after.own))
        return _written(folder, comparison_of(pairing, project), pairing, project)


def compare_folders(
    old: PathLike,
    new: PathLike,
    *,
    project: PathLike | Project | None = None,
    suts: Sequence[str] = (),
    out: PathLike = DEFAULT_FOLDER,
) -> Comparison:
    """Compares the results in two output folders. It runs nothing, and writes only the comparison, to `out`.

    With the `project`, the page has replays, and the new folder must be of that project as it is now. `suts` are the
    systems that the folders must be of: one for both, or one for each.
    """
    from situate.compare.summary import comparison_of

    folder = OutputFolder(Path(out))
    folder.withdraw_comparison()
    if len(suts) > 2:
        raise InputError.at("", "give --sut at most twice: for the old folder, and for the new one")
    if Path(old).resolve() == Path(new).resolve():
        hint = "for two systems in one folder, give the project and --sut twice"
        raise InputError.at(Path(new), "the old folder and the new one are the same", hint)
    opened = None if project is None else open_project(project)
    before = side_in(Path(old), suts[0] if suts else None)
    after = side_in(Path(new), suts[-1] if suts else None)
    doubts, notes = [], []
    if opened and not after.results.unfinished and not is_of_project(after, opened):
        if before.results.sut == after.results.sut and is_of_project(before, opened):
            notes.append("the project is now as the old folder has it, and not as the new one does")
        else:
            doubts.append("the new folder's runs are not of the project as it is now")
    pairing = paired(before, after)
    comparison = comparison_of(pairing, opened, doubts=doubts, notes=notes)
    with folder.lock():
        return _written(folder, comparison, pairing, opened)


def _written(folder: OutputFolder, comparison: Comparison, pairing: Pairing, project: Project | None) -> Comparison:
    from situate.compare.page import comparison_page

    folder.write_comparison(comparison, comparison_page(comparison, pairing, project))
    return comparison
