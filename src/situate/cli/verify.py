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
@options.as_json
def command(bundle: Path, as_json: bool) -> None:
    with show_progress() as progress:
        verification = verify_bundle(bundle, progress=progress)
    if as_json:
        shell.print_json(verification)
    else:
        print_verification(verification.results, verification.problems, verification.unchecked, verification.sha256)
    sys.exit(verification.status())
