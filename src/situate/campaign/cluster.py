"""Runs jobs on the workers of a Dask scheduler, which share no files with us."""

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
from situate.campaign.outcome import Outcome
from situate.campaign.sources import environment, source_files
from situate.campaign.workers import Crew, Workers
from situate.simulate.job import Job, RunConfig

PATIENCE = 10
"""Seconds to wait for the scheduler, and for its first worker."""
ABSENCE = 120
"""Seconds to wait for a new worker once all have died."""
_GO_ON = "the finished runs are kept; go on with --resume"

_Files = dict[Path, tuple[bytes, int]]
"""The content and the mode of each file, by its absolute path here."""


@contextmanager
def connect(config: RunConfig, address: str) -> Iterator[Workers]:
    def refusal(message: str, hint: str = "") -> InputError:
        return InputError.at("", f"the scheduler at {address} {message}", hint)

    try:
        import distributed
    except ImportError as error:
        raise InputError.at("", "--scheduler needs Dask", install_hint("cluster")) from error
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise refusal(f"cannot be reached: {error}") from error
    with _silenced(), client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise refusal("has no workers", f"start some with 'dask worker {address}'") from error
        try:
            environments = set(client.run(environment, config.simulation.simulator).values())
        except Exception as error:
            raise refusal(f"has a worker that cannot run situate: {error}", "install the same version there") from error
        # Unlike scattered data, a task's result is made again when the worker that held it dies.
        shipment = client.submit(_as_it_is, _Shipment(config, _pack(config)), pure=False)

        # Dask's own executor never settles a future whose result is lost with the scheduler.
        def submit(job: Job) -> Future[Outcome]:
            def settle(remote: Any) -> None:
                try:
                    local.set_result(remote.result())
                except BaseException as error:
                    local.set_exception(refusal(f"was lost, or gave up a run: {error!r}", _GO_ON))

            local = Future[Outcome]()
            try:
                client.submit(_run, shipment, job, pure=False).add_done_callback(settle)
            except Exception as error:
                raise refusal("was lost", _GO_ON) from error
            return local

        def check() -> None:
            try:
                client.wait_for_workers(1, timeout=ABSENCE)
            except TimeoutError as error:
                raise refusal(f"has had no workers for {ABSENCE:g} s", _GO_ON) from error
            except Exception as error:
                raise refusal("was lost", _GO_ON) from error

        yield Workers(submit, max(1, sum(client.nthreads().values())), environments, check)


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


def _pack(config: RunConfig) -> _Files:
    """A program that a command names by its absolute path must be installed on the workers."""
    named = {Path(word) for word in (*config.sut.command, *config.simulation.command)}
    return {file: (file.read_bytes(), file.stat().st_mode) for file in source_files(config) if file not in named}


class _Shipment:
    """The config and its files. A Dask worker unpacks it on first use, and clears it away when Dask lets go of it."""

    def __init__(self, config: RunConfig, files: _Files) -> None:
        self._config, self._files = config, files
        self._lock = threading.Lock()
        self._crew: Crew | None = None

    def __reduce__(self) -> tuple[type["_Shipment"], tuple[RunConfig, _Files]]:
        return _Shipment, (self._config, self._files)

    def crew(self) -> Crew:
        with self._lock:
            if self._crew is None:
                home = Path(tempfile.mkdtemp(prefix="situate-"))
                weakref.finalize(self, shutil.rmtree, home, ignore_errors=True)
                root = os.path.commonpath([self._config.folder, *self._files])
                folder = home / self._config.folder.relative_to(root)
                folder.mkdir(parents=True, exist_ok=True)
                for file, (content, mode) in self._files.items():
                    copy = home / file.relative_to(root)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    copy.write_bytes(content)
                    copy.chmod(mode)
                self._crew = Crew(replace(self._config, folder=folder))
                weakref.finalize(self, self._crew.close)
            return self._crew


def _as_it_is(shipment: _Shipment) -> _Shipment:
    return shipment


def _run(shipment: _Shipment, job: Job) -> Outcome:
    return shipment.crew().run(job)
