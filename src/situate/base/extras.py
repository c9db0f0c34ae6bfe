"""Finds the installed plug-ins, and tells a user how to install an optional part."""

import shlex
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # it takes a tenth of a short command to load, and most have no use for it
    from importlib.metadata import EntryPoint


def plugins(group: str) -> dict[str, "EntryPoint"]:
    """By name. None of them is loaded yet."""
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=group)}


def install_hint(extra: str, package: str = "situate") -> str:
    """Names the extra's own libraries: the package may come from a clone, a wheel or git, and is on no index."""
    from importlib.metadata import requires

    libraries = []
    for requirement in requires(package) or ():
        library, _, marker = requirement.partition(";")
        if f'extra == "{extra}"' in marker:
            libraries.append(library.strip())
    command = shlex.join([sys.executable, "-m", "pip", "install", *libraries])
    return f"install the extra [{extra}]: {command}"
