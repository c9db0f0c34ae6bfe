"""Sums up two systems' paired runs as a comparison, with all that speaks against an all-clear."""

from collections.abc import Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from situate.base.today import today
from situate.compare.changes import changes_of, state_of
from situate.compare.comparison import Case, Change, Compared, Comparison, Parting
from situate.compare.parting import parting_of
from situate.compare.rates import rates_of
from situate.compare.shifts import margins_of, missions_of
from situate.compare.sides import Pairing, Side
from situate.compare.traces import records_of
from situate.model.timed import is_timed
from situate.project.loader import Project
from situate.report.wording import EVERY_TEST, counted, gaps, omissions


def comparison_of(
    pairing: Pairing, project: Project | None, *, doubts: Sequence[str] = (), notes: Sequence[str] = ()
) -> Comparison:
    """With the caller's own `doubts` and `notes`."""
    changes = _with_partings(pairing, changes_of(pairing))
    triggered = tuple(name for name in pairing.requirements if _is_triggered(pairing, name))
    untested = tuple(name for name in pairing.new.results.requirements if name not in triggered)

    def cases(kind: str) -> tuple[Case, ...]:
        return tuple(dict.fromkeys(Case(one.test, one.requirement) for one in changes if one.kind == kind))

    return Comparison(
        date=today(),
        old=_compared(pairing.old, pairing.new),
        new=_compared(pairing.new, pairing.old),
        tests=len({pair.test for pair in pairing.pairs}),
        pairs=len(pairing.pairs),
        newly_failing=cases("newly_failing"),
        mended=cases("mended"),
        still_failing=cases("still_failing"),
        undecided=cases("undecided"),
        changes=tuple(changes),
        doubts=(*doubts, *_doubts(pairing)),
        notes=(*notes, *_notes(pairing, untested)),
        triggered=triggered,
        untested=untested,
        rates=tuple(rates_of(pairing)),
        margins=tuple(margins_of(pairing, project)),
        missions=tuple(missions_of(pairing, project)),
    )


def _compared(side: Side, other: Side) -> Compared:
    results, folder = side.results, str(side.folder.path)
    sut = results.sut or ""
    is_ambiguous = sut == other.results.sut and side.folder.path != other.folder.path
    return Compared(
        label=folder if is_ambiguous else sut,
        sut=sut,
        folder=folder,
        model=results.model,
        seed=results.seed,
        systems=results.systems,
        runs=len(side.runs),
    )


def _with_partings(pairing: Pairing, changes: Sequence[Change]) -> list[Change]:
    pairs = {pair.new.id.trace: pair for pair in pairing.pairs}

    @cache
    def parting(new_trace: str) -> Parting | None:
        return parting_of(records_of(pairing.old, pairs[new_trace].old), records_of(pairing.new, pairs[new_trace].new))

    return [replace(one, parting=parting(one.new_trace)) if one.old_trace and one.new_trace else one for one in changes]


def _is_triggered(pairing: Pairing, requirement: str) -> bool:
    states = (state_of(pairing.new, pair.new, requirement) for pair in pairing.pairs)
    return any(state in ("violated", "satisfied", "satisfied until it was excused") for state in states)


def _doubts(pairing: Pairing) -> Iterator[str]:
    old, new = pairing.old.results, pairing.new.results
    for whose, results in ("old", old), ("new", new):
        for demand, text in gaps(results).items():
            if demand != EVERY_TEST:  # each such test is listed as undecided
                yield f"for the {whose} system, {text}"
    if not pairing.has_one_model:
        yield f"the runs are of different models, {old.model[:12]} and {new.model[:12]}, so nothing counts as mended"
    if old.seed != new.seed:
        yield f"the runs have different seeds, {old.seed} and {new.seed}"
    simulators = {(pair.old.result.simulator, pair.new.result.simulator) for pair in pairing.pairs if pair.is_sound}
    for before, after in sorted(simulators, key=str):
        if before != after:
            yield f"the runs are of different simulators, {before} and {after}"
    if not pairing.pairs:
        yield "no two runs have the same scene and seed"


def _notes(pairing: Pairing, untested: Sequence[str]) -> Iterator[str]:
    old, new = pairing.old.results, pairing.new.results
    yield from dict.fromkeys((*omissions(old).values(), *omissions(new).values()))
    if pairing.pairs and untested:
        yield f"these runs do not test the new system for {', '.join(untested)}"
    if old.product != new.product:
        yield f"the old runs were judged by {old.product}, and the new ones by {new.product}"
    versions = [[(one.sha256, one.parameters) for one in results.systems] for results in (old, new)]
    if versions[0] == versions[1] and any(sha256 for sha256, _ in versions[0]):
        yield "both systems have the same files and parameters"
    if timed := {pair.test for pair in pairing.pairs if is_timed(pair.test)}:
        yield f"the failure rates leave out {counted(len(timed), 'timed test')}, as those are not independent"
    if any(is_timed(run.id.test) for run in (*pairing.only_old, *pairing.only_new)):
        yield "'situate compare PROJECT --sut OLD --sut NEW' has each system meet the other's timed tests too"
