"""What `shrink` leaves: the smallest case that it found for each kind of failure."""

from typing import Literal

from msgspec import Struct

from situate.model.context import ContextObject
from situate.model.event import Event
from situate.model.verdict import Failure
from situate.store.results import PASSED, UNJUDGED, VIOLATED

SHRUNK_FOLDER, SHRUNK_FILE = "search/shrink", "shrunk.json"


class Extent(Struct, frozen=True, kw_only=True):
    objects: int
    events: int
    seconds: float


class Shrunk(Struct, frozen=True, kw_only=True):
    """Files are named from the output folder."""

    requirement: str
    test: str  # its id in the folder of shrunk cases
    source: str  # the trace of the failure as it was found,
    sha256: str  # and its hash
    before: Extent
    after: Extent
    objects: tuple[ContextObject, ...]
    events: tuple[Event, ...]
    failure: Failure
    scene: str
    trace: str
    simulations: int
    minimal: bool  # no one step makes it smaller or rounder; else the budget ended first


class Shrinkage(Struct, frozen=True, kw_only=True):
    """The content of a `shrunk.json`."""

    version: Literal[1] = 1
    model: str
    sut: str | None
    kinds: int  # of failure, shrunk or not
    errors: int = 0  # runs that broke off, and so show no failure
    cases: tuple[Shrunk, ...] = ()
    warnings: tuple[str, ...] = ()

    def status(self) -> int:
        """1 if there is a failure; else 3 if runs broke off."""
        return VIOLATED if self.kinds else UNJUDGED if self.errors else PASSED
