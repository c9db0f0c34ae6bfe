"""The shell of `situate assess`."""

from typing import Annotated

import typer

from situate.campaign.results import PASSED, UNJUDGED
from situate.cli import shell
from situate.cli.simulate import Resume, Scheduler
from situate.commands.searching import MOST_SIMULATIONS


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    sut: shell.Sut = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A faulty [sut.NAME]; by default all others. May be repeated."),
    ] = None,
    mutants: Annotated[int, typer.Option(metavar="N", help="Mutants of a Python controller's source.")] = 20,
    equivalent: Annotated[
        list[str] | None, typer.Option(metavar="FAULT", help="A fault that you have shown to be none. May be repeated.")
    ] = None,
    seed: shell.Seed = 0,
    seeds: Annotated[int, typer.Option(metavar="N", help="Pairs of suites, from --seed on.")] = 3,
    tests: Annotated[int | None, typer.Option(metavar="N", help="The most tests in a suite.")] = None,
    budget: Annotated[int, typer.Option(metavar="N", help="The most simulations of faults.")] = MOST_SIMULATIONS,
    jobs: shell.Jobs = None,
    resume: Resume = False,
    scheduler: Scheduler = None,
    json: shell.Json = False,
) -> None:
    """Seed faults, and compare the generated suite with random ones."""
    from situate.commands.assess import assess_suite
    from situate.report.debugging import assessment_lines

    opened = shell.opened(project)
    with shell.progress_bar() as progress:
        result = assess_suite(
            opened,
            out=out,
            sut=sut,
            faults=fault or None,
            mutants=mutants,
            equivalent=equivalent or (),
            seed=seed,
            seeds=seeds,
            tests=tests,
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
        print(*assessment_lines(result), sep="\n")
    raise typer.Exit(UNJUDGED if any(one.status == "unassessed" for one in result.details) else PASSED)
