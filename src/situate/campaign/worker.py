"""The worker's side: a warm process that performs one task after the other.

It places scenes and judges traces itself. The system under test runs only in forks of it or in programs that it starts,
so that no run can leave anything behind for the next, or touch the code that judges it.
"""

import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Protocol, TypeVar, cast

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.judging import TraceJudge
from situate.campaign.run_fork import adopt_orphans
from situate.campaign.sources import environment
from situate.campaign.trial import AnySetup, JudgingSetup, Recorded, Trial, WorkerSetup
from situate.project.loader import system_of

T = TypeVar("T")


class Worker:
    def __init__(self, setup: WorkerSetup, campaign: Connection) -> None:
        self.config = setup.config
        self.environment = environment(setup.config.simulation.simulator)
        self._player = setup.player(setup, campaign)
        self.judge = TraceJudge(self.config.specification, self.config.recording, self._player.system, setup.kept)
        self._fresh: Iterator[Any] = iter(())

    def next_fresh(self, start: Callable[[], Iterator[T]]) -> T:
        """The next of a batch of tests, which lasts from task to task. At its end, another is started."""
        for test in self._fresh:
            return cast(T, test)
        self._fresh = batch = start()
        return next(batch)

    def play(self, trial: Trial) -> Recorded:
        return self._player.play(trial)

    def close(self) -> None:
        self._player.close()


class JudgingWorker:
    """It has no system under test, and takes only the tasks that need none."""

    def __init__(self, setup: JudgingSetup) -> None:
        definitions = [str(setup.folder / file) for file in setup.recording.definitions]
        recording = replace(setup.recording, definitions=definitions)
        self.judge = TraceJudge(setup.specification, recording, system_of(setup.folder, setup.net), setup.kept)

    def close(self) -> None:
        pass


class Judging(Protocol):
    """Either kind of worker."""

    judge: TraceJudge


Task = Callable[[Worker], T]
"""It is pickled, and so is what it returns."""


@dataclass(frozen=True)
class Generating:
    """A task that makes a test. It goes to a process that plays none, so that no run finds the solver loaded."""

    task: Task[bytes]

    def __call__(self, worker: Worker) -> bytes:
        return self.task(worker)


def serve(descriptor: int) -> None:
    """Takes its setup, says when it is ready, and then answers each Task until the other side hangs up."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    adopt_orphans()
    with (
        suppress(EOFError, ConnectionError),
        Connection(descriptor) as campaign,
        closing(_worker_for(campaign.recv(), campaign)) as worker,
    ):
        campaign.send(None)
        while True:
            campaign.send(_perform(campaign.recv(), worker))


def _worker_for(setup: AnySetup, campaign: Connection) -> Worker | JudgingWorker:
    return JudgingWorker(setup) if isinstance(setup, JudgingSetup) else Worker(setup, campaign)


def _perform(task: Callable[[Any], Any], worker: Worker | JudgingWorker) -> Any:
    """The task's result, or the exception that the campaign is to raise."""
    try:
        return task(worker)
    except InputError as error:
        return error
    except Exception as error:  # a fault in situate. Not every exception can be pickled
        plain = RuntimeError(f"{type(error).__name__}: {error}")
        plain.add_note(traceback.format_exc())
        return plain
