"""The one simulation loop, of real runs and of rehearsals alike.

Simulator and controller go in lock-step. In each step:

1. the world moves (`stepper.py`), which may leave instants between the steps in the trace;
2. the events that are due happen (`events.py`);
3. the world's rules fire (`rules.py`);
4. messages arrive (`inbox.py`), and the controller answers them and its sensors.

The loop reads the world that it has written to the trace and nothing else, so events and rules see what the oracle
will see. It does not know how long a step or a run lasts: its caller's `NextStep` says.
"""

from collections.abc import Callable

from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.trace import Message, Record
from situate.simulate.adapter import Command, Simulation, State
from situate.simulate.drives import NOBODY, Drives
from situate.simulate.events import EventPlayer, Prompt
from situate.simulate.inbox import Inbox
from situate.simulate.motion import Movers
from situate.simulate.perception import perception_rule
from situate.simulate.recorder import Recorder
from situate.simulate.rules import RuleEngine
from situate.simulate.stepper import MOST_SLICES, Stepper
from situate.sut.controller import Controller
from situate.sut.reply import check_action

NextStep = Callable[[int], int | None]
"""From the present time to that of the next step, in microseconds, or to None if there is to be none."""


class SimulationLoop:
    def __init__(
        self,
        specification: Specification,
        scene: Scene,
        simulation: Simulation,
        write: Callable[[list[Record]], None],
        *,
        prompt: Prompt | None = None,
        most_slices: int = MOST_SLICES,
    ) -> None:
        """`write` gets the records of each instant. `prompt` is the event player's, and `most_slices` the stepper's."""
        self._specification = specification
        self._drives = Drives(simulation, scene.subjects)
        self._write = write
        self._commands: dict[str, Command] = {robot: {} for robot in scene.subjects or [NOBODY]}
        self.controlled = next(iter(scene.subjects), None)

        self.recorder = Recorder(specification, [placed.id for placed in scene.objects])
        self.inbox = Inbox(self.recorder, self.controlled)
        self.movers = Movers(self.recorder, simulation.put)
        self.player = EventPlayer(scene, self.recorder, self.inbox, self.movers, simulation, prompt)
        self.stepper = Stepper(simulation, self.recorder, self.movers, scene.subjects, self._between_steps, most_slices)
        self._rules = RuleEngine(perception_rule(rule, self.inbox) for rule in specification.perceptions)

    def start(self, state: State, controller: Controller) -> None:
        """Plays the instant at time 0, in the simulation's first state."""
        self.recorder.follow(state)
        self._at_step(controller)

    def run(self, controller: Controller, next_step: NextStep) -> None:
        """Goes on for as long as there is a next step. It may be called again, to go further."""
        while (time := next_step(self.recorder.now)) is not None:
            self.stepper.step(self._commands, time)
            self._at_step(controller)
        self._flush()

    def _at_step(self, controller: Controller) -> None:
        recorder = self.recorder
        recorder.measure_travel()
        self.player.play()
        self._rules.fire(recorder.world, recorder.now)
        # Only now: the events and rules had to see the messages and actions of the step before.
        recorder.world.messages.clear()
        messages = self.inbox.deliver()
        recorder.mark_instant()
        # The controller may end the process, and the trace must then hold what led up to that.
        self._flush()

        for robot in self._commands:
            sensors = self._drives.sense(robot)
            reply = controller({"t": recorder.t, "id": robot or None, "sensors": sensors, "messages": messages})
            if reply.command is not None:
                self._commands[robot] = reply.command
            for action in reply.actions:
                check_action(action, self._specification, recorder.ids)
                recorder.message(Message(recorder.t, action.name, action.args, robot or None, action.to))
        self._flush()

    def _between_steps(self) -> None:
        """Events and rules see a contact or a near miss at once. What they set off comes at the next step."""
        self.recorder.measure_travel()
        self.player.cue()
        self._rules.fire(self.recorder.world, self.recorder.now)
        self._flush()

    def _flush(self) -> None:
        if self.recorder.records:
            self._write(self.recorder.take_records())
