"""Opens a project folder: its settings, its ontology and its scenario files."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from situate.commands.settings import SETTINGS_FILE, Settings, read_settings
from situate.model.diagnostic import Diagnostic, InputError
from situate.model.specification import Specification

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Project:
    folder: Path
    settings: Settings
    specification: Specification
    digest: str  # of the ontology's and the scenario files
    warnings: tuple[Diagnostic, ...]

    @property
    def settings_file(self) -> Path:
        return self.folder / SETTINGS_FILE


def open_project(project: PathLike | Project) -> Project:
    """Reads and type-checks the project in a folder, or raises InputError. An open project is returned as it is."""
    if isinstance(project, Project):
        return project
    from situate.language.loader import load_specification
    from situate.ontology.loader import load_ontology

    folder = Path(project).parent if Path(project).name == SETTINGS_FILE else Path(project)
    settings = read_settings(folder / SETTINGS_FILE)
    ontology = load_ontology(folder / settings.model.ontology, settings.ontology, folder)
    files = _scenario_files(folder, settings.model.scenarios)
    specification = load_specification(ontology.metamodel, files)
    hashes = sorted(hashlib.sha256(file.read_bytes()).digest() for file in (*ontology.files, *files))
    digest = hashlib.sha256(b"".join(hashes)).hexdigest()
    return Project(folder, settings, specification, digest, (*ontology.warnings, *specification.warnings))


def _scenario_files(folder: Path, patterns: list[str] | None) -> list[Path]:
    files: dict[Path, Path] = {}
    for pattern in ["*.scn"] if patterns is None else patterns:
        anchor = Path(pattern).anchor
        matches = (folder / anchor).glob(pattern.removeprefix(anchor)) if pattern.removeprefix(anchor) else ()
        found = sorted(path for path in matches if path.is_file() and not path.name.startswith("."))
        if not found and patterns is not None:
            raise InputError.at(folder / SETTINGS_FILE, f"model.scenarios: no file matches '{pattern}'")
        files.update({path.resolve(): path for path in found})
    return list(files.values())
