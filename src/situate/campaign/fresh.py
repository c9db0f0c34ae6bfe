"""Where the fresh tests of `situate run --for` come from. Workers make them, and the campaign stores only a few.

A project of scenes gets dense tests. Where it has none, the tests of its suite are placed anew, with other
coordinates and other values of their ranges. A net gets random walks. For traffic, see `fresh_encounters.py`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice, repeat
from random import Random
from typing import NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.executor import JudgedRun
from situate.campaign.net_player import SequenceTrial
from situate.campaign.placing import renderer_of
from situate.campaign.scene_player import SceneTrial
from situate.campaign.trial import Trial
from situate.campaign.worker import Generating, Worker
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.protocol.sequence import TestSequence
from situate.simulate.job import Job, RunConfig
from situate.store.documents import digest
from situate.store.folder import OutputFolder
from situate.store.layout import scene_file

_RENEWED_AFTER = 40
"""Tests. A worker's generator then starts again, from what the runs of all workers have had."""


class FreshTest(NamedTuple):
    test: AbstractTest | TestSequence
    trial: Trial
    store: Callable[[], None]  # makes it one of the folder's tests

    @property
    def id(self) -> str:
        return self.test.id


class FreshSource(Protocol):
    def order(self, number: int, had: str) -> Generating:
        """The task that makes a test, or fails to. `had` are the packed interactions of the runs so far."""

    def receive(self, made: bytes) -> FreshTest | None:
        """For what that task has returned."""

    def learn(self, fresh: FreshTest, run: JudgedRun[TraceResult]) -> None:
        """Is told of each run, whether or not that is kept."""


class FreshScenes:
    def __init__(self, project: Project, folder: OutputFolder, config: RunConfig, seed: int) -> None:
        self._project, self._folder, self._seed = project, folder, seed
        self._renderer = renderer_of(project, config.simulation.target_name)
        strategies = project.settings.generate.strategies
        self._may_be_dense = strategies is None or not {"dense", "complete"}.isdisjoint(strategies)
        self._suite = sorted(set(folder.suite.ids()) - set(folder.further().kept) - project.kept.keys())
        Random(seed).shuffle(self._suite)

    def order(self, number: int, had: str) -> Generating:
        spare = self._folder.suite.read(self._suite[number % len(self._suite)]) if self._suite else None
        return self._placing(spare and _variation(spare, number), number, had if self._may_be_dense else None)

    def _placing(self, test: AbstractTest | None, number: int, had: str | None) -> Generating:
        """With `had`, the worker takes this test only if it can make no dense one."""
        return Generating(partial(_make_scene, msgspec.json.encode(test), number, self._seed, had))

    def receive(self, made: bytes) -> FreshTest | None:
        if not made:
            return None
        test, scene = msgspec.json.decode(made, type=tuple[AbstractTest, Scene])
        try:
            files = self._renderer.render(scene) if self._renderer else {}
        except InputError:  # the target cannot express it
            return None
        trial = SceneTrial(Job(scene, files, scene_file=scene_file(), is_generated=True))
        return FreshTest(test, trial, partial(self._store, test, trial.job))

    def learn(self, fresh: FreshTest, run: JudgedRun[TraceResult]) -> None:
        """Only the interactions of the runs have a say in further tests, and those come with each order."""

    def _store(self, test: AbstractTest, job: Job) -> None:
        from situate.ontology.xmi import XmiWriter

        suite = self._folder.suite
        suite.write(test, XmiWriter(self._project.specification.metamodel).write(test))
        writer = suite.scene_writer(test.id, self._renderer.name if self._renderer else None)
        writer.write(None, job.scene, job.files)
        writer.finish()


def _variation(test: AbstractTest, number: int) -> AbstractTest:
    """Nobody has written this one, so its events are attempts, and it expects nothing."""
    id = "t" + digest(f"{test.id} {number}".encode())[:10]
    why = f"A fresh test: {test.label}, placed anew."
    return replace(test, id=id, names=(), why=why, goals=(), pairs="", expect=(), variation=number + 1)


def _make_scene(sent: bytes, number: int, seed: int, had: str | None, worker: Worker) -> bytes:
    """A dense test, or else the one that was sent, with its scene. Empty if there is none."""
    from situate.placement.scene import Placer, Unplaceable

    test = None if had is None else _next_dense(worker, seed_of(seed, number), had)
    test = test or msgspec.json.decode(sent, type=AbstractTest | None)
    if test is None:
        return b""
    try:
        # With the campaign's own seed, so that a later `run --test` places it in the same way.
        scene = next(Placer(worker.config.specification, test).samples(seed, 1))
    except Unplaceable:
        return b""
    return msgspec.json.encode((test, replace(scene, test=test.id)))


def _next_dense(worker: Worker, seed: int, had: str) -> AbstractTest | None:
    from situate.generate.strategies.dense import fresh_tests

    def batch() -> Iterator[AbstractTest | None]:
        config = worker.config
        tests = fresh_tests(config.specification, seed=seed, duration=config.simulation.duration, had=[had])
        # Where none can be made, that is found out once for a whole batch.
        return islice(chain(tests, repeat(None)), _RENEWED_AFTER)

    return worker.next_fresh(batch)


class FreshSequences:
    def __init__(self, folder: OutputFolder, net: str, limit: int, seed: int) -> None:
        """`net` is its digest, and `limit` that of a search of its states."""
        self._folder, self._net, self._limit, self._seed = folder, net, limit, seed

    def order(self, number: int, had: str) -> Generating:
        return Generating(partial(_make_sequence, seed_of(self._seed, number), self._limit))

    def receive(self, made: bytes) -> FreshTest | None:
        if not made:
            return None
        sequence = msgspec.json.decode(made, type=TestSequence)
        trial = SequenceTrial(sequence, self._seed, self._net)
        return FreshTest(sequence, trial, partial(self._folder.suite.write_sequence, sequence))

    def learn(self, fresh: FreshTest, run: JudgedRun[TraceResult]) -> None:
        """The walks are drawn blindly."""


def _make_sequence(seed: int, limit: int, worker: Worker) -> bytes:
    from situate.protocol.generator import random_walks

    system = worker.judge.system
    assert system is not None
    return msgspec.json.encode(worker.next_fresh(partial(random_walks, system, limit, Random(seed))))


def seed_of(seed: int, number: int) -> int:
    return Random(f"fresh {seed} {number}").getrandbits(31)
