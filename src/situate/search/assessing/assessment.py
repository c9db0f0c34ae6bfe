"""What `assess` finds: the fate of each fault, and how the suites compare over the seeds."""

import statistics
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

SIDES = ("generated", "random")
# What a suite is cut down to: nothing, or the tests that cover one of these metrics of the requirements.
WHOLE = "whole"
METRICS = ("naive", "antecedent", "ufc")

_STUDENT = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)
"""The 97.5 % points of Student's t, from one degree of freedom on."""

Interval = tuple[float, float] | None
"""Of a mean over the seeds, at 95 %. One seed gives none."""


class SetAside(Struct, frozen=True, kw_only=True):
    """A failure that was not counted.

    `chance`: it did not come every time. `limit`: the clock ended the run, which then finished with more time.
    `sound too`: the system without a fault has it too, when it is run again.
    """

    test: str
    failure: str
    reason: Literal["chance", "limit", "sound too"]


class Fault(Struct, frozen=True, kw_only=True):
    """`undetected` changed some run without violating anything, while `unseen` changed none that we can tell."""

    name: str
    kind: Literal["written", "mutant"]
    folder: str  # in the assessment's
    status: Literal["detected", "undetected", "unseen", "equivalent", "crashes", "unassessed"] = "unassessed"
    requirements: tuple[str, ...] = ()  # that it was seen to violate
    error: str | None = None  # of the first run that it broke off
    # By what the suite is cut down to, its side and its seed: the tests that were run until one detected the fault.
    first: dict[str, dict[str, list[int | None]]] = {}
    set_aside: tuple[SetAside, ...] = ()

    @property
    def counts(self) -> bool:
        return self.status in ("detected", "undetected", "unseen")


class Size(Struct, frozen=True, kw_only=True):
    """Of one suite for one seed, when the system has no fault."""

    tests: int
    seconds: float
    failing: int


class SuiteYield(Struct, frozen=True, kw_only=True):
    """One kind of suite. `tests` and `detected` are the lower medians over the seeds."""

    tests: int
    detected: int
    mean: float
    interval: Interval
    by_seed: tuple[int, ...]
    seconds: float  # simulated, in the mean
    failing: int  # tests of all seeds that the system fails without a fault


class CommonLevel(Struct, frozen=True, kw_only=True):
    """The most faults that both suites reach in the mean, and the tests that each needs for that."""

    detected: float
    generated: int
    random: int


class SuiteComparison(Struct, frozen=True, kw_only=True):
    faults: int
    suites: dict[str, SuiteYield]
    lead: float  # of the generated suite over the random one, in faults
    lead_interval: Interval
    level: CommonLevel | None


class Assessment(SuiteComparison, frozen=True, kw_only=True):
    """The content of an `assessment.json`. Faults that crash in any test, or are equivalent, are in `details` alone."""

    version: Literal[1] = 1
    model: str = ""  # the hash of the ontology and the scenario files
    sut: str
    seeds: tuple[int, ...]
    simulations: int
    kinds: dict[str, SuiteComparison]  # of the written faults, and of the mutants
    reduced: dict[str, SuiteComparison]  # of the suites that are cut down to a metric
    details: tuple[Fault, ...]
    warnings: tuple[str, ...] = ()
    reruns: int = 0  # to check failures; they are not among the simulations
    set_aside: tuple[SetAside, ...] = ()  # the failures of the system without a fault that did not come again


Sizes = Mapping[str, Mapping[str, Sequence[Size]]]
"""By what the suite is cut down to, its side and its seed."""


def summarise(
    faults: Sequence[Fault], sizes: Sizes, *, sut: str, seeds: Sequence[int], simulations: int, warnings: Sequence[str]
) -> Assessment:
    counted = [fault for fault in faults if fault.counts]
    kinds = {}
    for kind in "written", "mutant":
        of_kind = [fault for fault in counted if fault.kind == kind]
        if of_kind:
            kinds[kind] = _compare(of_kind, sizes, WHOLE)
    return Assessment(
        **asdict(_compare(counted, sizes, WHOLE)),
        sut=sut,
        seeds=tuple(seeds),
        simulations=simulations,
        kinds=kinds,
        reduced={metric: _compare(counted, sizes, metric) for metric in METRICS},
        details=tuple(faults),
        warnings=tuple(warnings),
    )


def curve(faults: Sequence[Fault], side: str, cut: str = WHOLE) -> tuple[tuple[int, float], ...]:
    """The faults that a suite's first tests detect, in the mean over the seeds."""
    rows = [fault.first[cut][side] for fault in faults if fault.counts]
    counts = sorted(count for count in chain.from_iterable(rows) if count)
    # Where one test detects several faults, the last entry for it has them all.
    points = {count: found / len(rows[0]) for found, count in enumerate(counts, 1)}
    return tuple(points.items())


def _compare(faults: Sequence[Fault], sizes: Sizes, cut: str) -> SuiteComparison:
    suites = {}
    for side, own in sizes[cut].items():
        found = [_detected(faults, cut, side, seed) for seed in range(len(own))]
        suites[side] = SuiteYield(
            tests=statistics.median_low(size.tests for size in own),
            detected=statistics.median_low(found),
            mean=round(statistics.fmean(found), 2),
            interval=interval(found, 0, len(faults)),
            by_seed=tuple(found),
            seconds=round(statistics.fmean(size.seconds for size in own), 1),
            failing=sum(size.failing for size in own),
        )
    by_seed = zip(suites["generated"].by_seed, suites["random"].by_seed, strict=True)
    leads = [generated - random for generated, random in by_seed]
    return SuiteComparison(
        faults=len(faults),
        suites=suites,
        lead=round(statistics.fmean(leads), 2),
        lead_interval=interval(leads, -len(faults), len(faults)),
        level=_common_level(faults, cut),
    )


def _detected(faults: Sequence[Fault], cut: str, side: str, seed: int) -> int:
    return sum(fault.first[cut][side][seed] is not None for fault in faults)


def _common_level(faults: Sequence[Fault], cut: str) -> CommonLevel | None:
    generated = curve(faults, "generated", cut)
    random = curve(faults, "random", cut)
    if not generated or not random:
        return None
    level = min(generated[-1][1], random[-1][1])

    def tests_needed(points: Sequence[tuple[int, float]]) -> int:
        return next(tests for tests, found in points if found >= level)

    return CommonLevel(detected=round(level, 2), generated=tests_needed(generated), random=tests_needed(random))


def interval(values: Sequence[int], least: float, most: float) -> Interval:
    """Student's interval for the mean, cut to the values that are possible."""
    freedom = len(values) - 1
    if freedom < 1:
        return None
    # Beyond the table, this comes within 1 % of the true point.
    quantile = _STUDENT[freedom - 1] if freedom <= len(_STUDENT) else 1.96 + 2.7 / freedom
    mean = statistics.fmean(values)
    half_width = quantile * statistics.stdev(values) / len(values) ** 0.5
    return round(max(least, mean - half_width), 2), round(min(most, mean + half_width), 2)
