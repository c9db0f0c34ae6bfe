"""Assessments, shrunk cases and explanations in words."""

from collections.abc import Iterator

from situate.report.wording import counted
from situate.search.assessment import Assessment, Comparison, Interval

_FATES = {
    "undetected": "Changed some run, but violated no requirement in any test",
    "unseen": "Changed no run: no test reaches them, or they are equivalent",
    "equivalent": "Declared equivalent, and not counted",
    "crashes": "Merely crash, and are not counted",
    "unassessed": "Not assessed, as the budget ran out",
}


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
        if names := [fault.name for fault in assessment.details if fault.status == status]:
            yield f"\n{heading}:"
            yield from (f"  {name}" for name in names)


def _row(title: str, comparison: Comparison) -> str:
    suites = comparison.suites
    cells = "".join(f"{_estimate(suite.mean, suite.interval):<24}" for suite in suites.values())
    lead = _estimate(comparison.lead, comparison.lead_interval)
    return f"{title:<22}{comparison.faults:>6}{suites['generated'].tests:>7}  {cells}{lead}"


def _estimate(mean: float, interval: Interval) -> str:
    return f"{mean:.1f} ({interval[0]:.1f} to {interval[1]:.1f})" if interval else f"{mean:.1f}"
