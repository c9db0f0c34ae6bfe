"""Chooses the reader of a recording by the file's ending. Each is imported only when a file needs it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from situate.base.diagnostic import InputError
from situate.model.shortcut import Shortcut
from situate.model.specification import Specification
from situate.recordings.recording import STANDARD_INPUT, Recording, is_stream
from situate.recordings.settings import RecordingSettings

_JSON_LINES = (".jsonl", ".ndjson", ".json")
_TABLES = (".csv", ".tsv")
BAGS = (".bag", ".db3", ".mcap")
ENDINGS = (*_JSON_LINES, *_TABLES, *BAGS)


def open_recording(
    path: Path,
    specification: Specification,
    settings: RecordingSettings,
    *,
    is_simulated: bool = False,
    shortcut: Shortcut | None = None,
) -> Recording:
    """`path` is a file, the folder of a ROS 2 bag, a pipe, or `-` for standard input.

    One piece of a split bag stands for the whole run. `is_simulated`: a simulator has just written it.
    """
    ending = _ending(path)
    if ending in _JSON_LINES:
        from situate.recordings.jsonl import JsonLines

        return JsonLines(path, specification, settings, is_simulated, shortcut)
    if ending in _TABLES:
        from situate.recordings.table import CsvRecording

        return CsvRecording(path, specification, settings)
    if ending in BAGS:
        from situate.recordings.ros import RosRecording
        from situate.recordings.saved_run import SavedRun, is_saved_run

        reader = SavedRun if is_saved_run(path) else RosRecording
        return reader(path, specification, settings)
    known = " ".join(ENDINGS)
    raise InputError.at(path, f"there is no reader for '{ending}' files", f"save or rename it as one of {known}")


def runs_among(paths: Iterable[Path]) -> list[Path]:
    """Each run once: the pieces of a split bag give way to the first of them. A path that leads nowhere is refused."""
    runs: dict[Path, None] = {}
    firsts: dict[Path, Path] = {}  # by piece
    for path in paths:
        is_loose_link = path.is_symlink() and not path.exists()  # as in a folder; its reader will tell
        if path not in firsts and not is_loose_link and _ending(path) in BAGS and path.is_file():
            from situate.recordings.pieces import pieces_of

            with suppress(InputError):  # its reader will tell, and the other runs can still be judged
                files = pieces_of(path).files
                firsts.update(dict.fromkeys(files, files[0]))
        runs[firsts.get(path, path)] = None
    return list(runs)


def files_of(path: Path) -> list[Path]:
    """Those that make up a recording."""
    if _ending(path) not in BAGS:
        return [path]
    from situate.recordings.pieces import files_of_bag, pieces_of

    return files_of_bag(pieces_of(path))


def _ending(path: Path) -> str:
    if path != STANDARD_INPUT and not path.exists():
        raise InputError.at(path, "there is no such file")
    if is_stream(path):
        return ".jsonl"
    if path.is_dir():
        return ".db3"
    return ending_of_name(path) or ".jsonl"


def ending_of_name(path: Path) -> str:
    """Without that of a compression around it."""
    name = path.name.lower()
    for wrapper in ".gz", ".zstd", ".active":
        name = name.removesuffix(wrapper)
    return Path(name).suffix
