"""The shell of `situate bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from situate.cli import shell
from situate.commands.bundle import bundle_results
from situate.report.wording import counted, headline


def command(
    project: shell.ProjectArgument,
    to: Annotated[Path, typer.Option(metavar="FILE.zip", help="The bundle to write.")],
    out: shell.Out = shell.DEFAULT_OUT,
    as_json: shell.Json = False,
) -> None:
    """Pack the results and the report, with their traces and the model, into one file that anyone can verify."""
    with shell.working_on(project) as (opened, progress):
        packed = bundle_results(opened, out=out, to=to, progress=progress)
    if as_json:
        shell.print_json(packed)
        return
    assert packed.results is not None
    print(headline(packed.results))
    print(f"{to} has {counted(packed.files, 'file')}, and the SHA-256 {packed.sha256}")
