"""A project's suite for a test runner that picks the tests itself, and runs them one at a time."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from situate.base.diagnostic import InputError
from situate.campaign.judging import judge_traces
from situate.campaign.runs import run_campaign
from situate.campaign.unmoved import unmoved_requirements
from situate.campaign.workers import Workers, start_workers
from situate.commands.concretise import concretise_tests
from situate.commands.generate import generate_tests
from situate.commands.protocol import generate_sequences, run_protocol
from situate.commands.selection import label_of
from situate.commands.simulate import config_of
from situate.coverage.goal import Triggers
from situate.coverage.goals import list_goals
from situate.model.trace import Motion
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.protocol.conformance import CHECKS
from situate.report.wording import NEVER_MOVED, NO_REQUIREMENT
from situate.store.folder import OutputFolder
from situate.store.results import Results, standing_of


@dataclass(frozen=True)
class Listed:
    """A test as a runner lists it."""

    id: str
    name: str
    why: str
    requirements: Sequence[str] = ()  # that it is made to trigger


class StepwiseSuite:
    """Generates the tests at once, and keeps one worker warm until it is closed. No test runs twice."""

    def __init__(self, project: Project, out: Path, sut: str | None, seed: int) -> None:
        self.project, self.out, self._sut, self._seed = project, out, sut, seed
        self._open = ExitStack()
        self._judged: dict[str, list[TraceResult]] = {}
        self.tags = {name: one.tags for name, one in project.specification.requirements.items()}
        """Of every requirement."""
        if project.system:
            self.tags |= dict.fromkeys(CHECKS, ())
            self.tests = [Listed(one.id, one.id, one.why) for one in generate_sequences(project, out=out).tests]
            return
        if not self.tags:
            raise InputError.at(project.settings_file, NO_REQUIREMENT, "write a scenario in a .scn file")
        self._config = config_of(project, sut)
        goals = list_goals(project.specification)
        triggered = {goal.name: goal.tick.requirement for goal in goals if isinstance(goal.tick, Triggers)}
        tests = generate_tests(project, out=out, seed=seed).tests
        labels = Counter(map(label_of, tests))  # a kept test may have the name of the one that it was made from
        self.tests = [
            Listed(
                test.id,
                label_of(test) if labels[label_of(test)] == 1 else test.id,
                test.why,
                sorted({triggered[goal] for goal in test.goals if goal in triggered}),
            )
            for test in tests
        ]

    def run(self, test: str) -> Results:
        traces = self._traces(test)
        standings = {name: standing_of(name, "", tags, traces) for name, tags in self.tags.items()}
        return Results(requirements=standings, traces=tuple(traces))

    def why_untested(self, requirement: str) -> str | None:
        """None if some test violates it, or satisfies it and the subject has moved as far as that matters.

        The tests that have run, or are made for it, are tried first.
        """
        order = sorted(self.tests, key=lambda test: (test.id not in self._judged, requirement not in test.requirements))
        is_satisfied, motions = False, set[Motion | None]()
        for test in order:
            results = self.run(test.id)
            standing = results.requirements[requirement]
            is_satisfied |= bool(standing.satisfied)
            motions.update(trace.motion for trace in results.traces)
            if standing.violated:
                return None
            if is_satisfied and requirement not in unmoved_requirements(self.project.specification, motions):
                return None
        if is_satisfied:
            return f"{requirement} is about motion, and {NEVER_MOVED}"
        return f"{requirement} is satisfied in no test"

    def close(self) -> None:
        self._open.close()

    @cached_property
    def _workers(self) -> Workers:
        return self._open.enter_context(start_workers(self._config, jobs=1))

    @cached_property
    def _folder(self) -> OutputFolder:
        return OutputFolder(self.out)

    @cached_property
    def _played(self) -> tuple[TraceResult, ...]:
        """A net's sequences are all played at once, as they take moments and share the system's process."""
        return run_protocol(self.project, out=self.out, sut=self._sut, seed=self._seed).traces

    def _traces(self, test: str) -> list[TraceResult]:
        if self.project.system:
            played = [trace for trace in self._played if trace.test == test]
            return played or [TraceResult(path=test, error="the campaign had stopped before this test")]
        if test not in self._judged:
            concretise_tests(self.project, out=self.out, seed=self._seed, tests=[test])
            runs = run_campaign(self._config, self._folder, self._workers, [test], False, None).runs
            self._judged[test] = judge_traces(self.project, [self.out / run.path for run in runs])
        return self._judged[test]
