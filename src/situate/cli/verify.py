"""The shell of `situate verify`."""

import sys
from pathlib import Path

import click

from situate.cli import options, shell
from situate.cli.progress import show_progress
from situate.commands.bundle import verify_bundle
from situate.report.terminal import print_verification


@click.command()
@click.argument("bundle", metavar="FILE.zip", type=options.PATH, help="A file that 'situate bundle' has made.")
@click.option("--report", metavar="FILE.html", type=options.PATH, help="Draw a report of the results that were found.")
@click.option(
    "--allow-unconfirmed", is_flag=True, help="Of another version's bundle, demand only that the verdicts agree."
)
@options.as_json
def command(bundle: Path, report: Path | None, allow_unconfirmed: bool, as_json: bool) -> None:
    with show_progress() as progress:
        found = verify_bundle(bundle, report=report, progress=progress)
    if as_json:
        shell.print_json(found)
    else:
        print_verification(found.results, found.problems, found.unconfirmed, found.unchecked, found.sha256)
    sys.exit(found.status(allow_unconfirmed=allow_unconfirmed))
