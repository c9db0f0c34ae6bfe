"""Verifies a bundle: its hashes, then each trace's verdicts, and then all that the results make of those.

Nothing that the bundle says of a verdict is used, and none of it is run: it is read by the readers of `evaluate` alone.
The manifest may have been rewritten along with a file, so the results must also follow from the files, and each file
must be one that they rest on.

Another version of situate may word a failure, count goals or draw the report in another way, and nothing tells that
from a forgery. So in its bundles such a difference is *unconfirmed*, and only one in the verdicts is a problem. A
forger who claims another version thus gains no status 0, and the results that are returned are those worked out here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.base.references import moved_into
from situate.campaign.judging import TraceJudge
from situate.campaign.proofs import RefutedProof
from situate.campaign.results import summed_up
from situate.campaign.verdicts import as_listed
from situate.campaign.workspace import Workspace
from situate.evidence.archive import OUT, Manifest, unpack
from situate.evidence.build import build_digest
from situate.evidence.contents import catalog_of, folder_files, model_files, trace_and_scene, trace_files, waivers_of
from situate.evidence.differences import one_of_each_key, wrong_details, wrong_verdicts
from situate.evidence.goals import checked_goals
from situate.evidence.page import own_page, wrong_part
from situate.evidence.verification import Verification
from situate.model.verdict import TraceResult
from situate.recordings.recording import digest_of
from situate.report.wording import counted
from situate.store import layout
from situate.store.documents import as_json
from situate.store.files import replacing_own
from situate.store.results import Results

_STATED = ("product", "date", "project", "systems", "stopped", "outdated", "retired", "further")
"""Of the results: what only the machine that made them could know."""
_MOST_LINES = 100
_OWN_PAGE = b"<!-- situate verify has drawn this page -->\n"


@dataclass(frozen=True)
class _Findings:
    problems: Sequence[str] = ()
    unconfirmed: Sequence[str] = ()
    results: Results | None = None  # only if there is no problem


def verify(path: Path, progress: Progress | None = None, report: Path | None = None) -> Verification:
    """Raises InputError for a file that is no bundle, or is not safe to unpack."""
    with TemporaryDirectory(prefix="situate-") as scratch:
        root = Path(scratch).resolve()
        manifest, names = unpack(path, root)
        found, page = _Findings(list(_wrong_hashes(root, manifest, names))), None
        if not found.problems:
            try:
                with moved_into(root, manifest.places):
                    workspace = Workspace(root / manifest.project, root / OUT, progress=progress)
                    found = _judged_again(workspace, root, manifest)
                    if report and found.results:
                        page = own_page(workspace.project, workspace.folder, found.results, manifest.falsified)
            except InputError as error:
                problems = [str(diagnostic).partition("\n")[0] for diagnostic in error.diagnostics]
                problems[0] += f" ({error.diagnostics[0].hint})" if error.diagnostics[0].hint else ""
                found = _Findings(problems)
            except RefutedProof as error:
                found = _Findings([str(error)])
    if report and page:
        with replacing_own(report, _is_own_page) as partial:
            partial.write_bytes(page.encode(errors="replace") + _OWN_PAGE)
    return Verification(
        sha256=digest_of(path),
        files=len(names),
        problems=_told(found.problems, root),
        results=found.results,
        unconfirmed=_told(found.unconfirmed, root),
        unchecked=tuple(_unchecked(found.results, manifest)) if found.results else (),
    )


def _is_own_page(path: Path) -> bool:
    return path.is_file() and path.read_bytes().endswith(_OWN_PAGE)


def _told(lines: Sequence[str], root: Path) -> tuple[str, ...]:
    told = [line.replace(f"{root}/", "") for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        told.append(f"… and {len(lines) - _MOST_LINES} more")
    return tuple(told)


def _unchecked(results: Results, manifest: Manifest) -> Iterator[str]:
    for name, count in manifest.falsified.items():
        yield f"that a search has found {counted(count, 'failure')} of {name}, whose traces are not in the bundle"
    yield "where the traces come from: the system, its hash and parameters, the dates and the labels"
    yield "that no test or recording was left out, and that the system has not changed since its runs"
    if results.further:
        yield "the count of fresh tests, of which only those that were kept are in the bundle"
    if results.coverage.tests:
        yield "the goals that each test ticks ahead of its run"
    if results.coverage.infeasible:
        yield "the reasons that are given for infeasible goals; that they are infeasible has been proved again"
    yield f"in {layout.PAGE}: the replays, the times to spare and the commands"


def _wrong_hashes(root: Path, manifest: Manifest, names: list[str]) -> Iterator[str]:
    for name in sorted(manifest.files.keys() - names):
        yield f"{name} is missing"
    for name in names:
        if name not in manifest.files:
            yield f"{name} has been added"
        elif digest_of(root / name) != manifest.files[name]:
            yield f"{name} has been changed"


def _judged_again(workspace: Workspace, root: Path, manifest: Manifest) -> _Findings:
    stated = workspace.folder.read_results()
    if problems := list(_wrong_files(workspace, root, manifest, stated)):
        return _Findings(problems)

    judge, traces = TraceJudge.of(workspace.project), []
    for trace in stated.traces:
        traces.append(_verdicts(workspace, judge, trace))
        workspace.progress("evaluate", len(traces), len(stated.traces))
    for said, judged in zip(stated.traces, traces, strict=True):
        if said.sha256 != judged.sha256:
            problems.append(f"{said.path} is not the trace that {layout.RESULTS} was made from")
    if problems:
        return _Findings(problems)

    results, is_own = _summed_up(workspace, stated, traces), manifest.build == build_digest()
    if problems := list(map(str, wrong_verdicts(stated, results))):
        if not is_own:
            problems.append(f"another version made the bundle ({stated.product}), and may have judged in another way")
        return _Findings(problems)

    details = list(one_of_each_key(wrong_details(stated, results)))
    wrong_goals, goals = checked_goals(workspace, results)
    doubts = [*_wrong_views(workspace, manifest, stated, are_right=not details), *wrong_goals, *details]
    if is_own and doubts:
        return _Findings([*wrong_goals, *details] or doubts)
    if wrong_goals:  # they must not count in the coverage that is returned
        (workspace.folder.path / layout.GOALS).write_bytes(as_json(goals))
        results = _summed_up(workspace, stated, traces)
    return _Findings(unconfirmed=doubts, results=results)


def _summed_up(workspace: Workspace, stated: Results, traces: Sequence[TraceResult]) -> Results:
    results = summed_up(workspace, workspace.folder.system(None), traces)
    return replace(results, **{key: getattr(stated, key) for key in _STATED})


def _wrong_views(workspace: Workspace, manifest: Manifest, stated: Results, *, are_right: bool) -> Iterator[str]:
    """The page and the JUnit file. Only results that `are_right` are sure to fit the model, and can be drawn."""
    if not are_right:
        yield f"{layout.PAGE} has not been compared, as the details in {layout.RESULTS} differ"
    elif part := wrong_part(workspace.project, workspace.folder, stated, manifest.falsified):
        yield f"{layout.PAGE} is not the page that is drawn from {layout.RESULTS}: it differs first in {part}"
    if waivers_of(workspace.folder, stated) is None:
        yield f"{layout.JUNIT} is not the file that is written from {layout.RESULTS}"


def _wrong_files(workspace: Workspace, root: Path, manifest: Manifest, stated: Results) -> Iterator[str]:
    project, folder = workspace.project, workspace.folder
    needed = {project.settings_file, *model_files(project), folder.page, folder.path / layout.JUNIT}
    needed.update(folder.path / name for name in folder_files(folder))
    for trace in stated.traces:
        needed.update(trace_files(folder, trace))
    may_be_there = {catalog_of(project), folder.path / layout.PLAN, folder.path / layout.FURTHER}
    packed = {root / name for name in manifest.files}
    for file in sorted(needed - packed):
        yield f"{file} is needed, and is not in the bundle"
    for file in sorted(packed - needed - may_be_there):
        yield f"{file} is in the bundle, but the results do not rest on it"
    if len({trace_and_scene(folder, trace)[0] for trace in stated.traces}) < len(stated.traces):
        yield f"{layout.RESULTS} counts a trace twice"
    if not stated.traces:
        yield f"{layout.RESULTS} has no trace"


def _verdicts(workspace: Workspace, judge: TraceJudge, stated: TraceResult) -> TraceResult:
    """As the results would list them. A run's warnings also have notes on how it went, which its trace lacks."""
    from situate.coverage.interactions import space_of
    from situate.coverage.pairs import pairs_of

    path, scene = trace_and_scene(workspace.folder, stated)
    run = layout.RunId.of_trace(stated.path)
    if run:
        found = as_listed(run, judge.judge_run(path.read_bytes()), None)
    else:
        found = judge.judge_file(path, scene)
        found = replace(found, path=stated.path, origin=stated.origin, label=stated.label)
        found = replace(found, scene=stated.scene) if scene else found
    if found.interactions != stated.interactions:  # another zlib may pack the same ones in other bytes
        space = space_of(workspace.project.specification)
        if space.bits(found.interactions) == space.bits(stated.interactions):
            found = replace(found, interactions=stated.interactions)
    pairs = pairs_of(workspace.project.specification)
    if found.pairs and pairs.union([found.pairs]) == pairs.union([stated.pairs]):
        found = replace(found, pairs=stated.pairs)
    if sorted(found.covered) == sorted(stated.covered):  # the file of many requirements does not keep their order
        found = replace(found, covered=stated.covered)
    return replace(found, warnings=stated.warnings) if set(found.warnings) <= set(stated.warnings) else found
