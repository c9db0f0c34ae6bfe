"""Opens a project folder: its settings, its ontology or net, its scenario files and its own tests."""

import glob
import hashlib
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import msgspec

from situate.base.diagnostic import Diagnostic, InputError, suggest, warning
from situate.base.references import referenced, referenced_pattern
from situate.base.text import read_again, read_text
from situate.model.context import AbstractTest
from situate.model.metamodel import Metamodel
from situate.model.specification import PRESENCE, Specification
from situate.ontology.settings import OntologySettings
from situate.project.cache import NO_CACHE, READERS_CODE, ModelCache, cache_for
from situate.project.clutter import clutter_problems
from situate.project.settings import (
    DEFAULT_SCENARIOS,
    SETTINGS_FILE,
    Settings,
    missing_file,
    read_settings,
    setting_error,
)
from situate.protocol.settings import ProtocolSettings
from situate.store.kept import Kept, read_kept
from situate.store.layout import WRITTEN_TESTS, search_folder

if TYPE_CHECKING:
    from situate.ontology.loader import Ontology
    from situate.protocol.system import System

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Project:
    """A project, read and type-checked. Of its fields, `folder` and `warnings` are public."""

    folder: Path
    settings: Settings
    specification: Specification
    files: tuple[Path, ...]  # of the model, with the tests that were drawn or kept
    scenario_files: tuple[Path, ...] = ()  # the .scn files among them
    digest: str  # of those files, and of the settings that shape the model or a recording
    written: str  # a digest of the bytes of those files and of situate.toml, which no later situate reads differently
    warnings: tuple[Diagnostic, ...]
    tests: tuple[AbstractTest, ...] = ()  # made by hand, as .xmi files
    system: "System | None" = None  # the net of the [protocol] table
    kept: Mapping[str, tuple[Kept, Path]] = field(default_factory=dict)  # by id, each with its file

    @property
    def settings_file(self) -> Path:
        return self.folder / SETTINGS_FILE

    def require_known(self, kind: str, names: Iterable[str], known: Collection[str]) -> None:
        """Raises InputError for a name in a command's options that the project does not have."""
        for name in names:
            if name not in known:
                raise InputError.at(self.folder, f"there is no {kind} '{name}'", suggest(name, known))


@dataclass(frozen=True, kw_only=True)
class Groundwork:
    """What a project's scenario files are checked against: its settings, and its ontology or net."""

    folder: Path
    settings: Settings
    metamodel: Metamodel
    files: tuple[Path, ...]
    warnings: tuple[Diagnostic, ...]
    system: "System | None"
    ontology: "Ontology | None" = None  # with its documents, for an editor


_Vocabulary = tuple[Metamodel, tuple[Path, ...], tuple[Diagnostic, ...]]
"""All that a project needs of its ontology: the metamodel, the files and the warnings."""
_NO_ONTOLOGY: _Vocabulary = Metamodel(), (), ()


def open_project(project: PathLike | Project) -> Project:
    """Reads and type-checks the project in a folder, or raises InputError. An open project is returned as it is."""
    if isinstance(project, Project):
        return project
    folder = Path(project).parent if Path(project).name == SETTINGS_FILE else Path(project)
    settings = read_settings(folder / SETTINGS_FILE)
    cache = cache_for(folder, READERS_CODE)
    groundwork = _groundwork(folder, settings, _vocabulary(folder, settings, cache))
    return project_on(groundwork, scenario_files_of(folder, settings), cache)


def read_groundwork(folder: Path, settings: Settings) -> Groundwork:
    ontology = ontology_of(folder, settings) if settings.model.ontology else None
    vocabulary = _vocabulary_of(ontology) if ontology else _NO_ONTOLOGY
    return replace(_groundwork(folder, settings, vocabulary), ontology=ontology)


def _groundwork(folder: Path, settings: Settings, vocabulary: _Vocabulary) -> Groundwork:
    metamodel, files, warnings = vocabulary
    system = system_of(folder, settings.protocol)
    if system:
        metamodel = system.extend(metamodel)
        files += tuple(system.marked.files)
    return Groundwork(
        folder=folder, settings=settings, metamodel=metamodel, files=files, warnings=warnings, system=system
    )


def scenario_files_of(folder: Path, settings: Settings) -> list[Path]:
    return _matching(folder, "scenarios", settings.model.scenarios)


def project_on(groundwork: Groundwork, scenario_files: Sequence[Path], cache: ModelCache = NO_CACHE) -> Project:
    """The rest of `open_project`, for an editor, which keeps the groundwork while the scenario files change."""
    folder, settings, system = groundwork.folder, groundwork.settings, groundwork.system
    files = list(groundwork.files)
    specification = cache.call(_read_specification, groundwork.metamodel, scenario_files)
    specification = replace(specification, simulated=_simulated(settings), has_traffic=_has_traffic(settings))
    if settings.simulation.world:
        specification = replace(specification, has_world_hook=True)
    if specification.site and specification.site.map:
        files += map(Path, specification.site.map.files)
    if specification.site and specification.site.roads:
        files.append(Path(specification.site.roads.file))
        specification = _on_its_roads(specification, folder, settings)
    _check_clutter(specification, settings, folder / SETTINGS_FILE)
    test_files = _matching(folder, "tests", settings.model.tests)
    tests = _drawn_tests(specification, test_files)
    kept = read_kept(folder)
    files += (*scenario_files, *test_files, *(file for _, file in kept.values()))

    # Stored results are tied to these two digests, so the way in which they are made must not change.
    hashes = b"".join(sorted(hashlib.sha256(read_again(file)).digest() for file in files))
    shaping: list[object] = [settings.ontology, settings.recording.for_digest(), settings.protocol]
    if specification.has_world_hook:  # proofs that were made without one must lapse
        shaping.append("world hook")
    if specification.site and specification.site.junction_roles:  # the network's constraints follow from these
        shaping += (specification.site.junction_roles, specification.site.user_roles)
    return Project(
        folder=folder,
        settings=settings,
        specification=specification,
        files=tuple(files),
        scenario_files=tuple(scenario_files),
        digest=hashlib.sha256(hashes + msgspec.json.encode(shaping, order="sorted")).hexdigest(),
        written=hashlib.sha256(hashes + read_again(folder / SETTINGS_FILE)).hexdigest(),
        warnings=(*groundwork.warnings, *specification.warnings, *_overlooked(folder, settings)),
        tests=tests,
        system=system,
        kept=kept,
    )


def specifications_with(project: Project, texts: Iterable[str]) -> Iterator[Specification | None]:
    """For each text, the model as it would be if that were a further .scn file, or None if it has an error."""
    from situate.language.analysis import analyse_parsed
    from situate.language.parser import SIZE_LIMIT, parse_declarations

    metamodel, _, _ = _vocabulary(project.folder, project.settings, cache_for(project.folder, READERS_CODE))
    parsed = [parse_declarations(read_text(file, SIZE_LIMIT), str(file)) for file in project.scenario_files]
    for text in texts:
        specification = analyse_parsed(metamodel, [*parsed, parse_declarations(text, WRITTEN_TESTS)]).specification
        if specification and specification.site and specification.site.roads:
            specification = _on_its_roads(specification, project.folder, project.settings)
        yield specification and replace(specification, has_world_hook=project.specification.has_world_hook)


def ontology_of(folder: Path, settings: Settings) -> "Ontology":
    """The part of its ontology that a project picks."""
    from situate.ontology.loader import load_ontology

    return load_ontology(_ontology_file(folder, settings), settings.ontology, folder)


def _ontology_file(folder: Path, settings: Settings) -> Path:
    path = referenced(folder, settings.model.ontology)
    if not os.path.isfile(path):
        raise missing_file(folder / SETTINGS_FILE, "ontology", settings.model.ontology)
    return path


def _vocabulary(folder: Path, settings: Settings, cache: ModelCache) -> _Vocabulary:
    if not settings.model.ontology:
        return _NO_ONTOLOGY
    table = msgspec.to_builtins(settings.ontology)
    return cache.call(_read_vocabulary, _ontology_file(folder, settings), table, folder)


def _read_vocabulary(path: Path, table: dict[str, object], folder: Path) -> _Vocabulary:
    """`table` is `[ontology]`, as plain data. This and the next load their readers only if the cache has no answer."""
    from situate.ontology.loader import load_ontology

    return _vocabulary_of(load_ontology(path, msgspec.convert(table, OntologySettings), folder))


def _read_specification(metamodel: Metamodel, files: Sequence[Path]) -> Specification:
    from situate.language.analysis import load_specification

    return load_specification(metamodel, files)


def _vocabulary_of(ontology: "Ontology") -> _Vocabulary:
    return ontology.metamodel, ontology.files, ontology.warnings


def _on_its_roads(specification: Specification, folder: Path, settings: Settings) -> Specification:
    from situate.project.roads import with_road_roles

    return with_road_roles(specification, settings, folder / SETTINGS_FILE)


def _check_clutter(specification: Specification, settings: Settings, path: Path) -> None:
    if settings.generate.clutter:
        for key, message, hint in clutter_problems(specification, settings.generate.clutter):
            raise setting_error(path, ["generate", "clutter", key], message, hint)


def system_of(folder: Path, protocol: ProtocolSettings | None) -> "System | None":
    """The net of a project's [protocol] table."""
    if not protocol:
        return None
    from situate.protocol.reader import read_net
    from situate.protocol.system import System

    return System(read_net(referenced(folder, protocol.net), protocol.parameters))


def _drawn_tests(specification: Specification, files: list[Path]) -> tuple[AbstractTest, ...]:
    if not files:
        return ()
    from situate.ontology.xmi_input import read_xmi

    return tuple(read_xmi(specification, file) for file in files)


def _simulated(settings: Settings) -> tuple[str, ...] | None:
    """What the simulator sets by itself, besides poses. Of another's simulator that is not known."""
    simulation = settings.simulation
    if simulation.command or simulation.simulator not in ("mujoco", "sumo", "highway"):
        return None
    if simulation.simulator == "mujoco":
        return ()
    target = settings.target.get(simulation.target_name)
    entries = target.catalogue.values() if target else ()
    flags = {str(entry["crashed"]) for entry in entries if isinstance(entry, dict) and "crashed" in entry}
    return PRESENCE, *sorted(flags)


def _has_traffic(settings: Settings) -> bool:
    """A project for another simulator says so by naming the strategy."""
    return settings.simulation.simulator in ("sumo", "highway") or "encounters" in (settings.generate.strategies or ())


def _matching(folder: Path, key: str, patterns: list[str]) -> list[Path]:
    """A pattern that matches nothing would quietly leave requirements or tests out, so it is an error."""
    files: dict[Path, Path] = {}  # by their real paths, so that each is read once
    for written in patterns:
        pattern = referenced_pattern(folder, written)
        names = [pattern] if os.path.isfile(folder / pattern) else glob.glob(pattern, root_dir=folder, recursive=True)
        found = [referenced(folder, name) for name in sorted(names) if not (folder / name).is_dir()]
        if names != [pattern]:  # `**` may reach into an output folder, and must not take up the shrunk tests
            found = [
                path for path in found if path.parts[-3:] != PurePath(search_folder("shrink"), WRITTEN_TESTS).parts
            ]
        if not found and patterns != DEFAULT_SCENARIOS:
            raise missing_file(folder / SETTINGS_FILE, key, pattern)
        files.update({path.resolve(): path for path in found})
    return list(files.values())


def _overlooked(folder: Path, settings: Settings) -> Iterator[Diagnostic]:
    """Requirements that the default pattern passes over: in a subfolder that is no project, or in `*.SCN`."""
    if settings.model.scenarios != DEFAULT_SCENARIOS:
        return
    nearby = {*folder.glob("*.[sS][cC][nN]"), *folder.glob("[!.]*/*.scn")}
    for file in sorted(nearby.difference(folder.glob("*.scn"))):
        if file.parent == folder or not (file.parent / SETTINGS_FILE).exists():
            yield warning(file, "this file is not read", f"list it under [model] scenarios in {SETTINGS_FILE}")
