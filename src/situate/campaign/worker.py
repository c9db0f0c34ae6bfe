"""The worker's side: a warm process that forks for each run.

A fork leaves nothing to the next run, be it a module's state or a simulator's, and its death costs that run alone.
"""

import contextlib
import ctypes
import gc
import importlib
import io
import os
import signal
import sys
import tempfile
import threading
import time
import traceback
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import IO, NoReturn

from msgspec.structs import replace

from situate.campaign.outcome import Ending, Outcome
from situate.campaign.sources import Usage, environment
from situate.model.diagnostic import InputError
from situate.model.matcher import compile_search
from situate.simulate.adapter import SimulationError, simulators
from situate.simulate.job import Bench, Job
from situate.simulate.runner import run
from situate.sut.controller import describe_exit

LOG_LIMIT = 65_536
"""Bytes that are kept of what a run prints, from its end."""
_SET_CHILD_SUBREAPER = 36


def serve(descriptor: int) -> None:
    """Takes a Bench, and then answers each Job with an Outcome until the other side hangs up."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sys.platform == "linux":  # orphans then fall to us, also those that left their process group
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with contextlib.suppress(EOFError, ConnectionError), Connection(descriptor) as connection:
        bench: Bench = connection.recv()
        software, simulator = environment(bench.simulation.simulator), _warm_up(bench)
        while True:
            job = connection.recv()
            try:
                outcome = _attend(bench, job, simulator, connection)
            except OSError as error:  # such as a full disk
                outcome = Outcome.of(bench, job, simulator, Ending(f"the run could not be started: {error}"))
            connection.send(replace(outcome, environment=software))


def _warm_up(bench: Bench) -> str:
    """Does once what every run would, and returns the simulator's name and version."""
    for rule in bench.specification.perceptions:
        compile_search(rule.fragment)
    if bench.simulation.command:
        return Path(bench.simulation.command[0]).name
    name = bench.simulation.simulator
    with contextlib.suppress(Exception):  # each run will meet it again, and report it
        name += f" {simulators()[name].load().version()}"
    return name


def _attend(bench: Bench, job: Job, simulator: str, campaign: Connection) -> Outcome:
    with (
        tempfile.TemporaryDirectory(prefix="situate-", ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryFile(buffering=0) as sink,
    ):
        (ours, theirs), (log, log_end) = Pipe(), os.pipe()
        gc.freeze()  # a collection in the fork would copy every page that it looks at
        if not (child := os.fork()):
            campaign.close()
            ours.close()
            _be_run(bench, job, sink, Path(scratch), theirs, log_end)
        theirs.close()
        os.close(log_end)
        printed = bytearray()
        try:
            ending = _watch(ours, log, printed, campaign, bench.simulation.time_limit)
        finally:
            status = _clear_away(child)
            ours.close()
        os.set_blocking(log, False)
        with open(log, "rb", buffering=0) as rest:
            printed += rest.read(LOG_LIMIT) or b""
        sink.seek(0)
        body = sink.read()
    ending = ending or Ending(f"the run's process {describe_exit(status)}")
    for name in ending.libraries:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    return Outcome.of(bench, job, simulator, ending, body, printed[-LOG_LIMIT:].decode(errors="replace"))


def _watch(run: Connection, log: int, printed: bytearray, campaign: Connection, limit: float) -> Ending | None:
    """None if the run died."""
    deadline, sources = time.monotonic() + limit, list[Connection | int]([run, log, campaign])
    while (left := deadline - time.monotonic()) > 0:
        ready = wait(sources, left)
        if campaign in ready:
            raise EOFError
        if log in ready:
            printed += (block := os.read(log, LOG_LIMIT))
            del printed[:-LOG_LIMIT]
            if not block:
                sources.remove(log)
        if run in ready:
            try:
                ending: Ending = run.recv()
            except (EOFError, ConnectionError):
                return None
            return ending
    return Ending(f"the run took longer than its time_limit of {limit:g} s")


def _clear_away(child: int) -> int:
    """Ends the run and all that it started, and returns its exit status."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    for kill in os.kill, os.killpg:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for stat in Path("/proc").glob("[0-9]*/stat"):
                    with contextlib.suppress(OSError):
                        if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                            os.kill(int(stat.parent.name), signal.SIGKILL)
                os.wait()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    return status


def _be_run(bench: Bench, job: Job, sink: io.FileIO, scratch: Path, worker: Connection, log: int) -> NoReturn:
    try:
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.dup2(log, 1)
        os.dup2(log, 2)
        threading.Thread(target=_die_with, args=(worker.fileno(),), daemon=True).start()
        usage = Usage(bench)
        ending = _perform(bench, job, io.BufferedRandom(sink), scratch)
        ending.files = usage.files()
        if threading.active_count() <= 2:  # a library's own threads would be missing from later forks
            ending.libraries = usage.libraries()
        worker.send(ending)
    finally:
        os._exit(0)


def _die_with(worker: int) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    with contextlib.suppress(OSError):
        os.read(worker, 1)
    os.killpg(0, signal.SIGKILL)


def _perform(bench: Bench, job: Job, sink: IO[bytes], scratch: Path) -> Ending:
    try:
        os.chdir(bench.folder)
        with sink:
            if not bench.simulation.command:
                return Ending(None, run(bench, job, sink))
            from situate.simulate.external import run_command

            return Ending(None, *run_command(bench, job, sink, scratch))
    except (SimulationError, InputError) as error:
        return Ending(str(error))
    except BaseException as error:  # an adapter is anyone's code
        traceback.print_exc()
        return Ending(f"the simulation failed with {type(error).__name__}: {error}")
