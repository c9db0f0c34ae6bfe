"""An optimisation-based path planner: at each step it costs a fan of short paths, and follows the cheapest."""

import math

import numpy as np

TIMES = np.arange(1, 11) * 0.2  # seconds ahead
ACCELERATIONS = np.array([-8.0, -6.0, -4.5, -3.0, -1.5, 0.0, 1.0, 2.0])
SIDESTEPS = np.array([0.0, 0.25, 0.5, 0.75, 1.0])  # from the middle of the right lane to that of the left
SWIFTNESS = np.array([1.2, 2.2])  # how fast a path closes in on its place across the road, per second
GRIP = 8.0  # m/s^2 sideways


class Planner:
    """Nothing is forbidden: the weights alone decide between safety, comfort, progress and the rules."""

    def __init__(self, **weights):
        self.weights = weights
        self.steering = 0.0

    def step(self, observation):
        own, lane, others = (observation["sensors"][name] for name in ("own", "lane", "others"))
        speed = own["speed"]
        slip = math.atan(math.tan(self.steering) / 2)
        place = lane["index"] * lane["width"] + lane["offset"]
        drift = speed * math.sin(own["heading"] + slip - lane["heading"])

        # The axes are: acceleration, way across the road, time.
        gain = ACCELERATIONS[:, None, None]
        speeds = np.maximum(speed + gain * TIMES, 0)
        along = np.cumsum(speeds, axis=2) * 0.2
        goal = np.tile(SIDESTEPS * lane["width"] * (lane["count"] - 1), len(SWIFTNESS))[:, None]
        rate = np.repeat(SWIFTNESS, len(SIDESTEPS))[:, None]
        # Each path closes in on its goal as a critically damped spring does, so it never overshoots from rest.
        error, clock = place - goal, along / max(speed, 4)  # a car moves sideways only as it moves on
        across = goal + (error + (drift + rate * error) * clock) * np.exp(-rate * clock)
        sideways = -rate * (rate * error + 2 * drift)  # the acceleration across the road with which it sets out

        # The factors bring the costs to a like size. Index 4 is the speed after one second.
        costs = {
            "proximity": 5 * sum(risk(own, lane, other, along, across - place, speeds) for other in others),
            "progress": 0.6 * np.abs(1.05 * lane["speed_limit"] - speeds[:, :, 4:5]),
            "speed_limit": 1.5 * np.maximum(speeds[:, :, 4:5] - lane["speed_limit"], 0),
            "acceleration": 0.25 * np.maximum(gain, 0) ** 2,
            "deceleration": 0.12 * np.minimum(gain, 0) ** 2,
            "lateral_acceleration": 0.15 * sideways**2,
            "curvature": 60 * np.abs(sideways) / max(speed, 4) ** 2,
            "lane_keeping": 0.4 * goal + 2 * np.abs(np.sin(np.pi * goal / lane["width"])),
        }
        total = sum(self.weights[name] * cost for name, cost in costs.items())
        pace, way, _ = np.unravel_index(np.argmin(total), total.shape)

        # It follows only the start of the cheapest path, and plans again at the next step.
        curvature = max(-GRIP, min(GRIP, sideways[way, 0])) / max(speed, 4) ** 2
        self.steering = math.atan(curvature * own["length"])
        return {"command": {"acceleration": ACCELERATIONS[pace], "steering": self.steering}}


def risk(own, lane, other, along, across, speeds):
    """Of each path, if the other goes straight on: the nearer, the faster and the sooner, the higher."""
    cos, sin = math.cos(lane["heading"]), math.sin(lane["heading"])
    x, y, heading = other["x"] - own["x"], other["y"] - own["y"], other["heading"] - lane["heading"]
    forward, left = math.cos(heading), math.sin(heading)
    length = (own["length"] + other["length"] * abs(forward) + other["width"] * abs(left)) / 2
    width = (own["width"] + other["length"] * abs(left) + other["width"] * abs(forward)) / 2
    ahead = np.abs(x * cos + y * sin + other["speed"] * forward * TIMES - along) - length
    aside = np.abs(y * cos - x * sin + other["speed"] * left * TIMES - across) - width
    nearness = np.exp(-np.maximum(ahead, 0) / 2 - np.maximum(aside, 0) / 0.4 - TIMES / 2)
    impact = 3 + np.hypot(speeds - other["speed"] * forward, other["speed"] * left)
    return (nearness * impact).max(axis=2, keepdims=True)
