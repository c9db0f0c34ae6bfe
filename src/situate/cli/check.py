"""The shell of `situate check`."""

from typing import Annotated

import typer

from situate.cli import shell
from situate.commands.check import check_project


def command(
    project: shell.ProjectArgument,
    reason: Annotated[bool, typer.Option("--reason", help="Also run the HermiT reasoner, which needs Java.")] = False,
    as_json: shell.Json = False,
) -> None:
    """Type-check a project; find contradictions, and requirements that cannot trigger or cannot fail."""
    checked = check_project(project, reason=reason)
    shell.warn(checked.warnings)
    if as_json:
        shell.print_json(checked)
    else:
        counts = "; ".join(f"{kind}: {count}" for kind, count in checked.counts.items())
        print(f"No errors. {counts.capitalize()}.")
