"""Tells this installation from any other: situate's code, its libraries and Python."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec

_SOURCES = (".py", ".lark", ".tables", ".ttl", ".ecore")
_LEFT_IN_A_CLONE = "situate.egg-info"
"""By pip. It is on the path or not, depending on how Python was started."""


def installation_digest(packages: Iterable[str]) -> bytes:
    """Of the content of the files of these packages, since a clone is edited without a new version."""
    digest = hashlib.sha256(ascii((sys.version, list(_distributions()))).encode())
    for package in packages:
        for path in _source_files(package):
            with open(path, "rb", buffering=0) as file:
                content = file.read()
            digest.update(b"%a %d " % (os.path.basename(path), len(content)))
            digest.update(content)
    return digest.digest()


def _distributions() -> Iterator[str]:
    """The names of their folders hold their versions. To ask `importlib.metadata` would take many times as long."""
    for folder in sys.path:
        with suppress(OSError):
            names = set(os.listdir(folder)) - {_LEFT_IN_A_CLONE}
            yield from sorted(name for name in names if name.endswith((".dist-info", ".egg-info")))


def _source_files(package: str) -> Iterator[str]:
    found = find_spec(package)
    assert found and found.submodule_search_locations
    for top in found.submodule_search_locations:
        for folder, below, names in os.walk(top):
            below[:] = sorted(set(below) - {"__pycache__", "examples"})
            yield from (os.path.join(folder, name) for name in sorted(names) if name.endswith(_SOURCES))
