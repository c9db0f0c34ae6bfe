"""Runs a traffic project's suite in rounds, with tests between that are timed from the runs so far.

They are timed from the system that is being tested: no other need be runnable, and its own margins are the ones to
close in on. So a timed test belongs to the systems whose plans list it. The same runs give the same tests, whose runs
are then reused. One that has failed is run again in any case, so that a change cannot pass by moving the test away.
"""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from situate.campaign.pipeline import Request
from situate.campaign.verdicts import StoredVerdicts
from situate.campaign.workspace import Workspace
from situate.generate.encounters.rounds import TIMED_TESTS, rounds
from situate.generate.encounters.search import EncounterSearch
from situate.model.context import AbstractTest
from situate.model.timed import is_timed
from situate.model.verdict import TraceResult
from situate.ontology.xmi import XmiWriter
from situate.simulate.runner import decode_records
from situate.store.layout import RunId

Results = dict[RunId, TraceResult]
RunTests = Callable[[Mapping[str, AbstractTest | None]], Results]
"""Places and runs tests of the folder, in this order."""


class EncounterRounds:
    """For one system and one folder, whose lock the caller holds."""

    def __init__(self, workspace: Workspace) -> None:
        project = workspace.project
        self._workspace, self._folder = workspace, workspace.folder
        self._sut = workspace.setup.config.sut_name
        self.search = EncounterSearch(project.specification, workspace.seed, project.settings.simulation.duration)
        self._xmi = XmiWriter(project.specification.metamodel)

    def run(self, suite: Mapping[str, AbstractTest | None], request: Request, run_tests: RunTests) -> Results:
        """A test that is None is one that a user has put into the folder. It is run, and teaches nothing."""
        generated = [test for test in suite.values() if test]
        budget = request.budget or self._workspace.project.settings.generate.budget
        room = TIMED_TESTS if budget is None else min(TIMED_TESTS, budget - len(generated))
        failed = self._failed_before()
        self._forget_plan()
        results: Results = {}
        for tests in rounds(self.search, generated, room):
            made = run_tests(self._stored(tests))
            self._folder.announce_campaign(self._sut)  # were it cut off here, the folder would look complete
            self._learn(made, tests)
            results |= made
        has_run = {run.test for run in results}
        results |= run_tests(dict.fromkeys(id for id in (*suite, *failed) if id not in has_run))
        self._drop_others({run.test for run in results})
        return results

    def _learn(self, results: Mapping[RunId, TraceResult], tests: Sequence[AbstractTest]) -> None:
        """From the first run of each of these tests, in their order."""
        for test in tests:
            run = RunId(self._sut, test.id, "1")
            if run in results and results[run].error is None:
                scene = self._folder.suite.read_scene(test.id, self._folder.played_file(run))
                self.search.learn(test, scene, decode_records(self._folder.runs.trace(run)), results[run])

    def _stored(self, tests: Sequence[AbstractTest]) -> dict[str, AbstractTest | None]:
        for test in tests:
            if is_timed(test.id):
                self._folder.suite.write(test, self._xmi.write(test))
        return {test.id: test for test in tests}

    def _failed_before(self) -> list[str]:
        verdicts, present = StoredVerdicts(self._workspace.project, self._folder), set(self._folder.suite.ids())
        runs = (run for run in self._folder.runs.ids(self._sut) if is_timed(run.test) and run.test in present)
        return [run.test for run in runs if verdicts.has_failed(run)]

    def _forget_plan(self) -> None:
        """Which timed tests the system has is about to be found anew."""
        plan = self._folder.runs.plans().get(self._sut)
        if plan:
            runs = {test: count for test, count in plan.runs.items() if not is_timed(test)}
            self._folder.runs.write_plan(self._sut, replace(plan, runs=runs, is_pending=True))

    def _drop_others(self, current: set[str]) -> None:
        """This system's runs of its earlier timed tests, none of which has failed; and the tests that nobody has."""
        suite, runs = self._folder.suite, self._folder.runs
        for test in suite.ids():
            if is_timed(test) and test not in current and suite.is_unedited(test):
                for run in runs.ids(self._sut, test):
                    runs.delete(run)
                if not runs.ids(test=test):
                    suite.delete(test)
