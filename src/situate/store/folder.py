"""The output folder: its layout, and the ledger that keeps us from touching files that we did not write."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from situate.base.diagnostic import InputError, Place
from situate.base.text import read_text

LEDGER = ".situate-files"
JSON_LIMIT = 2_000_000_000
"""Bytes. `results.json` grows with the number of runs."""
VERSION = 1
"""Of every JSON file."""

T = TypeVar("T")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def as_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


class _Versioned(msgspec.Struct):
    version: int = VERSION


def read_json(path: Path, kind: type[T], limit: int = JSON_LIMIT) -> T:
    """The version comes first, as a later one may differ in any way."""
    text = read_text(path, limit)
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).version) > VERSION:
            message = f"the file has version {version}, and this situate reads version {VERSION}"
            raise InputError.at(path, message, "it comes from a newer situate: upgrade, or make the file again")
        return msgspec.json.decode(text, type=kind)
    except RecursionError as error:
        raise InputError.at(path, "the values are nested too deeply") from error
    except msgspec.ValidationError as error:
        raise InputError.at(path, str(error)) from error
    except msgspec.DecodeError as error:
        message, _, offset = str(error).partition(" (byte ")  # a file that is cut short has no offset
        above = text.rstrip().encode()[: int(offset[:-1]) if offset else None].decode(errors="ignore").split("\n")
        place = Place(str(path), len(above), len(above[-1]) + 1, text.split("\n")[len(above) - 1])
        raise InputError.at(place, message) from error


class OutputFolder:
    """Names are relative to the folder, with `/`. A file is ours if it is signed, or the ledger lists its content."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._written: dict[str, set[str]] = defaultdict(set)
        for name, mark in self._listed():
            self._written[name].add(mark)

    def write(self, name: str, content: bytes) -> Path:
        """Atomic: a reader, or a later command after a crash, sees the old file or the new one."""
        target, mark = self.path / name, _mark(content)
        try:
            is_new = not target.exists()
            if not is_new and target.read_bytes() != content and not self.is_ours(name):
                raise InputError.at(
                    target,
                    "situate did not write this file, and will not overwrite it",
                    "move it, or use another --out",
                )
            target.parent.mkdir(parents=True, exist_ok=True)
            if (is_new or mark not in self._written[name]) and not _is_signed(content):
                with (self.path / LEDGER).open("a", encoding="utf-8") as ledger:
                    ledger.write(f"\n{mark} {name}")  # the line end goes first, as a full disk may have cut the last
                self._written[name].add(mark)
            _replace(target, content)
        except OSError as error:
            raise InputError.at(target, f"cannot write the file: {error.strerror}") from error
        return target

    def tidy(self) -> None:
        """Sorts the ledger and drops the files that are gone, so that it does not show the order of the work."""
        if entries := self._listed():
            lines = (f"\n{mark} {name}" for name, mark in sorted(entries) if os.path.isfile(self.path / name))
            with suppress(OSError):  # it is sound as it is
                _replace(self.path / LEDGER, "".join(lines).encode())

    def prune(self, prefix: str, keep: Container[str] = ()) -> None:
        """Deletes our files whose names start with `prefix`, but for `keep`, and the folders that this empties."""
        self.remove([name for name in self._written if name.startswith(prefix) and name not in keep])

    def remove(self, names: list[str]) -> None:
        """Deletes those of the files that are ours."""
        for name in filter(self.is_ours, names):
            try:
                (self.path / name).unlink()
            except OSError as error:
                raise InputError.at(self.path / name, f"cannot delete the file: {error.strerror}") from error
            with suppress(OSError):  # at the first that is not empty
                for parent in Path(name).parents[:-1]:
                    (self.path / parent).rmdir()

    def names(self, pattern: str) -> Iterator[str]:
        """The files that match a glob pattern, whoever wrote them, sorted."""
        return iter(sorted(path.relative_to(self.path).as_posix() for path in self.path.glob(pattern)))

    def tests(self) -> list[str]:
        """The ids of the tests. A folder in which only a user's own files are left is none."""
        files = (name for stem in ("context", "scene*", "sequence") for name in self.names(f"tests/[!.]*/{stem}.json"))
        return sorted({name.split("/")[1] for name in files})

    def is_ours(self, name: str) -> bool:
        target = self.path / name
        if not target.is_file():
            return False
        return _mark(content := target.read_bytes()) in self._written.get(name, ()) or _is_signed(content)

    def _listed(self) -> set[tuple[str, str]]:
        """The ledger's names, each with the mark of a content that we gave it."""
        ledger = self.path / LEDGER
        try:
            text = ledger.read_text(encoding="utf-8", errors="replace") if ledger.is_file() else ""
        except OSError as error:
            raise InputError.at(ledger, f"cannot read the file: {error.strerror}") from error
        return {(name, mark) for mark, _, name in (line.partition(" ") for line in text.split("\n")) if name}


def _replace(target: Path, content: bytes) -> None:
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def signed(xml: bytes) -> bytes:
    """A file that shows by itself that it is ours and unedited, and so leaves no ledger among a user's files."""
    return xml + f"<!-- written by situate: {_mark(xml)} -->\n".encode()


def _is_signed(content: bytes) -> bool:
    return content.endswith(b" -->\n") and content == signed(content.rpartition(b"<!-- written by")[0])


def _mark(content: bytes) -> str:
    return digest(content)[:16]
