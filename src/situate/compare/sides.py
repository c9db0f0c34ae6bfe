"""The runs of the two systems, and which of them belong together.

Two runs are a *pair* only if their receipts name the same scene, byte for byte, and the same seed. A test's id and a
run's number prove nothing: another seed places the same test elsewhere, and more samples number its runs otherwise.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from situate.model.verdict import TraceResult
from situate.store.documents import digest
from situate.store.folder import OutputFolder
from situate.store.layout import RunId
from situate.store.results import Results


@dataclass(frozen=True)
class SideRun:
    id: RunId
    result: TraceResult
    played: (
        tuple[str, int] | None
    )  # the digest of its scene or sequence, and its seed; None if nothing vouches for them
    problem: str  # why it cannot stand for its system, as the end of a sentence about the run


@dataclass(frozen=True)
class Side:
    """One system's results, with the folder that has their runs."""

    folder: OutputFolder
    results: Results

    @cached_property
    def runs(self) -> list[SideRun]:
        listed = ((RunId.of_trace(trace.path), trace) for trace in self.results.traces)
        runs = [self._checked(id, trace) for id, trace in listed if id]
        return sorted(runs, key=lambda run: (run.id.test, run.id.number))

    def _checked(self, id: RunId, result: TraceResult) -> SideRun:
        stored = self.folder.runs
        receipt = stored.receipt(id)
        if not stored.exists(id):
            return SideRun(id, result, None, "is gone from its folder")
        if digest(stored.trace(id)) != result.sha256:
            return SideRun(id, result, None, "has changed since it was judged")
        if receipt and (receipt.superseded or self.folder.is_placed_anew(id, receipt)):
            return SideRun(id, result, None, "is out of date")
        if receipt is None or receipt.trace != result.sha256 or not receipt.played or receipt.seed is None:
            return SideRun(id, result, None, "has no receipt that names its scene and seed")
        played = receipt.played, receipt.seed
        if result.error:
            what = "does not pass" if result.complete else "did not finish"
            return SideRun(id, result, played, f"{what}: {result.error.splitlines()[0]}")
        if result.departures:
            return SideRun(id, result, played, f"is not the test that was written: {result.departures[0]}")
        return SideRun(id, result, played, "")


@dataclass(frozen=True)
class Pair:
    old: SideRun
    new: SideRun

    @property
    def test(self) -> str:
        return self.new.id.test

    @property
    def is_sound(self) -> bool:
        """Whether both runs are whole, and are the test that was asked for."""
        return not (self.old.problem or self.new.problem)


@dataclass(frozen=True)
class Pairing:
    old: Side
    new: Side
    pairs: list[Pair]
    only_old: list[SideRun]
    only_new: list[SideRun]

    @property
    def has_one_model(self) -> bool:
        return self.old.results.model == self.new.results.model

    @property
    def requirements(self) -> list[str]:
        return list({**self.new.results.requirements, **self.old.results.requirements})

    def by_test(self) -> Iterator[list[Pair]]:
        tests: dict[str, list[Pair]] = defaultdict(list)
        for pair in self.pairs:
            tests[pair.test].append(pair)
        return iter(tests.values())


def paired(old: Side, new: Side) -> Pairing:
    waiting: dict[object, list[SideRun]] = defaultdict(list)
    for run in old.runs:
        waiting[run.id.test, run.played].append(run)
    pairs, only_new = [], []
    for run in new.runs:
        if run.played and (partners := waiting.get((run.id.test, run.played))):
            pairs.append(Pair(partners.pop(0), run))
        else:
            only_new.append(run)
    only_old = [run for runs in waiting.values() for run in runs]
    return Pairing(old, new, pairs, only_old, only_new)
