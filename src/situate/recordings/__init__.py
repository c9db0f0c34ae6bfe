"""Reads JSON Lines, CSV and ROS recordings as traces."""
