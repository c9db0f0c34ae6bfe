"""An rclpy node that passes each scan on, as a filter would."""

import rclpy
from sensor_msgs.msg import LaserScan

rclpy.init()
node = rclpy.create_node("relay")
node.create_subscription(LaserScan, "scan", node.create_publisher(LaserScan, "filtered", 10).publish, 10)
rclpy.spin(node)
