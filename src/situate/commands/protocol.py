"""`situate protocol`: the states of a Petri net, the test sequences that it yields, and their runs."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from situate.base.diagnostic import Diagnostic, InputError, suggest, warning
from situate.base.progress import Progress
from situate.commands.report import judge_recordings, judge_runs, publish, results_of
from situate.commands.simulate import check_program, check_python
from situate.coverage.goal import GOALS_FILE, PROOFS, GoalOutcome, GoalsFile
from situate.model.trace import TRACE_VERSION, Header
from situate.project.loader import PathLike, Project, open_project
from situate.protocol.sequence import TestSequence
from situate.protocol.settings import STEP_LIMIT, Method
from situate.store.folder import OutputFolder, as_json
from situate.store.results import JUNIT_FILE, PAGE_FILE, Results
from situate.sut.settings import SutSettings

if TYPE_CHECKING:
    from situate.protocol.system import System

_MOST_HANGS = 2
"""Each hang costs a whole `step_limit`, and one has settled the verdict."""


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
    for name in (name for name in to if name not in marked.marks):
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
    project: PathLike | Project, *, out: PathLike = "out", progress: Progress | None = None
) -> Sequences:
    """Writes `tests/<id>/sequence.json` for each test of the project's net, and `goals.json`."""
    from situate.protocol.generator import generate

    project, folder = open_project(project), OutputFolder(Path(out))
    tests, goals = generate(_system(project), _limit(project), progress)
    files = {f"tests/{test.id}/sequence.json": as_json(test) for test in tests}
    for name, content in files.items():
        folder.write(name, content)
    folder.prune("tests/", keep=files)
    folder.write(GOALS_FILE, as_json(GoalsFile(model=project.digest, proofs=PROOFS, goals=tuple(goals))))
    return Sequences(tests=tuple(tests), goals=tuple(goals))


def run_protocol(
    project: PathLike | Project,
    *,
    out: PathLike = "out",
    sut: str | None = None,
    seed: int = 0,
    tests: Sequence[str] = (),
    repeats: int = 1,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Generates the sequences, plays them to the system under test, and writes the results and the report.

    `seed` goes to the system; the sequences do not depend on it.
    """
    from situate.protocol.harness import Run
    from situate.protocol.link import Link

    project = open_project(project)
    system, (name, settings) = _system(project), _reachable_sut(project, sut)
    if repeats < 1:
        raise InputError.at("", f"repeats must be at least 1, not {repeats}")
    sequences = {test.id: test for test in generate_sequences(project, out=out, progress=progress).tests}
    folder = OutputFolder(Path(out))
    for id in (id for id in tests if id not in sequences):
        raise InputError.at(folder.path, f"there is no test '{id}'", suggest(id, sequences))
    chosen = [(id, number) for id in dict.fromkeys(tests or sequences) for number in range(1, repeats + 1)]
    folder.remove([JUNIT_FILE, PAGE_FILE])
    for prefix in [f"runs/{name}/{id}/" for id in tests] or [f"runs/{name}/"]:
        folder.prune(prefix)
    traces, hangs = list[str](), 0
    with closing(Link(settings, project.folder)) as link:
        for id, number in chosen:
            run, place = Run(system, link, sequences[id], seed + number - 1), f"runs/{name}/{id}/{number}"
            hangs += bool(run.breakdown and run.breakdown.how == "hung")
            error, left = run.error, len(chosen) - len(traces) - 1
            if left and (error or hangs == _MOST_HANGS):
                error = f"{error or 'the system under test hung again'}; {left} more tests were not run"
            header = Header(version=TRACE_VERSION, test=id, scene="sequence.json", sut=name, error=error)
            folder.write(f"{place}/trace.jsonl", msgspec.json.Encoder().encode_lines([header, *run.records]))
            if run.has_failed and (log := link.log()):
                folder.write(f"{place}/log.txt", log)
            link.end(has_failed=run.breakdown is not None)
            traces.append(f"{place}/trace.jsonl")
            if progress:
                progress("play", len(traces), len(chosen))
            if error:
                break
    judged = [*judge_runs(project, folder, traces, progress), *judge_recordings(project, folder)]
    results = msgspec.structs.replace(results_of(project, judged, folder), seed=seed)
    publish(project, folder, results, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
    return results


def check_net(project: Project) -> list[Diagnostic]:
    """Warns of the marked states and decisions that no path reaches."""
    from situate.protocol.goals import targets
    from situate.protocol.space.search import PathFinder, count_states

    system, limit = _system(project), _limit(project)
    for name in project.settings.sut:
        _reachable_sut(project, name)
    finder = PathFinder(system.unfolding.net, limit=limit)
    count_states(system.unfolding.net, limit=limit)
    return [
        warning(target.source, f"the {target.name} is proved unreachable, so no test gets there")
        for target in targets(system)
        if target.source and finder.shortest(target.waypoints) is None
    ]


def _reachable_sut(project: Project, sut: str | None) -> tuple[str, SutSettings]:
    """The system under test with its name, or InputError if the harness could not talk to it."""
    if os.name != "posix":
        raise InputError.at("", "the harness needs Linux or macOS", "on Windows, use WSL")
    name = next(iter(project.settings.sut), "default") if sut is None else sut
    if not (settings := project.settings.sut.get(name)) or not re.fullmatch(r"\w[\w .-]*", name):
        raise InputError.at(project.settings_file, f"there is no [sut.{name}]", suggest(name, project.settings.sut))
    if not (settings.python or settings.command or settings.address):
        raise InputError.at(project.settings_file, f"sut.{name}: give 'python', 'command' or 'address'")
    if settings.python and (source := settings.python.rpartition(":")[0]).endswith(".py"):
        check_python(project.folder / source)
    if settings.command:
        check_program(settings.command[0], project, f"sut.{name}")
    return name, settings


def _limit(project: Project) -> int:
    return project.settings.protocol.limit if project.settings.protocol else STEP_LIMIT


def _system(project: Project) -> "System":
    if not project.system:
        raise InputError.at(project.settings_file, "there is no [protocol] table", 'add one, with net = "FILE.net"')
    return project.system
