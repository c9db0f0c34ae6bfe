"""An rclpy lifecycle node with coroutines for callbacks. It drives until something is near, or it is told to halt.

Its arguments say which fault it has. With `governor` it is another node, which tells the first to go at full speed.
"""

import sys
import time

import rclpy
from geometry_msgs.msg import Twist, Vector3
from rclpy.lifecycle import LifecycleNode
from sensor_msgs.msg import Imu, LaserScan, PointCloud2
from std_msgs.msg import Empty

WORDS = set(sys.argv)


class Porter(LifecycleNode):
    def __init__(self):
        super().__init__("porter")
        self.is_halted, self.is_reckless, self.scans = False, False, 0
        self.wheels = self.create_lifecycle_publisher(Twist, "cmd_vel", 1)
        if "cloud" in WORDS:
            self.create_subscription(PointCloud2, "points", print, 1)
        else:
            self.create_subscription(LaserScan, "scan", self.on_scan, 1)
        if "filters" in WORDS:
            self.create_subscription(LaserScan, "raw", self.create_publisher(LaserScan, "scan", 1).publish, 1)
        if "needs-imu" in WORDS:
            self.create_subscription(Imu, "imu", print, 1)
        if "halts" in WORDS:
            self.create_subscription(Empty, "halt", self.on_halt, 1)
        self.create_publisher(Empty, "hurry", 1)  # so that the topic does not look unfed without the governor
        self.create_subscription(Empty, "hurry", self.on_hurry, 1)
        self.trigger_configure()
        if "inactive" not in WORDS:
            self.trigger_activate()

    async def on_hurry(self, _):
        self.is_reckless = True

    async def on_halt(self, _):
        began = time.process_time()
        while "ponders" in WORDS and time.process_time() < began + 0.4:
            pass
        self.is_halted = True

    async def on_scan(self, scan):
        self.scans += 1
        if "needs-imu" in WORDS or ("falls-silent" in WORDS and self.scans > 5):
            return
        is_blocked = min(scan.ranges) < 1.0 and not self.is_reckless
        speed = 0.0 if is_blocked or self.is_halted else 0.5
        self.wheels.publish(Twist(linear=Vector3(y=speed) if "sideways" in WORDS else Vector3(x=speed)))


rclpy.init()
if "governor" in WORDS:
    node = rclpy.create_node("governor")
    hurry = node.create_publisher(Empty, "hurry", 1)
    node.create_subscription(LaserScan, "scan", lambda _: hurry.publish(Empty()), 1)
    rclpy.spin(node)
rclpy.spin(Porter())
