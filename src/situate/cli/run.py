"""The shell of `situate run`."""

import sys
from typing import Annotated

import typer

from situate.cli import shell
from situate.cli.simulate import Repeats, Resume, Scheduler
from situate.commands.run import run_project


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    sut: shell.Sut = None,
    seed: shell.Seed = 0,
    jobs: shell.Jobs = None,
    test: shell.Tests = None,
    strategy: Annotated[list[str] | None, typer.Option(metavar="S", help="As for 'generate'. May be repeated.")] = None,
    samples: Annotated[int, typer.Option(metavar="N", min=1, help="Scenes for each test.")] = 1,
    criterion: Annotated[str | None, typer.Option(metavar="NAME", help="A suite for this criterion alone.")] = None,
    repeats: Repeats = None,
    until_covered: Annotated[
        bool, typer.Option("--until-covered", help="Aim further tests at the goals that no run has ticked.")
    ] = False,
    budget: Annotated[int, typer.Option(metavar="N", min=0, help="The most tests that --until-covered adds.")] = 200,
    shrink: Annotated[bool, typer.Option(help="Shrink one failure of each kind, for the report.")] = True,
    resume: Resume = False,
    scheduler: Scheduler = None,
    allow_inconclusive: shell.AllowInconclusive = False,
    allow_untested: shell.AllowUntested = False,
    json: shell.Json = False,
) -> None:
    """Generate, place, simulate, judge and report: the main job."""
    opened = shell.opened(project)
    with shell.progress_bar() as progress:
        results = run_project(
            opened,
            out=out,
            sut=sut,
            seed=seed,
            jobs=jobs,
            tests=test or (),
            strategies=strategy or (),
            criterion=criterion,
            samples=samples,
            repeats=repeats,
            until_covered=until_covered,
            budget=budget,
            shrink=shrink,
            resume=resume,
            scheduler=scheduler,
            allow_inconclusive=allow_inconclusive,
            allow_untested=allow_untested,
            progress=progress,
        )
    print(f"report: {out / 'report.html'}", file=sys.stderr)
    shell.conclude(results, as_json=json, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
