"""Simulates scenes for a worker, each in a fork of its own.

The worker has the simulator loaded and has never run the controller, so every run starts warm and from the same
state. A fork's death costs that run alone. The trace goes to a file as it is made, and so outlives a crash.
"""

import gc
import os
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Mapping
from contextlib import ExitStack, nullcontext, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import IO, TYPE_CHECKING, NoReturn

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.trial import Recorded, WorkerSetup
from situate.model.trace import Missed, Motion, Played, Record, microseconds
from situate.simulate.adapter import SetupError, SimulationError
from situate.simulate.deadlines import deadlines_of
from situate.simulate.job import Job, RunConfig, header_of, until_of
from situate.simulate.simulator import connect
from situate.sut.controller import describe_exit
from situate.sut.reply import FellBehind
from situate.sut.ros2.unmapped import unmapped_signals
from situate.sut.usage import Usage, UsageWatcher

if TYPE_CHECKING:
    from situate.protocol.system import System

LOG_LIMIT = 65_536
"""Bytes that are kept of what a run prints, from its end."""
QUOTED = 400
"""Characters from the end of a program's output that go into the error."""
TRIES = 3
"""Of a run in real time that falls behind. Such a run has no verdict, so no try is picked for its result."""
_READINGS = "readings.jsonl"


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


class SceneTrial(Struct, frozen=True):
    job: Job

    @property
    def seed(self) -> int:
        return self.job.seed

    @property
    def parameters(self) -> Mapping[str, float]:
        return self.job.parameters

    def inputs(self, config: RunConfig) -> bytes:
        return msgspec.json.encode((self.job, until_of(config, self.job.scene)))

    def is_long_enough(self, config: RunConfig, trace: bytes) -> bool:
        last_line = trace[trace.rfind(b"\n", 0, -1) :]
        first_line = trace[: trace.find(b"\n")]
        spent = microseconds(msgspec.json.decode(last_line)["t"]) - microseconds(
            msgspec.json.decode(first_line)["until"]
        )
        records = map(_decode_record, trace.splitlines())  # lazily: most answers need none
        return deadlines_of(config.specification, config.simulation.step).wanted(spent, records) <= spent

    def lost(self, config: RunConfig, error: str) -> Recorded:
        return recorded_run(config, self.job, config.simulation.simulator, Ending(error))


_decode_record = msgspec.json.Decoder(Record).decode


class ScenePlayer:
    system: "System | None" = None

    def __init__(self, setup: WorkerSetup, campaign: Connection) -> None:
        self._config, self._campaign = setup.config, campaign
        self._simulator = _warm_up(setup.config)

    def play(self, trial: SceneTrial) -> Recorded:
        for _ in range(TRIES):
            recorded, fell_behind = self._try(trial)
            if not fell_behind:
                break
        return recorded

    def _try(self, trial: SceneTrial) -> tuple[Recorded, bool]:
        readings = b""
        try:
            with ExitStack() as resources:
                fork = _Fork(self._config, trial.job, self._campaign, resources)
                ending, body, log = fork.finish()
                readings = fork.readings()
        except OSError as error:  # such as a full disk
            ending, body, log = Ending(f"the run could not be started: {error}"), b"", ""
        recorded = recorded_run(self._config, trial.job, self._simulator, ending, body, log)
        return replace(recorded, readings=readings), ending.fell_behind

    def close(self) -> None:
        """Each fork has been cleared away with its run."""


def recorded_run(
    config: RunConfig, job: Job, simulator: str, ending: Ending, body: bytes = b"", log: str = ""
) -> Recorded:
    """Puts the header before the records that the run has left."""
    error = ending.error
    if error is not None:
        body = body[: body.rfind(b"\n") + 1]  # the last line may be cut
        last_line = body.rfind(b"\n", 0, -1) + 1
        if body.startswith(b'{"kind":"end"', last_line):  # it died on its way out
            body = body[:last_line]
        if log.strip() and (config.simulation.command or any(sut.command for sut in config.suts.values())):
            error += f"; its last output: {log.strip()[-QUOTED:]!r}"
        error = error.encode(errors="replace").decode()
    header = replace(
        header_of(job.scene, until_of(config, job.scene) if ending.until is None else ending.until),
        si=ending.si,
        deliveries=ending.deliveries,
        unrecorded=ending.unrecorded or unmapped_signals(config.sut.ros2, config.specification),
        test=job.scene.test,
        scene=job.scene_file,
        sut=config.sut_name,
        simulator=simulator,
        error=error,
        missed=ending.missed,
        played=ending.played,
        motion=ending.motion,
    )
    notes = (*ending.notes, *(missed.reason for missed in ending.missed))
    trace = msgspec.json.encode(header) + b"\n" + body
    return Recorded(
        trace=trace, error=error, notes=notes, log=log, usage=ending.usage, is_setup_error=ending.is_setup_error
    )


def _warm_up(config: RunConfig) -> str:
    """Does once what every run would, and returns the simulator's name and version."""
    import numpy.random  # noqa: F401

    import situate.simulate.runner  # noqa: F401
    from situate.semantics.matcher import compile_search
    from situate.semantics.world import World

    specification = config.specification
    World(specification)  # which works out the geometry of the site's map
    _ = specification.attributes_read
    deadlines_of(specification, config.simulation.step).warm_up()
    for rule in specification.perceptions:
        compile_search(rule.fragment)
    for behaviour in specification.behaviours.values():
        compile_search(behaviour.scope)
    for sut in config.suts.values():
        if sut.ros2:
            with suppress(Exception):  # each run will meet it again, and report it
                from situate.sut.ros2 import bridge, robot  # noqa: F401

                robot.prepare(sut.ros2, config.folder)
    if config.simulation.command:
        return Path(config.simulation.command[0]).name
    name = config.simulation.simulator
    with suppress(Exception):  # each run will meet it again, and report it
        name += f" {connect(name).version}"
    return name


def _allowance(config: RunConfig, job: Job) -> float:
    """Seconds besides the time limit. ROS 2 nodes must start, and may need the run to take its real time."""
    starts = [sut.ros2.start_limit + sut.ros2.warm_up for sut in config.suts.values() if sut.ros2]
    return max(starts) + until_of(config, job.scene) if starts else 0.0


class _Fork:
    """One run. Three pipes lead to it: for its Ending, for what it prints, and one whose end tells it of our death."""

    def __init__(self, config: RunConfig, job: Job, campaign: Connection, resources: ExitStack) -> None:
        self._limit, self._campaign = config.simulation.time_limit, campaign
        self._allowance = _allowance(config, job)
        self._printed = bytearray()
        scratch = resources.enter_context(tempfile.TemporaryDirectory(prefix="situate-", ignore_cleanup_errors=True))
        self._readings = Path(scratch, _READINGS)
        self._sink = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._ending, their_ending = map(resources.enter_context, Pipe(duplex=False))
        self._log, their_log = map(resources.enter_context, Pipe(duplex=False))
        their_lifeline, lifeline = map(resources.enter_context, Pipe(duplex=False))
        gc.freeze()  # a collection in the fork would copy every page that it looks at
        self._pid = os.fork()
        if not self._pid:
            for ours in campaign, self._ending, self._log, lifeline:
                ours.close()
            _run_and_exit(config, job, self._sink, Path(scratch), their_ending, their_log, their_lifeline)
        gc.unfreeze()
        for theirs in their_ending, their_log, their_lifeline:
            theirs.close()
        os.set_blocking(self._log.fileno(), False)

    def finish(self) -> tuple[Ending, bytes, str]:
        """How the run ended, what it recorded, and what it printed."""
        try:
            ending = self._watch()
        finally:
            status = _clear_away(self._pid)
        self._read_log()
        self._sink.seek(0)
        ending = ending or Ending(f"the run's process {describe_exit(status)}")
        return ending, self._sink.read(), self._printed.decode(errors="replace")

    def readings(self) -> bytes:
        return self._readings.read_bytes() if self._readings.exists() else b""

    def _watch(self) -> Ending | None:
        """None if the fork has died."""
        deadline = time.monotonic() + self._limit + self._allowance
        sources = [self._ending, self._log, self._campaign]
        while (left := deadline - time.monotonic()) > 0:
            ready = wait(sources, left)
            if self._campaign in ready:  # it has hung up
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


def _clear_away(child: int) -> int:
    """Ends the run and all that it started, and returns its exit status."""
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
                os.kill(int(stat.parent.name), signal.SIGKILL)


def _run_and_exit(
    config: RunConfig,
    job: Job,
    sink: IO[bytes],
    scratch: Path,
    ending: Connection,
    log: Connection,
    lifeline: Connection,
) -> NoReturn:
    """The fork's side. It must never return into the worker's code."""
    try:
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        threading.Thread(target=_die_with_worker, args=(lifeline.fileno(),), daemon=True).start()
        watcher = UsageWatcher(config.folder, config.sut.python)
        ended = _simulate(config, job, sink, scratch)
        usage = watcher.usage()
        if config.simulation.command:  # what we read of its output is no input
            usage = Usage(libraries=usage.libraries, started_program=True)
        ending.send(replace(ended, usage=usage))
    finally:
        os._exit(0)


def _die_with_worker(lifeline: int) -> None:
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
