"""Runs a test with an example's sound controller and with its slips, by situate's own player and oracle."""

from collections.abc import Collection
from functools import cached_property
from multiprocessing import Pipe
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from situate.campaign.scene_player import ScenePlayer, SceneTrial
from situate.campaign.scenes import ScenePipeline
from situate.campaign.trial import WorkerSetup
from situate.model.verdict import Failure, TraceResult
from situate.oracle.judge import judge
from situate.project.loader import Project
from situate.simulate.job import Job
from situate.simulate.runner import decode_records, instances_of
from tests.benchmarks.slips import cache, tape
from tests.benchmarks.slips.catalogue import Slip, sources_with

NOT_IN_A_RUN = ("cli", "commands", "coverage", "generate", "placement", "protocol", "report", "search")
"""The packages that may change without a change in the outcome of a placed test."""


class Outcome(Struct, frozen=True):
    seconds: float = 0.0  # simulated
    failures: dict[str, Failure] = {}  # the first of each violated requirement
    error: str | None = None
    departures: tuple[str, ...] = ()  # from a written test
    run: str = ""  # in traffic, the key under which the cache has the trace and its verdicts

    @property
    def trouble(self) -> str | None:
        """What went wrong, if anything did."""
        return self.error or ", ".join(self.failures) or None


class Variant:
    """A copy of the controller in a folder of its own, with links to the project's other files."""

    def __init__(self, original: WorkerSetup, sources: dict[str, str], folder: Path) -> None:
        config = original.config
        folder.mkdir()
        for name, text in sources.items():
            (folder / name).write_text(text, encoding="utf-8")
        for file in config.folder.iterdir():
            if file.is_file() and file.suffix != ".py":
                (folder / file.name).symlink_to(file)
        self.setup = replace(
            original, config=replace(config, sut=replace(config.sut, python=f"{folder}/{config.sut.python}"))
        )
        self._campaign = Pipe()  # a player ends when this is closed

    @cached_property
    def controller(self) -> type:
        return tape.load_class(self.setup.config.sut.python)

    @cached_property
    def _player(self) -> ScenePlayer:
        return ScenePlayer(self.setup, self._campaign[0])

    def close(self) -> None:
        """That ends all the children of this process, and so the other variants' players too."""
        self._player.close()

    def run(self, job: Job) -> Outcome:
        recorded = self._player.play(SceneTrial(job))
        result = judge(self.setup.config.specification, decode_records(recorded.trace), witnesses=False)
        failures = {name: one.failures[0] for name, one in result.requirements.items() if one.verdict == "violated"}
        run = ""
        if self.setup.config.specification.has_traffic:
            run = cache.key_of(recorded.trace, result)
            cache.remember(run, (recorded.trace, result))
        return Outcome(result.duration, failures, result.error, tuple(result.departures), run)


class Runner:
    def __init__(self, project: Project, slips: dict[str, Slip], scratch: Path) -> None:
        self._setup = setup = ScenePipeline(project).setup(None)
        self._tapes = scratch / "tapes"
        self._tapes.mkdir()
        folder, controller = setup.config.folder, setup.config.sut.python
        entry, _, name = controller.rpartition(":")
        shared = project.written, cache.source_digest(NOT_IN_A_RUN), [file.read_text() for file in _python(folder)]

        sound = sources_with(Slip("state", "none", ""), folder, controller)
        sound[entry] += tape.RECORDER.format(name=name, folder=str(self._tapes))
        self._sound, self._sound_key = Variant(setup, sound, scratch / "sound"), cache.key_of(shared)
        self.variants, self._keys = {}, {}
        for name, slip in slips.items():
            self.variants[name] = Variant(setup, sources_with(slip, folder, controller), scratch / f"slip-{name}")
            self._keys[name] = cache.key_of(shared, slip.patch, slip.subclass)
        self.simulations = 0

    def run(self, job: Job, names: Collection[str]) -> tuple[Outcome, dict[str, Outcome]]:
        """The outcome of the sound controller, and those of the named slips. An unfair test runs no slip."""
        job_key = cache.key_of(job)
        sound_key = cache.key_of(self._sound_key, job_key)
        keys = {name: cache.key_of(self._keys[name], job_key) for name in names}
        sound = cache.recall(sound_key, Outcome)
        outcomes = {name: cache.recall(key, Outcome) for name, key in keys.items()}
        unknown = [name for name, outcome in outcomes.items() if outcome is None]
        if sound is None or (unknown and not sound.trouble):
            for old in self._tapes.iterdir():
                old.unlink()
            sound = self._simulate(self._sound, job, sound_key)
        if sound.trouble:
            return sound, {}
        differing = self._differing(job, unknown)
        for name in unknown:
            if name in differing:
                outcomes[name] = self._simulate(self.variants[name], job, keys[name])
            else:
                outcomes[name] = sound
                cache.remember(keys[name], sound)
        return sound, outcomes

    def close(self) -> None:
        """Only then does the CPU time of the runs count as this process's."""
        self._sound.close()

    def played(self, job: Job, name: str | None) -> tuple[bytes, TraceResult]:
        """In traffic, the trace and the verdicts of a slip, or for None of the sound controller."""
        sound, outcomes = self.run(job, [name] if name else [])
        return cache.recall(outcomes.get(name, sound).run, tuple[bytes, TraceResult])

    def _simulate(self, variant: Variant, job: Job, key: str) -> Outcome:
        self.simulations += 1
        outcome = variant.run(job)
        if outcome.error is None:  # an error may be that of a busy machine
            cache.remember(key, outcome)
        return outcome

    def _differing(self, job: Job, names: Collection[str]) -> set[str]:
        config, found = self._setup.config, set()
        for instance in instances_of(config, job):
            classes = {name: self.variants[name].controller for name in names if name not in found}
            recorded = self._tapes / instance.robot
            if classes and recorded.exists():  # a robot that another system drives leaves no tape
                found |= tape.differing(classes, instance, recorded, config.folder)
        return found


def _python(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.py"))
