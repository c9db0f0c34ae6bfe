"""What judging a trace yields."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from situate.model.trace import Missed, Motion

Verdict = Literal["violated", "inconclusive", "satisfied", "untriggered"]
Origin = Literal["simulation", "field"]


class WrongReply(Struct, frozen=True):
    """Where an answer leaves those that a net permits: at one of the system's messages, or by ending too soon."""

    t: float
    index: int  # among the messages that the system sent at that time
    is_missing: bool = False


class Failure(Struct, frozen=True):
    triggered: float  # when the trigger completed; for `always P`, when P first failed
    binding: dict[str, str]
    reason: str  # which step was missing or what happened instead, and when
    kind: str = ""  # what went wrong, without times, values and objects: failures of one requirement are grouped by it
    robot: str | None = None  # where several are driven, the one for which the requirement was judged
    reply: WrongReply | UnsetType = UNSET  # of a net's check


class Judgement(Struct, frozen=True, kw_only=True):
    """One requirement on one trace. The counts are exact, while `failures` may list only the first ones."""

    verdict: Verdict
    passed: int = 0
    failed: int = 0
    open: int = 0
    failures: tuple[Failure, ...] = ()
    margin: float | None = None  # how near a property came to failing; negative when it failed
    tags: tuple[str, ...] = ()
    excused_by: str | None = None  # the assumption whose break has ended its demands
    excused: int = 0  # the demands that were pending then
    foregone: bool = False  # in this simulated run, nothing that a controller does could have failed it

    @property
    def was_triggered(self) -> bool:
        """Whether it made a demand that counts. One that was excused does not."""
        return bool(self.passed or self.failed or self.open)


class BrokenAssumption(Struct, frozen=True):
    name: str
    t: float  # when the break became certain, such as when a deadline ran out
    failure: Failure


class TraceResult(Struct, frozen=True, kw_only=True):
    """One entry of `traces` in `results.json`."""

    path: str = ""
    sha256: str = ""
    test: str | None = None
    names: tuple[str, ...] = ()  # under which the test was written by hand
    scene: str | None = None  # the name of its file: repeats share it, and samples do not
    sut: str | None = None
    simulator: str | None = None
    origin: Origin | None = None  # this and the label are filled in when the results list the trace
    label: str = ""
    error: str | None = None  # why the run did not finish
    complete: bool = False
    duration: float = 0.0
    requirements: dict[str, Judgement] = {}
    broken: tuple[str, ...] = ()  # the constraints that did not hold at some instant
    covered: tuple[str, ...] = ()  # the goals that the trace ticked
    warnings: tuple[str, ...] = ()
    missed: tuple[Missed, ...] = ()  # these two are the header's
    motion: Motion | None = None
    expect: tuple[str, ...] = ()  # the requirements that the run must trigger in order to pass
    broken_assumptions: tuple[BrokenAssumption, ...] = ()  # in order of time
    interactions: str = ""  # those that it shows, as `coverage/interactions.py` packs them
    pairs: str = ""  # the pairs of requirements that it ticks, where `coverage/pairs.py` packs them and lists none
    lacks: tuple[str, ...] | UnsetType = UNSET  # of the results' `usual` goals; only in the file
    demands: str | UnsetType = UNSET  # for the replay, as `oracle/demand_log.py` packs them; only a receipt has them

    @property
    def is_streamed(self) -> bool:
        """It came through a pipe, and cannot be read again. Its path is then a name in angle brackets."""
        return self.path.startswith("<")

    @property
    def departures(self) -> list[str]:
        """Why the run is not the test that was written. With any, it does not pass."""
        reasons = [missed.reason for missed in self.missed if missed.is_required]
        if self.error is None:  # a run that broke off has had no chance
            reasons += filter(None, map(self._unmet_expectation, self.expect))
        return reasons

    def _unmet_expectation(self, name: str) -> str | None:
        judgement = self.requirements.get(name)
        if judgement is None:
            return f"the test expects {name}, which is no requirement"
        if judgement.was_triggered:
            return None
        if judgement.excused_by:
            return f"the test expects {name}, which was only excused, as {judgement.excused_by} was broken"
        return f"the test expects {name}, which was not triggered"
