"""`situate report`: brings an output folder's results up to date, and writes them for people and for CI."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from situate.base.diagnostic import InputError, suggest
from situate.base.progress import Progress
from situate.model.context import AbstractTest
from situate.model.trace import Record
from situate.model.verdict import TraceResult
from situate.project.loader import PathLike, Project, open_project
from situate.store.folder import OutputFolder, as_json, digest, read_json
from situate.store.results import JUNIT_FILE, PAGE_FILE, RESULTS_FILE, Results, standing_of

T = TypeVar("T")

_RUN = re.compile(r"runs/[^/]+/[^/]+/[^/]+/trace\.jsonl")


def write_report(
    project: PathLike | Project,
    *,
    out: PathLike = "out",
    sut: str | None = None,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Writes `results.json`, `junit.xml` and `report.html` for the runs and recordings in an output folder.

    The runs are those of one system under test: by default, the one that was run last.
    """
    project, folder = open_project(project), OutputFolder(Path(out))
    if not (folder.path / "tests").is_dir() and not (folder.path / RESULTS_FILE).is_file():
        raise InputError.at(folder.path, "there are no tests or results here", "make some with 'situate run'")
    results = current_results(project, folder, sut, progress)
    publish(project, folder, results, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
    return results


def results_of(project: Project, traces: Iterable[TraceResult], folder: OutputFolder | None = None) -> Results:
    """The verdicts summed up, with the coverage of these traces and of the folder's tests."""
    from situate.campaign.proofs import check_proof, trusted_outcomes
    from situate.campaign.recount import recounted
    from situate.campaign.unmoved import unmoved_requirements
    from situate.coverage.goal import GOALS_FILE, Goal, GoalsFile
    from situate.coverage.summary import summarise
    from situate.store.flaky import flaky_tests

    traces, specification = tuple(traces), project.specification
    goals = read_json(folder.path / GOALS_FILE, GoalsFile) if folder and (folder.path / GOALS_FILE).is_file() else None
    outcomes = trusted_outcomes(project, goals)
    tests = read_tests(folder) if folder else ()
    headings = {name: (one.title, one.tags) for name, one in specification.requirements.items()}
    if project.system:
        from situate.protocol.conformance import CHECKS

        headings |= {name: (title, ()) for name, title in CHECKS.items()}
    coverage = summarise(
        specification,
        tests=tests if project.system else recounted(project, tests, goals),
        outcomes=outcomes,
        traces=traces,
        more=[Goal(one.name, one.metric, one.kind) for one in outcomes if project.system],
        on_doubt=partial(check_proof, project, folder.path if folder else Path()),
    )
    standings = {name: standing_of(name, *heading, traces) for name, heading in headings.items()}
    unmoved = unmoved_requirements(specification, (trace.motion for trace in traces))
    return Results(
        model=project.digest,
        seed=goals.seed if goals else None,
        sut=next((trace.sut for trace in traces if trace.sut), None),
        simulator=next((trace.simulator for trace in traces if trace.simulator), None),
        unmoved=tuple(name for name in unmoved if not standings[name].violated),
        requirements=standings,
        criteria=coverage.criteria,
        coverage=coverage,
        flaky=flaky_tests(traces),
        traces=traces,
    )


def read_tests(folder: OutputFolder) -> Iterable[AbstractTest]:
    """A net's sequence reads as a test with its id, reason and goals, and no objects."""
    names = chain(folder.names("tests/*/context.json"), folder.names("tests/*/sequence.json"))
    return (read_json(folder.path / name, AbstractTest) for name in names)


def current_results(
    project: Project, folder: OutputFolder, sut: str | None = None, progress: Progress | None = None
) -> Results:
    """The folder's results. What `results.json` lacks, or judged by another model or trace, is judged now."""
    runs = judge_runs(project, folder, runs_of(folder, sut), progress)
    return _earlier_results(project, folder, [*runs, *judge_recordings(project, folder)])


def _earlier_results(project: Project, folder: OutputFolder, traces: Iterable[TraceResult]) -> Results:
    """For traces among which are the runs of an earlier command."""
    from situate.campaign.scenes import ready_to_run

    results = results_of(project, traces, folder)
    if ran := {(trace.test, trace.scene) for trace in results.traces if _RUN.fullmatch(trace.path)}:
        unrun = {test for test, scene in ready_to_run(folder) if not {(test, scene), (test, None)} & ran}
        results = replace(results, unrun=tuple(sorted(unrun)))
    if project.system:  # a net's tests have no seed, but its runs had
        stored = _stored(folder)
        return replace(results, seed=stored.seed if stored.sut == results.sut else results.seed)
    return replace(results, outdated=results.sut is not None and _is_outdated(project, folder, results.sut))


def _is_outdated(project: Project, folder: OutputFolder, sut: str) -> bool:
    """Only the receipts of our own runs can tell."""
    from situate.campaign.cache import RECEIPT_FILE, Cache
    from situate.commands.simulate import config_of

    runs = folder.path / "runs" / sut
    try:
        return any(runs.glob(f"*/*/{RECEIPT_FILE}")) and Cache(config_of(project, sut, is_remote=True)).is_edited(runs)
    except InputError:  # it could be run then, and cannot now
        return True


def add_traces(
    project: Project,
    out: Path,
    traces: Sequence[TraceResult],
    *,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
) -> Results:
    """Adds traces to what the folder's results hold, and writes them."""
    folder = OutputFolder(out)
    own = dict.fromkeys(runs_of(folder, None))
    added = {(name := _name_in(folder, trace, own)): replace(trace, path=name) for trace in traces}
    runs = [name for name in own if name not in added]
    kept = [*judge_runs(project, folder, runs), *judge_recordings(project, folder, without=added)]
    results = _earlier_results(project, folder, [*kept, *added.values()])
    publish(project, folder, results, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
    return results


def judge_runs(
    project: Project, folder: OutputFolder, runs: Sequence[str], progress: Progress | None = None
) -> list[TraceResult]:
    """The verdicts on these runs: from `results.json` where neither model nor trace has changed, and else anew."""
    from situate.campaign.judging import judge_traces

    stored = _stored(folder)
    known = {trace.path: trace for trace in stored.traces} if _is_current(project, stored) else {}
    stale = [
        name for name in runs if name not in known or known[name].sha256 != digest((folder.path / name).read_bytes())
    ]
    judged = judge_traces(project, [folder.path / name for name in stale], progress=progress)
    known.update({name: replace(trace, path=name) for name, trace in zip(stale, judged, strict=True)})
    return [known[name] for name in runs]


def judge_recordings(project: Project, folder: OutputFolder, without: Container[str] = ()) -> list[TraceResult]:
    """The verdicts on the traces that `evaluate` has added to the folder."""
    stored = _stored(folder)
    traces = [trace for trace in stored.traces if not _RUN.fullmatch(trace.path) and trace.path not in without]
    is_current = _is_current(project, stored)
    return [
        trace if is_current and not _has_changed(project, folder, trace) else _again(project, folder, trace)
        for trace in traces
    ]


def _has_changed(project: Project, folder: OutputFolder, trace: TraceResult) -> bool:
    """A recording that is gone has not: its verdicts stand, with its hash."""
    from situate.campaign.judging import open_trace

    path = folder.path / trace.path
    try:
        return (path.is_file() or path.is_dir()) and open_trace(project, path).digest() != trace.sha256
    except (InputError, OSError):
        return True


def _stored(folder: OutputFolder) -> Results:
    return read_json(folder.path / RESULTS_FILE, Results) if folder.is_ours(RESULTS_FILE) else Results()


def _is_current(project: Project, stored: Results) -> bool:
    return (stored.model, stored.product) == (project.digest, Results().product)


def publish(
    project: Project,
    folder: OutputFolder,
    results: Results,
    *,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
) -> None:
    from situate.report.junit import junit

    folder.write(RESULTS_FILE, as_json(results))
    folder.write(JUNIT_FILE, junit(results, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested))
    write_page(project, folder, results)


def write_page(project: Project, folder: OutputFolder, results: Results) -> None:
    """`report.html`, with what the searches have left in the folder."""
    from situate.commands.falsify import RESULT_FILE, Falsified
    from situate.report.html import Sources, report_page
    from situate.search.explanation import EXPLANATIONS, Explanation
    from situate.search.shrunk import SHRUNK_FILE, SHRUNK_FOLDER, Shrinkage
    from situate.search.table import HISTORY_FILE, SearchHistory

    shrinkages = _readable(folder, Shrinkage, f"{SHRUNK_FOLDER}/{SHRUNK_FILE}")
    searches = _readable(folder, Falsified, f"search/falsify/{RESULT_FILE}")
    current = (one for one in searches if one.model == project.digest and results.sut in (None, one.sut))
    sources = Sources(
        str(project.folder),
        str(folder.path),
        read_tests(folder),
        partial(records_of, project, folder),
        shrunk=[case for one in shrinkages if one.model == project.digest for case in one.cases],
        histories=list(_readable(folder, SearchHistory, f"search/*/{HISTORY_FILE}")),
        explanations=list(_readable(folder, Explanation, f"{EXPLANATIONS}/*.json", f"search/*/{EXPLANATIONS}/*.json")),
        falsified=Counter(name for one in current for failure in one.failures for name in failure.violated),
    )
    folder.write(PAGE_FILE, report_page(project.specification, results, sources).encode(errors="surrogateescape"))


def _readable(folder: OutputFolder, kind: type[T], *patterns: str) -> Iterator[T]:
    """What other commands left in the folder. A damaged file of theirs must not keep the verdicts from the user."""
    for name in (name for pattern in patterns for name in folder.names(pattern)):
        with suppress(InputError):
            yield read_json(folder.path / name, kind)


def records_of(project: Project, folder: OutputFolder, trace: TraceResult) -> Iterator[Record]:
    """A judged trace once more; nothing, if it is gone."""
    from situate.campaign.judging import open_trace

    with suppress(InputError):
        yield from open_trace(project, folder.path / trace.path, _added_scene(trace)).records()


def _added_scene(trace: TraceResult) -> Path | None:
    """The file of `evaluate --scene`. A run's own scene goes by its bare name."""
    return Path(trace.scene) if trace.scene and Path(trace.scene).is_absolute() else None


def _again(project: Project, folder: OutputFolder, trace: TraceResult) -> TraceResult:
    """A recording, after it or the model has changed. If it cannot be read, its old verdicts must not stand."""
    from situate.campaign.judging import judge_traces

    try:
        return replace(judge_traces(project, [folder.path / trace.path], scene=_added_scene(trace))[0], path=trace.path)
    except InputError as error:
        reason = f"the model or the trace has changed, and it cannot be judged again: {error.diagnostics[0].message}"
        return TraceResult(path=trace.path, scene=trace.scene, error=f"{reason} (delete {RESULTS_FILE} to forget it)")


def runs_of(folder: OutputFolder, sut: str | None) -> list[str]:
    """The traces of one system under test, for the tests that the folder still has."""
    tests = set(folder.tests())
    names = [name for name in folder.names("runs/*/*/*/trace.jsonl") if name.split("/")[2] in tests]
    suts = {name.split("/")[1] for name in names}
    if sut is not None and sut not in suts:
        raise InputError.at(folder.path, f"there are no runs of '{sut}' here", suggest(sut, suts))
    if sut is None and len(suts) > 1:
        last = max([*names, *folder.names(RESULTS_FILE)], key=lambda name: (folder.path / name).stat().st_mtime_ns)
        sut = read_json(folder.path / last, Results).sut if last == RESULTS_FILE else last.split("/")[1]
    return [name for name in names if sut in (None, name.split("/")[1])]


def _name_in(folder: OutputFolder, trace: TraceResult, runs: Container[str]) -> str:
    """Relative for a file in the folder, which can then be moved; by its content for a stream; and else absolute.

    A file that only lies where a run would is absolute too, or the next report would drop it as an old test's run.
    """
    file, root = Path(trace.path).resolve(), folder.path.resolve()
    if not (file.is_file() or file.is_dir()):
        return f"<stream {trace.sha256[:12]}>"
    name = file.relative_to(root).as_posix() if file.is_relative_to(root) else str(file)
    return name if name in runs or not _RUN.fullmatch(name) else str(file)
