"""The shell of `situate simulate`."""

import sys
from pathlib import Path

import click

from situate.campaign.runs import Run
from situate.cli import options, shell
from situate.commands.simulate import simulate_tests
from situate.report.wording import counted
from situate.store.results import PASSED, UNJUDGED


@click.command()
@options.project
@options.out
@options.sut
@options.jobs
@options.tests
@options.repeats
@options.resume
@options.scheduler
@options.as_json
def command(
    project: Path,
    out: Path,
    sut: str | None,
    jobs: int | None,
    tests: tuple[str, ...],
    repeats: int | None,
    resume: bool,
    scheduler: str | None,
    as_json: bool,
) -> None:
    with shell.working_on(project, replacing=out) as (opened, progress):
        campaign = simulate_tests(
            opened,
            out=out,
            sut=sut,
            jobs=jobs,
            tests=tests,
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
    sys.exit(UNJUDGED if failed else PASSED)


def _label(run: Run, out: Path) -> str:
    return f"{' = '.join(run.names)} ({out / run.path})" if run.names else str(out / run.path)
