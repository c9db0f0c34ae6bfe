"""Where the robot is, and what its lidar shows. Points are complex numbers, x + yj."""

import cmath
import math
from functools import cache

import numpy as np

HALF_WIDTH = 0.29  # metres: the robot's radius, and a margin for the corners that hide between two rays
TRUST = 0.3  # the share of its disagreement with the wheels by which one reading of the pose moves the estimate


class Locator:
    """Reckons the pose from the wheels, and corrects it with each new reading of the pose sensor."""

    def __init__(self):
        self.position = None
        self.heading = 0.0
        self.time = 0.0
        self.speed = 0.0
        self.last_reading = None

    def update(self, now, sensors):
        if self.position is not None:
            self.reckon(now - self.time, sensors["speed"], sensors["turn"])
        self.time, self.speed = now, sensors["speed"]
        reading = sensors.get("pose")
        if reading is not None and reading != self.last_reading:  # one that repeats may be frozen
            self.correct(reading)
            self.last_reading = reading

    def reckon(self, seconds, speed, turn):
        self.position += cmath.rect(seconds * (self.speed + speed) / 2, self.heading + seconds * turn / 2)
        self.heading += seconds * turn

    def correct(self, reading):
        position = complex(reading["x"], reading["y"])
        if self.position is None:
            self.position, self.heading = position, reading["heading"]
        self.position += TRUST * (position - self.position)
        self.heading += TRUST * math.remainder(reading["heading"] - self.heading, math.tau)


def hits_of(lidar, within):
    """What the lidar meets within so many metres. Real parts are ahead of the robot, imaginary ones to its left."""
    ranges = np.array(lidar)
    return (ranges * rays(len(ranges)))[ranges < within]


@cache
def rays(count):
    return np.exp(1j * np.linspace(0, math.tau, count, endpoint=False))


def free_way(hits, bearing=0.0):
    """The metres that the robot could drive in that direction."""
    hits = hits * cmath.rect(1, -bearing)
    hits = hits[(hits.real > 0.02) & (abs(hits.imag) < HALF_WIDTH)]
    return float((hits.real - np.sqrt(HALF_WIDTH**2 - hits.imag**2)).min(initial=math.inf))
