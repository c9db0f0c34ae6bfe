"""MRPT's reactive navigator as an ordinary ROS 2 node. It knows nothing of situate, and decides nothing.

It takes the frame of the odometry for that of the goal, and the lidar to be at the robot's centre.
"""

import math

import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from mrpt_glue import Navigator
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan


class NavigatorNode(Node):
    def __init__(self):
        super().__init__("mrpt_navigator")
        self.navigator = Navigator()
        self.odometry = None
        self.scan = None
        self.commands = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(PoseStamped, "goal_pose", self.on_goal, 10)
        self.create_subscription(Odometry, "odom", self.on_odometry, 10)
        self.create_subscription(LaserScan, "scan", self.on_scan, qos_profile_sensor_data)

    def on_goal(self, goal):
        self.navigator.go_to(goal.pose.position.x, goal.pose.position.y)

    def on_odometry(self, odometry):
        self.odometry = odometry
        self.step_when_paired()

    def on_scan(self, scan):
        self.scan = scan
        self.step_when_paired()

    def step_when_paired(self):
        """Topics come in any order, so it waits for a scan and an odometry of the same time."""
        scan, odometry = self.scan, self.odometry
        if scan is None or odometry is None or scan.header.stamp != odometry.header.stamp:
            return
        time = scan.header.stamp.sec + scan.header.stamp.nanosec / 1e9
        position, orientation = odometry.pose.pose.position, odometry.pose.pose.orientation
        pose = position.x, position.y, 2 * math.atan2(orientation.z, orientation.w)
        velocity = odometry.twist.twist.linear.x, odometry.twist.twist.angular.z
        rays = ((scan.angle_min + ray * scan.angle_increment, metres) for ray, metres in enumerate(scan.ranges))
        echoes = [(bearing, metres) for bearing, metres in rays if math.isfinite(metres)]

        command = Twist()
        command.linear.x, command.angular.z = self.navigator.step(time, pose, velocity, echoes)
        self.commands.publish(command)


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(NavigatorNode())
