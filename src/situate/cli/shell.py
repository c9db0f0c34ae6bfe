"""What the commands share: how they open a project, and how they talk to the terminal."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import msgspec

from situate.base.diagnostic import Diagnostic
from situate.base.progress import Progress
from situate.cli.progress import show_progress
from situate.project.loader import Project, open_project
from situate.report.publish import withdraw_earlier
from situate.report.wording import run_label
from situate.store.folder import OutputFolder
from situate.store.results import BAD_INPUT, Results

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


def conclude(
    results: Results,
    *,
    as_json: bool,
    allow_inconclusive: bool,
    allow_untested: bool,
    errors: Sequence[Diagnostic] = (),
) -> NoReturn:
    """Prints the results and their warnings, and exits with their status. `errors` are of input that they lack."""
    first_lines: dict[str, str] = {}  # each warning once, at the first trace that has it
    for trace in results.traces:
        for text in trace.warnings:
            first_lines.setdefault(text, f"{run_label(trace)}: warning: {text}")
    warn(first_lines.values())
    if as_json:
        print_json({**msgspec.to_builtins(results), "errors": errors} if errors else results)
    else:
        from situate.report.terminal import print_results  # which loads Rich

        print_results(results)
    if errors:
        warn(errors)
        sys.exit(BAD_INPUT)
    sys.exit(results.status(allow_inconclusive=allow_inconclusive, allow_untested=allow_untested))
