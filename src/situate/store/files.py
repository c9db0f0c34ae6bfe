"""Writes and deletes the files of one folder safely.

A write is atomic, so a reader, or the next command after a crash, sees the old file or the new one. A file that
situate did not write, or that someone has edited since, is never overwritten or deleted: a ledger lists each name with
the hash of what was written to it. The entry is made before the file, so no crash leaves a file of ours unlisted.
Only one command writes to a folder at a time. The lock is the operating system's, and so ends with a killed process.
"""

import os
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from situate.base.diagnostic import InputError
from situate.store.documents import digest
from situate.store.layout import LEDGER, LOCK

_LARGE = 100_000
"""Bytes from which a file that is written again under another name is worth a link."""
_SIGNATURE = b"<!-- written by situate: "


class FolderInUse(InputError):
    """Another command is writing to the folder."""


class Files:
    """Names are relative to the folder, with `/`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ledger: dict[str, tuple[str, ...]] | None = None
        self._originals: dict[str, Path] = {}  # by its mark, a large file that was written with `may_link`
        self.is_locked = False

    @contextmanager
    def lock(self, *, wait: bool = False) -> Iterator[None]:
        """While another command has the folder, it raises FolderInUse, or waits. The holder may lock it again."""
        if self.is_locked:
            yield
            return
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / LOCK, blocking=wait)
        is_new = not self.path.exists()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            hint = "wait for it, or give each command its own --out"
            raise FolderInUse.at(self.path, "another situate command is writing to this folder", hint) from None
        except OSError as error:
            raise InputError.at(self.path, f"cannot write to the folder: {error.strerror}") from error
        self.is_locked = True
        self._ledger = None  # the last holder may have added to it
        try:
            yield
        finally:
            self._tidy()
            self.is_locked = False
            if is_new:
                self._remove_if_unused()
            lock.release()

    def write(self, name: str, content: bytes, *, may_link: bool = False) -> Path:
        """With `may_link`, large files that have the same content share it on the disk, as hard links."""
        target = self.path / name
        try:
            is_new = not target.exists()
            is_same = not is_new and target.read_bytes() == content
            if not (is_new or is_same or self.is_ours(name)):
                message = "situate did not write this file, and will not overwrite it"
                raise InputError.at(target, message, "move it, or use another --out")
            target.parent.mkdir(parents=True, exist_ok=True)
            if not _is_signed(content):
                self._enter(name, _mark(content), is_new)
            if may_link and len(content) >= _LARGE:
                self._share(target, content)
            else:
                _replace(target, content)
        except OSError as error:
            raise InputError.at(target, f"cannot write the file: {error.strerror}") from error
        return target

    def remove(self, names: Iterable[str]) -> None:
        """Deletes those of the files that are ours, and the folders that this empties."""
        for name in filter(self.is_ours, names):
            try:
                (self.path / name).unlink()
            except OSError as error:
                raise InputError.at(self.path / name, f"cannot delete the file: {error.strerror}") from error
            with suppress(OSError):  # at the first that is not empty
                for parent in Path(name).parents[:-1]:
                    (self.path / parent).rmdir()

    def clear(self, folder: str, keep: Container[str] = ()) -> None:
        """Deletes our files in an inner folder, at any depth."""
        self.remove([name for name in self.under(folder) if name not in keep])

    def under(self, folder: str) -> list[str]:
        """The files in an inner folder, at any depth and whoever wrote them, sorted."""
        found = []
        for inner, _, files in os.walk(self.path / folder):
            prefix = Path(inner).relative_to(self.path).as_posix()
            found += [f"{prefix}/{file}" for file in files]
        return sorted(found)

    def matching(self, pattern: str) -> list[str]:
        """The names that match a glob pattern, whoever wrote them, sorted."""
        return sorted(path.relative_to(self.path).as_posix() for path in self.path.glob(pattern))

    def exists(self, name: str) -> bool:
        return (self.path / name).is_file()

    def has_written(self, name: str) -> bool:
        """At any time, whatever the file holds now."""
        return bool(self._marks().get(name))

    def is_ours(self, name: str) -> bool:
        if not self.exists(name):
            return False
        content = (self.path / name).read_bytes()
        return _mark(content) in self._marks().get(name, ()) or _is_signed(content)

    def _share(self, target: Path, content: bytes) -> None:
        original = self._originals.setdefault(_mark(content), target)
        is_intact = original != target and original.is_file() and original.read_bytes() == content
        if is_intact:
            with suppress(OSError):  # some file systems have no links, and each allows only so many
                return _replace(target, original)
        self._originals[_mark(content)] = target
        return _replace(target, content)

    def _enter(self, name: str, mark: str, is_new: bool) -> None:
        if is_new or mark not in self._marks().get(name, ()):
            with (self.path / LEDGER).open("a", encoding="utf-8") as ledger:
                ledger.write(f"\n{mark} {name}")  # the line end goes first, as a full disk may have cut the last line
            _add_mark(self._marks(), name, mark)

    def _marks(self) -> dict[str, tuple[str, ...]]:
        """For each name in the ledger, the marks of the contents that we have given it."""
        if self._ledger is None:
            ledger = self.path / LEDGER
            try:
                text = ledger.read_text(encoding="utf-8", errors="replace") if ledger.is_file() else ""
            except OSError as error:
                raise InputError.at(ledger, f"cannot read the file: {error.strerror}") from error
            self._ledger = {}
            for line in text.split("\n"):
                mark, _, name = line.partition(" ")
                if name:
                    _add_mark(self._ledger, name, mark)
        return self._ledger

    def _remove_if_unused(self) -> None:
        """A command that has written nothing leaves no folder behind."""
        with suppress(OSError):
            if os.listdir(self.path) == [LOCK]:
                (self.path / LOCK).unlink()
                self.path.rmdir()

    def _tidy(self) -> None:
        """Sorts the ledger and drops the files that are gone, so that it does not show the order of the work."""
        if not self._ledger:
            return
        lines = []
        for name, marks in sorted(self._ledger.items()):
            if os.path.isfile(self.path / name):
                lines += [f"\n{mark} {name}" for mark in sorted(marks)]
        self._ledger = None
        with suppress(OSError):  # it is sound as it is
            _replace(self.path / LEDGER, "".join(lines).encode())


def write_signed(path: Path, xml: bytes) -> None:
    """Writes an XML file that shows by itself that it is ours and unedited, and so needs no ledger beside it."""
    Files(path.parent).write(path.name, _signed(xml))


@contextmanager
def replacing_own(path: Path, is_ours: Callable[[Path], bool]) -> Iterator[Path]:
    """For a file that the user has named, outside any ledger. Yields a file to write, which then takes its place."""
    if os.path.lexists(path) and not is_ours(path):
        raise InputError.at(path, "situate did not write this file, and will not overwrite it", "give another name")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _partial_for(path) as partial:
            yield partial
    except OSError as error:
        raise InputError.at(error.filename or path, f"cannot write {path.name}: {error.strerror}") from error


def _add_mark(ledger: dict[str, tuple[str, ...]], name: str, mark: str) -> None:
    """Nearly every name has one mark, and a set for each would double the memory of a large campaign's ledger."""
    marks = ledger.get(name, ())
    if mark not in marks:
        ledger[name] = (*marks, mark)


def _replace(target: Path, content: bytes | Path) -> None:
    """With these bytes, or with a link to that file."""
    with _partial_for(target) as partial:
        if isinstance(content, Path):
            partial.hardlink_to(content)
        else:
            partial.write_bytes(content)


@contextmanager
def _partial_for(target: Path) -> Iterator[Path]:
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _signed(xml: bytes) -> bytes:
    return xml + _SIGNATURE + f"{_mark(xml)} -->\n".encode()


def _is_signed(content: bytes) -> bool:
    return content.endswith(b" -->\n") and content == _signed(content.rpartition(_SIGNATURE)[0])


def _mark(content: bytes) -> str:
    return digest(content)[:16]
