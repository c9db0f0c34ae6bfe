"""Decides whether a finished run can stand in for a new one. In doubt it cannot: a stale pass is the worst outcome."""

import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, structs

from situate.base.diagnostic import InputError, Place
from situate.campaign.outcome import Outcome
from situate.campaign.sources import is_known, programs, source_files
from situate.model.trace import Record, microseconds
from situate.simulate.deadlines import Overtime
from situate.simulate.job import Job, RunConfig, until_of
from situate.store.folder import digest

TRACE_FILE, RECEIPT_FILE, LOG_FILE = "trace.jsonl", "run.json", "log.txt"


class Receipt(Struct, frozen=True, kw_only=True):
    """The content of a `run.json`, which only a run without an error has."""

    version: Literal[1] = 1
    inputs: str  # digests: of all that shaped the trace,
    environment: str  # of the software that made it,
    trace: str  # and of the trace
    notes: tuple[str, ...] = ()
    bench: str = ""  # of what the campaign's runs share
    written: str = ""  # of the user's own files behind that
    read: dict[str, str] = {}  # of each unlisted file that the run was seen to read


class Cache:
    def __init__(self, config: RunConfig) -> None:
        files = source_files(config)
        self._config, self._sources = config, [*files, *programs(config)]
        self._digests: dict[str, str] = {}
        self._stamps = self._stamp()
        self._overtime = Overtime(config.specification, config.simulation.step)
        self._shared = hashlib.sha256(ascii(_shaping(config)).encode())
        self._written, own = hashlib.sha256(config.written.encode()), {*files, *programs(config, interpreters=False)}
        self._names = {os.path.relpath(file, config.folder): file for file in self._sources}
        for name, file in self._names.items():
            try:
                with file.open("rb") as content:
                    mark = hashlib.file_digest(content, "sha256").digest()
            except OSError as error:
                raise InputError.at(file, f"cannot read the file: {error.strerror}") from error
            self._shared.update(mark + os.fsencode(name))
            if file in own:
                self._written.update(mark)

    def inputs(self, job: Job) -> str:
        combined = self._shared.copy()
        combined.update(msgspec.json.encode((job, until_of(self._config, job.scene))))
        return combined.hexdigest()

    def unlisted(self, outcome: Outcome) -> list[str]:
        """The files that the run was seen to read, and that `inputs` leaves out."""
        return [file for file in outcome.files if file not in self._names]

    def doubts(self, outcome: Outcome) -> tuple[str, ...]:
        """Why the run may depend on more than `inputs` says, for the user."""
        doubt, unlisted = "", self.unlisted(outcome)
        if self._stamp() != self._stamps:
            doubt = "the files of the system under test changed during the campaign"
        elif unlisted and is_known(self._config):
            doubt = f"it read {unlisted[0]}, which sut.{self._config.sut_name}.files does not list"
        return (f"the run will not be reused: {doubt}",) if doubt else ()

    def receipt(self, inputs: str, outcome: Outcome) -> Receipt:
        return Receipt(
            inputs=inputs,
            environment=outcome.environment,
            trace=digest(outcome.trace),
            notes=outcome.notes,
            bench=self._shared.hexdigest(),
            written=self._written.hexdigest(),
            read={name: self._digest_of(name) for name in self.unlisted(outcome)},
        )

    def is_outdated(self, runs: Path) -> bool:
        """Whether the runs in this folder, which all had one config, had another than this."""
        receipt = _any_receipt(runs)
        return receipt is not None and not self._is_current(receipt)

    def is_edited(self, runs: Path) -> bool:
        """Whether the user has outdated them. An upgrade of situate or of an interpreter changes the config too."""
        receipt = _any_receipt(runs)
        if receipt is None or self._is_current(receipt):
            return False
        return receipt.written != self._written.hexdigest() or not self._has_read_the_same(receipt)

    def find(self, folder: Path, job: Job, environments: Collection[str]) -> Receipt | None:
        """The receipt of the run in this folder, if that is what the job would give."""
        try:
            receipt = msgspec.json.decode((folder / RECEIPT_FILE).read_bytes(), type=Receipt)
            trace = (folder / TRACE_FILE).read_bytes()
        except (OSError, ValueError, msgspec.DecodeError):
            return None
        if receipt.inputs != self.inputs(job) or receipt.environment not in environments:
            return None
        if receipt.trace != digest(trace) or not self._is_current(receipt):
            return None
        end = msgspec.json.decode(trace[trace.rfind(b"\n", 0, -1) :])["t"]
        spent = microseconds(end) - microseconds(until_of(self._config, job.scene))
        return receipt if self._overtime.wanted(spent, _records(trace)) <= spent else None

    def _is_current(self, receipt: Receipt) -> bool:
        return receipt.bench == self._shared.hexdigest() and self._has_read_the_same(receipt)

    def _has_read_the_same(self, receipt: Receipt) -> bool:
        return all(then and then == self._digest_of(name) for name, then in receipt.read.items())

    def _digest_of(self, name: str) -> str:
        """Empty for a file that cannot be read."""
        if name not in self._digests:
            with suppress(OSError), (self._config.folder / name).open("rb") as content:
                self._digests[name] = hashlib.file_digest(content, "sha256").hexdigest()
        return self._digests.get(name, "")

    def _stamp(self) -> list[int | None]:
        return [file.stat().st_ctime_ns if file.exists() else None for file in self._sources]


def _any_receipt(runs: Path) -> Receipt | None:
    for file in runs.glob(f"*/*/{RECEIPT_FILE}"):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            return msgspec.json.decode(file.read_bytes(), type=Receipt)
    return None


def _records(trace: bytes) -> Iterator[Record]:
    yield from msgspec.json.Decoder(Record).decode_lines(trace)


def _shaping(config: RunConfig) -> object:
    """All of the config but what is known not to shape a finished trace: so a new setting counts from the start."""
    specification = config.specification
    bare = replace(
        specification,
        metamodel=replace(specification.metamodel, constraints=()),
        constraints={name: replace(one, place=Place()) for name, one in specification.constraints.items()},
        perceptions=tuple(replace(rule, place=Place()) for rule in specification.perceptions),
        relations={},  # filled in wherever they are used
        contexts={},
        requirements={},
        criteria={},
        objectives={},
        base=None,
        tests={},
        warnings=(),
    )
    simulation = structs.replace(config.simulation, repeats=1, time_limit=1)
    sut = structs.replace(config.sut, step_limit=1, tunable={})
    return structs.replace(config, specification=bare, folder="", simulation=simulation, sut=sut, written="", kept=())
