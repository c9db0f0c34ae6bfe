"""Set-up that saves time, and fixtures for the public test files and Eclipse's validator, which live elsewhere."""

import compileall
import gc
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest


def pytest_configure(config):
    # Many tests start a command or a worker. Where PYTHONDONTWRITEBYTECODE is set, each would compile the source anew.
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(config.rootpath / "src", quiet=1)
    # Results name their date, and tests that compare two of them must also pass at midnight.
    os.environ.setdefault("SOURCE_DATE_EPOCH", "1800000000")
    # The tests keep out of the user's cache. The workers of pytest-xdist inherit this one.
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory(prefix="situate-cache-", ignore_cleanup_errors=True)
        config.add_cleanup(cache.cleanup)
        os.environ["SITUATE_CACHE"] = cache.name
    # The caches of a long session make each collection slow.
    gc.set_threshold(50_000, 20, 100)
    # A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get("SITUATE_SHARED"):
        pytest.skip("SITUATE_SHARED is not set")
    return Path(os.environ["SITUATE_SHARED"])


@pytest.fixture(scope="session")
def emf_check(shared):
    """Fails unless Eclipse EMF accepts a metamodel and its instances."""

    def check(ecore, *instances):
        command = ["sh", shared / "tools" / "emf-check", ecore, *instances]
        done = subprocess.run(command, capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]

    return check
