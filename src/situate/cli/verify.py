"""The shell of `situate verify`."""

from pathlib import Path
from typing import Annotated

import typer

from situate.cli import shell
from situate.cli.progress import show_progress
from situate.commands.bundle import verify_bundle


def command(
    bundle: Annotated[Path, typer.Argument(metavar="FILE.zip", help="A file that 'situate bundle' has made.")],
    as_json: shell.Json = False,
) -> None:
    """Check a bundle's hashes and judge its traces again, running none of its code. Status 0: all agrees; 1: not."""
    from situate.report.terminal import print_verification

    with show_progress() as progress:
        verification = verify_bundle(bundle, progress=progress)
    if as_json:
        shell.print_json(verification)
    else:
        print_verification(verification.results, verification.problems, verification.unchecked, verification.sha256)
    raise typer.Exit(verification.status())
