"""Keeps suites and the outcomes of runs in the temporary folder, under digests of all that they follow from."""

import hashlib
import os
import tempfile
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

import situate

T = TypeVar("T")

FOLDER = Path(tempfile.gettempdir(), f"situate-slips-{os.getuid()}")


def key_of(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


@cache
def source_digest(without: Collection[str] = ()) -> str:
    """Of situate's code, but for these packages."""
    root, digest = Path(situate.__file__).parent, hashlib.sha256()
    for file in sorted(root.rglob("*.py")):
        if file.relative_to(root).parts[0] not in without:
            digest.update(file.read_bytes())
    return digest.hexdigest()


def recall(key: str, kind: type[T]) -> T | None:
    file = FOLDER / key
    return msgspec.json.decode(file.read_bytes(), type=kind) if file.exists() else None


def remember(key: str, value: object) -> None:
    """In one step, since several benchmarks may run at once."""
    FOLDER.mkdir(exist_ok=True)
    draft = FOLDER / f"{key}.{os.getpid()}"
    draft.write_bytes(msgspec.json.encode(value))
    draft.replace(FOLDER / key)
