"""What the page's player gets of one run. Times are in seconds, lengths in metres, and angles in radians."""

from typing import Literal

from msgspec import Struct, field

from situate.model.expression import Value
from situate.model.lidar import Lidar
from situate.model.shape import Point
from situate.oracle.demand_log import Outcome


class Series(Struct):
    """Each value holds from its frame until the next one's. None is no value."""

    steps: list[int] = []  # for each value, the frames since the one before; the first counts from frame 0
    values: list[Value | None] = []


class Look(Struct, frozen=True):
    """An object's shape around the origin: a disc, unless it has points."""

    radius: float
    points: tuple[Point, ...]
    is_solid: bool
    is_directed: bool
    heights: tuple[float, float | None]  # of its underside and its top, between which a lidar meets it


class Track(Struct, kw_only=True):
    """One object through the run."""

    id: str
    type: str
    role: Literal["subject", "driven", "other"]
    looks: list[Look] = []
    look: Series = field(default_factory=Series)  # an index into `looks`, or None while it is absent
    values: dict[str, Series] = {}
    units: dict[str, str] = {}
    lidar: Lidar | None = None
    lanes: int = 0  # of a straight road


class Mark(Struct, kw_only=True):
    """Something that happened. A `note` is the harness's or the recording's, and no part of the world."""

    t: float
    kind: Literal["event", "fault", "message", "action", "world", "note"]
    text: str
    name: str = ""  # of a message or an action
    end: float | None = None  # of a fault, or of an event's wait for its turn
    sender: str | None = None
    receiver: str | None = None
    objects: tuple[str, ...] = ()  # that it names
    remark: str = ""
    is_amiss: bool = False  # it was lost, or came late or never


class Curve(Struct, kw_only=True):
    """A quantity that a failed requirement, or an event that never came, compares with its `limits`."""

    title: str
    limits: list[tuple[float, str]]
    series: Series = field(default_factory=Series)
    requirement: str | None = None


class Span(Struct):
    """A demand, from when it arose until its outcome was certain."""

    start: float
    end: float
    outcome: Outcome
    binding: dict[str, str]


class Closest(Struct):
    """Where a property's margin was least, and that binding's margin from each time on."""

    t: float
    binding: dict[str, str]
    course: list[tuple[float, float | None]]


class RequirementLane(Struct, kw_only=True):
    name: str
    verdict: str
    margin: float | None
    demands: list[Span] = []
    closest: Closest | None = None


class Cause(Struct):
    mark: int  # an index into the run's marks
    role: str  # what it has to do with the failure
    is_wrong: bool = False  # it is the failure itself, and not only a lead


class Finding(Struct, kw_only=True):
    """A failure of a requirement."""

    requirement: str
    t: float
    end: float  # when it was certain
    binding: dict[str, str]
    reason: str
    robot: str | None = None  # where several are driven, the one for which it was judged
    causes: list[Cause] = []


class DrawnLane(Struct):
    points: list[Point]
    width: float
    gives_way: bool | None  # of a way through a junction; None for any other lane, and where the network does not say


class Approach(Struct):
    """Where a lane enters a junction."""

    name: str
    x: float
    y: float
    heading: float
    gives_way_to: list[str]  # the names of others


class Roads(Struct):
    lanes: list[DrawnLane]
    approaches: list[Approach]


class Grid(Struct):
    """A map's cells, row by row from the lower left corner: so many of each kind in turn."""

    columns: int
    rows: int
    resolution: float
    origin: tuple[float, float, float]
    kinds: list[int]
    counts: list[int]


class Ground(Struct):
    """What all runs of a project share."""

    map: Grid | None = None
    roads: Roads | None = None


class RunReplay(Struct, kw_only=True):
    frames: list[float] = []  # the times of the instants that it has
    until: float | None = None  # the end of the test
    tracks: list[Track] = []
    walls: list[tuple[int, list[tuple[Point, Point]]]] = []  # of the rooms, from each of these frames on
    links: list[tuple[str, float, float | None]] = []  # in words, with when each was made and broken
    roads: Roads | None = None  # the run's own
    marks: list[Mark] = []  # in order of time
    curves: list[Curve] = []
    requirements: list[RequirementLane] = []
    findings: list[Finding] = []
    command: str = ""  # that reproduces it
    notes: list[str] = []  # what it leaves out, and what else its reader should know
    is_cut: bool = False  # it has only the beginning of the trace
    problem: str = ""  # why there is no replay
