"""A script for Gazebo's Python: plays an exported world as it is, and prints where some models were every 0.1 s.

Its arguments are the adapter's server, the world, the seconds, the speed to publish on /cmd_vel, and the models.
"""

import json
import os
import runpy
import sys

import gz.common
import gz.math
import gz.sim
import gz.transport
from gz.msgs.twist_pb2 import Twist

server, world_file, seconds, speed, *names = sys.argv[1:]
runpy.run_path(server)["isolate"]()
node = gz.transport.Node()
drive = node.advertise("/cmd_vel", Twist)
tracks = {name: [] for name in names}


def watch(info, ecm):
    if info.iterations % 100:
        return
    drive.publish(Twist(linear={"x": float(speed)}))
    world = gz.sim.World(gz.sim.world_entity(ecm))
    for name, track in tracks.items():
        pose = gz.sim.Link(gz.sim.Model(world.model_by_name(ecm, name)).canonical_link(ecm)).world_pose(ecm)
        track.append({"x": pose.x(), "y": pose.y(), "z": pose.z(), "tilt": max(abs(pose.roll()), abs(pose.pitch()))})


fixture = gz.sim.TestFixture(world_file)
fixture.on_pre_update(watch)
fixture.finalize()
fixture.server().run(True, round(1000 * float(seconds)), False)
print(json.dumps(tracks), flush=True)
os._exit(0)
