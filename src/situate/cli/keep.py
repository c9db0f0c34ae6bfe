"""The shell of `situate keep`."""

from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.keep import keep_test
from situate.store.kept import kept_folder


@click.command()
@options.project
@click.argument("test", metavar="TEST", help="A test in the output folder, by id or name.")
@options.out
@options.last_sut
@click.option("--requirement", metavar="NAME", help="Keep it for this requirement.")
@options.as_json
def command(project: Path, test: str, out: Path, sut: str | None, requirement: str | None, as_json: bool) -> None:
    opened = shell.opened(project)
    kept = keep_test(opened, test, out=out, sut=sut, requirement=requirement)
    if as_json:
        shell.print_json(kept)
    else:
        print(f"{kept.test.id} is kept for {' and '.join(kept.requirements)} in {kept_folder(opened.folder)}")
