"""Which further robots a test drives, and what jobs its robots have."""

from msgspec import Struct

from situate.model.expression import Expression


class Driver(Struct, frozen=True, omit_defaults=True):
    """A robot that is driven besides the subject, by an instance of its own."""

    robot: str
    sut: str | None = None  # the name of a [sut] table; by default the system that is being tested


class Assignment(Struct, frozen=True, omit_defaults=True):
    """A robot's mission in one test. The mission's objects and events are among the test's."""

    mission: str
    robot: str
    done: Expression | None = None  # the test ends once this has held for each assignment, or else after its time
