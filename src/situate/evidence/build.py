"""Tells whether a bundle was made by the very code that verifies it."""

import hashlib
from functools import cache
from pathlib import Path

_SOURCES = (".py", ".j2", ".css", ".js")
_ONLY_IN_A_WHEEL = ("examples", "grammars", "metamodels")
"""A clone has these beside `src`, and must get the same digest."""


@cache
def build_digest() -> str:
    """Of situate's code and of the report's templates. The version would not do, as it stays while a clone changes."""
    top, digest = Path(__file__).parents[1], hashlib.sha256()
    for name in sorted(file.relative_to(top).as_posix() for file in top.rglob("*") if file.suffix in _SOURCES):
        if name.partition("/")[0] not in _ONLY_IN_A_WHEEL:
            digest.update(hashlib.sha256((top / name).read_bytes()).digest())
    return digest.hexdigest()
