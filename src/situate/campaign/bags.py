"""Saves stored runs as bags: as a campaign goes, or afterwards."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from situate.bags.readings import Scans, Sensed, recorded_readings
from situate.base.diagnostic import InputError
from situate.base.extras import install_hint
from situate.model.trace import Header
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.simulate.adapter import SceneSetup
from situate.simulate.job import RunConfig
from situate.store.folder import OutputFolder
from situate.store.layout import SEQUENCE, RunId
from situate.store.results import has_failed


class SavedBag(Struct, frozen=True, kw_only=True):
    path: str
    trace: str  # of its run, in the output folder
    scans: Scans
    problem: str = ""  # why scans are missing


class Bags(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    bags: tuple[SavedBag, ...]


def require_libraries(place: Path) -> None:
    try:
        import mcap  # noqa: F401
        import rosbags  # noqa: F401
    except ImportError as error:
        raise InputError.at(place, "saving a bag needs the extra 'ros'", install_hint("ros")) from error


def is_wanted(config: RunConfig, result: TraceResult) -> bool:
    return config.bags == "all" or (config.bags == "failing" and has_failed(result))


def make_bag(
    project: Project, folder: OutputFolder, run: RunId, result: TraceResult, readings: bytes | None = None
) -> tuple[bytes, Sensed]:
    """`readings` are those that the run has recorded. Without them, its scans are worked out from its trace."""
    from situate.bags.writer import bag_of

    trace = folder.runs.trace(run)
    sensed = _recomputed(project, folder, run, trace) if readings is None else recorded_readings(readings)
    try:
        return bag_of(project.specification, trace, result, sensed), sensed
    except UnicodeDecodeError as error:
        raise InputError.at(folder.path / run.trace, "the trace is not plain UTF-8 text") from error


def _recomputed(project: Project, folder: OutputFolder, run: RunId, trace: bytes) -> Sensed:
    from situate.simulate.sensing import recomputed_scans

    simulation, suite = project.settings.simulation, folder.suite
    if simulation.command or suite.playable_files(run.test) == [SEQUENCE]:
        return Sensed()
    try:
        header = msgspec.json.decode(trace.partition(b"\n")[0], type=Header)
        if (header.simulator or "").partition(" ")[0] != simulation.simulator:
            return Sensed(problem=f"there are no scans, as the run was not made in {simulation.simulator}")
        file = folder.played_file(run)
        scene = suite.read_scene(run.test, file)
        files = suite.read_target_files(run.test, file, simulation.target_name)
    except msgspec.DecodeError:
        return Sensed(problem="there are no scans, as the trace does not name its simulator")
    except InputError as error:
        return Sensed(problem=f"there are no scans, as {error.diagnostics[0].message}")
    receipt = folder.runs.receipt(run)
    setup = SceneSetup(
        specification=project.specification,
        scene=scene,
        files=files,
        step=simulation.step,
        seed=(receipt and receipt.seed) or 0,
        driven=scene.subjects,
    )
    return recomputed_scans(simulation.simulator, setup, trace)
