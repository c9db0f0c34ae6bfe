"""What a worker hands back for one run."""

import msgspec
from msgspec import Struct

from situate.campaign.sources import environment
from situate.model.trace import TRACE_VERSION, Header
from situate.simulate.job import Bench, Job, until_of

QUOTED = 400
"""Characters from the end of a program's output that go into the error."""


class Outcome(Struct, frozen=True, kw_only=True):
    trace: bytes  # a whole trace.jsonl; after an error, what was recorded until then
    error: str | None = None
    notes: tuple[str, ...] = ()  # such as an event whose condition never held
    log: str = ""  # the end of what the run printed
    simulator: str = ""
    environment: str = ""  # a digest of the software that ran it


def outcome_of(
    bench: Bench,
    job: Job,
    body: bytes,
    simulator: str,
    error: str | None,
    notes: tuple[str, ...] = (),
    log: str = "",
    si: bool = True,
) -> Outcome:
    if error is not None:
        body = body[: body.rfind(b"\n") + 1]
        last = body.rfind(b"\n", 0, -1) + 1
        if body.startswith(b'{"kind":"end"', last):  # it died on its way out
            body = body[:last]
        if log.strip() and (bench.simulation.command or not bench.sut.python):
            error += f"; its last output: {log.strip()[-QUOTED:]!r}"
        error = error.encode(errors="replace").decode()
    header = Header(
        version=TRACE_VERSION,
        until=until_of(bench, job.scene),
        si=si,
        test=job.scene.test,
        scene=job.scene_file,
        sut=bench.sut_name,
        simulator=simulator,
        error=error,
    )
    trace = msgspec.json.encode(header) + b"\n" + body
    software = environment(bench.simulation.simulator)
    return Outcome(trace=trace, error=error, notes=notes, log=log, simulator=simulator, environment=software)
