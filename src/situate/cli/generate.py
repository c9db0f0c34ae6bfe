"""The command `generate`."""

from collections import Counter
from typing import Annotated

import typer

from situate.cli.shell import DEFAULT_OUT, Json, Out, ProjectArgument, Seed, opened, print_json, progress_bar
from situate.commands.generate import Generated, generate_tests
from situate.generate.settings import STRATEGIES

_GOALS_SHOWN = 10


def command(
    project: ProjectArgument,
    out: Out = DEFAULT_OUT,
    strategies: Annotated[
        list[str] | None, typer.Option("--strategy", metavar="S", help=f"May be repeated: {', '.join(STRATEGIES)}.")
    ] = None,
    fragment: Annotated[
        str | None, typer.Option(metavar="NAME", help="The smallest valid test with this context.")
    ] = None,
    criterion: Annotated[str | None, typer.Option(metavar="NAME", help="A suite for this criterion alone.")] = None,
    budget: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="At most N tests, the most valuable first.")
    ] = None,
    goals: Annotated[
        list[str] | None, typer.Option("--goal", metavar="NAME", help="Add new tests for this goal. May be repeated.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Generate abstract tests."""
    with progress_bar() as progress:
        result = generate_tests(
            opened(project),
            out=out,
            strategies=strategies or (),
            fragment=fragment,
            criterion=criterion,
            seed=seed,
            budget=budget,
            goals=goals or None,
            progress=progress,
        )
    if as_json:
        print_json(result)
    else:
        _print(result, str(out))


def _print(result: Generated, out: str) -> None:
    counts = Counter(goal.status for goal in result.goals)
    for status in "infeasible", "unknown":
        for goal in [goal for goal in result.goals if goal.status == status][:_GOALS_SHOWN]:
            sources = ", ".join(filter(None, goal.sources))
            print(f"{status}: {goal.name}: {goal.reason}" + f" ({sources})" * bool(sources))
        if counts[status] > _GOALS_SHOWN:
            print(f"{status}: {counts[status] - _GOALS_SHOWN} more in goals.json")
    tests = f"{len(result.tests)} test{'s' * (len(result.tests) != 1)}"
    goals = ", ".join(f"{counts[status]} {status}" for status in ("covered", "infeasible", "unknown"))
    print(f"{tests} in {out}. Goals: {goals}.")
