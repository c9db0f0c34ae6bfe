"""The `situate` command: its subcommands, and the last line of defence against tracebacks."""

import io
import sys
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Annotated

import typer

from situate.campaign.results import BAD_INPUT, UNJUDGED
from situate.cli import protocol
from situate.cli.shell import print_json
from situate.model.diagnostic import Diagnostic, InputError

_COMMANDS = (
    "init check run metamodel generate concretise simulate evaluate coverage report keep draw "
    "shrink falsify repair weights explain assess"
)

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for _name in _COMMANDS.split():
    if find_spec(f"situate.cli.{_name}"):
        app.command(_name)(import_module(f"situate.cli.{_name}").command)
app.add_typer(protocol.app, name="protocol")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"situate {version('situate')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
    _traceback: Annotated[bool, typer.Option("--traceback", help="Show Python's traceback for an error.")] = False,
) -> None:
    """Model-based testing of autonomous systems: from an ontology and scenarios to verdicts.

    Exit status: 0 nothing violated; 1 a requirement is violated; 2 bad input; 3 something could not be judged;
    4 some requirement is satisfied in no trace.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="situate")
    except Exception as error:
        if "--traceback" in sys.argv:
            sys.excepthook(type(error), error, error.__traceback__)
        elif isinstance(error, InputError):
            print(error, file=sys.stderr)
        elif isinstance(error, OSError):
            print(f"{error.filename or 'situate'}: error: {error.strerror or error}", file=sys.stderr)
        else:
            print(f"situate: internal error: {error!r}\n  hint: 'situate --traceback …' shows where", file=sys.stderr)
        if "--json" in sys.argv:
            errors = error.diagnostics if isinstance(error, InputError) else (Diagnostic(str(error)),)
            print_json({"version": 1, "errors": errors})
        sys.exit(BAD_INPUT if isinstance(error, InputError | OSError) else UNJUDGED)
