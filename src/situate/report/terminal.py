"""Results as a table in the terminal."""

from collections import defaultdict
from collections.abc import Iterator

from rich.console import Console
from rich.table import Table
from rich.text import Text

from situate.report.wording import MAYBE_HINT, counted, departed, describe_failure, headline
from situate.store.results import Results

_COLOURS = {"violated": "bold red", "inconclusive": "yellow", "satisfied": "green", "untriggered": "yellow"}
_EXAMPLES = 3


def print_results(results: Results) -> None:
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    table = Table("requirement", "verdict", box=None, pad_edge=False)
    for heading in "satisfied", "violated", "inconclusive", "untriggered":
        table.add_column(heading, justify="right", min_width=len(heading))
    for name, standing in results.requirements.items():
        counts = standing.satisfied, standing.violated, standing.inconclusive, standing.untriggered
        verdict = Text(standing.verdict, _COLOURS[standing.verdict])
        table.add_row(Text(name, overflow="fold"), verdict, *map(str, counts))
    console.print(table, soft_wrap=False)
    for name, standing in results.requirements.items():
        if standing.violated:
            console.print(f"\n{name} is violated{': ' * bool(standing.title)}{standing.title}", style="red")
            console.print("\n".join(_failures(results, name)))
    for line in _doubts(results):
        console.print(f"\n{line}", style="yellow")
    if broken := sorted({name for trace in results.traces if trace.test is None for name in trace.broken}):
        console.print(f"\nConstraints broken in recordings: {', '.join(broken)}")
    console.print()
    if results.coverage.tests:
        total = results.coverage.total
        console.print(
            f"Of {total.feasible} feasible goals, the tests cover {total.ahead} and the traces {total.in_run}."
        )
    console.print(headline(results))


def _failures(results: Results, name: str) -> Iterator[str]:
    failing = [trace for trace in results.traces if name in trace.requirements and trace.requirements[name].failed]
    for trace in failing[:_EXAMPLES]:
        for failure in trace.requirements[name].failures[: _EXAMPLES if len(failing) == 1 else 1]:
            yield f"  {trace.path}: {describe_failure(failure)}"
    if len(failing) > _EXAMPLES:
        yield f"  … and in {counted(len(failing) - _EXAMPLES, 'more trace')}"


def _doubts(results: Results) -> Iterator[str]:
    """Why the table may not be the whole truth."""
    if results.outdated:
        yield "The system under test, its settings or its world have changed since these runs. Use 'situate run'."
    paths: dict[str, list[str]] = defaultdict(list)
    for trace in results.traces:
        if trace.error:
            paths[trace.error].append(trace.path)
    for error, (first, *others) in list(paths.items())[:_EXAMPLES]:
        yield f"{first}{f' and {len(others)} more' * bool(others)}: {error}"
    if runs := departed(results):
        lines = [f"{trace.path}: {trace.departures[0]}" for trace in runs[:_EXAMPLES]]
        yield "\n  ".join(["Some tests did not run as they are written:", *lines, MAYBE_HINT])
    yield from map(str, results.flaky[:_EXAMPLES])
    if results.sut and (unrun := results.coverage.tests - len({trace.test for trace in results.traces} - {None})) > 0:
        yield f"These results leave out {unrun} of the folder's {counted(results.coverage.tests, 'test')}."
