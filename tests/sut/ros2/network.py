"""Looks for packets that leave a machine, in a run and then for the node alone. Run it in a new network namespace.

Its only link leads to a second namespace, which stands for the robot. The variables point there, as a user's would.
"""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

project, rclpy = sys.argv[1:]
assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
ROBOT = "192.0.2.2"

robot = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"], stdin=-1, stdout=-1)
robot.stdout.readline()
for line in (
    "ip link set lo up",
    f"ip link add wire type veth peer wire netns {robot.pid}",
    "ip address add 192.0.2.1/24 dev wire",
    "ip link set wire up",
    f"nsenter -t {robot.pid} -n ip address add {ROBOT}/24 dev wire",
    f"nsenter -t {robot.pid} -n ip link set wire up",
    f"ip route add default via {ROBOT}",
):
    subprocess.run(line.split(), check=True)
tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(3))  # every protocol, and both ways
tap.bind(("wire", 3))


def packets(wait):
    """Of IPv4, and the questions for an address that go before them."""
    tap.settimeout(wait)
    count = 0
    try:
        while not count:
            count += tap.recvfrom(100)[1][1] in (0x0800, 0x0806)
    except TimeoutError:
        pass
    return count


os.environ.update(
    ROS_DOMAIN_ID="0",
    ROS_STATIC_PEERS=ROBOT,
    ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET",
    ROS_DISCOVERY_SERVER=f"{ROBOT}:11811",
    CYCLONEDDS_URI=f'<Discovery><Peers><Peer Address="{ROBOT}"/></Peers></Discovery>',
    ROS_LOG_DIR=project,
)
command = [sys.executable, "-m", "situate", "run", ".", "--test", "Crate", "--allow-untested"]
seen = {"status": subprocess.run(command, cwd=project, stdout=sys.stderr).returncode, "packets in the run": packets(1)}
with subprocess.Popen([rclpy, Path(__file__).with_name("driver.py")]) as node:
    seen["packets of the node alone"] = packets(60)
    node.terminate()
robot.communicate()
print(json.dumps(seen))
