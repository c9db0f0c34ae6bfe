"""Asks nodes two things that discovery does not tell: whether they know of our topics, and whether they spin.

Both questions use what every ROS 2 node has. They are all zeros, which each release and middleware reads as empty.
"""

from situate.sut.ros2.bus import Bus, Reader, Writer

GRAPH = "ros_discovery_info"
_GRAPH_TYPE = "rmw_dds_common/msg/ParticipantEntitiesInfo"
_SERVICE = "rcl_interfaces/srv/GetParameterTypes"
_EMPTY = b"\0\1\0\0" + bytes(32)


class Handshake:
    """A node drops what comes from a writer that it has not discovered yet, and sends nothing to such a reader.

    It discovers ours in the order of their making. So once it has heard from a new writer, and has written to a new
    reader, it knows all the older ones.
    """

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._writer = bus.writer(GRAPH, _GRAPH_TYPE, None, is_latched=True)
        self._writer.write(_EMPTY)
        self._reader = bus.reader(GRAPH, _GRAPH_TYPE, None, is_reliable=True, is_latched=True)
        self._awaited = {key for key, one in bus.publishers.items() if one.topic == GRAPH}

    def is_done(self) -> bool:
        self._awaited -= {sample.publisher for sample in self._reader.take()}
        return self._awaited.isdisjoint(self._bus.publishers) and self._writer.is_acknowledged()


class RollCall:
    """Calls a service that each node has for its parameters. Only an executor that spins will answer."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._clients: dict[str, tuple[object, Writer, Reader]] = {}  # by the request's topic, with the participant
        self._awaited: set[object] = set()

    def connect(self) -> None:
        """A Handshake must follow."""
        for one in list(self._bus.subscriptions.values()):
            key = f"{one.participant} {one.topic}"
            if one.type == f"{_SERVICE}_Request" and key not in self._clients:
                replies = f"rr{one.topic.removeprefix('rq').removesuffix('Request')}Reply"
                reader = self._bus.reader(replies, f"{_SERVICE}_Response", None, is_reliable=True)
                self._clients[key] = one.participant, self._bus.writer(one.topic, one.type, None), reader

    def ask(self, participants: set[object]) -> None:
        self._awaited = set()
        for participant, writer, reader in self._clients.values():
            reader.take()
            if participant in participants:
                self._awaited.add(participant)
                writer.write(_EMPTY)

    def silent(self) -> set[object]:
        """Those of which no node has answered yet. A process may well have a node that never spins."""
        for _, _, reader in self._clients.values():
            answered = (self._bus.publishers.get(sample.publisher) for sample in reader.take())
            self._awaited -= {one.participant for one in answered if one}
        return self._awaited & self._bus.participants.keys()
