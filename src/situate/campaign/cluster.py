"""Hands tasks to the workers of a Dask scheduler, which share no files with us.

Each Dask worker unpacks the system under test once, and then drives a pool of our own worker processes.
"""

import logging
import os
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from situate.base.diagnostic import InputError
from situate.base.extras import install_hint
from situate.campaign.sources import commands, environment, neighbouring_scripts, source_files
from situate.campaign.trial import AnySetup, WorkerSetup
from situate.campaign.worker import Task
from situate.campaign.workers import TASKS_AHEAD, ProcessPool, Workers

PATIENCE = 10
"""Seconds to wait for the scheduler, and for its first worker."""
ABSENCE = 120
"""Seconds to wait for a new worker once all have died."""
RECOUNT = 5
"""Seconds between two counts of the workers' threads."""
LINGER = 3
"""Seconds for which a Dask worker keeps its warm processes after Dask has taken their shipment away."""
_GO_ON = "the finished runs are kept; go on with --resume"

_Packed = dict[Path, tuple[bytes, int]]
"""The content and the mode of each file, by its absolute path here."""


@contextmanager
def cluster_workers(setup: AnySetup, address: str) -> Iterator[Workers]:
    try:
        import dask.config
        import distributed
    except ImportError as error:
        raise InputError.at("", "--scheduler needs Dask", install_hint("cluster")) from error
    connect: Any = distributed.Client
    try:
        # By default the client keeps its last 1,000 messages, each with a whole scene and perhaps a map.
        with dask.config.set({"distributed.admin.low-level-log-length": 0}):
            client = connect(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError.at("", f"the scheduler at {address} cannot be reached: {error}") from error
    with _silenced(), client:
        cluster = _Cluster(client, address, setup)
        ahead = (lambda: 1) if setup.is_exclusive else cluster.tasks_ahead
        yield Workers(cluster.submit, ahead, cluster.environments, cluster.check)


class _Cluster:
    def __init__(self, client: Any, address: str, setup: AnySetup) -> None:
        self._client, self._address = client, address
        self._threads, self._next_count = 0, 0.0
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise self._error("has no workers", f"start some with 'dask worker {address}'") from error
        try:
            self.environments = set(client.run(environment, setup.simulator).values())
        except Exception as error:
            message = f"has a worker that cannot run situate: {error}"
            raise self._error(message, "install the same version there") from error
        # Unlike scattered data, a task's result is made again when the worker that held it dies.
        self._shipment = client.submit(_as_it_is, _Shipment(uuid4().hex, setup, _pack(setup)), pure=False)

    def tasks_ahead(self) -> int:
        """Workers that join during the campaign get work too."""
        if time.monotonic() >= self._next_count:
            try:
                self._threads = sum(self._client.nthreads().values())
            except Exception as error:
                raise self._error("was lost", _GO_ON) from error
            self._next_count = time.monotonic() + RECOUNT
        return TASKS_AHEAD * max(1, self._threads)

    def submit(self, task: Task[Any]) -> Future[Any]:
        """Dask's own executor never settles a future whose result is lost with the scheduler, so we make ours."""
        local: Future[Any] = Future()

        async def settle(remote: Any) -> None:
            try:
                local.set_result(await remote)
            except BaseException as error:
                local.set_exception(self._error(f"was lost, or gave up a run: {error!r}", _GO_ON))

        try:
            remote = self._client.submit(_perform, self._shipment, task, pure=False)
            # Not `add_done_callback`: all clients share its one thread, and a result that never comes would block it.
            self._client.loop.add_callback(settle, remote)
        except Exception as error:
            raise self._error("was lost", _GO_ON) from error
        return local

    def check(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=ABSENCE)
        except TimeoutError as error:
            raise self._error(f"has had no workers for {ABSENCE:g} s", _GO_ON) from error
        except Exception as error:
            raise self._error("was lost", _GO_ON) from error

    def _error(self, message: str, hint: str) -> InputError:
        return InputError.at("", f"the scheduler at {self._address} {message}", hint)


@contextmanager
def _silenced() -> Iterator[None]:
    """Dask logs tracebacks for what we report in a line."""
    levels = {logger: logger.level for logger in map(logging.getLogger, ("distributed", "distributed.client"))}
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _pack(setup: AnySetup) -> _Packed:
    """A program that a command names by its absolute path must be installed on the workers."""
    files = set(setup.model_files)
    if isinstance(setup, WorkerSetup):
        config = setup.config
        installed = {Path(word) for command in commands(config) for word in command}
        files = {*source_files(config), *neighbouring_scripts(config), *files} - installed
    return {file: (file.read_bytes(), file.stat().st_mode) for file in files}


class _Shipment:
    """The setup and its files. A Dask worker unpacks it on first use."""

    def __init__(self, id: str, setup: AnySetup, files: _Packed) -> None:
        self._id, self._setup, self._files = id, setup, files
        self._unpacked: _Unpacked | None = None

    def __reduce__(self) -> tuple[type["_Shipment"], tuple[str, AnySetup, _Packed]]:
        return _Shipment, (self._id, self._setup, self._files)

    def pool(self) -> ProcessPool:
        with _unpacking:
            if self._unpacked is None:
                self._unpacked = _unpacked.get(self._id) or _Unpacked(self._setup, self._files)
                _unpacked[self._id] = self._unpacked
                weakref.finalize(self, _linger, self._unpacked).atexit = False
            return self._unpacked.pool


class _Unpacked:
    """A shipment's files and processes on one Dask worker. They are cleared away once nothing refers to this."""

    def __init__(self, setup: AnySetup, files: _Packed) -> None:
        home = Path(tempfile.mkdtemp(prefix="situate-"))
        weakref.finalize(self, shutil.rmtree, home, ignore_errors=True)
        # Files outside the project's folder keep their places relative to it.
        root = os.path.commonpath([setup.folder, *files])
        for file, (content, mode) in files.items():
            copy = home / file.relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
            copy.chmod(mode)
        folder = home / setup.folder.relative_to(root)
        folder.mkdir(parents=True, exist_ok=True)
        self.pool = ProcessPool(setup.moved_to(folder))
        weakref.finalize(self, self.pool.close)


_unpacked = weakref.WeakValueDictionary[str, _Unpacked]()
_unpacking = threading.Lock()


def _linger(unpacked: _Unpacked) -> None:
    """Dask drops an idle worker's copy of the shipment, though the next task may bring it back at once."""
    holder = threading.Timer(LINGER, lambda: unpacked)
    holder.daemon = True
    holder.start()


def _as_it_is(shipment: _Shipment) -> _Shipment:
    return shipment


def _perform(shipment: _Shipment, task: Task[Any]) -> Any:
    return shipment.pool().perform(task)
