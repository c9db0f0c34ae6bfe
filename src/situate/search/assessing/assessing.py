"""The course of `assess`: pairs of suites are made and run without a fault, and then each fault meets them."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from msgspec.structs import replace

from situate.base.diagnostic import InputError, suggest
from situate.campaign.pipeline import Request
from situate.campaign.scene_suite import abstract_tests
from situate.campaign.trial import WorkerSetup
from situate.campaign.workspace import Workspace, ignore_progress
from situate.model.context import AbstractTest
from situate.placement.scene import Placer, Unplaceable
from situate.project.loader import Project
from situate.search.assessing.assess import Pair, Suites, reference_suites, sizes, try_fault
from situate.search.assessing.assessment import SIDES, Assessment, Fault, curve, summarise
from situate.search.assessing.baseline import matched
from situate.search.assessing.cutting import by_worth
from situate.search.assessing.reruns import FailureCheck, Rerunner, SoundSystem
from situate.search.assessing.seeding import Mutator
from situate.search.evaluator import Evaluator
from situate.search.table import SearchHistory


@dataclass(frozen=True, kw_only=True)
class AssessOptions:
    faults: Sequence[str] | None  # the faulty variants; by default all other systems under test
    mutants: int
    equivalent: Collection[str]
    seeds: int
    size: int | None
    budget: int  # for the faults' runs


class Assessor:
    def __init__(self, workspace: Workspace, options: AssessOptions) -> None:
        self._workspace, self._options = workspace, options
        self._folder = workspace.folder.search("assess")
        self._seeds = range(workspace.seed, workspace.seed + options.seeds)
        self._name = workspace.setup.config.sut_name
        others = [name for name in workspace.project.settings.sut if name != self._name]
        names = others if options.faults is None else options.faults
        self._written = [workspace.setup_of(name) for name in dict.fromkeys(names)]
        self._mutator = Mutator(workspace.setup, self._folder)
        self._mutants = options.mutants if self._mutator.modules else 0
        if not self._written and not self._mutants:
            hint = "add a faulty variant as another [sut.NAME]; mutants need the source of a 'python' controller"
            raise InputError.at(workspace.project.settings_file, "there are no faults to seed", hint)
        self._found: list[Fault] = []
        self._spent = self._reruns = 0

    def assess(self) -> Assessment:
        pairs, unplaced = self._placed_pairs()
        with self._folder.lock(), ExitStack() as lifetime:
            original = self._mutator.original() if self._mutants else self._workspace.setup
            self._sound = SoundSystem(Rerunner(self._workspace, original, lifetime))
            suites = self._reference(pairs)
            for fault, setup in self._faults():
                self._found.append(self._try(fault, setup, suites))
                self._write_summary(suites, ["the assessment is not finished"])
                if self._found[-1].status != "crashes":
                    done = sum(one.status != "crashes" for one in self._found)
                    self._workspace.progress("assess", done, len(self._written) + self._mutants)
            result = self._write_summary(suites, list(self._warnings(suites, unplaced)))
            history = SearchHistory(
                search="assess",
                measure=f"faults detected, of {result.faults}",
                simulations=max(map(len, suites.values())),
                curves={side: curve(self._found, side) for side in SIDES},
            )
            self._folder.write_history(history)
        return result

    def _placed_pairs(self) -> tuple[list[list[Pair]], int]:
        """The pairs of each seed, and how many are left out as one of their two tests cannot be placed."""
        project = self._workspace.project
        placed, unplaced = [], 0
        for done, seed in enumerate(self._seeds, 1):
            pairs = []
            for tests in _partnered(project, seed, self._options.size):
                try:
                    generated, random = (next(Placer(project.specification, test).samples(seed, 1)) for test in tests)
                    pairs.append(Pair(tests[0].label, generated, random))
                except Unplaceable:
                    unplaced += 1
            if not pairs:
                raise InputError.at(project.folder, "no test can be placed together with its random partner")
            placed.append(pairs)
            self._workspace.progress("generate", done, len(self._seeds))
        return placed, unplaced

    def _reference(self, pairs: Sequence[Sequence[Pair]]) -> Suites:
        workspace = self._workspace
        suites = reference_suites(workspace, self._sound, pairs)
        errors = [case.reference.error for cases in suites.values() for case in cases]
        if all(errors):
            hint = f"mend that first; if it reads files next to its source, list them in sut.{self._name}.files"
            message = f"without any fault, no run finishes: {errors[0]}"
            raise InputError.at(workspace.project.settings_file, message, hint)
        return suites

    def _faults(self) -> Iterator[tuple[Fault, WorkerSetup]]:
        """A mutant that crashes does not count, so another is drawn for it."""
        for setup in self._written:
            name = setup.config.sut_name
            yield Fault(name=name, kind="written", folder=f"written/{name}"), setup
        drawn = self._mutator.mutants(self._workspace.seed)
        while self._sound_mutants() < self._mutants:
            mutant = next(drawn, None)
            if mutant is None:
                return
            yield mutant

    def _sound_mutants(self) -> int:
        return sum(fault.kind == "mutant" and fault.status != "crashes" for fault in self._found)

    def _try(self, fault: Fault, setup: WorkerSetup, suites: Suites) -> Fault:
        left = self._options.budget - self._spent
        if left > 0:
            with ExitStack() as lifetime:
                faulty, folder = Rerunner(self._workspace, setup, lifetime), self._folder.variant(fault.folder)
                evaluator = Evaluator(self._workspace, folder, left, executor=faulty.executor, progress=ignore_progress)
                with evaluator.opened():
                    fault = try_fault(evaluator, FailureCheck(self._sound, faulty), suites, fault)
            self._spent += evaluator.spent
            self._reruns += faulty.count
        is_equivalent = fault.name in self._options.equivalent and fault.status in ("undetected", "unseen")
        return replace(fault, status="equivalent") if is_equivalent else fault

    def _write_summary(self, suites: Suites, warnings: Sequence[str]) -> Assessment:
        result = summarise(
            self._found,
            sizes(suites),
            sut=self._name,
            seeds=self._seeds,
            simulations=self._spent,
            warnings=tuple(warnings),
        )
        result = replace(
            result,
            model=self._workspace.project.digest,
            reruns=self._reruns + self._sound.rerunner.count,
            set_aside=tuple(self._sound.set_aside),
        )
        self._folder.write_summary(result)
        return result

    def _warnings(self, suites: Suites, unplaced: int) -> Iterator[str]:
        statuses = {fault.name: fault.status for fault in self._found}
        drawn, wanted = self._sound_mutants(), self._options.mutants
        if drawn < wanted:
            why = "a mutant needs Python source, and must not crash"
            yield f"the controller gives {drawn} mutants, not {wanted}: {why}"
        unassessed = sum(status == "unassessed" for status in statuses.values())
        if unassessed:
            yield f"the budget ran out with {unassessed} faults to go"
        if unplaced:
            yield f"{unplaced} tests are left out of both suites, as they or their random partners cannot be placed"
        references = {id(case): case.reference for cases in suites.values() for case in cases}.values()
        failing = [one.error or f"{one.violated[0]} is violated" for one in references if one.error or one.violated]
        if failing:
            yield f"{len(failing)} tests fail without any fault, and detect nothing by that; in the first, {failing[0]}"
        if self._sound.shows_chance:
            yield "the system without a fault does not repeat its runs, so only a failure that comes every time counts"
        aside = sum(len(fault.set_aside) for fault in self._found)
        if aside:
            yield f"{aside} failures are not counted, as chance or a busy machine may have caused them"
        for name in self._options.equivalent:
            if name not in statuses:
                yield f"there is no fault '{name}'; {suggest(name, statuses)}".removesuffix("; ")
            elif statuses[name] == "detected":
                yield f"'{name}' is not equivalent: a test detects it"


def _partnered(project: Project, seed: int, size: int | None) -> list[tuple[AbstractTest, AbstractTest]]:
    """The default suite, each test with a random one of the same length."""
    base = project.specification.base
    usual = base.duration if base and base.duration is not None else project.settings.simulation.duration
    default, _ = abstract_tests(project, Request(budget=size), seed, (), ignore_progress)
    generated = by_worth(default)
    drawn, _ = abstract_tests(
        project, Request(strategies=["random"], budget=len(generated) or 1), seed, (), ignore_progress
    )
    if not generated or not drawn:
        raise InputError.at(project.folder, "no tests can be generated", "'situate check' may say why")
    return list(zip(generated, matched(project.specification, generated, drawn, usual, seed), strict=True))
