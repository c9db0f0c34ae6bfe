"""The shell of `situate bundle`."""

from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.bundle import bundle_results
from situate.report.wording import counted, headline


@click.command()
@options.project
@click.option("--to", metavar="FILE.zip", type=options.PATH, required=True, help="The bundle to write.")
@options.out
@options.as_json
def command(project: Path, to: Path, out: Path, as_json: bool) -> None:
    with shell.working_on(project) as (opened, progress):
        packed = bundle_results(opened, out=out, to=to, progress=progress)
    if as_json:
        shell.print_json(packed)
        return
    assert packed.results is not None
    print(headline(packed.results))
    print(f"{to} has {counted(packed.files, 'file')}, and the SHA-256 {packed.sha256}")
