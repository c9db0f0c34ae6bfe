"""Follows a route to a goal, and goes round or waits for what is not on the map."""

import cmath
import math
import random

import numpy as np
from senses import free_way

REACH = 0.85  # metres from a goal that is taken, at which the robot is as good as there
LOOK_AHEAD = 4  # points of the route: it steers for the last of these
HORIZON = 22  # points of the route that it watches for obstacles
SQUEEZE = 0.31  # metres from the route at which an obstacle is in the way
BRAKING = 0.5  # m/s²: a quarter of what the drive can do, since the other may be moving too
MAX_TURN = 2.0  # rad/s
SIDESTEPS = [0.0, 0.3, -0.3, 0.6, -0.6, 0.9, -0.9, 1.2, -1.2]  # radians off the route


class Pilot:
    """One trip. `route` is what is left of it."""

    def __init__(self, floor, goal):
        self.floor = floor
        self.goal = goal
        self.route = np.empty(0, complex)
        self.next_plan = 0.0
        self.is_there = False

    def update(self, now, position, obstacles):
        """Drops the part of the route that lies behind, and plans anew if the rest is no good."""
        is_taken = abs(position - self.goal) <= REACH and bool((abs(obstacles - self.goal) < 0.6).any())
        self.is_there = self.is_there or is_taken or abs(position - self.goal) <= 0.2
        if self.is_there:
            return
        if len(self.route):
            self.route = self.route[abs(self.route[:HORIZON] - position).argmin() :]
        is_lost = len(self.route) < 2 or abs(self.route[0] - position) > 0.4
        if now >= self.next_plan and (is_lost or self.way_before(obstacles) < math.inf):
            self.route = self.floor.route(position, self.goal, REACH - 0.15, obstacles)
            # Two robots that planned in step would dodge to the same side again and again.
            self.next_plan = now + random.uniform(0.5, 1.5)

    def way_before(self, obstacles):
        """The metres of the route up to the first of the obstacles that is in the way."""
        coming = self.route[2:HORIZON]
        if not len(obstacles) or not len(coming):
            return math.inf
        is_hit = (abs(coming[:, None] - obstacles) < SQUEEZE).any(axis=1)
        return float(is_hit.argmax()) * self.floor.cell if is_hit.any() else math.inf

    def steer(self, position, heading, hits, unmapped):
        """The highest speed that is safe, and the rate of turn. `hits` are in the robot's frame."""
        if self.is_there or not len(self.route):
            return 0.0, 0.0
        aim = self.route[min(LOOK_AHEAD, len(self.route) - 1)]
        bearing = math.remainder(cmath.phase(aim - position) - heading, math.tau)
        way = min(self.way_before(unmapped) - 0.3, abs(self.route[-1] - position) + 0.05)
        if way > 0:
            bearing += next((step for step in SIDESTEPS if free_way(hits, bearing + step) > 0.15), 0.0)
        way = min(way, free_way(hits) - 0.03)
        speed = min(math.sqrt(2 * BRAKING * way), 3 * way) if way > 0.01 else 0.0
        speed = min(speed, max(0.0, 1.3 - 1.6 * abs(bearing)))  # for a sharp bend, it turns on the spot
        return speed, max(-MAX_TURN, min(MAX_TURN, 3 * bearing))
