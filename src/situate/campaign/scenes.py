"""The pipeline of a project of scenes: abstract tests are generated, placed and simulated."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import Diagnostic, InputError, warning
from situate.base.progress import Progress
from situate.campaign import ros2_systems, systems
from situate.campaign.executor import Executor
from situate.campaign.fresh import FreshScenes
from situate.campaign.judging import kept_demands, open_judged
from situate.campaign.pipeline import GeneratedSuite, Request
from situate.campaign.placing import REGENERATE, check_samples, place_tests, renderer_of
from situate.campaign.proofs import trusted_outcomes
from situate.campaign.scene_goals import SceneGoals
from situate.campaign.scene_player import ScenePlayer, SceneTrial
from situate.campaign.trial import Trial, WorkerSetup
from situate.coverage.goal import PROOFS, GoalsFile, Triggers
from situate.generate.settings import STRATEGIES
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.model.specification import Setting
from situate.model.trace import Appeared, Header
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.simulate.adapter import SimulationError
from situate.simulate.job import Job, RunConfig
from situate.store.documents import digest
from situate.store.folder import OutputFolder
from situate.store.kept import Kept
from situate.store.layout import RunId
from situate.store.validation import require_valid
from situate.targets.target import SCENE

_LATER_DEFAULTS = re.compile(
    r", ((highest|drivers|assignments|expect|breaks)=\(\)"
    r"|(sent|read_once|again)=False|robot=None|variation=0|(interactions|pairs)=''|channel='signal'|share=1\.0)"
)
"""Fields that version 0.2 lacked. At their defaults they stay out of a digest, so that its results still count."""


class ScenePipeline(SceneGoals):
    stage = "simulate"
    seeds_runs = False
    stops_early = False

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._specification = project.specification
        self._placed: set[tuple[Path, str]] = set()  # the tests whose scenes we have just written, and need not check

    def setup(self, sut: str | None, *, is_remote: bool = False) -> WorkerSetup:
        project = self._project
        config = systems.config_of(project, sut)
        simulation = config.simulation
        started = {} if simulation.command else config.suts  # a simulator's command starts them itself
        for name, one in started.items():
            if not (one.python or one.command):
                raise InputError.at(project.settings_file, f"sut.{name}: give 'python' or 'command'")
            systems.check_controller(project, one.python)
        if not is_remote:
            systems.require_posix()
            if simulation.command:
                systems.check_command(project, simulation.command, "simulation")
            else:
                for name, one in started.items():
                    systems.check_command(project, one.command, f"sut.{name}")
                systems.check_simulator(simulation.simulator, project.settings_file)
                systems.check_faults(project, simulation.simulator)
        ros2_systems.check_ros2(project, config, is_remote=is_remote)
        return WorkerSetup(config=config, player=ScenePlayer, kept=kept_demands(project))

    def check(self) -> list[Diagnostic]:
        from situate.campaign.kept import check_kept

        project = self._project
        for kept, file in project.kept.values():
            check_kept(self._specification, kept, file)
        for sut in project.settings.sut:
            self.setup(sut)
        if project.settings.sut:
            renderer_of(project, project.settings.simulation.target_name)
        if not self._specification.requirements:
            return [warning(project.settings_file, "there is no requirement", "write a scenario in a .scn file")]
        return list(ros2_systems.unmapped(project))

    def check_request(self, request: Request) -> None:
        project = self._project
        project.require_known("strategy", request.strategies, STRATEGIES)
        if request.fragment is not None:
            known = [*self._specification.contexts, *self._specification.missions]
            project.require_known("context", [request.fragment], known)
        if request.criterion is not None:
            project.require_known("criterion", [request.criterion], self._specification.criteria)
        if request.budget is not None and request.budget < 1:
            raise InputError.at(project.folder, f"a budget of {request.budget} tests is too small", "give at least 1")
        if request.tests and request.until_covered:
            raise InputError.at("", "give --test or --until-covered, not both")
        check_samples(request.samples)

    def generate(
        self, folder: OutputFolder, request: Request, seed: int, progress: Progress
    ) -> GeneratedSuite[AbstractTest]:
        from situate.campaign.scene_suite import abstract_tests
        from situate.ontology.ecore import write_ecore
        from situate.ontology.xmi import XmiWriter

        known = tuple(folder.suite.read_all()) if request.goals else ()
        tests, goals = abstract_tests(self._project, request, seed, known, progress)
        metamodel = self._specification.metamodel
        folder.suite.write_metamodel(write_ecore(metamodel))
        xmi = XmiWriter(metamodel)
        for test in tests:
            folder.suite.write(test, xmi.write(test))
        if request.goals:
            folder.suite.write_goals(self._merged(folder.suite.goals(), goals))
        else:
            folder.suite.write_goals(replace(goals, origins=self.origins(goals.strategies)))
        return GeneratedSuite({test.id: test for test in tests}, goals.goals)

    def origins(self, strategies: Sequence[str]) -> tuple[str, ...]:
        """Names, titles and places are left out, as they shape no run."""
        specification, base = self._specification, self._specification.base
        parts: list[object] = [_shaping(base) if base else None]
        parts += [_shaping(mission) for mission in specification.missions.values()]
        parts += [(assumption.scope, assumption.formula) for assumption in specification.assumptions.values()]
        parts += specification.tolerated
        floor = specification.site and specification.site.map
        if floor:
            parts.append((digest(floor.cells), floor.columns, floor.resolution, floor.origin))
        if "written" in strategies:
            parts += [_shaping(test) for test in specification.tests.values()]
            parts += [replace(drawn, why="", names=()) for drawn in self._project.tests]
        return tuple(sorted({digest(_LATER_DEFAULTS.sub("", ascii(part)).encode()) for part in parts}))

    def prepare(
        self,
        folder: OutputFolder,
        tests: Mapping[str, AbstractTest | None],
        samples: int,
        seed: int,
        executor: Executor,
        progress: Progress,
    ) -> Sequence[Diagnostic]:
        abstract = self.abstract_tests(folder, tests)
        target = executor.config.simulation.target_name
        warnings = place_tests(
            self._project,
            folder,
            abstract,
            target=target,
            samples=samples,
            seed=seed,
            progress=progress,
            executor=executor,
        )
        self._placed.update((folder.path, id) for id in abstract)
        return warnings

    def abstract_tests(self, folder: OutputFolder, tests: Mapping[str, AbstractTest | None]) -> dict[str, AbstractTest]:
        """Checked against the model. A test of which a user has supplied only scenes is left out."""
        found = {}
        for id, given in tests.items():
            test = given or folder.suite.read(id)
            if test is not None:
                require_valid(test, self._specification, folder.suite.definition(id))
                found[id] = test
        return found

    def trials(
        self, folder: OutputFolder, config: RunConfig, test: str, repeats: int | None, seed: int
    ) -> list[Callable[[], Trial]]:
        suite, target = folder.suite, config.simulation.target_name
        hint = f"run 'situate concretise' with --target {target}"
        files = suite.scene_files(test)
        if not files:  # it would drop out unseen
            raise InputError.at(suite.path(test), "the test has not been placed", hint)
        if (folder.path, test) not in self._placed:
            for file in files:
                suite.read_scene(test, file, self._specification)
                if target != SCENE and not suite.read_target_files(test, file, target):
                    message = f"the scene has no files for the target '{target}'"
                    raise InputError.at(suite.path(test, file), message, hint)
        abstract = suite.read(test)
        # A test that does not say why it exists was made by hand too.
        is_generated = bool(abstract and abstract.why and not abstract.names and test not in self._project.kept)

        def load(file: str, repeat: int) -> Trial:
            target_files = {} if target == SCENE else suite.read_target_files(test, file, target)
            scene = suite.read_scene(test, file)
            return SceneTrial(Job(scene, target_files, repeat=repeat, scene_file=file, is_generated=is_generated))

        return [partial(load, file, repeat) for repeat in range(repeats or config.simulation.repeats) for file in files]

    def fresh_source(self, folder: OutputFolder, config: RunConfig, seed: int) -> FreshScenes:
        goals = folder.suite.goals()
        if self._specification.has_traffic and goals and "encounters" in goals.strategies:
            from situate.campaign.fresh_encounters import FreshEncounters

            return FreshEncounters(self._project, folder, config, seed)
        return FreshScenes(self._project, folder, config, seed)

    def scene_of_run(self, folder: OutputFolder, run: RunId) -> Scene:
        """With the run's seed, which would otherwise follow from the test's id and the number of the repeat."""
        file = folder.played_file(run)
        scene = folder.suite.read_scene(run.test, file, self._specification)
        repeat = max(0, run.number - 1) // len(folder.suite.scene_files(run.test))
        return replace(scene, run_seed=Job(scene, {}, repeat=repeat).seed)

    def keep(self, folder: OutputFolder, test: str, trace: TraceResult | None, requirements: tuple[str, ...]) -> Kept:
        from situate.campaign.kept import context_of
        from situate.generate.identity import graph_of, id_of

        scene = self._first_scene(folder, test) if trace is None else self._scene_as_run(folder, trace)
        context = context_of(self._specification, scene, f"Kept as a regression test for {' and '.join(requirements)}.")
        is_kept = test in self._project.kept and self._project.kept[test][0].scene.objects == scene.objects
        # A shrunk case has the id of the test that it came from, and now gets one of its own.
        id = test if is_kept else id_of(graph_of(context, self._specification.metamodel.individuals))
        return Kept(requirements=requirements, test=replace(context, id=id), scene=replace(scene, test=id))

    def made_to_trigger(self, test: AbstractTest) -> tuple[str, ...]:
        goals = set(test.goals)
        return tuple(dict.fromkeys(name for goal, name in self._triggered_by_goal.items() if goal in goals))

    @cached_property
    def _triggered_by_goal(self) -> dict[str, str]:
        from situate.coverage.goals import list_goals

        goals = list_goals(self._specification)
        return {goal.name: goal.tick.requirement for goal in goals if isinstance(goal.tick, Triggers)}

    def _merged(self, old: GoalsFile | None, new: GoalsFile) -> GoalsFile:
        """The folder's account of its goals, brought up to date with that of some further tests."""
        if old is None:
            return new
        if old.model != new.model:  # its proofs are void, but its tests stay
            return replace(new, has_kept=old.has_kept, narrowed=old.narrowed, origins=old.origins)
        outcomes = {goal.name: goal for goal in (*trusted_outcomes(self, old), *new.goals)}
        return replace(old, proofs=PROOFS, goals=tuple(outcomes.values()))

    def _first_scene(self, folder: OutputFolder, test: str) -> Scene:
        """The one that the folder has, or else the one that the test would get."""
        from situate.placement.scene import Placer, Unplaceable

        files = folder.suite.scene_files(test)
        if files:
            return folder.suite.read_scene(test, files[0], self._specification)
        try:
            return next(Placer(self._specification, self.abstract_tests(folder, {test: None})[test]).samples(0, 1))
        except Unplaceable as error:
            raise InputError.at(folder.suite.path(test), str(error), REGENERATE) from None

    def _scene_as_run(self, folder: OutputFolder, trace: TraceResult) -> Scene:
        """The events that the run did without are no part of what it shows, so later runs may lack them too."""
        run = RunId.of_trace(trace.path)
        assert run is not None
        scene = self.scene_of_run(folder, run)
        if not self._starts_as_planned(folder, trace, scene):
            raise folder.placed_anew(run)
        missed = {one.event for one in trace.missed}
        events = [replace(event, maybe=True) if index in missed else event for index, event in enumerate(scene.events)]
        return replace(scene, events=tuple(events))

    def _starts_as_planned(self, folder: OutputFolder, trace: TraceResult, scene: Scene) -> bool:
        """A trace without a receipt has only its first records to show which scene it is of."""
        from situate.simulate.runner import check_start

        records = open_judged(self._project, folder.path, trace).records()
        start = list(takewhile(lambda record: isinstance(record, Header) or record.t == 0, records))
        if not any(isinstance(record, Header) and record.si for record in start):
            return True
        poses = {}
        for record in start:
            if isinstance(record, Appeared):
                poses[record.id] = {name: value for name, value in record.values.items() if value is not None}
        try:
            check_start(replace(scene, events=(), subject=None), poses)
        except SimulationError:
            return False
        return True


def _shaping(setting: Setting) -> tuple[object, ...]:
    roles = setting.drivers, setting.assignments, setting.expect
    return setting.fragment, setting.events, setting.duration, *(roles if any(roles) else ())
