"""A vacuum cleaner's controller. It drives straight on, turns away from what it meets, and keeps watch."""

import math
import random

RADIUS = 0.17
MARGIN = 0.02  # metres left free on either side
NEAR = 0.04  # metres of free way at which it turns
TURN_RATE = 2.5


class Controller:
    def __init__(self, cruise=0.3, creep=0.07, caution=1.5):
        self.cruise = cruise  # m/s
        self.creep = creep  # m/s, near a living being
        self.caution = caution  # seconds of creeping after it has seen a person
        self.creep_until = -1.0
        self.paused = False
        self.owes_acknowledgement = False
        self.course = None  # the heading that it is turning to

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
        if self.course is None:
            free = free_way(lidar, bumps, 0, 0.2)
            if free > NEAR:
                return min(self.cruise, 0.05 + 2 * free), 0.0
            self.course = heading + choose_direction(lidar, bumps)
        error = math.remainder(self.course - heading, math.tau)
        if abs(error) < 0.03:
            self.course = None
        return 0.0, max(-TURN_RATE, min(TURN_RATE, 8 * error))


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


def choose_direction(lidar, bumps):
    """An angle to turn by: any that has a good stretch of floor ahead, or else the one with the most."""
    rays = random.sample(range(len(lidar)), len(lidar))
    ray = next((ray for ray in rays if free_way(lidar, bumps, ray, 0.6) >= 0.6), None)
    if ray is None:
        ray = max(rays, key=lambda ray: free_way(lidar, bumps, ray, 0.6))
    return ray * math.tau / len(lidar)
