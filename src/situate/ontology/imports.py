"""Finds the files of an ontology's imports on this machine. Nothing is ever downloaded.

What the user says comes before what is guessed: first `[ontology.imports]`, then a document that is loaded already,
then a catalog or the IRI's own path, and last a file nearby that declares the IRI or has its name.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit
from urllib.request import url2pathname

from situate.base.diagnostic import Diagnostic, InputError, warning
from situate.base.observations import environment_variable, is_file, real_path
from situate.base.references import referenced
from situate.base.xml import read_xml
from situate.ontology.nearby import files_near, mentions
from situate.ontology.syntax import OntologyDocument, read_document
from situate.ontology.terms import PREFIXES, expanded, local_name


def _key(iri: str) -> str:
    """Authors write one IRI with and without its closing mark, and with either scheme."""
    return expanded(iri).strip().rstrip("#/").replace("https://", "http://", 1)


_BUILT_IN = {_key(namespace) for namespace in PREFIXES.values()}


@dataclass
class Closure:
    """An ontology with all that it imports. The first document is the ontology itself."""

    documents: list[OntologyDocument] = field(default_factory=list)
    imports: dict[str, Path] = field(default_factory=dict)
    warnings: list[Diagnostic] = field(default_factory=list)


def read_closure(path: Path, mapping: Mapping[str, str], folder: Path | None) -> Closure:
    """`mapping` holds paths relative to the project's `folder`."""
    finder = _Finder(path, mapping, folder)
    closure = finder.closure
    missing = []
    closure.documents.append(finder.read(path))
    for document in closure.documents:  # grows as it is read
        for iri in document.imports:
            if _key(iri) in _BUILT_IN or finder.mapping.get(_key(iri)) == "":
                continue
            if found := finder.find(iri, document):
                closure.imports[iri] = found.path
                if not any(found is known for known in closure.documents):
                    closure.documents.append(found)
            else:
                missing.append((iri, document))
    # A file that was loaded later, for another import, may have turned out to be the one.
    absent = {iri: document for iri, document in missing if not finder.loaded(iri)}
    if absent:
        raise InputError(*(_missing(iri, document) for iri, document in absent.items()))
    return closure


def _missing(iri: str, importer: OntologyDocument) -> Diagnostic:
    hint = (
        f"nothing is downloaded: put its file beside {importer.path.name}, list it in catalog-v001.xml, or map it"
        f' in situate.toml, under [ontology.imports]: "{iri}" = "its/file.owl", or "" to do without it'
    )
    return Diagnostic(f"cannot find the import <{iri}>", importer.mention(iri), hint)


class _CatalogEntry(NamedTuple):
    name: str
    target: str
    is_prefix: bool  # it rewrites the start of an IRI


class _Finder:
    def __init__(self, entry: Path, mapping: Mapping[str, str], folder: Path | None) -> None:
        self.mapping = {_key(iri): target for iri, target in mapping.items()}
        self.closure = Closure()
        self._home = entry.parent
        self._folder = folder or entry.parent
        self._read: dict[Path, OntologyDocument] = {}
        self._catalogs: dict[Path, list[_CatalogEntry]] = {}

    def read(self, path: Path) -> OntologyDocument:
        real = real_path(path)
        if real not in self._read:
            # A base that does not depend on where the project lies keeps the output the same everywhere.
            home = real_path(self._home)
            within = real.relative_to(home) if real.is_relative_to(home) else Path(real.name)
            self._read[real] = read_document(path, f"file:///{quote(within.as_posix())}")
        return self._read[real]

    def loaded(self, iri: str) -> OntologyDocument | None:
        return next((known for known in self.closure.documents if _key(iri) in map(_key, known.iris)), None)

    def find(self, iri: str, importer: OntologyDocument) -> OntologyDocument | None:
        if mapped := self._mapped(iri, importer):
            return self.read(mapped)
        if known := self.loaded(iri):
            return known
        stated = next(filter(is_file, self._stated(iri, importer.path.parent)), None)
        return self.read(stated) if stated else self._nearby(iri, importer)

    def _mapped(self, iri: str, importer: OntologyDocument) -> Path | None:
        for start in sorted(self.mapping, key=len, reverse=True):
            target = referenced(self._folder, self.mapping[start])
            if _key(iri) == start:
                if not is_file(target):
                    message = f"[ontology.imports] maps <{iri}> to '{self.mapping[start]}', which is no file"
                    raise InputError.at(importer.mention(iri), message, "paths start at the project's folder")
                return target
            if _key(iri).startswith(f"{start}/"):  # a folder for all IRIs that start so
                within = target / _key(iri)[len(start) + 1 :]
                if is_file(within):
                    return within
        return None

    def _stated(self, iri: str, near: Path) -> Iterator[Path]:
        """The paths that a catalog or the IRI itself gives."""
        for folder in dict.fromkeys([self._home, near, self._folder]):
            yield from self._catalogued(iri, folder / "catalog-v001.xml")
        if iri.startswith("file:"):
            path = url2pathname(iri.removeprefix("file:").removeprefix("//"))
            yield from (self._home / path.lstrip("/\\"), near / path)
        elif iri.startswith("package://"):
            package, _, rest = unquote(iri.removeprefix("package://")).partition("/")
            workspace = [Path(part) for part in environment_variable("ROS_PACKAGE_PATH").split(os.pathsep) if part]
            yield from (above / package / rest for above in (near, *real_path(near).parents, *workspace))
        for catalog in self._files:
            if catalog.name.startswith("catalog") and catalog.suffix == ".xml":
                yield from self._catalogued(iri, catalog)

    def _catalogued(self, iri: str, catalog: Path) -> Iterator[Path]:
        if catalog not in self._catalogs:
            self._catalogs[catalog] = self._entries(catalog) if is_file(catalog) else []
        for name, target, is_prefix in self._catalogs[catalog]:
            if iri.startswith(name) if is_prefix else _key(iri) == _key(name):
                with suppress(ValueError):  # no address
                    address = urlsplit(target + iri[len(name) :] if is_prefix else target)
                    if address.scheme == "file":
                        yield Path(url2pathname(address.path))

    def _entries(self, catalog: Path) -> list[_CatalogEntry]:
        try:
            root = read_xml(catalog)
        except InputError as error:
            self.closure.warnings += [warning(d.place, f"catalog ignored: {d.message}") for d in error.diagnostics]
            return []
        entries = []
        for entry in root.iter("{*}uri", "{*}system", "{*}rewriteURI"):
            name = entry.get("name") or entry.get("systemId") or entry.get("uriStartString") or ""
            target = (entry.get("uri") or entry.get("rewritePrefix") or "").replace("\\", "/")
            with suppress(ValueError):  # no address
                address = urljoin(urljoin(real_path(catalog).as_uri(), entry.base or ""), target)
                entries.append(
                    _CatalogEntry(name.removeprefix("duplicate:"), address, "uriStartString" in entry.attrib)
                )
        return entries

    def _nearby(self, iri: str, importer: OntologyDocument) -> OntologyDocument | None:
        """A file that declares the IRI, or else one that has its name."""
        name = local_name(iri).casefold()
        namesakes = [path for path in self._files if name in (path.name.casefold(), path.stem.casefold())]
        namesakes += [path for path in self._files if path.stem.casefold() == Path(name).stem and path not in namesakes]
        mention = _key(iri).removeprefix("http://")
        for path in (*namesakes, *(path for path in self._files if path not in namesakes)):
            try:
                is_candidate = path in namesakes or mentions(path, mention)
                if is_candidate and _key(iri) in map(_key, self.read(path).iris):
                    return self.read(path)
            except (InputError, OSError):
                continue  # not every file nearby is an ontology
        return self._by_name(iri, importer, namesakes)

    def _by_name(self, iri: str, importer: OntologyDocument, namesakes: list[Path]) -> OntologyDocument | None:
        """A guess, so it gets a warning if the file calls itself something else."""
        for path in namesakes:
            if not path.suffix:
                continue
            found = self.read(path)
            if found is importer or found is self.closure.documents[0]:
                continue
            if found.iris and not iri.startswith("package:") and iri not in self.closure.imports:
                message = f"the import <{iri}> is taken from {path.name}, which calls itself <{found.iris[0]}>"
                hint = "to confirm or change that, map the IRI under [ontology.imports] in situate.toml"
                self.closure.warnings.append(warning(importer.mention(iri), message, hint))
            return found
        return None

    @cached_property
    def _files(self) -> list[Path]:
        return files_near(self._home, self._folder)
