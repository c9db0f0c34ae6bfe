"""All the monitors of one requirement in one trace."""

from collections.abc import Sequence

from situate.model.scenario import Property, Scenario
from situate.oracle.foregone import Adversary
from situate.oracle.observer import Monitor, Observer
from situate.oracle.replay import Replay
from situate.oracle.scenarios.plan import unfold
from situate.oracle.scenarios.responses import scenario_monitor
from situate.oracle.tally import Tally
from situate.oracle.temporal.excusable import ExcusableMonitor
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
    ) -> None:
        self.tally = tally
        # Those for undefined arithmetic go first, so that the requirement's own monitors know when data is missing.
        self._own = undefined_monitors(replay, tally)
        for viewpoint in viewpoints:
            self._own.append(_monitor(replay, viewpoint, tally.part(viewpoint.robot, replay.header.driven), observers))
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


def _monitor(replay: Replay, viewpoint: Viewpoint, tally: Tally, observers: Sequence[Observer]) -> Monitor:
    requirement = tally.requirement
    if isinstance(requirement, Scenario):
        return scenario_monitor(replay, scenario_from(viewpoint, unfold(requirement)), tally, observers)
    seen: Property = property_from(viewpoint, requirement)
    if requirement.assuming:
        return ExcusableMonitor(replay, seen, tally, observers)
    return property_monitor(replay, seen, tally, observers)
