"""The shell of `situate report`."""

from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.report import write_report


@click.command()
@options.project
@options.out
@options.last_sut
@options.allow_inconclusive
@options.allow_untested
@options.as_json
def command(
    project: Path, out: Path, sut: str | None, allow_inconclusive: bool, allow_untested: bool, as_json: bool
) -> None:
    with shell.working_on(project, replacing=out) as (opened, progress):
        results = write_report(
            opened,
            out=out,
            sut=sut,
            allow_inconclusive=allow_inconclusive,
            allow_untested=allow_untested,
            progress=progress,
        )
    shell.tell_of_report(out)
    shell.conclude(results, as_json=as_json, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
