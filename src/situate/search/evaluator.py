"""Runs a search's trials on warm workers, within its budget, and keeps the journal from which it resumes."""

import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from situate.base.progress import Progress
from situate.campaign.cache import LOG_FILE, TRACE_FILE, Cache
from situate.campaign.sources import is_known
from situate.campaign.workers import Workers
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.search.score import Score, score_trace
from situate.simulate.job import Job, RunConfig
from situate.store.folder import OutputFolder, as_json, digest
from situate.store.results import RESULTS_FILE
from situate.targets.render import Renderer

_JOURNAL = "journal/"
_SAVE_EVERY = 2.0
"""Seconds of work that a killed search may lose."""


class Candidate(NamedTuple):
    scene: Scene
    weights: Mapping[str, float] = {}  # parameters of the system under test, where they differ from its settings


class _Page(Struct, frozen=True, kw_only=True):
    """A file of the journal."""

    version: Literal[1] = 1
    environment: str
    scores: dict[str, Score]  # by the digest of all that shaped the run and its judging


class Evaluator:
    """A search is a function of its seed and its scores, so it resumes by starting again with the scores at hand.

    For that reason a trial counts against the budget even where the journal has it. One that the search has asked for
    before is free.
    """

    def __init__(
        self,
        config: RunConfig,
        renderer: Renderer | None,
        workers: Workers,
        folder: OutputFolder,
        *,
        budget: int,
        resume: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self.config, self.folder, self.budget = config, folder, budget
        self.runs: list[tuple[Candidate, Score]] = []  # in the order asked for
        self.reused = 0
        self.warnings: dict[str, None] = {}
        self._renderer, self._workers, self._progress = renderer, workers, progress
        self._cache, self._judging = Cache(config), _judging(config)
        self._seen: dict[str, Score] = {}
        self._journal = self._read() if resume or is_known(config) else {}
        self._unsaved: dict[str, dict[str, Score]] = {}  # by environment
        self._saved_at = time.monotonic()

    @property
    def spent(self) -> int:
        return len(self.runs)

    @property
    def left(self) -> int:
        return self.budget - self.spent

    def run(self, trials: Iterable[Candidate], limit: int | None = None) -> list[Score]:
        """The scores in the trials' order. The list ends early where the budget does, or `limit` are spent."""
        keys: list[str] = []
        new: dict[str, tuple[Candidate, Job]] = {}
        for trial in trials:
            job = self._job(trial)
            key = digest(f"{self._cache.inputs(job)} {self._judging}".encode())
            if key not in self._seen and key not in new:
                if self.spent + len(new) >= min(limit or self.budget, self.budget):
                    break
                new[key] = trial, job
            keys.append(key)
        known = {key: self._journal[key] for key in new if key in self._journal}
        self.reused += len(known)
        try:
            for key, outcome in self._workers.run((key, job) for key, (_, job) in new.items() if key not in known):
                known[key] = score_trace(self.config.specification, outcome.trace, new[key][0].scene.subject)
                self.warnings.update(dict.fromkeys(doubts := self._cache.doubts(outcome)))
                if known[key].error is None and not doubts and not self._cache.unlisted(outcome):
                    self._unsaved.setdefault(outcome.environment, {})[key] = known[key]
                if time.monotonic() > self._saved_at + _SAVE_EVERY:
                    self._save()
                self._report(self.spent + len(known))
        finally:
            if len(known) < len(new):
                self._save()
        self._seen |= known
        self.runs += [(trial, known[key]) for key, (trial, _) in new.items()]
        return [self._seen[key] for key in keys]

    def again(self, trials: Sequence[Candidate]) -> list[Score]:
        """Runs them once more, outside the budget and the journal, to see whether a result was luck."""
        runs = zip(trials, self._workers.map(map(self._job, trials)), strict=True)
        return [score_trace(self.config.specification, outcome.trace, trial.scene.subject) for trial, outcome in runs]

    def keep(self, cases: Sequence[tuple[AbstractTest, Candidate]]) -> list[tuple[str, str, Score]]:
        """Leaves just these trials in the folder, laid out as `concretise` and `simulate` would.

        Returns the name of each one's scene and trace, and its score. They are run once more for that, outside the
        budget, so a score that differs from the first shows a run that cannot be repeated.
        """
        for prefix in "tests/", "runs/", RESULTS_FILE, "junit.xml", "report.html":  # a report of the old ones too
            self.folder.prune(prefix)
        jobs, numbers, counts = list[Job](), list[int](), dict[str, int]()
        for test, trial in cases:
            counts[trial.scene.test] = number = counts.get(trial.scene.test, 0) + 1
            job, home = self._job(trial, f"scene-{number}.json"), f"tests/{trial.scene.test}"
            self.folder.write(f"{home}/context.json", as_json(test))
            self.folder.write(f"{home}/{job.scene_file}", as_json(trial.scene))
            for name, text in job.files.items():
                self.folder.write(f"{home}/{self.config.simulation.target_name}/{number}/{name}", text.encode())
            jobs.append(job)
            numbers.append(number)
        kept = []
        for job, number, outcome in zip(jobs, numbers, self._workers.map(jobs), strict=True):
            home = f"runs/{self.config.sut_name}/{job.scene.test}/{number}"
            self.folder.write(f"{home}/{TRACE_FILE}", outcome.trace)
            if outcome.log:
                self.folder.write(f"{home}/{LOG_FILE}", outcome.log.encode())
            score = score_trace(self.config.specification, outcome.trace, job.scene.subject)
            kept.append((f"tests/{job.scene.test}/{job.scene_file}", f"{home}/{TRACE_FILE}", score))
        return kept

    def close(self) -> None:
        """Binds the journal's pages into one for each environment, whose bytes do not depend on the clock."""
        if not (self.runs or self._unsaved):
            return
        self._save()
        pages: dict[str, dict[str, Score]] = {}
        for page in self._pages():
            pages.setdefault(page.environment, {}).update(page.scores)
        self.folder.prune(_JOURNAL, [self._write(*page) for page in pages.items()])
        self.folder.tidy()

    def finish(self) -> None:
        """Ends the progress bar of a search that needed less than its budget."""
        if self._progress and (self.left or self.reused):
            self._progress(self.folder.path.name, self.spent, self.spent)

    def _job(self, trial: Candidate, scene_file: str | None = None) -> Job:
        own = self.config.sut.parameters
        weights = {name: float(value) for name, value in sorted(trial.weights.items()) if own.get(name) != value}
        files = self._renderer.render(trial.scene) if self._renderer else {}
        return Job(trial.scene, files, weights, scene_file=scene_file)

    def _report(self, done: int) -> None:
        if self._progress:
            self._progress(self.folder.path.name, done, self.budget)

    def _pages(self) -> list[_Page]:
        """Those that are as we wrote them, and made by the software at hand."""
        pages = []
        for name in filter(self.folder.is_ours, self.folder.names(f"{_JOURNAL}*.json")):
            try:
                pages.append(msgspec.json.decode((self.folder.path / name).read_bytes(), type=_Page))
            except msgspec.DecodeError:  # of another version
                continue
        return [page for page in pages if page.environment in self._workers.environments]

    def _read(self) -> dict[str, Score]:
        return {key: score for page in self._pages() for key, score in page.scores.items()}

    def _save(self) -> None:
        for page in self._unsaved.items():
            self._write(*page)
        self._unsaved, self._saved_at = {}, time.monotonic()

    def _write(self, environment: str, scores: dict[str, Score]) -> str:
        content = msgspec.json.encode(_Page(environment=environment, scores=dict(sorted(scores.items()))))
        self.folder.write(name := f"{_JOURNAL}{digest(content)[:16]}.json", content)
        return name


def _judging(config: RunConfig) -> str:
    """A digest of what turns a trace into a score. The requirements' deadlines also decide how long a run is."""
    specification, here = config.specification, Path(__file__).parent
    sources = [*sorted((here.parent / "oracle").rglob("*.py")), here / "score.py"]
    stated = ascii((specification.requirements, specification.objectives, specification.metamodel)).encode()
    return digest(b"".join([stated, *(source.read_bytes() for source in sources)]))
