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

from situate.sut.controller import FAREWELL, LINE_LIMIT, PROTOCOL_VERSION, describe_exit
from situate.sut.settings import SutSettings

START_LIMIT = 30.0
"""Seconds that a program gets at least until its first answer."""
_LOG_LIMIT = 100_000


class Breakdown(Exception):
    """`reason` reads on from "it"."""

    def __init__(self, how: Literal["crashed", "hung", "garbled"], reason: str) -> None:
        super().__init__(how, reason)
        self.how, self.reason = how, reason


class Link:
    """Each test has a new object, process or connection. A class's host, or a server, lives on until it fails."""

    def __init__(self, settings: SutSettings, folder: Path) -> None:
        self._settings, self._folder = settings, folder
        self._process: subprocess.Popen[bytes] | None = None
        self._socket: socket.socket | None = None
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (see close)
        host, _, port = (settings.address or ":0").rpartition(":")
        self._host, self._port = host.strip("[]"), int(port)
        self._ends, self._unread = (-1, -1), b""

    def begin(self, seed: int) -> bytes:
        settings, self._unread = self._settings, b""
        limit = max(settings.step_limit, START_LIMIT) if settings.python or settings.command else settings.step_limit
        self._log.truncate(0)
        try:
            if (settings.python or settings.command) and not self._process:
                self._start()
            if settings.address:
                self._connect(time.monotonic() + limit)
        except (OSError, ValueError) as error:
            raise Breakdown("crashed", f"could not be reached: {error}") from None
        for end in self._ends:
            os.set_blocking(end, False)
        start = {"kind": "start", "version": PROTOCOL_VERSION, "seed": seed, "parameters": settings.parameters}
        return self.ask(json.dumps(start), limit)

    def ask(self, line: str, limit: float | None = None) -> bytes:
        limit = limit or self._settings.step_limit
        unsent, deadline, (source, sink) = f"{line}\n".encode(), time.monotonic() + limit, self._ends
        if self._unread.strip():
            raise Breakdown("garbled", "had answered with more than one line")
        while unsent or b"\n" not in self._unread:
            left = max(0, deadline - time.monotonic())
            readable, writable, _ = select.select([source], [sink] * bool(unsent), [], left)
            if not readable and not writable:
                raise Breakdown("hung", f"gave no answer within its step_limit of {limit:g} s")
            try:
                unsent = unsent[os.write(sink, unsent) :] if writable else unsent
                if readable:
                    if not (received := os.read(source, 65536)):
                        raise self._crash()
                    self._unread += received
            except OSError:
                raise self._crash() from None
            if len(self._unread) > LINE_LIMIT:
                raise Breakdown("garbled", f"wrote a line longer than the limit of {LINE_LIMIT:,} bytes")
        answer, _, self._unread = self._unread.partition(b"\n")
        return answer

    def end(self, *, has_failed: bool) -> None:
        if self._socket:
            self._socket.close()
        if self._process and (has_failed or not (self._settings.python or self._settings.address)):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            with self._process:
                self._process = None

    def close(self) -> None:
        self.end(has_failed=True)
        self._log.close()

    def log(self) -> bytes:
        """The end of what the program has printed in this test."""
        self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - _LOG_LIMIT))
        return self._log.read()

    def _start(self) -> None:
        settings = self._settings
        if settings.address and int(settings.address.rpartition(":")[2]) == 0:
            family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
            with socket.create_server((self._host, 0), family=family) as free:
                self._port = free.getsockname()[1]
        words = ["{python}", "-m", "situate.protocol.host", settings.python] if settings.python else settings.command
        self._process = process = subprocess.Popen(
            [word.replace("{python}", sys.executable).replace("{port}", str(self._port)) for word in words],
            cwd=self._folder,
            stdin=subprocess.PIPE,
            stdout=self._log if settings.address else subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,
        )
        if process.stdin and process.stdout:
            self._ends = process.stdout.fileno(), process.stdin.fileno()

    def _connect(self, deadline: float) -> None:
        """A server of ours gets time to start listening."""
        while True:
            try:
                self._socket = socket.create_connection((self._host, self._port), self._settings.step_limit)
                break
            except ConnectionRefusedError:
                if not self._process or time.monotonic() > deadline:
                    raise
                if self._process.poll() is not None:
                    raise self._crash() from None
                time.sleep(0.01)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._ends = self._socket.fileno(), self._socket.fileno()

    def _crash(self) -> Breakdown:
        reason = "closed the connection" if self._settings.address else "closed its standard output"
        with suppress(subprocess.TimeoutExpired):
            if self._process:
                reason = describe_exit(self._process.wait(FAREWELL))
        last = self.log().decode(errors="replace").strip().rpartition("\n")[2][:200]
        return Breakdown("crashed", reason + f" ({last})" * bool(last))
