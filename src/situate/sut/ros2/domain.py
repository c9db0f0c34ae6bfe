"""Claims a DDS domain for one run, and keeps all that speak in it on loopback.

A domain is a block of 250 UDP ports. The claim is a socket on one that DDS leaves unused. So it holds against every
process that could be heard, whoever its user is, and it ends with the last process that has the socket.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import SystemRandom

from situate.sut.reply import SutError

LOOPBACK = "127.0.0.1"
DOMAINS = range(20, 101)
"""People choose low numbers for their robots, and the ports of higher domains are Linux's ephemeral ones."""
_FIRST_PORT, _PORTS, _UNUSED_PORT = 7400, 250, 2
_MOST_PARTICIPANTS = 100

CYCLONE_CONFIG = f"""<CycloneDDS><Domain Id="any">
<General>
  <Interfaces><NetworkInterface address="{LOOPBACK}"/></Interfaces>
  <AllowMulticast>false</AllowMulticast>
</General>
<Discovery>
  <ParticipantIndex>auto</ParticipantIndex>
  <MaxAutoParticipantIndex>{_MOST_PARTICIPANTS}</MaxAutoParticipantIndex>
  <Peers><Peer Address="{LOOPBACK}"/></Peers>
</Discovery>
</Domain></CycloneDDS>"""

_HERE = f"<locator><udpv4><address>{LOOPBACK}</address></udpv4></locator>"
_FAST_DDS_PROFILE = f"""<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<transport_descriptors><transport_descriptor>
  <transport_id>loopback</transport_id>
  <type>UDPv4</type>
  <maxInitialPeersRange>{_MOST_PARTICIPANTS}</maxInitialPeersRange>
  <interfaceWhiteList><address>{LOOPBACK}</address></interfaceWhiteList>
</transport_descriptor></transport_descriptors>
<participant profile_name="situate" is_default_profile="true"><rtps>
  <userTransports><transport_id>loopback</transport_id></userTransports>
  <useBuiltinTransports>false</useBuiltinTransports>
  <builtin>
    <metatrafficUnicastLocatorList>{_HERE}</metatrafficUnicastLocatorList>
    <initialPeersList>{_HERE}</initialPeersList>
  </builtin>
</rtps></participant>
</profiles>"""

_REMOVED = (
    *("ROS_DISCOVERY_", "ROS_STATIC_PEERS", "ROS_SUPER_CLIENT", "ROS2_EASY_MODE", "ROS_SECURITY_"),
    "ROS_LOCALHOST_ONLY",  # with it, Cyclone would be given the interface twice, and refuse to start
    *("FASTDDS_", "FASTRTPS_", "RMW_FASTRTPS_", "CYCLONEDDS_URI"),
)
"""The beginnings of the variables by which a user's shell reaches other machines, or shuts situate out."""
_CONFINED = ("rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp", "rmw_cyclonedds_cpp")


@dataclass(frozen=True)
class Domain:
    id: int
    claim: socket.socket

    @property
    def ports(self) -> range:
        return _ports_of(self.id)


@contextmanager
def claim_domain() -> Iterator[Domain]:
    """One that is not the user's own, and in which nothing on this machine speaks."""
    own = os.environ.get("ROS_DOMAIN_ID", "").strip().lstrip("0")
    # By chance, so that a domain rests between two runs. No result depends on which one it is.
    for id in SystemRandom().sample(DOMAINS, len(DOMAINS)):
        if str(id) == own:
            continue
        ports = _ports_of(id)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as claim:
            try:
                claim.bind((LOOPBACK, ports[_UNUSED_PORT]))
            except OSError:
                continue
            if [port for port in udp_sockets().values() if port in ports] == [ports[_UNUSED_PORT]]:
                yield Domain(id, claim)
                return
    raise SutError(f"could not be started: the ROS domains {DOMAINS[0]} to {DOMAINS[-1]} are all in use; lower --jobs")


def environment(domain: Domain, scratch: Path) -> dict[str, str]:
    """The user's, changed so that a node joins this domain and speaks on loopback alone."""
    profile = scratch / "fastdds.xml"
    profile.write_text(_FAST_DDS_PROFILE)
    variables = {name: value for name, value in os.environ.items() if not name.startswith(_REMOVED)}
    if variables.get("RMW_IMPLEMENTATION") not in _CONFINED:
        variables["RMW_IMPLEMENTATION"] = _CONFINED[0]
    return variables | {
        "ROS_DOMAIN_ID": str(domain.id),
        # From Iron on this would do, and it still holds if a script brings a profile of its own.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(profile),
        "FASTDDS_DEFAULT_PROFILES_FILE": str(profile),
        "SKIP_DEFAULT_XML_FILE": "1",  # a profile in the working folder
        "CYCLONEDDS_URI": CYCLONE_CONFIG,
        "ROS_LOG_DIR": str(scratch),  # what a node logs, it also prints
        "PYTHONUNBUFFERED": "1",
        # Or each node has a thread that flushes its log by the wall clock, and would pass for a timer of its own.
        "RCL_LOGGING_SPDLOG_EXPERIMENTAL_OLD_FLUSHING_BEHAVIOR": "1",
    }


def udp_sockets() -> dict[str, int]:
    """The port of each on this machine, by the name that a link in `/proc/PID/fd` has for it."""
    ports = {}
    for table in Path("/proc/net").glob("udp*"):
        for line in table.read_text().splitlines()[1:]:
            columns = line.split()
            ports[f"socket:[{columns[9]}]"] = int(columns[1].rpartition(":")[2], 16)
    return ports


def _ports_of(domain: int) -> range:
    return range(_FIRST_PORT + _PORTS * domain, _FIRST_PORT + _PORTS * (domain + 1))
