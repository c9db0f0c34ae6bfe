"""The one simulation loop, of real runs and of rehearsals alike.

Simulator and controller go in lock-step. In each step:

1. the world moves (`stepper.py`), which may leave instants between the steps in the trace;
2. the events that are due happen (`events.py`);
3. the world's rules fire (`rules.py`);
4. messages arrive (`inbox.py`), and each driven robot's controller answers them and its sensors (`robot.py`);
5. missions may be done (`missions.py`).

The loop reads the world that it has written to the trace and nothing else, so events and rules see what the oracle
will see. It does not know how long a step or a run lasts: its caller's `NextStep` says.
"""

from collections.abc import Callable

from situate.model.scene import Scene
from situate.model.specification import Specification, attributes_read_in
from situate.model.trace import Record
from situate.simulate.adapter import Command, Simulation, State
from situate.simulate.recorder import Recorder
from situate.simulate.robots.drives import NOBODY, Drives
from situate.simulate.robots.faults import Faults, planned_faults
from situate.simulate.robots.inbox import Inbox
from situate.simulate.robots.missions import Missions
from situate.simulate.robots.robot import DrivenRobot
from situate.simulate.stepper import MOST_SLICES, Stepper
from situate.simulate.walking.motion import Movers
from situate.simulate.world.events import EventPlayer, Prompt
from situate.simulate.world.hook import Hook
from situate.simulate.world.perception import perception_rule
from situate.simulate.world.rules import RuleEngine
from situate.sut.controller import Controller
from situate.sut.reply import Action, SutError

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
        seed: int = 0,
        hook: Hook | None = None,
        prompt: Prompt | None = None,
        most_slices: int = MOST_SLICES,
    ) -> None:
        """`write` gets the records of each instant.

        `seed` is for the faults' chance, `hook` and `prompt` are the event player's, and `most_slices` the stepper's.
        """
        self._drives = Drives(simulation, scene.subjects)
        self._write = write
        self._commands: dict[str, Command] = {robot: {} for robot in scene.subjects or [NOBODY]}
        self.controlled = next(iter(scene.subjects), None)

        read = specification.attributes_read | attributes_read_in([scene.events, scene.assignments])
        self.recorder = Recorder(specification, [placed.id for placed in scene.objects], read)
        self.faults = Faults(self.recorder, seed)
        self.inbox = Inbox(self.recorder, scene.subjects, self.faults)
        self.movers = Movers(self.recorder, simulation.put)
        self.player = EventPlayer(scene, self.recorder, self.inbox, self.movers, simulation, prompt, hook)
        self.stepper = Stepper(simulation, self.recorder, self.movers, scene.subjects, self._between_steps, most_slices)
        self._rules = RuleEngine(perception_rule(rule, specification, self.inbox) for rule in specification.perceptions)
        self.missions = Missions(scene.assignments)

        placed = {one.id: one for one in scene.objects}
        planned = list(planned_faults(specification, scene.events))
        self.robots = {
            id: DrivenRobot(placed.get(id), self.recorder, self.inbox, self.faults, planned, simulation)
            for id in self._commands
        }

    def start(self, state: State, controller: Controller) -> None:
        """Plays the instant at time 0, in the simulation's first state.

        The one `controller` is asked for each driven robot in turn, whose id is in the observation.
        """
        self.recorder.follow(state)
        self._at_step(controller)

    def run(self, controller: Controller, next_step: NextStep) -> None:
        """Goes on for as long as there is a next step. It may be called again, to go further."""
        while (time := next_step(self.recorder.now)) is not None:
            self.stepper.step(self._commands, time)
            self._at_step(controller)
        self._flush()

    def act(self, robot: str | None, action: Action) -> None:
        """For a stand-in: the robot sends the action now, as if its controller had."""
        self.robots[robot or NOBODY].act(action)

    def _at_step(self, controller: Controller) -> None:
        recorder = self.recorder
        recorder.measure_travel()
        recorder.measure_rates()
        self.player.play()
        recorder.measure_rates()
        self._rules.fire(recorder.world, recorder.now)
        # Only now: the events and rules had to see the messages and actions of the step before.
        recorder.world.messages.clear()
        messages = self.inbox.deliver()
        recorder.mark_instant()
        # The controller may end the process, and the trace must then hold what led up to that.
        self._flush()

        for id, robot in self.robots.items():
            sensors = robot.sensors.read(self._drives.sense(id), recorder.now)
            observation = {"t": recorder.t, "id": robot.id, "sensors": sensors, "messages": messages.get(id, [])}
            try:
                self._commands[id] = robot.take(controller(observation))
            except SutError as error:
                error.robot = robot.id
                raise
        self.missions.look(recorder.world)
        self.missions.end_step(recorder.now)
        self._flush()

    def _between_steps(self) -> None:
        """Events and rules see a contact or a near miss at once. What they set off comes at the next step."""
        self.recorder.measure_travel()
        self.recorder.measure_rates()
        self.player.cue()
        self._rules.fire(self.recorder.world, self.recorder.now)
        self.inbox.record_sendings(is_step=False)
        self.missions.look(self.recorder.world)
        self._flush()

    def _flush(self) -> None:
        if self.recorder.records:
            self._write(self.recorder.take_records())
