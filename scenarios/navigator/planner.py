"""A plain planner, whose passing shows that the tests can be passed. It is told what ir-sim's navigator is told.

It takes the shortest way between the corners of the grown obstacles, and turns on the spot at each.
Without a way, it waits.
"""

import heapq
import math

import shapely
from shapely import affinity

MARGIN = 0.35  # from the robot's centre, as for the other two
SPEED = 0.8


def figure(name, args):
    if name == "postSeen":
        return shapely.Point(args["x"], args["y"]).buffer(args["width"] / 2)
    box = shapely.box(-args["length"] / 2, -args["width"] / 2, args["length"] / 2, args["width"] / 2)
    box = affinity.translate(affinity.rotate(box, args["heading"], use_radians=True), args["x"], args["y"])
    return box.exterior if name == "wallsSeen" else box


def shortest_way(start, goal, obstacles):
    """Its corners without the start, or none."""
    # A robot that is already within the margin may stay as near as it is.
    margins = [min(MARGIN, one.distance(shapely.Point(start)) - 0.01) for one in obstacles]
    blocked = shapely.union_all(shapely.buffer(obstacles, margins)) if obstacles else shapely.Polygon()
    outlines = (one.buffer(MARGIN + 0.08, quad_segs=3).simplify(0.02) for one in obstacles)
    unseen = {goal, *(tuple(corner) for outline in outlines for corner in shapely.get_coordinates(outline).tolist())}
    queue = [(0.0, 0.0, [start])]  # estimate, length so far, way
    while queue:
        _, length, way = heapq.heappop(queue)
        if len(way) > 1:
            if way[-1] not in unseen or blocked.intersects(shapely.LineString(way[-2:])):
                continue
            if way[-1] == goal:
                return way[1:]
            unseen.remove(way[-1])
        for corner in unseen:
            further = length + math.dist(way[-1], corner)
            heapq.heappush(queue, (further + math.dist(corner, goal), further, [*way, corner]))
    return []


class Controller:
    def __init__(self):
        self.goal = None
        self.planned_for = None
        self.way = []

    def step(self, observation):
        seen = []
        for message in observation["messages"]:
            if message["name"] == "goTo":
                self.goal = message["args"]["x"], message["args"]["y"]
            else:
                seen.append((message["name"], message["args"]))
        pose = observation["sensors"]["pose"]
        here = pose["x"], pose["y"]
        if self.goal and self.planned_for != (self.goal, seen):
            self.planned_for = self.goal, seen
            self.way = shortest_way(here, self.goal, [figure(*one) for one in seen])
        while self.way and math.dist(here, self.way[0]) < 0.08:
            self.way.pop(0)
        if not self.way:
            return {"command": {"speed": 0, "turn": 0}}

        x, y = self.way[0]
        bearing = math.remainder(math.atan2(y - pose["y"], x - pose["x"]) - pose["heading"], math.tau)
        speed = min(SPEED, 0.2 + 2 * math.dist(here, (x, y))) if abs(bearing) < 0.15 else 0
        return {"command": {"speed": speed, "turn": max(-1.5, min(4 * bearing, 1.5))}}
