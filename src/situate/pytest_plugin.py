"""Makes the tests of each `situate.toml` that pytest comes upon into pytest items.

pytest loads this module at every start, so the rest of situate is imported only once there is a project.
"""

import hashlib
import os
import shlex
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from situate.campaign.stepwise import ListedTest, StepwiseSuite
    from situate.campaign.workspace import Workspace
    from situate.project.loader import Project


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("situate")
    group.addoption("--situate-sut", metavar="NAME", help="the system under test; by default the project's first")
    group.addoption("--situate-seed", metavar="N", type=int, default=0, help="the seed of the generated tests")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return ProjectFile.from_parent(parent, path=file_path) if file_path.name == "situate.toml" else None


class ProjectFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from situate.base.diagnostic import InputError
        from situate.campaign.stepwise import StepwiseSuite
        from situate.project.loader import open_project
        from situate.report.wording import NO_REQUIREMENT

        try:
            project = open_project(self.path)
            if not (project.settings.sut or self.session.isinitpath(self.path)):
                return  # a project that only judges recordings has nothing to run
            workspace = self._workspace(project)
            self.config.add_cleanup(workspace.close)
            if not (project.specification.requirements or workspace.pipeline.checks):
                raise InputError.at(project.settings_file, NO_REQUIREMENT, "write a scenario in a .scn file")
            suite = StepwiseSuite(workspace)
        except InputError as error:
            raise self.CollectError(str(error)) from None
        for found in project.warnings:
            warnings.warn_explicit(found.message, UserWarning, found.place.file or str(self.path), found.place.line)
        for test in suite.tests:
            yield RunItem.from_parent(self, name=test.name, suite=suite, test=test)
        for name in suite.tags:
            yield RequirementItem.from_parent(self, name=f"{name} is tested", suite=suite, requirement=name)

    def _workspace(self, project: "Project") -> "Workspace":
        """On the first folder that is free: another pytest may be at work here, such as an editor's."""
        from situate.campaign.workspace import Workspace
        from situate.store.files import FolderInUse

        sut, seed = self.config.getoption("situate_sut"), self.config.getoption("situate_seed")
        number = 1
        while True:
            try:
                return Workspace(project, self._out(number), sut=sut, seed=seed, jobs=1).lock()
            except FolderInUse:
                number += 1

    def _out(self, number: int) -> Path:
        """In pytest's cache, where a failure's trace can be read and runs are reused; one folder for each process."""
        if not hasattr(self.config, "cache"):
            folder = tempfile.TemporaryDirectory()
            self.config.add_cleanup(folder.cleanup)
            return Path(folder.name)
        process = getattr(self.config, "workerinput", {}).get("workerid", "main")
        name = f"situate-{hashlib.sha256(bytes(self.path)).hexdigest()[:8]}-{process}"
        return self.config.cache.mkdir(name if number == 1 else f"{name}-{number}")


class _Item(pytest.Item):
    """What cannot be judged, or is never tested, shows in `setup`, so that it is an error and not a failure."""

    def __init__(self, *, suite: "StepwiseSuite", requirements: Sequence[str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.suite = suite
        self.funcargs: dict[str, object] = {}  # some plug-ins, such as pytest-lsp, fail on an item that has none
        tags = list(dict.fromkeys(tag for name in requirements for tag in suite.tags[name]))
        self.extra_keyword_matches.update(requirements, tags)
        self.user_properties += [*(("requirement", name) for name in requirements), *(("tag", tag) for tag in tags)]

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class RunItem(_Item):
    def __init__(self, *, test: "ListedTest", **arguments: Any) -> None:
        super().__init__(requirements=test.requirements, **arguments)
        self.test = test
        self.extra_keyword_matches.update((test.id, test.why))

    def setup(self) -> None:
        from situate.store.results import UNJUDGED

        with _without_traceback():
            self.results = self.suite.run(self.test.id)
        if self.results.status() == UNJUDGED:
            pytest.fail(self._details(), pytrace=False)

    def runtest(self) -> None:
        verdicts = {standing.verdict for standing in self.results.requirements.values()}
        if "violated" in verdicts:
            pytest.fail(self._details(), pytrace=False)
        if "satisfied" not in verdicts:
            pytest.skip("no requirement was triggered")

    def _details(self) -> str:
        """pytest's summary shows the first line."""
        from situate.report.wording import details

        workspace = self.suite.workspace
        project, out = os.path.relpath(workspace.project.folder), os.path.relpath(workspace.folder.path)
        lines = [line for trace in self.results.traces for line in details(trace)]
        report = shlex.join(["situate", "report", project, "--out", out])
        return "\n".join([*lines, f"why the test exists: {self.test.why}", f"for a replay: {report}"])


class RequirementItem(_Item):
    def __init__(self, *, requirement: str, **arguments: Any) -> None:
        super().__init__(requirements=[requirement], **arguments)
        self.requirement = requirement

    def setup(self) -> None:
        from situate.report.wording import NEVER_MOVED

        with _without_traceback():
            evidence = self.suite.evidence_for(self.requirement)
        if evidence == "unmoved":
            pytest.fail(f"{self.requirement} is about motion, and {NEVER_MOVED}", pytrace=False)
        if evidence == "untested":
            text = f"{self.requirement} is satisfied in no test"
            why = self.suite.standing(self.requirement).why_untested
            pytest.fail(f"{text}: {why}" if why else text, pytrace=False)

    def runtest(self) -> None:
        """`setup` has decided."""


@contextmanager
def _without_traceback() -> Iterator[None]:
    from situate.base.diagnostic import InputError

    try:
        yield
    except InputError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
