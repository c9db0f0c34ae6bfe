"""`situate shrink`."""

import shlex
from typing import Annotated

import typer

from situate.cli import shell
from situate.store.folder import OutputFolder


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    sut: shell.LastSut = None,
    tests: shell.Tests = None,
    requirement: Annotated[str | None, typer.Option(metavar="NAME", help="Only failures of this one.")] = None,
    seed: shell.Seed = 0,
    budget: shell.Simulations = 500,
    jobs: shell.Jobs = None,
    resume: shell.Resume = False,
    scheduler: shell.Scheduler = None,
    as_json: shell.Json = False,
) -> None:
    """Find the smallest scene or sequence that still shows each kind of failure."""
    from situate.commands.shrink import shrink_failures
    from situate.report.search_wording import shrinkage_lines

    with shell.working_on(project) as (opened, progress):
        result = shrink_failures(
            opened,
            out=out,
            sut=sut,
            tests=tests or (),
            requirement=requirement,
            seed=seed,
            budget=budget,
            jobs=jobs,
            resume=resume,
            scheduler=scheduler,
            progress=progress,
        )
    shell.warn_texts(result.warnings)
    if as_json:
        shell.print_json(result)
    else:
        print(*shrinkage_lines(result, out), sep="\n")
        for case in result.cases:
            words = ["situate", "keep", str(project), case.test, "--out", str(OutputFolder(out).search("shrink").path)]
            print(f"To keep it as a test: {shlex.join([*words, '--requirement', case.requirement])}")
    raise typer.Exit(result.status())
