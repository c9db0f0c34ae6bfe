"""Scores a search's candidates on the executor, within the search's budget.

A search is a function of its seed and its scores, so it resumes by starting again with the scores at hand. For that
reason a candidate counts against the budget even where the journal has it. One that the search has asked for before
is free.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.campaign.executor import Executor, JudgedRun
from situate.campaign.judging import TraceJudge
from situate.campaign.net_player import SequenceTrial
from situate.campaign.placing import renderer_of
from situate.campaign.runs import SuiteRunner
from situate.campaign.scene_player import SceneTrial
from situate.campaign.suite import drop_other_tests
from situate.campaign.trial import Trial
from situate.campaign.workspace import Workspace
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.search.journal import Journal
from situate.search.score import Score, score_trace
from situate.simulate.job import Job
from situate.store.documents import digest
from situate.store.folder import SearchFolder
from situate.store.layout import SEQUENCE, RunId, test_file

if TYPE_CHECKING:
    from situate.targets.render import Renderer

C = TypeVar("C")
K = TypeVar("K")

MOST_SIMULATIONS = 100_000
_MOST_AHEAD = 8
"""Runs at a time for a caller that may stop at any. It would seldom get to further ones."""


class BudgetSpent(Exception):
    """No further candidate can be run."""


class Candidate(NamedTuple):
    scene: Scene
    weights: Mapping[str, float] = {}  # parameters of the system under test, where they differ from its settings


class StoredCase(NamedTuple):
    """A candidate that was left in the search's folder, with the score of its run there."""

    file: str  # its scene or sequence
    trace: str
    score: Score


def check_budget(budget: int) -> None:
    if not 1 <= budget <= MOST_SIMULATIONS:
        raise InputError.at("", f"budget must be from 1 to {MOST_SIMULATIONS}, not {budget}")


def score_run(judge: TraceJudge, trial: Trial | None, trace: bytes) -> Score:
    """The measure of a search. A net's run has verdicts, but no motion to measure."""
    if isinstance(trial, SceneTrial):
        return score_trace(judge.specification, trace, trial.job.scene.subject)
    result = judge.judge_run(trace)
    has_finished = result.complete or result.error is None
    return Score(
        error=None if has_finished else result.error, duration=result.duration, requirements=result.requirements
    )


class BaseEvaluator(Generic[C]):
    """A subclass says how a candidate becomes a trial, and how it is stored."""

    def __init__(
        self,
        workspace: Workspace,
        folder: SearchFolder,
        budget: int,
        *,
        executor: Executor | None = None,
        progress: Progress | None = None,
    ) -> None:
        """By default with the workspace's own executor and progress."""
        check_budget(budget)
        self.workspace, self.folder, self.budget = workspace, folder, budget
        self._executor = executor or workspace.executor
        self._progress = progress or workspace.progress
        self.config = self._executor.config
        self.runs: list[tuple[C, Score]] = []  # in the order asked for
        self.reused = 0
        self.simulated = 0.0  # seconds, in those runs
        self.most_simulated = math.inf  # no run begins once so many are spent
        self.warnings: list[str] = []
        self._seen: dict[str, Score] = {}
        self._ahead: dict[str, JudgedRun[Score]] = {}  # runs that have not been asked for yet
        # The requirements' deadlines also decide how long a run is.
        model = self.config.specification
        self._judging = digest(ascii((model.requirements, model.objectives, model.metamodel)).encode())

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Holds the search's folder, and its journal."""
        with self.folder.lock():
            self._journal = Journal(self.workspace.project, self._executor, self.folder)
            try:
                yield
            finally:
                self._journal.close()
        if self.left or self.reused:  # ends the progress bar of a search that needed less than its budget
            self._progress(self.folder.name, self.spent, self.spent)

    @property
    def spent(self) -> int:
        return len(self.runs)

    @property
    def left(self) -> int:
        """None once the command's time is nearly up, so that the search can still store what it has found."""
        return 0 if self.workspace.time_limit.is_nearly_up else self.budget - self.spent

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def all_warnings(self) -> tuple[str, ...]:
        """A run that broke off shows nothing, so the user must hear of that too."""
        errors = [score.error for _, score in self.runs if score.error]
        if not errors:
            return tuple(self.warnings)
        return (*self.warnings, f"{len(errors)} of {self.spent} runs broke off; the first: {errors[0]}")

    def run(self, candidates: Iterable[C], limit: int | None = None) -> list[Score]:
        """The scores in the candidates' order. The list ends early where the budget does, or `limit` are spent."""
        keys, new = self._affordable(candidates, limit)
        scores = self._scores_of({key: trial for key, (_, trial) in new.items()})
        self._seen |= scores
        self.runs += [(candidate, scores[key]) for key, (candidate, _) in new.items()]
        self.simulated += sum(scores[key].duration for key in new)
        return [self._seen[key] for key in keys]

    def one_by_one(self, tries: Iterable[tuple[K, C]], limit: int | None = None) -> Iterator[tuple[K, Score | None]]:
        """For a caller that may stop at any score. None if the target cannot express it. Raises BudgetSpent.

        Idle workers run the next few ahead of time. Such a run counts only once the caller has got to it, so neither
        the scores nor what they cost depend on the number of workers.
        """
        waiting = iter(tries)
        while batch := list(islice(waiting, min(self._executor.width, _MOST_AHEAD))):
            if len(batch) > 1:
                with suppress(InputError):
                    self._run_ahead([candidate for _, candidate in batch], limit)
            for key, candidate in batch:
                try:
                    scores = self.run([candidate], limit)
                except InputError:
                    yield key, None
                    continue
                if not scores:
                    raise BudgetSpent
                yield key, scores[0]

    def again(self, candidates: Sequence[C]) -> list[Score]:
        """Runs them once more, outside the budget and the journal, to see whether a result was luck."""
        trials = enumerate(map(self.trial_of, candidates))
        return [run.result for _, run in self._executor.run(trials, score_run, in_order=True)]

    def keep(self, cases: Sequence[tuple[AbstractTest, C]], beside: Collection[str] = ()) -> list[StoredCase]:
        """Makes these the tests of the search's folder, `beside` some that it has, and runs them as a campaign would.

        That is outside the budget. A score that differs from the first shows a run that cannot be repeated.
        """
        positions: dict[str, list[int]] = defaultdict(list)
        for position, (test, _) in enumerate(cases):
            positions[test.id].append(position)
        self.folder.note_change("the search has been run again")
        drop_other_tests(self.workspace.project, self.folder, {*positions, *beside})
        stored: dict[int, tuple[RunId, str, Trial]] = {}
        for id, own in positions.items():
            written = self.store(cases[own[0]][0], [cases[position][1] for position in own])
            for number, (position, (file, trial)) in enumerate(zip(own, written, strict=True), 1):
                stored[position] = RunId(self.config.sut_name, id, str(number)), test_file(id, file), trial
        runs = [stored[position] for position in range(len(cases))]
        if runs:
            SuiteRunner(self.workspace, self.folder).run_anew({id: partial(_itself, trial) for id, _, trial in runs})
        traces = (((id, file), trial, self.folder.runs.trace(id)) for id, file, trial in runs)
        return [StoredCase(file, id.trace, one) for (id, file), one in self._executor.measure(traces, score_run)]

    def trial_of(self, candidate: C) -> Trial:
        raise NotImplementedError

    def store(self, test: AbstractTest, candidates: Sequence[C]) -> list[tuple[str, Trial]]:
        """Writes one test's candidates, and returns the name of each one's file with its trial."""
        raise NotImplementedError

    def _affordable(self, candidates: Iterable[C], limit: int | None) -> tuple[list[str], dict[str, tuple[C, Trial]]]:
        """The keys of as many candidates as the budget allows, and those of them that have not been asked for yet."""
        affordable = min((limit or self.budget) - self.spent, self.left)
        if self.simulated >= self.most_simulated:
            affordable = 0
        keys: list[str] = []
        new: dict[str, tuple[C, Trial]] = {}
        for candidate in candidates:
            trial = self.trial_of(candidate)
            key = digest(f"{self._executor.fingerprint.inputs(trial)} {self._judging}".encode())
            if key not in self._seen and key not in new:
                if len(new) >= affordable:
                    break
                new[key] = candidate, trial
            keys.append(key)
        return keys, new

    def _run_ahead(self, candidates: Sequence[C], limit: int | None) -> None:
        _, new = self._affordable(candidates, limit)
        unknown = [(key, trial) for key, (_, trial) in new.items() if self._journal.get(key) is None]
        self._ahead = dict(self._executor.run(unknown, score_run))

    def _scores_of(self, trials: Mapping[str, Trial]) -> dict[str, Score]:
        scores = {}
        for key in trials:
            remembered = self._journal.get(key)
            if remembered is not None:
                scores[key] = remembered
        self.reused += len(scores)
        made = {key: self._ahead.pop(key) for key in trials if key in self._ahead}
        unknown = [(key, trial) for key, trial in trials.items() if key not in scores and key not in made]
        for key, run in chain(made.items(), self._executor.run(unknown, score_run)):
            scores[key] = replace(run.result, is_setup_error=run.recorded.is_setup_error)
            self._journal.add(key, run)
            for doubt in run.receipt.notes[len(run.recorded.notes) :]:
                self.warn(doubt)
            self._progress(self.folder.name, self.spent + len(scores), self.budget)
        return scores


class Evaluator(BaseEvaluator[Candidate]):
    """Of scenes, each under weights of its own."""

    def trial_of(self, candidate: Candidate) -> SceneTrial:
        present = self.config.sut.parameters
        weights = {
            name: float(value) for name, value in sorted(candidate.weights.items()) if present.get(name) != value
        }
        files = self._renderer.render(candidate.scene) if self._renderer else {}
        return SceneTrial(Job(candidate.scene, files, weights))

    def store(self, test: AbstractTest, candidates: Sequence[Candidate]) -> list[tuple[str, Trial]]:
        self.folder.suite.write(test)
        writer = self.folder.suite.scene_writer(test.id, self._renderer.name if self._renderer else None)
        written: list[tuple[str, Trial]] = []
        for number, candidate in enumerate(candidates, 1):
            job = self.trial_of(candidate).job
            file = writer.write(number, job.scene, job.files)
            written.append((file, SceneTrial(replace(job, scene_file=file))))
        writer.finish()
        return written

    @cached_property
    def _renderer(self) -> "Renderer | None":
        return renderer_of(self.workspace.project, self.config.simulation.target_name)


class SequenceEvaluator(BaseEvaluator[SequenceTrial]):
    """Of a net's sequences."""

    def trial_of(self, candidate: SequenceTrial) -> Trial:
        return candidate

    def store(self, test: AbstractTest, candidates: Sequence[SequenceTrial]) -> list[tuple[str, Trial]]:
        (trial,) = candidates
        self.folder.suite.write_sequence(replace(trial.sequence, why=test.why, goals=()))
        return [(SEQUENCE, trial)]


def _itself(trial: Trial) -> Trial:
    return trial
