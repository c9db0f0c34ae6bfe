"""The fresh tests of a traffic project: encounters that are timed from the runs so far.

The search learns from every run, so it is the campaign's own, and the workers only place its tests.
"""

from situate.campaign.executor import JudgedRun
from situate.campaign.fresh import FreshScenes, FreshTest, seed_of
from situate.campaign.scene_player import SceneTrial
from situate.campaign.verdicts import StoredVerdicts
from situate.campaign.worker import Generating
from situate.generate.encounters.search import EncounterSearch
from situate.model.context import AbstractTest
from situate.model.timed import is_timed
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.simulate.job import RunConfig
from situate.simulate.runner import decode_records
from situate.store.folder import OutputFolder
from situate.store.layout import RunId


class FreshEncounters(FreshScenes):
    """While the search has no test to give, one of the suite's is placed anew, from which it learns too."""

    def __init__(self, project: Project, folder: OutputFolder, config: RunConfig, seed: int) -> None:
        super().__init__(project, folder, config, seed)
        self._sut, self._verdicts = config.sut_name, StoredVerdicts(project, folder)
        own_seed = seed_of(seed, folder.further().drawn)  # so that each call has other tests
        self._search = EncounterSearch(project.specification, own_seed, config.simulation.duration)
        self._suite = [id for id in self._suite if not is_timed(id)]
        for id in self._suite:
            test = folder.suite.read(id)
            if test:
                self._learn_stored(test)

    def order(self, number: int, had: str) -> Generating:
        while tests := self._search.next_tests(1):
            # The suite has run some already, such as the undisturbed ones.
            if not self._learn_stored(tests[0]):
                return self._placing(tests[0], number, None)
        return super().order(number, had)

    def learn(self, fresh: FreshTest, run: JudgedRun[TraceResult]) -> None:
        assert isinstance(fresh.test, AbstractTest) and isinstance(fresh.trial, SceneTrial)
        records = decode_records(run.recorded.trace) if run.result.error is None else []
        self._search.learn(fresh.test, fresh.trial.job.scene, records, run.result)

    def _learn_stored(self, test: AbstractTest) -> bool:
        """Whether the folder has a run of the test."""
        folder, run = self._folder, RunId(self._sut, test.id, "1")
        if not folder.runs.exists(run) or folder.is_retired(run):
            return False
        result = self._verdicts.of(run)
        if result.error is None:
            scene = folder.suite.read_scene(test.id, folder.played_file(run))
            self._search.learn(test, scene, decode_records(folder.runs.trace(run)), result)
        return True
