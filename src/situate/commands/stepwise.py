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
from situate.commands.protocol import generate_sequences, run_protocol
from situate.commands.simulate import bench_of
from situate.model.verdict import TraceResult
from situate.protocol.conformance import CHECKS


class StepwiseSuite:
    """Generates the tests at once, and keeps one worker warm until it is closed. No test runs twice."""

    def __init__(self, project: Project, out: Path, sut: str | None, seed: int) -> None:
        self._project, self._out, self._sut, self._seed = project, out, sut, seed
        self._open = ExitStack()
        self._judged: dict[str, list[TraceResult]] = {}
        if project.system:
            self.tests = {sequence.id: sequence.why for sequence in generate_sequences(project, out=out).tests}
        else:
            self._bench = bench_of(project, sut)
            self.tests = {test.id: test.why for test in generate_tests(project, out=out, seed=seed).tests}
        self.requirements = [*project.specification.requirements, *(CHECKS if project.system else ())]

    def run(self, test: str) -> Results:
        traces = self._traces(test)
        standings = {name: standing_of(name, "", (), traces) for name in self.requirements}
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

    @cached_property
    def _played(self) -> tuple[TraceResult, ...]:
        """A net's sequences are all played at once, as they take moments and share the system's process."""
        return run_protocol(self._project, out=self._out, sut=self._sut, seed=self._seed).traces

    def _traces(self, test: str) -> list[TraceResult]:
        if self._project.system:
            played = [trace for trace in self._played if trace.test == test]
            return played or [TraceResult(path=test, error="the campaign had stopped before this test")]
        if test not in self._judged:
            concretise_tests(self._project, out=self._out, seed=self._seed, tests=[test])
            runs = run_campaign(self._bench, self._folder, self._workers, [test], False, None).runs
            self._judged[test] = judge_traces(self._project, [self._out / run.path for run in runs])
        return self._judged[test]
