"""Seeds faults for `assess`: the variants that the user has written, and mutants of a Python controller's source."""

import glob
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from situate.campaign.sources import source_files
from situate.campaign.trial import WorkerSetup
from situate.search.assessing.assessment import Fault
from situate.search.assessing.mutants import draw_mutants, module_file, own_modules
from situate.store.documents import digest
from situate.store.folder import SearchFolder

_ENTRY = "situate_entry.py"


class Mutator:
    """Makes copies of the controller's files in the search's folder. A copy still starts in the project's folder."""

    def __init__(self, setup: WorkerSetup, folder: SearchFolder) -> None:
        self._setup, self._config, self._folder = setup, setup.config, folder
        self._source, _, self._class = (setup.config.sut.python or "").rpartition(":")
        self._root = self._config.folder  # from which the controller imports
        if self._source.endswith(".py"):
            path = Path(os.path.normpath(self._root / self._source))
            self._root = path.parent
            entry = path if path.is_file() else None
        else:
            entry = module_file(self._root, self._source) if self._source else None
        self.modules = own_modules(entry, self._root) if entry else []
        """The controller's own. An installed one has none."""

    def original(self) -> WorkerSetup:
        """An unchanged copy. It is the reference, so that being a copy is not taken for a fault."""
        return self._copy("original", {})

    def mutants(self, seed: int) -> Iterator[tuple[Fault, WorkerSetup]]:
        for mutant in draw_mutants(self.modules, self._root, self._class, self._config.sut.parameters, seed):
            variant = f"mutants/{digest(mutant.name.encode())[:10]}"
            fault = Fault(name=mutant.name, kind="mutant", folder=variant)
            yield fault, self._copy(variant, {mutant.file: mutant.source.encode()})

    def _copy(self, variant: str, changed: Mapping[Path, bytes]) -> WorkerSetup:
        config, sources = self._config, {}
        for file in sorted({*source_files(config), *self.modules}):
            if file.is_relative_to(self._root):
                sources[file.relative_to(self._root).as_posix()] = changed.get(file) or file.read_bytes()
        entry = Path(self._source).name
        if not self._source.endswith(".py"):  # a file that imports the module by its name keeps its package intact
            entry = _ENTRY
            sources[entry] = f"from {self._source} import {self._class}\n".encode()
        copy = os.path.relpath(self._folder.write_variant_source(variant, sources).resolve(), config.folder)
        files = None if config.sut.files is None else [*config.sut.files, f"{glob.escape(copy)}/"]
        sut = replace(config.sut, python=f"{copy}/{entry}:{self._class}", files=files)
        return replace(self._setup, config=replace(config, sut=sut))
