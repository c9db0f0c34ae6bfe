"""The shell of `situate compare`."""

import sys
from pathlib import Path

import click

from situate.base.diagnostic import InputError
from situate.cli import options, shell
from situate.commands.compare import compare_folders, compare_systems
from situate.compare.terminal import print_comparison
from situate.store.folder import OutputFolder

_PATHS = "A project; or two output folders, the old one first. With the project before them, the page has replays."
_SUTS = "Give it twice: the old system under test, and then the new one."
_ALLOW_UNTESTED = "Do not fail for a requirement that a test no longer triggers."
_FORMS = "situate compare PROJECT --sut OLD --sut NEW, or situate compare [PROJECT] OLD_FOLDER NEW_FOLDER"


@click.command()
@click.argument("paths", metavar="[PROJECT] [OLD NEW]", type=options.PATH, nargs=-1, required=True, help=_PATHS)
@click.option("--sut", "suts", metavar="NAME", multiple=True, help=_SUTS)
@options.out
@options.seed
@options.jobs
@options.tests
@options.strategies
@options.criterion
@options.test_budget
@options.samples
@options.repeats
@options.resume
@options.scheduler
@options.allow_inconclusive
@click.option("--allow-untested", is_flag=True, help=_ALLOW_UNTESTED)
@options.as_json
def command(
    paths: tuple[Path, ...],
    suts: tuple[str, ...],
    out: Path,
    seed: int,
    jobs: int | None,
    tests: tuple[str, ...],
    strategies: tuple[str, ...],
    criterion: str | None,
    budget: int | None,
    samples: int,
    repeats: int | None,
    resume: bool,
    scheduler: str | None,
    allow_inconclusive: bool,
    allow_untested: bool,
    as_json: bool,
) -> None:
    folder = OutputFolder(out)
    folder.withdraw_comparison()
    if len(paths) == 1 and len(suts) == 2:
        with shell.working_on(paths[0], replacing=out) as (opened, progress):
            comparison = compare_systems(
                opened,
                suts[0],
                suts[1],
                out=out,
                seed=seed,
                jobs=jobs,
                tests=tests,
                strategies=strategies,
                criterion=criterion,
                budget=budget,
                samples=samples,
                repeats=repeats,
                resume=resume,
                scheduler=scheduler,
                allow_inconclusive=allow_inconclusive,
                allow_untested=allow_untested,
                progress=progress,
            )
    elif len(paths) in (2, 3):
        if seed or tests or strategies or criterion or budget or samples > 1 or repeats or resume or scheduler:
            raise InputError.at("", "two folders are compared as they are", "give 'situate run' the options for runs")
        project = shell.opened(paths[0]) if len(paths) == 3 else None
        comparison = compare_folders(paths[-2], paths[-1], project=project, suts=suts, out=out)
    else:
        raise InputError.at("", "give two systems under test, or two output folders", _FORMS)
    print(f"report: {folder.comparison_page}", file=sys.stderr)
    if as_json:
        shell.print_json(comparison)
    else:
        print_comparison(comparison)
    sys.exit(comparison.status(allow_inconclusive=allow_inconclusive, allow_untested=allow_untested))
