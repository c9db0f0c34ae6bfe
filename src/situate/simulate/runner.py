"""Runs one scene with an installed simulator and the system under test, and writes its trace."""

import math
from collections.abc import Iterator, Mapping
from typing import IO, NamedTuple

import msgspec

from situate.model.event import late_objects
from situate.model.scene import Scene, SceneObject
from situate.model.trace import TRACE_VERSION, End, Header, Missed, Motion, Record
from situate.simulate.adapter import CommandError, SceneSetup, SetupError, SimulationError, Values
from situate.simulate.job import Job, RunConfig, until_of
from situate.simulate.loop import SimulationLoop
from situate.simulate.missed import missed_events
from situate.simulate.schedule import Schedule
from situate.simulate.simulator import connect
from situate.sut.controller import start_controller
from situate.sut.reply import SutError

TOLERANCE = 0.1
"""Metres and radians by which a simulator may start an object off its plan."""

encode_records = msgspec.json.Encoder().encode_lines
decode_records = msgspec.json.Decoder(Record).decode_lines


class RunSummary(NamedTuple):
    """What the trace's header says of a finished run."""

    missed: tuple[Missed, ...]
    motion: Motion | None


def run(config: RunConfig, job: Job, sink: IO[bytes]) -> RunSummary:
    """Writes the trace, without its header, as it goes. After an error there is no `end`."""
    specification, scene, step = config.specification, job.scene, config.simulation.step
    until = until_of(config, scene)

    def write(records: list[Record]) -> None:
        sink.write(encode_records(records))
        sink.flush()

    def trace_so_far() -> Iterator[Record]:
        yield Header(version=TRACE_VERSION, until=until, si=True)
        sink.seek(0)
        yield from decode_records(sink.read())
        yield End(loop.recorder.t)

    schedule = Schedule(specification, step, until, trace_so_far)
    setup = SceneSetup(
        specification=specification, scene=scene, files=job.files, step=step, seed=job.seed, driven=scene.subjects
    )
    with connect(config.simulation.simulator).simulate(setup) as simulation:
        loop = SimulationLoop(specification, scene, simulation, write)
        first_state = simulation.state()
        check_start(scene, first_state.objects)
        try:
            with start_controller(config.sut, config.folder, job.parameters, job.seed) as controller:
                loop.start(first_state, controller)
                loop.run(controller, schedule.during_test)
                missed = missed_events(loop.player, schedule.until, is_required=not job.is_generated)
                loop.run(controller, schedule.after_test)
        except SutError as error:
            raise SimulationError(f"at {loop.recorder.t:g} s the controller {error}") from None
        except CommandError as error:
            raise SimulationError(f"at {loop.recorder.t:g} s the controller sent a bad command: {error}") from None
    write([End(loop.recorder.t)])
    return RunSummary(missed, loop.stepper.motion)


def check_start(scene: Scene, poses: Mapping[str, Values | None]) -> None:
    """Raises unless the simulator has the subjects, and has all that it reports where the scene plans it."""
    late = late_objects(scene.events)
    for planned in scene.objects:
        pose = poses.get(planned.id)
        if planned.id in late:
            problem = "is there too early" if pose is not None else ""
        elif pose is None:
            # A simulator need not report all objects, but None says that it has lost this one.
            problem = "is missing" if planned.id in poses or planned.id in scene.subjects else ""
        else:
            problem = _misplacement(planned, pose)
        if problem:
            raise SetupError(f"{planned.id} {problem}")


def _misplacement(planned: SceneObject, pose: Values) -> str:
    """Words for how the pose is off the plan, or the empty text if it is not."""
    x = float(pose.get("x", planned.x))
    y = float(pose.get("y", planned.y))
    heading = float(pose.get("heading", planned.heading))
    turned = abs(math.remainder(heading - planned.heading, math.tau))
    if math.hypot(x - planned.x, y - planned.y) <= TOLERANCE and turned <= TOLERANCE:
        return ""
    wanted = f"({planned.x:.2f} m, {planned.y:.2f} m, {planned.heading:.2f} rad)"
    return f"starts at ({x:.2f} m, {y:.2f} m, {heading:.2f} rad), not at {wanted}"
