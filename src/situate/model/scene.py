"""Scenes: abstract tests with coordinates, in metres and radians."""

from typing import Literal

from msgspec import Struct

from situate.model.context import ContextLink
from situate.model.event import Event
from situate.model.expression import Expression, Value
from situate.model.roles import Assignment, Driver
from situate.model.shape import Point, ShapeKind

WALKING_SPEED = 1.0
"""Metres a second, of a Move that does not say."""


class SceneObject(Struct, frozen=True, kw_only=True):
    """`x` and `y` are the centre. An object that appears later stands where it is planned to appear."""

    id: str
    type: str
    shape: ShapeKind = "point"
    x: float
    y: float
    heading: float = 0.0
    length: float = 0.0
    width: float = 0.0
    values: dict[str, Value] = {}  # the other attributes; `speed` and `height` where a condition sets them
    points: tuple[Point, ...] = ()
    walled: bool = False
    doorway: bool = False

    def attributes(self) -> dict[str, Value]:
        """All that a trace's `appear` record says of the object."""
        pose = {"x": self.x, "y": self.y, "heading": self.heading, "length": self.length, "width": self.width}
        return {"speed": 0.0, **self.values, **pose}


class Walk(Struct, frozen=True):
    """The planned way of one Move event, without its start."""

    event: int
    waypoints: tuple[Point, ...]
    heading: float = 0.0  # on arrival


class Scene(Struct, frozen=True, kw_only=True):
    """The content of a `scene.json`: with the specification, all that a run needs."""

    version: Literal[1] = 1
    test: str = ""
    seed: int = 0
    objects: tuple[SceneObject, ...]
    links: tuple[ContextLink, ...] = ()
    events: tuple[Event, ...] = ()
    walks: tuple[Walk, ...] = ()
    spatial: tuple[Expression, ...] = ()  # still binding for an object that appears after the subject has moved
    subject: str | None = None  # as the file stores it; read `subjects`
    until: float | None = None
    parameters: dict[str, float] = {}  # the named choices, each from 0 to 1, of which this scene is a function
    run_seed: int | None = None  # of its first run, where a kept test pins that
    drivers: tuple[Driver, ...] = ()
    assignments: tuple[Assignment, ...] = ()
    expect: tuple[str, ...] = ()  # the requirements that a run must trigger in order to pass

    @property
    def subjects(self) -> tuple[str, ...]:
        """The ids of the objects that a system under test drives."""
        others = tuple(driver.robot for driver in self.drivers)
        return others if self.subject is None else (self.subject, *others)
