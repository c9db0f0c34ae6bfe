"""Runs the scenes of an output folder, and files their traces there."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from situate.base.progress import Progress
from situate.campaign.cache import LOG_FILE, RECEIPT_FILE, TRACE_FILE, Cache
from situate.campaign.scenes import read_job, scene_names
from situate.campaign.sources import is_known
from situate.campaign.workers import Workers
from situate.simulate.job import Job, RunConfig
from situate.store.folder import OutputFolder, as_json
from situate.store.results import JUNIT_FILE, PAGE_FILE

STAGE = "simulate"


class Run(Struct, frozen=True, kw_only=True):
    test: str
    path: str  # of its trace, in the output folder
    error: str | None = None
    reused: bool = False
    notes: tuple[str, ...] = ()


class Campaign(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    sut: str
    runs: tuple[Run, ...]


class _Slot(NamedTuple):
    test: str
    scene: str
    repeat: int
    folder: str


def run_campaign(
    config: RunConfig,
    folder: OutputFolder,
    workers: Workers,
    tests: Sequence[str],
    resume: bool,
    progress: Progress | None,
) -> Campaign:
    """With no `tests`, all. Only a few scenes and traces are in memory at a time."""
    cache, slots = Cache(config), list(_slots(config, folder, tests))
    runs: dict[str, Run] = {}

    def job_of(slot: _Slot, is_checked: bool = False) -> Job:
        return replace(read_job(config, folder, slot.test, slot.scene, is_checked=is_checked), repeat=slot.repeat)

    for slot in slots:
        job = job_of(slot)  # bad input shows before anything is deleted
        if (resume or is_known(config)) and (kept := cache.find(folder.path / slot.folder, job, workers.environments)):
            runs[slot.folder] = Run(test=slot.test, path=f"{slot.folder}/{TRACE_FILE}", reused=True, notes=kept.notes)
    # The old traces and reports go first, so that an interrupted campaign leaves none that could pass for new.
    folder.remove([JUNIT_FILE, PAGE_FILE])
    keep = {f"{name}/{file}" for name in runs for file in (TRACE_FILE, RECEIPT_FILE, LOG_FILE)}
    # So do those of the tests that are left out, if a report would mix another controller's runs with these.
    is_whole = not tests or cache.is_outdated(folder.path / "runs" / config.sut_name)
    for test in [""] if is_whole else [f"{test}/" for test in tests]:
        folder.prune(f"runs/{config.sut_name}/{test}", keep)
    report = progress or (lambda *_: None)
    report(STAGE, len(runs), len(slots))
    jobs = ((slot, job_of(slot, is_checked=True)) for slot in slots if slot.folder not in runs)
    for (slot, inputs), outcome in workers.run(((slot, cache.inputs(job)), job) for slot, job in jobs):
        if outcome.log:
            folder.write(f"{slot.folder}/{LOG_FILE}", outcome.log.encode())
        folder.write(path := f"{slot.folder}/{TRACE_FILE}", outcome.trace)
        doubts = cache.doubts(outcome)
        if outcome.error is None and not doubts:
            folder.write(f"{slot.folder}/{RECEIPT_FILE}", as_json(cache.receipt(inputs, outcome)))
        runs[slot.folder] = Run(test=slot.test, path=path, error=outcome.error, notes=outcome.notes + doubts)
        report(STAGE, len(runs), len(slots))
    folder.tidy()
    return Campaign(sut=config.sut_name, runs=tuple(runs[slot.folder] for slot in slots))


def _slots(config: RunConfig, folder: OutputFolder, tests: Sequence[str]) -> Iterator[_Slot]:
    """Samples come first in the count, so that more repeats leave the earlier runs their numbers."""
    for test, scenes in scene_names(folder, tests, config.simulation.target_name):
        for repeat in range(config.simulation.repeats):
            for number, scene in enumerate(scenes, repeat * len(scenes) + 1):
                yield _Slot(test, scene, repeat, f"runs/{config.sut_name}/{test}/{number}")
