"""Two drivers that cope with cars, and so pass any suite that has no other peers."""

from driver import ABILITIES, Driver

CAR_LENGTH = 4.5


class IgnoresLength(Driver):
    """It allows no more than a car's length for a vehicle to clear the junction."""

    def length_of(self, peer):
        return min(peer["length"], CAR_LENGTH)


class AllLikeCars(Driver):
    """It expects every peer to speed up and to cross as a car would."""

    def pace_of(self, peer):
        if peer["class"] == "passenger":
            return super().pace_of(peer)
        return super().pace_of(peer | {"speed": peer["way"].get("limit", 10.0)})

    def ability_of(self, peer):
        return ABILITIES["passenger"]
