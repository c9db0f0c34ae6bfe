"""The time of a simulation, as its /clock shows it at each log time."""

from collections.abc import Iterator

from situate.base.diagnostic import InputError
from situate.recordings.bag import Bag
from situate.recordings.fields import nanoseconds

_REORDERED = 100_000_000  # nanoseconds by which a tick may come late


class SimulatedTime:
    """Runs evenly between two ticks, and at its mean rate outside them. Times are in nanoseconds."""

    def __init__(self, bag: Bag, topic: str) -> None:
        self.topic = topic
        self._bag = bag
        self.first = self.last = 0, 0  # log time and simulated time
        self._count = 0
        bag.database.execute("CREATE TABLE ticks (logged INTEGER PRIMARY KEY, time)")
        bag.database.executemany("INSERT OR REPLACE INTO ticks VALUES (?, ?)", self._ticks())
        self._between = self.first, self.first  # the ticks around the last lookup

    @classmethod
    def of(cls, bag: Bag) -> "SimulatedTime | None":
        """None unless the bag has a clock that runs."""
        topic = bag.topic("/clock")
        if topic is None or not bag.types[topic].endswith("Clock"):
            return None
        clock = cls(bag, topic)
        return clock if clock.last[0] > clock.first[0] and clock.last[1] > clock.first[1] else None

    @property
    def step(self) -> int:
        """The mean time between two ticks."""
        return (self.last[1] - self.first[1]) // (self._count - 1)

    def at(self, logged: int) -> int:
        """The simulated time at this log time."""
        before, after = self._between
        if not self.first[0] <= logged < self.last[0]:
            before, after = self.first, self.last
        elif not before[0] <= logged < after[0]:
            run = self._bag.database.execute
            before = run("SELECT * FROM ticks WHERE logged <= ? ORDER BY logged DESC LIMIT 1", [logged]).fetchone()
            after = run("SELECT * FROM ticks WHERE logged > ? ORDER BY logged LIMIT 1", [logged]).fetchone()
            self._between = before, after
        return before[1] + (after[1] - before[1]) * (logged - before[0]) // (after[0] - before[0])

    def _ticks(self) -> Iterator[tuple[int, int]]:
        for logged, message in self._bag.messages(self.topic):
            time = nanoseconds(getattr(message, "clock", None))
            if self._count and time < self.last[1] - _REORDERED:
                text = f"the simulation's clock goes back, from {self.last[1] / 1e9:.3f} s to {time / 1e9:.3f} s"
                hint = 'record each run of the simulator in a bag of its own, or set time = "log"'
                raise InputError.at(self._bag.place(self.topic, logged), text, hint)
            self.last = logged, max(time, self.last[1])
            if not self._count or logged == self.first[0]:
                self.first = self.last
            self._count += 1
            yield self.last
