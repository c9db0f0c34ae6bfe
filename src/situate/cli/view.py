"""The shell of `situate view`."""

import sys
import time
from contextlib import suppress
from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.view import serve_report


@click.command()
@options.project
@options.out
@click.option(
    "--port", metavar="N", type=click.IntRange(min=0, max=65535), default=0, help="By default, any that is free."
)
@click.option("--open", "opens", is_flag=True, help="Open the page in the default browser.")
@options.as_json
def command(project: Path, out: Path, port: int, opens: bool, as_json: bool) -> None:
    with serve_report(project, out=out, port=port) as served, suppress(KeyboardInterrupt):
        if as_json:
            shell.print_json({"url": served.url})
        else:
            print(served.url, flush=True)
        print(f"serving {out}, read-only; Ctrl-C ends it", file=sys.stderr)
        if opens:
            click.launch(served.url)
        while True:
            time.sleep(3600)
