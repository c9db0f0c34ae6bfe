"""`situate shrink`: the fewest objects and events, and the roundest values, that still show each kind of failure."""

from collections.abc import Sequence
from pathlib import Path

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.commands.concretise import concretise_tests
from situate.commands.report import current_results, write_page
from situate.commands.searching import check_budget, check_requirement, tests_of
from situate.commands.selection import ids_by_name
from situate.commands.shrinking import kinds_of, shrink_kinds
from situate.commands.simulate import config_of, simulate_tests
from situate.project.loader import PathLike, Project, open_project
from situate.search.shrunk import Shrinkage
from situate.store.folder import OutputFolder


def shrink_failures(
    project: PathLike | Project,
    *,
    out: PathLike = "out",
    sut: str | None = None,
    tests: Sequence[str] = (),
    requirement: str | None = None,
    seed: int = 0,
    budget: int = 500,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Shrinkage:
    """Shrinks one failure of each kind among the runs in `out`, and writes `search/shrink/` there, and the report.

    The runs are those of `sut`: by default, the one that was run last. If they are missing, the tests are run first.
    `results.json` and `junit.xml` stay as `run` or `report` wrote them, with their waivers.
    """
    project, folder = open_project(project), OutputFolder(Path(out))
    if project.system:
        raise InputError.at(project.settings_file, "a net's tests have no scenes to shrink")
    check_requirement(project, requirement)
    check_budget(budget)
    if sut is None and any(folder.names("runs/*/*/*/trace.jsonl")):
        sut = current_results(project, folder, progress=progress).sut
    config = config_of(project, sut, is_remote=scheduler is not None)
    known, ran = ids_by_name(folder, tests), _tests_run(folder, config.sut_name)
    ids = {known.get(name, name) for name in tests} or ran
    if not (ids and ids <= ran):
        ids = {test.id for test in tests_of(project, out, tests, seed, progress)}
        if unplaced := sorted(id for id in ids if not any(folder.names(f"tests/{id}/scene*.json"))):
            concretise_tests(project, out=out, seed=seed, tests=unplaced, progress=progress)
        simulate_tests(
            project,
            out=out,
            sut=sut,
            jobs=jobs,
            tests=sorted(ids),
            resume=resume,
            scheduler=scheduler,
            progress=progress,
        )
    results = current_results(project, folder, config.sut_name, progress)
    traces = [trace for trace in results.traces if trace.test in ids]
    kinds = [kind for kind in kinds_of(traces) if requirement in (None, kind.requirement)]
    if results.outdated and not kinds:
        message = f"the runs show no failure, but sut.{config.sut_name} or its set-up has changed since"
        raise InputError.at(folder.path, message, "run the tests again with 'situate run'")
    errors = sum(trace.error is not None for trace in traces)
    result = shrink_kinds(
        project,
        folder,
        kinds,
        sut=sut,
        budget=budget,
        resume=resume,
        scheduler=scheduler,
        progress=progress,
        errors=errors,
    )
    write_page(project, folder, results)
    return result


def _tests_run(folder: OutputFolder, sut: str) -> set[str]:
    found = (name.split("/") for name in folder.names("runs/*/*/*/trace.jsonl"))
    return {parts[2] for parts in found if parts[1] == sut}.intersection(folder.tests())
