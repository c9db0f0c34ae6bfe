"""The program that starts the user's command, and ends all that came of it once its own input is closed.

It has a session of its own, and adopts orphans. So it outlives a situate that is killed, and no descendant escapes it
by leaving its process group. It prints a line with the command's exit status, or with why that could not start.

It runs as a script, and imports nothing of situate's.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

_SET_CHILD_SUBREAPER = 36


def parent_of(pid: int) -> int | None:
    """None for a process that is gone."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return int(stat.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


def open_files(pid: int) -> dict[int, str]:
    """What each descriptor of a process leads to."""
    files = {}
    with suppress(OSError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                files[int(descriptor)] = os.readlink(f"/proc/{pid}/fd/{descriptor}")
    return files


def process_ids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def _keep(command: list[str]) -> None:
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, start_new_session=True)
    except OSError as error:
        print(error, flush=True)
        return
    threading.Thread(target=_report, args=(child,), daemon=True).start()
    try:
        os.read(0, 1)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _end_descendants()


def _report(child: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.write(1, b"%d\n" % child.wait())


def _end_descendants() -> None:
    """A generation at a time: the children of those that are killed become ours."""
    while children := [pid for pid in process_ids() if parent_of(pid) == os.getpid()]:
        for pid in children:
            with suppress(ProcessLookupError, ChildProcessError):
                kill(pid)
                os.waitpid(pid, 0)


def kill(pid: int) -> None:
    """Its shared memory goes first, since the caller may be killed at any moment too."""
    _remove_shared_memory(list(open_files(pid).values()))
    os.kill(pid, signal.SIGKILL)


def _remove_shared_memory(files: list[str]) -> None:
    """Fast DDS leaves its segments behind when it is killed. Only a segment's owner has its file `…_el` open."""
    for lock in files:
        if lock.startswith(("/dev/shm/fastrtps_", "/dev/shm/fastdds_")) and lock.endswith("_el"):
            name = os.path.basename(lock).removesuffix("_el")
            for file in f"/dev/shm/{name}", f"/dev/shm/sem.{name}_mutex", lock:
                with suppress(OSError):
                    os.unlink(file)


if __name__ == "__main__":
    _keep(sys.argv[1:])
