"""Runs one scene with an installed simulator and the system under test, and writes its trace."""

import math
from collections.abc import Iterator, Mapping
from typing import IO, NamedTuple

import msgspec
from msgspec.structs import replace

from situate.model.event import Fault, late_objects
from situate.model.scene import Scene, SceneObject
from situate.model.trace import End, Message, Missed, Motion, Played, Record, Sent
from situate.simulate.adapter import CommandError, SceneSetup, SetupError, SimulationError, Values
from situate.simulate.fault_names import check_declared, check_seen
from situate.simulate.job import Job, RunConfig, header_of, until_of
from situate.simulate.lag import check_lag
from situate.simulate.loop import SimulationLoop
from situate.simulate.origin import name_of
from situate.simulate.recorder import Recorder
from situate.simulate.robots.faults import planned_faults
from situate.simulate.robots.rigs import rig_of
from situate.simulate.schedule import Schedule
from situate.simulate.sensing import ReadingsRecorder
from situate.simulate.simulator import connect
from situate.simulate.world.hook import Hook
from situate.simulate.world.missed import missed_events, played_events
from situate.simulate.world_error import WorldError
from situate.sut.controller import Instance, Observation
from situate.sut.fleet import start_controllers
from situate.sut.reply import Reply, SutError, VoidRun
from situate.sut.ros2.unmapped import unmapped_signals

TOLERANCE = 0.1
"""Metres and radians by which a simulator may start an object off its plan."""

encode_records = msgspec.json.Encoder().encode_lines
decode_records = msgspec.json.Decoder(Record).decode_lines


class RunSummary(NamedTuple):
    """What the trace's header says of a finished run, and what else its user should know."""

    missed: tuple[Missed, ...]
    motion: Motion | None
    until: float
    notes: tuple[str, ...]
    played: tuple[Played, ...] = ()


def run(config: RunConfig, job: Job, sink: IO[bytes], readings: IO[bytes] | None = None) -> RunSummary:
    """Writes the trace, without its header, as it goes. After an error there is no `end`.

    `readings` gets what the controllers are given, for the run's bag.
    """
    specification, scene, step = config.specification, job.scene, config.simulation.step
    instances = instances_of(config, job)
    unmapped = unmapped_signals(config.sut.ros2, specification)

    def write(records: list[Record]) -> None:
        if unmapped:  # the nodes were not told, so these must trigger nothing
            records = [one for one in records if not (isinstance(one, Message | Sent) and one.name in unmapped)]
        sink.write(encode_records(records))

    def controller(observation: Observation) -> Reply:
        sink.flush()  # it may end the process, and the trace must then hold what led up to that
        if sensing:
            sensing.note(observation)
        return controllers(observation)

    def trace_so_far() -> Iterator[Record]:
        yield replace(header_of(scene, schedule.until / 1e6), deliveries=True, unrecorded=unmapped)
        sink.seek(0)
        yield from decode_records(sink.read())
        yield End(loop.recorder.t)

    setup = SceneSetup(
        specification=specification, scene=scene, files=job.files, step=step, seed=job.seed, driven=scene.subjects
    )
    with connect(config.simulation.simulator).simulate(setup) as simulation:
        sensing = ReadingsRecorder(simulation, readings) if readings else None
        hook = Hook(config.simulation.world, config.folder, job.seed) if config.simulation.world else None
        loop = SimulationLoop(specification, scene, simulation, write, seed=job.seed, hook=hook)
        schedule = Schedule(specification, step, until_of(config, scene), loop.missions, trace_so_far)
        first_state = simulation.state()
        check_start(scene, first_state.objects)
        planned = list(planned_faults(specification, scene.events))
        check_declared(planned, simulation)
        rig = rig_of(setup, simulation, loop.recorder)
        try:
            with start_controllers(instances, config.folder, rig) as controllers:
                loop.start(first_state, controller)
                loop.run(controller, schedule.during_test)
                missed = missed_events(
                    loop.player, schedule.until, is_required=not job.is_generated, is_done=schedule.is_done
                )
                loop.run(controller, schedule.after_test)
            if rig.lags:
                check_lag(specification, list(trace_so_far()), rig.lags)
        except WorldError as error:
            raise SimulationError(error.on_one_line()) from None
        except SutError as error:
            if isinstance(error, VoidRun):  # no requirement is to be judged by it
                sink.seek(0)
                sink.truncate()
            raise SimulationError(f"{_controller_at(loop, error.robot)} {error}") from error
        except CommandError as error:
            raise SimulationError(f"{_controller_at(loop, error.robot)} sent a bad command: {error}") from None
        check_seen(planned, loop, simulation)
    write([End(loop.recorder.t)])
    notes = (*rig.notes, *_idle_robots(scene, loop.recorder), *(() if job.is_generated else _idle_faults(loop)))
    return RunSummary(missed, loop.stepper.motion, schedule.until / 1e6, notes, played_events(loop.player))


def instances_of(config: RunConfig, job: Job) -> list[Instance]:
    """A robot that names no system gets the one that is being tested, with the parameters that a search has chosen."""
    instances = [Instance(job.scene.subject, config.sut, job.parameters, job.seed)]
    for driver in job.scene.drivers:
        seed = job.seed_of(driver.robot)
        if driver.sut is None:
            instances.append(Instance(driver.robot, config.sut, job.parameters, seed))
        elif driver.sut in config.other_suts:
            instances.append(Instance(driver.robot, config.other_suts[driver.sut], {}, seed))
        else:
            raise SetupError(f"{driver.robot} is driven by '{driver.sut}', which no test of the project names")
    return instances


def _controller_at(loop: SimulationLoop, robot: str | None) -> str:
    whose = f" of {robot}" if robot and len(loop.robots) > 1 else ""
    return f"at {loop.recorder.t:g} s the controller{whose}"


def _idle_faults(loop: SimulationLoop) -> Iterator[str]:
    for state in loop.player.states:
        event = state.event
        if isinstance(event, Fault) and state.has_happened and not event.maybe and loop.faults.is_idle(event):
            yield f"{name_of(state.index, event)} hit nothing, as no {event.name} was sent while it lasted"


def _idle_robots(scene: Scene, recorder: Recorder) -> tuple[str, ...]:
    """Notes on the objects of the subject's class that neither a controller, the simulator nor an event has moved."""
    specification = recorder.world.specification
    notes = []
    for placed in scene.objects:
        is_robot = specification.subject and specification.metamodel.is_a(placed.type, specification.subject)
        if not is_robot or placed.id in scene.subjects or placed.id in recorder.driven:
            continue
        if not recorder.world.entity(placed.id).travelled:
            notes.append(f"{placed.id} stood still, as nothing drives it; 'drive {placed.id}' gives it a controller")
    return tuple(notes)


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
