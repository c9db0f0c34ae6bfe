"""The bridge to a system under test that is made of ROS 2 nodes. It speaks DDS itself, and needs no ROS."""
