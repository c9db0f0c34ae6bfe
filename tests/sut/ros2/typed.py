"""A node on Cyclone DDS with types of its own, as rclpy's wheels lack tf2_msgs. It prints the transforms as JSON.

It also publishes a type that is not standard. With the argument `other`, its Twist has other fields than that of ROS.
"""

import json
import os
import sys

from cyclonedds.core import InstanceState, ReadCondition, SampleState, ViewState, WaitSet
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import make_idl_struct
from cyclonedds.idl.types import float64, int32, sequence, uint32
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic


def struct(package, name, **fields):
    return make_idl_struct(name, f"{package}::msg::dds_::{name}_", fields)


Time = struct("builtin_interfaces", "Time", sec=int32, nanosec=uint32)
Header = struct("std_msgs", "Header", stamp=Time, frame_id=str)
Vector = struct("geometry_msgs", "Vector3", x=float64, y=float64, z=float64)
Quaternion = struct("geometry_msgs", "Quaternion", x=float64, y=float64, z=float64, w=float64)
Transform = struct("geometry_msgs", "Transform", translation=Vector, rotation=Quaternion)
Stamped = struct("geometry_msgs", "TransformStamped", header=Header, child_frame_id=str, transform=Transform)
Transforms = struct("tf2_msgs", "TFMessage", transforms=sequence[Stamped])
Twist = struct("geometry_msgs", "Twist", linear=Vector, angular=str if "other" in sys.argv else Vector)
Alert = struct("lane_msgs", "Alert", text=str, level=int32)

participant = DomainParticipant(int(os.environ["ROS_DOMAIN_ID"]))
reliable = Qos(Policy.Reliability.Reliable(10**9), Policy.History.KeepAll)
latched = reliable + Qos(Policy.Durability.TransientLocal)
drive = DataWriter(participant, Topic(participant, "rt/cmd_vel", Twist), reliable)
alerts = DataWriter(participant, Topic(participant, "rt/alerts", Alert), latched)
alerts.write(Alert("ready", 2))
readers = {
    "tf": DataReader(participant, Topic(participant, "rt/tf", Transforms), reliable),
    "tf_static": DataReader(participant, Topic(participant, "rt/tf_static", Transforms), latched),
}
waiting = WaitSet(participant)
for reader in readers.values():
    waiting.attach(ReadCondition(reader, ViewState.Any | InstanceState.Any | SampleState.NotRead))
while waiting.wait(2**63 - 1):
    for name, reader in readers.items():
        for message in reader.take(100):
            for one in message.transforms:
                frames, place = [one.header.frame_id, one.child_frame_id], one.transform.translation
                print(json.dumps({"topic": name, "frames": frames, "x": place.x, "y": place.y, "z": place.z}))
    drive.write(Twist(Vector(0.5, 0.0, 0.0), Vector(0.0, 0.0, 0.0)))
