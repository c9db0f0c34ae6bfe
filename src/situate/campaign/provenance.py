"""Says what results are evidence of: which system made the runs and when, and where each trace comes from."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from situate.campaign.sources import neighbouring_scripts, programs, source_files
from situate.model.verdict import TraceResult
from situate.simulate.job import RunConfig
from situate.store.documents import digest
from situate.store.folder import OutputFolder
from situate.store.layout import RunId
from situate.store.results import SystemVersion
from situate.store.runs import Receipt, SystemPlan
from situate.sut.settings import SutSettings

_NO_PART_OF_IT = ("parameters", "tunable", "files", "step_limit")


def system_digest(config: RunConfig) -> str:
    """Of how the tested system is started, and of its files as far as they are known before it runs.

    Its parameters, the model, the software around it and the place of the project do not count.
    """
    alone = replace(config, other_suts={}, simulation=replace(config.simulation, world=None))
    files: set[tuple[str, str]] = set()
    for file in {*source_files(alone), *neighbouring_scripts(alone), *programs(alone, interpreters=False)}:
        with suppress(OSError), file.open("rb") as content:
            name = os.path.relpath(file, config.folder) if file.is_relative_to(config.folder) else file.name
            files.add((hashlib.file_digest(content, "sha256").hexdigest(), name))
    # Keys at their defaults stay out, so that a later release with more keys gives the same digest.
    table, defaults = msgspec.to_builtins(config.sut), msgspec.to_builtins(SutSettings())
    stated = {key: value for key, value in table.items() if value != defaults[key] and key not in _NO_PART_OF_IT}
    return digest(ascii((msgspec.json.encode(stated, order="sorted"), sorted(files))).encode())


def systems_of(folder: OutputFolder, traces: Iterable[TraceResult]) -> tuple[SystemVersion, ...]:
    """As the receipts of the folder's runs have them, and so as they were when these ran."""
    groups: dict[tuple[str, str, bytes], list[Receipt]] = defaultdict(list)
    for run in filter(None, (RunId.of_trace(trace.path) for trace in traces)):
        receipt = replace(folder.runs.receipt(run) or Receipt(), result=None)
        groups[run.sut, receipt.system, msgspec.json.encode(receipt.parameters, order="sorted")].append(receipt)
    versions = []
    for (name, known, _), receipts in groups.items():
        # What the runs were seen to read, and where that cannot be seen, all that they may have.
        further = {mark for receipt in receipts for mark in receipt.read.values()}
        further.update(folder.runs.plans().get(name, SystemPlan()).watched.values())
        dates = [receipt.date for receipt in receipts]
        version = SystemVersion(
            name=name,
            sha256=known and digest(" ".join((known, *sorted(further))).encode()),
            parameters=receipts[0].parameters,
            runs=len(receipts),
            first_run=min(dates),
            last_run=max(dates),
        )
        versions.append(version)
    return tuple(versions)
