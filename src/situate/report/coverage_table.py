"""Coverage as a table in the terminal, with the goals that are left."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.table import Table
from rich.text import Text

from situate.coverage.goal import GoalOutcome
from situate.coverage.summary import ENCOUNTER, INTERACTION, Coverage, Gap, GoalCounts, added
from situate.report.terminal import plain_console
from situate.report.wording import counted

_LISTED = 20  # goals of one kind


def percentage(covered: int, feasible: int) -> str:
    """Rounded down, so that only all is 100 %."""
    return f"{1000 * covered // max(feasible, 1) / 10:g} %"


def print_coverage(coverage: Coverage) -> None:
    console = plain_console()
    table = Table("metric", box=None, pad_edge=False)
    for heading in "goals", "infeasible", "ahead", "", "in run", "":
        table.add_column(heading, justify="right", no_wrap=True)

    def add(label: str, counts: GoalCounts, style: str = "") -> None:
        cells = [str(counts.goals), str(counts.infeasible)]
        for covered, sources in (counts.ahead, coverage.tests), (counts.in_run, coverage.traces):
            cells += [str(covered), percentage(covered, counts.feasible)] if sources and counts.feasible else ["-", ""]
        table.add_row(Text(label, overflow="fold"), *cells, style=style)

    for metric, kinds in coverage.kinds.items():
        add(metric, coverage.metrics[metric], "bold")
        for kind, counts in kinds.items():
            add(f"  {kind}", counts)
    rows = {INTERACTION: coverage.interactions, ENCOUNTER: coverage.encounters}
    unlisted = {metric: by_kind for metric, by_kind in rows.items() if by_kind}
    if coverage.kinds or not unlisted:
        add("all", added(coverage.metrics.values()), "bold")
    for name, by_kind in unlisted.items():
        add(name, added(by_kind.values()), "bold")
        for kind, counts in by_kind.items():
            add(f"  {kind}", counts)
    console.print(table, soft_wrap=False)
    if unlisted:
        what = " and ".join(f"{name}s" for name in unlisted).capitalize()
        console.print(f"{what} are counted, not listed. Some cannot happen, so 100 % is not the aim.")
    uncovered = "Not covered in any run" if coverage.traces else "Not covered by any test"
    for heading, goals in ("Infeasible", coverage.infeasible), (uncovered, coverage.uncovered):
        if goals:
            console.print("\n".join([f"\n{heading}:", *_listed(goals)]))
    if coverage.unlisted:
        console.print(f"  … and {counted(coverage.unlisted, 'further pair')} of requirements: counted, not listed")
    console.print(f"\n{counted(coverage.tests, 'test')}, {counted(coverage.traces, 'trace')}.")


def _listed(goals: Sequence[Gap | GoalOutcome]) -> Iterator[str]:
    for _, group in groupby(goals, lambda goal: (goal.metric, goal.kind)):
        own = list(group)
        for goal in own[:_LISTED]:
            notes = [goal.reason]
            if isinstance(goal, Gap) and goal.hits > 1:
                notes.append(f"of {goal.hits} hits, {goal.ahead} ahead and {goal.in_run} in runs")
            yield f"  {goal.name}" + "".join(f" ({note})" for note in notes if note)
        if len(own) > _LISTED:
            yield f"  … and {len(own) - _LISTED} more, which --json lists"
