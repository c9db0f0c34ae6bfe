"""The shell of `situate concretise`."""

from typing import Annotated

import typer

from situate.cli import shell
from situate.commands.concretise import concretise_tests
from situate.report.wording import counted
from situate.store.layout import TESTS

_TARGET = (
    "scene (placement only), mujoco, sumo, highway, gazebo, openscenario, nav2, or your own; "
    "by default that of the simulator."
)


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    target: Annotated[str | None, typer.Option(metavar="NAME", help=_TARGET)] = None,
    samples: shell.Samples = 1,
    seed: shell.Seed = 0,
    tests: shell.Tests = None,
    as_json: shell.Json = False,
) -> None:
    """Place the generated tests, and write a simulator's files."""
    with shell.working_on(project) as (opened, progress):
        done = concretise_tests(
            opened, out=out, target=target, samples=samples, seed=seed, tests=tests or (), progress=progress
        )
    shell.warn(done.warnings)
    if as_json:
        shell.print_json(done)
    else:
        scenes, tests_placed = counted(done.scenes, "scene"), counted(done.tests, "test")
        print(f"{scenes} of {tests_placed} for the target {done.target}, in {out / TESTS}")
