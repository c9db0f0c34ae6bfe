"""Opens a project folder: its settings, its ontology and its scenario files."""

import glob
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from situate.commands.settings import SETTINGS_FILE, Settings, read_settings
from situate.model.context import AbstractTest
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
    tests: tuple[AbstractTest, ...] = ()  # made by hand, as .xmi files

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
    files = _matching(folder, "scenarios", settings.model.scenarios)
    specification = load_specification(ontology.metamodel, files)
    instances, tests = _matching(folder, "tests", settings.model.tests), list[AbstractTest]()
    for file in instances:
        from situate.ontology.xmi import read_xmi

        tests.append(read_xmi(ontology.metamodel, file))
    hashes = sorted(hashlib.sha256(file.read_bytes()).digest() for file in (*ontology.files, *files, *instances))
    digest = hashlib.sha256(b"".join(hashes)).hexdigest()
    return Project(folder, settings, specification, digest, (*ontology.warnings, *specification.warnings), tuple(tests))


def _matching(folder: Path, key: str, patterns: list[str]) -> list[Path]:
    """A pattern that matches nothing would quietly leave requirements or tests out, so it is an error."""
    files: dict[Path, Path] = {}
    for pattern in patterns:
        found = [folder / name for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True))]
        if not found and patterns != ["*.scn"]:
            raise InputError.at(folder / SETTINGS_FILE, f"model.{key}: no file matches '{pattern}'")
        files.update({path.resolve(): path for path in found})
    return list(files.values())
