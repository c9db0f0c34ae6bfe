"""What `weights` has found: its summary, and how that is drawn up from the evidence."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from situate.model.context import AbstractTest
from situate.search.evaluator import Candidate, Evaluator
from situate.store.results import PASSED, UNJUDGED, UNTESTED


class Shown(Struct, frozen=True, kw_only=True):
    """A scene in which an outcome depends on a weight."""

    test: str  # its written name, or its id
    scene: str  # in the search's folder
    value: float  # to which the weight was changed
    searched: bool  # false for a scene of the suite


class WeightCoverage(Struct, frozen=True, kw_only=True):
    """The summary of `weights`."""

    version: Literal[1] = 1
    model: str  # the hash of the ontology and the scenario files
    sut: str
    seed: int
    simulations: int
    errors: int  # runs that broke off
    weights: dict[str, dict[str, Shown | None]]  # by weight, and by "path", "safety" and "comfort"
    warnings: tuple[str, ...]

    def status(self) -> int:
        """0 if some outcome depends on every weight; else 3 if runs broke off, and 4 if not."""
        if all(any(outcomes.values()) for outcomes in self.weights.values()):
            return PASSED
        return UNJUDGED if self.errors else UNTESTED


def show_weights(evaluator: Evaluator, tests: Sequence[AbstractTest], *, searches: bool) -> WeightCoverage:
    """Leaves the scenes, the table of runs and the summary in the search's folder."""
    from situate.search.table import leave_records
    from situate.search.weight_coverage import OUTCOMES, cover, effects

    workspace = evaluator.workspace
    all_evidence = cover(evaluator, tests, workspace.seed, searches=searches)
    distinct = {}  # one scene may show several outcomes, and is kept once
    for evidence in all_evidence:
        for witness in evidence.witnesses.values():
            distinct[id(witness.scene)] = witness
    cases = evaluator.keep([(one.test, Candidate(one.scene)) for one in distinct.values()])
    stored = dict(zip(distinct, cases, strict=True))
    weights: dict[str, dict[str, Shown | None]] = {}
    found_after = []  # simulations
    for evidence in all_evidence:
        weights[evidence.name] = dict.fromkeys(OUTCOMES)
        for outcome, witness in evidence.witnesses.items():
            case = stored[id(witness.scene)]
            if case.score.error or any(effects(witness.before, case.score).values()):
                evaluator.warn(f"{case.file} does not count: two runs differ although no weight was changed")
                continue
            shown = Shown(test=witness.test.label, scene=case.file, value=witness.value, searched=witness.is_searched)
            weights[evidence.name][outcome] = shown
            found_after.append(witness.spent)
    if not searches and not evaluator.left:
        evaluator.warn("the budget ended before every test was tried")
    result = WeightCoverage(
        model=workspace.project.digest,
        sut=evaluator.config.sut_name,
        seed=workspace.seed,
        simulations=evaluator.spent,
        errors=sum(score.error is not None for _, score in evaluator.runs),
        weights=weights,
        warnings=evaluator.all_warnings(),
    )
    curve = {spent: float(count) for count, spent in enumerate(sorted(found_after), 1)}
    leave_records(evaluator, "Pairs of a weight and an outcome covered", {"weights": tuple(curve.items())}, tests)
    evaluator.folder.write_summary(result)
    return result
