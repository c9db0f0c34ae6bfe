"""The bindings for which a property's `for` fragment holds for certain.

Where it only may hold, for lack of data, the binding demands nothing. The lack itself keeps the property from passing.
"""

from situate.model.expression import Fragment
from situate.oracle.changes import Binding, Changes, LiveBindings
from situate.oracle.replay import Replay
from situate.oracle.tally import Tally
from situate.oracle.temporal.plan import PropertyPlan
from situate.semantics.unknowns import Unshown, with_unknowns


class ScopeBindings:
    def __init__(self, replay: Replay, plan: PropertyPlan, tally: Tally) -> None:
        self._replay, self._plan, self._tally = replay, plan, tally
        self.gained: list[Binding] = []  # in the last update
        self.lost: list[Binding] = []
        # While no data is missing, the matcher's two values are right, and all monitors share its work.
        self._shown = self._certain = replay.bindings(plan.scope)
        self._possible: LiveBindings | None = None
        self._unshown: Unshown | None = None  # what the last two allow for
        self._possible_since: dict[Binding, int] = {}

    def update(self, tick: int, changes: Changes, unshown: Unshown) -> None:
        self._shown.update(changes)
        if self._tally.lacks_data and self._plan.scope.conditions and unshown != self._unshown:
            self._allow_for(unshown)
        else:
            if self._certain is not self._shown:
                self._certain.update(changes)
            self.gained, self.lost = self._certain.gained, self._certain.lost
            if self._possible:
                self._possible.update(changes)
        if self._possible:
            for binding in self._possible.gained:
                self._possible_since.setdefault(binding, tick)
            # What only an unrecorded link could trigger stays untriggered, and what its lack would trigger does not.
            for binding in (*self._shown.gained, *self.lost):
                if binding in self._shown.current and binding not in self._certain.current:
                    self._tally.incomplete = True

    def holds(self, binding: Binding) -> bool:
        return binding in self._certain.current

    def may_have_held_before(self, binding: Binding, tick: int) -> bool:
        """For a binding whose fragment has not held for certain before this tick."""
        return self._possible_since.get(binding, tick) < tick

    def _allow_for(self, unshown: Unshown) -> None:
        """Matches afresh, with all that the trace cannot show as unknown."""
        world, certainty, scope = self._replay.world, self._replay.certainty, self._plan.scope
        before = dict(self._certain.current)
        if self._certain is self._shown:  # that has taken in this instant already
            before.update(dict.fromkeys(self._shown.lost))
            for binding in self._shown.gained:
                del before[binding]
        fragment = Fragment(scope.variables, tuple(with_unknowns(one, unshown) for one in scope.conditions))
        self._unshown = unshown
        self._certain = LiveBindings(world, certainty.certain(fragment))
        self._possible = LiveBindings(world, certainty.possible(fragment))
        self._certain.update(Changes(first=True))
        self._possible.update(Changes(first=True))
        self.gained = [binding for binding in self._certain.current if binding not in before]
        self.lost = [binding for binding in before if binding not in self._certain.current]
