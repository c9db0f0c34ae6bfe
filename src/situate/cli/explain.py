"""The shell of `situate explain`."""

from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.explain import explain_outcome
from situate.report.search_wording import explanation_lines


@click.command()
@click.argument("table", metavar="TABLE", type=options.PATH, help="A CSV file, or the folder of a campaign or search.")
@click.option("--outcome", metavar="COLUMN", required=True, help="What to explain: a column, requirement or objective.")
@click.option("--lowest", is_flag=True, help="A low outcome is the bad one.")
@click.option("--effect", metavar="COLUMN", multiple=True, help="No cause, but an effect. May have *.")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave it out. May have *.")
@click.option("--project", metavar="DIR", type=options.PATH, help="Add a campaign's features and objectives.")
@click.option("--decimal", metavar="MARK", help="'.' or ',', where it is in doubt.")
@click.option("--encoding", metavar="NAME", default="utf-8", help="Of the CSV file.")
@click.option("--out", metavar="DIR", type=options.PATH, help="For the plot: TABLE if a folder, else out.")
@options.as_json
def command(
    table: Path,
    outcome: str,
    lowest: bool,
    effect: tuple[str, ...],
    ignore: tuple[str, ...],
    project: Path | None,
    decimal: str | None,
    encoding: str,
    out: Path | None,
    as_json: bool,
) -> None:
    result = explain_outcome(
        table,
        outcome=outcome,
        out=out,
        lowest=lowest,
        effects=effect,
        ignore=ignore,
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
