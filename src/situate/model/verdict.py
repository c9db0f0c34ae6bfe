"""What judging a trace yields."""

from typing import Literal

from msgspec import Struct

from situate.model.trace import Missed, Motion

Verdict = Literal["violated", "inconclusive", "satisfied", "untriggered"]


class Failure(Struct, frozen=True):
    triggered: float  # when the trigger completed; for `always P`, when P first failed
    binding: dict[str, str]
    reason: str  # which step was missing or what happened instead, and when
    kind: str = ""  # what went wrong, without times, values and objects: failures of one requirement are grouped by it


class Judgement(Struct, frozen=True, kw_only=True):
    """One requirement on one trace. The counts are exact, while `failures` may list only the first ones."""

    verdict: Verdict
    passed: int = 0
    failed: int = 0
    open: int = 0
    failures: tuple[Failure, ...] = ()
    margin: float | None = None  # how near a property came to failing; negative when it failed
    tags: tuple[str, ...] = ()


class TraceResult(Struct, frozen=True, kw_only=True):
    """One entry of `traces` in `results.json`."""

    path: str = ""
    sha256: str = ""
    test: str | None = None
    names: tuple[str, ...] = ()  # under which the test was written by hand
    scene: str | None = None  # the name of its file: repeats share it, and samples do not
    sut: str | None = None
    simulator: str | None = None
    error: str | None = None  # why the run did not finish
    complete: bool = False
    duration: float = 0.0
    requirements: dict[str, Judgement] = {}
    broken: tuple[str, ...] = ()  # the constraints that did not hold at some instant
    covered: tuple[str, ...] = ()  # the goals that the trace ticked
    warnings: tuple[str, ...] = ()
    missed: tuple[Missed, ...] = ()  # these two are the header's
    motion: Motion | None = None

    @property
    def departures(self) -> list[str]:
        """Why the run is not the test that was written. With any, it does not pass."""
        return [missed.reason for missed in self.missed if missed.is_required]
