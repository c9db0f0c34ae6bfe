"""The shell of `situate draw`."""

from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.draw import draw_project


@click.command()
@options.project
@options.out
@options.as_json
def command(project: Path, out: Path, as_json: bool) -> None:
    pictures = draw_project(shell.opened(project), out=out)
    if as_json:
        shell.print_json(pictures)
    else:
        print(f"Wrote {len(pictures.files)} files. To see the pictures, open {out / pictures.files[0]}")
