"""Tells whether the nodes have finished with all that they were sent, by what Linux shows of their threads.

ROS 2 has no reply to wait for: a node may answer a step twice, or not at all. But on loopback a message wakes its
receiver before the sender goes on. So work is under way for just as long as some thread is runnable, in the nodes or in
our own middleware. That holds on a loaded machine too, where a thread stays runnable while it waits for a core.

The threads are read one after the other, and one may wake another that was read before. It then has used processor
time, so the nodes are at rest only if no thread was runnable and no process's time has grown meanwhile.

The system call in which a thread rests says what it waits for. A futex with no time limit is an executor that waits for
messages. Anything else, such as a timer, a sleep or a socket, means that something may happen by the wall clock.
"""

import os
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from situate.sut.ros2.keeper import open_files, parent_of, process_ids
from situate.sut.ros2.procfs import State, pause_of, resting_state, stat_of, switches_of, threads_of

_CYCLONE = frozenset((b"gc", b"tev", b"recv", b"recvUC", b"recvMC", b"dq.builtins", b"dq.user", b"threadmon"))
_FAST_DDS = b"dds."
"""The names of the middlewares' threads, whose timers are none of the node's."""

_TICKS = os.sysconf("SC_CLK_TCK")

MOST_NAPS = 5
"""A thread that sleeps more often than this in a row is a loop by the wall clock, and no callback that takes long."""
POLLING = 1.0
"""Seconds of processor time without a rest, after which a thread of a node that has started is taken to poll."""


@dataclass(slots=True)
class Thread:
    pid: int
    state: State = "running"
    is_nodes_own: bool = False  # it is in a node's process, and is not the middleware's
    has_waited: bool = False
    loops: bool = False  # it sleeps as a matter of course
    polls: bool = False  # it runs as a matter of course
    naps: int = 0
    switches: bytes = b""  # how often it had gone to rest, at its last nap
    used: float = 0.0  # seconds of processor time
    used_at_rest: float = 0.0
    busy_since: float | None = None  # by the clock

    @property
    def is_running(self) -> bool:
        return self.state == "running" and not self.polls

    @property
    def sleeps_at_work(self) -> bool:
        """As an executor does, whose callback sleeps."""
        return self.state == "sleeping" and self.is_nodes_own and self.has_waited and not self.loops


class Activity:
    """Of all descendants of some keepers."""

    def __init__(self, keepers: Iterable[int]) -> None:
        self._keepers = set(keepers)
        self._is_ours: dict[int, bool] = {}  # of each process on the machine; a keeper's descendant stays one
        self._threads: dict[int, Thread] = {}
        self._middleware = [tid for tid in threads_of(os.getpid()) if stat_of(os.getpid(), tid)[0] in _CYCLONE]
        self._is_learning = False
        self.nodes: set[int] = set()  # the processes that speak DDS

    def is_at_rest(self, *, sleep_is_work: bool) -> bool:
        """Takes a new look. The other questions are answered from the last."""
        before = self._times()
        self._threads = {tid: thread for pid in before[0] for tid, thread in self._look_at(pid)}
        threads = self._threads.values()
        if any(thread.is_running or (sleep_is_work and thread.sleeps_at_work) for thread in threads):
            return False
        if any(stat_of(os.getpid(), tid)[1][:1] != [b"S"] for tid in self._middleware):
            return False
        polling = {thread.pid for thread in threads if thread.polls}
        after = self._times()
        for pid in polling:
            before[0][pid] = after[0].get(pid, 0)
        if before != after:
            return False
        for thread in threads:
            thread.polls = thread.polls and thread.state == "running"
        return True

    @property
    def has_processes(self) -> bool:
        return bool(self._threads)

    def is_alive(self, pid: int) -> bool:
        return any(thread.pid == pid for thread in self._threads.values())

    @property
    def has_wall_timer(self) -> bool:
        """Whether a node may do something although nothing is sent to it."""
        return any(thread.is_nodes_own and thread.state != "waiting" for thread in self._threads.values())

    @property
    def is_polling(self) -> bool:
        return any(thread.polls for thread in self._threads.values())

    @property
    def is_anyone_sleeping(self) -> bool:
        return any(thread.state == "sleeping" for thread in self._threads.values())

    @property
    def states_of_launchers(self) -> set[State]:
        """Of the threads in all processes that are no nodes."""
        return {thread.state for thread in self._threads.values() if thread.pid not in self.nodes}

    def pauses(self, but: Container[int]) -> list[float]:
        """The seconds for which each thread outside these processes means to rest, where that is known."""
        return [pause_of(thread.pid, tid) for tid, thread in self._threads.items() if thread.pid not in but]

    def longest_computing(self) -> float:
        """The most seconds of processor time that some thread has used since its last rest."""
        return max((one.used - one.used_at_rest for one in self._threads.values() if one.is_running), default=0.0)

    def longest_busy(self) -> tuple[float, int]:
        """For how many seconds some thread has been at work at every look, and its process."""
        now = time.monotonic()
        busy = [(now - one.busy_since, one.pid) for one in self._threads.values() if one.busy_since is not None]
        return max(busy, default=(0.0, 0))

    def learn_habits(self, is_learning: bool) -> None:
        """For a while in which the nodes have started, and are sent nothing. What they do then is no work."""
        self._is_learning = is_learning
        for thread in self._threads.values():
            thread.naps, thread.used_at_rest, thread.busy_since = 0, thread.used, None

    def owner_of(self, sockets: set[str]) -> int | None:
        """The descendant that has one of these open."""
        return next((pid for pid in self._processes() if not sockets.isdisjoint(open_files(pid).values())), None)

    def _processes(self) -> list[int]:
        known, present = self._is_ours, process_ids()
        self._is_ours = {pid: known[pid] for pid in present if pid in known}
        return [pid for pid in present if self._descends(pid)]

    def _descends(self, pid: int) -> bool:
        if pid not in self._is_ours:
            parent = parent_of(pid)
            is_ours = bool(parent and (parent in self._keepers or self._descends(parent)))
            if is_ours or (parent is not None and parent_of(pid) == parent):  # else it is just being adopted
                self._is_ours[pid] = is_ours
        return self._is_ours.get(pid, False)

    def _times(self) -> tuple[dict[int, int], list[int]]:
        """The nanoseconds of processor time that each descendant has used, and each thread of our middleware."""
        # These are the clocks that clock_getcpuclockid and pthread_getcpuclockid give.
        processes = {}
        for pid in self._processes():
            with suppress(OSError):
                processes[pid] = time.clock_gettime_ns(~pid << 3 | 2)
        return processes, [time.clock_gettime_ns(~tid << 3 | 6) for tid in self._middleware]

    def _look_at(self, pid: int) -> Iterator[tuple[int, Thread]]:
        for tid in threads_of(pid):
            name, fields = stat_of(pid, tid)
            if not fields or fields[0] in b"ZX":
                continue
            thread = self._threads.get(tid) or Thread(pid)
            is_middleware = name in _CYCLONE or name.startswith(_FAST_DDS)
            thread.is_nodes_own = pid in self.nodes and not is_middleware
            thread.used = (int(fields[11]) + int(fields[12])) / _TICKS
            if fields[0] != b"S":  # also one that reads from a disk, or is stopped
                thread.state = "running"
            else:
                thread.state = "waiting" if is_middleware else resting_state(pid, tid)
            self._follow(thread, tid)
            yield tid, thread

    def _follow(self, thread: Thread, tid: int) -> None:
        if thread.state == "running":
            has_no_rest = thread.used - thread.used_at_rest >= POLLING
            thread.polls = thread.polls or (self._is_learning and thread.is_nodes_own and has_no_rest)
        else:
            thread.used_at_rest = thread.used
        if thread.state == "sleeping" and thread.is_nodes_own and not thread.loops:
            switches = switches_of(thread.pid, tid)
            thread.naps += switches != thread.switches
            thread.switches = switches
            thread.loops = self._is_learning and thread.naps > 1
        elif thread.state in ("timed", "waiting"):
            thread.has_waited = True
            thread.naps = thread.naps if self._is_learning else 0

        if not (thread.is_running or thread.sleeps_at_work):
            thread.busy_since = None
        elif thread.busy_since is None:
            thread.busy_since = time.monotonic()

    def excuse_loops(self) -> None:
        """While time stands still, no new work comes. A thread that goes on napping all the same would never end."""
        for thread in self._threads.values():
            thread.loops = thread.loops or thread.naps > MOST_NAPS
