"""The shell of `situate concretise`."""

from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.concretise import concretise_tests
from situate.report.wording import counted
from situate.store.layout import TESTS

_TARGET = (
    "scene (placement only), mujoco, sumo, highway, gazebo, openscenario, nav2, or your own; "
    "by default that of the simulator."
)


@click.command()
@options.project
@options.out
@click.option("--target", metavar="NAME", help=_TARGET)
@options.samples
@options.seed
@options.tests
@options.as_json
def command(
    project: Path, out: Path, target: str | None, samples: int, seed: int, tests: tuple[str, ...], as_json: bool
) -> None:
    with shell.working_on(project) as (opened, progress):
        done = concretise_tests(
            opened, out=out, target=target, samples=samples, seed=seed, tests=tests, progress=progress
        )
    shell.warn(done.warnings)
    if as_json:
        shell.print_json(done)
    else:
        scenes, tests_placed = counted(done.scenes, "scene"), counted(done.tests, "test")
        print(f"{scenes} of {tests_placed} for the target {done.target}, in {out / TESTS}")
