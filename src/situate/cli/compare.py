"""The shell of `situate compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from situate.base.diagnostic import InputError
from situate.cli import shell
from situate.commands.compare import compare_folders, compare_systems
from situate.store.folder import OutputFolder

_PATHS = "A project; or two output folders, the old one first. With the project before them, the page has replays."
_SUTS = "Give it twice: the old system under test, and then the new one."
_ALLOW_UNTESTED = "Do not fail for a requirement that a test no longer triggers."
_FORMS = "situate compare PROJECT --sut OLD --sut NEW, or situate compare [PROJECT] OLD_FOLDER NEW_FOLDER"


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="[PROJECT] [OLD NEW]", help=_PATHS)],
    suts: Annotated[list[str] | None, typer.Option("--sut", metavar="NAME", help=_SUTS)] = None,
    out: shell.Out = shell.DEFAULT_OUT,
    seed: shell.Seed = 0,
    jobs: shell.Jobs = None,
    tests: shell.Tests = None,
    strategies: shell.Strategies = None,
    criterion: shell.Criterion = None,
    budget: shell.TestBudget = None,
    samples: shell.Samples = 1,
    repeats: shell.Repeats = None,
    resume: shell.Resume = False,
    scheduler: shell.Scheduler = None,
    allow_inconclusive: shell.AllowInconclusive = False,
    allow_untested: Annotated[bool, typer.Option("--allow-untested", help=_ALLOW_UNTESTED)] = False,
    as_json: shell.Json = False,
) -> None:
    """Compare two versions of a system. Status 0: nothing newly fails; 1: something does; 3: it cannot be told."""
    from situate.compare.terminal import print_comparison

    folder, suts = OutputFolder(out), suts or []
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
                tests=tests or (),
                strategies=strategies or (),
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
    raise typer.Exit(comparison.status(allow_inconclusive=allow_inconclusive, allow_untested=allow_untested))
