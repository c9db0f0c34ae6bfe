"""All the monitors of one requirement in one trace."""

from collections.abc import Sequence

from situate.model.scenario import Property, Scenario
from situate.oracle.demand_log import DemandLog
from situate.oracle.foregone import Adversary
from situate.oracle.observer import Monitor, Observer
from situate.oracle.replay import Replay
from situate.oracle.scenarios.logged import LoggedScenario
from situate.oracle.scenarios.plan import unfold
from situate.oracle.scenarios.responses import scenario_monitor
from situate.oracle.tally import Tally
from situate.oracle.temporal.excusable import ExcusableMonitor
from situate.oracle.temporal.logged import LoggedProperty
from situate.oracle.temporal.monitor import PropertyMonitor
from situate.oracle.temporal.responses import property_monitor
from situate.oracle.undefined import undefined_monitors
from situate.oracle.viewpoint import Viewpoint, property_from, scenario_from
from situate.oracle.witnesses import Witnesses


class RequirementJudge:
    def __init__(
        self,
        replay: Replay,
        tally: Tally,
        viewpoints: Sequence[Viewpoint],
        observers: Sequence[Observer],
        *,
        wants_witnesses: bool,
        wants_adversary: bool,
        log: DemandLog | None = None,
    ) -> None:
        self.tally = tally
        # Those for undefined arithmetic go first, so that the requirement's own monitors know when data is missing.
        self._own = undefined_monitors(replay, tally)
        for viewpoint in viewpoints:
            part = tally.part(viewpoint.robot, replay.header.driven)
            self._own += _monitors(replay, viewpoint, part, observers, log)
        self._witnesses = Witnesses(replay, tally, viewpoints) if wants_witnesses else None
        has_adversary = wants_adversary and replay.is_simulated
        self._adversary = Adversary(replay, tally.requirement, viewpoints) if has_adversary else None
        self._lacked: tuple[bool, bool] | None = None  # what data was missing when it was excused

    def monitors(self) -> list[Monitor]:
        """Those that are still needed."""
        if self.tally.excused_by:
            return []
        return [*self._own, *self._seekers(), *(self._adversary.monitors() if self._adversary else ())]

    def excuse(self, assumption: str, time: int) -> None:
        """If the requirement names this assumption, it demands nothing from this time on, whatever is pending."""
        tally = self.tally
        if tally.excused_by or assumption not in tally.requirement.assuming:
            return
        for monitor in self.monitors():
            monitor.elapse(time)
            if monitor in self._own:
                monitor.excuse(time)
            else:
                monitor.finish(time - 1, False)
        tally.excused_by = assumption
        self._lacked = tally.incomplete, tally.names_unrecorded

    def finish(self, last: int, complete: bool) -> None:
        if self._lacked:  # it has been excused, and what has been missing since is no loss
            self.tally.incomplete, self.tally.names_unrecorded = self._lacked
        else:
            for monitor in (*self._own, *self._seekers()):
                monitor.finish(last, complete)
            if self._adversary:
                self._adversary.finish(last)
        self.tally.is_foregone = self._adversary is not None and self._adversary.has_lost

    def covered(self) -> list[str]:
        return self._witnesses.covered() if self._witnesses else []

    def _seekers(self) -> list[Monitor]:
        return self._witnesses.monitors() if self._witnesses else []


def _monitors(
    replay: Replay, viewpoint: Viewpoint, tally: Tally, observers: Sequence[Observer], log: DemandLog | None
) -> list[Monitor]:
    requirement = tally.requirement
    if isinstance(requirement, Scenario):
        unfolded = scenario_from(viewpoint, unfold(requirement))
        if log:
            return [LoggedScenario(replay, unfolded, tally, observers, log)]
        return [scenario_monitor(replay, unfolded, tally, observers)]
    seen: Property = property_from(viewpoint, requirement)
    general = LoggedProperty(replay, seen, tally, observers, log) if log else None
    if requirement.assuming:
        return [ExcusableMonitor(replay, seen, general or PropertyMonitor(replay, seen, tally, observers))]
    monitor = property_monitor(replay, seen, tally, observers)
    if log is None or general is None:
        return [monitor]
    if isinstance(monitor, PropertyMonitor):
        return [general]
    # The fast lane keeps no history, and words its failures in its own way. So it still gives the verdict.
    return [monitor, LoggedProperty(replay, seen, Tally(requirement, lists_failures=False), (), log)]
