"""Lists the files near an ontology, among which its imports may be."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from situate.base.observations import probe
from situate.store import layout

SUFFIXES = {".owl", ".rdf", ".rdfs", ".ttl", ".nt", ".n3", ".owx", ".ofn", ".omn", ".xml", ""}
FOLDER_LIMIT = 2000  # searched for nearby files
HEAD = 65_536  # bytes at the start of a file in which its IRI is looked for


@probe
def files_near(home: Path, project: Path) -> list[Path]:
    """Those below the ontology's folder and the project's, and those in the folder above, nearest first."""
    above = home.resolve().parent
    folders = [*islice(_walk(home), FOLDER_LIMIT), *islice(_walk(project), FOLDER_LIMIT)]
    folders += islice(_walk(above), 1)
    found = chain.from_iterable(folders)
    return list(dict.fromkeys(path for path in found if path.suffix.lower() in SUFFIXES and path.is_file()))


@probe
def mentions(path: Path, iri: str) -> bool:
    with path.open("rb") as file:
        return iri.encode() in file.read(HEAD)


def _walk(top: Path) -> Iterator[list[Path]]:
    """The files of each folder, breadth first, without hidden folders, virtual environments and situate's output."""
    folders = [top]
    for folder in folders:  # grows as it is read
        _, below, files = next(os.walk(folder), ("", list[str](), list[str]()))
        if layout.LEDGER in files:
            below = [name for name in below if name not in (layout.TESTS, layout.RUNS)]
        if "pyvenv.cfg" not in files:
            folders += [folder / name for name in sorted(below) if name[0] != "." and not (folder / name).is_symlink()]
            yield [folder / name for name in sorted(files) if name[0] != "."]
