"""The shell of `situate keep`."""

from typing import Annotated

import typer

from situate.cli import shell
from situate.commands.keep import keep_test
from situate.store.kept import kept_folder


def command(
    project: shell.ProjectArgument,
    test: Annotated[str, typer.Argument(metavar="TEST", help="A test in the output folder, by id or name.")],
    out: shell.Out = shell.DEFAULT_OUT,
    sut: shell.LastSut = None,
    requirement: Annotated[str | None, typer.Option(metavar="NAME", help="Keep it for this requirement.")] = None,
    as_json: shell.Json = False,
) -> None:
    """Save a test into the project as a regression test, which must trigger its requirement and pass."""
    opened = shell.opened(project)
    kept = keep_test(opened, test, out=out, sut=sut, requirement=requirement)
    if as_json:
        shell.print_json(kept)
    else:
        print(f"{kept.test.id} is kept for {' and '.join(kept.requirements)} in {kept_folder(opened.folder)}")
