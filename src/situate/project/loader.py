"""Opens a project folder: its settings, its ontology and its scenario files."""

import glob
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from situate.base.diagnostic import Diagnostic, InputError, warning
from situate.model.context import AbstractTest
from situate.model.metamodel import Metamodel
from situate.model.specification import Specification
from situate.project.settings import DEFAULT_SCENARIOS, SETTINGS_FILE, Settings, missing_file, read_settings
from situate.store.folder import read_json
from situate.store.kept import KEPT_FOLDER, Kept

if TYPE_CHECKING:
    from situate.ontology.loader import Ontology
    from situate.protocol.system import System

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Project:
    """A project, read and type-checked. Of its fields, `folder` and `warnings` are public."""

    folder: Path
    settings: Settings
    specification: Specification
    digest: str  # of the model's files, and of the settings that shape the model or a recording
    written: str  # a digest of the bytes of those files and of situate.toml, which no later situate reads differently
    warnings: tuple[Diagnostic, ...]
    tests: tuple[AbstractTest, ...] = ()  # made by hand, as .xmi files
    system: "System | None" = None  # the net of the [protocol] table
    kept: Mapping[str, tuple[Kept, Path]] = field(default_factory=dict)  # by id, each with its file

    @property
    def settings_file(self) -> Path:
        return self.folder / SETTINGS_FILE


def open_project(project: PathLike | Project) -> Project:
    """Reads and type-checks the project in a folder, or raises InputError. An open project is returned as it is."""
    if isinstance(project, Project):
        return project
    from situate.language.analysis import load_specification

    folder = Path(project).parent if Path(project).name == SETTINGS_FILE else Path(project)
    settings = read_settings(folder / SETTINGS_FILE)
    metamodel, sources, warnings, system = Metamodel(), list[Path](), tuple[Diagnostic, ...](), None
    if settings.model.ontology:
        ontology = ontology_of(folder, settings)
        metamodel, sources, warnings = ontology.metamodel, list(ontology.files), tuple(ontology.warnings)
    if settings.protocol:
        from situate.protocol.reader import read_net
        from situate.protocol.system import System

        system = System(read_net(folder / settings.protocol.net, settings.protocol.parameters))
        metamodel, sources = system.extend(metamodel), [*sources, *system.marked.files]
    files = _matching(folder, "scenarios", settings.model.scenarios)
    specification = load_specification(metamodel, files)
    instances, tests = _matching(folder, "tests", settings.model.tests), list[AbstractTest]()
    for file in instances:
        from situate.ontology.xmi_input import read_xmi

        tests.append(read_xmi(specification, file))
    kept = _kept(folder)
    instances += (file for _, file in kept.values())
    hashes = sorted(hashlib.sha256(file.read_bytes()).digest() for file in (*sources, *files, *instances))
    written = hashlib.sha256(b"".join((*hashes, (folder / SETTINGS_FILE).read_bytes()))).hexdigest()
    shaping = settings.ontology, settings.recording.for_digest(), settings.protocol
    hashes.append(msgspec.json.encode(shaping, order="sorted"))
    digest = hashlib.sha256(b"".join(hashes)).hexdigest()
    warnings = (*warnings, *specification.warnings, *_overlooked(folder, settings))
    return Project(folder, settings, specification, digest, written, warnings, tuple(tests), system, kept)


def _kept(folder: Path) -> dict[str, tuple[Kept, Path]]:
    found: dict[str, tuple[Kept, Path]] = {}
    for file in sorted((folder / KEPT_FOLDER).glob("[!.]*.json")):
        kept = read_json(file, Kept)
        if not re.fullmatch(r"[\w-]{1,100}", id := kept.test.id):
            raise InputError.at(file, f"{id!r} cannot be the id of a test", "use letters, digits, - and _")
        if found.setdefault(id, (kept, file))[1] != file:
            raise InputError.at(file, f"{found[id][1].name} has the test '{id}' too", "delete one of the two")
    return found


def ontology_of(folder: Path, settings: Settings) -> "Ontology":
    """The part of its ontology that a project picks."""
    from situate.ontology.loader import load_ontology

    if not os.path.isfile(path := folder / settings.model.ontology):
        raise missing_file(folder / SETTINGS_FILE, "ontology", settings.model.ontology)
    return load_ontology(path, settings.ontology, folder)


def _matching(folder: Path, key: str, patterns: list[str]) -> list[Path]:
    """A pattern that matches nothing would quietly leave requirements or tests out, so it is an error."""
    files: dict[Path, Path] = {}
    for pattern in patterns:
        names = [pattern] if os.path.isfile(folder / pattern) else glob.glob(pattern, root_dir=folder, recursive=True)
        found = [folder / name for name in sorted(names) if not (folder / name).is_dir()]
        if not found and patterns != DEFAULT_SCENARIOS:
            raise missing_file(folder / SETTINGS_FILE, key, pattern)
        files.update({path.resolve(): path for path in found})
    return list(files.values())


def _overlooked(folder: Path, settings: Settings) -> Iterator[Diagnostic]:
    """Requirements that the default pattern passes over: in a subfolder that is no project, or in `*.SCN`."""
    if settings.model.scenarios == DEFAULT_SCENARIOS:
        for file in sorted({*folder.glob("*.[sS][cC][nN]"), *folder.glob("[!.]*/*.scn")} - {*folder.glob("*.scn")}):
            if file.parent == folder or not (file.parent / SETTINGS_FILE).exists():
                yield warning(file, "this file is not read", f"list it under [model] scenarios in {SETTINGS_FILE}")
