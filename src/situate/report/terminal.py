"""Results as a table in the terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from situate.campaign.results import Results
from situate.report.wording import describe_failure, headline

_COLOURS = {"violated": "bold red", "inconclusive": "yellow", "satisfied": "green", "untriggered": "yellow"}
_EXAMPLES = 3


def print_results(results: Results) -> None:
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    table = Table("requirement", "verdict", box=None, pad_edge=False)
    for heading in "satisfied", "violated", "inconclusive", "untriggered":
        table.add_column(heading, justify="right", min_width=len(heading))
    for name, standing in results.requirements.items():
        counts = standing.satisfied, standing.violated, standing.inconclusive, standing.untriggered
        table.add_row(
            Text(name, overflow="fold"), Text(standing.verdict, _COLOURS[standing.verdict]), *map(str, counts)
        )
    console.print(table, soft_wrap=False)
    for name, standing in results.requirements.items():
        failing = [trace for trace in results.traces if name in trace.requirements and trace.requirements[name].failed]
        if failing:
            console.print(f"\n{name} is violated{': ' * bool(standing.title)}{standing.title}", style="red")
        for trace in failing[:_EXAMPLES]:
            for failure in trace.requirements[name].failures[: _EXAMPLES if len(failing) == 1 else 1]:
                console.print(f"  {trace.path}: {describe_failure(failure)}")
        if len(failing) > _EXAMPLES:
            console.print(f"  … and in {len(failing) - _EXAMPLES} more traces")
    unfinished = [trace for trace in results.traces if trace.error]
    for trace in unfinished[:_EXAMPLES]:
        console.print(f"\n{trace.path}: {trace.error}", style="yellow")
    for flaky in results.flaky[:_EXAMPLES]:
        console.print(f"\n{flaky}", style="yellow")
    broken = sorted({name for trace in results.traces if trace.test is None for name in trace.broken})
    if broken:
        console.print(f"\nConstraints broken in recordings: {', '.join(broken)}")
    total = results.coverage.total
    if results.coverage.tests:
        console.print(
            f"\nOf {total.feasible} feasible goals, the tests cover {total.ahead} and the traces {total.in_run}.",
            end="",
        )
    console.print(f"\n{headline(results)}")
