"""What `falsify` has found: its summary, and how that is drawn up from the search's runs."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from situate.campaign.unmoved import unmoved_requirements
from situate.model.context import AbstractTest
from situate.search.evaluator import Evaluator
from situate.search.score import Score
from situate.store.folder import OutputFolder
from situate.store.results import PASSED, UNJUDGED, UNTESTED, VIOLATED

if TYPE_CHECKING:
    from situate.search.falsify import FalsifyOptions, SearchState
    from situate.search.table import Curve


class KeptFailure(Struct, frozen=True, kw_only=True):
    test: str  # its written name, or its id
    scene: str  # the two files, in the search's folder
    trace: str
    violated: dict[str, str]  # each requirement with its first reason
    objectives: dict[str, float]
    weights: dict[str, float]  # those that differed from the settings in this run
    avoided_by: dict[str, float] | None  # weights under which the scene passes


class SearchedTest(Struct, frozen=True, kw_only=True):
    test: str
    simulations: int
    failing: int  # runs
    first_failure: int | None  # counted in this test's simulations
    worst: dict[str, float]  # of each objective or margin


class Falsified(Struct, frozen=True, kw_only=True):
    """The summary of `falsify`."""

    version: Literal[1] = 1
    model: str  # the hash of the ontology and the scenario files
    sut: str
    seed: int
    simulations: int
    errors: int  # runs that broke off
    inconclusive: int  # runs that left a requirement open
    untested: tuple[str, ...]  # the requirements that no run satisfied or violated
    tests: tuple[SearchedTest, ...]
    failures: tuple[KeptFailure, ...]
    warnings: tuple[str, ...]
    departed: tuple[str, ...] = ()  # the written tests that had an event late or never in every run
    unmet: dict[str, tuple[str, ...]] = {}  # of each test, what it expects and no run of it has triggered

    def status(self, *, allow_inconclusive: bool = False, allow_untested: bool = False) -> int:
        """1 if any run failed, kept or not; 3 if one could not be judged; 4 for an untested requirement."""
        if any(test.failing for test in self.tests):
            return VIOLATED
        if self.errors or self.departed or self.unmet or (self.inconclusive and not allow_inconclusive):
            return UNJUDGED
        return UNTESTED if self.untested and not allow_untested else PASSED


def withdraw_clean_search(out: OutputFolder) -> None:
    """An earlier search that found nothing must not stand for one that is stopped. Found failures stay."""
    folder = out.search("falsify")
    earlier = folder.summary(Falsified)
    if earlier and earlier.status() != VIOLATED:
        with folder.lock():
            folder.withdraw_summary()


def conclude(
    evaluator: Evaluator, tests: Sequence[AbstractTest], states: Sequence["SearchState"], options: "FalsifyOptions"
) -> Falsified:
    """Leaves the failures, the table of runs and the summary in the search's folder."""
    from situate.search.table import leave_records

    by_id = {test.id: test for test in tests}
    failures = _keep_failures(evaluator, states, options)
    searched, curves = _account(evaluator, options, by_id)
    # To find no failure says nothing of a requirement that was left open or never triggered.
    finished = [
        (candidate.scene.test, score)
        for candidate, score in evaluator.runs
        if score.error is None and options.is_sought(candidate)
    ]
    scores = [score for _, score in finished]
    names = [options.requirement] if options.requirement else list(evaluator.config.specification.requirements)
    result = Falsified(
        model=evaluator.workspace.project.digest,
        sut=evaluator.config.sut_name,
        seed=options.seed,
        simulations=evaluator.spent,
        errors=sum(score.error is not None for _, score in evaluator.runs),
        inconclusive=sum("inconclusive" in _verdicts(score, names) for score in scores),
        untested=_untested(evaluator, scores, names),
        tests=tuple(searched),
        failures=tuple(failures),
        warnings=evaluator.all_warnings(),
        departed=_departed(evaluator, finished, by_id),
        unmet=_unmet(finished, tests),
    )
    leave_records(evaluator, f"The worst of {options.objectives[0]}", curves, tests)
    evaluator.folder.write_summary(result)
    return result


def _keep_failures(
    evaluator: Evaluator, states: Sequence["SearchState"], options: "FalsifyOptions"
) -> list[KeptFailure]:
    found = []
    for state in states:
        found += [(state.space.test, one) for one in state.found]
    found.sort(key=lambda pair: (pair[0].label, options.objectives[0].safety(pair[1].score)))
    stored = evaluator.keep([(test, one.candidate) for test, one in found])
    failures = []
    for (test, one), case in zip(found, stored, strict=True):
        if case.score.violated != one.score.violated:
            evaluator.warn(f"{case.file} gave other verdicts when it was run again: the system is not repeatable")
        listed = {name: one.score.requirements[name].failures for name in one.score.violated}
        failure = KeptFailure(
            test=test.label,
            scene=case.file,
            trace=case.trace,
            violated={name: own[0].reason if own else "" for name, own in listed.items()},
            objectives=one.score.objectives,
            weights=dict(one.candidate.weights),
            avoided_by=one.avoided_by,
        )
        failures.append(failure)
    return failures


def _verdicts(score: Score, names: Sequence[str]) -> set[str]:
    return {score.requirements[name].verdict for name in names}


def _untested(evaluator: Evaluator, scores: Sequence[Score], names: Sequence[str]) -> tuple[str, ...]:
    unmoved = unmoved_requirements(evaluator.config.specification, (score.motion for score in scores))
    untested = []
    for name in names:
        could_not_fail = name in unmoved or all(score.requirements[name].foregone for score in scores)
        telling = ("violated",) if could_not_fail else ("violated", "satisfied")
        if not any(score.requirements[name].verdict in telling for score in scores):
            untested.append(name)
    return tuple(untested)


def _departed(
    evaluator: Evaluator, finished: Sequence[tuple[str, Score]], tests: Mapping[str, AbstractTest]
) -> tuple[str, ...]:
    """A search may well stray into scenes where an event stays away, but not spend all its runs there."""
    departed = {id for id, _ in finished} - {id for id, score in finished if not score.missed}
    kept = evaluator.workspace.project.kept
    return tuple(sorted(tests[id].label for id in departed if tests[id].names or id in kept))


def _unmet(finished: Sequence[tuple[str, Score]], tests: Sequence[AbstractTest]) -> dict[str, tuple[str, ...]]:
    """A test that the budget did not reach has met nothing either. A demand that was excused does not count."""
    triggered = defaultdict[str, set[str]](set)
    for id, score in finished:
        triggered[id].update(name for name, judgement in score.requirements.items() if judgement.was_triggered)
    unmet = {test.label: tuple(name for name in test.expect if name not in triggered[test.id]) for test in tests}
    return {label: names for label, names in sorted(unmet.items()) if names}


def _account(
    evaluator: Evaluator, options: "FalsifyOptions", tests: Mapping[str, AbstractTest]
) -> tuple[list[SearchedTest], dict[str, "Curve"]]:
    """Of each test: how its search went, and how its first objective got worse."""
    spent: Counter[str] = Counter()
    sought: dict[str, list[tuple[int, Score]]] = defaultdict(list)  # each score with the test's simulations by then
    for candidate, score in evaluator.runs:
        label = tests[candidate.scene.test].label
        spent[label] += 1
        if options.is_sought(candidate):
            sought[label].append((spent[label], score))
    searched, curves = [], {}
    for label, runs in sorted(sought.items()):
        failing = [number for number, score in runs if options.is_failure(score)]
        records = {objective.name: objective.records(runs) for objective in options.objectives}
        test = SearchedTest(
            test=label,
            simulations=spent[label],
            failing=len(failing),
            first_failure=min(failing, default=None),
            worst={name: curve[-1][1] for name, curve in records.items() if curve},
        )
        searched.append(test)
        if len(runs) > 1:
            curves[label] = records[options.objectives[0].name]
    return searched, curves
