"""Fixtures for the public test files and for Eclipse's validator, which live outside the project."""

import os
import subprocess
from pathlib import Path

import pytest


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
