"""The shell of `situate init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from situate.cli import shell
from situate.commands.init import init_project

_EXAMPLE = "The example to copy: vacuum (the default), depot, navigator, junctions, planner or fleet."


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the project goes.")],
    example: Annotated[str | None, typer.Option(metavar="NAME", help=_EXAMPLE)] = None,
    ontology: Annotated[Path | None, typer.Option(metavar="FILE", help="The ontology to start around.")] = None,
    as_json: shell.Json = False,
) -> None:
    """Start a project from an example, or around an ontology."""
    started = init_project(folder, example=example, ontology=ontology)
    shell.warn(started.warnings)
    if as_json:
        shell.print_json(started)
    else:
        step = shlex.join(["situate", "check" if ontology else "run", str(folder)])
        print(f"Wrote {len(started.files)} files to {folder}. Next: {step}")
