"""`situate weights`."""

from typing import Annotated

import typer

from situate.cli import shell
from situate.search.weights_shown import Shown
from situate.store.folder import OutputFolder

Search = Annotated[bool, typer.Option(help="Search for scenes where the suite's own show no effect.")]


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    tests: shell.Tests = None,
    budget: shell.Simulations = 1000,
    search: Search = True,
    sut: shell.Sut = None,
    seed: shell.Seed = 0,
    jobs: shell.Jobs = None,
    resume: shell.Resume = False,
    scheduler: shell.Scheduler = None,
    as_json: shell.Json = False,
) -> None:
    """Show for each weight a test whose path, safety or comfort depends on it."""
    from situate.commands.weights import cover_weights

    with shell.working_on(project) as (opened, progress):
        result = cover_weights(
            opened,
            out=out,
            tests=tests or (),
            budget=budget,
            search=search,
            sut=sut,
            seed=seed,
            jobs=jobs,
            resume=resume,
            scheduler=scheduler,
            progress=progress,
        )
    shell.warn_texts(result.warnings)
    if as_json:
        shell.print_json(result)
        raise typer.Exit(result.status())
    rows = [["weight", *next(iter(result.weights.values()))]]
    for name, outcomes in result.weights.items():
        rows.append([name, *map(_cell, outcomes.values())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
    covered = sum(any(outcomes.values()) for outcomes in result.weights.values())
    print(f"\n{covered} of {len(result.weights)} weights have an effect, in {result.simulations} simulations.")
    print(f"* marks a scene that the search found. The scenes are in {OutputFolder(out).search('weights').path}.")
    raise typer.Exit(result.status())


def _cell(shown: Shown | None) -> str:
    if shown is None:
        return "-"
    return f"{shown.test}*" if shown.searched else shown.test
