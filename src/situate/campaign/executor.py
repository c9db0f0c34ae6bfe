"""The one piece of code that runs a trial: trials in, judged runs out.

A worker plays a trial and judges its trace, so both scale with the workers. The executor also holds the one rule for
when an earlier run may stand in for a new one. Where runs are kept is up to its clients: a campaign stores each trace,
and a search only a journal of scores.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from situate.base.diagnostic import InputError
from situate.base.time_limit import TimeLimit
from situate.campaign.cluster import cluster_workers
from situate.campaign.fingerprint import Fingerprint
from situate.campaign.judging import TraceJudge
from situate.campaign.sources import lists_its_files
from situate.campaign.trial import AnySetup, Recorded, Trial, WorkerSetup
from situate.campaign.worker import Generating, Task, Worker
from situate.campaign.workers import TASKS_AHEAD, Workers, local_workers
from situate.model.verdict import TraceResult
from situate.store.runs import Receipt

K = TypeVar("K")
T = TypeVar("T")

Measure = Callable[[TraceJudge, Any, bytes], T]
"""Makes of a trial and its trace what a client wants to know. It runs on a worker, so it is a module's function."""


def verdicts(judge: TraceJudge, trial: Trial | None, trace: bytes) -> TraceResult:
    """The measure of a campaign."""
    return judge.noting_demands().judge_run(trace)


@dataclass(frozen=True)
class JudgedRun(Generic[T]):
    recorded: Recorded
    result: T
    receipt: Receipt


class Executor:
    def __init__(
        self,
        setup: WorkerSetup,
        workers: Workers,
        judge: TraceJudge,
        *,
        resume: bool,
        time_limit: TimeLimit | None = None,
    ) -> None:
        """`judge` is for the runs that no worker has lived to judge. At the `time_limit`, its work raises TimeIsUp."""
        self.config = setup.config
        self.fingerprint = Fingerprint(setup.config)
        self._workers, self._judge = workers, judge
        self._perform = partial(workers.perform, time_limit=time_limit)
        self._may_reuse = resume or lists_its_files(setup.config)

    @property
    def width(self) -> int:
        """How many trials run at a time."""
        return max(1, self._workers.ahead() // TASKS_AHEAD)

    def run(
        self, trials: Iterable[tuple[K, Trial]], measure: Measure[T], *, in_order: bool = False
    ) -> Iterator[tuple[K, JudgedRun[T]]]:
        """Each key with its run, as they finish or else `in_order`. Only a few trials are taken ahead of time."""
        tasks = (((key, trial), partial(_play_and_judge, trial, measure)) for key, trial in trials)
        for (key, trial), done in self._perform(tasks, in_order=in_order):
            yield key, self._judged(trial, done, measure)

    def run_and_generate(
        self, work: Iterable[tuple[K, Trial | Generating]], measure: Measure[T]
    ) -> Generator[tuple[K, JudgedRun[T] | bytes], None, None]:
        """Like `run`, with tasks that make tests among the trials. Such a task yields its test, or else nothing."""

        def task_for(job: Trial | Generating) -> Task[Any]:
            return job if isinstance(job, Generating) else partial(_play_and_judge, job, measure)

        for (key, job), done in self._perform(((key, job), task_for(job)) for key, job in work):
            yield key, (done or b"") if isinstance(job, Generating) else self._judged(job, done, measure)

    def _judged(self, trial: Trial, done: tuple[Recorded, T, str] | None, measure: Measure[T]) -> JudgedRun[T]:
        if done is None:
            lost = trial.lost(self.config, "its worker process died twice")
            done = lost, measure(self._judge, trial, lost.trace), ""
        recorded, result, environment = done
        return JudgedRun(recorded, result, self.fingerprint.receipt(trial, recorded, environment))

    def measure(self, traces: Iterable[tuple[K, Trial | None, bytes]], measure: Measure[T]) -> Iterator[tuple[K, T]]:
        """Judges the traces of earlier runs, on the workers."""
        return self.perform((key, partial(_judge_only, trial, measure, trace)) for key, trial, trace in traces)

    def perform(self, tasks: Iterable[tuple[K, Task[T]]]) -> Iterator[tuple[K, T]]:
        """For work that runs no system under test, such as placing. In the order of the tasks."""
        for key, result in self._perform(tasks, in_order=True):
            if result is None:
                raise InputError.at("", "a worker process died twice, as it placed a test or judged a trace")
            yield key, result

    def can_reuse(self, environment: str, read: Mapping[str, str]) -> bool:
        """Whether a run with the same inputs, made by this software and with these files, stands for a new one."""
        if not self._may_reuse or environment not in self._workers.environments:
            return False
        return self.fingerprint.has_read_the_same(read)


@contextmanager
def start_executor(
    setup: WorkerSetup,
    judge: TraceJudge,
    *,
    jobs: int | None,
    scheduler: str | None,
    resume: bool,
    time_limit: TimeLimit | None = None,
) -> Iterator[Executor]:
    with start_workers(setup, jobs=jobs, scheduler=scheduler) as workers:
        yield Executor(setup, workers, judge, resume=resume, time_limit=time_limit)


def start_workers(setup: AnySetup, *, jobs: int | None, scheduler: str | None) -> AbstractContextManager[Workers]:
    """`jobs` processes here, or else the workers of a Dask scheduler."""
    return local_workers(setup, jobs) if scheduler is None else cluster_workers(setup, scheduler)


def _play_and_judge(trial: Trial, measure: Measure[T], worker: Worker) -> tuple[Recorded, T, str]:
    recorded = worker.play(trial)
    return recorded, measure(worker.judge, trial, recorded.trace), worker.environment


def _judge_only(trial: Trial | None, measure: Measure[T], trace: bytes, worker: Worker) -> T:
    return measure(worker.judge, trial, trace)
