"""How long a run must go on past its `until`, so that the deadlines that are pending then can close.

Short deadlines are always waited for. For a long one, the trace so far is judged, and the run goes on only while a
demand is pending. The time between two such looks doubles, so all of them cost about as much as the last two.
"""

from collections.abc import Iterable

from situate.model.specification import Specification
from situate.model.trace import TRACE_VERSION, End, Header, Record, microseconds
from situate.semantics.horizons import horizon, is_bounded

SHORT = 5_000_000
"""Up to this many microseconds, simulating is cheaper than asking the oracle whether it is needed."""


class Deadlines:
    """Times are in microseconds past `until`."""

    def __init__(self, specification: Specification, step: float) -> None:
        self.specification, self.step = specification, step
        self._horizons = {name: horizon(one, microseconds(step)) for name, one in specification.requirements.items()}
        self.longest = max(self._horizons.values(), default=0)
        self.least = max((time for time in self._horizons.values() if time <= SHORT), default=0)

    def wanted(self, spent: int, records: Iterable[Record]) -> int:
        """The time to go on to, or `spent` if that will do. `records`, read only if need be, end there."""
        if spent < self.least:
            return self.least
        long = {name: one for name, one in self.specification.requirements.items() if self._horizons[name] > spent}
        if not long:
            return spent
        from situate.oracle.judge import count_demands

        judged = count_demands(self.specification, list(long.values()), records)
        # Without a deadline it is the end itself that fails an obligation.
        pending = [name for name, one in judged.items() if one.open or (one.failed and not is_bounded(long[name]))]
        needed = max((self._horizons[name] for name in pending), default=spent)
        next_look = max(2 * spent, spent + SHORT)
        return min(needed, next_look)

    def warm_up(self) -> None:
        """Has the oracle load and compile what a first look needs, so that the forks to come find that done."""
        self.wanted(self.least, [Header(version=TRACE_VERSION, until=0.0, si=True, deliveries=True), End(0.0)])


_latest: list[Deadlines] = []


def deadlines_of(specification: Specification, step: float) -> Deadlines:
    """The same for all runs of a campaign. A specification cannot be hashed, so the last one is known by identity."""
    if not (_latest and _latest[0].specification is specification and _latest[0].step == step):
        _latest[:] = [Deadlines(specification, step)]
    return _latest[0]
