"""The shell of `situate init`."""

import shlex
from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.init import init_project

_EXAMPLE = "The example to copy: vacuum (the default), depot, navigator, junctions, planner or fleet."


@click.command()
@click.argument("folder", metavar="DIR", type=options.PATH, help="Where the project goes.")
@click.option("--example", metavar="NAME", help=_EXAMPLE)
@click.option("--ontology", metavar="FILE", type=options.PATH, help="The ontology to start around.")
@options.as_json
def command(folder: Path, example: str | None, ontology: Path | None, as_json: bool) -> None:
    started = init_project(folder, example=example, ontology=ontology)
    shell.warn(started.warnings)
    if as_json:
        shell.print_json(started)
    else:
        step = shlex.join(["situate", "check" if ontology else "run", str(folder)])
        print(f"Wrote {len(started.files)} files to {folder}. Next: {step}")
