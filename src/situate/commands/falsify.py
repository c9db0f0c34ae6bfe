"""`situate falsify`: searches what the tests leave open for failures."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from situate.base.diagnostic import InputError, suggest
from situate.base.progress import Progress
from situate.campaign.unmoved import unmoved_requirements
from situate.commands.repair import Repaired
from situate.commands.searching import check_requirement, open_evaluator, require_tunable, tests_of, warnings_of
from situate.commands.selection import label_of
from situate.project.loader import PathLike, Project, open_project
from situate.store.folder import as_json, read_json
from situate.store.results import PASSED, UNJUDGED, UNTESTED, VIOLATED

if TYPE_CHECKING:
    from situate.search.adaptive import Situation
    from situate.search.evaluator import Evaluator
    from situate.search.falsify import FalsifyOptions, SearchState
    from situate.search.score import Score
    from situate.search.table import Curve

RESULT_FILE = "falsify.json"


class KeptFailure(Struct, frozen=True, kw_only=True):
    test: str  # its written name, or its id
    scene: str  # the two files, in the search's folder
    trace: str
    violated: dict[str, str]  # each requirement with its first reason
    objectives: dict[str, float]
    weights: dict[str, float]  # those that differed from the settings in this run
    avoided_by: dict[str, float] | None  # weights under which the scene passes


class Searched(Struct, frozen=True, kw_only=True):
    test: str
    simulations: int
    failing: int  # runs
    first_failure: int | None  # counted in this test's simulations
    worst: dict[str, float]  # of each objective or margin


class Falsified(Struct, frozen=True, kw_only=True):
    """The content of `falsify.json`."""

    version: Literal[1] = 1
    model: str  # the hash of the ontology and the scenario files
    sut: str
    seed: int
    simulations: int
    errors: int  # runs that broke off
    inconclusive: int  # runs that left a requirement open
    untested: tuple[str, ...]  # the requirements that no run satisfied or violated
    tests: tuple[Searched, ...]
    failures: tuple[KeptFailure, ...]
    warnings: tuple[str, ...]
    departed: tuple[str, ...] = ()  # the written tests that had an event late or never in every run

    def status(self, *, allow_inconclusive: bool = False, allow_untested: bool = False) -> int:
        """1 if any run failed, kept or not; 3 if one could not be judged; 4 for an untested requirement."""
        if any(test.failing for test in self.tests):
            return VIOLATED
        if self.errors or self.departed or (self.inconclusive and not allow_inconclusive):
            return UNJUDGED
        return UNTESTED if self.untested and not allow_untested else PASSED


def falsify_tests(
    project: PathLike | Project,
    *,
    out: PathLike = "out",
    tests: Sequence[str] = (),
    objectives: Sequence[str] = (),
    requirement: str | None = None,
    budget: int = 500,
    failures: int = 3,
    avoidable: bool = False,
    change: float = 0.2,
    weights: bool = False,
    adaptive: PathLike | None = None,
    random: bool = False,
    sut: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Falsified:
    """Searches each test until it has given so many different `failures`, and leaves them in `out/search/falsify`.

    At most one of these: `avoidable` keeps only failures that a `change` of the weights avoids, `weights` searches the
    weights too, and `adaptive` names the `repair.json` whose table gives each scene its weights.
    """
    from situate.search.adaptive import adapted
    from situate.search.falsify import FalsifyOptions, falsify
    from situate.search.objective import search_objectives

    project = open_project(project)
    specification = project.specification
    if avoidable + weights + (adaptive is not None) > 1:
        raise InputError.at("", "give only one of avoidable, weights and adaptive")
    if failures < 1 or not change > 0:
        raise InputError.at("", f"failures and change must be above 0, not {failures} and {change:g}")
    check_requirement(project, requirement)
    if avoidable or weights:
        require_tunable(project, sut)
    options = FalsifyOptions(
        objectives=search_objectives(
            specification, objectives or ([*specification.objectives, requirement] if requirement else ())
        ),
        seed=seed,
        failures=failures,
        requirement=requirement,
        varies_weights=weights,
        avoidable=change if avoidable else None,
        is_random=random,
        adapt=partial(adapted, table := _table(project, sut, adaptive)),
    )
    with open_evaluator(
        project,
        out,
        "falsify",
        budget=budget,
        sut=sut,
        jobs=jobs,
        resume=resume,
        scheduler=scheduler,
        progress=progress,
    ) as evaluator:
        chosen = tests_of(project, out, tests, seed, progress)
        if table and not any(row.test == test.id for row in table for test in chosen):
            evaluator.warnings["the adaptive table has no situation of these tests, so no weight is changed"] = None
        states = falsify(evaluator, chosen, options)
        return _conclude(project, evaluator, states, options, {test.id: label_of(test) for test in chosen})


def _table(project: Project, sut: str | None, path: PathLike | None) -> Sequence["Situation"]:
    from situate.commands.simulate import config_of

    if path is None:
        return ()
    table, config = read_json(Path(path), Repaired).table, config_of(project, sut, is_remote=True)
    if not table:
        raise InputError.at(Path(path), "its table has no situation", "run 'situate repair' on some failures first")
    for name in (name for row in table for name in row.weights if name not in config.sut.parameters):
        raise InputError.at(
            Path(path), f"sut.{config.sut_name} has no parameter '{name}'", suggest(name, config.sut.parameters)
        )
    return table


def _conclude(
    project: Project,
    evaluator: "Evaluator",
    states: list["SearchState"],
    options: "FalsifyOptions",
    labels: dict[str, str],
) -> Falsified:
    from situate.search.table import leave_records

    found = [(state.space.test, one) for state in states for one in state.found]
    found.sort(key=lambda pair: (labels[pair[0].id], options.objectives[0].safety(pair[1].score)))
    kept = []
    for (test, one), (scene, trace, again) in zip(found, evaluator.keep([(t, f.trial) for t, f in found]), strict=True):
        if again.violated != one.score.violated:
            evaluator.warnings[f"{scene} gave other verdicts when it was run again: the system is not repeatable"] = (
                None
            )
        reasons = {name: one.score.requirements[name].failures for name in one.score.violated}
        kept.append(
            KeptFailure(
                test=labels[test.id],
                scene=scene,
                trace=trace,
                violated={name: listed[0].reason if listed else "" for name, listed in reasons.items()},
                objectives=one.score.objectives,
                weights=dict(one.trial.weights),
                avoided_by=one.avoided_by,
            )
        )
    tests, curves = _account(evaluator, options, labels)
    inconclusive, untested = _unsettled(evaluator, options)
    result = Falsified(
        model=project.digest,
        sut=evaluator.config.sut_name,
        seed=options.seed,
        simulations=evaluator.spent,
        errors=sum(score.error is not None for _, score in evaluator.runs),
        inconclusive=inconclusive,
        untested=untested,
        tests=tuple(tests),
        failures=tuple(kept),
        warnings=warnings_of(evaluator),
        departed=_departed(project, evaluator, options, labels),
    )
    leave_records(evaluator, f"The worst of {options.objectives[0]}", curves)
    evaluator.folder.write(RESULT_FILE, as_json(result))
    return result


def _unsettled(evaluator: "Evaluator", options: "FalsifyOptions") -> tuple[int, tuple[str, ...]]:
    """To find no failure says nothing of a requirement that was left open or never triggered."""
    names = [options.requirement] if options.requirement else list(evaluator.config.specification.requirements)
    scores = [score for trial, score in evaluator.runs if score.error is None and options.is_sought(trial)]
    verdicts = [{name: score.requirements[name].verdict for name in names} for score in scores]
    unmoved = unmoved_requirements(evaluator.config.specification, (score.motion for score in scores))
    untested = []
    for name in names:
        telling = ("violated",) if name in unmoved else ("violated", "satisfied")
        if not any(one[name] in telling for one in verdicts):
            untested.append(name)
    return sum("inconclusive" in one.values() for one in verdicts), tuple(untested)


def _departed(
    project: Project, evaluator: "Evaluator", options: "FalsifyOptions", labels: dict[str, str]
) -> tuple[str, ...]:
    """A search may well stray into scenes where an event stays away, but not spend all its runs there."""
    runs = [
        (trial.scene.test, score) for trial, score in evaluator.runs if score.error is None and options.is_sought(trial)
    ]
    departed = {test for test, _ in runs} - {test for test, score in runs if not score.missed}
    return tuple(sorted(labels[test] for test in departed if labels[test] != test or test in project.kept))


def _account(
    evaluator: "Evaluator", options: "FalsifyOptions", labels: dict[str, str]
) -> tuple[list[Searched], dict[str, "Curve"]]:
    runs: dict[str, list[tuple[int, Score]]] = {}
    counts: dict[str, int] = {}
    for trial, score in evaluator.runs:
        label = labels[trial.scene.test]
        counts[label] = counts.get(label, 0) + 1
        if options.is_sought(trial):
            runs.setdefault(label, []).append((counts[label], score))
    tests, curves = [], {}
    for label, own in sorted(runs.items()):
        failing = [number for number, score in own if options.is_failure(score)]
        records = {objective.name: objective.records(own) for objective in options.objectives}
        worst = {name: curve[-1][1] for name, curve in records.items() if curve}
        first = min(failing, default=None)
        tests.append(
            Searched(test=label, simulations=counts[label], failing=len(failing), first_failure=first, worst=worst)
        )
        if len(own) > 1:
            curves[label] = records[options.objectives[0].name]
    return tests, curves
