"""The shell of `situate generate`."""

from collections import Counter
from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.generate import Generated, generate_tests
from situate.report.wording import counted
from situate.store.layout import GOALS

_GOALS_SHOWN = 10


@click.command()
@options.project
@options.out
@options.strategies
@options.fragment
@options.criterion
@options.test_budget
@click.option("--goal", "goals", metavar="NAME", multiple=True, help="Add new tests for this goal. May be repeated.")
@options.seed
@options.as_json
def command(
    project: Path,
    out: Path,
    strategies: tuple[str, ...],
    fragment: str | None,
    criterion: str | None,
    budget: int | None,
    goals: tuple[str, ...],
    seed: int,
    as_json: bool,
) -> None:
    with shell.working_on(project) as (opened, progress):
        result = generate_tests(
            opened,
            out=out,
            strategies=strategies,
            fragment=fragment,
            criterion=criterion,
            seed=seed,
            budget=budget,
            goals=goals,
            progress=progress,
        )
    if as_json:
        shell.print_json(result)
    else:
        _print(result, str(out))


def _print(result: Generated, out: str) -> None:
    counts = Counter(goal.status for goal in result.goals)
    for status in "infeasible", "unknown":
        for goal in [goal for goal in result.goals if goal.status == status][:_GOALS_SHOWN]:
            sources = ", ".join(filter(None, goal.sources))
            line = f"{status}: {goal.name}: {goal.reason}"
            print(f"{line} ({sources})" if sources else line)
        if counts[status] > _GOALS_SHOWN:
            print(f"{status}: {counts[status] - _GOALS_SHOWN} more in {GOALS}")
    tests = counted(len(result.tests), "test")
    goals = ", ".join(f"{counts[status]} {status}" for status in ("covered", "infeasible", "unknown"))
    print(f"{tests} in {out}. Goals: {goals}.")
