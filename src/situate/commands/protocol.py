"""`situate protocol`: the states of a Petri net, the test sequences that it yields, and their runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from situate.base.diagnostic import InputError, suggest
from situate.base.progress import Progress
from situate.campaign.pipeline import Request
from situate.campaign.suite import generate_suite
from situate.campaign.workspace import Workspace
from situate.commands.run import run_project
from situate.coverage.goal import GoalOutcome
from situate.project.loader import PathLike, Project
from situate.protocol.sequence import TestSequence
from situate.protocol.settings import STEP_LIMIT, Method
from situate.report.publish import withdraw_earlier
from situate.store.layout import DEFAULT_FOLDER
from situate.store.results import Results


class StateSpace(Struct, frozen=True, kw_only=True, omit_defaults=True):
    version: int
    states: str  # in decimal, as few readers of JSON keep large numbers exact
    reachable: bool | None = None  # of a target; false is proved
    path: tuple[str, ...] | None = None


class Sequences(Struct, frozen=True, kw_only=True):
    version: int = 1
    tests: tuple[TestSequence, ...]
    goals: tuple[GoalOutcome, ...]


def explore_net(
    net: PathLike,
    *,
    parameters: Mapping[str, int] | None = None,
    to: Sequence[str] = (),
    method: Method | None = None,
    limit: int = STEP_LIMIT,
) -> StateSpace:
    """Counts the reachable states of a PNML or text net.

    With `to`, it also finds a shortest path that passes these marked states in their order.
    """
    from decimal import Decimal

    from situate.protocol.goals import waypoints_of
    from situate.protocol.reader import read_net
    from situate.protocol.space.search import PathFinder, count_states
    from situate.protocol.unfolding import Unfolding

    marked = read_net(Path(net), parameters)
    for name in to:
        if name not in marked.marks:
            raise InputError.at(Path(net), f"no state is marked '{name}'", suggest(name, marked.marks))
    unfolding = Unfolding(marked.coloured)
    states = str(Decimal(count_states(unfolding.net, method, limit)))  # str() refuses an int of many digits
    if not to:
        return StateSpace(version=1, states=states)
    waypoints = [stage for name in to for stage in waypoints_of(unfolding, marked.marks[name])]
    legs = PathFinder(unfolding.net, method, limit).shortest(waypoints)
    path = None if legs is None else tuple(unfolding.describe(transition) for leg in legs for transition in leg)
    return StateSpace(version=1, states=states, reachable=legs is not None, path=path)


def generate_sequences(
    project: PathLike | Project, *, out: PathLike = DEFAULT_FOLDER, progress: Progress | None = None
) -> Sequences:
    """Writes the sequence of each test of the project's net, and the account of its goals."""
    workspace = Workspace(project, out, progress=progress)
    workspace.net()
    suite = generate_suite(workspace, Request())
    return Sequences(tests=tuple(suite.tests.values()), goals=suite.goals)


def run_protocol(
    project: PathLike | Project,
    *,
    out: PathLike = DEFAULT_FOLDER,
    sut: str | None = None,
    seed: int = 0,
    tests: Sequence[str] = (),
    repeats: int = 1,
    jobs: int | None = None,
    shrink: bool = True,
    resume: bool = False,
    scheduler: str | None = None,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Generates the sequences, plays them to the system under test, and writes the results and the report.

    `seed` goes to the system; the sequences do not depend on it.
    """
    workspace = Workspace(project, out)
    withdraw_earlier(workspace.folder)
    workspace.net()
    return run_project(
        workspace.project,
        out=out,
        sut=sut,
        seed=seed,
        jobs=jobs,
        tests=tests,
        repeats=repeats,
        shrink=shrink,
        resume=resume,
        scheduler=scheduler,
        allow_inconclusive=allow_inconclusive,
        allow_untested=allow_untested,
        progress=progress,
    )
