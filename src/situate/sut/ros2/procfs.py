"""Reads what Linux shows of a thread: its name, and the system call in which it rests."""

import os
import platform
import struct
import time
from contextlib import suppress
from typing import Literal

State = Literal["running", "sleeping", "timed", "waiting"]

_CALLS_BY_MACHINE = {
    "x86_64": {
        b"202": "futex",
        b"35": "nanosleep",
        b"230": "clock_nanosleep",
        b"232": "epoll_wait",
        b"281": "epoll_pwait",
        b"61": "wait4",
        b"247": "waitid",
        b"130": "rt_sigsuspend",
    },
    "aarch64": {
        b"98": "futex",
        b"101": "nanosleep",
        b"115": "clock_nanosleep",
        b"22": "epoll_pwait",
        b"260": "wait4",
        b"95": "waitid",
        b"133": "rt_sigsuspend",
    },
}
_CALLS = {b"running": "running", **_CALLS_BY_MACHINE.get(platform.machine(), {})}
_TIMESPEC = struct.Struct("qq")
_TIMER_ABSTIME = 1
_INT_MAX = 2**31 - 1


def resting_state(pid: int, tid: int) -> State:
    match _system_call(pid, tid):
        case ["running"]:
            return "running"
        case ["nanosleep" | "clock_nanosleep", *_]:
            return "sleeping"
        case ["wait4" | "waitid" | "rt_sigsuspend", *_] | ["futex", _, _, _, 0, *_]:
            return "waiting"
    return "timed"


def pause_of(pid: int, tid: int) -> float:
    """The seconds, at most, until a sleep ends or an event loop's next timer is due. Zero for any other wait."""
    with suppress(OSError, struct.error):  # the thread has gone on
        match _system_call(pid, tid):
            case ["epoll_wait" | "epoll_pwait", _, _, _, int(milliseconds), *_] if milliseconds <= _INT_MAX:
                return milliseconds / 1000
            case ["nanosleep", int(length), *_]:
                return _seconds_at(pid, length)
            case ["clock_nanosleep", int(clock), int(flags), int(length), *_]:
                now = time.clock_gettime(clock) if flags & _TIMER_ABSTIME else 0.0
                return max(0.0, _seconds_at(pid, length) - now)
    return 0.0


def command_of(pid: int) -> str:
    """For a message: the program's name, or its script's."""
    words = [os.path.basename(word) for word in os.fsdecode(_read(pid, pid, "cmdline")).split("\0") if word]
    return next((word for word in words if not word.startswith(("python", "-"))), f"process {pid}")[:100]


def threads_of(pid: int) -> list[int]:
    try:
        return [int(name) for name in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []


def stat_of(pid: int, tid: int) -> tuple[bytes, list[bytes]]:
    """The thread's name, and the fields after it. The first is its state."""
    head, _, fields = _read(pid, tid, "stat").rpartition(b")")
    return head.partition(b"(")[2], fields.split(None, 13)


def switches_of(pid: int, tid: int) -> bytes:
    """It changes each time that the thread goes to rest."""
    return _read(pid, tid, "status").partition(b"\nvoluntary_ctxt_switches")[2].partition(b"\n")[0]


def _system_call(pid: int, tid: int) -> list[str | int]:
    """Its name, if it is one that we know, and its first arguments."""
    number, *arguments = _read(pid, tid, "syscall").split() or [b""]
    return [_CALLS.get(number, ""), *(int(one, 16) for one in arguments[:4])]


def _seconds_at(pid: int, address: int) -> float:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        seconds, nanoseconds = _TIMESPEC.unpack(os.pread(memory.fileno(), _TIMESPEC.size, address))
    return float(seconds + nanoseconds / 1e9)


def _read(pid: int, tid: int, name: str) -> bytes:
    """Empty for a thread that is gone. Python's `open` would take three times as long."""
    try:
        file = os.open(f"/proc/{pid}/task/{tid}/{name}", os.O_RDONLY)
        try:
            return os.read(file, 8192)
        finally:
            os.close(file)
    except OSError:
        return b""
