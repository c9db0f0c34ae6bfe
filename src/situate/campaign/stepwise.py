"""A project's suite for a test runner that picks the tests itself, and runs them one at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from situate.campaign.pipeline import Request
from situate.campaign.runs import SuiteRunner
from situate.campaign.suite import generate_suite
from situate.campaign.summing import standing_of, standings_of
from situate.campaign.unmoved import unmoved_requirements
from situate.campaign.workspace import Workspace
from situate.model.trace import Motion
from situate.model.verdict import TraceResult
from situate.store.results import Results, Standing


@dataclass(frozen=True)
class ListedTest:
    """A test as a runner lists it."""

    id: str
    name: str
    why: str
    requirements: Sequence[str] = ()  # that it is made to trigger


class StepwiseSuite:
    """Generates the tests at once. The workspace keeps its worker warm until it is closed. No test runs twice."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace.lock()
        self._runner = SuiteRunner(workspace)
        self._judged: dict[str, list[TraceResult]] = {}
        standings = standings_of(workspace.project, workspace.pipeline.checks, ())
        self.tags = {name: standing.tags for name, standing in standings.items()}
        """Of every requirement."""
        self._generated = generate_suite(workspace, Request()).tests
        self.tests = self._listed()

    def run(self, test: str) -> Results:
        workspace = self.workspace
        if test not in self._judged:
            tests = {test: self._generated[test]}
            workspace.pipeline.prepare(
                workspace.folder, tests, 1, workspace.seed, workspace.executor, workspace.progress
            )
            traces = [finished.result for finished in self._runner.run_tests([test])]
            self._judged[test] = traces or [TraceResult(path=test, error="the campaign had stopped before this test")]
        traces = self._judged[test]
        standings = standings_of(workspace.project, workspace.pipeline.checks, traces)
        return Results(requirements=standings, traces=tuple(traces))

    def evidence_for(self, requirement: str) -> Literal["tested", "unmoved", "untested"]:
        """It is tested if it is violated, or satisfied while the subject has moved as far as that matters.

        The tests that have run, or are made for it, are tried first.
        """
        specification = self.workspace.project.specification
        order = sorted(self.tests, key=lambda test: (test.id not in self._judged, requirement not in test.requirements))
        is_satisfied = False
        motions: set[Motion | None] = set()
        for test in order:
            motions.update(trace.motion for trace in self.run(test.id).traces)
            standing = self.standing(requirement)
            is_satisfied = standing.satisfied > 0
            if standing.violated or (is_satisfied and requirement not in unmoved_requirements(specification, motions)):
                return "tested"
        return "unmoved" if is_satisfied else "untested"

    def standing(self, requirement: str) -> Standing:
        """Over the tests that have run."""
        traces = list(chain.from_iterable(self._judged.values()))
        return standing_of(self.workspace.project, requirement, traces)

    def _listed(self) -> list[ListedTest]:
        """Equal written tests are listed under each of their names. A name that is not unique gives way to the id."""
        stored = {test.id: test for test in self.workspace.folder.suite.read_all()}
        tests = [stored[id] for id in self._generated]
        uses = Counter(name for test in tests for name in test.names)
        listed = []
        for test in tests:
            requirements = sorted(self.workspace.pipeline.made_to_trigger(test))
            names = [name for name in test.names if uses[name] == 1] or [test.id]
            listed += [ListedTest(test.id, name, test.why, requirements) for name in names]
        return listed
