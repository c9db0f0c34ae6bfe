"""A second process for what needs the solver: the rest of `check`, and placing a scene.

The server so keeps answering, and work that nobody waits for any more can be ended. The two speak in lines of JSON.
"""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from situate.base.diagnostic import Diagnostic, InputError, warning
from situate.base.text import with_unsaved
from situate.editor.picture import Picture
from situate.project.loader import Groundwork, project_on, read_groundwork
from situate.project.settings import SETTINGS_FILE, read_settings

PYTHON = (sys.executable, "-P")
"""Without -P, Python would import from its working folder, which may be a project with a `json.py` of its own."""

_PATIENCE = 5.0
"""Seconds for which a job that is out of date may go on, since a new process has to load its libraries again."""
_LONGEST_LINE = 1 << 30


class Job(Struct, frozen=True):
    folder: str
    reading: int  # the groundwork is read again when this changes
    files: list[str]
    unsaved: dict[str, str]
    scene: tuple[str, str] | None = None  # the kind and the name of what is to be drawn; else it is a check


class Answer(Struct, frozen=True):
    problems: tuple[Diagnostic, ...] = ()
    picture: Picture | None = None


class Background:
    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def ask(self, job: Job, is_wanted: Callable[[], bool]) -> Answer | None:
        """None if the job is no longer wanted."""
        async with self._turn:
            if not is_wanted():
                return None
            try:
                return await self._answer(job, is_wanted)
            except (OSError, msgspec.DecodeError):
                self.stop()
                return Answer((warning(job.folder, "the editor's background check broke off", "run 'situate check'"),))
            except asyncio.CancelledError:  # else the next job would get this one's answer
                self.stop()
                raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()

    async def _answer(self, job: Job, is_wanted: Callable[[], bool]) -> Answer | None:
        if self._process is None or self._process.returncode is not None:
            pipe = asyncio.subprocess.PIPE
            self._process = await asyncio.create_subprocess_exec(
                *PYTHON, "-m", __name__, stdin=pipe, stdout=pipe, limit=_LONGEST_LINE
            )
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(msgspec.json.encode(job) + b"\n")
        line, started = asyncio.ensure_future(self._process.stdout.readline()), time.monotonic()
        while not line.done():
            await asyncio.wait([line], timeout=1)
            if not line.done() and not is_wanted() and time.monotonic() - started > _PATIENCE:
                self.stop()
                return None
        return msgspec.json.decode(line.result(), type=Answer)


def own_output() -> BinaryIO:
    """Standard output, for a protocol alone. What a library prints from now on goes to standard error."""
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return channel


def _work(job: Job, kept: dict[str, tuple[int, Groundwork]]) -> Answer:
    from situate.commands.check import problems_of
    from situate.editor.drawing import scene

    folder = Path(job.folder)
    try:
        with with_unsaved(job.unsaved):
            if job.folder not in kept or kept[job.folder][0] != job.reading:
                kept[job.folder] = job.reading, read_groundwork(folder, read_settings(folder / SETTINGS_FILE))
            project = project_on(kept[job.folder][1], [Path(file) for file in job.files])
            if job.scene:
                return Answer(picture=scene(project, *job.scene))
            return Answer(tuple(problems_of(project)))
    except InputError as error:
        return Answer(error.diagnostics)
    except Exception as error:
        message = f"internal error: {type(error).__name__}: {error}"
        return Answer((warning(folder, message, "'situate --traceback check …' shows where"),))


def _serve() -> None:
    output = own_output()
    kept: dict[str, tuple[int, Groundwork]] = {}
    for line in sys.stdin.buffer:
        answer = _work(msgspec.json.decode(line, type=Job), kept)
        output.write(msgspec.json.encode(answer) + b"\n")
        output.flush()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        _serve()
