"""Runs the user's own simulator as a command, and takes over the trace or recording that it leaves.

situate has no say in such a run, so it checks afterwards that the trace is whole, starts as the scene plans, and shows
the scene's events (`audit.py`, `unplayed.py`). A trace of some other test must not pass for this one.
"""

import json
import re
import subprocess
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
from msgspec import structs

from situate.base.diagnostic import Diagnostic, InputError
from situate.base.units import unit_named
from situate.model.event import Appear, Change, Disappear, Move, late_objects
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.trace import Appeared, End, Header, Record, RecordError
from situate.oracle.changes import Changes
from situate.oracle.judge import judge
from situate.recordings.reader import open_recording
from situate.recordings.with_scene import WithScene
from situate.semantics.world import World
from situate.simulate.adapter import SetupError, SimulationError, Values
from situate.simulate.command.audit import Audit
from situate.simulate.command.unplayed import check_behaviours, check_drivers, unplayed_faults
from situate.simulate.deadlines import Deadlines
from situate.simulate.job import Job, RunConfig, until_of
from situate.simulate.robots.missions import Missions
from situate.simulate.runner import check_start, encode_records, instances_of
from situate.simulate.settings import PLACEHOLDER
from situate.sut.controller import Instance, describe_exit


def run_command(config: RunConfig, job: Job, sink: IO[bytes], scratch: Path) -> tuple[list[str], Header]:
    """Like `runner.run`. Also returns the recording's header, which says how it must be read."""
    until, step = until_of(config, job.scene), config.simulation.step
    left = _execute(config, job, scratch)
    try:
        records, warnings = _read(left, config, job.scene)
    except InputError as error:
        problem = _describe(error.diagnostics[0], scratch)
        raise SimulationError(f"the simulator's trace cannot be read: {problem}") from None
    header = records[0] if records and isinstance(records[0], Header) else Header(version=1)
    body = [record for record in records if not isinstance(record, Header | End)]
    # What there is goes into the trace of a failed run too, but the end only once all is well.
    sink.write(encode_records(body))
    if header.error:
        raise SimulationError(f"the simulator reports: {header.error}")
    end = records[-1] if records else None
    if not isinstance(end, End):
        raise SimulationError("the simulator's trace was cut short: it has no 'end' record")
    until = _end_of_test(config.specification, job.scene, records, until)
    if end.t + step < until - 1e-6:
        raise SimulationError(f"the simulator's trace ends at {end.t:g} s, before the test's {until:g} s are over")
    appeared = [record for record in body if isinstance(record, Appeared)]
    poses = {one.id: _pose(one, config.specification, header.si) for one in appeared if one.t == body[0].t}
    _check_plan(job.scene, until, appeared, poses)
    if body and body[0].t > step + 1e-6:  # little or nothing of it would come before `until`
        raise SimulationError(f"the simulator's trace starts at {body[0].t:g} s; its time must count from 0")
    check_drivers(job.scene, header, body)
    check_behaviours(config.specification, job.scene, header)
    audit = Audit(job.scene, until, step, header.unrecorded)
    judge(replace(config.specification, requirements={}), records, observers=[audit])
    sink.write(encode_records([end]))

    missed = {one.event: one for one in audit.missed(is_required=not job.is_generated)}
    for one in unplayed_faults(config.specification, job.scene, body, step, is_generated=job.is_generated):
        missed[one.event] = one
    in_order = tuple(missed[index] for index in sorted(missed))
    header = structs.replace(header, missed=in_order, played=audit.played(), motion=audit.motion, until=until)
    return [_describe(warning, scratch) for warning in warnings], header


def _end_of_test(specification: Specification, scene: Scene, records: list[Record], latest: float) -> float:
    """When the trace shows all missions done, or else `latest`."""
    if not scene.assignments:
        return latest
    watcher = _MissionWatcher(specification, scene)
    judge(replace(specification, requirements={}), records, observers=[watcher])
    return latest if watcher.missions.done_at is None else min(latest, watcher.missions.done_at / 1e6)


class _MissionWatcher:
    """An observer of the oracle."""

    def __init__(self, specification: Specification, scene: Scene) -> None:
        self.signals: Collection[str] = specification.signals.keys()
        self.missions = Missions(scene.assignments)

    def instant(self, time: int, world: World, changes: Changes) -> None:
        self.missions.look(world)
        self.missions.end_step(time)

    def triggered(self, requirement: str, path: int, started: int, completed: int) -> bool:
        return False


def _execute(config: RunConfig, job: Job, scratch: Path) -> Path:
    """Runs the command on the scene's files, and returns the file that it has left."""
    files = {"scene.json": msgspec.json.encode(job.scene).decode(), **job.files}
    if job.scene.drivers:
        files["drivers.json"] = json.dumps({one.robot: _start_of(one) for one in instances_of(config, job)})
    for name, text in files.items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_text(text, encoding="utf-8")
    words = _words(config, job, scratch)
    try:
        status = subprocess.run(words, cwd=config.folder, check=False).returncode
    except (OSError, ValueError) as error:
        raise SimulationError(f"the simulator could not be started: {error}") from None
    left = scratch / config.simulation.trace
    if not left.exists():
        raise SimulationError(f"the simulator {describe_exit(status)}, and left no {config.simulation.trace}")
    if status:
        raise SimulationError(f"the simulator {describe_exit(status)}")
    return left


def _start_of(instance: Instance) -> dict[str, object]:
    """All that the command needs in order to start a robot's controller."""
    sut = instance.settings
    parameters = {**sut.parameters, **instance.parameters}
    return {"python": sut.python, "command": sut.command, "parameters": parameters, "seed": instance.seed}


def _words(config: RunConfig, job: Job, scratch: Path) -> list[str]:
    until = until_of(config, job.scene)
    values = {
        "folder": scratch,
        "scene": scratch / "scene.json",
        "trace": scratch / config.simulation.trace,
        "until": until,
        "duration": until + Deadlines(config.specification, config.simulation.step).longest / 1e6,
        "seed": job.seed,
        "name": config.sut_name,
        "parameters": json.dumps({**config.sut.parameters, **job.parameters}),
    }
    words: list[str] = []
    for word in config.simulation.command:
        if word != "{sut}":
            words.append(re.sub(PLACEHOLDER, lambda found: str(values[found[1]]), word))
        elif config.sut.python:
            words.append(config.sut.python)
        else:
            words += config.sut.command
    return words


def _read(path: Path, config: RunConfig, scene: Scene) -> tuple[list[Record], Iterable[Diagnostic]]:
    """The records with the scene's fixed objects, checked now: a bad one must not stop the judging of other runs."""
    specification = config.specification
    opened = partial(open_recording, path, specification, config.recording, is_simulated=True)
    # It is read twice, as the scene adds only the objects that the whole recording lacks.
    first = opened().records()
    recorded = {record.id for record in first if isinstance(record, Appeared)}
    recording = WithScene(opened(), specification, scene, path, recorded)
    records: list[Record] = []

    def read_and_keep() -> Iterator[Record]:
        """One at a time, so that the recording still knows the place of a record that the oracle refuses."""
        for record in recording.records():
            records.append(record)
            yield record

    try:
        judge(replace(specification, requirements={}), read_and_keep())
    except RecordError as error:
        raise InputError.at(recording.place(error.index), error.message, error.hint) from None
    changed = {event.object for event in scene.events if isinstance(event, Change)}
    if missing := sorted(changed - recorded - late_objects(scene.events)):
        raise SetupError(f"{missing[0]} is missing")
    return records, recording.warnings


def _pose(record: Appeared, specification: Specification, si: bool) -> Values:
    """In metres and radians."""
    pose = {}
    for name in "x", "y", "heading":
        value = record.values.get(name)
        if isinstance(value, int | float):
            pose[name] = value if si else unit_named(specification.unit_of(record.type, name)).to_si(value)
    return pose


def _check_plan(scene: Scene, until: float, appeared: list[Appeared], poses: dict[str, Values]) -> None:
    """The objects that are not fixed can only come from the simulator."""
    ever, late = {record.id for record in appeared}, late_objects(scene.events)
    start: dict[str, Values | None] = dict(poses)
    for event in scene.events:
        if isinstance(event, Move | Disappear) and event.object not in late:
            start.setdefault(event.object, None)  # which makes it missing, if the trace does not start with it
        is_due = event.when is None and event.after is None and event.at + event.delay < until
        if isinstance(event, Appear) and is_due and not event.maybe and event.object not in ever:
            raise SetupError(f"{event.object} never appears")
    check_start(scene, start)


def _describe(diagnostic: Diagnostic, scratch: Path) -> str:
    """Without the name of a folder that will be gone, and that differs from run to run."""
    text = f"{diagnostic.place}: {diagnostic.message}"
    if diagnostic.hint:
        text += f" ({diagnostic.hint})"
    return text.replace(f"{scratch}/", "")
