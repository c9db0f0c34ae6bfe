"""The shell of `situate bag`."""

from pathlib import Path
from typing import Annotated

import typer

from situate.cli import shell
from situate.commands.bag import save_bags

_TESTS = "Tests in the output folder, by id or name; by default those whose runs failed."


def command(
    project: shell.ProjectArgument,
    tests: Annotated[list[str] | None, typer.Argument(metavar="[TEST]...", help=_TESTS)] = None,
    out: shell.Out = shell.DEFAULT_OUT,
    sut: shell.LastSut = None,
    run: Annotated[int | None, typer.Option(metavar="N", min=1, help="Only the run with this number.")] = None,
    all_runs: Annotated[bool, typer.Option("--all", help="The runs that passed too.")] = False,
    to: Annotated[Path | None, typer.Option(metavar="FILE.mcap", help="Write one run to this file.")] = None,
    as_json: shell.Json = False,
) -> None:
    """Save runs as MCAP bags with standard ROS 2 types, for Foxglove, RViz and PlotJuggler."""
    with shell.working_on(project) as (opened, progress):
        saved = save_bags(opened, tests or (), out=out, sut=sut, run=run, all_runs=all_runs, to=to, progress=progress)
    shell.warn_texts(bag.problem for bag in saved.bags if bag.problem)
    if as_json:
        shell.print_json(saved)
        return
    for bag in saved.bags:
        print(f"{bag.path} (scans worked out from the trace)" if bag.scans == "recomputed" else bag.path)
    if not saved.bags:
        print("No run has failed. Name a test, or give --all.")
