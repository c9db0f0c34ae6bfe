"""Vehicles with one flaw each. As a script, it serves one of them on a TCP port: `python flawed.py CLASS PORT`."""

import json
import sys
import time

from vehicle import Vehicle, serve


class Fragile(Vehicle):
    """Expects every line to be JSON."""

    def decode(self, line):
        request = json.loads(line)
        return request if isinstance(request, dict) else {}


class Trusting(Vehicle):
    """Checks the upper end of a range, but not the lower."""

    def is_in(self, value, values):
        return value < values.stop


class Stuck(Vehicle):
    """Looks for a value by counting up to it."""

    def is_in(self, value, values):
        for _ in range(value // 1000):
            time.sleep(1)
        return value in values


class Forgetful(Vehicle):
    """Takes a repeated command for a new one."""

    def position(self, target, number):
        self.last_number = None
        return super().position(target, number)


class Hasty(Vehicle):
    """Saves up a grant that it did not ask for, and so enters the aisle without leave."""

    has_grant = False

    def grant(self):
        self.has_grant = self.mode != "waiting"
        return super().grant()

    def position(self, target, number):
        answer = super().position(target, number)
        return answer + self.grant() if self.has_grant else answer


class Optimistic(Vehicle):
    """Is out by one in what its battery can do."""

    def can_reach(self, target):
        return abs(target - self.at) <= self.charge + 1


class Nervous(Vehicle):
    """Complains properly of a bad message, but on its last charge it also drops its mission."""

    def complain(self):
        if self.mode == "driving" and self.charge == 1:
            self.mode = "idle"
        return super().complain()


if __name__ == "__main__":
    serve(globals()[sys.argv[1]], int(sys.argv[2]))
