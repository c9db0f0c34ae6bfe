"""Gathers all that an output folder has of one run, for its replay."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import InputError, Place
from situate.campaign.judging import added_scene, open_judged
from situate.campaign.verdicts import StoredVerdicts
from situate.language.road_network import read_network
from situate.model.event import Event
from situate.model.lidar import Lidar
from situate.model.trace import Record, RecordError
from situate.model.verdict import Failure, TraceResult
from situate.oracle.demand_log import DemandLog, unpack_logs
from situate.oracle.fields import BadRecord
from situate.oracle.judge import judge
from situate.project.loader import Project
from situate.recordings.with_driven import WithDriven
from situate.report import wording
from situate.report.excerpt import SAME_TIME
from situate.report.replay.causes import causes_in_turn, causes_of
from situate.report.replay.data import Closest, Finding, RequirementLane, Roads, RunReplay, Span
from situate.report.replay.equipment import Equipment
from situate.report.replay.ground import roads_of
from situate.report.replay.reading import TracePass
from situate.store.folder import OutputFolder
from situate.store.layout import RECEIPT, RunId
from situate.targets.catalogue import Catalogue
from situate.targets.render import Renderer
from situate.targets.robots.stored import ROBOTS_FILE, stored_robots

_FAILURES = 10
"""Of one requirement in one run. Its lane shows the others."""
_ROOM = 2_000_000
"""For the history of each property, where a trace is judged for its replay alone."""
_NETWORK = "road.net.xml"

OUTSIDE = "Its trace lies outside the output folder, and `situate view` serves nothing from there."


class ReplayReader:
    def __init__(self, project: Project, folder: OutputFolder, *, is_confined: bool = False) -> None:
        """If it `is_confined`, it reads no file of a run that lies outside the folder, also by a link."""
        self._project, self._folder, self._is_confined = project, folder, is_confined
        self._verdicts = StoredVerdicts(project, folder)
        self.records_read = 0

    def replay(self, trace: TraceResult, most_records: int | None = None) -> RunReplay:
        """It has a `problem` if the trace cannot be read as it was judged."""
        if trace.is_streamed:
            return RunReplay(problem="It came from a stream, which is gone.")
        if not self.may_read(trace):
            return RunReplay(problem=OUTSIDE)
        try:
            if open_judged(self._project, self._folder.path, replace(trace, scene=None)).digest() != trace.sha256:
                return RunReplay(problem="Its trace has changed since it was judged. `situate report` judges it anew.")
            return self._read(trace, most_records)
        except InputError as error:
            return RunReplay(problem=f"Its trace cannot be read again: {error.diagnostics[0].message}.")
        except OSError as error:
            return RunReplay(problem=f"Its trace cannot be read again: {error.strerror}.")
        except (BadRecord, RecordError):
            return RunReplay(problem="Its trace does not fit the present model. `situate report` judges it anew.")

    def of_search(self, name: str) -> "ReplayReader":
        """For the runs that this search has kept."""
        return ReplayReader(self._project, self._folder.search(name), is_confined=self._is_confined)

    def may_read(self, trace: TraceResult) -> bool:
        return all(map(self.allows, filter(None, (self._folder.path / trace.path, added_scene(trace)))))

    def judged(self, run: RunId) -> TraceResult | None:
        """None if its trace is gone, or does not fit the model."""
        with suppress(InputError):
            if all(self.allows(self._folder.path / name) for name in (run.trace, f"{run.folder}/{RECEIPT}")):
                return self._verdicts.of(run)
        return None

    def stored_demands(self, trace: TraceResult) -> dict[str, DemandLog] | None:
        """As they were noted when the run was judged, if that was by the present model."""
        run = RunId.of_trace(trace.path)
        receipt = (
            self._folder.runs.receipt(run) if run and self.allows(self._folder.path / run.folder / RECEIPT) else None
        )
        result = self._verdicts.remembered(receipt, trace.sha256) if receipt else None
        return unpack_logs(result.demands) if result and result.demands else None

    def _read(self, trace: TraceResult, most_records: int | None) -> RunReplay:
        specification, failures = self._project.specification, list(_failures_of(trace))
        events, roads, lidars = self._setting_of(trace)
        equipment = Equipment(self.catalogue if trace.simulator and trace.test else None, lidars)
        reading, before = TracePass(specification, self._project.system, trace, failures, equipment), self.records_read
        run = reading.read(self._counted(self._records(trace, most_records)), events)
        if self.records_read - before == most_records:
            run.is_cut = True
            run.notes.append(f"This file has only the first {most_records:,} records. `situate view` shows the rest.")
        if events and not any(mark.kind == "event" for mark in run.marks):
            run.notes.append("The trace does not say when the test's events happened, but shows their effects.")
        run.roads = roads
        run.notes += (f"Warning: {text}." for text in trace.warnings)

        logs = self.stored_demands(trace)
        if logs is None:
            logs = {name: DemandLog(_ROOM) for name in specification.requirements}
            judge(specification, self._records(trace, most_records), witnesses=False, logs=logs)
        for name, judgement in trace.requirements.items():
            log = logs.get(name, DemandLog())
            run.requirements.append(_lane_of(name, judgement.verdict, judgement.margin, log))
            if log.cut is not None:
                run.notes.append(f"From {log.cut / 1e6:g} s on, not all demands of {name} are drawn.")
            if judgement.failed > (listed := min(_FAILURES, len(judgement.failures))):
                run.notes.append(f"{name} has {wording.counted(judgement.failed - listed, 'further failure')}.")
        driven = [track.id for track in run.tracks if track.role != "other"]
        for name, failure in failures:
            finding = _finding_of(name, failure, logs.get(name, DemandLog()))
            if name in specification.requirements:
                finding.causes = causes_of(finding, specification.requirements[name], run.marks, driven)
            else:
                finding.causes = causes_in_turn(failure, run.marks)
            run.findings.append(finding)
        return run

    def _records(self, trace: TraceResult, most: int | None) -> Iterator[Record]:
        project, opened = self._project, partial(open_judged, self._project, self._folder.path, trace)
        recording = WithDriven(opened, project.specification, project.settings.recording.driven, is_stream=False)
        recording.settle()
        return islice(recording.records(), most)

    def _counted(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self.records_read += 1
            yield record

    def _setting_of(self, trace: TraceResult) -> tuple[tuple[Event, ...], Roads | None, dict[str, Lidar]]:
        """The events, the roads and the lidars that are not plain, if the folder still has the run's own scene."""
        run, suite = RunId.of_trace(trace.path), self._folder.suite
        if run is None or self._project.system is not None:
            return (), None, {}
        with suppress(InputError):
            file, target = self._folder.played_file(run), self._project.settings.simulation.target_name
            network, robots = (suite.target_path(run.test, file, target, name) for name in (_NETWORK, ROBOTS_FILE))
            if all(map(self.allows, (suite.path(run.test, file), network, robots))):
                roads = roads_of(read_network(network, Place())) if network.is_file() else None
                described = stored_robots({ROBOTS_FILE: robots.read_text("utf-8")} if robots.is_file() else {})
                lidars = {id: robot.lidar for id, robot in described.items()}
                return suite.read_scene(run.test, file).events, roads, lidars
        return (), None, {}

    @cached_property
    def catalogue(self) -> Catalogue | None:
        project = self._project
        with suppress(InputError):  # a simulator's command may need no target
            name = project.settings.simulation.target_name
            return Renderer(project.specification, name, project.settings.target, project.settings_file).catalogue
        return None

    def allows(self, path: Path) -> bool:
        return not self._is_confined or self._folder.holds(path)


def _failures_of(trace: TraceResult) -> Iterator[tuple[str, Failure]]:
    for name, judgement in trace.requirements.items():
        yield from ((name, failure) for failure in judgement.failures[:_FAILURES])


def _lane_of(name: str, verdict: str, margin: float | None, log: DemandLog) -> RequirementLane:
    demands = [Span(one.start / 1e6, one.end / 1e6, one.outcome, one.binding) for one in log.demands]
    lane = RequirementLane(
        name=name, verdict=verdict, margin=margin, demands=sorted(demands, key=lambda one: one.start)
    )
    if log.closest and margin is not None:
        course = [(time / 1e6, value) for time, value in log.closest.course]
        lane.closest = Closest(log.closest.time / 1e6, log.closest.binding, course)
    return lane


def _finding_of(name: str, failure: Failure, log: DemandLog) -> Finding:
    end = failure.triggered
    for demand in log.demands:
        is_its_time = abs(demand.start / 1e6 - failure.triggered) <= SAME_TIME
        if demand.outcome == "failed" and is_its_time and demand.binding.items() <= failure.binding.items():
            end = demand.end / 1e6
    return Finding(
        requirement=name,
        t=failure.triggered,
        end=end,
        binding=failure.binding,
        reason=failure.reason,
        robot=failure.robot,
    )
