"""An output folder. No module outside this package spells a path in it.

Its results are *withdrawn* as soon as a command sets out to change what they describe, and written anew only when
that command has got to its end. So one that fails, is cancelled or is killed leaves nothing that reads as a pass.
"""

import os
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from situate.base.diagnostic import InputError, suggest
from situate.model.timed import is_timed
from situate.model.verdict import TraceResult
from situate.store import layout
from situate.store.documents import as_json, digest, read_json
from situate.store.files import Files
from situate.store.further import FurtherFile
from situate.store.layout import RunId
from situate.store.results import Results
from situate.store.runs import Receipt, StoredRuns, SystemPlan
from situate.store.sparse_results import sparse, whole
from situate.store.suite import StoredSuite

T = TypeVar("T")

_COMPARISON = (layout.COMPARISON, layout.COMPARISON_PAGE)


class OutputFolder:
    """Hold `lock()` to write. Reading needs no lock, since every state that a writer leaves is a true one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files = Files(path)
        self.suite = StoredSuite(self.files)
        self.runs = StoredRuns(self.files)
        self.page = path / layout.PAGE
        self.comparison_page = path / layout.COMPARISON_PAGE
        self.gallery = path / layout.GALLERY

    def lock(self, *, wait: bool = False) -> AbstractContextManager[None]:
        return self.files.lock(wait=wait)

    @property
    def is_locked(self) -> bool:
        """By us."""
        return self.files.is_locked

    def holds(self, path: Path) -> bool:
        """Whether the path leads into the folder, once every link is followed."""
        return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.path))

    def is_empty(self) -> bool:
        """Whether it has neither tests nor results."""
        return not any((self.path / name).exists() for name in (layout.TESTS, layout.GOALS, layout.RESULTS))

    def search(self, name: str) -> "SearchFolder":
        return SearchFolder(self.path / layout.search_folder(name), name)

    def searches(self) -> list["SearchFolder"]:
        return [self.search(Path(name).name) for name in self.files.matching(layout.search_folder("*"))]

    def system(self, name: str | None) -> str | None:
        """The system under test whose runs are meant: this one, or else the last that ran or was reported on."""
        runs = self.runs.ids()
        known = {*self.runs.plans(), *(run.sut for run in runs)}
        if name is not None:
            if name not in known:
                raise InputError.at(self.path, f"there are no runs of '{name}' here", suggest(name, known))
            return name
        if len(known) < 2:
            return min(known, default=None)
        written, last_run = self.runs.newest(runs)
        reported = self.results().sut
        if reported in known and (self.path / layout.RESULTS).stat().st_mtime_ns >= written:
            return reported
        return last_run or min(known)

    def runs_of(self, sut: str) -> list[RunId]:
        """Of the tests that the folder has. Version 0.1 left the runs of deleted tests behind."""
        tests = set(self.suite.ids(retired=True))
        return [run for run in self.runs.ids(sut) if run.test in tests]

    def unrun(self, sut: str | None) -> list[str]:
        """The tests of the suite that lack one of their runs, placed or not."""
        numbers: dict[str, set[int]] = defaultdict(set)
        for run in self.runs.ids(sut) if sut else ():
            numbers[run.test].add(run.number)
        missing = []
        for test in self.suite.ids():
            planned = self._planned_runs(sut, test)
            if planned is None and is_timed(test):  # it was timed from another system's runs
                continue
            expected = planned or max(1, len(self.suite.playable_files(test)))
            # Someone else's traces, in folders whose names are no numbers, cannot be matched with scenes.
            if 0 not in numbers[test] and not numbers[test].issuperset(range(1, expected + 1)):
                missing.append(test)
        return missing

    def announce_campaign(self, sut: str) -> None:
        """Generating and placing may take long. If the command ends meanwhile, older runs must not pass for its own."""
        plan = self.runs.plans().get(sut) or SystemPlan(seed=self.seed_of_runs(sut))
        self.runs.write_plan(sut, replace(plan, is_pending=True))

    def is_campaign_pending(self, sut: str) -> bool:
        return self.runs.plans().get(sut, SystemPlan()).is_pending

    def planned_repeats(self, sut: str) -> list[int]:
        """How often each scene or sequence is to run, for each test of the suite that a campaign has taken up."""
        repeats = []
        for test in sorted(set(self.suite.ids()).difference(self.further().kept)):  # a fresh test runs once
            runs, files = self._planned_runs(sut, test), self.suite.playable_files(test)
            if runs and files:
                repeats.append(runs // len(files))
        return repeats

    def is_retired(self, run: RunId) -> bool:
        """Whether the suite no longer asks for it: its test has left, or now has fewer samples or repeats."""
        planned = self._planned_runs(run.sut, run.test)
        return self.suite.is_retired(run.test) or (planned is not None and run.number > planned)

    def seed_of_runs(self, sut: str) -> int | None:
        """Where the runs have a seed of their own. Version 0.1 had it only in the results."""
        plan = self.runs.plans().get(sut)
        if plan is not None:
            return plan.seed
        results = self.results()
        return results.seed if results.sut == sut else None

    def played_file(self, run: RunId) -> str:
        """The file of the run's scene or sequence. Raises InputError if the folder no longer has that one."""
        file, receipt = self._file_for(run), self.runs.receipt(run)
        if file is None or (receipt is not None and self.is_placed_anew(run, receipt)):
            raise self.placed_anew(run)
        return file

    def played_digest(self, run: RunId) -> str:
        """Of the file from which a run with this number is made now."""
        file = self._file_for(run)
        return self.suite.digest_of(run.test, file) if file else ""

    def is_placed_anew(self, run: RunId, receipt: Receipt) -> bool:
        return bool(receipt.played) and receipt.played != self.played_digest(run)

    def placed_anew(self, run: RunId) -> InputError:
        message = "the test has been placed anew since its run"
        return InputError.at(self.suite.path(run.test), message, "run it again first")

    def _file_for(self, run: RunId) -> str | None:
        files = self.suite.playable_files(run.test)
        return files[max(0, run.number - 1) % len(files)] if files else None

    def _planned_runs(self, sut: str | None, test: str) -> int | None:
        """None where no campaign has said. More scenes may have been placed since one did."""
        plan = self.runs.plans().get(sut or "")
        if plan is None or test not in plan.runs:
            return None
        return max(plan.runs[test], len(self.suite.playable_files(test)))

    def further(self) -> FurtherFile:
        """What `run --for` has done here; empty if nothing."""
        path = self.path / layout.FURTHER
        return read_json(path, FurtherFile) if self.files.exists(layout.FURTHER) else FurtherFile()

    def write_further(self, further: FurtherFile) -> None:
        self.files.write(layout.FURTHER, as_json(further))

    def has_results(self) -> bool:
        return self.files.exists(layout.RESULTS)

    def has_any_report(self) -> bool:
        """Whether it has the results in any of their three forms."""
        return any(map(self.files.exists, (layout.RESULTS, layout.JUNIT, layout.PAGE)))

    def results(self) -> Results:
        """As they were last written; empty if there are none of ours."""
        return self.read_results() if self.files.is_ours(layout.RESULTS) else Results()

    def read_results(self) -> Results:
        """Whoever wrote them."""
        return whole(read_json(self.path / layout.RESULTS, Results))

    def write_results(self, results: Results, junit: bytes) -> None:
        self.files.write(layout.RESULTS, as_json(sparse(results)))
        self.files.write(layout.JUNIT, junit)

    def write_page(self, html: str) -> None:
        self.files.write(layout.PAGE, html.encode(errors="surrogateescape"))

    def write_comparison(self, comparison: object, html: str) -> None:
        self.files.write(layout.COMPARISON_PAGE, html.encode(errors="surrogateescape"))
        self.files.write(layout.COMPARISON, as_json(comparison))

    def withdraw_comparison(self) -> None:
        """The first step of a comparison, so that one which stops early leaves no older all-clear."""
        if any(map(self.files.exists, _COMPARISON)):
            with self.lock():
                self.files.remove(_COMPARISON)

    def withdraw_results(self, reason: str, *, sut: str | None = None, junit: bytes | None = None) -> None:
        """Leaves results that say only why there are none, and `junit` or no JUnit file.

        They still list the recordings, which nothing else does. `sut` names the system that is about to run.
        """
        self.files.remove([layout.JUNIT, layout.PAGE, *_COMPARISON])
        old = self.results()
        last = old.sut
        with suppress(InputError):  # a damaged plan is told of later, and must not leave the old pass standing
            last = sut or self.system(None)
        withdrawn = Results(
            product=old.product,
            model=old.model,
            seed=old.seed if sut in (None, old.sut) else None,
            sut=last,
            unfinished=reason,
            outdated=True,
            traces=tuple(old.recordings),
        )
        self.files.write(layout.RESULTS, as_json(withdrawn))
        if junit is not None:
            self.files.write(layout.JUNIT, junit)

    def note_change(self, reason: str) -> None:
        """For a change to the tests or the runs: withdraws the results, if there are any that describe runs."""
        if self.results().runs:
            self.withdraw_results(reason)

    def name_of_recording(self, trace: TraceResult, own_runs: Container[str]) -> str:
        """Relative for a file in the folder, which can then be moved; by its content for a stream; and else absolute.

        A file that only lies where a run would is absolute too, or the next report would take it for a run.
        """
        file, root = Path(trace.path).resolve(), self.path.resolve()
        if not (file.is_file() or file.is_dir()):
            return f"<stream {trace.sha256[:12]}>"
        if not file.is_relative_to(root):
            return str(file)
        name = file.relative_to(root).as_posix()
        return name if name in own_runs or RunId.of_trace(name) is None else str(file)

    def run_table(self) -> Path | None:
        """The table of its runs, which a search's folder has."""
        return self.path / layout.RUN_TABLE if self.files.exists(layout.RUN_TABLE) else None

    def write_explained_table(self, csv: bytes) -> Path:
        return self.files.write(f"{layout.EXPLANATIONS}/{layout.RUN_TABLE}", csv)

    def plot_path(self, explanation: str) -> Path:
        return self.path / layout.EXPLANATIONS / f"{explanation}.svg"

    def write_explanation(self, name: str, explanation: object, plot: str) -> None:
        self.files.write(f"{layout.EXPLANATIONS}/{name}.svg", plot.encode())
        self.files.write(f"{layout.EXPLANATIONS}/{name}.json", as_json(explanation))

    def explanations(self, kind: type[T]) -> Iterator[T]:
        for name in self.files.matching(f"{layout.EXPLANATIONS}/*.json"):
            explanation = self._readable(name, kind)
            if explanation is not None:
                yield explanation

    def write_picture(self, name: str, content: str) -> str:
        """`name` counts from the gallery page, and what is returned from this folder."""
        self.files.write(f"{layout.PICTURES}/{name}", content.encode())
        return f"{layout.PICTURES}/{name}"

    def write_gallery(self, html: str, pictures: list[str]) -> str:
        """Deletes all other pictures, and returns the page's name."""
        self.files.write(layout.GALLERY, html.encode())
        self.files.clear(layout.PICTURES, keep={layout.GALLERY, *pictures})
        return layout.GALLERY

    def _readable(self, name: str, kind: type[T]) -> T | None:
        """What another command has left. A damaged file of that kind must not keep the verdicts from the user."""
        with suppress(InputError):
            return read_json(self.path / name, kind)
        return None


class SearchFolder(OutputFolder):
    """The folder of one search. It is an output folder in its own right, so `report` and `keep` work on it."""

    def __init__(self, path: Path, name: str) -> None:
        super().__init__(path)
        self.name = name

    @property
    def summary_path(self) -> Path:
        return self.path / layout.SUMMARIES[self.name]

    def from_parent(self, name: str) -> str:
        """A name in this folder, as it reads from the output folder around it."""
        return f"{layout.search_folder(self.name)}/{name}"

    def summary(self, kind: type[T]) -> T | None:
        return self._readable(layout.SUMMARIES[self.name], kind)

    def write_summary(self, summary: object) -> None:
        self.files.write(layout.SUMMARIES[self.name], as_json(summary))

    def withdraw_summary(self) -> None:
        self.files.remove([layout.SUMMARIES[self.name]])

    def write_tests(self, text: str) -> None:
        """The shrunk cases in the scenario language. With no text, there is no such file."""
        if text:
            self.files.write(layout.WRITTEN_TESTS, text.encode())
        else:
            self.files.remove([layout.WRITTEN_TESTS])

    def history(self, kind: type[T]) -> T | None:
        return self._readable(layout.HISTORY, kind)

    def write_history(self, history: object) -> None:
        self.files.write(layout.HISTORY, as_json(history))

    def write_run_table(self, csv: bytes) -> None:
        self.files.write(layout.RUN_TABLE, csv)

    def journal_pages(self) -> list[bytes]:
        """Those that are as we wrote them."""
        names = filter(self.files.is_ours, self.files.matching(f"{layout.JOURNAL}/*.json"))
        return [(self.path / name).read_bytes() for name in names]

    def add_journal_page(self, page: bytes) -> str:
        name = f"{layout.JOURNAL}/{digest(page)[:16]}.json"
        self.files.write(name, page)
        return name

    def replace_journal(self, pages: list[bytes]) -> None:
        self.files.clear(layout.JOURNAL, keep=[self.add_journal_page(page) for page in pages])

    def variant(self, name: str) -> "SearchFolder":
        """The inner folder for one variant of the system under test."""
        return SearchFolder(self.path / name, self.name)

    def write_variant_source(self, variant: str, sources: Mapping[str, bytes]) -> Path:
        """Writes the files of a variant's controller, and returns their folder."""
        for name, content in sources.items():
            self.files.write(f"{variant}/source/{name}", content)
        return self.path / variant / "source"


def is_output_folder(path: Path) -> bool:
    return (path / layout.LEDGER).is_file() or (path / layout.LOCK).is_file()


def scene_paths(path: Path) -> list[Path]:
    """The scenes in an output folder, or in the folder of one test."""
    suite = OutputFolder(path).suite
    found = [suite.path(test, file) for test in suite.ids() for file in suite.scene_files(test)]
    return sorted([*found, *path.glob("scene*.json")])
