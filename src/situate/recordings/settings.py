"""The `[recording]` table of `situate.toml`: how topics and columns become objects and messages."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field, to_builtins

Seconds = Annotated[float, Meta(ge=0, le=1e10)]
Plain = bool | int | float | str
Log = Literal["samples", "changes"]
"""Whether a source says how things stand at a steady rate, or only speaks when they change."""
Time = Literal["clock", "log", "header"]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Source(_Table, frozen=True):
    """Where a value comes from: a field's path or a column's name, or else a constant."""

    field: str | None = None
    value: Plain | None = None
    unit: str | None = None
    scale: Annotated[float, Meta(ge=-1e100, le=1e100)] = 1.0
    map: dict[str, Plain] | None = None

    def __post_init__(self) -> None:
        if (self.field is None) == (self.value is None):
            raise ValueError("give either 'field' or 'value'")


def source_of(given: str | Source) -> Source:
    return Source(given) if isinstance(given, str) else given


def _check_log(log: Log | None, max_age: float | None) -> None:
    if log == "changes" and max_age is not None:
        raise ValueError("a log of changes has no 'max_age': its values hold")


class ObjectMapping(_Table, frozen=True):
    """With `topic` or `frame` it is for ROS recordings, and with neither for CSV and JSON Lines."""

    id: str
    type: str | Source
    topic: str | None = None
    frame: str | None = None
    each: str | None = None
    where: dict[str, Plain] = {}
    pose: str | None = None
    values: dict[str, str | Source] = {}
    max_age: Seconds | None = None
    derive_speed: bool = False
    transient: bool = False
    log: Log | None = None
    namespace: str | None = None

    def __post_init__(self) -> None:
        if self.topic is not None and self.frame is not None:
            raise ValueError("give either 'topic' or 'frame'")
        if self.topic is None and (self.each or self.where or self.pose or isinstance(self.type, Source)):
            raise ValueError("'each', 'where', 'pose' and a 'type' that is read from a field need a 'topic'")
        if self.topic is None and self.frame is None and self.derive_speed:
            raise ValueError("'derive_speed' needs a 'topic' or a 'frame'")
        _check_log(self.log, self.max_age)

    @property
    def classes(self) -> list[str] | None:
        """As written, those that its objects can have. None: a field names them, so they can be any."""
        if isinstance(self.type, str):
            return [self.type]
        if self.type.value is not None:
            return [str(self.type.value)]
        return None if self.type.map is None else [str(kind) for kind in self.type.map.values() if kind != ""]


class MessageMapping(_Table, frozen=True):
    topic: str
    name: str
    each: str | None = None
    where: dict[str, Plain] = {}
    args: dict[str, str | Source] = {}
    sender: str | None = field(default=None, name="from")
    receiver: str | None = field(default=None, name="to")
    optional: bool = False
    on_change: bool = False
    log: Log | None = None
    max_age: Seconds | None = None

    def __post_init__(self) -> None:
        _check_log(self.log, self.max_age)


class CsvSettings(_Table, frozen=True):
    columns: dict[str, str | Source] = {}
    decimal: Literal[".", ","] | None = None
    time_format: str | None = None
    encoding: str = "utf-8-sig"  # reads as "utf-8" does, but this spelling is in the digests that folders store
    empty: Literal["missing", "unchanged"] = "missing"
    sort: bool = False


class RecordingSettings(_Table, frozen=True):
    objects: list[ObjectMapping] = []
    messages: list[MessageMapping] = []
    max_age: Seconds | None = None
    start: Seconds = 0.0
    log: Log | None = None
    time: Time | None = None
    odometry_frame: str | None = None
    frame: str | None = None
    definitions: list[str] = []
    driven: list[str] = []  # the ids of the robots under test; by default the recording tells
    csv: CsvSettings = field(default_factory=CsvSettings)

    def __post_init__(self) -> None:
        _check_log(self.log, self.max_age)

    def for_digest(self) -> dict[str, Any]:
        """The settings as they enter a project's digest, which output folders store.

        A key that release 0.1 lacked counts only where it is set, or every stored folder would be of another model.
        """
        table: dict[str, Any] = to_builtins(self)
        parts = [(table, ("log", "odometry_frame", "driven")), (table["csv"], ("sort",))]
        parts += [(entry, ("log", "namespace")) for entry in table["objects"]]
        parts += [(entry, ("log", "on_change", "max_age")) for entry in table["messages"]]
        for part, keys in parts:
            for key in keys:
                if part[key] is None or part[key] is False or part[key] == []:
                    del part[key]
        table["time"] = {None: "log", "log": "log, even with a /clock"}.get(self.time, self.time)
        return table

    def freshness(self, entry: ObjectMapping | None) -> tuple[Log | None, float | None]:
        """What kind of log an entry's source is, and its `max_age`. What the entry says goes before the defaults."""
        if entry is None or (entry.log is None and entry.max_age is None):
            return self.log, self.max_age
        if entry.log == "changes":
            return "changes", None
        return "samples", self.max_age if entry.max_age is None else entry.max_age
