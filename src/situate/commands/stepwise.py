"""A project's suite for a test runner that picks the tests itself, and runs them one at a time."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from situate.campaign.folder import OutputFolder
from situate.campaign.results import Results, standing_of
from situate.campaign.runs import run_campaign
from situate.campaign.workers import Workers, start_workers
from situate.commands.concretise import concretise_tests
from situate.commands.generate import generate_tests
from situate.commands.judging import judge_traces
from situate.commands.project import Project
from situate.commands.simulate import bench_of
from situate.model.verdict import TraceResult


class StepwiseSuite:
    """Generates the tests at once, and keeps one worker warm until it is closed. No test runs twice."""

    def __init__(self, project: Project, out: Path, sut: str | None, seed: int) -> None:
        self._project, self._out, self._seed = project, out, seed
        self._bench = bench_of(project, sut)
        self._open = ExitStack()
        self._judged: dict[str, list[TraceResult]] = {}
        self.tests = {test.id: test.why for test in generate_tests(project, out=out, seed=seed).tests}

    def run(self, test: str) -> Results:
        traces, requirements = self._traces(test), self._project.specification.requirements
        standings = {name: standing_of(name, one.title, one.tags, traces) for name, one in requirements.items()}
        return Results(requirements=standings, traces=tuple(traces))

    def is_tested(self, requirement: str) -> bool:
        """Whether some test satisfies or violates it. Those that have run, or that name it, are tried first."""
        order = sorted(self.tests, key=lambda id: (id not in self._judged, requirement not in self.tests[id]))
        return any(requirement not in self.run(id).untested for id in order)

    def close(self) -> None:
        self._open.close()

    @cached_property
    def _workers(self) -> Workers:
        return self._open.enter_context(start_workers(self._bench, jobs=1))

    @cached_property
    def _folder(self) -> OutputFolder:
        return OutputFolder(self._out)

    def _traces(self, test: str) -> list[TraceResult]:
        if test not in self._judged:
            concretise_tests(self._project, out=self._out, seed=self._seed, tests=[test])
            runs = run_campaign(self._bench, self._folder, self._workers, [test], False, None).runs
            self._judged[test] = judge_traces(self._project, [self._out / run.path for run in runs])
        return self._judged[test]
