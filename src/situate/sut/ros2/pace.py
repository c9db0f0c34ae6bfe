"""Decides when the simulation may go on: it waits for the nodes, for the wall clock, or for both.

A node on simulated time cannot tell how long a step takes, so the step lasts until the node is at rest. A node that
lives by the wall clock must also see the world move at its true speed. Its steps then take their real time. A step
that comes late is not made up for, which would rush the node. It counts as lag. Too much lag voids the run, and so
does any that decides a verdict (see `simulate/lag.py`).
"""

import time
from collections.abc import Callable

from situate.model.trace import microseconds
from situate.sut.reply import FellBehind, SutError, VoidRun
from situate.sut.ros2.probes import Handshake
from situate.sut.ros2.stack import Stack
from situate.sut.ros2_settings import Ros2Settings

LAG_WINDOW = 4
"""Lag adds up over so many times `max_lag` of simulated time."""
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.0002, 0.01
"""Seconds between two looks at the nodes."""
_COURTESY = 0.005
"""Seconds that the nodes get for one message, where time does not wait for them."""
_COMPUTING = 0.05
"""Seconds of processor time after which a world in real time goes on without the nodes, as it would on a robot."""


class Pace:
    """Simulated times are those of /clock, in microseconds."""

    def __init__(self, stack: Stack, settings: Ros2Settings, step_limit: float) -> None:
        self._stack, self._settings, self._step_limit = stack, settings, step_limit
        self.now = 0
        self.lags: dict[int, float] = {}  # the seconds by which steps came late, by their times
        self.worst_lag = 0.0  # within one window
        self._reason = ""  # why the present step takes real time, if it does
        self._began = time.monotonic()  # when the present step was due, by the wall clock
        self._is_moving = False  # until the world moves, no time that the nodes take does any harm

    def advance(self, end: int) -> None:
        """Lets /clock run up to the next step. Timers that are due then fire before its readings come."""
        if not self._is_moving:
            self._began, self._is_moving = time.monotonic(), self._stack.has_begun
            self._stack.activity.learn_habits(False)
        start, tick = self.now, microseconds(self._settings.tick)
        count = -((start - end) // tick)
        self._reason = self._why_real_time()
        for number in range(1, count + 1):
            self.now = start + (end - start) * number // count
            if self._reason:
                late = self._wait_until(self._began + (self.now - start) / 1e6)
                if self.now == end:
                    self._count_lag(late, (end - start) / 1e6)
                elif late > tick / 1e6:
                    continue
            elif self.now == end:
                self._began = time.monotonic()
            if self._stack.tick(self.now):
                self.settle()

    def settle(self) -> None:
        """Waits until the nodes have done all that follows from what they were sent."""
        stack, activity = self._stack, self._stack.activity
        if self._settings.time == "wall":
            # Only to keep the order of the messages, where the nodes are quick.
            self.wait_for(lambda: activity.is_at_rest(sleep_is_work=False), _COURTESY)
        elif self._reason and self._is_moving:
            if not self.wait_for(self._has_had_its_chance, 2 * self._settings.max_lag):
                raise self._fell_behind(f"{self._busiest()} was busy for more than {self._settings.max_lag:g} s")
        elif not self.wait_for(self._has_finished, self._step_limit):
            problem = f"did not finish a step within its step_limit of {self._step_limit:g} s"
            hint = 'for nodes that never rest, set ros2.time = "wall"'
            raise SutError(f"{problem}: {self._busiest()} was still busy; {hint}")
        stack.check()
        if stack.has_new_ends:
            self.shake_hands()
            self.settle()

    def shake_hands(self) -> None:
        self._stack.has_new_ends = False
        for bus in self._stack.buses:
            if not self.wait_for(Handshake(bus).is_done, self._step_limit, is_checked=True):
                raise VoidRun(f"did not acknowledge situate's topics within its step_limit of {self._step_limit:g} s")

    def wait_for(self, is_done: Callable[[], bool], limit: float, *, is_checked: bool = False) -> bool:
        """False if `limit` seconds pass first."""
        began = time.monotonic()
        while True:
            waited = time.monotonic() - began
            time.sleep(min(_SHORTEST_PAUSE + waited / 4, _LONGEST_PAUSE))
            if is_checked:
                self._stack.activity.is_at_rest(sleep_is_work=False)
                self._stack.check()
            if is_done():
                return True
            if waited > limit:  # by the time before the look, as we may be the ones who got no core
                return False

    def _has_finished(self) -> bool:
        self._stack.activity.excuse_loops()
        return self._stack.activity.is_at_rest(sleep_is_work=True)

    def _has_had_its_chance(self) -> bool:
        """Sleeping and computing take their true time here. The world waits only for a node that gets no core."""
        activity = self._stack.activity
        return activity.is_at_rest(sleep_is_work=False) or activity.longest_computing() > _COMPUTING

    def _why_real_time(self) -> str:
        if self._settings.time == "wall":
            return 'ros2.time is "wall"'
        if self._stack.activity.is_polling:
            return "a node polls without a rest"
        return self._stack.on_wall_time() if self._settings.time == "auto" else ""

    def _wait_until(self, due: float) -> float:
        """Returns the seconds by which we are late."""
        while True:
            time.sleep(min(max(0.0, due - time.monotonic()), 2 * _LONGEST_PAUSE))
            self._watch()
            if (late := time.monotonic() - due) >= 0:
                return late

    def _watch(self) -> None:
        """In real time, a node that never gets through its work sees an ever older world."""
        self._stack.activity.is_at_rest(sleep_is_work=False)
        if self._is_moving and self._stack.activity.longest_busy()[0] > self._settings.max_lag:
            raise self._fell_behind(f"{self._busiest()} was busy for more than {self._settings.max_lag:g} s")

    def _count_lag(self, late: float, step: float) -> None:
        self._began += step
        if late <= step / 2 or not self._is_moving:  # the next step makes up for so little
            return
        self._began += late
        window = LAG_WINDOW * self._settings.max_lag
        self.lags[self.now] = late
        since = self.now - microseconds(window)
        lag = sum(seconds for step_time, seconds in self.lags.items() if step_time >= since)
        self.worst_lag = max(self.worst_lag, lag)
        if lag > self._settings.max_lag:
            topics = ", ".join(sorted({peer.role.split()[-1] for peer in self._stack.peers.values() if peer.role}))
            raise self._fell_behind(f"the steps on {topics} came {lag:.2f} s late within {window:g} s")

    def _busiest(self) -> str:
        _, pid = self._stack.activity.longest_busy()
        return self._stack.describe(pid) if pid else "a node"

    def _fell_behind(self, how: str) -> FellBehind:
        hint = 'lower --jobs, raise ros2.max_lag, or use simulated time throughout and set ros2.time = "stepped"'
        return FellBehind(f"fell behind: {how}, in a run in real time ({self._reason}); {hint}")
