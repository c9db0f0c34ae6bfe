"""Verifies a bundle: its hashes, then each trace's verdicts, and then all that the results make of those.

Nothing that the bundle says of a verdict is used, and none of it is run: it is read by the readers of `evaluate` alone.
The manifest may have been rewritten along with a file, so the results must also follow from the files, and each file
must be one that they rest on.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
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
from situate.evidence.contents import catalog_of, folder_files, model_files, trace_and_scene, trace_files, waivers_of
from situate.evidence.goals import wrong_goals
from situate.evidence.page import wrong_part
from situate.evidence.verification import Verification
from situate.model.verdict import TraceResult
from situate.recordings.recording import digest_of
from situate.report.wording import counted
from situate.store import layout
from situate.store.results import Results

_STATED = ("product", "date", "project", "systems", "stopped", "outdated", "retired", "further")
"""Of the results: what only the machine that made them could know."""
_MOST_PROBLEMS = 100


def verify(path: Path, progress: Progress | None = None) -> Verification:
    """Raises InputError for a file that is no bundle, or is not safe to unpack."""
    with TemporaryDirectory(prefix="situate-") as scratch:
        root = Path(scratch).resolve()
        manifest, names = unpack(path, root)
        problems, results = list(_wrong_hashes(root, manifest, names)), None
        if not problems:
            try:
                with moved_into(root, manifest.places):
                    problems, results = _judged_again(root, manifest, progress)
            except InputError as error:
                problems = [str(diagnostic).partition("\n")[0] for diagnostic in error.diagnostics]
                problems[0] += f" ({error.diagnostics[0].hint})" if error.diagnostics[0].hint else ""
            except RefutedProof as error:
                problems = [str(error)]
    told = tuple(problem.replace(f"{root}/", "") for problem in problems[:_MOST_PROBLEMS])
    verification = Verification(sha256=digest_of(path), files=len(names), problems=told)
    if told or results is None:
        return verification
    return replace(verification, results=results, unchecked=tuple(_unchecked(results, manifest)))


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
    yield f"in {layout.PAGE}: the replays, the times to spare, the shrunk cases, the searches and the commands"


def _wrong_hashes(root: Path, manifest: Manifest, names: list[str]) -> Iterator[str]:
    for name in sorted(manifest.files.keys() - names):
        yield f"{name} is missing"
    for name in names:
        if name not in manifest.files:
            yield f"{name} has been added"
        elif digest_of(root / name) != manifest.files[name]:
            yield f"{name} has been changed"


def _judged_again(root: Path, manifest: Manifest, progress: Progress | None) -> tuple[list[str], Results | None]:
    workspace = Workspace(root / manifest.project, root / OUT, progress=progress)
    folder, stated = workspace.folder, workspace.folder.read_results()
    problems = list(_wrong_files(workspace, root, manifest, stated))
    if problems:
        return problems, None

    judge, traces = TraceJudge.of(workspace.project), []
    for trace in stated.traces:
        traces.append(_verdicts(workspace, judge, trace))
        workspace.progress("evaluate", len(traces), len(stated.traces))
    results = summed_up(workspace, folder.system(None), traces)
    results = replace(results, **{key: getattr(stated, key) for key in _STATED})

    for said, found in zip(stated.traces, results.traces, strict=True):
        if said.sha256 != found.sha256:
            problems.append(f"{said.path} is not the trace that {layout.RESULTS} was made from")
        else:
            problems += _differences(said.path, _plain(said), _plain(found))
    if not problems:
        problems += _differences(
            layout.RESULTS, _plain(replace(stated, traces=())), _plain(replace(results, traces=()))
        )
    if not problems:
        problems += wrong_goals(workspace, results)
        if waivers_of(folder, stated) is None:
            problems.append(f"{layout.JUNIT} does not say what {layout.RESULTS} says")
        if part := wrong_part(workspace.project, folder, stated, manifest.falsified):
            problems.append(f"{layout.PAGE} does not show what {layout.RESULTS} says, in {part}")
    if problems and stated.product != Results().product:
        problems.insert(0, f"the bundle was made by {stated.product}, and this is {Results().product}: try that one")
    return problems, results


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


def _plain(value: object) -> object:
    """As JSON has it."""
    return msgspec.json.decode(msgspec.json.encode(value))


def _differences(subject: str, stated: object, found: object, key: str = "") -> Iterator[str]:
    """Numbers may differ in their last digits, as another machine rounds a sine in another way."""
    if isinstance(stated, dict) and isinstance(found, dict) and stated.keys() == found.keys():
        for name in stated:
            yield from _differences(subject, stated[name], found[name], f"{key}.{name}" if key else name)
    elif isinstance(stated, list) and isinstance(found, list) and len(stated) == len(found):
        for index, pair in enumerate(zip(stated, found, strict=True)):
            yield from _differences(subject, pair[0], pair[1], f"{key}[{index}]")
    elif stated != found:
        are_numbers = isinstance(stated, float) and isinstance(found, float)
        if not (are_numbers and math.isclose(stated, found, rel_tol=1e-9, abs_tol=1e-12)):  # type: ignore[arg-type]
            yield f"{subject}: {key} is said to be {_shown(stated)}, and turns out to be {_shown(found)}"


def _shown(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    return text if len(text) <= 100 else f"{text[:100]}…"
