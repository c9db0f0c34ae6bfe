"""The nodes of a run: who they are, whether they are connected, and whether they are still there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from situate.ros import standard
from situate.ros.types import encoded, standard_types
from situate.sut.reply import SutError, VoidRun
from situate.sut.ros2.activity import Activity
from situate.sut.ros2.bus import Bus, Endpoint
from situate.sut.ros2.domain import udp_sockets
from situate.sut.ros2.launch import Launch
from situate.sut.ros2.probes import GRAPH, RollCall
from situate.sut.ros2.procfs import command_of
from situate.sut.ros2.robot import RobotTopics
from situate.sut.ros2.wiring import CLOCK, Wire, gaps, is_data, mismatches

_CLOCK = Wire(topic=CLOCK, types=("rosgraph_msgs/msg/Clock",), key="", is_input=True)


@dataclass
class Peer:
    """A process of the user's that speaks DDS."""

    bus: Bus
    pid: int
    name: str
    is_late: bool = False  # it first read or drove when the test had begun
    role: str = ""  # what the robot would miss without it, as in "reads /scan"
    has_subscription: bool = False
    has_ever_read: bool = False
    follows_clock: bool = False


class Stack:
    def __init__(self, robots: Sequence[RobotTopics], launches: Sequence[Launch]) -> None:
        self.robots = robots
        self.buses = list(dict.fromkeys(robot.bus for robot in robots))
        self.activity = Activity(launch.keeper for launch in launches)
        self.peers: dict[object, Peer] = {}  # by participant
        self.roll_calls = [RollCall(bus) for bus in self.buses]
        self.has_begun = False
        self.has_new_ends = False  # we have made readers or writers that the nodes may not know yet
        self._launches = launches
        self._clocks = [(bus, bus.writer(CLOCK, _CLOCK.types[0], standard_types())) for bus in self.buses]
        self._changes_seen = 0
        self._first_topics: set[str] = set()  # those that the nodes had when the test began

    @property
    def changes(self) -> int:
        return sum(bus.changes for bus in self.buses)

    def begin(self) -> None:
        self.has_begun = True
        self._first_topics = {one.topic for bus in self.buses for one in _data_ends(bus)}

    def tick(self, time: int) -> bool:
        """Publishes the time, and says whether any node reads it."""
        read = [writer for bus, writer in self._clocks if CLOCK in bus.read_topics]
        for writer in read:
            writer.write(encoded(standard.clock(time)))
        return bool(read)

    def check(self) -> None:
        """Takes in the news of discovery, and raises if the run cannot go on. Call it after a look at the activity."""
        self._check_processes()
        for bus in self.buses:
            bus.look()
        if self.changes == self._changes_seen:
            return
        self._changes_seen = self.changes
        for bus in self.buses:
            self._meet_peers(bus)
            self._note_roles(bus)
            for problem in mismatches([_CLOCK, *self._wires(bus)], bus):
                raise VoidRun(problem)
        for robot in self.robots:
            self.has_new_ends |= robot.match()
        if self.has_begun:
            self._check_still_connected()

    def gaps(self) -> Iterator[str]:
        """Why the test cannot begin yet."""
        for bus in self.buses:
            if not bus.participants:
                wanted = [wire.topic for wire in self._wires(bus) if wire.is_required]
                yield f"started no ROS 2 node that situate could find{f', and so has no {wanted[0]}' if wanted else ''}"
            yield from gaps(self._wires(bus), bus)
            for one in bus.unmatched():
                yield f"has {one.topic} with another definition of {one.type}, or with a QoS that DDS cannot match"
            for key, participant in bus.participants.items():
                ends = (*bus.publishers_of(GRAPH), *bus.subscriptions_to(GRAPH))
                if key not in self.peers or (participant.is_ros and sum(end.participant == key for end in ends) < 2):
                    yield "has a node that does not say which topics it has"
        for robot in self.robots:
            for topic in map(robot.topic, robot.settings.wait_for):
                if not (robot.bus.publishers_of(topic) or topic in robot.bus.read_topics):
                    yield f"neither publishes nor reads {topic} (ros2.wait_for)"

    def unfed(self) -> list[str]:
        """The topics that some node reads, and that neither a node nor situate publishes."""
        topics: set[str] = set()
        for bus in self.buses:
            fed = {wire.topic for wire in self._wires(bus) if wire.is_input}
            fed.update(one.topic for one in bus.publishers.values())
            topics.update(one.topic for one in bus.subscriptions.values() if is_data(one) and one.topic not in fed)
        return sorted(topics)

    def call_roll(self) -> None:
        """Of those that must spin, or they would hear nothing."""
        for roll_call in self.roll_calls:
            roll_call.ask({key for key, peer in self.peers.items() if peer.has_subscription})

    def silent(self) -> list[Peer]:
        return [self.peers[key] for roll_call in self.roll_calls for key in roll_call.silent()]

    def on_wall_time(self) -> str:
        """Why the nodes live by the wall clock just now, or the empty text."""
        for peer in self.peers.values():
            if peer.role and not peer.follows_clock:
                return f"{peer.name} does not read {CLOCK}"
        return "a node waits on the wall clock" if self.activity.has_wall_timer else ""

    def describe(self, pid: int) -> str:
        roles = [f", which {peer.role}," for peer in self.peers.values() if peer.pid == pid and peer.role]
        return command_of(pid) + "".join(roles[:1])

    def _wires(self, bus: Bus) -> list[Wire]:
        return [wire for robot in self.robots if robot.bus is bus for wire in robot.wires]

    def _check_processes(self) -> None:
        activity = self.activity
        if not (self._ending() or self._lost()):
            return
        activity.is_at_rest(sleep_is_work=False)  # the keeper may have been quicker than our last look
        lost = self._lost()
        if lost and not activity.has_processes:
            self._launches[0].await_ending()
        ending = self._ending()
        if lost:
            how = f"the command {ending}" if ending else "its process has ended"
            raise SutError(f"lost {lost.name}, which {lost.role}: {how}")
        if ending:
            raise SutError(ending)

    def _lost(self) -> Peer | None:
        return next((one for one in self.peers.values() if one.role and not self.activity.is_alive(one.pid)), None)

    def _ending(self) -> str:
        return next(filter(None, (launch.ending(self.activity.has_processes) for launch in self._launches)), "")

    def _meet_peers(self, bus: Bus) -> None:
        for key, participant in bus.participants.items():
            if key in self.peers:
                continue
            sockets = {name for name, port in udp_sockets().items() if port in participant.ports}
            pid = self.activity.owner_of(sockets)
            if pid is not None:
                self.peers[key] = Peer(bus, pid, command_of(pid))
                self.activity.nodes.add(pid)
            elif sockets & set(udp_sockets()):  # else it has ended already
                problem = "shares its ROS domain with a program that its command did not start"
                raise VoidRun(f"{problem}; situate cannot wait for a node in a container or under a service manager")

    def _note_roles(self, bus: Bus) -> None:
        """What each peer reads and drives, and whether it began to only after the start."""
        outputs = {wire.topic for wire in self._wires(bus) if not wire.is_input}
        for key, peer in self.peers.items():
            if peer.bus is not bus:
                continue
            read = [one for one in bus.subscriptions.values() if one.participant == key]
            streams = sorted(one.topic for one in read if is_data(one) and not one.is_latched)
            given = sorted(one.topic for one in bus.publishers.values() if one.participant == key)
            roles = [f"publishes {topic}" for topic in given if topic in outputs] + [f"reads {one}" for one in streams]
            if self.has_begun and ((roles and not peer.role) or (streams and not peer.has_ever_read)):
                peer.is_late = True
            if roles and not peer.role:
                peer.role = roles[0]
            peer.has_subscription = bool(streams)
            peer.has_ever_read |= peer.has_subscription
            peer.follows_clock = any(one.topic == CLOCK for one in read)

    def _check_still_connected(self) -> None:
        for key, peer in self.peers.items():
            if peer.role and key not in peer.bus.participants:
                raise SutError(f"lost {peer.name}, which {peer.role}: it has shut ROS down")
            if peer.role and peer.is_late:
                hint = f'set ros2.wait_for = ["{self._new_topic(key, peer)}"], or name another topic that only it has'
                raise VoidRun(f"started {peer.name}, which {peer.role}, when the test had begun; {hint}")
        for bus in self.buses:
            for gap in gaps([wire for wire in self._wires(bus) if wire.is_required], bus):
                raise SutError(f"lost a topic, and now {gap.partition(';')[0]}")

    def _new_topic(self, participant: object, peer: Peer) -> str:
        """One that has come with this late node, if there is any."""
        own = {one.topic for one in _data_ends(peer.bus) if one.participant == participant}
        return min(own - self._first_topics, default=peer.role.split()[-1])


def _data_ends(bus: Bus) -> list[Endpoint]:
    return [one for one in (*bus.publishers.values(), *bus.subscriptions.values()) if is_data(one)]
