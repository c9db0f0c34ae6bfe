"""Takes part in one DDS domain as a ROS 2 node would: it sees who publishes and reads what, and carries bytes."""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from cyclonedds import builtin, core, domain, pub, sub, topic
from cyclonedds.qos import Policy, Qos

from situate.ros.types import TypeStore
from situate.sut.ros2.carriers import carrier_of, sample_of
from situate.sut.ros2.domain import CYCLONE_CONFIG, Domain, udp_sockets
from situate.sut.ros2.keeper import open_files

_FOREVER = 2**62  # nanoseconds; each middleware has its own number for "no limit"
_BATCH = 1000


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A node's publisher or subscription."""

    topic: str  # as ROS names it, with a leading slash; the topics of services and of ROS itself have none
    type: str
    participant: object
    is_reliable: bool
    is_latched: bool
    type_hash: str  # of its definition; empty before Iron
    other_demand: str  # a subscription's QoS that no plain publisher meets, in words


@dataclass(frozen=True, slots=True)
class Participant:
    """A process has one for all its nodes."""

    ports: frozenset[int]
    is_ros: bool


class Sample(NamedTuple):
    sent: int  # nanoseconds, by the wall clock
    publisher: int  # its key in `Bus.publishers`
    data: bytes


class Writer:
    def __init__(self, writer: Any) -> None:
        self._writer = writer

    def write(self, data: bytes) -> None:
        self._writer.write(sample_of(self._writer.data_type, data))

    def is_acknowledged(self) -> bool:
        """By all reliable subscriptions."""
        return bool(self._writer._wait_for_acks(self._writer._ref, 0) == 0)  # the public method fails at a timeout


class Reader:
    def __init__(self, reader: Any) -> None:
        self._reader = reader

    def take(self) -> list[Sample]:
        samples = []
        for sample in _take_all(self._reader):
            info = sample.sample_info
            if info.valid_data:
                samples.append(Sample(info.source_timestamp, info.publication_handle, sample.cdr))
        return samples


class Bus:
    def __init__(self, claimed: Domain) -> None:
        self._domain = domain.Domain(claimed.id, CYCLONE_CONFIG)
        self._participant = domain.DomainParticipant(claimed.id)
        _listen_on_loopback_only(claimed.ports)
        self._topics: dict[tuple[str, str], Any] = {}
        self._writers: dict[str, list[Any]] = {}  # by topic
        self._readers: dict[str, list[Any]] = {}
        self._of_participants = builtin.BuiltinDataReader(self._participant, builtin.BuiltinTopicDcpsParticipant)
        self._of_publishers = builtin.BuiltinDataReader(self._participant, builtin.BuiltinTopicDcpsPublication)
        self._of_subscriptions = builtin.BuiltinDataReader(self._participant, builtin.BuiltinTopicDcpsSubscription)
        self._own = self._participant.guid
        # All but our own.
        self.participants: dict[object, Participant] = {}
        self.publishers: dict[int, Endpoint] = {}
        self.subscriptions: dict[int, Endpoint] = {}
        self.read_topics: set[str] = set()
        self.changes = 0  # counts the looks that found news

    def look(self) -> None:
        """Takes in who has come and gone."""
        before = len(self.participants), set(self.publishers), set(self.subscriptions)
        for sample in _take_all(self._of_participants):
            if not _is_alive(sample):
                self.participants.pop(sample.key, None)
            elif sample.key != self._own:
                self.participants[sample.key] = _participant(sample.qos)
        for reader, known in (self._of_publishers, self.publishers), (self._of_subscriptions, self.subscriptions):
            for sample in _take_all(reader):
                if not _is_alive(sample):
                    known.pop(sample.sample_info.instance_handle, None)
                elif sample.participant_key != self._own:
                    known[sample.sample_info.instance_handle] = _endpoint(sample)
        if before != (len(self.participants), set(self.publishers), set(self.subscriptions)):
            self.changes += 1
            self.read_topics = {one.topic for one in self.subscriptions.values()}

    def publishers_of(self, name: str) -> list[Endpoint]:
        return [one for one in self.publishers.values() if one.topic == name]

    def subscriptions_to(self, name: str) -> list[Endpoint]:
        return [one for one in self.subscriptions.values() if one.topic == name]

    def writer(self, name: str, type: str, store: TypeStore | None, *, is_latched: bool = False) -> Writer:
        """It is reliable, which also suits a best-effort subscription. `store` defines the type."""
        qos = _qos(True, is_latched, Policy.History.KeepLast(1 if is_latched else 100))
        writer = pub.DataWriter(self._participant, self._topic(name, type, store), qos)
        self._writers.setdefault(name, []).append(writer)
        return Writer(writer)

    def reader(
        self, name: str, type: str, store: TypeStore | None, *, is_reliable: bool, is_latched: bool = False
    ) -> Reader:
        qos = _qos(is_reliable, is_latched, Policy.History.KeepAll)
        reader = sub.DataReader(self._participant, self._topic(name, type, store), qos)
        self._readers.setdefault(name, []).append(reader)
        return Reader(reader)

    def unmatched(self) -> Iterator[Endpoint]:
        """The nodes' ends of our topics that DDS has not joined to ours, for whatever reason."""
        for key, one in self.subscriptions.items():
            ours = self._writers.get(one.topic)
            if ours and not any(key in _unsigned(writer.get_matched_subscriptions()) for writer in ours):
                yield one
        for key, one in self.publishers.items():
            ours = self._readers.get(one.topic)
            if ours and not any(key in _unsigned(reader.get_matched_publications()) for reader in ours):
                yield one

    def close(self) -> None:
        self._domain.__del__()  # the library's one way to delete an entity, with all that is in it

    def _topic(self, name: str, type: str, store: TypeStore | None) -> Any:
        if (name, type) not in self._topics:
            dds_name = f"rt{name}" if name.startswith("/") else name
            self._topics[name, type] = topic.Topic(self._participant, dds_name, carrier_of(type, store))
        return self._topics[name, type]


def _qos(is_reliable: bool, is_latched: bool, history: Any) -> Qos:
    return Qos(
        Policy.Reliability.Reliable(10**9) if is_reliable else Policy.Reliability.BestEffort,
        Policy.Durability.TransientLocal if is_latched else Policy.Durability.Volatile,
        Policy.DataRepresentation(use_cdrv0_representation=True),
        Policy.IgnoreLocal.Participant,
        history,
    )


def _take_all(reader: Any) -> Iterator[Any]:
    while batch := reader.take(_BATCH):
        yield from batch


def _unsigned(handles: list[int]) -> list[int]:
    """The library gives the same handle with a sign here, and without one in a sample."""
    return [handle % 2**64 for handle in handles]


def _is_alive(sample: Any) -> bool:
    return bool(sample.sample_info.valid_data and sample.sample_info.instance_state == core.InstanceState.Alive)


def _participant(qos: Any) -> Participant:
    addresses = [one.value for one in qos if isinstance(one, Policy.Property) and one.key == "__NetworkAddresses"]
    ports = re.findall(r":(\d+)(?:@|,|$)", ",".join(addresses))
    return Participant(frozenset(map(int, ports)), is_ros=b"enclave=" in _user_data(qos))


def _user_data(qos: Any) -> bytes:
    policy = qos[Policy.Userdata]
    return bytes(policy.data) if policy else b""


def _endpoint(sample: Any) -> Endpoint:
    qos, name = sample.qos, sample.topic_name
    deadline, liveliness = qos[Policy.Deadline], qos[Policy.Liveliness]
    demand = ""
    if deadline and deadline.deadline < _FOREVER / 4:
        demand = f"a deadline of {deadline.deadline / 1e9:g} s"
    elif liveliness and not isinstance(liveliness, Policy.Liveliness.Automatic):
        demand = "manual liveliness"
    elif liveliness and liveliness.lease_duration < _FOREVER / 4:
        demand = f"a liveliness lease of {liveliness.lease_duration / 1e9:g} s"
    type_hash = re.search(rb"typehash=(RIHS01_\w+)", _user_data(qos))
    return Endpoint(
        topic=name[2:] if name.startswith("rt/") else name,
        type=sample.type_name.replace("::dds_", "").removesuffix("_").replace("::", "/"),
        participant=sample.participant_key,
        is_reliable=isinstance(qos[Policy.Reliability], Policy.Reliability.Reliable),
        is_latched=qos[Policy.Durability] not in (None, Policy.Durability.Volatile),
        type_hash=type_hash[1].decode() if type_hash else "",
        other_demand=demand,
    )


def _listen_on_loopback_only(ports: range) -> None:
    """Cyclone sends on the interface that it is given, but listens on all."""
    port_of = udp_sockets()
    for descriptor, name in open_files(os.getpid()).items():
        if port_of.get(name, 0) in ports:
            with socket.socket(fileno=os.dup(descriptor)) as listening, suppress(PermissionError):  # before Linux 5.7
                listening.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
