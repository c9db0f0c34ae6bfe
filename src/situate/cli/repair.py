"""`situate repair`."""

from pathlib import Path
from typing import Annotated

import typer

from situate.cli import shell
from situate.store.folder import OutputFolder

Scenes = Annotated[
    list[Path] | None,
    typer.Argument(metavar="SCENE", help="Scene files or folders; by default, what fails in the output folder."),
]
Objective = Annotated[str | None, typer.Option(metavar="NAME", help="The objective or requirement that guides it.")]


def command(
    project: shell.ProjectArgument,
    scenes: Scenes = None,
    out: shell.Out = shell.DEFAULT_OUT,
    objective: Objective = None,
    budget: shell.Simulations = 1000,
    sut: shell.Sut = None,
    seed: shell.Seed = 0,
    jobs: shell.Jobs = None,
    resume: shell.Resume = False,
    scheduler: shell.Scheduler = None,
    as_json: shell.Json = False,
) -> None:
    """Find the smallest change of weights that removes the failures and breaks no test."""
    from situate.commands.repair import repair_weights

    with shell.working_on(project) as (opened, progress):
        result = repair_weights(
            opened,
            scenes or (),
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
    raise typer.Exit(result.status())
