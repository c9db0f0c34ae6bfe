"""Waits until the nodes are ready for the test, however slowly they start.

They are ready when all that must be connected is, they know our topics, each has shown that it spins, and their topics
have then stayed the same for a moment. The world and its clock stand still meanwhile.
"""

import time
from collections.abc import Callable

from situate.sut.reply import VoidRun
from situate.sut.ros2.pace import Pace
from situate.sut.ros2.stack import Stack

QUIET, QUIET_OF_SEVERAL = 0.3, 1.0
"""Seconds without a new topic. Several processes need longer, as they must also discover each other."""
DELAYED = 5.0
"""Seconds for which a launcher that polls may be expected to start another node. A longer pause is waited out."""
STUCK = 2.0
"""Seconds of idleness after which the nodes are taken to wait for the robot's drivers, and get their readings."""
_AT_WORK = 0.25
"""Seconds. A thread that is busy for less is only serving a timer."""


class Start:
    def __init__(self, stack: Stack, pace: Pace, idle_limit: float, nudge: Callable[[], None]) -> None:
        """`nudge` publishes one more step of a world at rest. Nodes that do nothing for `idle_limit` have failed."""
        self._stack, self._pace, self._idle_limit, self._nudge = stack, pace, idle_limit, nudge
        self._limit = max(robot.settings.start_limit for robot in stack.robots)
        self._began = self._last_progress = time.monotonic()
        self._changes = 0
        self._pause_ends = 0.0  # by the clock, at the latest

    def wait(self) -> None:
        stack = self._stack
        while True:
            self._until(lambda: "; it also ".join(list(dict.fromkeys(stack.gaps()))[:3]))
            changes = stack.changes
            for roll_call in stack.roll_calls:
                roll_call.connect()
            self._pace.shake_hands()
            self._until_they_spin()
            if stack.changes != changes:
                continue
            self._until_quiet()
            self._until_they_spin()  # a timer may have begun the true work of starting
            if stack.changes == changes:
                return

    def _until_they_spin(self) -> None:
        self._stack.call_roll()
        self._until(lambda: "".join(f"does not spin {one.name}, which {one.role}" for one in self._stack.silent()[:1]))

    def _until_quiet(self) -> None:
        stack, activity, began = self._stack, self._stack.activity, time.monotonic()
        quiet = QUIET if len(stack.peers) == 1 else QUIET_OF_SEVERAL
        changes = stack.changes

        def unrest() -> str:
            waited = time.monotonic() - began
            if stack.changes != changes:
                return ""
            if self._expects_more(waited) or waited < quiet:
                return "keeps starting nodes or topics"
            if stack.robots[0].settings.time == "wall" or activity.is_at_rest(sleep_is_work=False):
                return ""
            hint = 'for nodes that never rest, set ros2.time = "wall"'
            return f"keeps {stack.describe(activity.longest_busy()[1])} busy; {hint}"

        activity.learn_habits(True)
        self._until(unrest, may_nudge=False)
        activity.learn_habits(False)

    def _expects_more(self, waited: float) -> bool:
        """Whether a launcher, or a node that has no topics yet, has more to do. `waited` is since the last topic."""
        stack, now = self._stack, time.monotonic()
        # A pause that outlasts the start's limit, as `sleep infinity` does, only keeps a script alive.
        time_left = self._began + self._limit - now - DELAYED
        started = {peer.pid for peer in stack.peers.values() if peer.role}
        pause = max((one for one in stack.activity.pauses(but=started) if one < time_left), default=0.0)
        if pause and waited < DELAYED:
            self._pause_ends = max(self._pause_ends, now + pause)
        if pause and now < self._pause_ends:
            return True
        states = stack.activity.states_of_launchers
        if "running" in states:
            return waited < DELAYED or now < self._pause_ends + DELAYED
        # One in an event loop may be waiting for anything. That matters if a node still lacks an input.
        return waited < DELAYED and ("sleeping" in states or ("timed" in states and bool(stack.unfed())))

    def _until(self, lacking: Callable[[], str], *, may_nudge: bool = True) -> None:
        """`lacking` says what is still wrong, or else nothing."""
        stack, activity = self._stack, self._stack.activity
        while not self._pace.wait_for(lambda: not lacking(), 0.1, is_checked=True):
            now = time.monotonic()
            is_at_work = activity.longest_busy()[0] > _AT_WORK or activity.is_anyone_sleeping
            if is_at_work or stack.changes != self._changes or not stack.peers or not may_nudge:
                self._last_progress, self._changes = now, stack.changes
            if now - self._began > self._limit:
                raise VoidRun(f"did not connect within its start_limit of {self._limit:g} s: it {lacking()}")
            if now - self._last_progress > self._idle_limit:
                raise VoidRun(f"did not connect: it {lacking()}")
            if now - self._last_progress > STUCK:
                self._nudge()
