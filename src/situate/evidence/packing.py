"""Gathers a folder's results, their traces and the model under the names that they get in a bundle.

The model's files keep their bytes, since the results name their hash, and their places relative to each other. So
`model/` stands for the nearest folder that holds them all, which may lie above the project.
"""

import dataclasses
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import tomli_w
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.base.text import read_text
from situate.evidence.archive import MODEL, OUT, RECORDINGS, Manifest
from situate.evidence.build import build_digest
from situate.evidence.contents import catalog_of, folder_files, model_files, trace_and_scene, waivers_of
from situate.evidence.page import without_searches, wrong_part
from situate.evidence.quotes import UnquotedReader, without_quotes
from situate.model.verdict import TraceResult
from situate.project.loader import Project, ontology_of
from situate.project.settings import SIZE_LIMIT
from situate.recordings.reader import files_of
from situate.report.html import report_page
from situate.report.junit import Waivers, junit
from situate.report.sources import sources_of
from situate.store import layout
from situate.store.documents import as_json
from situate.store.folder import OutputFolder
from situate.store.further import FurtherFile
from situate.store.results import Results
from situate.store.runs import SystemPlan

REPORT_AGAIN = "bring the results up to date with 'situate report'"


def results_to_pack(project: Project, folder: OutputFolder) -> Results:
    """Raises InputError unless they are whole, and about the model as it is."""
    if not folder.has_results():
        raise InputError.at(folder.path, "there are no results here", "make some with 'situate run'")
    results, place = folder.read_results(), folder.path / layout.RESULTS
    if results.unfinished:
        raise InputError.at(place, f"there are no results to pack: {results.unfinished}")
    if not results.traces:
        raise InputError.at(place, "the results have no trace", "make some with 'situate run'")
    if results.model != project.digest:
        raise InputError.at(place, "the results are of another model than the project's", REPORT_AGAIN)
    if not results.date:
        raise InputError.at(place, f"the results are from {results.product}, and name no date", REPORT_AGAIN)
    is_edited = folder.files.has_written(layout.PAGE) and not folder.files.is_ours(layout.PAGE)
    if is_edited or not folder.page.is_file():
        raise InputError.at(folder.page, "the report is missing, or has been edited", REPORT_AGAIN)
    for trace in results.runs:
        run = layout.RunId.of_trace(trace.path)
        receipt = run and folder.runs.receipt(run)
        if receipt and receipt.trace not in ("", trace.sha256):
            message = "the trace has been edited since its run"
            raise InputError.at(folder.path / trace.path, message, "delete it, and run its test again")
    return results


class Packing:
    def __init__(self, project: Project, folder: OutputFolder, results: Results, scratch: Path) -> None:
        """The project's folder is an absolute path. `scratch` is an empty folder, for files that are written anew."""
        self.files: dict[str, Path] = {}  # by their names in the bundle
        self._project, self._folder, self._scratch = project, folder, scratch
        model = model_files(project)
        self._top = Path(os.path.commonpath([project.folder, *(os.path.abspath(file.parent) for file in model)]))
        self._places = {self._top.as_posix(): MODEL}
        self.files.update({self._in_model(file): file for file in model})
        self._write(self._in_model(project.settings_file), _judging_settings(project.settings_file))
        self._add_catalog()
        self.files.update({f"{OUT}/{name}": folder.path / name for name in folder_files(folder)})
        self._add_plan(results)
        for trace in results.traces:
            self._add_trace(trace)
        falsified = dict(sources_of(project, folder, results).falsified)
        public, unquoted = self._leave_out_quotes(results)
        # The page may show shrunk cases. Or a search has found failures since, and the reader has to learn of those.
        if unquoted or wrong_part(project, folder, results, falsified):
            self._draw_page(public, unquoted)
        self.manifest = Manifest(
            build=build_digest(), project=self._in_model(project.folder), places=self._places, falsified=falsified
        )

    def _leave_out_quotes(self, results: Results) -> tuple[Results, dict[str, Path]]:
        """The results as they are packed, and the files that take the place of traces."""
        public, traces = without_quotes(self._project, self._folder, results)
        for path, content in traces.items():
            self._write(f"{OUT}/{path}", content)
        if traces:
            self._write(f"{OUT}/{layout.RESULTS}", as_json(public))
            self._write(f"{OUT}/{layout.JUNIT}", junit(public, waivers_of(self._folder, results) or Waivers()))
        return public, {path: self.files[f"{OUT}/{path}"] for path in traces}

    def _draw_page(self, results: Results, unquoted: dict[str, Path]) -> None:
        project, folder = self._project, self._folder
        reader, own = UnquotedReader(project, folder, unquoted), sources_of(project, folder, results)
        sources = dataclasses.replace(own, reader=reader, records=lambda trace: own.records(reader.packed(trace)))
        page = report_page(project.specification, results, without_searches(sources))
        self._write(f"{OUT}/{layout.PAGE}", page.encode(errors="replace"))

    def _in_model(self, file: Path) -> str:
        return Path(MODEL, Path(os.path.abspath(file)).relative_to(self._top)).as_posix()

    def _write(self, name: str, content: bytes) -> None:
        self.files[name] = self._scratch / name
        self.files[name].parent.mkdir(parents=True, exist_ok=True)
        self.files[name].write_bytes(content)

    def _add_catalog(self) -> None:
        """An import may have been found by a search, or by a variable or a catalog that only this machine has."""
        project = self._project
        imports = ontology_of(project.folder, project.settings).imports if project.settings.model.ontology else {}
        if imports:
            place = catalog_of(project)
            self._write(self._in_model(place), _catalog(imports, place.parent))

    def _add_plan(self, results: Results) -> None:
        """Which runs there should be. The folder's own files also name all that the system may have read."""
        folder, reduced = self._folder, OutputFolder(self._scratch / "reduced")
        plan = folder.runs.plans().get(results.sut or "")
        if results.sut and (plan or results.runs):
            seed = folder.seed_of_runs(results.sut)
            reduced.runs.write_plan(results.sut, replace(plan or SystemPlan(), seed=seed, watched={}))
        if folder.further().kept:
            reduced.write_further(FurtherFile(kept=folder.further().kept))
        for name in filter(reduced.files.exists, (layout.PLAN, layout.FURTHER)):
            self.files[f"{OUT}/{name}"] = reduced.path / name

    def _add_trace(self, trace: TraceResult) -> None:
        path, scene = trace_and_scene(self._folder, trace)
        if not (path.is_file() or path.is_dir()):
            what = "was read from a pipe" if trace.is_streamed else "is gone"
            hint = f"put it back, or delete {layout.RESULTS} and run 'situate report' to forget the recordings"
            raise InputError.at(trace.path, f"the trace {what}, so nobody could judge it again", hint)
        name = self._place(path) if Path(trace.path).is_absolute() else f"{OUT}/{trace.path}"
        home = name if path.is_dir() else name.rpartition("/")[0]
        self.files.update({f"{home}/{file.name}": file for file in files_of(path)})
        if scene:
            self.files[self._place(scene)] = scene

    def _place(self, file: Path) -> str:
        """In a folder of its own, as two may have one name."""
        return self._places.setdefault(file.as_posix(), f"{RECORDINGS}/{len(self._places)}/{file.name}")


def _judging_settings(file: Path) -> bytes:
    """Without comments and the ways to start programs, which may hold passwords, and which no verdict rests on."""
    tables = tomllib.loads(read_text(file, SIZE_LIMIT))
    tables.pop("sut", None)
    simulation = tables.get("simulation", {})
    simulation.pop("files", None)
    if simulation.get("command"):
        simulation["command"] = ["(left out)"]  # that there is one decides what a controller could have changed
    return tomli_w.dumps(tables).encode()


def _catalog(imports: Mapping[str, Path], home: Path) -> bytes:
    root = Element("catalog", xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog", prefer="public")
    for iri, file in sorted(imports.items()):
        SubElement(root, "uri", name=iri, uri=quote(Path(os.path.relpath(file, home)).as_posix()))
    indent(root)
    content: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return content
