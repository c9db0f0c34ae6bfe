"""Compares the topics that situate has for a robot with those that the nodes have, and words what does not fit.

DDS says nothing when a name, a type or a QoS differs. The robot would just stand, or drive blind.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from situate.base.diagnostic import suggest
from situate.sut.ros2.bus import Bus, Endpoint

CLOCK = "/clock"
_OF_ROS_ITSELF = ("/rosout", "/parameter_events")
_MOST_NAMED = 8
_OF_DRIVERS = ("topics.scan", "topics.odom")
_RANGE_SENSORS = tuple(
    f"sensor_msgs/msg/{name}" for name in ("PointCloud2", "PointCloud", "MultiEchoLaserScan", "Range")
)


@dataclass(frozen=True, kw_only=True)
class Wire:
    """One of situate's topics."""

    topic: str
    types: tuple[str, ...]  # those that will do; none for any
    key: str  # that names it, in the table `ros2`
    is_input: bool  # of the nodes
    is_required: bool = False
    is_latched: bool = False


def is_data(endpoint: Endpoint) -> bool:
    """Whether its topic is one that the node's author has chosen."""
    return endpoint.topic.startswith("/") and not endpoint.topic.endswith((CLOCK, *_OF_ROS_ITSELF))


def mismatches(wires: Iterable[Wire], bus: Bus) -> Iterator[str]:
    """What no waiting will mend. Each goes on from the words "the controller"."""
    if bus.publishers_of(CLOCK):
        yield f"publishes {CLOCK} itself; start the robot's software without its simulator"
    for wire in wires:
        # Such as a filter, which situate's readings would go round.
        if wire.key in _OF_DRIVERS and bus.publishers_of(wire.topic):
            hint = f"start no driver, and set ros2.{wire.key} to the topic on which the robot's driver publishes"
            yield f"publishes {wire.topic} itself, as situate does; {hint}"
        for one in ends_of(wire, bus):
            if wire.types and one.type not in wire.types:
                verb, ours = ("reads", "sends") if wire.is_input else ("publishes", "takes")
                yield f"{verb} {wire.topic} as {one.type}, where situate {ours} {' or '.join(wire.types)}"
            elif wire.is_input and one.is_latched and not wire.is_latched:
                yield f"reads {wire.topic} with the QoS durability transient local, but that topic is volatile"
            elif wire.is_input and one.other_demand:
                yield f"reads {wire.topic} with a QoS that asks for {one.other_demand}, which situate does not offer"


def gaps(wires: list[Wire], bus: Bus) -> Iterator[str]:
    """What is not connected, though a node that is still to start may change that."""
    ours = {wire.topic for wire in wires}
    for wire in wires:
        if ends_of(wire, bus):
            continue
        strays = _strays(wire, bus, ours)
        alike = sorted({one.topic for one in strays if one.type in wire.types})
        if wire.is_required:
            yield f"{'reads' if wire.is_input else 'publishes'} no {wire.topic}{_hint(wire, strays, alike)}"
        elif wire.is_input and alike and wire.key.startswith("topics."):
            problem = f"reads {alike[0]}, which nothing publishes, and not {wire.topic}"
            yield f'{problem}; set ros2.{wire.key} = "{alike[0]}", or "" if that is as it should be'
        elif wire.key == "topics.scan":
            for one in strays:
                if one.type in _RANGE_SENSORS:
                    problem = f"reads {one.topic} as {one.type}, which nothing publishes, and not {wire.topic}"
                    yield f'{problem}; start a node that converts the scans, or set ros2.topics.scan = ""'


def ends_of(wire: Wire, bus: Bus) -> list[Endpoint]:
    return bus.subscriptions_to(wire.topic) if wire.is_input else bus.publishers_of(wire.topic)


def _strays(wire: Wire, bus: Bus, ours: set[str]) -> list[Endpoint]:
    """The nodes' endpoints that go the wire's way, and have no other end."""
    same, other = (bus.subscriptions, bus.publishers) if wire.is_input else (bus.publishers, bus.subscriptions)
    connected = ours | {one.topic for one in other.values()}
    return [one for one in same.values() if is_data(one) and one.topic not in connected]


def _hint(wire: Wire, strays: list[Endpoint], alike: list[str]) -> str:
    if alike:
        return f', but {alike[0]}; set ros2.{wire.key} = "{alike[0]}"'
    names = sorted({one.topic for one in strays})[:_MOST_NAMED]
    if names:
        return f" (ros2.{wire.key}); {suggest(wire.topic, names)}"
    if wire.key.startswith("topics."):
        return f'; if it needs none, set ros2.{wire.key} = ""'
    return f" (ros2.{wire.key})"
