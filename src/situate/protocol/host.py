"""Serves a Python class for one test, in a fork of this process, so that its crash or hang ends only the fork."""

import json
import os
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Collection
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from situate.sut.controller import load_module
from situate.sut.usage import Usage, UsageWatcher


class Host:
    """It is started like a program that talks on its standard streams, and waited for like a `subprocess.Popen`."""

    def __init__(self, controller: str, folder: Path, log: int, private: Collection[int]) -> None:
        """The fork prints to the file descriptor `log`, and closes the `private` ones."""
        their_input, self.input = os.pipe()
        self.output, their_output = os.pipe()
        self._report, their_report = Pipe(duplex=False)
        self._status: int | None = None
        self._open = [self.input, self.output]
        self.pid = os.fork()
        if not self.pid:
            _host(controller, folder, (their_input, their_output, log), their_report, [*self._open, *private])
        os.close(their_input)
        os.close(their_output)
        their_report.close()

    def wait(self, timeout: float) -> int:
        deadline = time.monotonic() + timeout
        while self._status is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            if pid:
                self._status = os.waitstatus_to_exitcode(status)
            elif time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("host", timeout)
            else:
                time.sleep(0.005)
        return self._status

    def stop(self, patience: float) -> Usage | None:
        """Ends the fork and all that it started. Returns what it has used, if it tells within `patience` seconds."""
        os.close(self.input)
        usage: Usage | None = None
        with self._report, suppress(EOFError, OSError):
            if self._report.poll(patience):
                usage = self._report.recv()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        if self._status is None:
            os.kill(self.pid, signal.SIGKILL)  # it may not have its own group yet
            os.waitpid(self.pid, 0)
        os.close(self.output)
        return usage


def _host(
    controller: str, folder: Path, streams: tuple[int, int, int], report: Connection, private: Collection[int]
) -> NoReturn:
    """The fork's side. It must never return into the caller's code."""
    status = 1
    try:
        lines, replies, log = streams
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for descriptor in private:
            os.close(descriptor)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.chdir(folder)
        watcher = UsageWatcher(folder, controller)
        status = _serve(controller, folder, lines, replies)
        report.send(watcher.usage())
    finally:
        os._exit(status)


def _serve(controller: str, folder: Path, lines: int, replies: int) -> int:
    """Answers each line until there are no more, and returns the exit status."""
    try:
        source, _, attribute = controller.rpartition(":")
        make = getattr(load_module(source, folder), attribute)
        # The pipes stay open until the process ends, so that the harness finds the traceback in the log.
        with open(lines, "rb", closefd=False) as asked, open(replies, "w", encoding="utf-8", closefd=False) as answers:
            instance = None
            for line in map(bytes.decode, asked):
                if instance is None:
                    instance = make(**json.loads(line)["parameters"])
                answer = instance.receive(line.removesuffix("\n"))
                print(json.dumps([] if answer is None else answer), file=answers, flush=True)
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
        return 1
    except BaseException:  # the class is anyone's code
        traceback.print_exc()
        return 1
    return 0
