"""Joins the readers to the oracle: from the paths of traces to their results."""

import glob
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import Diagnostic, InputError
from situate.base.progress import Progress
from situate.coverage.measure import measure_trace
from situate.model.scene import Scene
from situate.model.trace import Appeared, Record, RecordError
from situate.model.verdict import Failure, TraceResult
from situate.project.loader import Project
from situate.recordings.reader import open_recording
from situate.recordings.recording import Recording, is_stream, name_of
from situate.recordings.settings import RecordingSettings
from situate.recordings.with_scene import WithScene
from situate.store.folder import read_json

OnFailure = Callable[[str, str, Failure], None]
"""Takes the trace's path, the requirement's name and the failure."""


def judge_traces(
    project: Project,
    paths: Sequence[Path],
    *,
    scene: Path | None = None,
    on_failure: OnFailure | None = None,
    progress: Progress | None = None,
) -> list[TraceResult]:
    """One trace after the other, each in one pass. Writes nothing."""
    results = []
    for path in paths:
        recording, name = open_trace(project, path, scene), name_of(path)
        try:
            result = _judged(project, recording.records(), on_failure and partial(on_failure, name))
        except RecordError as error:
            raise InputError.at(recording.place(error.index), error.message, error.hint) from error
        result = replace(result, error=result.error or _lapse(project, result))
        warnings = (*map(_worded, recording.warnings), *result.warnings)
        used = str(scene.resolve()) if scene else result.scene
        results.append(replace(result, path=name, sha256=recording.digest(), scene=used, warnings=warnings))
        if progress:
            progress("evaluate", len(results), len(paths))
    return results


def _lapse(project: Project, result: TraceResult) -> str | None:
    """A kept test that triggers nothing would pass for ever. Its further samples are like any other test's."""
    if result.test is None or result.test not in project.kept or result.scene not in ("scene.json", "scene-1.json"):
        return None
    triggered = {name for name, one in result.requirements.items() if one.verdict != "untriggered"}
    kept, file = project.kept[result.test]
    idle = " and ".join(name for name in kept.requirements if name not in triggered)
    return f"the test no longer triggers {idle}, for which {file.parent.name}/{file.name} keeps it" if idle else None


def _judged(
    project: Project, records: Iterable[Record], on_failure: Callable[[str, Failure], None] | None
) -> TraceResult:
    if not project.system:
        return measure_trace(project.specification, records, on_failure=on_failure)
    from situate.protocol.conformance import Conformance

    conformance = Conformance(project.system, on_failure)
    return conformance.added_to(measure_trace(project.specification, conformance.watch(records), on_failure=on_failure))


def open_trace(project: Project, path: Path, scene: Path | None = None) -> Recording:
    """The trace as it is judged: through the project's mapping, and with the scene's fixed objects."""
    opened = partial(open_recording, path, project.specification, _settings(project))
    if scene is None:
        return opened()
    fixed = read_json(scene, Scene)
    recorded = {record.id for record in (() if is_stream(path) else opened().records()) if isinstance(record, Appeared)}
    return WithScene(opened(), project.specification, fixed, scene, recorded)


def _settings(project: Project) -> RecordingSettings:
    """With the patterns of `definitions` turned into files."""
    files = []
    for pattern in project.settings.recording.definitions:
        if not (found := sorted(glob.glob(pattern, root_dir=project.folder, recursive=True))):
            raise InputError.at(project.settings_file, f"recording.definitions: no file matches '{pattern}'")
        files += [str(project.folder / file) for file in found]
    return replace(project.settings.recording, definitions=files)


def _worded(found: Diagnostic) -> str:
    return f"line {found.place.line}: " * bool(found.place.line) + found.message + f" ({found.hint})" * bool(found.hint)
