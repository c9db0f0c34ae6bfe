"""A car's driver. It gives way to everybody whose way crosses its own, and goes first only where there is time."""

import math

STEP = 0.2  # seconds between observations
ACCELERATION = 2.5  # m/s^2, of its engine
BRAKING = 3.0  # m/s^2, as it plans
HARD_BRAKING = 4.0
STAND_OFF = 3.0  # metres before the line at which it waits
FOLLOWING_GAP = 2.5  # metres to a vehicle that stands
SIGNAL_DISTANCE = 20.0
KERB = 4.0  # metres from the middle of a road
COMPASS = "ENWS"  # counter-clockwise
RIGHT, STRAIGHT, LEFT, ROUND = 1, 2, 3, 0
LONG = 8.0  # metres, of a vehicle that needs the whole junction to turn
TAIL_SWING = 1.0  # metres by which its tail comes back as it turns round

# The most that each class can do: acceleration and speed.
ABILITIES = {"passenger": (2.6, 12.0), "truck": (1.0, 8.0), "bicycle": (1.2, 4.0), "pedestrian": (1.0, 2.0)}


class Driver:
    def __init__(self, lead=1.5, lag=0.8, headway=1.2):
        self.lead = lead  # seconds by which it wants to be out before a peer comes
        self.lag = lag  # and to come after a peer is out
        self.headway = headway  # seconds behind a vehicle
        self.passed = set()  # the peers that it has decided to go behind
        self.signalled = False

    def step(self, observation):
        sensors = observation["sensors"]
        own, limit = sensors["own"], sensors["speed_limit"]
        peers = [with_way(peer, sensors["junction"]) for peer in sensors["others"]]
        leaders = [(peer, gap) for peer in peers if (gap := self.gap_to(peer, own)) is not None]
        speeds = [limit, self.cornering(own), *(self.following(peer, gap) for peer, gap in leaders)]
        if can_stop(own):
            pace = min([own["way"]["limit"], *(peer["speed"] for peer, _ in leaders if self.to_clear(peer) > -20)])
            if not all(self.leaves_room(peer, own, limit, pace) for peer in peers if crosses(peer, own)):
                speeds.append(approach(own, own["way"]["to_line"] - STAND_OFF, 0.0))
        speed = max(min(speeds), own["speed"] - HARD_BRAKING * STEP, 0.0)
        return {"command": {"speed": speed}, "actions": self.signals(own)}

    def signals(self, own):
        if self.signalled or own["way"]["to_line"] > SIGNAL_DISTANCE or turn(own) == STRAIGHT:
            return []
        self.signalled = True
        return [{"name": "indicate", "args": {"side": "right" if turn(own) == RIGHT else "left"}}]

    def cornering(self, own):
        way = own["way"]
        return approach(own, way["to_line"], way["limit"]) if way["to_line"] + way["length"] > 0 else math.inf

    def following(self, leader, gap):
        """The speed from which it could still stop if the leader did."""
        if turn(leader) == ROUND and leader["length"] > LONG:
            gap -= TAIL_SWING
        reaction, way = BRAKING * self.headway, leader["way"]
        # While a vehicle's nose goes round, its tail all but stands.
        is_turning_round = turn(leader) == ROUND and way["to_line"] < 0 < way["to_line"] + way["length"]
        speed = 0.0 if is_turning_round else leader["speed"]
        return math.sqrt(max(0.0, reaction**2 + speed**2 + 2 * BRAKING * (gap - FOLLOWING_GAP))) - reaction

    def gap_to(self, peer, own):
        """Metres along the road to a vehicle that leads it, or None."""
        mine, theirs = own["way"], peer["way"]
        if peer["class"] == "pedestrian":
            return None
        if self.to_clear(peer) > 0:
            is_ahead = theirs["entry"] == mine["entry"] and theirs["to_line"] < mine["to_line"]
            return mine["to_line"] - theirs["to_line"] - self.length_of(peer) if is_ahead else None
        gap = mine["to_line"] + mine["length"] - self.to_clear(peer)
        return gap if theirs["exit"] == mine["exit"] and gap > 0 else None

    def leaves_room(self, peer, own, limit, pace):
        """Whether it can cross behind the peer or before it. `pace` is the speed that it can count on for that."""
        mine, theirs = own["way"], peer["way"]
        if peer["id"] in self.passed or self.to_clear(peer) <= 0:
            return True
        if theirs["to_line"] <= 0:
            arrives = time_for(mine["to_line"], own["speed"], ACCELERATION, limit)
            is_gone = self.to_clear(peer) < self.pace_of(peer) * (arrives - self.lag)
            if is_gone and approach(own, mine["to_line"] - STAND_OFF, 0.0) < limit:
                self.passed.add(peer["id"])  # from here on, second thoughts would mean hard braking
            return is_gone
        is_out = time_for(mine["to_line"] + mine["length"] + own["length"], own["speed"], ACCELERATION, pace)
        return is_out + self.lead < time_for(theirs["to_line"], peer["speed"], *self.ability_of(peer))

    def to_clear(self, peer):
        """Metres until its tail is out of the junction."""
        return peer["way"]["to_line"] + peer["way"]["length"] + self.length_of(peer)

    def length_of(self, peer):
        return peer["length"]

    def pace_of(self, peer):
        """The speed that a peer in the junction will keep at least."""
        return 0.9 * peer["speed"]

    def ability_of(self, peer):
        return ABILITIES[peer["class"]]


def with_way(peer, junction):
    """A pedestrian has no route, so it gets one: from kerb to kerb of the arm that it is heading across."""
    if peer["way"]:
        return peer
    dx, dy = junction["x"] - peer["x"], junction["y"] - peer["y"]
    cos, sin = math.cos(peer["heading"]), math.sin(peer["heading"])
    along = dx * cos + dy * sin
    bearing = math.atan2(along * sin - dy, along * cos - dx) - junction["heading"]
    arm = COMPASS[round(bearing / (math.pi / 2)) % 4]
    return peer | {"way": {"entry": arm, "exit": arm, "to_line": along - KERB - peer["length"] / 2, "length": 2 * KERB}}


def turn(vehicle):
    return (COMPASS.index(vehicle["way"]["exit"]) - COMPASS.index(vehicle["way"]["entry"])) % 4


def crosses(peer, own):
    """Whether the two cannot use the junction at once."""
    mine, theirs = own["way"], peer["way"]
    if peer["class"] == "pedestrian":
        return theirs["entry"] in (mine["entry"], mine["exit"])
    if theirs["entry"] == mine["entry"]:
        return turn(peer) == ROUND
    turns = turn(own), turn(peer)
    if theirs["exit"] == mine["exit"] or ROUND in turns or (peer["length"] > LONG and turn(peer) != STRAIGHT):
        return True
    return RIGHT not in turns and (theirs["entry"], theirs["exit"]) != (mine["exit"], mine["entry"])


def can_stop(own):
    return own["speed"] ** 2 < 2 * HARD_BRAKING * own["way"]["to_line"]


def approach(own, distance, speed):
    """The speed for the next step, so as to be down to `speed` after `distance`."""
    return math.sqrt(speed**2 + 2 * BRAKING * max(0.0, distance - own["speed"] * STEP))


def time_for(distance, speed, acceleration, top):
    """Seconds to go that far, speeding up to `top`."""
    speed = min(speed, top)
    reached = min(top, math.sqrt(speed**2 + 2 * acceleration * distance))
    rest = distance - (reached**2 - speed**2) / (2 * acceleration)
    return (reached - speed) / acceleration + rest / top if top > 0 else math.inf
