"""Plays scenes for a worker: has each simulated in a fork of its own, and makes a trace of what that leaves."""

from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from situate.base.garbage import without_garbage_collection
from situate.campaign.fork_server import ForkServer
from situate.campaign.run_fork import Ending
from situate.campaign.trial import Recorded, WorkerSetup
from situate.model.trace import Record, microseconds
from situate.simulate.deadlines import deadlines_of
from situate.simulate.job import Job, RunConfig, header_of, until_of
from situate.simulate.simulator import connect
from situate.sut.ros2.unmapped import unmapped_signals
from situate.targets.robots.stored import stored_robots

if TYPE_CHECKING:
    from situate.protocol.system import System

QUOTED = 400
"""Characters from the end of a program's output that go into the error."""
TRIES = 3
"""Of a run in real time that falls behind. Such a run has no verdict, so no try is picked for its result."""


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
        self._config = setup.config
        self._simulator = _warm_up(setup.config)
        self._server = ForkServer(setup.config, campaign)

    def play(self, trial: SceneTrial) -> Recorded:
        for _ in range(TRIES):
            left = self._server.run(trial.job)
            if not left.ending.fell_behind:
                break
        recorded = recorded_run(self._config, trial.job, self._simulator, left.ending, left.body, left.log)
        return replace(recorded, readings=left.readings)

    def close(self) -> None:
        self._server.close()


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


@without_garbage_collection()
def _warm_up(config: RunConfig) -> str:
    """Does once what every run would, and returns the simulator's name and version."""
    import numpy.random  # noqa: F401

    import situate.simulate.runner  # noqa: F401
    from situate.semantics.matcher import compile_search
    from situate.semantics.world import World

    specification = config.specification
    World(specification)  # which works out the geometry of the site's map
    _ = specification.attributes_read
    stored_robots({})  # which has msgspec work out how to read their file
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
