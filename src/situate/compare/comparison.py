"""What a comparison has found, and the exit status that it amounts to."""

from typing import Literal

from msgspec import Struct

from situate.base.version import VERSION
from situate.store.results import PASSED, UNJUDGED, UNTESTED, VIOLATED, SystemVersion

Cause = Literal["unpaired", "unfinished", "model", "inconclusive", "untested"]
"""Why two runs cannot tell whether something newly fails, or is mended."""


class Case(Struct, frozen=True):
    test: str
    requirement: str


class Parting(Struct, frozen=True):
    """Where two runs of one scene begin to differ."""

    t: float
    why: str
    place: tuple[float, float] | None = None  # x and y of the robot, in the old run


class Change(Struct, frozen=True, kw_only=True):
    """One requirement in one test, with the pair of runs that shows best what has become of it."""

    kind: Literal["newly_failing", "undecided", "mended", "still_failing"]
    test: str
    names: tuple[str, ...] = ()  # under which the test was written by hand
    requirement: str  # empty where it is about the runs as a whole
    cause: Cause | None = None  # of an undecided one
    reason: str  # the failure, or why it is undecided
    runs: int = 0  # the test's pairs of runs; and in how many each system violates the requirement
    old_failed: int = 0
    new_failed: int = 0
    old_trace: str | None = None  # in its own output folder
    new_trace: str | None = None
    parting: Parting | None = None


class Rate(Struct, frozen=True, kw_only=True):
    """In how many tests each system fails. The samples and repeats of a test count as that one test."""

    requirement: str  # empty for any
    tests: int
    old_failing: int
    new_failing: int
    worse: int  # the tests in which more of the new system's runs fail, and those in which fewer do
    better: int
    p: float
    is_beyond_chance: bool


class Move(Struct, frozen=True, kw_only=True):
    """One pair of runs, with a figure of each."""

    test: str
    names: tuple[str, ...] = ()
    old: float
    new: float
    old_trace: str
    new_trace: str


class Shift(Struct, frozen=True, kw_only=True):
    """How a figure has moved, over the pairs in which both runs have it."""

    name: str  # of the requirement or the mission
    unit: str = ""  # of a property's margin, it is that of whichever quantity came closest
    runs: int
    old_median: float
    new_median: float
    old_worst: float
    new_worst: float
    worse: int  # tests, by the mean of their runs
    better: int
    largest: Move | None = None  # for the worse, if any is; None if nothing has moved


class MissionTimes(Struct, frozen=True, kw_only=True):
    mission: str  # of several robots, their missions with " + " between
    runs: int  # pairs; and in how many each system was done in time
    old_done: int
    new_done: int
    times: Shift | None = None  # where both were


class Compared(Struct, frozen=True, kw_only=True):
    """One of the two sides."""

    label: str  # the system's name, or the folder's if both have the same
    sut: str
    folder: str
    model: str
    seed: int | None
    systems: tuple[SystemVersion, ...]
    runs: int


class Comparison(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    product: str = f"situate {VERSION}"
    date: str
    old: Compared
    new: Compared
    tests: int  # that both have run, and their pairs of runs
    pairs: int
    newly_failing: tuple[Case, ...]
    mended: tuple[Case, ...]
    still_failing: tuple[Case, ...]
    undecided: tuple[Case, ...]
    changes: tuple[Change, ...]  # all four, in detail
    doubts: tuple[str, ...]  # what keeps the two from being compared as a whole
    notes: tuple[str, ...]
    triggered: tuple[str, ...]  # the requirements that the new system has satisfied or violated in some pair
    untested: tuple[str, ...]  # and the others
    rates: tuple[Rate, ...]
    margins: tuple[Shift, ...]
    missions: tuple[MissionTimes, ...]

    def status(self, *, allow_inconclusive: bool = False, allow_untested: bool = False) -> int:
        """0 if nothing newly fails, 1 if something does, 3 if that cannot be told, 4 if nothing was tested."""
        if self.newly_failing:
            return VIOLATED
        waived = {"inconclusive": allow_inconclusive, "untested": allow_untested}
        if self.doubts or any(change.cause and not waived.get(change.cause) for change in self.changes):
            return UNJUDGED
        return PASSED if self.triggered or allow_untested else UNTESTED
