"""Says for each test and requirement whether it newly fails, is mended, still fails, or cannot be told.

The two claims are not held to the same proof. One pair of runs makes a test *newly failing*. To be *mended*, every run
of the test must be whole and paired, none of the new system's may fail, and wherever the old one failed, the new one
must have met the demand. A demand that never arose, or was excused, has not been met.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from situate.compare.comparison import Cause, Change
from situate.compare.sides import Pair, Pairing, Side, SideRun
from situate.model.timed import is_timed
from situate.report.wording import describe_failure

Outcome = Literal["newly_failing", "mended", "still_failing", "passing"] | Cause

_EVIDENCE = {"satisfied": 2, "satisfied until it was excused": 1}
"""How much a run shows in the system's favour. In any other state it shows nothing."""


def state_of(side: Side, run: SideRun, requirement: str) -> str:
    """The verdict, in words that tell a pass which shows little or nothing from a full one."""
    judgement = run.result.requirements.get(requirement)
    if judgement is None:
        return "inconclusive"
    if judgement.verdict == "untriggered" and judgement.excused_by:
        return "only excused"
    if judgement.verdict != "satisfied":
        return judgement.verdict
    if requirement in side.results.unmoved:
        return "satisfied by a subject that never moved"
    if judgement.foregone:
        return "satisfied where it could not fail"
    return "satisfied until it was excused" if judgement.excused_by else "satisfied"


def outcome_of(pairing: Pairing, pair: Pair, requirement: str) -> Outcome:
    old, new = state_of(pairing.old, pair.old, requirement), state_of(pairing.new, pair.new, requirement)
    if new == "violated":  # which stands, even if the run broke off later
        return "still_failing" if old == "violated" else "newly_failing"
    if not pair.is_sound:
        return "unfinished"
    if not pairing.has_one_model:
        return "model" if old == "violated" else "passing"
    if new == "inconclusive":
        return "inconclusive"
    if old == "violated":
        return "mended" if new == "satisfied" else "untested"
    was_shown = _EVIDENCE.get(old, 1 if old == "inconclusive" else 0)
    return "untested" if _EVIDENCE.get(new, 0) < was_shown else "passing"


def changes_of(pairing: Pairing) -> list[Change]:
    """The gravest kind first; then by requirement, with written tests ahead of the others."""
    changes = [*_unpaired(pairing), *_unrun(pairing), *_unfinished(pairing)]
    in_doubt = {change.test for change in changes}
    for pairs in pairing.by_test():
        for requirement in pairing.requirements:
            changes += _of_requirement(pairing, pairs, requirement, may_be_mended=pairs[0].test not in in_doubt)
    kinds = ["newly_failing", "undecided", "mended", "still_failing"]
    return sorted(changes, key=lambda one: (kinds.index(one.kind), one.requirement, not one.names, one.test))


def _of_requirement(
    pairing: Pairing, pairs: Sequence[Pair], requirement: str, *, may_be_mended: bool
) -> Iterator[Change]:
    """For the pairs of one test."""
    first: dict[Outcome, Pair] = {}
    for pair in pairs:
        first.setdefault(outcome_of(pairing, pair, requirement), pair)

    def shown_by(pair: Pair, change: Change) -> Change:
        return replace(
            change,
            runs=len(pairs),
            old_failed=sum(violates(one.old, requirement) for one in pairs),
            new_failed=sum(violates(one.new, requirement) for one in pairs),
            old_trace=pair.old.id.trace,
            new_trace=pair.new.id.trace,
        )

    if first.keys() <= {"passing", "unfinished"}:
        return
    blank = Change(
        kind="undecided", test=pairs[0].test, names=pairs[0].new.result.names, requirement=requirement, reason=""
    )
    if shown := first.get("newly_failing"):
        yield shown_by(shown, replace(blank, kind="newly_failing", reason=_failure(shown.new, requirement)))
        return
    if shown := first.get("still_failing"):
        yield shown_by(shown, replace(blank, kind="still_failing", reason=_failure(shown.new, requirement)))
    causes: tuple[Cause, ...] = ("model", "inconclusive", "untested")
    for cause in causes:
        if shown := first.get(cause):
            yield shown_by(shown, replace(blank, cause=cause, reason=_why(pairing, shown, requirement)))
    if may_be_mended and first.keys() <= {"mended", "passing"}:
        shown = first["mended"]
        yield shown_by(shown, replace(blank, kind="mended", reason=_failure(shown.old, requirement)))


def violates(run: SideRun, requirement: str) -> bool:
    judgement = run.result.requirements.get(requirement)
    return judgement is not None and judgement.verdict == "violated"


def _failure(run: SideRun, requirement: str) -> str:
    failures = run.result.requirements[requirement].failures
    return describe_failure(failures[0]) if failures else "it is violated"


def _why(pairing: Pairing, pair: Pair, requirement: str) -> str:
    if not pairing.has_one_model:
        return "it was violated, and the new run was judged by another model"
    old, new = state_of(pairing.old, pair.old, requirement), state_of(pairing.new, pair.new, requirement)
    return f"it is {new} in both runs" if old == new else f"it was {old}, and is now {new}"


def _unfinished(pairing: Pairing) -> Iterator[Change]:
    for pairs in pairing.by_test():
        pair = next((pair for pair in pairs if not pair.is_sound), None)
        if pair:
            whose, run = ("new", pair.new) if pair.new.problem else ("old", pair.old)
            change = _undecided(run, "unfinished", f"the {whose} system's run {run.problem}")
            yield replace(change, runs=len(pairs), old_trace=pair.old.id.trace, new_trace=pair.new.id.trace)


def _unpaired(pairing: Pairing) -> Iterator[Change]:
    """One for each test. Of its runs that have no partner, it tells of one that fails, if any does."""
    lone: dict[str, list[tuple[str, SideRun]]] = defaultdict(list)
    for whose, runs in ("new", pairing.only_new), ("old", pairing.only_old):
        for run in runs:
            lone[run.id.test].append((whose, run))
    in_both = {run.id.test for run in pairing.old.runs} & {run.id.test for run in pairing.new.runs}
    for test, found in lone.items():
        whose, run = min(found, key=lambda one: (one[1].played is not None, not _violated(one[1])))
        if run.played is None:
            reason = f"the {whose} system's run {run.problem}"
        elif test in in_both:
            reason = f"a run of the {whose} system has no partner with the same scene and seed"
        else:
            reason = f"only the {whose} system has run the test"
            reason += ", which was timed from its own runs" if is_timed(test) else ""
        if violated := _violated(run):
            reason += f"; it violates {', '.join(violated)}"
        change = _undecided(run, "unpaired", reason)
        yield replace(change, new_trace=run.id.trace) if whose == "new" else replace(change, old_trace=run.id.trace)


def _unrun(pairing: Pairing) -> Iterator[Change]:
    """The tests that lack a run, where no run without a partner shows that."""
    told = {run.id.test for run in (*pairing.only_old, *pairing.only_new)}
    for test in sorted({*pairing.old.results.unrun, *pairing.new.results.unrun} - told):
        yield Change(kind="undecided", test=test, requirement="", cause="unpaired", reason="a run of it is missing")


def _violated(run: SideRun) -> list[str]:
    return [name for name in run.result.requirements if violates(run, name)]


def _undecided(run: SideRun, cause: Cause, reason: str) -> Change:
    return Change(
        kind="undecided", test=run.id.test, names=run.result.names, requirement="", cause=cause, reason=reason
    )
