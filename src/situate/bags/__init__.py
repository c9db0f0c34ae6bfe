"""Saves a run as an MCAP bag with standard ROS 2 types. `recordings/saved_run.py` reads it again."""
