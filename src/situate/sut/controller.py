"""Starts the system under test, a Python class or any program, and asks it for one reply at a time.

Meant for the main thread of a process that only serves runs: it takes over SIGALRM, and leaves modules loaded.
"""

import importlib
import random
import select
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType, ModuleType
from typing import NamedTuple, NoReturn

import msgspec

from situate.base.diagnostic import suggest
from situate.base.text import without_mark
from situate.sut.compiled import compiled
from situate.sut.reply import Json, Reply, SutError, read_reply
from situate.sut.settings import SutSettings

PROTOCOL_VERSION = 1
LINE_LIMIT = 1_000_000
FAREWELL = 1.0
"""Seconds that a program gets to end by itself."""

Observation = dict[str, Json]
Controller = Callable[[Observation], Reply]
_Exchange = Callable[[Observation], bytes]


class Instance(NamedTuple):
    """Of a system under test, for one robot."""

    robot: str | None
    settings: SutSettings
    parameters: Mapping[str, float]
    seed: int


class _NoReply(BaseException):
    """The step limit has passed. No `except Exception` of the controller's catches it."""


@contextmanager
def start_controller(
    settings: SutSettings, folder: Path, parameters: Mapping[str, float], seed: int
) -> Iterator[Controller]:
    """The controller for one run. Whatever goes wrong with it is raised as a SutError."""

    def give_up(_signal: int, _frame: FrameType | None) -> NoReturn:
        raise _NoReply

    def ask(observation: Observation) -> Reply:
        # A signal is the one thing that interrupts both a loop in Python and a read from a pipe.
        try:
            signal.setitimer(signal.ITIMER_REAL, settings.step_limit)
            try:
                line = exchange(observation)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except _NoReply as timeout:
            hint = "it must write a line for each observation, and flush it"
            if settings.python:
                hint = f"it was at {log_traceback(timeout, folder)}"
            raise SutError(f"gave no reply within its step_limit of {settings.step_limit:g} s; {hint}") from None
        return read_reply(line)

    signal.signal(signal.SIGALRM, give_up)
    parameters = {**settings.parameters, **parameters}
    if settings.python:
        exchange = _instance(settings.python, folder, parameters, seed)
        yield ask
    elif settings.command:
        with _program(settings.command, folder, parameters, seed) as exchange:
            yield ask
    else:
        raise SutError("has neither 'python' nor 'command' in its table of situate.toml")


def _instance(name: str, folder: Path, parameters: Mapping[str, float], seed: int) -> _Exchange:
    """Of a Python class. Its replies go through JSON too, so that both kinds of controller are checked alike."""
    import numpy

    source, _, attribute = name.rpartition(":")
    random.seed(seed)
    numpy.random.seed(seed)
    try:
        module = load_module(source, folder)
        step = getattr(module, attribute)(**parameters).step if hasattr(module, attribute) else None
    except (Exception, SystemExit) as error:
        raise _crash("could not be started:", error, folder) from None
    if step is None:
        problem = f"could not be started: {source} has no class '{attribute}'"
        hint = suggest(attribute, (name for name, value in vars(module).items() if isinstance(value, type)))
        raise SutError(f"{problem}; {hint}" if hint else problem)
    encode = msgspec.json.Encoder(enc_hook=plain).encode

    def exchange(observation: Observation) -> bytes:
        try:
            reply = step(observation)
        except (Exception, SystemExit) as error:
            raise _crash("raised", error, folder) from None
        try:
            return encode(reply)
        except (TypeError, ValueError, RecursionError) as error:
            raise SutError(f"returned what is not JSON: {error}") from None

    return exchange


def load_module(source: str, folder: Path) -> ModuleType:
    # Python trusts bytecode whose source has the same size and second, which a quick edit leaves unchanged.
    sys.dont_write_bytecode = True
    if not source.endswith(".py"):
        sys.path.insert(0, str(folder))
        return importlib.import_module(source)
    file = folder / source
    sys.path.insert(0, str(file.parent))
    # A file such as `random.py` must not take the place of a module that is in use.
    module = ModuleType(f"{file.stem}_sut" if file.stem in sys.modules else file.stem)
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compiled(file.read_bytes(), str(file)), module.__dict__)
    return module


def plain(value: object) -> Json:
    """NumPy's numbers and arrays, and the like."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a value of the type {type(value).__name__}")


def _crash(verb: str, error: BaseException, folder: Path) -> SutError:
    place = log_traceback(error, folder)
    problem = f"{verb} {type(error).__name__}: {str(error)[:500]}"
    return SutError(f"{problem} ({place})" if place else problem)


def log_traceback(error: BaseException, folder: Path) -> str:
    """Prints the controller's part of the traceback, for the run's log, and returns its last place in the project."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    sys.stderr.writelines(traceback.format_list(frames))
    frames = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)] or frames
    return f"{Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""


@contextmanager
def _program(command: list[str], folder: Path, parameters: Mapping[str, float], seed: int) -> Iterator[_Exchange]:
    try:
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except (OSError, ValueError) as error:
        raise SutError(f"could not be started: {error}") from None
    writer, reader = process.stdin, process.stdout
    assert writer and reader
    greeting = {"version": PROTOCOL_VERSION, "seed": seed, "parameters": parameters}

    def exchange(observation: Observation) -> bytes:
        with suppress(BrokenPipeError):  # the read below then says how it ended
            writer.write(msgspec.json.encode(observation | greeting) + b"\n")
            writer.flush()
        greeting.clear()  # it goes with the first observation alone
        line = reader.readline(LINE_LIMIT + 1)
        if len(line) > LINE_LIMIT:
            raise SutError(f"sent a line that is longer than the limit of {LINE_LIMIT / 1e6:g} MB")
        if line:
            return without_mark(line)
        try:
            status = process.wait(FAREWELL)
        except subprocess.TimeoutExpired:
            raise SutError("closed its standard output") from None
        raise SutError(describe_exit(status))

    try:
        yield exchange
        with suppress(BrokenPipeError):
            writer.close()
        # A spare reply means that the ones before it answered other observations than we thought.
        readable, _, _ = select.select([reader], [], [], FAREWELL)
        if readable and b"{" in reader.read1(LINE_LIMIT):  # type: ignore[attr-defined]
            raise SutError("wrote more replies than there were observations")
    finally:
        process.kill()
        process.wait()


def describe_exit(status: int) -> str:
    return f"exited with status {status}" if status >= 0 else f"was ended by a signal ({signal.strsignal(-status)})"
