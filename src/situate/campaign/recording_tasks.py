"""Has workers judge recordings: local ones, or a cluster's, which need share no files with us.

A cluster's worker is first asked to read a recording where it lies. It does so if it sees all its files there with the
same sizes and times. The recordings that no worker saw are then sent, a limited number of bytes at a time. One that is
too large to send is judged here.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.executor import start_workers
from situate.campaign.judging import TraceJudge, kept_demands
from situate.campaign.sources import own_source
from situate.campaign.trial import JudgingSetup
from situate.campaign.unjudged import Outcome, Unjudged, outcome_of
from situate.campaign.worker import Judging, Task
from situate.campaign.workers import Workers
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.recordings.reader import files_of

SENT_AT_ONCE = 1_000_000_000
"""Bytes of recordings. The client and the scheduler each hold them in memory."""

_Stamp = tuple[int, int]
"""A file's size, and when it was last changed."""


def on_workers(
    project: Project,
    paths: Sequence[Path],
    sizes: Sequence[int],
    scene: Path | None,
    *,
    jobs: int | None,
    scheduler: str | None,
) -> Iterator[tuple[int, Outcome]]:
    """Each path's number with its outcome, as they finish."""
    judge = TraceJudge.of(project)
    numbers = sorted(range(len(paths)), key=lambda number: -sizes[number])  # so that no long one is left for the end
    left = dict.fromkeys(numbers)
    with start_workers(_setup(project, judge), jobs=jobs, scheduler=scheduler) as workers:
        if scheduler is None:
            finished = workers.perform((number, partial(_judge, paths[number], scene)) for number in numbers)
        else:
            finished = _on_cluster(
                workers, judge, {number: (paths[number], sizes[number]) for number in numbers}, scene
            )
        try:
            for number, outcome in finished:
                del left[number]
                yield number, outcome or Unjudged.at(paths[number], "its worker process died twice")
        except InputError as error:  # the workers are lost, but not what they have done
            lost = Unjudged(tuple(replace(one, hint="") for one in error.diagnostics))
            yield from ((number, lost) for number in left)


def _setup(project: Project, judge: TraceJudge) -> JudgingSetup:
    folder, definitions = project.folder, judge.recording.definitions
    files = [*definitions, *(project.system.marked.files if project.system else ())]
    return JudgingSetup(
        folder=_absolute(folder),
        specification=project.specification,
        recording=replace(judge.recording, definitions=[os.path.relpath(file, folder) for file in definitions]),
        kept=kept_demands(project),
        net=project.settings.protocol,
        model_files=tuple(map(_absolute, files)),
    )


def _judge(path: Path, scene: Path | None, worker: Judging) -> Outcome:
    return outcome_of(worker.judge, path, scene)


def _on_cluster(
    workers: Workers, judge: TraceJudge, recordings: dict[int, tuple[Path, int]], scene: Path | None
) -> Iterator[tuple[int, Outcome | None]]:
    """`recordings` has each one's path and size, by its number."""
    here: list[int] = []  # this process judges those, or finds what is wrong with them

    def tasks(numbers: Iterable[int], *, with_content: bool) -> Iterator[tuple[int, Task[Outcome | bool]]]:
        for number in numbers:
            try:
                yield number, _Parcel.of(recordings[number][0], scene, with_content=with_content)
            except (InputError, OSError):
                here.append(number)

    unseen = []
    for number, outcome in workers.perform(tasks(recordings, with_content=False)):
        if not isinstance(outcome, bool):
            yield number, outcome
        elif recordings[number][1] > SENT_AT_ONCE:
            here.append(number)
        else:
            unseen.append(number)
    for batch in _batches({number: recordings[number][1] for number in unseen}):
        for number, outcome in workers.perform(tasks(batch, with_content=True)):
            assert not isinstance(outcome, bool)
            yield number, outcome
    for number in here:
        yield number, outcome_of(judge, recordings[number][0], scene)


def _batches(sizes: dict[int, int]) -> Iterator[list[int]]:
    batch: list[int] = []
    total = 0
    for number, size in sizes.items():
        if total + size > SENT_AT_ONCE:
            yield batch
            batch, total = [], 0
        batch.append(number)
        total += size
    yield batch


@dataclass(frozen=True)
class _Parcel:
    """A task for a cluster's worker. It gives False if the worker does not see the files that it was not sent."""

    path: Path  # this and the scene are as the user gave them
    scene: Path | None
    place: Path  # the absolute path
    scene_place: Path | None
    scene_content: bytes
    source: str  # a digest of situate's code
    stamps: dict[Path, _Stamp] = field(default_factory=dict)  # of the recording's files, if they are not sent
    contents: dict[Path, bytes] = field(default_factory=dict)  # or else

    @classmethod
    def of(cls, path: Path, scene: Path | None, *, with_content: bool) -> "_Parcel":
        place = _absolute(path)
        files = files_of(place)
        stamps = {} if with_content else {file: _stamp(file) for file in files}
        contents = {file: file.read_bytes() for file in files} if with_content else {}
        scene_content = scene.read_bytes() if scene else b""
        return cls(path, scene, place, scene and scene.resolve(), scene_content, own_source(), stamps, contents)

    def __call__(self, worker: Judging) -> Outcome | bool:
        if own_source() != self.source:  # its verdicts might be others
            raise InputError.at("", "a worker of the cluster has another version of situate; install the same there")
        if not self._is_seen():
            return False
        with TemporaryDirectory(prefix="situate-") as home:
            place = Path(home, "recording", self.place.name) if self.contents else self.place
            for file, content in self.contents.items():
                copy = place.parent / file.relative_to(self.place.parent)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
            scene = self.scene and Path(home, self.scene.name)
            if scene:
                scene.write_bytes(self.scene_content)
            return self._renamed(outcome_of(worker.judge, place, scene), place, scene)

    def _is_seen(self) -> bool:
        with suppress(OSError):
            return all(_stamp(file) == stamp for file, stamp in self.stamps.items())
        return False

    def _renamed(self, outcome: Outcome, place: Path, scene: Path | None) -> Outcome:
        """With the user's names for the files, in place of this worker's."""

        def renamed(text: str) -> str:
            if scene and str(scene) in text:
                return text.replace(str(scene), str(self.scene))
            if str(place) in text:
                return text.replace(str(place), str(self.path))
            return text.replace(str(place.parent), str(self.path.parent))  # another piece of the bag

        if isinstance(outcome, TraceResult):
            named = str(self.scene_place) if scene else outcome.scene
            return replace(outcome, path=str(self.path), scene=named)
        places = [replace(one.place, file=renamed(one.place.file)) for one in outcome.diagnostics]
        return Unjudged(tuple(replace(one, place=at) for one, at in zip(outcome.diagnostics, places, strict=True)))


def _stamp(file: Path) -> _Stamp:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


def _absolute(path: str | Path) -> Path:
    """The last part stays, also if it is a link: a file's ending chooses its reader."""
    path = Path(path)
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name
