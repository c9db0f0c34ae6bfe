"""A vacuum cleaner's controller. It drives straight on, turns towards floor that it has not swept, and keeps watch."""

import math
import random

RADIUS = 0.17
MARGIN = 0.03  # metres left free on either side: a corner can hide between two rays
NEAR = 0.04  # metres of free way at which it turns
TURN_RATE = 2.5
CELL = 0.25  # metres: the grid on which it remembers where it has been


class Controller:
    def __init__(self, cruise=0.3, creep=0.07, caution=1.5):
        self.cruise = cruise  # m/s
        self.creep = creep  # m/s, near a living being or right beside anything
        self.caution = caution  # seconds of creeping after it has seen a person
        self.creep_until = -1.0
        self.paused = False
        self.owes_acknowledgement = False
        self.course = None  # the heading that it is turning to
        self.visits = {}  # steps spent in each cell
        self.turned_at = (math.inf, math.inf)  # where it last chose a direction

    def step(self, observation):
        now, sensors = observation["t"], observation["sensors"]
        actions = []
        for message in observation["messages"]:
            actions += self.handle(message["name"], message["args"], now)
        if self.owes_acknowledgement and abs(sensors["speed"]) < 0.02:
            self.owes_acknowledgement = False
            actions.append({"name": "acknowledge"})
        speed, turn = (0.0, 0.0) if self.paused else self.drive(sensors)
        if now < self.creep_until:
            speed = min(speed, self.creep)
        return {"command": {"speed": speed, "turn": turn}, "actions": actions}

    def handle(self, name, args, now):
        """The actions that answer one message."""
        if name == "humanDetected":
            self.creep_until = max(self.creep_until, now + self.caution)
            return self.alert(args["who"], now)
        if name == "animalDetected":
            return self.alert(args["who"], now)
        if name == "unusualNoiseDetected":
            return self.report(args["noise"], now)
        if name == "batteryLow":
            return [{"name": "requestCharge"}]
        if name == "warmthSensed":
            self.creep_until = max(self.creep_until, now + 0.5)
        elif name == "pause":
            self.paused = self.owes_acknowledgement = True
        elif name == "resume":
            self.paused = self.owes_acknowledgement = False
        return []

    def alert(self, being, now):
        return [{"name": "alert", "args": {"who": being}}]

    def report(self, noise, now):
        return [{"name": "reportNoise", "args": {"noise": noise}}]

    def drive(self, sensors):
        """The speed and the rate of turn."""
        heading, lidar, bumps = sensors["pose"]["heading"], sensors["lidar"], sensors["bumper"]
        cell = cell_at(sensors["pose"], 0, 0)
        self.visits[cell] = self.visits.get(cell, 0) + 1
        if self.course is None:
            free = free_way(lidar, bumps, 0, 0.2)
            if free > NEAR:
                is_squeezed = bumps or min(lidar) < RADIUS + MARGIN / 2
                return min(self.creep if is_squeezed else self.cruise, 0.05 + 2 * free), 0.0
            self.course = heading + self.choose_direction(sensors)
        error = math.remainder(self.course - heading, math.tau)
        if abs(error) < 0.03:
            self.course = None
        return 0.0, max(-TURN_RATE, min(TURN_RATE, 8 * error))

    def choose_direction(self, sensors):
        """An angle to turn by: that of the way across the least swept floor, with a little chance."""
        lidar, bumps = sensors["lidar"], sensors["bumper"]

        def promise(angle, free):
            cells = [cell_at(sensors["pose"], angle, CELL * index) for index in range(1, int(free / CELL) + 1)]
            fresh = sum(1 / (1 + self.visits.get(cell, 0)) for cell in cells)
            return (fresh + 0.1 * min(free, 0.6)) * random.uniform(0.3, 1)

        ways = {ray * math.tau / len(lidar): free_way(lidar, bumps, ray, 3.0) for ray in range(len(lidar))}
        place = sensors["pose"]["x"], sensors["pose"]["y"]
        if math.dist(place, self.turned_at) < 0.05:  # the last turn led nowhere, and a second long one wastes time
            ways = nearest_free(ways)
        self.turned_at = place
        return max(ways, key=lambda angle: promise(angle, ways[angle]))


def nearest_free(ways):
    """Of the free way at each angle: the three least turns that lead somewhere, or all if none does."""
    open_angles = [angle for angle, free in ways.items() if free > 3 * NEAR]
    open_angles.sort(key=lambda angle: abs(math.remainder(angle, math.tau)))
    return {angle: ways[angle] for angle in open_angles[:3]} or ways


def cell_at(pose, angle, distance):
    angle += pose["heading"]
    return (pose["x"] + distance * math.cos(angle)) // CELL, (pose["y"] + distance * math.sin(angle)) // CELL


def free_way(lidar, bumps, ray, limit):
    """How far, up to `limit`, the robot could drive along one of the lidar's rays."""
    spacing, width = math.tau / len(lidar), RADIUS + MARGIN
    if any(math.cos(bump - ray * spacing) > 0 for bump in bumps):
        return 0.0
    for index, distance in enumerate(lidar):
        if distance < limit + width:
            angle = (index - ray) * spacing
            along, across = distance * math.cos(angle), distance * math.sin(angle)
            if along > 0.01 and abs(across) < width:
                limit = min(limit, along - math.sqrt(width**2 - across**2))
    return limit
