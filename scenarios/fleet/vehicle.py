"""The program of a laser-guided vehicle. As a script, it serves a TCP port: `python vehicle.py PORT`."""

import json
import socket
import sys

STATIONS = range(4)
CAPACITY = 4
ARGUMENTS = {"position": {"target": STATIONS, "number": range(2)}, "poll": {}, "grant": {}}


def message(name, **args):
    return {"name": name, "args": args}


class Vehicle:
    def __init__(self):
        self.at = self.target = 0
        self.charge = CAPACITY
        self.mode = "idle"
        self.last_number = 1

    def receive(self, line):
        """Returns the messages that the vehicle sends in answer to one line."""
        request = self.decode(line)
        if request.get("kind") == "start":
            return []
        if request.get("kind") == "wait":
            return self.drive()
        if not self.is_valid(request.get("name"), request.get("args")):
            return self.complain()
        return getattr(self, request["name"])(**request["args"])

    def decode(self, line):
        try:
            request = json.loads(line)
        except (ValueError, RecursionError):
            return {}
        return request if isinstance(request, dict) else {}

    def is_valid(self, name, args):
        wanted = ARGUMENTS.get(name) if isinstance(name, str) else None
        if wanted is None or not isinstance(args, dict) or args.keys() != wanted.keys():
            return False
        return all(type(value) is int and self.is_in(value, wanted[key]) for key, value in args.items())

    def is_in(self, value, values):
        return value in values

    def complain(self):
        return [message("complaint")]

    def position(self, target, number):
        if number == self.last_number:
            return [message("ack", number=number)]
        if self.mode != "idle" or not self.can_reach(target):
            return [message("nak", number=number)]
        self.target, self.last_number, self.mode = target, number, "waiting"
        return [message("ack", number=number), message("claim")]

    def can_reach(self, target):
        return abs(target - self.at) <= self.charge

    def poll(self):
        return [message("status", station=self.at, mode=self.mode)]

    def grant(self):
        if self.mode == "waiting":
            self.mode = "driving"
        return self.arrive()

    def drive(self):
        if self.mode == "driving":
            self.at += 1 if self.target > self.at else -1
            self.charge -= 1
        return self.arrive()

    def arrive(self):
        if self.mode != "driving" or self.at != self.target:
            return []
        self.mode = "idle"
        if self.at == 0:
            self.charge = CAPACITY
        return [message("arrived", station=self.at)]


def serve(make_vehicle, port):
    """One connection after the other, each with a vehicle that has just been switched on."""
    with socket.create_server(("127.0.0.1", port)) as server:
        while True:
            connection, _ = server.accept()
            with connection, connection.makefile("rw", encoding="utf-8") as stream:
                vehicle = make_vehicle()
                while line := stream.readline():
                    print(json.dumps(vehicle.receive(line)), file=stream, flush=True)


if __name__ == "__main__":
    serve(Vehicle, int(sys.argv[1]))
