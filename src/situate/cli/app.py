"""The subcommands of `situate`, and the options that come before them."""

from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from situate.cli import protocol

_COMMANDS = (
    "init check run metamodel generate concretise simulate evaluate coverage report view keep draw bag bundle verify "
    "compare shrink explain falsify repair weights assess lsp"
)

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for _name in _COMMANDS.split():
    _command = import_module(f"situate.cli.{_name}").command
    app.command(_name, short_help=_command.__doc__)(_command)  # without it, the list cuts each summary short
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

    To see it work: situate init demo && situate run demo

    Exit status: 0 nothing violated; 1 a requirement is violated; 2 bad input; 3 something could not be judged;
    4 some requirement is satisfied in no trace.
    """
