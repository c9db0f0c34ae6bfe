"""The shell of `situate run`."""

from typing import Annotated

import typer

from situate.campaign.whole_run import FURTHER_TESTS
from situate.cli import shell
from situate.commands.run import run_project

_UNTIL_COVERED = (
    f"Aim further tests at the goals that no run has ticked: what --budget leaves, or else up to {FURTHER_TESTS}."
)


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    sut: shell.Sut = None,
    seed: shell.Seed = 0,
    jobs: shell.Jobs = None,
    tests: shell.Tests = None,
    strategies: shell.Strategies = None,
    criterion: shell.Criterion = None,
    budget: shell.TestBudget = None,
    samples: shell.Samples = 1,
    repeats: shell.Repeats = None,
    until_covered: Annotated[bool, typer.Option("--until-covered", help=_UNTIL_COVERED)] = False,
    shrink: shell.Shrink = True,
    resume: shell.Resume = False,
    scheduler: shell.Scheduler = None,
    allow_inconclusive: shell.AllowInconclusive = False,
    allow_untested: shell.AllowUntested = False,
    as_json: shell.Json = False,
) -> None:
    """Generate, place, simulate, judge and report: the main job."""
    with shell.working_on(project, replacing=out) as (opened, progress):
        results = run_project(
            opened,
            out=out,
            sut=sut,
            seed=seed,
            jobs=jobs,
            tests=tests or (),
            strategies=strategies or (),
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
    shell.tell_of_report(out)
    shell.conclude(results, as_json=as_json, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
