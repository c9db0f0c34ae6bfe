"""A site's road network, and which of a project's classes play on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from situate.model.shape import Point, Span


@dataclass(frozen=True, kw_only=True)
class Lane:
    """One that cars may drive on."""

    id: str
    road: str  # the same for the lanes that lie side by side, and lead the same way
    shape: tuple[Point, ...]  # its middle, in the direction of travel
    width: float
    limit: float | None = None  # metres a second
    junction: str = ""  # the id of the one that it lies in
    successors: tuple[str, ...] = ()
    yields_to: tuple[str, ...] | None = None  # lanes of its junction; None where the network does not say


@dataclass(frozen=True, kw_only=True)
class RoadNetwork:
    """The digest of its file stands for all of it."""

    digest: str
    file: str = field(compare=False, repr=False)
    lanes: Mapping[str, Lane] = field(compare=False, repr=False)
    with_lights: frozenset[str] = field(default=frozenset(), compare=False, repr=False)  # ids of junctions
    opendrive: str = field(default="", compare=False, repr=False)  # the file's text, if it has that format


@dataclass(frozen=True, kw_only=True)
class JunctionRole:
    """An object of such a class is one of the network's junctions. An attribute's name is empty if there is none."""

    arms: str  # the attribute that holds the letters of its arms
    name: str  # the attribute that holds its id in the network
    side: Span  # of its square area
    arm_length: float


@dataclass(frozen=True, kw_only=True)
class UserRole:
    """An object of such a class starts on a lane towards the junction, or on foot before one of its arms."""

    is_walker: bool
    entry: str  # the attributes that hold the letters of its arms
    exit: str = ""
