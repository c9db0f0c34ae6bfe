"""Finds the project of each open text, and reads again what has changed, in the editor or on the disk.

Nothing here runs a project's code. Each part that is kept has the stamps of the files that it was made from, and is
made anew once a stamp differs. So nothing depends on an editor telling of changes on the disk.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import count, islice
from pathlib import Path, PurePath

from situate.base.diagnostic import Diagnostic, InputError
from situate.base.text import decode, read_bytes, read_text, with_unsaved
from situate.base.xml import SIZE_LIMIT as LARGEST_FILE
from situate.editor.documents import Document, path_of, real_path
from situate.editor.snapshot import ScenarioFile, Snapshot
from situate.language.parser import SIZE_LIMIT, Parsed
from situate.project.loader import Groundwork, read_groundwork, scenario_files_of
from situate.project.settings import DEFAULT_SCENARIOS, SETTINGS_FILE, read_settings

FOLDER_LIMIT = 5000
"""Of a workspace, in the search for projects that list files outside their own folders."""

_Stamps = dict[str, object]
_READINGS = count(1)


@dataclass(eq=False)
class OpenProject:
    folder: Path
    snapshot: Snapshot = field(default_factory=lambda: Snapshot({}))
    stamps: _Stamps = field(default_factory=dict)  # of all that the snapshot depends on
    groundwork: Groundwork | None = None
    groundwork_errors: tuple[Diagnostic, ...] = ()
    groundwork_stamps: _Stamps = field(default_factory=dict)
    reading: int = 0  # tells one groundwork from another


class Projects:
    def __init__(self, encoding: str = "utf-16", roots: Iterable[str] = ()) -> None:
        self.encoding = encoding
        self.roots = list(roots)  # the workspace's folders
        self.documents: dict[str, Document] = {}  # the open ones, by their real paths
        self.scenarios: set[str] = set()  # those of them that are in the scenario language
        self._projects: dict[Path, OpenProject] = {}
        self._loose: dict[str, Snapshot] = {}
        self._discovered: list[Path] | None = None

    def open(self, document: Document, language: str = "") -> None:
        path = real_path(document.uri)
        self.documents[path] = document
        if language in ("scn", "situate") or path.lower().endswith(".scn"):
            self.scenarios.add(path)
        self._discovered = None

    def close(self, uri: str) -> None:
        path = real_path(uri)
        self.documents.pop(path, None)
        self._loose.pop(path, None)
        self.scenarios.discard(path)

    def unsaved(self) -> dict[str, str]:
        """The open texts, saved or not."""
        return {path: document.plain for path, document in self.documents.items()}

    def reading(self) -> AbstractContextManager[set[str]]:
        return with_unsaved(self.unsaved())

    def document(self, file: str) -> Document:
        """Of any file. One that cannot be read is empty."""
        if opened := self.documents.get(file) or self.documents.get(os.path.realpath(file)):
            return opened
        try:
            text = decode(read_bytes(Path(file), LARGEST_FILE), errors="replace")
        except InputError:
            text = ""
        return Document(Path(os.path.abspath(file)).as_uri(), text, self.encoding)

    def scenario_file(self, uri: str) -> tuple[Snapshot, ScenarioFile] | None:
        """None for a text in another language."""
        path = real_path(uri)
        if project := self.project_of(uri):
            for name, file in project.snapshot.files.items():
                if os.path.realpath(name) == path:
                    return project.snapshot, file
        if path not in self.scenarios:
            return None
        document, loose = self.documents[path], self._loose.get(path)
        if loose is None or loose.files[path].document is not document:
            loose = self._loose[path] = Snapshot({path: _parsed(path, document)})
        return loose, loose.files[path]

    def project_of(self, uri: str) -> OpenProject | None:
        """Brought up to date. A scenario file belongs to the nearest project that lists it."""
        path = real_path(uri)
        if not os.path.isabs(path):
            return None
        # The file may be a link, from a project to a folder that several share.
        around = [*(folder.resolve() for folder in Path(path_of(uri)).parents), *Path(path).parents]
        above = [folder for folder in dict.fromkeys(around) if os.path.isfile(folder / SETTINGS_FILE)]
        if path in self.scenarios or path.endswith(".scn"):
            folder = next(self.listing(path, above), None) or next(self.listing(path, self.discovered()), None)
        else:
            readers = [one.folder for one in self._projects.values() if path in one.stamps]
            folder = next(iter([*above, *readers]), None)
        if folder is None:
            return None
        project = self._projects.setdefault(folder, OpenProject(folder))
        with self.reading():
            self._refresh(project)
        return project

    def listing(self, path: str, folders: Iterable[Path]) -> Iterator[Path]:
        """Those of these projects that have the scenario file."""
        for folder in folders:
            with self.reading():
                files, _ = self._scenario_files(folder)
            if path in map(os.path.realpath, files):
                yield folder

    def discovered(self, *, anew: bool = False) -> list[Path]:
        """The projects in the workspace's folders, and those that have been open."""
        if self._discovered is None or anew:
            self._discovered = []
            for root in self.roots:
                self._discovered += filter(None, islice(_projects_below(root), FOLDER_LIMIT))
        return list(dict.fromkeys([*self._projects, *self._discovered]))

    def _scenario_files(self, folder: Path) -> tuple[list[Path], tuple[Diagnostic, ...]]:
        """With those that have never been saved. While the settings are faulty, it goes by the last sound ones."""
        errors: tuple[Diagnostic, ...] = ()
        try:
            settings = read_settings(folder / SETTINGS_FILE)
            patterns, files = settings.model.scenarios, scenario_files_of(folder, settings)
        except InputError as error:
            known = self._projects.get(folder)
            patterns = known.groundwork.settings.model.scenarios if known and known.groundwork else DEFAULT_SCENARIOS
            files = [Path(name) for name in known.snapshot.files] if known else []
            files, errors = files or sorted(folder.glob("*.scn")), error.diagnostics
        for path in sorted(self.scenarios):
            is_new = os.path.isabs(path) and not os.path.exists(path) and Path(path) not in files
            if is_new and any(_matches(os.path.relpath(path, folder), pattern) for pattern in patterns):
                files.append(Path(path))
        return files, errors

    def _refresh(self, project: OpenProject) -> None:
        paths, errors = self._scenario_files(project.folder)
        names = [str(path) for path in paths]
        if project.stamps and names == list(project.snapshot.files) and self._is_current(project.stamps):
            return
        if not project.groundwork_stamps or not self._is_current(project.groundwork_stamps):
            self._read_groundwork(project)
        stamps = self._stamps([*map(os.path.realpath, names), *_surroundings(project.folder)])
        obstacles = [*errors, *project.groundwork_errors]
        files = {}
        for name in names:
            path, kept = os.path.realpath(name), project.snapshot.files.get(name)
            if kept and kept.document.text and project.stamps.get(path) == stamps[path]:
                files[name] = kept
                continue
            try:
                text = read_text(Path(name), SIZE_LIMIT)
            except InputError as error:
                obstacles += error.diagnostics
                files[name] = ScenarioFile(name, Document(self.document(name).uri, ""), Parsed())
                continue
            document = self.documents.get(path) or Document(Path(os.path.abspath(name)).as_uri(), text, self.encoding)
            files[name] = ScenarioFile.parse(name, document)
        project.snapshot = Snapshot(files, project.groundwork, tuple(dict.fromkeys(obstacles)))
        with self.reading() as read:
            project.snapshot.analysis  # noqa: B018  (it reads the site's map)
        project.stamps = self._stamps(read) | project.groundwork_stamps | stamps

    def _read_groundwork(self, project: OpenProject) -> None:
        settings_file = project.folder / SETTINGS_FILE
        before = self._stamps([os.path.realpath(settings_file), *project.groundwork_stamps])
        with self.reading() as read:
            try:
                project.groundwork = read_groundwork(project.folder, read_settings(settings_file))
                project.groundwork_errors, project.reading = (), next(_READINGS)
            except InputError as error:
                project.groundwork_errors = error.diagnostics
                read.update(_surroundings(project.folder))  # a file that is missing may turn up there
        # A file that was saved while it was being read keeps its old stamp, and so is read again.
        project.groundwork_stamps = {path: before.get(path, stamp) for path, stamp in self._stamps(read).items()}

    def _stamps(self, paths: Iterable[str]) -> _Stamps:
        return {path: self.documents.get(path) or _stamp_on_disk(path) for path in paths}

    def _is_current(self, stamps: _Stamps) -> bool:
        return self._stamps(stamps) == stamps


def _parsed(name: str, document: Document) -> ScenarioFile:
    try:
        with with_unsaved({os.path.realpath(name): document.plain}):
            read_bytes(Path(name), SIZE_LIMIT)
    except InputError as error:
        return ScenarioFile(name, document, Parsed(errors=list(error.diagnostics)))
    return ScenarioFile.parse(name, document)


def _stamp_on_disk(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def _surroundings(folder: Path) -> list[str]:
    """What else `check` looks at: the controllers' files, and the folders, whose stamps change as files come and go."""
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith((".", "__"))]
        return [str(folder), *(entry.path for entry in entries if entry.name.endswith(".py") or entry.is_dir())]
    except OSError:
        return [str(folder)]


def _matches(name: str, pattern: str) -> bool:
    """Whether `glob` would find a file of this name, if it were there."""
    pattern = os.path.normpath(pattern)
    if name.startswith("..") != pattern.startswith(".."):
        return False
    if "**" in pattern:
        return fnmatchcase(name, pattern.replace(f"**{os.sep}", "*"))
    return len(PurePath(name).parts) == len(PurePath(pattern).parts) and fnmatchcase(name, pattern)


def _projects_below(root: str) -> Iterator[Path | None]:
    """One item for each folder that is looked at."""
    for folder, below, files in os.walk(root):
        below[:] = sorted(name for name in below if not name.startswith(".") and name not in ("node_modules", "out"))
        yield Path(folder) if SETTINGS_FILE in files else None
