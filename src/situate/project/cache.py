"""Keeps what is derived from a model, for the next command.

A stale answer could be a false pass. So an entry's key holds the arguments of the work, and the installation that did
it. The entry holds all else that the work read or looked for, and counts only while that is still the same, by content.
Nothing that ends in an error is kept.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from situate.base.cache_folder import CacheFolder, cache_path
from situate.base.garbage import without_garbage_collection
from situate.base.installation import installation_digest
from situate.base.observations import environment_variable, is_file, observing, real_path, still_hold
from situate.base.references import is_moved
from situate.base.text import read_again, read_bytes
from situate.model.packing import Unpackable, pack, unpack
from situate.ontology.nearby import files_near, mentions

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

_PROBES = (environment_variable, files_near, is_file, mentions, read_again, read_bytes, real_path)

ALL_CODE = ("situate", "situate.grammars", "situate.metamodels")
"""In a clone, the last two lie outside the first."""
READERS_CODE = tuple(
    f"situate.{name}"
    for name in ("base", "grammars", "language", "metamodels", "model", "ontology", "project", "semantics", "store")
)
"""All that reads an ontology or a scenario file. It is a quarter of the whole, and is hashed at every start."""


@dataclass(frozen=True)
class ModelCache:
    folder: CacheFolder | None = None  # without one, all work is done anew
    code: tuple[str, ...] = ()  # the packages that the work may call

    def call(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """`work` is a function of a module. Beyond its arguments, it may learn only what `_PROBES` tell it."""
        if self.folder is None:
            return work(*arguments)
        try:
            key = _installation(self.code) + pack((work.__module__, work.__qualname__, os.getcwd(), arguments))
        except (Unpackable, OSError):
            return work(*arguments)
        result: Result
        if entry := self.folder.read(key):
            with without_garbage_collection():
                observations, result = unpack(entry)
            if still_hold(observations, _PROBES):
                return result
        with observing() as noted:
            result = work(*arguments)
        try:
            entry = pack((list(noted), result))
            if installation_digest(self.code) != _installation(self.code):  # then it is not known which has done it
                return result
        except (Unpackable, OSError):
            return result
        self.folder.write(key, entry)
        return result


NO_CACHE = ModelCache()


def cache_for(project: Path, code: tuple[str, ...]) -> ModelCache:
    """None for a bundle's model, which is to be verified, nor one that may have come with the project's folder."""
    path = cache_path()
    if path is None or is_moved() or real_path(path).is_relative_to(real_path(project)):
        return NO_CACHE
    return ModelCache(CacheFolder(path), code)


_installation = cache(installation_digest)
"""As it was when this process first asked."""
