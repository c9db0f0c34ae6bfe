"""The shell of `situate view`."""

import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from situate.cli import shell
from situate.commands.view import serve_report


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="By default, any that is free.")] = 0,
    opens: Annotated[bool, typer.Option("--open", help="Open the page in the default browser.")] = False,
    as_json: shell.Json = False,
) -> None:
    """Serve the report and every run's replay to this machine's browser, and follow a campaign as it runs."""
    with serve_report(project, out=out, port=port) as served, suppress(KeyboardInterrupt):
        if as_json:
            shell.print_json({"url": served.url})
        else:
            print(served.url, flush=True)
        print(f"serving {out}, read-only; Ctrl-C ends it", file=sys.stderr)
        if opens:
            typer.launch(served.url)
        while True:
            time.sleep(3600)
