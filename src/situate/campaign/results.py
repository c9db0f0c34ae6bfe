"""Sums up judged traces, and finds all that keeps an output folder's runs from standing for the present system."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.base.today import today
from situate.campaign import watch
from situate.campaign.fingerprint import Fingerprint
from situate.campaign.judging import TraceJudge, added_scene, open_judged
from situate.campaign.proofs import check_proof, trusted_outcomes
from situate.campaign.provenance import systems_of, with_source
from situate.campaign.systems import config_of
from situate.campaign.unmoved import unmoved_requirements
from situate.campaign.verdicts import StoredVerdicts
from situate.campaign.workspace import Workspace, pipeline_of
from situate.coverage.summary import summarise
from situate.model.verdict import Origin, TraceResult, Verdict
from situate.oracle.foregone import why_foregone
from situate.project.loader import Project
from situate.store.folder import OutputFolder
from situate.store.further import SystemTally
from situate.store.layout import RESULTS, RunId
from situate.store.results import Flaky, Results, Source, Standing, has_failed
from situate.store.runs import Receipt, SystemPlan

_NEVER_STARTED = "the last campaign ended before its first run"


def results_of(project: Project, traces: Iterable[TraceResult], folder: OutputFolder | None = None) -> Results:
    """The verdicts summed up, with the coverage of these traces and of the folder's tests."""
    pipeline, specification = pipeline_of(project), project.specification
    goals = folder.suite.goals() if folder else None
    outcomes = trusted_outcomes(pipeline, goals)
    traces = _named(map(with_source, traces), folder)
    coverage = summarise(
        specification,
        tests=pipeline.counted(folder.suite.read_all() if folder else (), goals),
        outcomes=outcomes,
        traces=traces,
        more=pipeline.own_goals(goals.goals if goals else ()),  # also untrusted ones: fewer goals are easier to cover
        on_doubt=partial(check_proof, pipeline, folder.path if folder else Path()),
    )
    standings = standings_of(project, pipeline.checks, traces)
    unmoved = unmoved_requirements(specification, (trace.motion for trace in traces))
    # What the results say of the system holds for the folder's own runs. Recordings may be of any.
    credited = [trace for trace in traces if RunId.of_trace(trace.path)] or traces
    return Results(
        date=today(),
        project=project.folder.resolve().name,
        model=project.digest,
        seed=goals.seed if goals else None,
        sut=_common(trace.sut for trace in credited),
        simulator=next((trace.simulator for trace in credited if trace.simulator), None),
        narrowed=goals.narrowed if goals else "",
        unmoved=tuple(name for name in unmoved if not standings[name].violated),
        requirements=standings,
        sources=_sources(project, standings, traces),
        criteria=coverage.criteria,
        coverage=coverage,
        flaky=flaky_tests(traces),
        traces=traces,
    )


def standings_of(project: Project, checks: Mapping[str, str], traces: Sequence[TraceResult]) -> dict[str, Standing]:
    """Of each requirement, and of each of the pipeline's `checks`."""
    headings = {name: (one.title, one.tags) for name, one in project.specification.requirements.items()}
    headings |= {name: (title, ()) for name, title in checks.items()}
    standings = {}
    for name, (title, tags) in headings.items():
        standings[name] = replace(standing_of(project, name, traces), title=title, tags=tags)
    return standings


def standing_of(project: Project, name: str, traces: Sequence[TraceResult]) -> Standing:
    """Without its title and tags."""
    judgements = [trace.requirements[name] for trace in traces if name in trace.requirements]
    counts = Counter(judgement.verdict for judgement in judgements)
    excusers = [judgement.excused_by for judgement in judgements if judgement.excused_by]
    why_untested = ""
    if counts["satisfied"] and _is_foregone(name, traces):
        counts["untriggered"] += counts.pop("satisfied")
        why_untested = why_foregone(project.specification, project.specification.requirements[name])
    elif excusers and not (counts["satisfied"] or counts["violated"]):
        why_untested = f"it was excused in {len(excusers)} of the traces, as {excusers[0]} was broken"
    worst_first: tuple[Verdict, ...] = ("violated", "inconclusive", "satisfied", "untriggered")
    return Standing(
        verdict=next((verdict for verdict in worst_first if counts[verdict]), "untriggered"),
        violated=counts["violated"],
        inconclusive=counts["inconclusive"],
        satisfied=counts["satisfied"],
        untriggered=counts["untriggered"],
        excused=len(excusers),
        why_untested=why_untested,
    )


def _sources(project: Project, names: Collection[str], traces: Sequence[TraceResult]) -> tuple[Source, ...]:
    """Simulations first. `names` are the requirements'."""
    groups: dict[tuple[Origin, str], list[TraceResult]] = defaultdict(list)
    for trace in sorted(traces, key=lambda trace: trace.origin == "field"):
        assert trace.origin is not None
        groups[trace.origin, trace.label].append(trace)
    sources = []
    for (origin, label), own in groups.items():
        duration = round(sum(trace.duration for trace in own), 6)
        standings = {name: standing_of(project, name, own) for name in names}
        sources.append(Source(origin=origin, label=label, traces=len(own), duration=duration, requirements=standings))
    return tuple(sources)


def _is_foregone(name: str, traces: Sequence[TraceResult]) -> bool:
    """Whether no controller could have failed the requirement in any run, and no recording has a word on it."""
    for trace in traces:
        judgement = trace.requirements.get(name)
        is_run = trace.simulator is not None or trace.test is not None
        if judgement and not judgement.foregone and (is_run or judgement.verdict != "untriggered"):
            return False
    return True


def flaky_tests(traces: Iterable[TraceResult]) -> tuple[Flaky, ...]:
    """Repeats of one scene in which a requirement is violated, or the run fails, only at times."""
    seen: dict[tuple[str, str | None, str | None, str], Counter[str]] = defaultdict(Counter)
    for trace in traces:
        if not (trace.test and trace.sut):
            continue
        seen[trace.test, trace.sut, trace.scene, ""]["failed" if trace.error else "finished"] += 1
        for name, judgement in trace.requirements.items():
            if not trace.error or judgement.verdict == "violated":
                seen[trace.test, trace.sut, trace.scene, name][judgement.verdict] += 1
    return tuple(
        Flaky(*key, dict(sorted(counts.items())))
        for key, counts in seen.items()
        if len(counts) > 1 and ("violated" in counts or "failed" in counts)
    )


def folder_results(
    workspace: Workspace,
    sut: str | None,
    *,
    fresh: Mapping[RunId, TraceResult] | None = None,
    added: Sequence[TraceResult] = (),
) -> Results:
    """All that the folder holds for one system under test, by default the last, and its recordings.

    `fresh` are the runs that this command has just made, and `added` are further recordings.
    """
    project, folder, fresh = workspace.project, workspace.folder, fresh or {}
    sut = folder.system(sut)
    ids = folder.runs_of(sut) if sut else []
    runs = _sort_runs(workspace, sut, ids, fresh) if sut else _SortedRuns()
    recordings = _recordings(project, folder, added, {id.trace for id in ids})
    tally = current_tally(workspace, sut) if sut else None
    return replace(
        summed_up(workspace, sut, [*runs.counted, *recordings]),
        systems=systems_of(folder, runs.counted),
        outdated=runs.is_outdated or (bool(ids) and _is_suite_outdated(workspace)),
        retired=tuple(runs.retired),
        further=tally and tally.further,
    )


def summed_up(workspace: Workspace, sut: str | None, traces: Sequence[TraceResult]) -> Results:
    """All that follows from the verdicts and from the folder's tests and plan, without a look at the system itself."""
    folder = workspace.folder
    results = results_of(workspace.project, traces, folder)
    # Where only recordings are judged, the tests are played elsewhere, and we cannot tell which have been.
    unrun = [*folder.unrun(sut), *_kept_since(workspace)] if sut or not results.recordings else []
    seed = folder.seed_of_runs(sut) if sut else None
    return replace(
        results,
        sut=sut or results.sut,
        seed=results.seed if seed is None else seed,
        unfinished=_NEVER_STARTED if sut and folder.is_campaign_pending(sut) else None,
        unrun=tuple(unrun),
        narrowed=f"{results.narrowed} {_fewer_repeats(workspace, sut)}".strip(),
    )


def current_tally(workspace: Workspace, sut: str) -> SystemTally | None:
    """Of the system's fresh tests, unless any of the project's files has changed since they ran."""
    tally = workspace.folder.further().systems.get(sut)
    if tally is None or not _StoredSystem(workspace.project, workspace.folder, sut).is_untouched(tally.receipt):
        return None
    return tally


@dataclass
class _SortedRuns:
    counted: list[TraceResult] = field(default_factory=list)  # the verdicts that go into the results
    retired: list[str] = field(default_factory=list)  # the paths of the failures that are only listed
    is_outdated: bool = False  # one of the suite's runs is


def _sort_runs(workspace: Workspace, sut: str, ids: Sequence[RunId], fresh: Mapping[RunId, TraceResult]) -> _SortedRuns:
    """The suite's runs all count. A retired one counts only if it has failed, and its fault is surely still there."""
    stored, runs = _StoredSystem(workspace.project, workspace.folder, sut), _SortedRuns()
    for done, id in enumerate(ids, 1):
        if workspace.folder.is_retired(id):
            failure = fresh.get(id) or stored.standing_failure(id)
            if failure and has_failed(failure):
                runs.counted.append(failure)
            elif stored.verdicts.has_failed(id):
                runs.retired.append(id.trace)
        elif id in fresh:
            runs.counted.append(fresh[id])
        else:
            runs.counted.append(stored.verdicts.of(id))
            runs.is_outdated = runs.is_outdated or stored.is_outdated(id)
        if not fresh:  # a campaign has shown its own progress
            workspace.progress("evaluate", done, len(ids))
    return runs


def _kept_since(workspace: Workspace) -> list[str]:
    """The ids of the tests that have been kept since the folder's suite was generated, and belong in it."""
    suite = workspace.folder.suite
    goals = suite.goals()
    return sorted(workspace.project.kept.keys() - suite.ids()) if goals and goals.has_kept else []


def _is_suite_outdated(workspace: Workspace) -> bool:
    """Whether a test has been written or edited, or the net changed, since the folder's suite was generated."""
    goals = workspace.folder.suite.goals()
    # While the model's files are the same, only an upgrade of situate could have changed a digest.
    if goals is None or not goals.origins or goals.model == workspace.project.digest:
        return False
    return not set(goals.origins).issuperset(workspace.pipeline.origins(goals.strategies))


def _fewer_repeats(workspace: Workspace, sut: str | None) -> str:
    """The option by which some test has run less often than the project's settings ask, if one has."""
    asked = workspace.project.settings.simulation.repeats
    if sut is None or asked == 1:
        return ""
    fewest = min(workspace.folder.planned_repeats(sut), default=asked)
    return f"--repeats {fewest}" if fewest < asked else ""


class _StoredSystem:
    """The stored runs of one system under test, held against that system as it is now."""

    def __init__(self, project: Project, folder: OutputFolder, sut: str) -> None:
        self._project, self._folder, self._sut = project, folder, sut
        self.verdicts = StoredVerdicts(project, folder)

    def is_outdated(self, id: RunId) -> bool:
        """Of a trace without a receipt nothing is known: someone else has put it there."""
        receipt = self._folder.runs.receipt(id)
        if receipt is None:
            return False
        if self._folder.runs.is_superseded(id, receipt) or self._folder.is_placed_anew(id, receipt):
            return True
        return self._fingerprint is None or self._fingerprint.is_outdated(receipt)

    def standing_failure(self, id: RunId) -> TraceResult | None:
        """A retired run counts for as long as nothing in the project changes: till then its fault is surely there."""
        receipt = self._folder.runs.receipt(id)
        if receipt and not receipt.superseded and self.is_untouched(receipt):
            with suppress(InputError):
                return self.verdicts.of(id)
        return None

    def is_untouched(self, receipt: Receipt) -> bool:
        return self._fingerprint is not None and self._fingerprint.is_untouched(receipt)

    @cached_property
    def _fingerprint(self) -> Fingerprint | None:
        """None if the system is plainly another: its table or files are gone, or a watched file has changed."""
        plan = self._folder.runs.plans().get(self._sut, SystemPlan())
        if any(watch.changed_files(self._project, plan.watched)):
            return None
        try:
            return Fingerprint(config_of(self._project, self._sut))
        except InputError:
            return None


def _recordings(
    project: Project, folder: OutputFolder, added: Sequence[TraceResult], runs: set[str]
) -> list[TraceResult]:
    """Those that the folder lists, judged anew where they or the model have changed, and then the `added` ones."""
    new = {}
    for trace in added:
        name = folder.name_of_recording(trace, runs)
        if name not in runs:
            new[name] = replace(trace, path=name)
    stored = folder.results()
    is_current = (stored.model, stored.product) == (project.digest, Results().product)
    listed = []
    for trace in stored.recordings:
        if trace.path not in new:
            stands = is_current and not _has_changed(project, folder, trace)
            listed.append(trace if stands else _from_same_source(_judged_again(project, folder, trace), trace))
        elif new[trace.path].sha256 == trace.sha256:
            new[trace.path] = _from_same_source(new[trace.path], trace)
    return [*listed, *new.values()]


def _from_same_source(judged: TraceResult, earlier: TraceResult) -> TraceResult:
    """What the user has said of a recording lasts until they say otherwise."""
    return replace(judged, origin=judged.origin or earlier.origin, label=judged.label or earlier.label)


def _has_changed(project: Project, folder: OutputFolder, trace: TraceResult) -> bool:
    """A recording that is gone has not: its verdicts stand, with its hash."""
    path = folder.path / trace.path
    if not (path.is_file() or path.is_dir()):
        return False
    try:
        return open_judged(project, folder.path, replace(trace, scene=None)).digest() != trace.sha256
    except (InputError, OSError):
        return True


def _judged_again(project: Project, folder: OutputFolder, trace: TraceResult) -> TraceResult:
    """If the recording cannot be read, its old verdicts must not stand."""
    try:
        return replace(TraceJudge.of(project).judge_file(folder.path / trace.path, added_scene(trace)), path=trace.path)
    except InputError as error:
        reason = f"the model or the trace has changed, and it cannot be judged again: {error.diagnostics[0].message}"
        return TraceResult(path=trace.path, scene=trace.scene, error=f"{reason} (delete {RESULTS} to forget it)")


def _named(traces: Iterable[TraceResult], folder: OutputFolder | None) -> tuple[TraceResult, ...]:
    """The folder's runs get the written names of their tests."""
    names: dict[str, tuple[str, ...]] = {}
    named = []
    for trace in traces:
        run = RunId.of_trace(trace.path)
        if folder and run:
            if run.test not in names:
                names[run.test] = folder.suite.names_of(run.test)
            trace = replace(trace, names=names[run.test])
        named.append(trace)
    return tuple(named)


def _common(values: Iterable[str | None]) -> str | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None
