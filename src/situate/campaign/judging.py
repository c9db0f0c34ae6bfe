"""Joins the readers to the oracle: from a trace to its verdicts."""

import glob
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

from msgspec.structs import replace

from situate.base.diagnostic import Diagnostic, InputError
from situate.base.references import referenced, referenced_pattern
from situate.campaign.trial import KeptDemand
from situate.model.scene import Scene
from situate.model.shortcut import Shortcut
from situate.model.specification import Specification
from situate.model.trace import Appeared, Record, RecordError
from situate.model.verdict import Failure, TraceResult
from situate.project.loader import Project
from situate.recordings.reader import open_recording
from situate.recordings.recording import Recording, is_stream, name_of
from situate.recordings.settings import RecordingSettings
from situate.recordings.with_driven import KEPT_LIMIT, MoreRobots, WithDriven
from situate.store.documents import digest, read_json
from situate.store.layout import is_first_file

if TYPE_CHECKING:
    from situate.protocol.system import System

OnFailure = Callable[[str, str, Failure], None]
"""Takes the trace's path, the requirement's name and the failure."""

UNREAD = "the recording cannot be judged"
"""Opens the error of one that has never had a verdict."""


@dataclass(frozen=True)
class TraceJudge:
    """All that decides a verdict. A worker has one, and so does a command that judges files."""

    specification: Specification
    recording: RecordingSettings
    system: "System | None"
    kept: Mapping[str, KeptDemand]
    with_demands: bool = False  # for a result that goes into a receipt, where the replay finds them

    @classmethod
    def of(cls, project: Project) -> "TraceJudge":
        return cls(project.specification, _recording_settings(project), project.system, kept_demands(project))

    def noting_demands(self) -> "TraceJudge":
        return TraceJudge(self.specification, self.recording, self.system, self.kept, with_demands=True)

    def open(self, path: Path, scene: Path | None = None, shortcut: Shortcut | None = None) -> Recording:
        """The trace as it is judged: through the project's mapping, in the site, and with the scene's fixed objects."""
        from situate.recordings.in_site import InSite

        site = self.specification.site
        if site and site.objects:
            return InSite(self._with_scene(path, scene), self.specification, site)
        if scene:
            return self._with_scene(path, scene)
        return open_recording(path, self.specification, self.recording, shortcut=shortcut)

    def _with_scene(self, path: Path, scene: Path | None) -> Recording:
        from situate.recordings.with_scene import WithScene

        opened = partial(open_recording, path, self.specification, self.recording)
        if scene is None:
            return opened()
        fixed = read_json(scene, Scene)
        site = self.specification.site
        recorded = {item.id for item in site.objects} if site else set()
        if not is_stream(path):
            recorded |= {record.id for record in opened().records() if isinstance(record, Appeared)}
        return WithScene(opened(), self.specification, fixed, scene, recorded)

    def judge_file(self, path: Path, scene: Path | None = None, on_failure: OnFailure | None = None) -> TraceResult:
        """Raises InputError for a trace that cannot be judged."""
        name, shortcut = name_of(path), Shortcut()
        opened = partial(self.open, path, scene, shortcut)
        recording = WithDriven(opened, self.specification, self.recording.driven, is_stream=is_stream(path))
        try:
            result = self._judge_driven(recording, partial(on_failure, name) if on_failure else None, shortcut)
        except RecordError as error:
            raise InputError.at(recording.place(error.index), error.message, error.hint) from error
        return replace(
            result,
            path=name,
            sha256=recording.digest(),
            scene=str(scene.resolve()) if scene else result.scene,
            error=result.error or self._lapse(result),
            warnings=(*map(_worded, recording.warnings), *result.warnings, *filter(None, [recording.doubt()])),
        )

    def judge_run(self, trace: bytes) -> TraceResult:
        """A trace that is not stored yet. It goes through the same reader, so `report` comes to the same verdicts."""
        with NamedTemporaryFile(prefix="situate-", suffix=".jsonl") as file:
            file.write(trace)
            file.flush()
            try:
                return replace(self.judge_file(Path(file.name)), path="")
            except InputError as error:
                reason = f"the trace cannot be judged: {_worded(error.diagnostics[0])}"
                return TraceResult(sha256=digest(trace), error=reason)

    def _judge_driven(
        self, recording: WithDriven, on_failure: Callable[[str, Failure], None] | None, shortcut: Shortcut
    ) -> TraceResult:
        """In one pass, unless the recording turns out to have several driven robots."""
        told: set[tuple[str, float, str]] = set()  # in the passes before this one
        telling: set[tuple[str, float, str]] = set()

        def tell(name: str, failure: Failure) -> None:
            key = name, failure.triggered, failure.reason
            if len(telling) < KEPT_LIMIT:
                telling.add(key)
            if on_failure and key not in told:
                on_failure(name, failure)

        if on_failure:
            recording.settle()
        while True:
            try:
                return self._judge_records(recording.records(), tell if on_failure else None, shortcut)
            except MoreRobots:
                told |= telling
                shortcut.wanted = None

    def _judge_records(
        self, records: Iterable[Record], on_failure: Callable[[str, Failure], None] | None, shortcut: Shortcut
    ) -> TraceResult:
        from situate.coverage.measure import measure_trace

        measure = partial(measure_trace, self.specification, on_failure=on_failure, with_demands=self.with_demands)
        if self.system is None:
            return measure(records, shortcut=shortcut)
        from situate.protocol.conformance import Conformance

        conformance = Conformance(self.system, on_failure)
        return conformance.added_to(measure(conformance.watch(records)))

    def _lapse(self, result: TraceResult) -> str | None:
        """A kept test that triggers nothing would pass for ever. Its further samples are like any other test's."""
        demand = self.kept.get(result.test or "")
        if demand is None or not is_first_file(result.scene):
            return None
        triggered = {name for name, one in result.requirements.items() if one.verdict != "untriggered"}
        idle = [name for name in demand.requirements if name not in triggered]
        # Once a net's run has failed one check, the others are not looked at.
        has_left_net = self.system is not None and any(one.failed for one in result.requirements.values())
        if not idle or has_left_net:
            return None
        return f"the test no longer triggers {' and '.join(idle)}, for which {demand.file} keeps it"


def judge_traces(
    project: Project, paths: Sequence[Path], *, scene: Path | None = None, on_failure: OnFailure | None = None
) -> list[TraceResult]:
    """One trace after the other, in this process. Writes nothing."""
    judge = TraceJudge.of(project)
    return [judge.judge_file(path, scene, on_failure) for path in paths]


def open_judged(project: Project, folder: Path, trace: TraceResult) -> Recording:
    """A judged trace once more. Its path counts from `folder`."""
    return TraceJudge.of(project).open(folder / trace.path, added_scene(trace))


def added_scene(trace: TraceResult) -> Path | None:
    """The file of `evaluate --scene`. A run's own scene goes by its bare name, and is in its trace already."""
    return Path(trace.scene) if trace.scene and Path(trace.scene).is_absolute() else None


def kept_demands(project: Project) -> dict[str, KeptDemand]:
    demands = {}
    for id, (kept, file) in project.kept.items():
        demands[id] = KeptDemand(kept.requirements, file.relative_to(project.folder).as_posix())
    return demands


def _recording_settings(project: Project) -> RecordingSettings:
    """With the patterns of `definitions` turned into files."""
    files = []
    for pattern in project.settings.recording.definitions:
        found = sorted(glob.glob(referenced_pattern(project.folder, pattern), root_dir=project.folder, recursive=True))
        if not found:
            raise InputError.at(project.settings_file, f"recording.definitions: no file matches '{pattern}'")
        files += [str(referenced(project.folder, file)) for file in found]
    return replace(project.settings.recording, definitions=files)


def _worded(found: Diagnostic) -> str:
    text = f"line {found.place.line}: {found.message}" if found.place.line else found.message
    return f"{text} ({found.hint})" if found.hint else text
