"""The shell of `situate explain`."""

from pathlib import Path
from typing import Annotated

import typer

from situate.cli import shell

Columns = list[str] | None


def command(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV file, or the folder of a campaign or search.")],
    outcome: Annotated[
        str, typer.Option(metavar="COLUMN", help="What to explain: a column, requirement or objective.")
    ],
    lowest: Annotated[bool, typer.Option("--lowest", help="A low outcome is the bad one.")] = False,
    effect: Annotated[Columns, typer.Option(metavar="COLUMN", help="No cause, but an effect. May have *.")] = None,
    ignore: Annotated[Columns, typer.Option(metavar="COLUMN", help="Leave it out. May have *.")] = None,
    project: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Add a campaign's features and objectives.")
    ] = None,
    decimal: Annotated[str | None, typer.Option(metavar="MARK", help="'.' or ',', where it is in doubt.")] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Of the CSV file.")] = "utf-8",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="For the plot: TABLE if a folder, else out.")] = None,
    as_json: shell.Json = False,
) -> None:
    """Rank the factors behind a danger or a violation."""
    from situate.commands.explain import explain_outcome
    from situate.report.search_wording import explanation_lines

    result = explain_outcome(
        table,
        outcome=outcome,
        out=out,
        lowest=lowest,
        effects=effect or (),
        ignore=ignore or (),
        project=project and shell.opened(project),
        decimal=decimal,
        encoding=encoding,
    )
    shell.warn(f"{result.table}: warning: {text}" for text in result.warnings)
    if as_json:
        shell.print_json(result)
    else:
        print(*explanation_lines(result), sep="\n")
        shell.warn([f"plot: {result.plot}"])
