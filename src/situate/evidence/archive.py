"""A bundle as a zip file with a manifest. Whoever unpacks one has not made it, so nothing in it is trusted."""

import gzip
import hashlib
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.recordings.storage import zstd
from situate.store.documents import as_json, read_json
from situate.store.layout import RESULTS

MANIFEST = "manifest.json"
MODEL, OUT, RECORDINGS = "model", "out", "recordings"
"""The folders at the top."""

MOST_FILES = 1_000_000
FREE_SIZE, MOST_EXPANSION = 100_000_000, 100
"""What is unpacked may take so many bytes, and beyond those so many times its packed size."""
_BLOCK = 1 << 20


class Manifest(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    build: str = ""  # the digest of the situate that made it
    project: str  # the folder with situate.toml
    places: dict[str, str]  # where files are now that the model or the results name by an absolute path
    falsified: dict[str, int] = {}  # for each requirement, the failures that a search kept; their traces are not packed
    files: dict[str, str] = {}  # the SHA-256 of each


def write_archive(path: Path, manifest: Manifest, files: Mapping[str, Path]) -> None:
    """The same files give the same bytes."""
    size = _write(path, manifest, files, zipfile.ZIP_DEFLATED)
    if size > _most_unpacked(path):  # they are so regular that it would be refused
        _write(path, manifest, files, zipfile.ZIP_STORED)


def _write(path: Path, manifest: Manifest, files: Mapping[str, Path], method: int) -> int:
    """Returns the size of the content."""

    def entry(name: str, size: int = 0) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(name)
        info.compress_type, info.external_attr, info.file_size = method, (stat.S_IFREG | 0o644) << 16, size
        return info

    hashes = {}
    with zipfile.ZipFile(path, "w") as archive:
        for name, file in sorted(files.items()):
            digest = hashlib.sha256()
            with file.open("rb") as source, archive.open(entry(name, file.stat().st_size), "w") as target:
                while block := source.read(_BLOCK):
                    digest.update(block)
                    target.write(block)
            hashes[name] = digest.hexdigest()
        archive.writestr(entry(MANIFEST), as_json(replace(manifest, files=hashes)))
        return sum(info.file_size for info in archive.infolist())


def is_bundle(path: Path) -> bool:
    with suppress(InputError), _refusing(path), zipfile.ZipFile(path) as archive:
        return {MANIFEST, f"{OUT}/{RESULTS}"} <= set(archive.namelist())
    return False


def unpack(path: Path, root: Path) -> tuple[Manifest, list[str]]:
    """Into an empty folder. Returns the manifest, and the names of the other files. Raises InputError."""
    if not path.is_file():
        raise InputError.at(path, "there is no such file")
    with _refusing(path), zipfile.ZipFile(path) as archive:
        entries = [info for info in archive.infolist() if not info.is_dir()]
        names = [info.filename for info in entries]
        _check_entries(path, entries, root)
        if MANIFEST not in names:
            raise InputError.at(path, f"this is no bundle: it has no {MANIFEST}", "'situate bundle' makes one")
        for info in entries:
            (root / info.filename).parent.mkdir(parents=True, exist_ok=True)
            # zipfile reads no more than the size that an entry declares.
            with archive.open(info) as source, (root / info.filename).open("xb") as target:
                shutil.copyfileobj(source, target, _BLOCK)
    names.remove(MANIFEST)
    for name in names:
        _check_packed_again(path, root, name)
    try:
        manifest = read_json(root / MANIFEST, Manifest)
    except InputError as error:
        raise InputError.at(path, f"{MANIFEST}: {error.diagnostics[0].message}", error.diagnostics[0].hint) from error
    for name in (manifest.project, *manifest.places.values()):
        _check_name(path, name)
    return manifest, names


def _check_entries(path: Path, entries: list[zipfile.ZipInfo], root: Path) -> None:
    if len(entries) > MOST_FILES:
        raise InputError.at(path, f"the bundle has more than the limit of {MOST_FILES:,} files")
    seen = set()
    for info in entries:
        name = info.orig_filename
        _check_name(path, name)
        if name in seen:  # another program might show the other one
            raise InputError.at(path, f"the bundle has {name!r} twice")
        seen.add(name)
        if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG):
            raise InputError.at(path, f"{name!r} is a link or a device, and a bundle has only files")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or info.flag_bits & 1:
            raise InputError.at(path, f"{name!r} is encrypted, or compressed by a method other than deflate")
    size = sum(info.file_size for info in entries)
    if size > _most_unpacked(path):
        raise _too_large(path, "the bundle")
    if size > shutil.disk_usage(root).free:
        message = f"there is no room to unpack its {size / 1e6:.0f} MB"
        raise InputError.at(path, message, "set TMPDIR to a folder on a larger disk")


def _check_name(path: Path, name: str) -> None:
    is_plain = "\\" not in name and "\0" not in name and not PureWindowsPath(name).drive
    if not is_plain or not {"", ".", ".."}.isdisjoint(name.split("/")):
        raise InputError.at(path, f"the path {name!r} could lead out of the bundle")


def _check_packed_again(path: Path, root: Path, name: str) -> None:
    """A recording may be compressed itself."""
    file = root / name
    if file.suffix.lower() not in (".gz", ".zstd"):
        return
    left = _most_unpacked(file)
    with suppress(Exception):  # its own reader tells of any damage
        opener = gzip.open if file.suffix.lower() == ".gz" else zstd().open
        with opener(file, "rb") as content:
            while left >= 0 and (block := content.read(_BLOCK)):
                left -= len(block)
    if left < 0:
        raise _too_large(path, name)


def _most_unpacked(file: Path) -> int:
    return FREE_SIZE + MOST_EXPANSION * file.stat().st_size


def _too_large(path: Path, what: str) -> InputError:
    limit = f"{FREE_SIZE / 1e6:g} MB and {MOST_EXPANSION} times its size"
    return InputError.at(path, f"{what} expands to more than the limit of {limit}")


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError) as error:
        raise InputError.at(path, f"the file is damaged, or is no zip file: {error}") from error
    except OSError as error:
        raise InputError.at(path, f"cannot unpack the file: {error.strerror}") from error
