"""The arguments and options that several commands have."""

from collections.abc import Callable
from pathlib import Path

import click

from situate.generate.settings import STRATEGIES
from situate.store.layout import DEFAULT_FOLDER

PATH = click.Path(path_type=Path)
POSITIVE = click.IntRange(min=1)
_FOLDER = click.Path(path_type=Path, file_okay=False)

project = click.argument("project", type=PATH, help="A folder with situate.toml.")
out = click.option("--out", metavar="DIR", type=_FOLDER, default=DEFAULT_FOLDER, help="The output folder.")
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object, and nothing else, on standard output."
)
seed = click.option("--seed", metavar="N", type=int, default=0, help="The same seed gives the same files.")
sut = click.option("--sut", metavar="NAME", help="The system under test; by default the project's first.")
last_sut = click.option("--sut", metavar="NAME", help="Whose runs; by default the last that ran.")
jobs = click.option("--jobs", metavar="N", type=POSITIVE, help="Worker processes; by default one a core.")
tests = click.option(
    "--test", "tests", metavar="TEST", multiple=True, help="Only this test, by id or name. May be repeated."
)
strategies = click.option(
    "--strategy",
    "strategies",
    metavar="NAME",
    multiple=True,
    help=f"Only this strategy: {', '.join(STRATEGIES)}. May be repeated.",
)
fragment = click.option(
    "--fragment", metavar="NAME", help="One test: the smallest with this context, or this mission undisturbed."
)
criterion = click.option("--criterion", metavar="NAME", help="A suite for this criterion alone.")
samples = click.option("--samples", metavar="N", type=POSITIVE, default=1, help="Scenes for each test.")
repeats = click.option("--repeats", metavar="N", type=POSITIVE, help="Runs of each test, each with another seed.")
test_budget = click.option("--budget", metavar="N", type=POSITIVE, help="At most N tests, the most valuable first.")
resume = click.option(
    "--resume", is_flag=True, help="Reuse finished runs even if the system under test lists no 'files'."
)
shrink = click.option("--shrink/--no-shrink", default=True, help="Shrink one failure of each kind, for the report.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
allow_inconclusive = click.option("--allow-inconclusive", is_flag=True, help="Do not fail for inconclusive verdicts.")
allow_untested = click.option(
    "--allow-untested", is_flag=True, help="Do not fail for a requirement that no trace satisfies."
)


def simulations(default: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--budget", metavar="N", type=POSITIVE, default=default, help="The most simulations.")
