"""Who asks for an event, which decides how it is played."""

from dataclasses import dataclass, field
from typing import Literal

from situate.base.diagnostic import Place
from situate.model import event as e
from situate.simulate.world_error import WorldError


@dataclass(eq=False)
class Origin:
    """One event of a test, one round of a behaviour, or the hook.

    A test's events are played as written. The others come in every test, so they take care not to wrong the robot. A
    reaction interrupts what a person is doing, and a routine, which is a behaviour with no `when`, waits its turn.
    """

    kind: Literal["test", "reaction", "routine"]
    name: str  # as in `the behaviour AutoDoor`
    place: Place = field(default=Place())
    is_holding: bool = False  # a round under way: the walks that it has interrupted wait for its end

    def error(self, seconds: float, problem: str, hint: str = "", kind: type[WorldError] = WorldError) -> WorldError:
        return kind.at(self.place, f"at {seconds:g} s {self.name} {problem}", hint)


def name_of(index: int, event: e.Event) -> str:
    """As in `event 2 (appear door)`."""
    if isinstance(event, e.Link | e.Unlink):
        what = event.relation
    elif isinstance(event, e.Send | e.Fault):
        what = event.name or "command"
    else:
        what = event.object
    verb = "move" if isinstance(event, e.Walking) else type(event).__name__.lower()
    return f"event {index + 1} ({verb} {what})"
