"""How other packages watch the oracle's one pass over a trace. Times are in microseconds."""

from collections.abc import Collection
from typing import Protocol

from situate.model.world import World
from situate.oracle.changes import Changes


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
        antecedent, when a binding comes into its scope.
        """
