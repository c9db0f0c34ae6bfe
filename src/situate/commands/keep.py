"""`situate keep`: saves a test of an output folder into the project, as a regression test."""

from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.commands.report import judge_runs, records_of, runs_of
from situate.commands.searching import check_requirement, read_scene, scene_of_run
from situate.commands.selection import ids_of
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.model.trace import Appeared, Header
from situate.model.verdict import TraceResult
from situate.project.loader import PathLike, Project, open_project
from situate.store.folder import OutputFolder, as_json
from situate.store.kept import KEPT_FOLDER, Kept


def keep_test(
    project: PathLike | Project,
    test: str,
    *,
    out: PathLike = "out",
    sut: str | None = None,
    requirement: str | None = None,
) -> Kept:
    """Writes `kept/<id>.json` in the project, with the scene of a run that failed, if one did.

    The test is kept for `requirement`; by default for those that it violated, or else for those that it triggered.
    """
    from situate.generate.identity import graph_of, id_of
    from situate.search.shrink import context_of

    project, folder = open_project(project), OutputFolder(Path(out))
    if project.system:
        raise InputError.at(project.settings_file, "the tests of a net cannot be kept")
    (test,) = ids_of(folder, [test])
    specification, home = project.specification, folder.path / "tests" / test
    check_requirement(project, requirement)
    traces = judge_runs(project, folder, [name for name in runs_of(folder, sut) if name.split("/")[2] == test])
    if traces:
        trace, names = _telling(traces, requirement)
        scene = _excusing(_scene_of(project, folder, home, trace), trace)
    else:
        scene, names = _unrun(project, home, requirement)
    if not names:
        message = f"the test does not trigger {requirement or 'any requirement'}"
        raise InputError.at(home, message, "a kept test must trigger its requirement")
    context = context_of(specification, scene, f"Kept as a regression test for {' and '.join(names)}.")
    is_kept = test in project.kept and project.kept[test][0].scene.objects == scene.objects
    id = test if is_kept else id_of(graph_of(context, specification.metamodel.individuals))  # a shrunk case's is new
    return _save(project, Kept(requirements=names, test=replace(context, id=id), scene=replace(scene, test=id)))


def _telling(traces: list[TraceResult], requirement: str | None) -> tuple[TraceResult, tuple[str, ...]]:
    """The first run that violates requirements, or else that triggers some; and those."""
    for verdicts in ("violated",), ("satisfied", "inconclusive"):
        for trace in traces:
            judged = trace.requirements.items()
            if names := tuple(name for name, one in judged if one.verdict in verdicts and requirement in (None, name)):
                return trace, names
    return traces[0], ()


def _excusing(scene: Scene, trace: TraceResult) -> Scene:
    """The events that the kept run did without are no part of what it shows, so later runs may lack them too."""
    missed = {one.event for one in trace.missed}
    events = (replace(event, maybe=True) if index in missed else event for index, event in enumerate(scene.events))
    return replace(scene, events=tuple(events))


def _scene_of(project: Project, folder: OutputFolder, home: Path, trace: TraceResult) -> Scene:
    """The scene of the run, if the folder still has that one."""
    from situate.simulate.adapter import SimulationError
    from situate.simulate.runner import check_start

    scene = scene_of_run(project, folder, trace)
    start = list(takewhile(lambda one: isinstance(one, Header) or one.t == 0, records_of(project, folder, trace)))
    try:
        if any(isinstance(one, Header) and one.si for one in start):
            appeared = (one for one in start if isinstance(one, Appeared))
            poses = {one.id: {k: v for k, v in one.values.items() if v is not None} for one in appeared}
            check_start(replace(scene, events=(), subject=None), poses)
    except SimulationError:
        raise InputError.at(home, "the test has been placed anew since its run", "run it again first") from None
    return scene


def _unrun(project: Project, home: Path, requirement: str | None) -> tuple[Scene, tuple[str, ...]]:
    """Its scene, and the requirements that it was made to trigger."""
    from situate.coverage.goal import Triggers
    from situate.coverage.goals import list_goals
    from situate.placement.scene import Placer, Unplaceable
    from situate.store.validation import read_fitting

    test = read_fitting(home / "context.json", AbstractTest, project.specification)
    ticks = (goal.tick for goal in list_goals(project.specification) if goal.name in test.goals)
    triggered = dict.fromkeys(tick.requirement for tick in ticks if isinstance(tick, Triggers))
    names = tuple(name for name in triggered if requirement in (None, name))
    if files := sorted(home.glob("scene*.json")):
        return read_scene(project, files[0]), names
    try:
        return next(Placer(project.specification, test).samples(0, 1)), names
    except Unplaceable as error:
        raise InputError.at(home, str(error), "if the model has changed, run 'situate generate' again") from None


def _save(project: Project, kept: Kept) -> Kept:
    """The files are the user's from now on, so none is ever overwritten."""
    if kept.test.id in project.kept:
        old, file = project.kept[kept.test.id]
        if old.scene.objects != kept.scene.objects:
            raise InputError.at(file, "the test is kept already, in another scene", "delete this file to keep it anew")
        return old
    file = project.folder / KEPT_FOLDER / f"{kept.test.id}.json"
    try:
        file.parent.mkdir(exist_ok=True)
        with file.open("xb") as sink:
            sink.write(as_json(kept))
    except OSError as error:
        raise InputError.at(file, f"cannot write the file: {error.strerror}") from error
    return kept
