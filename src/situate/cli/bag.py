"""The shell of `situate bag`."""

from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.bag import save_bags

_TESTS = "Tests in the output folder, by id or name; by default those whose runs failed."


@click.command()
@options.project
@click.argument("tests", metavar="[TEST]...", nargs=-1, help=_TESTS)
@options.out
@options.last_sut
@click.option("--run", metavar="N", type=options.POSITIVE, help="Only the run with this number.")
@click.option("--all", "all_runs", is_flag=True, help="The runs that passed too.")
@click.option("--to", metavar="FILE.mcap", type=options.PATH, help="Write one run to this file.")
@options.as_json
def command(
    project: Path,
    tests: tuple[str, ...],
    out: Path,
    sut: str | None,
    run: int | None,
    all_runs: bool,
    to: Path | None,
    as_json: bool,
) -> None:
    with shell.working_on(project) as (opened, progress):
        saved = save_bags(opened, tests, out=out, sut=sut, run=run, all_runs=all_runs, to=to, progress=progress)
    shell.warn_texts(bag.problem for bag in saved.bags if bag.problem)
    if as_json:
        shell.print_json(saved)
        return
    for bag in saved.bags:
        print(f"{bag.path} (scans worked out from the trace)" if bag.scans == "recomputed" else bag.path)
    if not saved.bags:
        print("No run has failed. Name a test, or give --all.")
