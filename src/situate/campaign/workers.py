"""The campaign's side of the worker processes, which stay warm from one batch of tasks to the next."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing import Pipe
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from situate.base.cores import count_cores
from situate.base.diagnostic import InputError
from situate.base.time_limit import TimeLimit
from situate.campaign.sources import environment
from situate.campaign.trial import AnySetup
from situate.campaign.worker import Generating, Task
from situate.sut.controller import describe_exit

K = TypeVar("K")
T = TypeVar("T")

PULSE = 1
"""Seconds between two checks that the workers are still there."""
GRACE = 0.3
"""Seconds after which a worker that is still at a task, though we have hung up, is told to end by a signal."""
WINDING_UP = 10
"""Seconds that a worker gets to end its run and itself."""
TASKS_AHEAD = 3
"""For each worker: enough that none waits for the campaign, and few enough to keep memory flat."""

# Unlike multiprocessing's, this start does not import the caller's main module, which therefore needs no guard.
_START = """
import sys
sys.path[:] = sys.argv[2:]
from situate.base.garbage import without_garbage_collection
with without_garbage_collection():
    from situate.campaign.worker import serve
serve(int(sys.argv[1]))
"""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Workers:
    """Local processes or a cluster's."""

    submit: Callable[[Task[Any]], Future[Any]]  # it yields what `ProcessPool.perform` returns
    ahead: Callable[[], int]  # the most tasks that are handed out at a time. A cluster may grow or shrink
    environments: Collection[str]  # digests of the software that they have
    check: Callable[[], None] = lambda: None  # while no task finishes: raises if none ever will

    def perform(
        self, tasks: Iterable[tuple[K, Task[T]]], *, in_order: bool = False, time_limit: TimeLimit | None = None
    ) -> Iterator[tuple[K, T | None]]:
        """Each key with its task's result, as they finish or else `in_order`. None if it killed its worker twice.

        Raises TimeIsUp at the limit. The tasks that are under way then end with the workers.
        """
        waiting, limit = iter(tasks), time_limit or TimeLimit()
        running: dict[Future[Any], K] = {}
        # A queue, as waiting on all the futures would make each task's cost grow with the number of workers.
        finished: SimpleQueue[Future[Any]] = SimpleQueue()
        while True:
            for key, task in islice(waiting, max(self.ahead() - len(running), 0)):
                future = self.submit(task)
                running[future] = key
                if not in_order:
                    future.add_done_callback(finished.put)
            if not running:
                return
            if in_order:
                next(iter(running)).add_done_callback(finished.put)
            future = self._next_of(finished, limit)
            result = future.result()
            if isinstance(result, Exception):
                raise result
            yield running.pop(future), result

    def _next_of(self, finished: SimpleQueue[Future[Any]], limit: TimeLimit) -> Future[Any]:
        limit.check()
        while True:
            with suppress(Empty):
                return finished.get(timeout=max(min(PULSE, limit.left), 0))
            limit.check()
            self.check()


@contextmanager
def local_workers(setup: AnySetup, jobs: int | None) -> Iterator[Workers]:
    """`jobs` processes, by default one for each core. Each starts when it is first needed."""
    count = 1 if setup.is_exclusive else jobs or count_cores()
    with ThreadPoolExecutor(count) as threads, closing(ProcessPool(setup)) as pool:
        software = environment(setup.simulator)
        yield Workers(lambda task: threads.submit(pool.perform, task), lambda: TASKS_AHEAD * count, {software})


class ProcessPool:
    """Starts a worker process whenever all are busy. Any number of threads may call `perform`."""

    def __init__(self, setup: AnySetup) -> None:
        self._setup = setup
        self._lock = threading.Lock()
        self._all: list[_Process] = []
        self._idle: dict[bool, list[_Process]] = {False: [], True: []}  # by whether they generate
        self._is_closed = False

    def perform(self, task: Task[T]) -> T | Exception | None:
        """A worker's death is not blamed on its task the first time. After the second, the result is None."""
        dead: list[_Process] = []
        idle = self._idle[isinstance(task, Generating)]
        while len(dead) < 2:
            worker = self._take(idle)
            if worker is None:
                return None
            try:
                result = worker.perform(self._setup, task)
            except (EOFError, OSError):
                worker.process.wait()
                dead.append(worker)
            else:
                idle.append(worker)
                return result
        if not any(worker.is_ready for worker in dead):
            return InputError.at("", f"a worker process {describe_exit(dead[-1].process.returncode)} as it started")
        return None

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        busy = [worker for worker in self._all if not any(worker in idle for idle in self._idle.values())]
        for worker in self._all:
            worker.hang_up()
        for worker in busy:  # one that is placing, judging or generating does not listen
            with suppress(subprocess.TimeoutExpired):
                worker.process.wait(GRACE / len(busy))
        for worker in busy:
            worker.process.terminate()
        for worker in self._all:
            with suppress(subprocess.TimeoutExpired):
                worker.process.wait(WINDING_UP)
            worker.process.kill()
            worker.process.wait()

    def _take(self, idle: list["_Process"]) -> "_Process | None":
        with self._lock:
            if self._is_closed:
                return None
            if idle:
                return idle.pop()
            self._all.append(_Process())
            return self._all[-1]


class _Process:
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

    def perform(self, setup: AnySetup, task: Task[T]) -> T | Exception:
        if not self.is_ready:
            self._connection.send(setup)
            self._connection.recv()
            self.is_ready = True
        self._connection.send(task)
        result: T | Exception = self._connection.recv()
        return result
