"""Hands tasks to the workers of a Dask scheduler, which share no files with us.

Each Dask worker unpacks the system under test once, and then drives a pool of our own worker processes.
"""

import logging
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.base.extras import install_hint
from situate.campaign.sources import commands, environment, neighbouring_scripts, source_files
from situate.campaign.trial import WorkerSetup
from situate.campaign.worker import Task
from situate.campaign.workers import TASKS_AHEAD, ProcessPool, Workers

PATIENCE = 10
"""Seconds to wait for the scheduler, and for its first worker."""
ABSENCE = 120
"""Seconds to wait for a new worker once all have died."""
_GO_ON = "the finished runs are kept; go on with --resume"

_Packed = dict[Path, tuple[bytes, int]]
"""The content and the mode of each file, by its absolute path here."""


@contextmanager
def cluster_workers(setup: WorkerSetup, address: str) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError as error:
        raise InputError.at("", "--scheduler needs Dask", install_hint("cluster")) from error
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError.at("", f"the scheduler at {address} cannot be reached: {error}") from error
    with _silenced(), client:
        cluster = _Cluster(client, address, setup)
        ahead = 1 if setup.is_exclusive else TASKS_AHEAD * max(1, sum(client.nthreads().values()))
        yield Workers(cluster.submit, ahead, cluster.environments, cluster.check)


class _Cluster:
    def __init__(self, client: Any, address: str, setup: WorkerSetup) -> None:
        self._client, self._address = client, address
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise self._error("has no workers", f"start some with 'dask worker {address}'") from error
        try:
            self.environments = set(client.run(environment, setup.config.simulation.simulator).values())
        except Exception as error:
            message = f"has a worker that cannot run situate: {error}"
            raise self._error(message, "install the same version there") from error
        # Unlike scattered data, a task's result is made again when the worker that held it dies.
        self._shipment = client.submit(_as_it_is, _Shipment(setup, _pack(setup)), pure=False)

    def submit(self, task: Task[Any]) -> Future[Any]:
        """Dask's own executor never settles a future whose result is lost with the scheduler, so we make ours."""
        local: Future[Any] = Future()

        def settle(remote: Any) -> None:
            try:
                local.set_result(remote.result())
            except BaseException as error:
                local.set_exception(self._error(f"was lost, or gave up a run: {error!r}", _GO_ON))

        try:
            remote = self._client.submit(_perform, self._shipment, task, pure=False)
        except Exception as error:
            raise self._error("was lost", _GO_ON) from error
        # Not `add_done_callback`: all clients share its one thread, and a result that never comes would block it.
        threading.Thread(target=settle, args=(remote,), daemon=True).start()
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
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _pack(setup: WorkerSetup) -> _Packed:
    """A program that a command names by its absolute path must be installed on the workers."""
    config = setup.config
    installed = {Path(word) for command in commands(config) for word in command}
    files = {*source_files(config), *neighbouring_scripts(config), *setup.model_files} - installed
    return {file: (file.read_bytes(), file.stat().st_mode) for file in files}


class _Shipment:
    """The setup and its files. A Dask worker unpacks it on first use, and clears it away when Dask lets go of it."""

    def __init__(self, setup: WorkerSetup, files: _Packed) -> None:
        self._setup, self._files = setup, files
        self._lock = threading.Lock()
        self._pool: ProcessPool | None = None

    def __reduce__(self) -> tuple[type["_Shipment"], tuple[WorkerSetup, _Packed]]:
        return _Shipment, (self._setup, self._files)

    def pool(self) -> ProcessPool:
        with self._lock:
            if self._pool is None:
                config = replace(self._setup.config, folder=self._unpack())
                self._pool = ProcessPool(replace(self._setup, config=config))
                weakref.finalize(self, self._pool.close)
            return self._pool

    def _unpack(self) -> Path:
        """Returns the project's folder here. Files outside it keep their places relative to it."""
        home = Path(tempfile.mkdtemp(prefix="situate-"))
        weakref.finalize(self, shutil.rmtree, home, ignore_errors=True)
        project = self._setup.config.folder
        root = os.path.commonpath([project, *self._files])
        for file, (content, mode) in self._files.items():
            copy = home / file.relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
            copy.chmod(mode)
        folder = home / project.relative_to(root)
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def _as_it_is(shipment: _Shipment) -> _Shipment:
    return shipment


def _perform(shipment: _Shipment, task: Task[Any]) -> Any:
    return shipment.pool().perform(task)
