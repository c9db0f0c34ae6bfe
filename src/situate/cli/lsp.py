"""The shell of `situate lsp`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from situate.base.diagnostic import InputError
from situate.base.extras import install_hint


def command(
    _stdio: Annotated[bool, typer.Option("--stdio", help="Changes nothing; many editors pass it.")] = False,
) -> None:
    """Serve an editor by the Language Server Protocol, on standard input and output."""
    if find_spec("pygls") is None:
        raise InputError.at("", "the language server needs pygls", install_hint("editor"))
    from situate.editor.server import serve

    raise typer.Exit(serve())
