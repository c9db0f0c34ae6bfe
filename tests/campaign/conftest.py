import os
import time
from pathlib import Path

import pytest


def _is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    status = Path(f"/proc/{pid}/status")
    return not (status.exists() and "(zombie)" in status.read_text())


@pytest.fixture
def soon():
    """Waits for a condition, and fails if it does not come to hold."""

    def soon(condition):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return result

    return soon


@pytest.fixture
def all_gone(soon):
    return lambda pids: soon(lambda: not any(_is_alive(int(pid)) for pid in pids))
