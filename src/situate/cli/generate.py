"""The shell of `situate generate`."""

from collections import Counter
from typing import Annotated

import typer

from situate.cli import shell
from situate.commands.generate import Generated, generate_tests
from situate.report.wording import counted
from situate.store.layout import GOALS

_GOALS_SHOWN = 10


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    strategies: shell.Strategies = None,
    fragment: shell.Fragment = None,
    criterion: shell.Criterion = None,
    budget: shell.TestBudget = None,
    goals: Annotated[
        list[str] | None, typer.Option("--goal", metavar="NAME", help="Add new tests for this goal. May be repeated.")
    ] = None,
    seed: shell.Seed = 0,
    as_json: shell.Json = False,
) -> None:
    """Generate abstract tests: objects, relations and events, with no coordinates."""
    with shell.working_on(project) as (opened, progress):
        result = generate_tests(
            opened,
            out=out,
            strategies=strategies or (),
            fragment=fragment,
            criterion=criterion,
            seed=seed,
            budget=budget,
            goals=goals or (),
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
