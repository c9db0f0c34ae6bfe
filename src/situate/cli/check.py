"""The shell of `situate check`."""

from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.check import check_project


@click.command()
@options.project
@click.option("--reason", is_flag=True, help="Also run the HermiT reasoner, which needs Java.")
@options.as_json
def command(project: Path, reason: bool, as_json: bool) -> None:
    checked = check_project(project, reason=reason)
    shell.warn(checked.warnings)
    if as_json:
        shell.print_json(checked)
    else:
        counts = "; ".join(f"{kind}: {count}" for kind, count in checked.counts.items())
        print(f"No errors. {counts.capitalize()}.")
