"""An ordinary rclpy node, which knows nothing of situate. It drives ahead, and stops before an obstacle or on /halt.

Its arguments say in which of the usual ways it is written, and which fault it has.
"""

import os
import sys
import threading
import time

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.executors import MultiThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import LaserScan, Range
from std_msgs.msg import Empty

WORDS = set(sys.argv)


class Driver(Node):
    def __init__(self):
        super().__init__("driver")
        self.ahead, self.halted_at, self.said, self.scans = None, None, None, 0
        self.cruise = self.declare_parameter("cruise", 0.5).value
        qos = qos_profile_sensor_data if "best-effort" in WORDS else 10
        self.publisher = self.create_publisher(TwistStamped if "stamped" in WORDS else Twist, "cmd_vel", qos)
        if "latched-scan" in WORDS:
            qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(Range if "sonar" in WORDS else LaserScan, "scan", self.on_scan, qos)
        self.create_subscription(Empty, "halt", self.on_halt, 10)
        if "timer" in WORDS:
            self.create_timer(0.05, self.drive)
        if "slow-start" in WORDS:
            for _ in range(8):
                time.sleep(0.25)

    def now(self):
        return self.get_clock().now().nanoseconds / 1e9

    def on_halt(self, _):
        self.halted_at = self.now()

    def on_scan(self, scan):
        self.ahead, self.scans = scan.ranges[round(-scan.angle_min / scan.angle_increment)], self.scans + 1
        if "sleepy" in WORDS and self.ahead < 1.0 and self.said:
            time.sleep(0.7)
        if "announces" in WORDS and self.scans == 2:
            print("the lidar is up")
        if "overloaded" in WORDS:
            time.sleep(0.4)
        if self.scans == 5 and "dies" in WORDS:
            os._exit(3)
        if self.scans == 5 and "hangs" in WORDS:
            threading.Event().wait()
        if not WORDS & {"timer", "rate", "thread"}:
            self.drive()

    def drive(self):
        if self.ahead is None:
            return
        is_halted = self.halted_at is not None and self.now() >= self.halted_at + (1.5 if "late" in WORDS else 0.2)
        is_blocked = self.ahead < 1.0 and "blind" not in WORDS
        speed = 0.0 if is_halted or is_blocked else self.cruise
        if speed == self.said and "terse" in WORDS:
            return
        self.said, twist = speed, Twist()
        twist.linear.x = speed
        self.publisher.publish(TwistStamped(twist=twist) if "stamped" in WORDS else twist)


rclpy.init()
if "waits-for-clock" in WORDS:
    waiting = Node("waiting")
    while not waiting.get_clock().now().nanoseconds:
        rclpy.spin_once(waiting)
    waiting.destroy_node()
node = Driver()
if WORDS & {"rate", "thread"}:
    threading.Thread(target=rclpy.spin, args=[node]).start()
    rate = node.create_rate(10)
    while True:
        node.drive()
        rate.sleep() if "rate" in WORDS else time.sleep(0.05)
while "polls" in WORDS:
    rclpy.spin_once(node, timeout_sec=0)
while "loops" in WORDS:
    rclpy.spin_once(node, timeout_sec=0.01)
    time.sleep(0.02)
rclpy.spin(node, MultiThreadedExecutor(2) if "pool" in WORDS else None)
