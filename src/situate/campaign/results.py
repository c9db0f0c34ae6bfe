"""Gathers an output folder's results, and finds all that keeps its runs from standing for the present system."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign import watch
from situate.campaign.fingerprint import Fingerprint
from situate.campaign.judging import UNREAD, TraceJudge, added_scene, open_judged
from situate.campaign.provenance import systems_of
from situate.campaign.summing import results_of
from situate.campaign.systems import config_of
from situate.campaign.verdicts import StoredVerdicts
from situate.campaign.workspace import Workspace
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.store.folder import OutputFolder
from situate.store.further import SystemTally
from situate.store.layout import RESULTS, RunId
from situate.store.results import Results, has_failed
from situate.store.runs import Receipt, SystemPlan

_NEVER_STARTED = "the last campaign ended before its first run"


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
        if trace.path not in new and (trace.error or "").startswith(UNREAD):
            # It has no verdicts to lose, so to delete a damaged file is enough to be rid of it.
            if (folder.path / trace.path).exists():
                listed.append(_from_same_source(_judged_again(project, folder, trace), trace))
        elif trace.path not in new:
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
        if (trace.error or "").startswith(UNREAD):
            return trace
        reason = f"the model or the trace has changed, and it cannot be judged again: {error.diagnostics[0].message}"
        return TraceResult(path=trace.path, scene=trace.scene, error=f"{reason} (delete {RESULTS} to forget it)")
