"""`situate weights`."""

import sys
from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.weights import cover_weights
from situate.search.weights_shown import Shown
from situate.store.folder import OutputFolder


@click.command()
@options.project
@options.out
@options.tests
@options.simulations(1000)
@click.option("--search/--no-search", default=True, help="Search for scenes where the suite's own show no effect.")
@options.sut
@options.seed
@options.jobs
@options.resume
@options.scheduler
@options.as_json
def command(
    project: Path,
    out: Path,
    tests: tuple[str, ...],
    budget: int,
    search: bool,
    sut: str | None,
    seed: int,
    jobs: int | None,
    resume: bool,
    scheduler: str | None,
    as_json: bool,
) -> None:
    with shell.working_on(project) as (opened, progress):
        result = cover_weights(
            opened,
            out=out,
            tests=tests,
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
        sys.exit(result.status())
    rows = [["weight", *next(iter(result.weights.values()))]]
    for name, outcomes in result.weights.items():
        rows.append([name, *map(_cell, outcomes.values())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
    covered = sum(any(outcomes.values()) for outcomes in result.weights.values())
    print(f"\n{covered} of {len(result.weights)} weights have an effect, in {result.simulations} simulations.")
    print(f"* marks a scene that the search found. The scenes are in {OutputFolder(out).search('weights').path}.")
    sys.exit(result.status())


def _cell(shown: Shown | None) -> str:
    if shown is None:
        return "-"
    return f"{shown.test}*" if shown.searched else shown.test
