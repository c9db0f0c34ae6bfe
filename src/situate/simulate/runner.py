"""The lock-step loop of every simulator: the world moves, events happen, and the controller answers."""

import math
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import IO, NamedTuple

import msgspec

from situate.model.event import late_objects
from situate.model.scene import Scene
from situate.model.trace import TRACE_VERSION, End, Header, Message, Missed, Motion, Record, microseconds
from situate.simulate.adapter import CommandError, SceneSetup, Simulation, SimulationError, Values, simulators
from situate.simulate.deadlines import Overtime
from situate.simulate.events import EventPlayer
from situate.simulate.job import Job, RunConfig, until_of
from situate.simulate.perception import Inbox
from situate.simulate.recorder import Recorder
from situate.simulate.stepper import Stepper
from situate.sut.controller import Controller, start_controller
from situate.sut.reply import Json, SutError, check_action

TOLERANCE = 0.1
"""Metres and radians by which a simulator may start an object off its plan."""

encode_records = msgspec.json.Encoder().encode_lines
decode_records = msgspec.json.Decoder(Record).decode_lines


class Played(NamedTuple):
    """What the trace's header says of a finished run."""

    missed: tuple[Missed, ...]
    motion: Motion | None


def run(config: RunConfig, job: Job, sink: IO[bytes]) -> Played:
    """Writes the trace, without its header, as it goes. After an error there is no `end`."""
    adapter: type[Simulation] = simulators()[config.simulation.simulator].load()
    step = config.simulation.step
    setup = SceneSetup(specification=config.specification, scene=job.scene, files=job.files, step=step, seed=job.seed)
    with closing(adapter(setup)) as simulation:
        loop = _Loop(setup, simulation, sink)
        try:
            with start_controller(config.sut, config.folder, job.parameters, job.seed) as controller:
                played = loop.play(controller, until_of(config, job.scene), is_generated=job.is_generated)
        except SutError as error:
            raise SimulationError(f"at {loop.recorder.t:g} s the controller {error}") from None
        except CommandError as error:
            raise SimulationError(f"at {loop.recorder.t:g} s the controller sent a bad command: {error}") from None
    sink.write(encode_records([End(loop.recorder.t)]))
    return played


def check_start(scene: Scene, poses: Mapping[str, Values | None]) -> None:
    """Raises unless the simulator has the subject, and has all that it reports where the scene plans it."""
    late, problem = late_objects(scene.events), ""
    for planned in scene.objects:
        pose = poses.get(planned.id)
        if planned.id in late:
            problem = "is there too early" if pose is not None else ""
        elif pose is None:
            problem = "is missing" if planned.id in poses or planned.id in scene.subjects else ""
        else:
            x, y, heading = (float(pose.get(name, getattr(planned, name))) for name in ("x", "y", "heading"))
            turned = abs(math.remainder(heading - planned.heading, math.tau))
            if not (math.hypot(x - planned.x, y - planned.y) <= TOLERANCE and turned <= TOLERANCE):
                wanted = f"({planned.x:.2f} m, {planned.y:.2f} m, {planned.heading:.2f} rad)"
                problem = f"starts at ({x:.2f} m, {y:.2f} m, {heading:.2f} rad), not at {wanted}"
        if problem:
            raise SimulationError(f"the scene was not set up as planned: {planned.id} {problem}")


class _Loop:
    def __init__(self, setup: SceneSetup, simulation: Simulation, sink: IO[bytes]) -> None:
        self._setup, self._simulation, self._sink = setup, simulation, sink
        self._command: Mapping[str, Json] = {}
        self.recorder = Recorder(setup.specification, (placed.id for placed in setup.scene.objects))
        self._inbox = Inbox(self.recorder, setup.scene.subject)
        steered = getattr(simulation, "steered", ())
        self._player = EventPlayer(setup.scene, self.recorder, self._inbox, simulation.put, steered=steered)
        self._stepper = Stepper(simulation, self.recorder, self._player, setup.scene.subject, setup.step, self._contact)
        first = simulation.state()
        check_start(setup.scene, first.objects)
        self.recorder.follow(first)

    def play(self, controller: Controller, until: float, *, is_generated: bool) -> Played:
        self._instant(controller)
        self._go_on(controller, microseconds(until))
        missed = self._player.review(is_required=not is_generated)
        overtime = Overtime(self._setup.specification, self._setup.step)
        while (spent := self.recorder.now - microseconds(until)) < (
            wanted := overtime.wanted(spent, self._so_far(until))
        ):
            self._go_on(controller, microseconds(until) + wanted)
        return Played(tuple(missed), self._stepper.own_motion.motion if self._setup.scene.subject else None)

    def _go_on(self, controller: Controller, end: int) -> None:
        while self.recorder.now < end:
            self._stepper.step(self._command)
            self._instant(controller)

    def _contact(self) -> None:
        """An instant between two steps. The controller and the events answer it at the next step."""
        self.recorder.write_changes(go_on_holding=True)
        self.recorder.measure_travel()
        self._player.cue()
        self._inbox.perceive()
        self._flush()

    def _instant(self, controller: Controller) -> None:
        recorder, subject = self.recorder, self._setup.scene.subject
        recorder.measure_travel()
        self._player.play()
        self._inbox.perceive()
        recorder.world.messages.clear()
        messages = self._inbox.deliver()
        recorder.mark_instant()
        self._flush()
        reply = controller({"t": recorder.t, "sensors": self._simulation.sense(), "messages": messages})
        if reply.command is not None:
            self._command = reply.command
        for action in reply.actions:
            check_action(action, self._setup.specification, recorder.ids)
            recorder.message(Message(recorder.t, action.name, action.args, subject, action.to))
        if reply.actions:
            self._flush()

    def _flush(self) -> None:
        self._sink.write(encode_records(self.recorder.records))
        self._sink.flush()  # the controller may end the process at any step
        self.recorder.records.clear()

    def _so_far(self, until: float) -> Iterator[Record]:
        yield Header(version=TRACE_VERSION, until=until, si=True)
        self._sink.seek(0)
        yield from decode_records(self._sink.read())
        yield End(self.recorder.t)
