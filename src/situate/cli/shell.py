"""What the commands share: their common options, and how they talk to the terminal."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import msgspec
import typer

from situate.base.progress import Progress
from situate.generate.settings import STRATEGIES
from situate.project.loader import Project, open_project
from situate.store.results import Results

DEFAULT_OUT = Path("out")

ProjectArgument = Annotated[Path, typer.Argument(metavar="PROJECT", help="A folder with situate.toml.")]
Out = Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The output folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same files.")]
Sut = Annotated[str | None, typer.Option(metavar="NAME", help="The system under test; by default the project's first.")]
LastSut = Annotated[str | None, typer.Option(metavar="NAME", help="Whose runs; by default the last that ran.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", min=1, help="Worker processes; by default one a core.")]
Tests = Annotated[
    list[str] | None, typer.Option("--test", metavar="TEST", help="Only this test, by id or name. May be repeated.")
]
Strategies = Annotated[
    list[str] | None,
    typer.Option("--strategy", metavar="NAME", help=f"Only this strategy: {', '.join(STRATEGIES)}. May be repeated."),
]
Criterion = Annotated[str | None, typer.Option(metavar="NAME", help="A suite for this criterion alone.")]
Samples = Annotated[int, typer.Option(metavar="N", min=1, help="Scenes for each test.")]
Repeats = Annotated[int | None, typer.Option(metavar="N", min=1, help="Runs of each test, each with another seed.")]
TestBudget = Annotated[
    int | None, typer.Option("--budget", metavar="N", min=1, help="At most N tests, the most valuable first.")
]
Simulations = Annotated[int, typer.Option("--budget", metavar="N", min=1, help="The most simulations.")]
Resume = Annotated[
    bool, typer.Option("--resume", help="Reuse finished runs even if the system under test lists no 'files'.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]
AllowInconclusive = Annotated[bool, typer.Option("--allow-inconclusive", help="Do not fail for inconclusive verdicts.")]
AllowUntested = Annotated[
    bool, typer.Option("--allow-untested", help="Do not fail for a requirement that no trace satisfies.")
]

_WARNINGS_SHOWN = 30


def opened(project: Path) -> Project:
    """The project, once its warnings are printed."""
    result = open_project(project)
    warn(result.warnings)
    return result


def warn(diagnostics: Iterable[object]) -> None:
    lines = list(dict.fromkeys(map(str, diagnostics)))
    for line in lines[:_WARNINGS_SHOWN]:
        print(line, file=sys.stderr)
    if len(lines) > _WARNINGS_SHOWN:
        print(f"… and {len(lines) - _WARNINGS_SHOWN} more", file=sys.stderr)


def warn_texts(texts: Iterable[str]) -> None:
    """Warnings that have no place."""
    warn(f"situate: warning: {text}" for text in texts)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.flush()


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar for each stage on a terminal; elsewhere, a line when a stage is done."""
    from rich import progress as rich
    from rich.console import Console

    columns = rich.TextColumn("{task.description:<12}", markup=False), rich.BarColumn(), rich.MofNCompleteColumn()
    console = Console(stderr=True)
    with rich.Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False) as bars:
        tasks: dict[str, rich.TaskID] = {}

        def report(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)
            if done == total and not console.is_terminal:
                print(f"{stage}: {done} of {total}", file=sys.stderr)

        yield report


def conclude(results: Results, *, as_json: bool, allow_inconclusive: bool, allow_untested: bool) -> NoReturn:
    """Prints the results and their warnings, and exits with their status."""
    from situate.report.terminal import print_results

    first = {text: f"{trace.path}: warning: {text}" for trace in results.traces[::-1] for text in trace.warnings}
    warn(reversed(first.values()))
    if as_json:
        print_json(results)
    else:
        print_results(results)
    raise typer.Exit(results.status(allow_inconclusive=allow_inconclusive, allow_untested=allow_untested))
