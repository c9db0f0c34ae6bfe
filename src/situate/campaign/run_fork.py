"""Simulates one scene in a fork, and ends all that the run has started.

A fork's death costs that run alone. The trace goes to a file as it is made, and so outlives a crash.
"""

import ctypes
import gc
import os
import signal
import sys
import tempfile
import threading
import time
import traceback
from contextlib import ExitStack, nullcontext, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import IO, NoReturn

from msgspec import Struct
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.model.trace import Missed, Motion, Played
from situate.simulate.adapter import SetupError, SimulationError
from situate.simulate.job import Job, RunConfig, until_of
from situate.sut.controller import describe_exit
from situate.sut.reply import FellBehind
from situate.sut.ros2 import keeper
from situate.sut.usage import Usage, UsageWatcher

LOG_LIMIT = 65_536
"""Bytes that are kept of what a run prints, from its end."""
_READINGS = "readings.jsonl"

_SET_CHILD_SUBREAPER = 36


class Ending(Struct, frozen=True):
    """How a run ended, as its process tells it."""

    error: str | None = None
    notes: tuple[str, ...] = ()
    si: bool = True  # these seven go into the trace's header
    unrecorded: tuple[str, ...] = ()
    missed: tuple[Missed, ...] = ()
    played: tuple[Played, ...] = ()
    motion: Motion | None = None
    until: float | None = None  # where the run's missions may have moved it
    deliveries: bool = True
    usage: Usage | None = None
    is_setup_error: bool = False
    fell_behind: bool = False


class Remains(Struct, frozen=True):
    """What is left of a run once its process is gone."""

    ending: Ending
    body: bytes = b""  # of its trace
    log: str = ""  # the end of what it printed
    readings: bytes = b""


def run_in_fork(config: RunConfig, job: Job, worker: Connection) -> Remains:
    """Ends the run and exits, if the worker hangs up meanwhile."""
    try:
        with ExitStack() as resources:
            return _Fork(config, job, worker, resources).finish()
    except OSError as error:  # such as a full disk
        return Remains(Ending(f"the run could not be started: {error}"))


def _allowance(config: RunConfig, job: Job) -> float:
    """Seconds besides the time limit. ROS 2 nodes must start, and may need the run to take its real time."""
    starts = [sut.ros2.start_limit + sut.ros2.warm_up for sut in config.suts.values() if sut.ros2]
    return max(starts) + until_of(config, job.scene) if starts else 0.0


class _Fork:
    """One run. Three pipes lead to it: for its Ending, for what it prints, and one whose end tells it of our death."""

    def __init__(self, config: RunConfig, job: Job, worker: Connection, resources: ExitStack) -> None:
        self._limit, self._worker = config.simulation.time_limit, worker
        self._allowance = _allowance(config, job)
        self._printed = bytearray()
        scratch = resources.enter_context(tempfile.TemporaryDirectory(prefix="situate-", ignore_cleanup_errors=True))
        self._readings = Path(scratch, _READINGS)
        self._sink = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._ending, their_ending = map(resources.enter_context, Pipe(duplex=False))
        self._log, their_log = map(resources.enter_context, Pipe(duplex=False))
        their_lifeline, lifeline = map(resources.enter_context, Pipe(duplex=False))
        self._pid = os.fork()
        if not self._pid:
            gc.freeze()  # a collection would copy every page that it looks at
            for ours in worker, self._ending, self._log, lifeline:
                ours.close()
            _run_and_exit(config, job, self._sink, Path(scratch), their_ending, their_log, their_lifeline)
        for theirs in their_ending, their_log, their_lifeline:
            theirs.close()
        os.set_blocking(self._log.fileno(), False)

    def finish(self) -> Remains:
        try:
            ending = self._watch()
        finally:
            status = clear_away(self._pid)
        self._read_log()
        self._sink.seek(0)
        ending = ending or Ending(f"the run's process {describe_exit(status)}")
        readings = self._readings.read_bytes() if self._readings.exists() else b""
        return Remains(ending, self._sink.read(), self._printed.decode(errors="replace"), readings)

    def _watch(self) -> Ending | None:
        """None if the fork has died."""
        deadline = time.monotonic() + self._limit + self._allowance
        sources = [self._ending, self._log, self._worker]
        while (left := deadline - time.monotonic()) > 0:
            ready = wait(sources, left)
            if self._worker in ready:  # it has hung up
                sys.exit()
            if self._log in ready and not self._read_log():
                sources.remove(self._log)
            if self._ending in ready:
                try:
                    ending: Ending = self._ending.recv()
                except (EOFError, OSError):
                    return None
                return ending
        return Ending(f"the run took longer than its time_limit of {self._limit:g} s")

    def _read_log(self) -> bool:
        """False once the log is closed."""
        try:
            block = os.read(self._log.fileno(), LOG_LIMIT)
        except BlockingIOError:
            return True
        self._printed += block
        del self._printed[:-LOG_LIMIT]
        return bool(block)


def adopt_orphans() -> None:
    """From now on they fall to this process, also those that left their process group. Only Linux can do that."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def clear_away(child: int) -> int:
    """Ends the child and all that it started, and returns its exit status."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    for kill in os.kill, os.killpg:
        with suppress(ProcessLookupError, PermissionError):
            kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    # Those that left the process group have become our children, and so will theirs when they die.
    with suppress(ChildProcessError):
        while True:
            has_ended, _ = os.waitpid(-1, os.WNOHANG)
            if not has_ended:
                _kill_children()
                os.wait()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    return status


def _kill_children() -> None:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            _state, parent, *_ = stat.read_bytes().rpartition(b")")[2].split()
            if int(parent) == os.getpid():
                keeper.kill(int(stat.parent.name))  # it may be a ROS 2 node whose keeper we have just killed


def _run_and_exit(
    config: RunConfig,
    job: Job,
    sink: IO[bytes],
    scratch: Path,
    ending: Connection,
    log: Connection,
    lifeline: Connection,
) -> NoReturn:
    """The fork's side. It must never return into its parent's code."""
    try:
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        threading.Thread(target=_die_with_parent, args=(lifeline.fileno(),), daemon=True).start()
        watcher = UsageWatcher(config.folder, config.sut.python)
        ended = _simulate(config, job, sink, scratch)
        usage = watcher.usage()
        if config.simulation.command:  # what we read of its output is no input
            usage = Usage(libraries=usage.libraries, started_program=True)
        ending.send(replace(ended, usage=usage))
    finally:
        os._exit(0)


def _die_with_parent(lifeline: int) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # they are for the run's thread
    with suppress(OSError):
        os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


def _simulate(config: RunConfig, job: Job, sink: IO[bytes], scratch: Path) -> Ending:
    from situate.simulate.runner import run

    try:
        os.chdir(config.folder)
        with sink:
            if not config.simulation.command:
                with nullcontext() if config.bags == "none" else (scratch / _READINGS).open("wb") as readings:
                    ran = run(config, job, sink, readings)
                return Ending(notes=ran.notes, missed=ran.missed, played=ran.played, motion=ran.motion, until=ran.until)
            from situate.simulate.command.external import run_command

            notes, header = run_command(config, job, sink, scratch)
            return Ending(
                notes=tuple(notes),
                si=header.si,
                unrecorded=header.unrecorded,
                missed=header.missed,
                played=header.played,
                motion=header.motion,
                until=header.until,
                deliveries=header.deliveries,
            )
    except (SimulationError, InputError) as error:
        fell_behind = isinstance(error.__cause__, FellBehind)
        return Ending(str(error), is_setup_error=isinstance(error, SetupError), fell_behind=fell_behind)
    except BaseException as error:  # an adapter is anyone's code
        traceback.print_exc()
        return Ending(f"the simulation failed with {type(error).__name__}: {error}")
