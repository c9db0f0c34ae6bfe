"""What a worker hands back for one run."""

from typing import Self

import msgspec
from msgspec import Struct

from situate.model.trace import TRACE_VERSION, Header, Missed, Motion
from situate.simulate.job import Job, RunConfig, until_of

QUOTED = 400
"""Characters from the end of a program's output that go into the error."""


class Ending(Struct):
    """How a run ended, as its process tells it."""

    error: str | None = None
    notes: list[str] = []
    si: bool = True  # these four go into the trace's header
    unrecorded: tuple[str, ...] = ()
    missed: tuple[Missed, ...] = ()
    motion: Motion | None = None
    is_clean: bool = False  # nothing of the run is left in the process
    files: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()  # the modules that it had to import, and that later runs can find imported


class Outcome(Struct, frozen=True, kw_only=True):
    trace: bytes  # a whole trace.jsonl; after an error, what was recorded until then
    error: str | None
    notes: tuple[str, ...]  # such as an event whose condition never held
    log: str  # the end of what the run printed
    files: tuple[str, ...]  # those of the user's that it was seen to read, relative to the project
    environment: str = ""  # a digest of the software that ran it

    @classmethod
    def of(cls, config: RunConfig, job: Job, simulator: str, ending: Ending, body: bytes = b"", log: str = "") -> Self:
        if (error := ending.error) is not None:
            body = body[: body.rfind(b"\n") + 1]
            last = body.rfind(b"\n", 0, -1) + 1
            if body.startswith(b'{"kind":"end"', last):  # it died on its way out
                body = body[:last]
            if log.strip() and (config.simulation.command or not config.sut.python):
                error += f"; its last output: {log.strip()[-QUOTED:]!r}"
            error = error.encode(errors="replace").decode()
        header = Header(
            version=TRACE_VERSION,
            until=until_of(config, job.scene),
            si=ending.si,
            unrecorded=ending.unrecorded,
            test=job.scene.test,
            scene=job.scene_file,
            sut=config.sut_name,
            simulator=simulator,
            error=error,
            missed=ending.missed,
            motion=ending.motion,
        )
        return cls(
            trace=msgspec.json.encode(header) + b"\n" + body,
            error=error,
            notes=(*ending.notes, *(missed.reason for missed in ending.missed)),
            log=log,
            files=ending.files,
        )
