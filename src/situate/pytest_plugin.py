"""Makes the tests of each `situate.toml` that pytest comes upon into pytest items."""

import hashlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from situate.commands.stepwise import StepwiseSuite


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("situate")
    group.addoption("--situate-sut", metavar="NAME", help="the system under test; by default the project's first")
    group.addoption("--situate-seed", metavar="N", type=int, default=0, help="the seed of the generated tests")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return ProjectFile.from_parent(parent, path=file_path) if file_path.name == "situate.toml" else None


class ProjectFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from situate.commands.project import open_project
        from situate.commands.stepwise import StepwiseSuite
        from situate.model.diagnostic import InputError

        option = self.config.getoption
        try:
            project = open_project(self.path)
            if not (project.settings.sut or option("situate_sut") or self.session.isinitpath(self.path)):
                return  # a project that only judges recordings has nothing to run
            suite = StepwiseSuite(project, self._out(), option("situate_sut"), option("situate_seed"))
        except InputError as error:
            raise self.CollectError(str(error)) from None
        self.config.add_cleanup(suite.close)
        for id, why in suite.tests.items():
            yield Run.from_parent(self, name=id, suite=suite, why=why)
        for name in suite.requirements:
            yield Tested.from_parent(self, name=f"{name} is tested", suite=suite, why=name)

    def _out(self) -> Path:
        """In pytest's cache, where a failure's trace can be read and runs are reused; one folder for each process."""
        if not hasattr(self.config, "cache"):
            self.config.add_cleanup((folder := tempfile.TemporaryDirectory()).cleanup)
            return Path(folder.name)
        process = getattr(self.config, "workerinput", {}).get("workerid", "main")
        return self.config.cache.mkdir(f"situate-{hashlib.sha256(bytes(self.path)).hexdigest()[:8]}-{process}")


class _Item(pytest.Item):
    """What cannot be judged, or is never tested, shows in `setup`, so that it is an error and not a failure."""

    def __init__(self, *, suite: "StepwiseSuite", why: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.suite, self.why = suite, why
        self.extra_keyword_matches.add(why)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class Run(_Item):
    def setup(self) -> None:
        from situate.campaign.results import UNJUDGED
        from situate.report.wording import details

        self.results = self.suite.run(self.name)
        self.details = "\n".join([self.why, *(line for trace in self.results.traces for line in details(trace))])
        if self.results.status() == UNJUDGED:
            pytest.fail(self.details, pytrace=False)

    def runtest(self) -> None:
        verdicts = {standing.verdict for standing in self.results.requirements.values()}
        if "violated" in verdicts:
            pytest.fail(self.details, pytrace=False)
        if "satisfied" not in verdicts:
            pytest.skip("no requirement was triggered")


class Tested(_Item):
    def setup(self) -> None:
        if not self.suite.is_tested(self.why):
            pytest.fail(f"{self.why} is satisfied in no test", pytrace=False)

    def runtest(self) -> None:
        """`setup` has decided."""
