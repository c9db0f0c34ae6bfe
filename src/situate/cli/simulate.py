"""The shell of `situate simulate`."""

import typer

from situate.cli import shell
from situate.commands.simulate import simulate_tests
from situate.report.wording import counted
from situate.store.results import PASSED, UNJUDGED


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    sut: shell.Sut = None,
    jobs: shell.Jobs = None,
    tests: shell.Tests = None,
    repeats: shell.Repeats = None,
    resume: shell.Resume = False,
    scheduler: shell.Scheduler = None,
    as_json: shell.Json = False,
) -> None:
    """Run the placed tests against the system under test, and record their traces."""
    opened = shell.opened(project)
    with shell.progress_bar() as progress:
        campaign = simulate_tests(
            opened,
            out=out,
            sut=sut,
            jobs=jobs,
            tests=tests or (),
            repeats=repeats,
            resume=resume,
            scheduler=scheduler,
            progress=progress,
        )
    runs = campaign.runs
    failed = [run for run in runs if run.error]
    shell.warn(f"{out / run.path}: warning: {note}" for run in runs for note in run.notes)
    shell.warn(f"{out / run.path}: error: {run.error}" for run in failed)
    if as_json:
        shell.print_json(campaign)
    else:
        reused = sum(run.reused for run in runs)
        print(f"{counted(len(runs), 'run')} of {campaign.sut}: {reused} reused, {len(failed)} failed")
    raise typer.Exit(UNJUDGED if failed else PASSED)
