"""What `situate run --for` has done in an output folder, so that the next call can go on from there."""

from typing import Literal

from msgspec import Struct, field

from situate.store.runs import Receipt


class Growth(Struct, frozen=True):
    """What all runs had covered, the suite's too, once so many fresh tests had run."""

    tests: int
    goals: int
    interactions: int


class Further(Struct, frozen=True, kw_only=True):
    """The fresh tests that one system has run since it or the project last changed. Few of them are kept."""

    tests: int = 0
    failed: int = 0
    kept: int = 0
    simulated: float = 0.0  # seconds
    growth: tuple[Growth, ...] = ()  # from the end of the suite to the last test
    is_exhausted: bool = False  # no more could be made

    @property
    def latest_gain(self) -> Growth:
        """What about the last quarter of the tests has added."""
        if not self.growth:
            return Growth(0, 0, 0)
        last = self.growth[-1]
        earlier = [point for point in self.growth if point.tests <= 0.75 * last.tests] or self.growth
        start = earlier[-1]
        return Growth(last.tests - start.tests, last.goals - start.goals, last.interactions - start.interactions)


class SystemTally(Struct, frozen=True, kw_only=True):
    further: Further = field(default_factory=Further)
    interactions: str = ""  # packed: those that its runs have had
    receipt: Receipt = field(default_factory=Receipt)  # for all its runs together: the files that they depend on


class FurtherFile(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    drawn: int = 0  # how many fresh tests have been asked for. Each has its number, so none comes twice
    made_from: str = ""  # a digest of all that shaped the suite
    suite: tuple[str, ...] = ()  # the ids of its tests
    kept: tuple[str, ...] = ()  # the ids of the fresh tests that have joined it
    systems: dict[str, SystemTally] = {}
