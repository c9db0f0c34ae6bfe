"""One driven robot in a run: what its controller is shown, and what comes of the replies."""

from collections.abc import Iterable, Mapping

from situate.model.event import Fault
from situate.model.expression import COMMAND, Value
from situate.model.scene import SceneObject
from situate.model.trace import Message
from situate.simulate.adapter import Command, Simulation, declared_units
from situate.simulate.recorder import Recorder
from situate.simulate.robots.channels import Actuators, Sensors
from situate.simulate.robots.faults import Faults
from situate.simulate.robots.inbox import Inbox
from situate.sut.reply import Action, Json, Outputs, Reply, check_action


class DrivenRobot:
    def __init__(
        self,
        placed: SceneObject | None,
        recorder: Recorder,
        inbox: Inbox,
        faults: Faults,
        planned: Iterable[Fault],
        simulation: Simulation,
    ) -> None:
        """A scene without a subject has one that is not `placed`, whose controller drives nothing."""
        self.id = id = placed.id if placed else None
        self._recorder = recorder
        self._inbox = inbox
        self._put = simulation.put
        self._specification = specification = recorder.world.specification
        self._entity = None if id is None else recorder.world.entity(id)
        reaches_of = getattr(simulation, "reaches_of", None)
        reaches = reaches_of(id) if reaches_of and id else {}
        self.sensors = Sensors(id, faults, planned, declared_units(simulation, "sensor"), reaches)
        self.actuators = Actuators(id, faults, declared_units(simulation, "command"))
        self._given: Command = {}
        self._recorded: dict[str, Value | None] = {}  # that command, as attributes
        self._outputs = Outputs(specification, placed.type if placed else "")
        self._own_attributes = specification.metamodel.attributes_of(placed.type) if placed else {}

    def take(self, reply: Reply) -> Command:
        """Records the reply, and returns the command that the drive gets in the next step."""
        if reply.command is not None and reply.command != self._given:
            self._given = reply.command
            self._recorded = dict.fromkeys(self._recorded) | self._as_attributes(reply.command)
        values = self._recorded
        if reply.values:
            values = values | self._outputs.checked(reply.values)
        if values and self._entity and self._entity.present:
            shape = self._entity.shape
            self._recorder.change(self._entity.id, values)
            if self._entity.shape is not shape:  # it depends on an output
                self._put(self._entity.id, self._entity.values)
        for action in reply.actions:
            self.act(action)
        return self.actuators.pass_on(reply.command, self._recorder.now)

    def act(self, action: Action) -> None:
        check_action(action, self._specification, self._recorder.ids)
        self._inbox.act(Message(self._recorder.t, action.name, action.args, self.id, action.to))

    def _as_attributes(self, command: Mapping[str, Json]) -> dict[str, Value]:
        """A list or a table is no value of an attribute, and is left out. So is a name that the ontology has."""
        attributes: dict[str, Value] = {}
        for name, value in command.items():
            if isinstance(value, float | bool | str):
                attributes[COMMAND + name] = value
            elif isinstance(value, int):
                attributes[COMMAND + name] = float(value)
        return {name: value for name, value in attributes.items() if name not in self._own_attributes}
