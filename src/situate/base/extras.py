"""Tells a user how to install an optional part."""

import shlex
import sys
from importlib.metadata import requires


def install_hint(extra: str, package: str = "situate") -> str:
    """Names the extra's own libraries: the package may come from a clone, a wheel or git, and is on no index."""
    lines = (line.partition(";") for line in requires(package) or ())
    libraries = [library.strip() for library, _, marker in lines if f'extra == "{extra}"' in marker]
    return f"install the extra [{extra}]: {shlex.join([sys.executable, '-m', 'pip', 'install', *libraries])}"
