"""Finds the recordings in a folder."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from situate.base.diagnostic import InputError
from situate.base.text import without_mark
from situate.recordings.reader import BAGS, ENDINGS, ending_of_name

if TYPE_CHECKING:
    from situate.recordings.pieces import Pieces

_LONGEST_FIRST_LINE = 1 << 20  # bytes
_PACKED_OR_ROTATED = re.compile(r"(\.(xz|bz2|zst|lz4|zip|7z|gz|\d+))+$", re.IGNORECASE)
_RECORD_KIND = re.compile(rb'"kind"\s*:\s*"(header|appear|change|message)"')


def recordings_in(path: Path, besides: Collection[Path] = ()) -> list[Path]:
    """Those at any depth below a folder, in the order of their names. A bag's folder, or a file, stands for itself.

    Left out are hidden files and folders, and `besides`.
    """
    if not path.is_dir():
        return [path]
    found = list(_below(path, {path.resolve(), *(one.resolve() for one in besides)}))
    if not found:
        raise InputError.at(path, "this folder holds no recording", f"their names end with {' '.join(ENDINGS)}")
    is_one_bag = all(one.parent == path and ending_of_name(one) in BAGS for one in found) and _only_run_in(path)
    return [path] if is_one_bag else found


def _below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    entries = [entry for entry in sorted(folder.iterdir()) if not entry.name.startswith(".")]
    bags = [entry for entry in entries if not entry.is_dir() and ending_of_name(entry) in BAGS]
    if _is_bag(folder, bags):
        yield folder
        entries, bags = [entry for entry in entries if entry.is_dir()], []  # such as a bag that was recorded in it
    run = _only_run_in(folder) if bags else None
    if run and run.is_unfinished:  # which its files alone do not show
        yield folder
        entries = [entry for entry in entries if entry not in bags]
    for entry in entries:
        if entry.resolve() in seen:  # also a link that leads in a circle
            continue
        seen.add(entry.resolve())
        if entry.is_dir():
            yield from _below(entry, seen)
        elif _is_recording(entry):
            yield entry


def _is_bag(folder: Path, bags: list[Path]) -> bool:
    """Whether it has a bag's metadata. The other files of such a folder are no part of the recording."""
    metadata = folder / "metadata.yaml"
    return metadata.is_file() and (bool(bags) or b"rosbag2_bagfile_information" in _head(metadata))


def _only_run_in(folder: Path) -> "Pieces | None":
    """If all its bag files are the pieces of one."""
    from situate.recordings.pieces import pieces_of

    with suppress(InputError):
        return pieces_of(folder)
    return None


def _is_recording(file: Path) -> bool:
    """In doubt it is one: its reader then says what is wrong with it, and the folder does not pass without it."""
    if file.suffix.lower() != ".json":
        return ending_of_name(Path(_PACKED_OR_ROTATED.sub("", file.name))) in ENDINGS
    try:
        return _begins_with_record(_head(file))
    except OSError:
        return True


def _begins_with_record(head: bytes) -> bool:
    """Scenes, results and much else end with `.json` too."""
    lines = without_mark(head.replace(b"\0", b"")).lstrip().splitlines()[:2]  # UTF-16 has a zero beside each letter
    try:
        first = msgspec.json.decode(b"".join(lines[:1]))
    except (ValueError, RecursionError):  # it has a NaN, or is damaged, or is the start of an indented document
        return any(_RECORD_KIND.search(line) and b"{" in line for line in lines)
    return isinstance(first, dict) and "kind" in first and ("t" in first or first["kind"] == "header")


def _head(file: Path) -> bytes:
    with file.open("rb") as content:
        return content.read(_LONGEST_FIRST_LINE)
