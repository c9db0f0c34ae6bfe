"""Assessments, shrunk cases and explanations in words."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from situate.model.wording import describe_event
from situate.protocol.colours import spell
from situate.protocol.sequence import Expect, Malformed, SendInput, Wait
from situate.report.wording import counted, describe_failure
from situate.search.assessing.assessment import Assessment, Interval, SetAside, SuiteComparison
from situate.search.explaining.explanation import SURE, Explanation, RankedFactor
from situate.search.shrinking.shrunk import Extent, Shrinkage, Shrunk
from situate.store.folder import OutputFolder
from situate.store.layout import WRITTEN_TESTS

_FACTORS = 10
_FATES = {
    "undetected": "Changed some run, but made no test fail every time",
    "unseen": "Changed no run: no test reaches them, or they are equivalent",
    "equivalent": "Declared equivalent, and not counted",
    "crashes": "Crash even in the plainest test, and are not counted",
    "unassessed": "Not assessed, as the budget ran out",
}
_SET_ASIDE = {
    "chance": "did not come every time",
    "limit": "ran out of time, and finished when given more",
    "sound too": "came without the fault too",
}


def shrinkage_lines(shrinkage: Shrinkage, out: Path) -> Iterator[str]:
    for cause, cases in groupby(shrinkage.cases, key=lambda case: case.cause):
        if cause:
            yield f"Cause: {cause}\n"
        for case in cases:
            what = f"{case.requirement} is violated" if case.requirement else "The run breaks off"
            yield f"{what} {describe_failure(case.failure)}"
            yield from (f"  {line}" for line in (describe_shrinking(case), *case_lines(case)))
            file = "scene" if case.after.steps is None else "sequence"
            yield f"  {file}: {out / case.scene}\n  trace: {out / case.trace}\n"
    found = _shrunk_so_many(shrinkage) if shrinkage.kinds else "There is no failure to shrink"
    yield f"{found} in the runs of {shrinkage.sut}."


def shrinkage_summary(shrinkage: Shrinkage, out: Path) -> Iterator[str]:
    """For the end of `run`: a line for each cause, and where the cases are."""
    for cause, cases in groupby(shrinkage.cases, key=lambda case: case.cause):
        if cause:
            names = dict.fromkeys(case.requirement or "a crash" for case in cases)
            yield f"cause of {' and '.join(names)}: {cause}"
    text = _shrunk_so_many(shrinkage).lower()
    if any(case.text for case in shrinkage.cases):
        text += f": {OutputFolder(out).search('shrink').path / WRITTEN_TESTS}"
    is_done = _kinds_shrunk(shrinkage) == shrinkage.kinds and all(case.minimal for case in shrinkage.cases)
    yield text if is_done else f"{text}; 'situate shrink' may get further"


def _shrunk_so_many(shrinkage: Shrinkage) -> str:
    return f"Shrunk {_kinds_shrunk(shrinkage)} of {counted(shrinkage.kinds, 'kind')} of failure"


def _kinds_shrunk(shrinkage: Shrinkage) -> int:
    """A kind has a case for each of its causes."""
    return len({(case.requirement, case.failure.kind) for case in shrinkage.cases})


def describe_shrinking(case: Shrunk) -> str:
    def extent(one: Extent) -> str:
        if one.steps is not None:
            return counted(one.steps, "step")
        return f"{counted(one.objects, 'object')}, {counted(one.events, 'event')} and {one.seconds:g} s"

    ending = "." if case.minimal else "; 'situate shrink' with a larger budget may get further."
    if case.cause and case.runs > 1:
        ending += f" {case.runs} such failures were shrunk to this cause."
    return f"From {extent(case.before)} to {extent(case.after)}, in {counted(case.simulations, 'simulation')}{ending}"


def case_lines(case: Shrunk) -> Iterator[str]:
    if case.text:
        yield from case.text.splitlines()
        return
    for item in case.objects:
        yield "; ".join((f"{item.id}: {item.type}", *(f"{name} = {value}" for name, value in item.values.items())))
    yield from map(describe_event, case.events)
    for step in case.steps:
        match step:
            case SendInput():
                sent = f"send {spell(step.name, tuple(step.args.values()))}"
                yield f"{sent} ({step.fault})" if step.fault else sent
            case Malformed():
                yield f"send {step.line[:200]!r} ({step.fault})"
            case Expect():
                yield f"expect {spell(step.name, tuple(step.args.values()))}"
            case Wait():
                yield f"wait {step.seconds} s"


def explanation_sentences(explanation: Explanation) -> Iterator[str]:
    """In two steps: what may lead to the outcome, and what comes with it."""
    outcome = f"{'lower' if explanation.lowest else 'higher'} {explanation.outcome}"
    causes = [factor for factor in _once(explanation.factors) if factor.score > explanation.chance]
    effects = [factor for factor in explanation.effects if factor.score > explanation.chance]
    for factor in causes[:3]:
        mean = factor.mean
        against = ""
        # A factor that goes with the outcome's rank need not go with its mean.
        if mean is not None and (mean < explanation.mean) == explanation.lowest:
            against = f": {mean:.3g} in the mean, against {explanation.mean:.3g} in all rows"
        yield f"Where {_state(factor)}, there is a {outcome}{against}."
    if not causes:
        yield f"No factor goes with a {outcome} more than chance would have it, in these {explanation.rows} rows."
    elif causes[0].lead is not None:
        yield _sureness(_once(explanation.factors), explanation.rows)
    if effects:
        yield f"With a {outcome}, {', and '.join(map(_state, effects[:3]))}."


def _once(factors: Sequence[RankedFactor]) -> list[RankedFactor]:
    """Without the second column of each pair."""
    kept: list[RankedFactor] = []
    for factor in factors:
        if not any(one.partner and one.partner.column == factor.column and one.score == factor.score for one in kept):
            kept.append(factor)
    return kept


def _sureness(factors: Sequence[RankedFactor], rows: int) -> str:
    def name(factor: RankedFactor) -> str:
        return f"{factor.column} with {factor.partner.column}" if factor.partner else factor.column

    first = factors[0]
    if (first.lead or 0) >= SURE:
        return f"Of all factors, {name(first)} matters most: it leads in {_percent(first.lead)} of resamples."
    rivals = sorted(factors[1:], key=lambda factor: -(factor.lead or 0))[:2]
    shares = ", ".join(f"{name(factor)} in {_percent(factor.lead)}" for factor in rivals if factor.lead)
    return (
        f"These {rows} rows are too few to tell which factor matters most, or several matter alike:"
        f" {name(first)} leads in {_percent(first.lead)} of resamples{f', {shares}' if shares else ''}."
    )


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.0f} %"


def explanation_lines(explanation: Explanation) -> Iterator[str]:
    yield from explanation_sentences(explanation)
    for heading, factors in ("factor", explanation.factors), ("effect", explanation.effects):
        if factors:
            yield f"\nscore  {'leads' if heading == 'factor' else '':5}  {heading}"
        for factor in _once(factors)[:_FACTORS]:
            yield f"{factor.score:5.2f}  {_percent(factor.lead):>5}  {_state(factor)}"
    yield f"\n{counted(explanation.rows, 'row')}. Chance alone gives scores of up to {explanation.chance:.2f}."


def _state(factor: RankedFactor) -> str:
    """Such as "speed is large to very large (1.2 to 2)"."""
    words = f"{factor.column} is {_from_to(factor.labels[0], factor.labels[-1])}"
    if factor.partner:
        other = f"{factor.partner.column} is {factor.partner.label}"
        return f"{words} and {other}, or neither" if factor.partner.is_alike else f"{words} or {other}, but not both"
    if factor.span is None:
        return words
    low, high = factor.span
    if factor.is_narrow:
        return f"{factor.column} is in a narrow band ({_from_to(f'{low:.4g}', f'{high:.4g}')})"
    return f"{words} ({_from_to(f'{low:.4g}', f'{high:.4g}')})"


def _from_to(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"


def assessment_lines(assessment: Assessment) -> Iterator[str]:
    yield f"Faults detected: the mean over {counted(len(assessment.seeds), 'seed')}, with its 95 % interval.\n"
    yield f"{'':<22}{'faults':>6}{'tests':>7}  {'generated':<24}{'random':<24}lead"
    yield _row("all", assessment)
    yield from (_row(f"  {kind}", comparison) for kind, comparison in assessment.kinds.items())
    yield from (_row(f"cut to {metric}", comparison) for metric, comparison in assessment.reduced.items())
    if level := assessment.level:
        yield (
            f"\nTo detect {level.detected:g} faults, the generated suite needs {counted(level.generated, 'test')}"
            f" and the random one {level.random}."
        )
    for status, heading in _FATES.items():
        names = [fault.name for fault in assessment.details if fault.status == status]
        if names:
            yield f"\n{heading}:"
            yield from (f"  {name}" for name in names)
    aside = [(f"{assessment.sut}, without a fault", assessment.set_aside)]
    aside += [(fault.name, fault.set_aside) for fault in assessment.details]
    if any(failures for _, failures in aside):
        yield "\nFailures that were run again, and set aside:"
    for name, failures in aside:
        yield from (f"  {name}: {line}" for line in _set_aside_lines(failures))


def _set_aside_lines(failures: Sequence[SetAside]) -> Iterator[str]:
    for reason, words in _SET_ASIDE.items():
        own = [one for one in failures if one.reason == reason]
        if own:
            yield f"{len(own)} {words}; the first in {own[0].test}: {own[0].failure}"


def _row(title: str, comparison: SuiteComparison) -> str:
    suites = comparison.suites
    cells = "".join(f"{_estimate(suite.mean, suite.interval):<24}" for suite in suites.values())
    lead = _estimate(comparison.lead, comparison.lead_interval)
    return f"{title:<22}{comparison.faults:>6}{suites['generated'].tests:>7}  {cells}{lead}"


def _estimate(mean: float, interval: Interval) -> str:
    return f"{mean:.1f} ({interval[0]:.1f} to {interval[1]:.1f})" if interval else f"{mean:.1f}"
