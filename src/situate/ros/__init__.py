"""The standard message types of ROS 2, and such messages made from what a robot senses."""
