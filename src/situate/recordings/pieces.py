"""Finds the files that make one run: a bag's folder, or the pieces into which a recorder split it."""

import gzip
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from situate.base.diagnostic import InputError
from situate.base.extras import install_hint
from situate.base.text import read_text
from situate.recordings.mcap_file import read_mcap
from situate.recordings.recording import digest_of
from situate.recordings.ros1_file import read_ros1
from situate.recordings.sqlite_file import read_sqlite
from situate.recordings.storage import BrokenOff, Stored, Wanted, zstd

METADATA = "metadata.yaml"
_METADATA_LIMIT = 50_000_000  # bytes
_READERS = {".mcap": read_mcap, ".db3": read_sqlite, ".bag": read_ros1}
_ENDING = re.compile(r"(?i)(\.mcap|\.db3|\.bag)(\.active|\.zstd|\.gz)?$")
_DATE = re.compile(r"\d{4}([-_]\d\d){5}")  # recorders put the time at which a piece begins into its name
_NUMBERED = (re.compile(r"(?P<run>.*)_(?P<number>\d{1,6})"), re.compile(r"(?P<number>\d{1,6})_(?P<run>.*_DATE)"))
_SEAM = 5 * 10**9  # nanoseconds that may pass between two pieces


class Pieces(NamedTuple):
    files: list[Path]  # in order
    listed: dict[str, int]  # by topic, the messages that the bag's metadata promises
    is_unfinished: bool = False  # its recorder did not get to close it
    metadata: Path | None = None  # the file that lists them


class _Span(NamedTuple):
    start: int
    end: int
    messages: int


def is_bag_file(path: Path) -> bool:
    return bool(_ENDING.search(path.name))


def require_extra(path: Path) -> None:
    try:
        import rosbags  # noqa: F401
    except ImportError as error:
        hint = install_hint("ros")
        raise InputError.at(path, "ROS recordings need the extra 'ros', which is not installed", hint) from error


def pieces_of(path: Path) -> Pieces:
    """`path` is a bag's folder, or any one of its files."""
    require_extra(path)
    folder = path if path.is_dir() else path.parent
    if (folder / METADATA).is_file() and (path.is_dir() or path.name in read_text(folder / METADATA, _METADATA_LIMIT)):
        pieces = _listed(folder / METADATA)
        if path.is_dir() or path in pieces.files:
            for file in pieces.files:
                if not file.is_file():
                    raise InputError.at(file, "this piece of the bag is missing", "copy all files of its folder")
            return pieces
    if not path.is_dir():
        return Pieces(_neighbours(path), {})
    files = sorted(filter(is_bag_file, path.iterdir()))
    run = _neighbours(files[0]) if files else []
    if not run or len(run) < len(files):
        raise InputError.at(path, f"this folder is no ROS 2 bag: it has no {METADATA}", "name the files in it")
    # The metadata is written last. The other formats show by themselves whether they were closed.
    return Pieces(run, {}, is_unfinished=".db3" in run[-1].name.lower())


def files_of_bag(pieces: Pieces) -> list[Path]:
    """All that is read of it: its pieces, SQLite's journals and its metadata. Not what else lies in its folder."""
    journals = (file.with_name(f"{file.name}-wal") for file in pieces.files)
    return sorted([*pieces.files, *filter(Path.is_file, journals), *filter(None, [pieces.metadata])])


def digest_of_bag(path: Path, pieces: Pieces) -> str:
    return digest_of(*(files_of_bag(pieces) if path.is_dir() else pieces.files))


def read_piece(file: Path, wanted: Wanted) -> Iterator[Stored]:
    """Raises BrokenOff after the last message of a file that ends early."""
    ending = _ENDING.search(file.name)
    if ending is None:
        raise InputError.at(file, "there is no reader for this piece of the bag", "convert it with 'ros2 bag convert'")
    with errors_at(file), _unpacked(file) as (plain, is_cut):
        yield from _READERS[ending[1].lower()](plain, wanted)
    if is_cut:
        raise BrokenOff


@contextmanager
def errors_at(file: Path) -> Iterator[None]:
    """Turns whatever goes wrong within into an error that names the file."""
    try:
        yield
    except (InputError, BrokenOff):
        raise
    except Exception as error:  # damage surfaces as the errors of sqlite, zstd, lz4, struct and yaml
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
        raise InputError.at(file, f"cannot read the bag: {reason}") from error


@contextmanager
def _unpacked(file: Path) -> Iterator[tuple[Path, bool]]:
    """The file without the compression around it, and whether that broke off."""
    opener = {".zstd": zstd().open, ".gz": gzip.open}.get(file.suffix.lower())
    if opener is None:
        yield file, False
        return
    with TemporaryDirectory() as folder:
        plain, is_cut = Path(folder, "piece"), True
        with opener(file, "rb") as packed, plain.open("wb") as target, suppress(EOFError):
            shutil.copyfileobj(packed, target, 4096)
            is_cut = False
        yield plain, is_cut


def _listed(metadata: Path) -> Pieces:
    from ruamel.yaml import YAML

    with errors_at(metadata):
        about = YAML(typ="safe").load(read_text(metadata, _METADATA_LIMIT))["rosbag2_bagfile_information"]
        files = [metadata.parent / Path(name).name for name in about["relative_file_paths"]]
        topics = about.get("topics_with_message_count") or ()
        listed = {topic["topic_metadata"]["name"]: int(topic["message_count"]) for topic in topics}
        return Pieces(files, listed, metadata=metadata)


def _numbered(file: Path) -> tuple[str, int] | None:
    """The name of its run, and its number in that."""
    stem = _DATE.sub("DATE", _ENDING.sub("", file.name))
    ending = _ENDING.search(file.name)
    for pattern in _NUMBERED:
        found = pattern.fullmatch(stem)
        if ending and found:
            return found["run"] + ending[1], int(found["number"])
    return None


def _neighbours(file: Path) -> list[Path]:
    """People number their runs as recorders number pieces. So only files that also adjoin in time are one run."""
    own = _numbered(file)
    if own is None:
        return [file]
    run_name, own_number = own
    siblings: dict[int, list[Path]] = {}  # by number
    for other in sorted(file.parent.iterdir()):
        numbered = _numbered(other) if other.is_file() else None
        if numbered and numbered[0] == run_name:
            siblings.setdefault(numbered[1], []).append(other)
    # The run grows from this file, first backwards and then forwards.
    run = [(own_number, file)]
    for number in sorted((number for number in siblings if number < own_number), reverse=True):
        first_number, first = run[0]
        earlier = [other for other in siblings[number] if _adjoin(other, first, first_number - number)]
        if not earlier:
            break
        run.insert(0, (number, earlier[0]))
    for number in sorted(number for number in siblings if number > own_number):
        last_number, last = run[-1]
        later = [other for other in siblings[number] if _adjoin(last, other, number - last_number)]
        if not later:
            break
        run.append((number, later[0]))
    for (number, before), (following, after) in pairwise(run):
        if following > number + 1:
            message = f"a piece of this split bag is missing between {before.name} and {after.name}"
            raise InputError.at(before, message, "copy it here; if they are separate runs, rename one")
    return [piece for _, piece in run]


def _adjoin(earlier: Path, later: Path, steps: int) -> bool:
    """Whether `later` begins where `earlier` ends, or where the pieces between them would."""
    first, second = _span(earlier), _span(later)
    if first is None or second is None:
        return first is not None and steps == 1  # the recorder stopped just after it had begun a piece
    length = first.end - first.start
    seam = max(_SEAM, 2 * length // first.messages)
    # Pieces that are split by size differ in length, so a lost one may be far shorter than its neighbours.
    lost = (steps - 1) * max(length, second.end - second.start)
    gap = second.start - first.end
    # Threads hand their messages to the recorder a little out of order.
    overlap = min(10**9, length // 10)
    return second.start > first.start and -overlap <= gap <= lost * 3 // 2 + seam


def _span(file: Path) -> _Span | None:
    with errors_at(file):
        status = file.stat()
    return _span_of_version(file.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4096)
def _span_of_version(file: Path, modified: int, size: int) -> _Span | None:
    """`modified` and `size` only keep the cache from answering for a file that has changed."""
    start, end, count = 0, 0, 0
    with suppress(BrokenOff):
        for _, logged, _ in read_piece(file, lambda topic: False):
            if logged is not None:
                start = min(start, logged) if count else logged
                end = max(end, logged)
                count += 1
    return _Span(start, end, count) if count else None
