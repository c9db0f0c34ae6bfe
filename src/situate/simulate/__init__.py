"""Runs one scene: the loop, the world's events and rules, and the adapters of the simulators.

Start at `runner.py`, which joins a simulator and a controller, and then read `loop.py`.
"""
