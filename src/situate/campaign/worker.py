"""The worker's side: a warm process that has its runs made by a fork of itself.

A fork's death costs one run, and its state ends with it. As forking costs more than a short run, a fork takes the next
run too where neither the controller nor the simulator can have left anything in it.
"""

import contextlib
import ctypes
import gc
import importlib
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
from typing import NoReturn

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.outcome import Ending, Outcome
from situate.campaign.sources import environment
from situate.campaign.usage import Usage
from situate.semantics.matcher import compile_search
from situate.simulate.adapter import SimulationError, simulators
from situate.simulate.job import Job, RunConfig
from situate.simulate.runner import run
from situate.sut.controller import describe_exit

LOG_LIMIT = 65_536
"""Bytes that are kept of what a run prints, from its end."""
_SET_CHILD_SUBREAPER = 36


def serve(descriptor: int) -> None:
    """Takes a RunConfig, says when it is ready, and answers each Job with an Outcome until the other side hangs up."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sys.platform == "linux":  # orphans then fall to us, also those that left their process group
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with contextlib.suppress(EOFError, ConnectionError), Connection(descriptor) as campaign:
        config: RunConfig = campaign.recv()
        software, simulator = environment(config.simulation.simulator), _warm_up(config)
        campaign.send(None)
        fork: _Fork | None = None
        libraries: list[str] = []  # that the next fork should find imported
        try:
            while job := campaign.recv():
                try:
                    while libraries and not fork:
                        with contextlib.suppress(Exception):
                            importlib.import_module(libraries.pop(0))
                    fork = fork or _Fork(config, campaign)
                    ending, body, log = fork.run(job)
                except OSError as error:  # such as a full disk
                    ending, body, log = Ending(f"the run could not be started: {error}"), b"", ""
                if fork and not ending.is_clean:
                    fork.close()
                    fork = None
                campaign.send(replace(Outcome.of(config, job, simulator, ending, body, log), environment=software))
                libraries += ending.libraries
        finally:
            if fork:
                fork.close()


def _warm_up(config: RunConfig) -> str:
    """Does once what every run would, and returns the simulator's name and version."""
    for rule in config.specification.perceptions:
        compile_search(rule.fragment)
    if config.simulation.command:
        return Path(config.simulation.command[0]).name
    name = config.simulation.simulator
    with contextlib.suppress(Exception):  # each run will meet it again, and report it
        name += f" {simulators()[name].load().version()}"
    return name


class _Fork:
    def __init__(self, config: RunConfig, campaign: Connection) -> None:
        self._limit, self._campaign = config.simulation.time_limit, campaign
        self._status: int | None = None
        with contextlib.ExitStack() as held, contextlib.ExitStack() as given:
            scratch = held.enter_context(tempfile.TemporaryDirectory(prefix="situate-", ignore_cleanup_errors=True))
            self._sink = held.enter_context(tempfile.TemporaryFile(buffering=0))
            (self._line, line), (self._log, log), (self._leash, leash) = Pipe(), Pipe(False), Pipe()
            for ours, theirs in (self._line, line), (self._log, log), (self._leash, leash):
                held.enter_context(ours)
                given.enter_context(theirs)
            gc.freeze()  # a collection in the fork would copy every page that it looks at
            self._pid = os.fork()
            if not self._pid:
                for ours in campaign, self._line, self._log, self._leash:
                    ours.close()
                _take_runs(config, self._sink.fileno(), Path(scratch), line, log, leash)
            self._held = held.pop_all()
        os.set_blocking(self._log.fileno(), False)

    def run(self, job: Job) -> tuple[Ending, bytes, str]:
        """How the run ended, what it recorded, and what it printed."""
        printed = bytearray()
        self._sink.truncate(self._sink.seek(0))
        try:
            self._line.send(job)
            ending = self._watch(printed)
        except (EOFError, ConnectionError):
            ending = Ending(f"the run's process {describe_exit(self._stop())}")
        if not ending.is_clean:
            self._stop()
        self._listen(printed)
        self._sink.seek(0)
        return ending, self._sink.read(), printed.decode(errors="replace")

    def close(self) -> None:
        with self._held:
            self._stop()

    def _stop(self) -> int:
        if self._status is None:
            self._status = _clear_away(self._pid)
        return self._status

    def _watch(self, printed: bytearray) -> Ending:
        deadline, sources = time.monotonic() + self._limit, [self._line, self._log, self._campaign]
        while (left := deadline - time.monotonic()) > 0:
            ready = wait(sources, left)
            if self._campaign in ready:  # it has hung up
                sys.exit()
            if self._log in ready and not self._listen(printed):
                sources.remove(self._log)
            if self._line in ready:
                ending: Ending = self._line.recv()
                return ending
        return Ending(f"the run took longer than its time_limit of {self._limit:g} s")

    def _listen(self, printed: bytearray) -> bool:
        """False once the log is closed."""
        try:
            printed += (block := os.read(self._log.fileno(), LOG_LIMIT))
        except BlockingIOError:
            return True
        del printed[:-LOG_LIMIT]
        return bool(block)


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


def _take_runs(
    config: RunConfig, sink: int, scratch: Path, line: Connection, log: Connection, leash: Connection
) -> NoReturn:
    """The fork's side."""
    try:
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        threading.Thread(target=_die_with, args=(leash.fileno(),), daemon=True).start()
        usage = Usage(config)
        while True:
            ending = _perform(config, line.recv(), sink, scratch)
            ending.files = usage.files()
            if threading.active_count() <= 2:  # a library's own threads would be missing from later forks
                ending.libraries = usage.libraries()
            ending.is_clean = ending.is_clean and usage.forget()
            line.send(ending)
    finally:
        os._exit(0)


def _die_with(worker: int) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    with contextlib.suppress(OSError):
        os.read(worker, 1)
    os.killpg(0, signal.SIGKILL)


def _perform(config: RunConfig, job: Job, descriptor: int, scratch: Path) -> Ending:
    try:
        os.chdir(config.folder)
        with open(descriptor, "r+b", closefd=False) as sink:
            if not config.simulation.command:
                adapter = simulators()[config.simulation.simulator].load()
                missed, motion = run(config, job, sink)
                return Ending(missed=missed, motion=motion, is_clean=getattr(adapter, "is_stateless", False))
            from situate.simulate.external import run_command

            notes, header = run_command(config, job, sink, scratch)
            return Ending(None, notes, header.si, header.unrecorded, header.missed, header.motion)
    except (SimulationError, InputError) as error:
        return Ending(str(error))
    except BaseException as error:  # an adapter is anyone's code
        traceback.print_exc()
        return Ending(f"the simulation failed with {type(error).__name__}: {error}")
