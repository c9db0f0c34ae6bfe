"""Who watches the oracle's one pass over a trace: its own monitors, and observers. Times are in microseconds."""

from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Protocol

from situate.model.trace import Message
from situate.oracle.changes import Changes
from situate.oracle.replay import NEVER
from situate.semantics.world import World

if TYPE_CHECKING:
    from situate.oracle.samples.columns import Samples
Handler = Callable[[Message, int], None]


class Observer(Protocol):
    @property
    def signals(self) -> Collection[str]:
        """The names of the messages that it still wants to see. Empty keeps a trace of messages fast."""

    def instant(self, time: int, world: World, changes: Changes) -> None:
        """Called for the first instant, and for each with changes or with a message in `signals`.

        `world.messages` holds the instant's declared messages. The world is the same object at every call.
        """

    def triggered(self, requirement: str, path: int, started: int, completed: int) -> bool:
        """Called for each trigger path that completes in an activation. False: no more of this requirement's.

        For a property the path is 0, and the call comes when its antecedent becomes true for a binding or, with no
        antecedent, when a binding comes into its scope. An antecedent is told in batches, so its calls may come late.
        """


class Listeners:
    """The observers that still want to hear of one requirement's activations."""

    def __init__(self, requirement: str, observers: Iterable[Observer]) -> None:
        self._requirement = requirement
        self.observers = list(observers)

    def tell(self, path: int, started: int, completed: int) -> None:
        if self.observers:
            name = self._requirement
            # In place, since the fast lane holds on to the list.
            self.observers[:] = [one for one in self.observers if one.triggered(name, path, started, completed)]


class Monitor:
    """Judges one requirement. For each instant it gets the context, if that changed, and then the messages."""

    attentive = False  # it wants the next instant's context even if that has not changed

    def handlers(self) -> dict[str, Handler]:
        """By the names of the messages that it wants."""
        return {}

    def instant(self, time: int, changes: Changes) -> None:
        raise NotImplementedError

    def skim(self, samples: "Samples") -> Collection[int]:
        """See `Skimmer`."""
        return samples.instants

    def elapse(self, time: int) -> int:
        """The trace has no more records before this time. Returns the time after which it has more to do."""
        return NEVER

    def finish(self, last: int, complete: bool) -> None:
        """`last` is the time of the last record."""

    def excuse(self, time: int) -> None:
        """In place of `finish`: the requirement demands nothing from this time on. The time before it has elapsed."""
