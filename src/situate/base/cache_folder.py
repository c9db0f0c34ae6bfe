"""The user's own folder for what can be made again. Whatever is wrong with it, an entry is at worst missing."""

import hashlib
import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

MOST_ENTRIES = 500
MOST_BYTES = 200_000_000

_ENTRY = re.compile(r"[0-9a-f]{64}\.situate(\.[0-9a-f]+)?")
"""With the last part, it is still being written. No other file is ever deleted."""
_SEAL_LENGTH = hashlib.sha256().digest_size


def cache_path() -> Path | None:
    """None if the user has no home, or wants no cache. A relative path could lead into somebody else's files."""
    chosen = os.environ.get("SITUATE_CACHE")
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    path = Path(chosen) if chosen else Path(caches, "situate")
    return path if path.is_absolute() else None


@dataclass(frozen=True)
class CacheFolder:
    """An entry's file starts with a digest of its key and its content, so one that is damaged or renamed is none."""

    path: Path

    def read(self, key: bytes) -> bytes | None:
        path = self._file(key)
        try:
            if not path.is_file():  # a pipe need never end
                return None
            with path.open("rb") as file:
                status = os.fstat(file.fileno())
                if not _is_private(status) or status.st_size > MOST_BYTES:
                    return None
                seal, content = file.read(_SEAL_LENGTH), file.read()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)  # the entries that were used last are kept
        return content if seal == _seal(key, content) else None

    def write(self, key: bytes, content: bytes) -> None:
        """A command that reads meanwhile gets the old entry or the new one."""
        path = self._file(key)
        draft = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(_seal(key, content) + content)
            draft.replace(path)
            self._trim()
        except OSError:
            with suppress(OSError):
                draft.unlink()

    def _file(self, key: bytes) -> Path:
        return self.path / f"{hashlib.sha256(key).hexdigest()}.situate"

    def _trim(self) -> None:
        entries = []
        for name in filter(_ENTRY.fullmatch, os.listdir(self.path)):
            with suppress(OSError):  # another command may be trimming too
                status = os.stat(os.path.join(self.path, name))
                entries.append((status.st_mtime_ns, status.st_size, name))
        total = 0
        for count, (_, size, name) in enumerate(sorted(entries, reverse=True), 1):
            total += size
            if count > MOST_ENTRIES or total > MOST_BYTES:
                with suppress(OSError):
                    (self.path / name).unlink()


def _seal(key: bytes, content: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(key).digest() + content).digest()


def _is_private(status: os.stat_result) -> bool:
    """Whether nobody but this user can have written the file. Windows keeps others out of a user's home."""
    if os.name != "posix":
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
