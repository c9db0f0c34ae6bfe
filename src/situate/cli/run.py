"""The shell of `situate run`."""

import sys
import time
from pathlib import Path

import click

from situate.base.time_limit import seconds_of
from situate.campaign.failures import NewFailure
from situate.campaign.whole_run import FURTHER_TESTS
from situate.cli import options, shell
from situate.commands.run import run_project
from situate.report.search_wording import shrinkage_summary
from situate.report.wording import describe_further, describe_new_failure
from situate.search.shrinking.shrunk import Shrinkage
from situate.store.further import Further

_UNTIL_COVERED = (
    f"Aim further tests at the goals that no run has ticked: what --budget leaves, or else up to {FURTHER_TESTS}."
)
_LEAST = 0.001
"""Seconds, where starting has taken all the time."""
_FAIL_FAST = "Stop at the first failure."
_FOR = "Go on after the suite with fresh tests, and take this long in all, such as 90s, 10min or 1h."


@click.command()
@options.project
@options.out
@options.sut
@options.seed
@options.jobs
@options.tests
@options.strategies
@options.fragment
@options.criterion
@options.test_budget
@options.samples
@options.repeats
@click.option("--until-covered", is_flag=True, help=_UNTIL_COVERED)
@click.option("--fail-fast", "-x", is_flag=True, help=_FAIL_FAST)
@click.option("--for", "run_for", metavar="TIME", help=_FOR)
@options.shrink
@options.resume
@options.scheduler
@options.allow_inconclusive
@options.allow_untested
@options.as_json
def command(
    project: Path,
    out: Path,
    sut: str | None,
    seed: int,
    jobs: int | None,
    tests: tuple[str, ...],
    strategies: tuple[str, ...],
    fragment: str | None,
    criterion: str | None,
    budget: int | None,
    samples: int,
    repeats: int | None,
    until_covered: bool,
    fail_fast: bool,
    run_for: str | None,
    shrink: bool,
    resume: bool,
    scheduler: str | None,
    allow_inconclusive: bool,
    allow_untested: bool,
    as_json: bool,
) -> None:
    # The processor time so far stands in for the time that Python took to start.
    started = time.monotonic() - time.process_time()

    def tell(news: NewFailure | Further | Shrinkage) -> None:
        if isinstance(news, Shrinkage):
            print(*shrinkage_summary(news, out), sep="\n", file=sys.stderr)
        elif fail_fast or run_for:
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
            tests=tests,
            strategies=strategies,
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
            news=tell,
        )
    shell.tell_of_report(out)
    shell.conclude(results, as_json=as_json, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
