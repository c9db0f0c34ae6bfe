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
    for name, tally in results.requirements.items():
        counts = tally.satisfied, tally.violated, tally.inconclusive, tally.untriggered
        table.add_row(Text(name, overflow="fold"), Text(tally.verdict, _COLOURS[tally.verdict]), *map(str, counts))
    console.print(table, soft_wrap=False)
    for name, tally in results.requirements.items():
        failing = [trace for trace in results.traces if name in trace.requirements and trace.requirements[name].failed]
        if failing:
            console.print(f"\n{name} is violated{': ' * bool(tally.title)}{tally.title}", style="red")
        for trace in failing[:_EXAMPLES]:
            for failure in trace.requirements[name].failures[: _EXAMPLES if len(failing) == 1 else 1]:
                console.print(f"  {trace.path}: {describe_failure(failure)}")
        if len(failing) > _EXAMPLES:
            console.print(f"  … and in {len(failing) - _EXAMPLES} more traces")
    unfinished = [trace for trace in results.traces if trace.error]
    for trace in unfinished[:_EXAMPLES]:
        console.print(f"\n{trace.path}: {trace.error}", style="yellow")
    broken = sorted({name for trace in results.traces if trace.test is None for name in trace.broken})
    if broken:
        console.print(f"\nConstraints broken in recordings: {', '.join(broken)}")
    console.print(f"\n{headline(results)}")
