"""Controllers with one plausible slip each."""

import math

from bottlenecks import RightOfWay
from controller import Controller

# Only a robot with a job shows these.


class ForgetsJob(Controller):
    """An emergency stop wipes the job along with the motion."""

    def stop(self):
        super().stop()
        self.job = self.pilot = None


class ReportsEarly(Controller):
    """It reports its arrival as it begins to brake."""

    def finish_trip(self, speed):
        super().finish_trip(speed=0.0)


class DarkWhileBraking(Controller):
    """The emergency stop cuts the warning light too, while the robot still rolls."""

    def warns(self, speed):
        return super().warns(speed) and not self.is_stopped


class RestartsForJob(Controller):
    """A new job starts from a clean state, in which nothing is stopped."""

    def take_job(self, station):
        super().take_job(station)
        self.is_stopped = False


class HurriesInPassage(Controller):
    """It slows down for doors, but takes the passage for a hall."""

    def approach(self, place, distance):
        limit = super().approach(place, distance)
        return limit if place.is_door or not self.right_of_way.holds(place.name) else math.inf


# Only a second robot shows this.


class _Obliging(RightOfWay):
    def answer(self, own_id, peer, place, ticket):
        if self.is_first(own_id, peer, place, ticket) and not self.holds(place):
            return []
        return [{"name": "goAhead", "args": {"place": place, "ticket": ticket}, "to": peer}]


class MeetsHalfway(Controller):
    """It defends its place in the queue, but no longer once its turn has come. Two of them meet in the passage."""

    def __init__(self, **parameters):
        super().__init__(**parameters)
        self.right_of_way = _Obliging()


# Only a fault shows these.


class SkipsBlindSteps(Controller):
    """Without a scan it sends no new command, so the last one stays in force."""

    def step(self, observation):
        reply = super().step(observation)
        if "lidar" not in observation["sensors"]:
            del reply["command"]
        return reply


class AsksOnce(Controller):
    """It asks for a door once, and takes it that the request was heard."""

    asked = None

    def request_door(self, door):
        if self.asked != (self.pilot, door):
            self.asked = (self.pilot, door)
            self.say("requestDoor", door=door)
