"""`situate shrink`."""

import shlex
import sys
from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.shrink import shrink_failures
from situate.report.search_wording import shrinkage_lines
from situate.store.folder import OutputFolder


@click.command()
@options.project
@options.out
@options.last_sut
@options.tests
@click.option("--requirement", metavar="NAME", help="Only failures of this one.")
@options.seed
@options.simulations(500)
@options.jobs
@options.resume
@options.scheduler
@options.as_json
def command(
    project: Path,
    out: Path,
    sut: str | None,
    tests: tuple[str, ...],
    requirement: str | None,
    seed: int,
    budget: int,
    jobs: int | None,
    resume: bool,
    scheduler: str | None,
    as_json: bool,
) -> None:
    with shell.working_on(project) as (opened, progress):
        result = shrink_failures(
            opened,
            out=out,
            sut=sut,
            tests=tests,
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
            if case.requirement:
                words += ["--requirement", case.requirement]
            print(f"To keep it as a test: {shlex.join(words)}")
    sys.exit(result.status())
