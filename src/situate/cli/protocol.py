"""The shell of `situate protocol`."""

import re
from collections import Counter
from pathlib import Path
from typing import get_args

import click

from situate.cli import options, shell
from situate.commands.protocol import explore_net, generate_sequences, run_protocol
from situate.protocol.settings import STEP_LIMIT, Method

command = click.Group()


@command.command()
@click.argument("net", metavar="NET", type=options.PATH, help="A .pnml or .net file.")
@click.option("--parameter", metavar="NAME=N", multiple=True, help="Set one. May be repeated.")
@click.option("--to", metavar="STATE", multiple=True, help="Find a shortest path to it. Repeat it for waypoints.")
@click.option("--method", type=click.Choice(get_args(Method)), help="By default the methods take turns.")
@click.option("--limit", metavar="N", type=options.POSITIVE, default=STEP_LIMIT, help="Give up after so many steps.")
@options.as_json
def states(
    net: Path, parameter: tuple[str, ...], to: tuple[str, ...], method: Method | None, limit: int, as_json: bool
) -> None:
    """Count the reachable states of a net."""
    pairs = [re.fullmatch(r"\s*(.+?)\s*=\s*(-?\d{1,18})\s*", text) for text in parameter]
    if not all(pairs):
        raise click.BadParameter("write a name and a whole number, such as size=3", param_hint="--parameter")
    parameters = {pair[1]: int(pair[2]) for pair in pairs if pair}
    found = explore_net(net, parameters=parameters, to=to, method=method, limit=limit)
    if as_json:
        shell.print_json(found)
        return
    print(f"{found.states} states")
    if found.path is not None:
        print(f"A shortest path has {len(found.path)} steps:", *found.path, sep="\n  ")
    elif to:
        print("The target is proved unreachable.")


@command.command()
@options.project
@options.out
@options.as_json
def generate(project: Path, out: Path, as_json: bool) -> None:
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


@command.command(short_help="Generate the sequences, play them to the system under test, judge and report.")
@options.project
@options.out
@options.sut
@options.seed
@options.tests
@options.repeats
@options.jobs
@options.shrink
@options.resume
@options.scheduler
@options.allow_inconclusive
@options.allow_untested
@options.as_json
def run(
    project: Path,
    out: Path,
    sut: str | None,
    seed: int,
    tests: tuple[str, ...],
    repeats: int | None,
    jobs: int | None,
    shrink: bool,
    resume: bool,
    scheduler: str | None,
    allow_inconclusive: bool,
    allow_untested: bool,
    as_json: bool,
) -> None:
    """Generate the sequences, play them to the system under test, judge and report."""
    with shell.working_on(project, replacing=out) as (opened, progress):
        results = run_protocol(
            opened,
            out=out,
            sut=sut,
            seed=seed,
            tests=tests,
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
