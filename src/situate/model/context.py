"""Abstract tests: objects, links, events and spatial conditions, with no coordinates and no simulator's words."""

from typing import Literal

from msgspec import Struct, field

from situate.model.event import Event
from situate.model.expression import Expression, Value
from situate.model.roles import Assignment, Driver


class ContextObject(Struct, frozen=True):
    """`values` leaves out the built-in attributes: conditions on those are spatial."""

    id: str
    type: str
    values: dict[str, Value] = {}


class ContextLink(Struct, frozen=True):
    source: str = field(name="from")
    relation: str
    target: str = field(name="to")


class Context(Struct, frozen=True, kw_only=True):
    """All objects of a test at once, those that appear later too. Constraints are read on this whole."""

    objects: tuple[ContextObject, ...] = ()
    links: tuple[ContextLink, ...] = ()
    spatial: tuple[Expression, ...] = ()  # conditions on object ids that placement must make true


class AbstractTest(Context, frozen=True, kw_only=True):
    """The content of a `context.json`."""

    version: Literal[1] = 1
    id: str = ""
    names: tuple[str, ...] = ()  # under which it was written by hand; several where written tests are equal
    variation: int = 0  # tests that differ only in this are placed differently
    why: str = ""
    goals: tuple[str, ...] = ()
    violates: tuple[str, ...] = ()  # exactly the constraints that it breaks
    events: tuple[Event, ...] = ()
    subject: str | None = None  # as the file stores it; read `subjects`
    until: float | None = None  # seconds after which nothing new is demanded; None leaves it to the project
    drivers: tuple[Driver, ...] = ()
    assignments: tuple[Assignment, ...] = ()
    expect: tuple[str, ...] = ()  # the requirements that a run must trigger in order to pass
    breaks: tuple[str, ...] = ()  # the assumptions that it breaks on purpose
    interactions: str = ""  # those that its rehearsal shows, as `coverage/interactions.py` packs them
    pairs: str = ""  # the pairs of requirements that it ticks, where `coverage/pairs.py` packs them and lists none

    @property
    def subjects(self) -> tuple[str, ...]:
        """The ids of the objects that a system under test drives."""
        others = tuple(driver.robot for driver in self.drivers)
        return others if self.subject is None else (self.subject, *others)

    @property
    def name(self) -> str | None:
        """The name under which it was written by hand, if it was."""
        return self.names[0] if self.names else None

    @property
    def label(self) -> str:
        """What people call it: its written name, or else its id."""
        return self.name or self.id
