"""The pipeline of a project with a net: sequences are generated, and played to the system under test."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from situate.base.diagnostic import Diagnostic, InputError, warning
from situate.base.progress import Progress
from situate.campaign import systems
from situate.campaign.executor import Executor
from situate.campaign.fresh import FreshSequences
from situate.campaign.judging import kept_demands
from situate.campaign.net_player import NetPlayer, SequenceTrial
from situate.campaign.pipeline import GeneratedSuite, Request
from situate.campaign.trial import Trial, WorkerSetup
from situate.coverage.goal import PROOFS, Goal, GoalOutcome, GoalsFile
from situate.model.context import AbstractTest
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.protocol.sequence import Expect, Reach, SendInput, TestSequence, Wait
from situate.simulate.job import RunConfig
from situate.store.documents import digest
from situate.store.folder import OutputFolder
from situate.store.kept import Kept
from situate.store.layout import RunId

if TYPE_CHECKING:
    from situate.protocol.system import System

_MEND = "edit the file to follow the net, or delete it"


class NetPipeline:
    stage = "play"
    seeds_runs = True
    stops_early = True

    def __init__(self, project: Project) -> None:
        from situate.protocol.conformance import CHECKS

        if project.system is None or project.settings.protocol is None:
            raise InputError.at(project.settings_file, "there is no [protocol] table", 'add one, with net = "FILE.net"')
        self._project, self._settings = project, project.settings.protocol
        self._system: System = project.system
        self.checks: Mapping[str, str] = CHECKS
        contents = [file.read_bytes() for file in self._system.marked.files]
        self._net = digest(msgspec.json.encode((contents, self._settings.parameters), order="sorted"))

    def setup(self, sut: str | None, *, is_remote: bool = False) -> WorkerSetup:
        project = self._project
        config = systems.config_of(project, sut)
        chosen, table = config.sut, f"sut.{config.sut_name}"
        if not (chosen.python or chosen.command or chosen.address):
            raise InputError.at(project.settings_file, f"{table}: give 'python', 'command' or 'address'")
        if chosen.ros2 is not None:
            raise InputError.at(project.settings_file, f"{table}: a project with a [protocol] table cannot use 'ros2'")
        systems.check_controller(project, chosen.python)
        if not is_remote:
            systems.require_posix()
            systems.check_command(project, chosen.command, table)
        names = (os.path.relpath(file, project.folder) for file in self._system.marked.files)
        return WorkerSetup(
            config=config,
            player=NetPlayer,
            kept=kept_demands(project),
            net=self._settings,
            model_files=tuple(Path(os.path.normpath(config.folder / name)) for name in names),
            is_exclusive=chosen.address is not None and int(chosen.address.rpartition(":")[2]) != 0,
        )

    def check(self) -> list[Diagnostic]:
        """Warns of the marked states and decisions that no path reaches."""
        from situate.protocol.goals import targets
        from situate.protocol.space.search import PathFinder, count_states

        for name in self._project.settings.sut:
            self.setup(name)
        self._kept_sequences()
        net, limit = self._system.unfolding.net, self._settings.limit
        finder = PathFinder(net, limit=limit)
        count_states(net, limit=limit)  # raises for a net that is too large
        return [
            warning(target.source, f"the {target.name} is proved unreachable, so no test gets there")
            for target in targets(self._system)
            if target.source and finder.shortest(target.waypoints) is None
        ]

    def check_request(self, request: Request) -> None:
        is_narrowed = request.strategies or request.fragment or request.criterion or request.budget is not None
        if is_narrowed or request.samples != 1 or request.until_covered:
            message = "a net's tests take no strategy, fragment, criterion, budget, samples or until-covered"
            raise InputError.at(self._project.settings_file, message)

    def generate(
        self, folder: OutputFolder, request: Request, seed: int, progress: Progress
    ) -> GeneratedSuite[TestSequence]:
        """The sequences do not depend on the seed."""
        from situate.protocol.generator import generate

        kept = self._kept_sequences()
        generated, goals = generate(self._system, self._settings.limit, progress)
        sequences = {sequence.id: sequence for sequence in generated}
        for sequence in kept:
            sequences.setdefault(sequence.id, sequence)
        earlier = folder.suite.goals()
        if earlier and earlier.origins and earlier.origins != self.origins(()):
            # A sequence may be the same as before, but the harness followed the old net as it played it.
            folder.note_change("the net has changed")
            for run in folder.runs.ids():
                folder.runs.supersede(run)
        for sequence in sequences.values():
            folder.suite.write_sequence(sequence)
        account = GoalsFile(
            model=self._project.digest, proofs=PROOFS, has_kept=True, origins=self.origins(()), goals=tuple(goals)
        )
        folder.suite.write_goals(account)
        return GeneratedSuite(sequences, account.goals)

    def origins(self, strategies: Sequence[str]) -> tuple[str, ...]:
        return (self._net,)

    def prepare(
        self,
        folder: OutputFolder,
        tests: Mapping[str, TestSequence | None],
        samples: int,
        seed: int,
        executor: Executor,
        progress: Progress,
    ) -> Sequence[Diagnostic]:
        """A sequence is ready as it is."""
        return ()

    def trials(
        self, folder: OutputFolder, config: RunConfig, test: str, repeats: int | None, seed: int
    ) -> list[Callable[[], Trial]]:
        sequence = self._read(folder, test)
        seeds = [seed + repeat for repeat in range(repeats or 1)]
        kept, _ = self._project.kept.get(test, (None, None))
        if kept and kept.seed is not None:
            seeds[0] = kept.seed
        return [partial(SequenceTrial, sequence, one, self._net) for one in seeds]

    def fresh_source(self, folder: OutputFolder, config: RunConfig, seed: int) -> FreshSequences:
        return FreshSequences(folder, self._net, self._settings.limit, seed)

    def trial_of_run(self, folder: OutputFolder, run: RunId) -> SequenceTrial:
        """A run of version 0.1 has no receipt, and only the results say which seed its campaign had."""
        folder.played_file(run)  # raises if the sequence is another by now
        receipt = folder.runs.receipt(run)
        if receipt is not None and receipt.seed is not None:
            seed = receipt.seed
        else:
            seed = (folder.results().seed or 0) + max(0, run.number - 1)
        return SequenceTrial(self._read(folder, run.test), seed, self._net)

    def keep(self, folder: OutputFolder, test: str, trace: TraceResult | None, requirements: tuple[str, ...]) -> Kept:
        run = RunId.of_trace(trace.path) if trace else None
        sequence = self._read(folder, test)
        # As the generator names them. So a shrunk case, which has the id of its origin, gets one of its own.
        id = f"{sequence.kind}-{digest(msgspec.json.encode(sequence.steps))[:10]}"
        why = f"Kept as a regression test for {' and '.join(requirements)}."
        return Kept(
            requirements=requirements,
            test=AbstractTest(id=id, why=why),
            sequence=replace(sequence, id=id, why=why, goals=()),
            seed=self.trial_of_run(folder, run).seed if run else None,
        )

    def made_to_trigger(self, test: AbstractTest) -> tuple[str, ...]:
        """Only a run shows which checks a sequence brings into play."""
        return ()

    def counted(self, tests: Iterable[AbstractTest], goals: GoalsFile | None) -> Iterable[AbstractTest]:
        return tests

    def own_goals(self, outcomes: Iterable[GoalOutcome]) -> list[Goal]:
        return [Goal(one.name, one.metric, one.kind) for one in outcomes]

    def is_same_model(self, goals: GoalsFile) -> bool:
        """They follow from the net alone, and so outlast a new requirement or kept test."""
        return goals.model == self._project.digest or goals.origins == self.origins(())

    def prove_again(self, goals: GoalsFile) -> Mapping[str, GoalOutcome]:
        """None, as it would take a search of the state space."""
        return {}

    def refutes(self, folder: Path, goal: Goal, proof: GoalOutcome, trace: TraceResult) -> bool:
        from situate.protocol.unreached import refutes

        return refutes(self._system, goal.name, trace)

    def _read(self, folder: OutputFolder, test: str) -> TestSequence:
        sequence = folder.suite.read_sequence(test)
        for problem in self._problems(sequence):
            hint = "if the net has changed, make the tests again with 'situate protocol generate'"
            raise InputError.at(folder.suite.definition(test), problem, hint)
        return sequence

    def _kept_sequences(self) -> list[TestSequence]:
        """Raises InputError for one that the net no longer has the words for: to leave it out could pass for a pass."""
        sequences = []
        requirements = {*self.checks, *self._project.specification.requirements}
        for id, (kept, file) in self._project.kept.items():
            if kept.sequence is None:
                raise InputError.at(file, "the kept test is a scene, and this project has a net", "delete it")
            problems = [f"there is no requirement '{name}'" for name in kept.requirements if name not in requirements]
            problems += self._problems(kept.sequence)
            if problems:
                raise InputError.at(file, f"the kept test no longer fits the net: {problems[0]}", _MEND)
            sequences.append(replace(kept.sequence, id=id))
        return sequences

    def _problems(self, sequence: TestSequence) -> Iterator[str]:
        for number, step in enumerate(sequence.steps, 1):
            match step:
                case SendInput() | Expect():
                    letter = self._system.letter(step.name, step.module, step.args)
                    if letter is None or letter.port.is_input != isinstance(step, SendInput):
                        yield f"step {number}: {step.module} has no such message as '{step.name}' with these values"
                case Reach():
                    unknown = sorted(step.state.keys() - self._system.places.keys())
                    yield from (f"step {number}: there is no place '{name}'" for name in unknown)
                case Wait() if step.seconds < 0:
                    yield f"step {number}: a wait cannot be negative"
