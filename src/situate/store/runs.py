"""The runs in an output folder: each a trace with a receipt, which ties it to all that made it.

Beside them stands the plan, which says what runs each system under test should have. It is written before the first
run starts. So however a campaign ends, a reader can tell what is missing.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from situate.model.verdict import TraceResult
from situate.store import layout
from situate.store.documents import as_json, digest, read_json
from situate.store.files import Files
from situate.store.layout import RunId


class Receipt(Struct, frozen=True, kw_only=True):
    """What made a run, mostly as digests, and the last verdict on it."""

    version: Literal[1] = 1
    inputs: str = ""  # all that shaped the trace
    environment: str = ""  # the software that made it
    trace: str = ""
    notes: tuple[str, ...] = ()
    config: str = field(default="", name="bench")  # what the campaign's runs share
    written: str = ""  # the user's own files behind that
    read: dict[str, str] = {}  # each further file that the run depends on, by its name
    played: str = ""  # the file of its scene or sequence
    seed: int | None = None
    date: str = ""  # of the run
    system: str = ""  # the system under test alone
    parameters: dict[str, float] = {}  # all of its own, as the run had them
    reusable: bool = True  # false after an error, or where the digests may not cover all that it read
    superseded: bool = False  # a later campaign has set out to replace it
    judge: str = ""  # the model and the software behind `result`
    result: TraceResult | None = None


class SystemPlan(Struct, frozen=True, kw_only=True):
    runs: dict[str, int] = {}  # how many each test should have
    seed: int | None = None  # of the runs, where it is not the suite's
    watched: dict[str, str] = {}  # for a system whose reading cannot be seen: each file that it might read, as it was
    is_pending: bool = False  # a campaign has begun, and has not got as far as deciding which runs it replaces


class _Plan(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    systems: dict[str, SystemPlan] = {}


class StoredRuns:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._plan: tuple[os.stat_result, _Plan] | None = None

    def ids(self, sut: str | None = None, test: str | None = None) -> list[RunId]:
        """Sorted by system, test and number."""
        root = self._files.path / layout.RUNS
        homes = list(root.glob("*")) if sut is None else [root / sut]
        found = []
        for home in homes:
            traces = home.glob(f"*/*/{layout.TRACE}") if test is None else (home / test).glob(f"*/{layout.TRACE}")
            found += [RunId(home.name, trace.parts[-3], trace.parts[-2]) for trace in traces]
        return sorted(found, key=lambda run: (run.sut, run.test, run.number, run.name))

    def exists(self, run: RunId) -> bool:
        return self._files.exists(run.trace)

    def trace(self, run: RunId) -> bytes:
        return (self._files.path / run.trace).read_bytes()

    def receipt(self, run: RunId) -> Receipt | None:
        """None for a trace that someone else has put there. A receipt that cannot be read vouches for nothing."""
        try:
            return msgspec.json.decode((self._files.path / _receipt(run)).read_bytes(), type=Receipt)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, msgspec.DecodeError):
            return Receipt(superseded=True, reusable=False)

    def is_superseded(self, run: RunId, receipt: Receipt) -> bool:
        """Also if the campaign was killed between the new receipt and the new trace."""
        return receipt.superseded or (receipt.trace != digest(self.trace(run)) and self._files.is_ours(run.trace))

    def write(self, run: RunId, receipt: Receipt, trace: bytes, log: str) -> None:
        """The receipt goes first, as a trace without one could never be found out of date."""
        self._files.remove([run.bag])  # it is of the earlier run
        self._files.write(_receipt(run), as_json(receipt))
        self._files.write(run.trace, trace)
        if log:
            self._files.write(f"{run.folder}/{layout.LOG}", log.encode())
        else:
            self._files.remove([f"{run.folder}/{layout.LOG}"])

    def has_bag(self, run: RunId) -> bool:
        return self._files.exists(run.bag)

    def bag(self, run: RunId) -> bytes | None:
        """None unless it is as we saved it, of the trace that is there now."""
        is_current = self._files.is_ours(run.bag) and self._files.is_ours(run.trace)
        return (self._files.path / run.bag).read_bytes() if is_current else None

    def write_bag(self, run: RunId, content: bytes) -> Path:
        return self._files.write(run.bag, content)

    def remember(self, run: RunId, receipt: Receipt, judge: str, result: TraceResult) -> None:
        """Notes a new verdict, unless someone has edited the receipt."""
        if self._files.is_ours(_receipt(run)):
            self._files.write(_receipt(run), as_json(replace(receipt, judge=judge, result=result)))

    def supersede(self, run: RunId) -> None:
        """The trace stays until a new one replaces it, but counts as out of date."""
        receipt = replace(self.receipt(run) or Receipt(), superseded=True, reusable=False)
        self._files.write(_receipt(run), as_json(receipt))

    def delete(self, run: RunId) -> None:
        if self._files.is_ours(run.trace):
            self._files.remove([run.trace])  # before the receipt, for the reason given at `write`
            self._files.clear(run.folder)

    def plans(self) -> Mapping[str, SystemPlan]:
        """By the name of the system under test. Version 0.1 made none."""
        if not self._files.exists(layout.PLAN):
            return {}
        # It is asked for once a run, and grows with the number of tests.
        path = self._files.path / layout.PLAN
        status = path.stat()
        if self._plan is None or _identity(self._plan[0]) != _identity(status):
            self._plan = status, read_json(path, _Plan)
        return self._plan[1].systems

    def write_plan(self, sut: str, plan: SystemPlan) -> None:
        systems = {**self.plans(), sut: plan}
        self._files.write(layout.PLAN, as_json(_Plan(systems=dict(sorted(systems.items())))))
        self._plan = None

    def newest(self, runs: list[RunId]) -> tuple[int, str | None]:
        """When the last of these runs was written, and whose it is."""
        times: list[tuple[int, str | None]] = [(0, None)]
        for run in runs:
            with suppress(FileNotFoundError):  # a campaign may be at work
                times.append(((self._files.path / run.trace).stat().st_mtime_ns, run.sut))
        return max(times, key=lambda pair: pair[0])


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, status.st_mtime_ns


def _receipt(run: RunId) -> str:
    return f"{run.folder}/{layout.RECEIPT}"
