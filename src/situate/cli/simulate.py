"""The shell of `situate simulate`."""

from pathlib import Path

import typer

from situate.campaign.runs import Run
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
    with shell.working_on(project, replacing=out) as (opened, progress):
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
    shell.warn(f"{_label(run, out)}: warning: {note}" for run in runs for note in run.notes)
    shell.warn(f"{_label(run, out)}: error: {run.error}" for run in failed)
    if as_json:
        shell.print_json(campaign)
    else:
        reused = sum(run.reused for run in runs)
        print(f"{counted(len(runs), 'run')} of {campaign.sut}: {reused} reused, {len(failed)} failed")
    raise typer.Exit(UNJUDGED if failed else PASSED)


def _label(run: Run, out: Path) -> str:
    return f"{' = '.join(run.names)} ({out / run.path})" if run.names else str(out / run.path)
