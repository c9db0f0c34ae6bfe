"""Tells a user how to install an optional part."""

import shlex
import sys
from importlib.metadata import requires


def install_hint(extra: str, package: str = "situate") -> str:
    """Names the extra's own libraries: the package may come from a clone, a wheel or git, and is on no index."""
    libraries = []
    for requirement in requires(package) or ():
        library, _, marker = requirement.partition(";")
        if f'extra == "{extra}"' in marker:
            libraries.append(library.strip())
    command = shlex.join([sys.executable, "-m", "pip", "install", *libraries])
    return f"install the extra [{extra}]: {command}"
