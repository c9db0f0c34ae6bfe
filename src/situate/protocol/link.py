"""The line to the system under test: a Python class, a program's standard streams, or a TCP address."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from situate.protocol.host import Host
from situate.sut.controller import FAREWELL, LINE_LIMIT, PROTOCOL_VERSION, describe_exit
from situate.sut.settings import SutSettings
from situate.sut.usage import Usage

START_LIMIT = 30.0
"""Seconds that a program gets at least until its first answer."""
_LOG_LIMIT = 100_000


class Breakdown(Exception):
    """`reason` reads on from "it"."""

    def __init__(self, how: Literal["crashed", "hung", "garbled"], reason: str) -> None:
        super().__init__(how, reason)
        self.how, self.reason = how, reason


class SutConnection:
    """Each test has a new process or a new connection. A server that we start lives on until it fails."""

    def __init__(self, settings: SutSettings, folder: Path, hang_up: int) -> None:
        """When the file descriptor `hang_up` becomes readable, the campaign is over and this process exits."""
        self._settings, self._folder, self._hang_up = settings, folder, hang_up
        self._host: Host | None = None
        self._program: subprocess.Popen[bytes] | None = None
        self._socket: socket.socket | None = None
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (see close)
        machine, _, port = (settings.address or ":0").rpartition(":")
        self._machine, self._port = machine.strip("[]"), int(port)
        self._takes_free_port = settings.address is not None and self._port == 0
        self._source = self._sink = -1  # file descriptors
        self._unread = b""

    def begin(self, seed: int) -> bytes:
        """Starts a test, and returns the system's first answer."""
        settings = self._settings
        is_started_by_us = settings.python or settings.command
        limit = max(settings.step_limit, START_LIMIT) if is_started_by_us else settings.step_limit
        self._unread = b""
        self._log.truncate(0)
        try:
            if settings.python:
                self._host = Host(settings.python, self._folder, self._log.fileno(), [self._hang_up])
                self._source, self._sink = self._host.output, self._host.input
            elif settings.command and not self._program:
                self._start_program()
            if settings.address:
                self._connect(time.monotonic() + limit)
        except (OSError, ValueError) as error:
            raise Breakdown("crashed", f"could not be reached: {error}") from None
        os.set_blocking(self._source, False)
        os.set_blocking(self._sink, False)
        start = {"kind": "start", "version": PROTOCOL_VERSION, "seed": seed, "parameters": settings.parameters}
        return self.ask(json.dumps(start), limit)

    def ask(self, line: str, limit: float | None = None) -> bytes:
        """Sends a line and returns the answer. Both go on at once, or a long line could block on a full pipe."""
        limit = limit or self._settings.step_limit
        deadline = time.monotonic() + limit
        unsent = f"{line}\n".encode()
        if self._unread.strip():
            raise Breakdown("garbled", "had answered with more than one line")
        while unsent or b"\n" not in self._unread:
            left = max(0, deadline - time.monotonic())
            sinks = [self._sink] if unsent else []
            readable, writable, _ = select.select([self._source, self._hang_up], sinks, [], left)
            if self._hang_up in readable:
                sys.exit()
            if not readable and not writable:
                raise Breakdown("hung", f"gave no answer within its step_limit of {limit:g} s")
            try:
                if writable:
                    unsent = unsent[os.write(self._sink, unsent) :]
                if readable:
                    self._receive()
            except OSError:
                raise self._crash() from None
        answer, _, self._unread = self._unread.partition(b"\n")
        return answer

    def end(self, breakdown: Breakdown | None) -> Usage | None:
        """Ends a test. Returns what the system has used; None if a Python class could not tell."""
        if self._socket:
            self._socket.close()
        if breakdown or not self._settings.address:
            self._stop_program()
        if self._host is None:
            return Usage()
        host, self._host = self._host, None
        has_hung = breakdown is not None and breakdown.how == "hung"
        return host.stop(patience=0 if has_hung else self._settings.step_limit)

    def close(self) -> None:
        if self._host:
            self._host.stop(patience=0)
        if self._socket:
            self._socket.close()
        self._stop_program()
        self._log.close()

    def log(self) -> str:
        """The end of what the system has printed in this test."""
        self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - _LOG_LIMIT))
        return self._log.read().decode(errors="replace")

    def _receive(self) -> None:
        received = os.read(self._source, 65536)
        if not received:
            raise self._crash()
        self._unread += received
        if len(self._unread) > LINE_LIMIT:
            raise Breakdown("garbled", f"wrote a line longer than the limit of {LINE_LIMIT:,} bytes")

    def _start_program(self) -> None:
        settings = self._settings
        if self._takes_free_port:
            family = socket.AF_INET6 if ":" in self._machine else socket.AF_INET
            with socket.create_server((self._machine, 0), family=family) as free:
                self._port = free.getsockname()[1]
        self._program = subprocess.Popen(
            [word.replace("{python}", sys.executable).replace("{port}", str(self._port)) for word in settings.command],
            cwd=self._folder,
            stdin=subprocess.PIPE,
            stdout=self._log if settings.address else subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,
        )
        if self._program.stdin and self._program.stdout:
            self._source, self._sink = self._program.stdout.fileno(), self._program.stdin.fileno()

    def _stop_program(self) -> None:
        if self._program:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._program.pid, signal.SIGKILL)
            with self._program:  # closes its pipes, and waits for it
                self._program = None

    def _connect(self, deadline: float) -> None:
        """A server of ours gets time to start listening."""
        while True:
            try:
                self._socket = socket.create_connection((self._machine, self._port), self._settings.step_limit)
                break
            except ConnectionRefusedError:
                if not self._program or time.monotonic() > deadline:
                    raise
                if self._program.poll() is not None:
                    raise self._crash() from None
                time.sleep(0.01)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._source = self._sink = self._socket.fileno()

    def _crash(self) -> Breakdown:
        reason = "closed the connection" if self._settings.address else "closed its standard output"
        process = self._host or self._program
        if process:
            with suppress(subprocess.TimeoutExpired):
                reason = describe_exit(process.wait(FAREWELL))
        last_line = self.log().strip().rpartition("\n")[2][:200]
        return Breakdown("crashed", f"{reason}; its last output: {last_line!r}" if last_line else reason)
