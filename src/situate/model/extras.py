"""Tells a user how to install an optional part."""

import shlex
import sys


def install_hint(extra: str, package: str = "situate") -> str:
    """Names this very Python, whose pip finds the package installed, from wherever, and fetches only what it lacks."""
    return "run " + shlex.join([sys.executable, "-m", "pip", "install", f"{package}[{extra}]"])
