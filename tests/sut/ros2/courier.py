"""An rclpy node that drives to each goal, reports its arrival and a count, and prints all that it hears as JSON."""

import json
import math

import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, Float64

rclpy.init()
node = rclpy.create_node("courier")
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
drive = node.create_publisher(Twist, "cmd_vel", 10)
there = node.create_publisher(Bool, "there", 10)
battery = node.create_publisher(Float64, "battery", latched)
battery.publish(Float64(data=0.75))
goal, cruise = None, node.declare_parameter("cruise", 0.5).value


def say(topic, message, **facts):
    stamp, frame = message.header.stamp, message.header.frame_id
    heard = {"topic": topic, "in": node.get_namespace(), "t": stamp.sec + stamp.nanosec / 1e9, "frame": frame}
    print(json.dumps(heard | facts))


def on_goal(message):
    global goal
    goal = message.pose.position
    say("goal_pose", message, x=goal.x, y=goal.y)


def on_limit(message):
    global cruise
    cruise = message.data
    print(json.dumps({"topic": "limit", "data": message.data}))


def on_odometry(message):
    here, twist = message.pose.pose.position, Twist()
    say("odom", message, x=here.x, y=here.y, child=message.child_frame_id, speed=message.twist.twist.linear.x)
    is_there = goal is not None and math.hypot(goal.x - here.x, goal.y - here.y) < 0.5
    twist.linear.x = cruise if goal and not is_there else 0.0
    drive.publish(twist)
    there.publish(Bool(data=is_there))


def on_map(message):
    say("map", message, width=message.info.width, cells=len(message.data), values=sorted(set(message.data)))


node.create_subscription(PoseStamped, "goal_pose", on_goal, 10)
node.create_subscription(Float64, "limit", on_limit, 10)
node.create_subscription(Odometry, "odom", on_odometry, 10)
node.create_subscription(LaserScan, "scan", lambda scan: say("scan", scan, ahead=min(scan.ranges[0], 99)), 10)
node.create_subscription(OccupancyGrid, "map", on_map, latched)
rclpy.spin(node)
