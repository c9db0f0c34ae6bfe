"""What the commands share: their common options, and how they talk to the terminal."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import msgspec
import typer

from situate.base.progress import Progress
from situate.cli.progress import show_progress
from situate.generate.settings import STRATEGIES
from situate.project.loader import Project, open_project
from situate.report.publish import withdraw_earlier
from situate.report.wording import run_label
from situate.store.folder import OutputFolder
from situate.store.layout import DEFAULT_FOLDER
from situate.store.results import Results

DEFAULT_OUT = Path(DEFAULT_FOLDER)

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
Fragment = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="One test: the smallest with this context, or this mission undisturbed."),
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
Shrink = Annotated[bool, typer.Option(help="Shrink one failure of each kind, for the report.")]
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
def working_on(project: Path, *, replacing: Path | None = None) -> Iterator[tuple[Project, Progress]]:
    """The open project, with progress shown from the start. `replacing` is a folder that gets new results."""
    with show_progress() as progress:
        if replacing is not None:
            withdraw_earlier(OutputFolder(replacing))
        yield opened(project), progress


def tell_of_report(out: Path) -> None:
    print(f"report: {OutputFolder(out).page}", file=sys.stderr)


def conclude(results: Results, *, as_json: bool, allow_inconclusive: bool, allow_untested: bool) -> NoReturn:
    """Prints the results and their warnings, and exits with their status."""
    from situate.report.terminal import print_results

    first_lines: dict[str, str] = {}  # each warning once, at the first trace that has it
    for trace in results.traces:
        for text in trace.warnings:
            first_lines.setdefault(text, f"{run_label(trace)}: warning: {text}")
    warn(first_lines.values())
    if as_json:
        print_json(results)
    else:
        print_results(results)
    raise typer.Exit(results.status(allow_inconclusive=allow_inconclusive, allow_untested=allow_untested))
