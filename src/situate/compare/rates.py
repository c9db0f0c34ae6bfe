"""Tells whether one system fails more often than the other by more than chance.

The unit is the test. Its samples and repeats resemble one another, so a thousand of them are still one piece of
evidence: the test is *worse* if more of the new system's runs fail, and *better* if fewer do. If the systems are
interchangeable, each test that is not tied is as likely to be the one as the other. That gives the exact sign test,
which for one run a test is McNemar's. The requirements' p-values are raised by Holm's method, as there are several.

Timed tests are left out. Each is made from the runs before it, and many of them close in on one encounter.
"""

from collections.abc import Sequence
from math import comb

from msgspec.structs import replace

from situate.compare.changes import outcome_of, violates
from situate.compare.comparison import Rate
from situate.compare.sides import Pair, Pairing
from situate.model.timed import is_timed

LEVEL = 0.05


def sign_test(worse: int, better: int) -> float:
    """The chance of a split at least as uneven, either way, from fair coins."""
    count, fewer = worse + better, min(worse, better)
    ways: int = sum(comb(count, heads) for heads in range(fewer + 1))
    return min(1.0, 2 * ways / (1 << count))


def holm(values: Sequence[float]) -> list[float]:
    """The p-values, raised so that the chance of any false alarm among them keeps to the level."""
    raised, highest = list(values), 0.0
    for rank, index in enumerate(sorted(range(len(values)), key=values.__getitem__)):
        highest = max(highest, min(1.0, (len(values) - rank) * values[index]))
        raised[index] = highest
    return raised


def rates_of(pairing: Pairing) -> list[Rate]:
    """First for a violation of any requirement, and then for each that is violated in some test."""
    if not pairing.has_one_model:
        return []
    tests = [pairs for pairs in pairing.by_test() if not is_timed(pairs[0].test)]
    each = [_rate(pairing, tests, name) for name in pairing.requirements]
    each = [rate for rate in each if rate.old_failing or rate.new_failing]
    raised = holm([rate.p for rate in each])
    each = [replace(rate, p=p, is_beyond_chance=p < LEVEL) for rate, p in zip(each, raised, strict=True)]
    overall = _rate(pairing, tests, "")
    return [overall, *each] if overall.tests else each


def _rate(pairing: Pairing, tests: Sequence[Sequence[Pair]], requirement: str) -> Rate:
    names = [requirement] if requirement else pairing.requirements
    counts = []  # for each test, the old system's failing runs and the new one's
    for pairs in tests:
        known = [pair for pair in pairs if _is_known(pairing, pair, names)]
        old = sum(any(violates(pair.old, name) for name in names) for pair in known)
        new = sum(any(violates(pair.new, name) for name in names) for pair in known)
        if known:
            counts.append((old, new))
    worse, better = sum(new > old for old, new in counts), sum(new < old for old, new in counts)
    p = sign_test(worse, better)
    return Rate(
        requirement=requirement,
        tests=len(counts),
        old_failing=sum(old > 0 for old, _ in counts),
        new_failing=sum(new > 0 for _, new in counts),
        worse=worse,
        better=better,
        p=p,
        is_beyond_chance=p < LEVEL,
    )


def _is_known(pairing: Pairing, pair: Pair, names: Sequence[str]) -> bool:
    """A run that is undecided must not count as one that has passed."""
    outcomes = {outcome_of(pairing, pair, name) for name in names}
    return pair.is_sound and (outcomes <= {"mended", "passing"} or bool(outcomes & {"newly_failing", "still_failing"}))
