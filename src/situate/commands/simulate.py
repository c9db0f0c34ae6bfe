"""`situate simulate`: runs the system under test in each scene, and records the traces."""

from collections.abc import Sequence

from situate.base.progress import Progress
from situate.campaign.runs import Campaign, SuiteRunner
from situate.campaign.workspace import Workspace
from situate.project.loader import PathLike, Project
from situate.report.publish import replacing_results, withdraw, withdraw_earlier
from situate.search.starting import require_scenes
from situate.store.layout import DEFAULT_FOLDER


def simulate_tests(
    project: PathLike | Project,
    *,
    out: PathLike = DEFAULT_FOLDER,
    sut: str | None = None,
    jobs: int | None = None,
    tests: Sequence[str] = (),
    repeats: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Campaign:
    """Runs the scenes that `concretise` wrote to `out`, and leaves a trace there for each run.

    A finished run is reused if nothing that shapes it has changed. Where that cannot be known, because the system under
    test lists no `files`, it is reused only with `resume`.
    """
    workspace = Workspace(project, out, sut=sut, jobs=jobs, resume=resume, scheduler=scheduler, progress=progress)
    folder = workspace.folder
    withdraw_earlier(folder)
    require_scenes(workspace)
    name = workspace.setup.config.sut_name
    folder.suite.require()
    with replacing_results(folder), workspace:
        withdraw(folder, sut=name)
        folder.announce_campaign(name)
        made = SuiteRunner(workspace).each_run(folder.suite.select(tests) or folder.suite.ids(), repeats)
        runs = {(one.id.test, one.id.number): one.run for one in made}
        folder.withdraw_results("the runs have not been reported on; use 'situate report'", sut=name)
    return Campaign(sut=name, runs=tuple(runs[key] for key in sorted(runs)))
