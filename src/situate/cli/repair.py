"""`situate repair`."""

import sys
from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.repair import repair_weights
from situate.store.folder import OutputFolder


@click.command()
@options.project
@click.argument(
    "scenes",
    metavar="[SCENE]...",
    type=options.PATH,
    nargs=-1,
    help="Scene files or folders; by default, what fails in the output folder.",
)
@options.out
@click.option("--objective", metavar="NAME", help="The objective or requirement that guides it.")
@options.simulations(1000)
@options.sut
@options.seed
@options.jobs
@options.resume
@options.scheduler
@options.as_json
def command(
    project: Path,
    scenes: tuple[Path, ...],
    out: Path,
    objective: str | None,
    budget: int,
    sut: str | None,
    seed: int,
    jobs: int | None,
    resume: bool,
    scheduler: str | None,
    as_json: bool,
) -> None:
    with shell.working_on(project) as (opened, progress):
        result = repair_weights(
            opened,
            scenes,
            out=out,
            objective=objective,
            budget=budget,
            sut=sut,
            seed=seed,
            jobs=jobs,
            resume=resume,
            scheduler=scheduler,
            progress=progress,
        )
    shell.warn_texts(result.warnings)
    scope = f"failing scenes: {len(result.failures)}; others: {result.guards}; simulations: {result.simulations}"
    if as_json:
        shell.print_json(result)
    elif not result.failures:
        print(f"There is no failure to repair ({scope}). 'situate falsify' searches for some.")
    elif result.weights is None:
        print(f"No repair was found ({scope}). Try a larger --budget, or wider ranges.")
    else:
        claim = "mends these failures and breaks nothing"
        if result.unjudged:
            claim = f"is the best found, but could not be confirmed in {result.unjudged} of the scenes"
        print(f"This change of size {result.size:.2g} {claim} ({scope}):\n")
        print("\n".join(f"{name} = {new}  # was {result.present[name]}" for name, new in result.weights.items()))
    if result.table and not as_json:
        summary = OutputFolder(out).search("repair").summary_path
        print(f"\nWeights for {len(result.table)} situations, each alone: {summary}")
    sys.exit(result.status())
