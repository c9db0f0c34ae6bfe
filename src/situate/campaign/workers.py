"""Runs jobs on worker processes, which stay warm from one batch to the next."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing import Pipe
from typing import TypeVar

from situate.base.diagnostic import InputError
from situate.campaign.outcome import Ending, Outcome
from situate.campaign.sources import environment
from situate.simulate.job import Job, RunConfig
from situate.sut.controller import describe_exit

K = TypeVar("K")

PULSE = 1
"""Seconds between two checks that the workers are still there."""
WINDING_UP = 10
"""Seconds that a worker gets to end its run and itself."""

# Unlike multiprocessing's, this start does not import the caller's main module, which therefore needs no guard.
_START = "import sys; sys.path[:] = sys.argv[2:]; from situate.campaign.worker import serve; serve(int(sys.argv[1]))"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Job], Future[Outcome]]
    count: int
    environments: Collection[str]  # digests of the software that they have
    check: Callable[[], None] = lambda: None  # while no run finishes: raises if none ever will

    def run(self, jobs: Iterable[tuple[K, Job]]) -> Iterator[tuple[K, Outcome]]:
        """Each key with its job's outcome, as the runs finish. Only a few jobs are taken ahead of time."""
        waiting, running = iter(jobs), dict[Future[Outcome], K]()
        while True:
            running |= {self.submit(job): key for key, job in islice(waiting, 3 * self.count - len(running))}
            if not running:
                return
            while not wait(running, PULSE, FIRST_COMPLETED).done:
                self.check()
            for finished in [future for future in running if future.done()]:
                yield running.pop(finished), finished.result()

    def map(self, jobs: Iterable[Job]) -> list[Outcome]:
        """The outcomes of a batch, in its order."""
        outcomes = dict(self.run(enumerate(jobs)))
        return [outcomes[index] for index in range(len(outcomes))]


@contextmanager
def start_workers(config: RunConfig, *, jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """`jobs` processes here, by default one for each core, or else the workers of a Dask scheduler."""
    require_posix()
    if scheduler is not None:
        from situate.campaign.cluster import connect

        with connect(config, scheduler) as workers:
            yield workers
        return
    count = jobs or (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()) or 1
    with ThreadPoolExecutor(count) as threads, closing(Crew(config)) as crew:
        yield Workers(lambda job: threads.submit(crew.run, job), count, {environment(config.simulation.simulator)})


def require_posix() -> None:
    """Runs are forks in process groups of their own, and signals keep their time."""
    if os.name != "posix":
        raise InputError.at("", "simulation needs Linux or macOS", "on Windows, use WSL")


class Crew:
    """Starts a worker process whenever all are busy. Any number of threads may call `run`."""

    def __init__(self, config: RunConfig) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._all: list[_Worker] = []
        self._idle: list[_Worker] = []
        self._closed = False

    def run(self, job: Job) -> Outcome:
        """A worker that dies takes no blame for its run the first time."""
        dead: list[_Worker] = []
        for _ in range(2):
            with self._lock:
                if self._closed:
                    break
                if not self._idle:
                    self._all.append(_Worker())
                    self._idle.append(self._all[-1])
                worker = self._idle.pop()
            try:
                outcome = worker.run(self._config, job)
            except (EOFError, OSError):
                worker.process.wait()
                dead.append(worker)
                continue
            self._idle.append(worker)
            return outcome
        if dead and not self._closed and not any(worker.is_ready for worker in dead):
            raise InputError.at("", f"a worker process {describe_exit(dead[-1].process.returncode)} as it started")
        return Outcome.of(self._config, job, self._config.simulation.simulator, Ending("its worker process died twice"))

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for worker in self._all:
            worker.hang_up()
        for worker in self._all:
            with suppress(subprocess.TimeoutExpired):
                worker.process.wait(WINDING_UP)
            worker.process.kill()
            worker.process.wait()


class _Worker:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        self.is_ready = False
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-u", "-c", _START, str(theirs.fileno()), *map(os.path.abspath, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**_ONE_THREAD, **os.environ, "PYTHONHASHSEED": "0", "PYTHONIOENCODING": "utf-8"},
                start_new_session=True,  # Ctrl-C is for the campaign, which then winds the workers up
            )

    def hang_up(self) -> None:
        """Unlike a signal, this cannot be swallowed; unlike closing, it works while another thread reads."""
        with suppress(OSError), socket.socket(fileno=os.dup(self._connection.fileno())) as line:
            line.shutdown(socket.SHUT_RDWR)

    def run(self, config: RunConfig, job: Job) -> Outcome:
        if not self.is_ready:
            self._connection.send(config)
            self._connection.recv()
            self.is_ready = True
        self._connection.send(job)
        outcome: Outcome = self._connection.recv()
        return outcome
