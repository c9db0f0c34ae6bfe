"""The shell of `situate protocol`."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from situate.cli import shell
from situate.commands.protocol import explore_net, generate_sequences, run_protocol
from situate.protocol.settings import STEP_LIMIT, Method

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Robustness of communication, from Petri nets.")


@app.command()
def states(
    net: Annotated[Path, typer.Argument(metavar="NET", help="A .pnml or .net file.")],
    parameter: Annotated[list[str] | None, typer.Option(metavar="NAME=N", help="Set one. May be repeated.")] = None,
    to: Annotated[
        list[str] | None, typer.Option(metavar="STATE", help="Find a shortest path to it. Repeat it for waypoints.")
    ] = None,
    method: Annotated[Method | None, typer.Option(help="By default the methods take turns.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="Give up after so many steps.")] = STEP_LIMIT,
    as_json: shell.Json = False,
) -> None:
    """Count the reachable states of a net."""
    pairs = [re.fullmatch(r"\s*(.+?)\s*=\s*(-?\d{1,18})\s*", text) for text in parameter or ()]
    if not all(pairs):
        raise typer.BadParameter("write a name and a whole number, such as size=3", param_hint="--parameter")
    parameters = {pair[1]: int(pair[2]) for pair in pairs if pair}
    found = explore_net(net, parameters=parameters, to=to or (), method=method, limit=limit)
    if as_json:
        shell.print_json(found)
        return
    print(f"{found.states} states")
    if found.path is not None:
        print(f"A shortest path has {len(found.path)} steps:", *found.path, sep="\n  ")
    elif to:
        print("The target is proved unreachable.")


@app.command()
def generate(project: shell.ProjectArgument, out: shell.Out = shell.DEFAULT_OUT, as_json: shell.Json = False) -> None:
    """Write the test sequences of a project's net."""
    with shell.working_on(project) as (opened, progress):
        made = generate_sequences(opened, out=out, progress=progress)
    if as_json:
        shell.print_json(made)
        return
    for kind, count in Counter(test.kind for test in made.tests).items():
        print(f"{count:6} {kind}")
    for row, count in Counter(goal.kind for goal in made.goals if goal.status == "covered").items():
        print(f"{row}: {count} covered")
    for goal in made.goals:
        if goal.status != "covered":
            print(f"{goal.name}: {goal.reason}")


@app.command()
def run(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    sut: shell.Sut = None,
    seed: shell.Seed = 0,
    test: shell.Tests = None,
    repeats: shell.Repeats = None,
    jobs: shell.Jobs = None,
    shrink: shell.Shrink = True,
    resume: shell.Resume = False,
    scheduler: shell.Scheduler = None,
    allow_inconclusive: shell.AllowInconclusive = False,
    allow_untested: shell.AllowUntested = False,
    as_json: shell.Json = False,
) -> None:
    """Generate the sequences, play them to the system under test, judge and report."""
    with shell.working_on(project, replacing=out) as (opened, progress):
        results = run_protocol(
            opened,
            out=out,
            sut=sut,
            seed=seed,
            tests=test or (),
            repeats=repeats or 1,
            jobs=jobs,
            shrink=shrink,
            resume=resume,
            scheduler=scheduler,
            allow_inconclusive=allow_inconclusive,
            allow_untested=allow_untested,
            progress=progress,
        )
    shell.tell_of_report(out)
    shell.conclude(results, as_json=as_json, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
