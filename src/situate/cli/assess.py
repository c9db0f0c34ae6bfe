"""The shell of `situate assess`."""

from typing import Annotated

import typer

from situate.cli import shell
from situate.search.evaluator import MOST_SIMULATIONS
from situate.store.results import PASSED, UNJUDGED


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
    size: Annotated[int | None, typer.Option(metavar="N", min=1, help="The most tests in a suite.")] = None,
    budget: shell.Simulations = MOST_SIMULATIONS,
    jobs: shell.Jobs = None,
    resume: shell.Resume = False,
    scheduler: shell.Scheduler = None,
    as_json: shell.Json = False,
) -> None:
    """Seed faults, and compare the generated suite with random ones."""
    from situate.commands.assess import assess_suite
    from situate.report.search_wording import assessment_lines

    with shell.working_on(project) as (opened, progress):
        result = assess_suite(
            opened,
            out=out,
            sut=sut,
            faults=fault or None,
            mutants=mutants,
            equivalent=equivalent or (),
            seed=seed,
            seeds=seeds,
            size=size,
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
        print(*assessment_lines(result), sep="\n")
    raise typer.Exit(UNJUDGED if any(one.status == "unassessed" for one in result.details) else PASSED)
