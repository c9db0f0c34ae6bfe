"""A delivery robot's controller. It takes jobs, obeys the emergency stop, and decides how fast it may go."""

import cmath
import math
from pathlib import Path

import numpy as np
from bottlenecks import Bottleneck, RightOfWay
from floor import Floor
from pilot import Pilot
from senses import Locator, hits_of

MAP = Path(__file__).with_name("depot.yaml")
STANDING = 0.02  # m/s
SIGHT = 3.0  # metres within which it heeds the lidar
PERSON_MEMORY = 0.75  # seconds; a person in view is reported every 0.5 s

# Metres from the robot's centre to a bottleneck
ASK_AT = 2.3
WAIT_AT = 1.7  # leaves room for the robot that comes out
RELEASE_AT = 1.4
BACK_OFF_AT = 1.2
SLOW_AT = 0.7
INSIDE = 0.25


class Controller:
    def __init__(self, cruise=0.9, careful=0.55, creep=0.35):
        self.cruise = cruise  # m/s
        self.careful = careful  # in a bottleneck
        self.creep = creep  # near a person
        self.floor = Floor(MAP)
        self.locator = Locator()
        self.right_of_way = RightOfWay()
        self.stations = {}
        self.charger = None
        self.bottlenecks = []
        self.job = None  # the name of a station
        self.pilot = None  # while it is on its way, to the job's station or to the charger
        self.retreat = None  # a second pilot, while it makes room for a robot whose turn it is
        self.is_stopped = False
        self.is_low = False
        self.person_seen = -math.inf
        self.next_door_request = 0.0
        self.next_excuse = 0.0
        self.id = None
        self.now = 0.0
        self.actions = []  # of this step

    def step(self, observation):
        self.id, self.now, self.actions = observation["id"], observation["t"], []
        sensors = observation["sensors"]
        self.locator.update(self.now, sensors)
        # Of a stop and a reset that come together, the stop wins.
        for message in sorted(observation["messages"], key=lambda message: message["name"] == "eStop"):
            self.handle(message["name"], message["args"], message["from"])
        self.mind_battery()
        self.mind_parking_place()
        speed, turn = self.drive(sensors)
        self.finish_trip(sensors["speed"])
        self.actions += self.right_of_way.questions(self.now)
        values = {"mode": self.mode(speed, turn), "warning": self.warns(sensors["speed"])}
        return {"command": {"speed": speed, "turn": turn}, "actions": self.actions, "values": values}

    def say(self, name, **args):
        self.actions.append({"name": name, "args": args})

    def handle(self, name, args, sender):
        match name:
            case "goTo":
                self.take_job(args["target"])
            case "eStop":
                self.stop()
            case "reset":
                self.is_stopped = False
            case "personSeen":
                self.person_seen = self.now
            case "batteryLow":
                self.is_low = True
                self.pilot = Pilot(self.floor, self.charger)
            case "batteryCharged":
                self.is_low = False
            case "mayIPass":
                self.actions += self.right_of_way.answer(self.id, sender, **args)
            case "goAhead":
                self.right_of_way.note_consent(sender, **args)
            case _:
                self.learn_building(name, dict(args))

    def learn_building(self, name, args):
        match name:
            case "stationAt":
                self.stations[args["station"]] = complex(args["x"], args["y"])
            case "chargerAt":
                self.charger = complex(args["x"], args["y"])
            case "doorAt":
                self.bottlenecks.append(Bottleneck(args.pop("door"), is_door=True, **args))
            case "passageAt":
                self.bottlenecks.append(Bottleneck(args.pop("passage"), is_door=False, **args))
            case "peerJoined":
                self.right_of_way.peers.add(args["peer"])

    # The job

    def take_job(self, station):
        self.job = station
        self.pilot = Pilot(self.floor, self.stations[station])

    def stop(self):
        self.is_stopped = True

    def mind_battery(self):
        if self.is_low and self.job is not None:
            self.say("declined", target=self.job)
            self.job = None
            self.pilot = Pilot(self.floor, self.charger)

    def mind_parking_place(self):
        """A robot that is switched on in a bottleneck lets no other in, even while it has no job."""
        if self.pilot is None and self.locator.position is not None:
            for place in self.bottlenecks:
                if place.distance(self.locator.position) <= INSIDE:
                    self.right_of_way.occupy(place.name, self.now)

    def finish_trip(self, speed):
        if self.pilot is None or not self.pilot.is_there or abs(speed) > STANDING:
            return
        if self.job is not None:
            self.say("arrived", target=self.job)
        self.job = self.pilot = None
        self.right_of_way.claims.clear()

    # Driving

    def drive(self, sensors):
        """The speed and the rate of turn."""
        is_blind = "lidar" not in sensors or self.locator.position is None
        if self.is_stopped or self.pilot is None or is_blind:
            self.next_excuse = self.now + 1
            return 0.0, 0.0
        position, heading = self.locator.position, self.locator.heading
        hits = hits_of(sensors["lidar"], SIGHT)
        unmapped = self.floor.unmapped(position + hits * cmath.rect(1, heading))
        obstacles = self.without_doors(unmapped)
        self.pilot.update(self.now, position, obstacles)
        self.make_room(position, obstacles)
        speed, turn = (self.retreat or self.pilot).steer(position, heading, hits, unmapped)
        speed = min(speed, self.cruise, self.limit_for_people(hits), self.limit_for_obstacles(unmapped))
        if speed > 0.05:
            self.next_excuse = self.now + 1
        elif self.now >= self.next_excuse and self.sees_person():
            self.next_excuse = self.now + 2
            self.say("excuseMe")
        for place in self.bottlenecks:
            speed = min(speed, self.approach(place, place.distance(position)))
        return speed, turn

    def make_room(self, position, obstacles):
        """A robot that was switched on right before a bottleneck, and is refused, is in the way of the other."""
        refused = [place for place in self.bottlenecks if self.right_of_way.is_refused(place.name, self.now)]
        if not refused or (self.retreat and self.retreat.is_there):
            self.retreat = None
        elif self.retreat:
            self.retreat.update(self.now, position, obstacles)
        elif refused[0].distance(position) < BACK_OFF_AT:
            self.retreat = Pilot(self.floor, refused[0].point_before(position, ASK_AT - 0.3))

    def without_doors(self, points):
        """A closed door is no reason to look for another route."""
        for place in self.bottlenecks:
            if place.is_door and len(points):
                points = points[~place.covers(points, 0.12)]
        return points

    def sees_person(self):
        return self.now - self.person_seen <= PERSON_MEMORY

    def limit_for_people(self, hits):
        if not self.sees_person():
            return math.inf
        is_right_before = (abs(hits) < 0.55) & (abs(np.angle(hits)) < math.radians(40))
        return 0.0 if is_right_before.any() else self.creep

    def limit_for_obstacles(self, unmapped):
        """What is not on the map may move, so the robot passes it slowly."""
        return max(0.15, float(abs(unmapped - self.locator.position).min(initial=math.inf)) - 0.2)

    def approach(self, place, distance):
        """Asks for a bottleneck that lies ahead, and gives up one behind. Returns the speed that it allows."""
        is_ahead = distance <= ASK_AT and self.leads_through(place)
        if distance <= INSIDE:
            self.right_of_way.occupy(place.name, self.now)
        elif is_ahead:
            self.right_of_way.claim(place.name, self.now)
        elif distance > RELEASE_AT or not self.right_of_way.holds(place.name):
            self.right_of_way.release(place.name)
        if is_ahead and not self.right_of_way.holds(place.name):
            return 0.0 if distance <= WAIT_AT and not self.retreat else self.careful
        if is_ahead and place.is_door:
            self.request_door(place.name)
        return self.careful if distance <= SLOW_AT else math.inf

    def leads_through(self, place):
        return bool(place.covers(self.pilot.route, INSIDE + 0.1).any())

    def request_door(self, door):
        """The request may get lost, and the door may close again. So it is repeated until the robot is through."""
        if self.now >= self.next_door_request:
            self.next_door_request = self.now + 1
            self.say("requestDoor", door=door)

    # What it shows

    def mode(self, speed, turn):
        if self.is_stopped:
            return "stopped"
        if self.pilot is None:
            return "idle"
        return "driving" if speed > 0 or abs(turn) > 0.1 else "waiting"

    def warns(self, speed):
        return abs(speed) > STANDING or (self.pilot is not None and not self.is_stopped)
