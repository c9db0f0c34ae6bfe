"""The shell of `situate lsp`."""

import sys
from importlib.util import find_spec

import click

from situate.base.diagnostic import InputError
from situate.base.extras import install_hint


@click.command()
@click.option("--stdio", is_flag=True, expose_value=False, help="Changes nothing; many editors pass it.")
def command() -> None:
    if find_spec("pygls") is None:
        raise InputError.at("", "the language server needs pygls", install_hint("editor"))
    from situate.editor.server import serve

    sys.exit(serve())
