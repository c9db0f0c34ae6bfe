"""Finds the obligations of requirement coverage that a trace meets."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from situate.model import expression as e
from situate.model.expression import Fragment
from situate.model.scenario import Property
from situate.oracle.changes import Changes
from situate.oracle.formula import dissect
from situate.oracle.obligations import NOT_VIOLATED, PASSED, Obligation, obligations_of
from situate.oracle.observer import Monitor
from situate.oracle.replay import Replay
from situate.oracle.scenarios.monitor import ScenarioMonitor
from situate.oracle.scenarios.plan import Unfolded
from situate.oracle.scenarios.responses import scenario_monitor
from situate.oracle.tally import Reason, Tally
from situate.oracle.temporal.monitor import PropertyMonitor
from situate.oracle.viewpoint import Viewpoint, property_from, scenario_from

if TYPE_CHECKING:
    from situate.oracle.samples.columns import Samples


class Witnesses:
    """For one requirement. An obligation that its own monitor cannot see has a monitor to itself, until it is met."""

    def __init__(self, replay: Replay, tally: Tally, viewpoints: Sequence[Viewpoint]) -> None:
        self._tally = tally
        self._obligations = obligations_of(tally.requirement)
        self._monitors: dict[str, list[Monitor]] = {}
        self._seen: dict[str, Tally] = {}
        for one in self._obligations:
            if one.witness:
                seen = self._seen[one.name] = Tally(tally.requirement, lists_failures=False)
                self._monitors[one.name] = [_witness_monitor(replay, one.witness, view, seen) for view in viewpoints]

    def monitors(self) -> list[Monitor]:
        """Those that still have something to find."""
        if not self._tally.sound:  # the trace can cover nothing any more
            return []
        monitors = []
        for one in self._obligations:
            if one.witness and not self._met(one):
                monitors += self._monitors[one.name]
        return monitors

    def covered(self) -> list[str]:
        """The names of the obligations that the trace has met, once it has ended."""
        if not self._tally.sound:
            return []
        self._tally.shown.add(NOT_VIOLATED)
        if self._tally.has_passed:
            self._tally.shown.add(PASSED)
        return [one.name for one in self._obligations if self._met(one)]

    def _met(self, obligation: Obligation) -> bool:
        if not obligation.witness:
            return obligation.text in self._tally.shown
        tally = self._seen[obligation.name]
        return tally.passed > 0 if obligation.passes else not tally.sound


def _witness_monitor(replay: Replay, witness: Property | Unfolded, viewpoint: Viewpoint, tally: Tally) -> Monitor:
    if not isinstance(witness, Property):
        witness = scenario_from(viewpoint, witness)
        if witness.scenario.deadline is None:  # the fast lane would keep a note of every near miss
            return ScenarioMonitor(replay, witness, tally)
        return scenario_monitor(replay, witness, tally)
    plan = _narrowed(property_from(viewpoint, witness))
    if isinstance(plan, Fragment):
        return _FragmentWitness(replay, plan, tally)
    return PropertyMonitor(replay, plan, tally, witness=True)


@lru_cache(maxsize=4096)
def _narrowed(witness: Property) -> Property | Fragment:
    """What a witness says of the context alone goes into its scope, so that it costs little while that is false."""
    always, _, never = dissect(witness.formula)
    if not always or always.interval:
        return witness
    scope, parts = witness.scope or Fragment(), list(e.conjuncts(e.negate(never)))
    timed = [part for part in parts if e.contains(part, e.Temporal, e.Occurs)]
    scope = Fragment(scope.variables, (*scope.conditions, *(part for part in parts if part not in timed)))
    return replace(witness, scope=scope, formula=e.Temporal("always", (e.Not(e.all_of(timed)),))) if timed else scope


class _FragmentWitness(Monitor):
    """Looks for a witness that is a plain fragment."""

    def __init__(self, replay: Replay, fragment: Fragment, tally: Tally) -> None:
        self._replay, self._bindings, self._tally = replay, replay.bindings(fragment), tally
        self._fragment = fragment

    def skim(self, samples: "Samples") -> Collection[int]:
        return sorted(samples.all_turns(self._fragment))[:1]

    def instant(self, time: int, changes: Changes) -> None:
        self._bindings.update(changes)
        if self._bindings.current and time <= self._replay.until:
            self._tally.fail(time, (), (), lambda: Reason("", ""))  # a witness is seen when its monitor fails
