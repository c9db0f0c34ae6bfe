"""The shell of `situate shrink`."""

from typing import Annotated

import typer

from situate.campaign.results import PASSED, VIOLATED
from situate.cli import shell
from situate.cli.simulate import Resume, Scheduler


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    sut: Annotated[str | None, typer.Option(metavar="NAME", help="By default the one that was run last.")] = None,
    test: shell.Tests = None,
    requirement: Annotated[str | None, typer.Option(metavar="NAME", help="Only failures of this one.")] = None,
    seed: shell.Seed = 0,
    budget: Annotated[int, typer.Option(metavar="N", min=1, help="The most simulations for shrinking.")] = 500,
    jobs: shell.Jobs = None,
    resume: Resume = False,
    scheduler: Scheduler = None,
    json: shell.Json = False,
) -> None:
    """Find the smallest scene that still shows each kind of failure."""
    from situate.commands.shrink import shrink_failures
    from situate.report.debugging import shrinkage_lines

    opened = shell.opened(project)
    with shell.progress_bar() as progress:
        result = shrink_failures(
            opened,
            out=out,
            sut=sut,
            tests=test or (),
            requirement=requirement,
            seed=seed,
            budget=budget,
            jobs=jobs,
            resume=resume,
            scheduler=scheduler,
            progress=progress,
        )
    shell.warn(f"situate: warning: {text}" for text in result.warnings)
    if json:
        shell.print_json(result)
    else:
        print(*shrinkage_lines(result, out), sep="\n")
    raise typer.Exit(VIOLATED if result.kinds else PASSED)
