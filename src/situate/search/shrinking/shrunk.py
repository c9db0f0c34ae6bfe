"""What `shrink` leaves: the smallest case that it found for each kind of failure and each cause."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from situate.campaign.failures import CRASH, FailureKind
from situate.model.context import ContextObject
from situate.model.event import Event
from situate.model.verdict import Failure
from situate.protocol.sequence import Step
from situate.store.results import PASSED, UNJUDGED, VIOLATED


class Extent(Struct, frozen=True, kw_only=True):
    objects: int
    events: int
    seconds: float
    steps: int | None = None  # of a net's sequence, which has none of the others


class Shrunk(Struct, frozen=True, kw_only=True):
    """Files are named from the output folder."""

    requirement: str  # empty where the controller crashed
    test: str  # its id in the folder of shrunk cases
    source: str  # the trace of the failure as it was found,
    sha256: str  # and its hash
    before: Extent
    after: Extent
    objects: tuple[ContextObject, ...]
    events: tuple[Event, ...]
    steps: tuple[Step, ...] = ()
    failure: Failure
    scene: str  # its file, or the sequence's
    trace: str
    simulations: int
    minimal: bool  # no one step makes it smaller or rounder; else the budget ended first
    cause: str = ""  # what is left of the test, in words; cases with the same are likely to show one fault
    runs: int = 1  # whose failures of this kind were shrunk to that cause
    text: str = ""  # the case as a `test` in the scenario language


class Shrinkage(Struct, frozen=True, kw_only=True):
    """The content of a `shrunk.json`."""

    version: Literal[1] = 1
    model: str
    sut: str | None
    kinds: int  # of failure, shrunk or not
    crashes: int = 0  # those of the kinds in which the controller crashed
    errors: int = 0  # runs that broke off
    unrun: int = 0  # tests that lack a run
    cases: tuple[Shrunk, ...] = ()
    warnings: tuple[str, ...] = ()

    def status(self) -> int:
        """1 if there is a violation; else 3 if runs broke off or are missing."""
        if self.kinds > self.crashes:
            return VIOLATED
        return UNJUDGED if self.crashes or self.errors or self.unrun else PASSED


def shrunk_from(kind: FailureKind, cases: Iterable[Shrunk]) -> list[Shrunk]:
    """The cases that were shrunk from these very failures."""
    sources = {trace.sha256: (trace, failure) for trace, failure in kind.cases}
    found = []
    for case in cases:
        if case.requirement != kind.requirement or case.sha256 not in sources:
            continue
        trace, failure = sources[case.sha256]
        # An earlier version may have stored no kind, or have had other words for it.
        failures = () if kind.requirement == CRASH else trace.requirements[kind.requirement].failures
        is_only_kind = all(other.kind == failure.kind for other in failures)
        if is_only_kind or case.failure.kind in ("", failure.kind):
            found.append(case)
    return found
