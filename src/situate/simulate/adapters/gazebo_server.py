"""Runs in Gazebo's own Python, as a script: it holds one world, and steps it as situate asks.

It imports nothing of situate. Each request is a line of JSON on its input, and gets one in reply. `Request` in
gazebo_process.py says what they hold.

Gazebo calls `before_iteration` before each of its iterations, and that resumes a generator: so each `yield` here lets
one iteration pass. A paused iteration moves what was put elsewhere and renders the lidars, but takes no time.

Nothing depends on how fast a thread is. A command reaches its drive before `publish` returns. A lidar renders only
while it has a subscriber, which it gets for one paused iteration. Gazebo delivers all messages through one queue, so
once the scans are here, all odometry and contacts are too.

The iteration after a scan sets off one more rendering, which nobody can wait for. If that had the scan's own time,
Gazebo's Sensors system could hang once time went on. So the iteration after a scan is never a paused one.
"""

import ctypes
import fcntl
import json
import math
import os
import queue
import socket
import struct
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import gz.common
import gz.math
import gz.sim
import gz.transport
from gz.msgs.boolean_pb2 import Boolean
from gz.msgs.contacts_pb2 import Contacts
from gz.msgs.entity_factory_pb2 import EntityFactory
from gz.msgs.laserscan_pb2 import LaserScan
from gz.msgs.odometry_pb2 import Odometry
from gz.msgs.twist_pb2 import Twist
from gz.msgs.world_control_pb2 import WorldControl

_NEW_USER_AND_NETWORK = 0x10000000 | 0x40000000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_BETWEEN_SCANS = 2  # iterations, so that a scan's time is not that of the rendering which the last one set off

Iterations = Iterator[None]


class _Robot:
    def __init__(self, node: Any, ecm: Any, model: Any, topics: dict[str, str]) -> None:
        self.link = gz.sim.Link(model.canonical_link(ecm))
        self.link.enable_velocity_checks(ecm, True)
        self.drive = node.advertise(topics["drive"], Twist)
        self.scan_topic = topics["scan"]
        self.scans: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.odometry = self.contacts = b""  # the latest message of each kind
        for field, kind in ("odometry", Odometry), ("contacts", Contacts):
            keep = partial(self._keep, field)
            node.subscribe_raw(topics[field], keep, kind.DESCRIPTOR.full_name, gz.transport.SubscribeOptions())

    def _keep(self, field: str, message: bytes, _: object) -> None:
        setattr(self, field, message)

    def motion(self, ecm: Any) -> list[float]:
        pose, velocity = self.link.world_pose(ecm), self.link.world_linear_velocity(ecm)
        return [pose.x(), pose.y(), pose.yaw(), velocity.x(), velocity.y()]

    def readings(self, now: float) -> dict[str, Any]:
        """Waits for its scan of this time."""
        scan = self.scans.get()
        while scan.header.stamp.sec + scan.header.stamp.nsec / 1e9 < now - 2e-6:
            scan = self.scans.get()
        ranges = list(scan.ranges)
        pose = Odometry.FromString(self.odometry).pose
        heading = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
        contacts, self.contacts = Contacts.FromString(self.contacts).contact, b""
        points = []
        for contact in contacts:
            points += [[point.x, point.y, depth] for point, depth in zip(contact.position, contact.depth, strict=True)]
        return {"ranges": ranges, "odometry": [pose.position.x, pose.position.y, heading], "contacts": points}


class Server:
    def __init__(self, replies: TextIO) -> None:
        self._replies = replies
        self._node = gz.transport.Node()
        self._info: Any = None  # of the present iteration, like the next
        self._ecm: Any = None
        self._robots: dict[str, _Robot] = {}  # by the name of the model, like all else
        self._since_scan = _BETWEEN_SCANS  # iterations that took time
        self._requests: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._script = self._serve()

    def listen(self) -> None:
        """Ends the process once situate hangs up, whatever Gazebo is busy with."""
        for line in sys.stdin:
            self._requests.put(line)
        os._exit(0)

    def before_iteration(self, info: Any, ecm: Any) -> None:
        self._info, self._ecm = info, ecm
        try:
            next(self._script)
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    def _serve(self) -> Iterations:
        self._world = gz.sim.World(gz.sim.world_entity(self._ecm))
        while True:
            request, reply = json.loads(self._requests.get()), dict[str, Any]()
            if request["spawn"] or request["sense"]:
                yield from self._pause()
            yield from self._add_robots(request["robots"])
            for name, text in request["spawn"].items():
                yield from self._spawn(name, text)
            reply["found"] = {name: self._place_of(name) for name in request["find"]}
            for name, pose in request["put"].items():
                self._put(name, *pose)
            for name, (speed, turn) in request["drive"].items():
                self._robots[name].drive.publish(Twist(linear={"x": speed}, angular={"z": turn}))
            reply["tracks"] = tracks = {name: list[list[float]]() for name in self._robots}
            if request["iterations"]:
                yield from self._run(request["iterations"], request["pinned"], tracks)
            if request["sense"]:
                yield from self._scan(reply)
            reply["stances"] = {name: self._stance(robot) for name, robot in self._robots.items()}
            print(json.dumps(reply), file=self._replies, flush=True)

    def _add_robots(self, robots: dict[str, dict[str, str]]) -> Iterations:
        for name, topics in robots.items():
            self._robots[name] = _Robot(self._node, self._ecm, self._model(name), topics)
        if not robots:
            return
        # The renderer starts in a thread of its own, and then makes the lidars.
        while not {topics["scan"] for topics in robots.values()} <= set(self._node.topic_list()):
            time.sleep(0.02)
            yield
        yield  # this one waits until the last of them is complete

    def _spawn(self, name: str, text: str) -> Iterations:
        self._call("create", EntityFactory(sdf=text))
        for _ in range(3):  # it is made in one iteration, and gets into the physics in the next at the latest
            yield
        self._model(name)

    def _run(self, iterations: int, pinned: dict[str, list[float]], tracks: dict[str, Any]) -> Iterations:
        """A request to pause or to go on takes effect once the present iteration is over."""
        if self._info.paused:
            self._call("control", WorldControl(pause=False))
            yield
        self._since_scan += iterations
        for left in reversed(range(iterations)):
            for name, pose in pinned.items():
                self._put(name, *pose)
            if not left:
                self._call("control", WorldControl(pause=True))
            yield
            for name, robot in self._robots.items():
                tracks[name].append(robot.motion(self._ecm))

    def _pause(self) -> Iterations:
        """Where no step has come since the last scan, Gazebo's time has to go on, but the robots keep their places."""
        if self._since_scan >= _BETWEEN_SCANS:
            return
        pinned = {}
        for name in self._robots:
            x, y, heading = self._place_of(name)
            pinned[name] = [x, y, 0.0, heading]
        yield from self._run(_BETWEEN_SCANS - self._since_scan, pinned, {name: [] for name in pinned})
        for name, pose in pinned.items():
            self._put(name, *pose)

    def _scan(self, reply: dict[str, Any]) -> Iterations:
        for robot in self._robots.values():
            self._node.subscribe(LaserScan, robot.scan_topic, robot.scans.put)
        now, self._since_scan = self._info.sim_time.total_seconds(), 0
        self._call("control", WorldControl(pause=False))
        yield
        reply["readings"] = {name: robot.readings(now) for name, robot in self._robots.items()}
        for robot in self._robots.values():
            self._node.unsubscribe(robot.scan_topic)

    def _stance(self, robot: _Robot) -> dict[str, Any]:
        pose = robot.link.world_pose(self._ecm)
        tilt = max(abs(pose.roll()), abs(pose.pitch()))
        turn = robot.link.world_angular_velocity(self._ecm).z()
        return {"motion": robot.motion(self._ecm), "turn": turn, "z": pose.z(), "tilt": tilt}

    def _put(self, name: str, x: float, y: float, z: float, heading: float) -> None:
        roll = pitch = 0.0
        if name in self._robots:  # it stays on its wheels
            pose = self._robots[name].link.world_pose(self._ecm)
            z, roll, pitch = pose.z(), pose.roll(), pose.pitch()
        self._model(name).set_world_pose_cmd(self._ecm, gz.math.Pose3d(x, y, z, roll, pitch, heading))

    def _place_of(self, name: str) -> list[float]:
        pose = gz.sim.Link(self._model(name).canonical_link(self._ecm)).world_pose(self._ecm)
        return [pose.x(), pose.y(), pose.yaw()]

    def _model(self, name: str) -> Any:
        entity = self._world.model_by_name(self._ecm, name)
        if entity == gz.sim.K_NULL_ENTITY:
            raise LookupError(f"the world has no model named '{name}'")
        return gz.sim.Model(entity)

    def _call(self, service: str, request: Any) -> None:
        name = f"/world/{self._world.name(self._ecm)}/{service}"
        if not self._node.request(name, request, type(request), Boolean, 5000)[0]:
            raise LookupError(f"the world has no service {name}")


def isolate() -> None:
    """Moves this process into a network of its own, which has nothing but loopback, where the system allows that.

    Some systems let a process in, and then deny it its loopback. So a child tries it first.
    """
    if sys.platform != "linux":
        return
    child = os.fork()
    if not child:
        try:
            _enter_own_network()
        except OSError:
            os._exit(1)
        os._exit(0)
    if os.waitpid(child, 0)[1] == 0:
        _enter_own_network()


def _enter_own_network() -> None:
    user, group = os.getuid(), os.getgid()
    if ctypes.CDLL(None, use_errno=True).unshare(_NEW_USER_AND_NETWORK):
        raise OSError(ctypes.get_errno(), "unshare")
    for name, text in ("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1"):
        Path("/proc/self", name).write_text(text)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _version() -> str:
    """Gazebo's Python has no other way to tell it than the description of the command `gz sim`."""
    for file in sorted(Path(gz.sim.get_install_prefix()).glob("share/gz/sim*.yaml")):
        for line in file.read_text().splitlines():
            if line.startswith("library_version:"):
                return line.partition(":")[2].strip()
    return "of unknown version"


def main(argument: str) -> None:
    if argument == "--version":
        print(_version())
        return
    isolate()
    # Gazebo prints to the standard output too.
    server = Server(os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)
    threading.Thread(target=server.listen, daemon=True).start()
    fixture = gz.sim.TestFixture(argument)
    fixture.on_pre_update(server.before_iteration)
    fixture.finalize()
    fixture.server().run(True, 0, True)  # in this thread, without end, and paused


if __name__ == "__main__":
    main(sys.argv[1])
