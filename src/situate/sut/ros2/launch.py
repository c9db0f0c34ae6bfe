"""Starts the user's command under a keeper, and tells whether it still runs."""

import os
import select
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from situate.sut.controller import describe_exit
from situate.sut.ros2 import keeper
from situate.sut.ros2.domain import Domain, environment

_KEEPERS_DELAY = 10.0
"""Seconds, at most."""


class Launch:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        self.keeper = process.pid
        self._report = process.stdout
        self._said = ""
        os.set_blocking(self._report.fileno(), False)

    def ending(self, has_descendants: bool) -> str:
        """How the command has ended, if it has. One that has only put its nodes in the background has not."""
        self._said += (self._report.read() or b"").decode(errors="replace")
        said = self._said.strip()
        if not said or (said == "0" and has_descendants):
            return ""
        return describe_exit(int(said)) if said.lstrip("-").isdigit() else f"could not be started: {said}"

    def await_ending(self) -> None:
        """When no descendant is left, the keeper is about to tell."""
        if not self._said:
            select.select([self._report], [], [], _KEEPERS_DELAY)


@contextmanager
def launch(command: Sequence[str], folder: Path, domain: Domain) -> Iterator[Launch]:
    """The keeper has the claim too, so that the domain is free only when the last of its nodes has ended."""
    with (
        tempfile.TemporaryDirectory(prefix="situate-ros2-", ignore_cleanup_errors=True) as scratch,
        subprocess.Popen(
            [sys.executable, "-I", "-S", keeper.__file__, *command],
            cwd=folder,
            env=environment(domain, Path(scratch)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[domain.claim.fileno()],
            start_new_session=True,
        ) as process,  # whose end closes the keeper's input, and waits for it
    ):
        yield Launch(process)
