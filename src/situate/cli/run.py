"""The shell of `situate run`."""

import sys
import time
from typing import Annotated

import typer

from situate.base.time_limit import seconds_of
from situate.campaign.failures import NewFailure
from situate.campaign.whole_run import FURTHER_TESTS
from situate.cli import shell
from situate.commands.run import run_project
from situate.report.wording import describe_further, describe_new_failure
from situate.store.further import Further

_UNTIL_COVERED = (
    f"Aim further tests at the goals that no run has ticked: what --budget leaves, or else up to {FURTHER_TESTS}."
)
_LEAST = 0.001
"""Seconds, where starting has taken all the time."""
_FAIL_FAST = "Stop at the first failure."
_FOR = "Go on after the suite with fresh tests, and take this long in all, such as 90s, 10min or 1h."


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    sut: shell.Sut = None,
    seed: shell.Seed = 0,
    jobs: shell.Jobs = None,
    tests: shell.Tests = None,
    strategies: shell.Strategies = None,
    fragment: shell.Fragment = None,
    criterion: shell.Criterion = None,
    budget: shell.TestBudget = None,
    samples: shell.Samples = 1,
    repeats: shell.Repeats = None,
    until_covered: Annotated[bool, typer.Option("--until-covered", help=_UNTIL_COVERED)] = False,
    fail_fast: Annotated[bool, typer.Option("--fail-fast", "-x", help=_FAIL_FAST)] = False,
    run_for: Annotated[str | None, typer.Option("--for", metavar="TIME", help=_FOR)] = None,
    shrink: shell.Shrink = True,
    resume: shell.Resume = False,
    scheduler: shell.Scheduler = None,
    allow_inconclusive: shell.AllowInconclusive = False,
    allow_untested: shell.AllowUntested = False,
    as_json: shell.Json = False,
) -> None:
    """Generate, place, simulate, judge and report: the main job."""
    # The processor time so far stands in for the time that Python took to start.
    started = time.monotonic() - time.process_time()

    def tell(news: NewFailure | Further) -> None:
        text = describe_further(news) if isinstance(news, Further) else describe_new_failure(news)
        print(f"after {time.monotonic() - started:.0f} s: {text}", file=sys.stderr)

    with shell.working_on(project, replacing=out) as (opened, progress):
        seconds = None if run_for is None else max(seconds_of(run_for) - (time.monotonic() - started), _LEAST)
        results = run_project(
            opened,
            out=out,
            sut=sut,
            seed=seed,
            jobs=jobs,
            tests=tests or (),
            strategies=strategies or (),
            fragment=fragment,
            criterion=criterion,
            samples=samples,
            repeats=repeats,
            until_covered=until_covered,
            budget=budget,
            fail_fast=fail_fast,
            run_for=seconds,
            shrink=shrink,
            resume=resume,
            scheduler=scheduler,
            allow_inconclusive=allow_inconclusive,
            allow_untested=allow_untested,
            progress=progress,
            news=tell if fail_fast or run_for else None,
        )
    shell.tell_of_report(out)
    shell.conclude(results, as_json=as_json, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
