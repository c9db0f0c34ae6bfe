"""Reads actions and outputs from what nodes publish, as a recording's mapping would."""

from situate.base.diagnostic import suggest
from situate.model.specification import Specification
from situate.model.trace import Message
from situate.recordings import settings as recording
from situate.recordings.fields import elements, field_reader
from situate.recordings.messages import MessageReader
from situate.recordings.values import Unreadable, targets_of_class
from situate.ros.standard import RosMessage
from situate.sut.reply import Action, Reply
from situate.sut.ros2_settings import ActionMapping, OutputMapping


class ActionReader:
    """Like OutputReader, it raises Unreadable for what does not fit."""

    def __init__(self, entry: ActionMapping, specification: Specification) -> None:
        self.entry = entry
        actions = [name for name, signal in specification.signals.items() if signal.kind == "action"]
        if entry.name in specification.signals and entry.name not in actions:
            raise Unreadable(f"'{entry.name}' is a message to the robot, and no action", "map it under ros2.messages")
        if entry.name not in actions:
            raise Unreadable(f"unknown action '{entry.name}'", suggest(entry.name, actions))
        shared = {
            key: getattr(entry, key) for key in ("topic", "name", "each", "where", "args", "receiver", "on_change")
        }
        self._reader = MessageReader(recording.MessageMapping(**shared), specification)
        self._level: list[Message] = []  # what the topic said last

    def add(self, content: RosMessage, reply: Reply) -> None:
        found = self._reader.messages(content)
        for one in found:
            if not self.entry.on_change or one not in self._level:
                reply.actions.append(Action(one.name, dict(one.args), one.receiver))
        self._level = found


class OutputReader:
    def __init__(self, entry: OutputMapping, specification: Specification, robot_class: str) -> None:
        self.entry = entry
        targets = targets_of_class(specification, robot_class) if robot_class else {}
        outputs = [name for name in targets if specification.is_output(robot_class, name)]
        self._readers = {}
        for name, given in entry.values.items():
            if name not in outputs:
                hint = f"declare it with 'output {robot_class}.{name}'" if name in targets else suggest(name, outputs)
                raise Unreadable(f"'{name}' is no output", hint)
            self._readers[name] = field_reader(recording.source_of(given), targets[name])

    def add(self, content: RosMessage, reply: Reply) -> None:
        for _, element in elements(content, None, self.entry.where):
            reply.values.update({name: read(element) for name, read in self._readers.items()})
