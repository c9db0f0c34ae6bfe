"""Judges many recordings, on the workers that run tests if that is worth starting them.

The results are those of judging one after the other, in the same order. A recording that cannot be judged has its
errors in place of a result, and costs no other its own.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from situate.base.cores import count_cores
from situate.base.diagnostic import InputError
from situate.campaign.judging import OnFailure, TraceJudge, judge_traces
from situate.campaign.unjudged import Outcome, outcome_of
from situate.project.loader import Project
from situate.recordings.reader import files_of
from situate.recordings.recording import is_stream

WORTH_WORKERS = 2_000_000
"""Bytes of recordings in all. Less is judged in about the time that a worker takes to start."""
_OPENING = 30_000  # bytes that take as long as to set up the monitors for one more recording
_PACKING = 8  # about how many times gzip shrinks a trace


def judge_recordings(
    project: Project,
    paths: Sequence[Path],
    *,
    scene: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_failure: OnFailure | None = None,
    on_progress: Callable[[int], None] = lambda done: None,
) -> list[Outcome]:
    """One for each path. A stream, and whatever `on_failure` listens to, is judged in this process.

    The error of a recording that is the only one is raised.
    """
    if len(paths) == 1 and scheduler is None:
        (result,) = judge_traces(project, paths, scene=scene, on_failure=on_failure)
        on_progress(1)
        return [result]
    sizes = [0 if is_stream(path) else _size_of(path) for path in paths]
    finished: Iterator[tuple[int, Outcome]]
    if on_failure or any(map(is_stream, paths)) or not (scheduler or _needs_workers(paths, sizes, jobs)):
        judge = TraceJudge.of(project)
        finished = enumerate(outcome_of(judge, path, scene, on_failure) for path in paths)
    else:
        from situate.campaign.recording_tasks import on_workers  # it loads all that runs tests

        finished = on_workers(project, paths, sizes, scene, jobs=jobs, scheduler=scheduler)
    outcomes: dict[int, Outcome] = {}
    for number, outcome in finished:
        outcomes[number] = outcome
        on_progress(len(outcomes))
    return [outcomes[number] for number in range(len(paths))]


def _size_of(path: Path) -> int:
    """In bytes; 0 for a recording that will turn out to be unreadable."""
    with suppress(InputError, OSError):
        return sum(map(os.path.getsize, files_of(path)))
    return 0


def _needs_workers(paths: Sequence[Path], sizes: Sequence[int], jobs: int | None) -> bool:
    if (jobs or count_cores()) == 1:
        return False
    unpacked = (size * _PACKING if path.suffix == ".gz" else size for path, size in zip(paths, sizes, strict=True))
    return jobs is not None or sum(unpacked) + _OPENING * len(paths) >= WORTH_WORKERS
