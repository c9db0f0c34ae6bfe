"""The records of a trace. `t` is in seconds."""

from typing import Any, Literal

from msgspec import Struct, field

from situate.model.expression import Value

TRACE_VERSION = 1


class RecordError(Exception):
    """A record that cannot be judged. `index` counts a trace's records from 0, the header too."""

    def __init__(self, index: int, message: str, hint: str = "") -> None:
        super().__init__(index, message, hint)
        self.index, self.message, self.hint = index, message, hint

    def __str__(self) -> str:
        text = f"record {self.index + 1}: {self.message}"
        return f"{text} ({self.hint})" if self.hint else text


def microseconds(seconds: float) -> int:
    return round(seconds * 1_000_000)


Motion = Literal["drove", "turned", "none"]
"""The most that the subject did of its own accord in a run. To be pushed, or to coast, is none."""


class Missed(Struct, frozen=True):
    """An event of a test that came late or never, and is not marked `maybe`."""

    event: int  # its index in the scene
    reason: str
    is_required: bool = True  # the run does not pass without it; false in a generated test


class Played(Struct, frozen=True, omit_defaults=True):
    """What became of one event of a test. One that happens again and again has an entry for each time."""

    event: int  # its index in the scene
    t: float | None = None  # when it happened; for a walk, when that set out
    due: float | None = None  # when all that it waits for was met, if that was earlier than `t`
    remark: str = ""  # why it came late, never or to no effect


class _Record(Struct, omit_defaults=True, gc=False, forbid_unknown_fields=True, tag_field="kind"):
    """Records form no cycles, and a trace has millions, so the garbage collector is spared them."""


class Header(_Record, tag="header", kw_only=True, forbid_unknown_fields=False):
    version: int
    until: float | None = None  # after this time nothing new is demanded
    si: bool = False  # the built-in attributes are in SI units, whatever `unit` declares
    unrecorded: tuple[str, ...] = ()  # the messages, object properties and classes that the trace could not show
    log: Literal["samples", "changes"] | None = None  # what its values are; by default their repeats and rhythm tell
    test: str | None = None
    scene: str | None = None  # the name of its file: repeats share it, and samples do not
    sut: str | None = None
    simulator: str | None = None  # name and version
    error: str | None = None  # why the run did not finish; such a trace never passes
    missed: tuple[Missed, ...] = ()
    played: tuple[Played, ...] = ()  # for people who look at the run; no verdict depends on it
    motion: Motion | None = None  # only a simulated run with a subject says
    driven: tuple[str, ...] = ()  # the ids of the robots that a system under test drove, the subject first
    missions: tuple[str, ...] = ()  # of each of those in turn, or the empty text
    expect: tuple[str, ...] = ()  # the requirements that the run must trigger in order to pass
    behaviours: tuple[str, ...] = ()  # those that a simulator which runs as a command has played
    deliveries: bool = False  # an action for a driven robot arrives by a `delivered` record, and not as it is sent

    @property
    def is_simulated(self) -> bool:
        """The trace is of a whole run that situate made: nothing came before it, and it misses no object."""
        return self.simulator is not None or self.test is not None


class Appeared(_Record, tag="appear"):
    t: float
    id: str
    type: str
    values: dict[str, Value | None] = {}


class Changed(_Record, tag="change"):
    t: float
    id: str
    values: dict[str, Value | None] = {}
    way: float | None = None  # metres travelled to the new x and y, where part of the step only corrects the position


class Disappeared(_Record, tag="disappear"):
    t: float
    id: str


class LinkMade(_Record, tag="link"):
    t: float
    source: str = field(name="from")
    relation: str
    target: str = field(name="to")


class LinkBroken(_Record, tag="unlink"):
    t: float
    source: str = field(name="from")
    relation: str
    target: str = field(name="to")


class _Signal(_Record):
    t: float
    name: str
    args: dict[str, Any] = {}
    sender: str | None = field(default=None, name="from")
    receiver: str | None = field(default=None, name="to")


class Message(_Signal, tag="message"):
    """A message as it arrives, or an action as it is sent. A message for several robots has a record for each."""

    sent: float | None = None  # when it left, if another record has told of that: a `sent`, or the first of two copies
    lost: bool = False  # of an action: a fault has dropped it, so that neither the world nor a robot gets it


class Sent(_Signal, tag="sent"):
    """A message that leaves now, and arrives later or never."""

    lost: bool = False  # a fault has dropped it


class Delivered(_Signal, tag="delivered"):
    """An action that arrives: at the driven robot to which it is addressed, or in the world, if a fault has hit it."""


class FaultBegan(_Record, tag="fault"):
    t: float
    fault: Literal["drop", "delay", "repeat", "freeze", "disturb"]
    channel: Literal["signal", "sensor", "command"]
    name: str
    robot: str | None = None  # without one, it hits every driven robot
    duration: float | None = None  # without one, it lasts to the end
    by: float | None = None  # the delay, or the noise's standard deviation
    share: float = 1.0


class Unrecorded(_Record, tag="unrecorded"):
    """From this time until the next such record, the trace cannot show these messages, links or classes in full."""

    t: float
    names: tuple[str, ...] = ()


class End(_Record, tag="end"):
    t: float


Record = (
    Header | Appeared | Changed | Disappeared | LinkMade | LinkBroken | Message | Sent | Delivered | FaultBegan
    | Unrecorded | End
)  # fmt: skip
