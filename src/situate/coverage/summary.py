"""Sums up, for each metric and criterion, which goals the tests tick ahead of their runs and the traces in them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace as changed
from itertools import chain, islice
from typing import Literal, get_args

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from situate.coverage.goal import Breaks, Goal, GoalOutcome, Metric, Triggers
from situate.coverage.lasting import dependable_constraints
from situate.model.context import AbstractTest
from situate.model.specification import Specification
from situate.model.verdict import TraceResult

INTERACTION = "interaction"
"""The metric whose members are counted and not listed. It is in no total, unless it is asked for by name."""
ENCOUNTER = "encounter"
"""The like for traffic."""


class GoalCounts(Struct, frozen=True):
    """`goals` includes the infeasible ones. `ahead` and `in_run` count those that have all the hits that they need."""

    goals: int = 0
    infeasible: int = 0
    ahead: int = 0
    in_run: int = 0

    @property
    def feasible(self) -> int:
        return self.goals - self.infeasible


class BoxCounts(Struct, frozen=True):
    """The counts of a criterion, whose goals are called boxes."""

    boxes: int = 0
    infeasible: int = 0
    ahead: int = 0
    in_run: int = 0


class Gap(Struct, frozen=True, kw_only=True):
    """A goal that needs `hits`, with the tests and the runs that tick it."""

    name: str
    metric: Metric
    kind: str
    hits: int = 1
    ahead: int = 0
    in_run: int = 0
    reason: str = ""  # why the generator gave up, if it did


class Coverage(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    tests: int = 0
    traces: int = 0
    total: GoalCounts = field(default_factory=GoalCounts)
    metrics: dict[Metric, GoalCounts] = {}
    kinds: dict[Metric, dict[str, GoalCounts]] = {}
    criteria: dict[str, BoxCounts] = {}
    interactions: dict[str, GoalCounts] = {}  # by kind; `goals` are all that can be thought of, possible or not
    encounters: dict[str, GoalCounts] = {}  # likewise
    uncovered: tuple[Gap, ...] = ()  # in the runs; while there are none, ahead of them
    unlisted: int = 0  # further pairs of requirements that are not covered, in a project that has too many to list
    infeasible: tuple[GoalOutcome, ...] = ()
    witnesses: dict[str, str] = {}  # for each goal of the requirement metric, the first trace that covers it
    doubts: tuple[str, ...] = ()  # why the runs may not stand for the system: they are out of date, or some are missing

    @property
    def covered(self) -> int:
        """In the runs; while there are none, ahead of them."""
        return self.total.in_run if self.traces else self.total.ahead

    def reaches(self, percent: float) -> bool:
        """With no feasible goal, nothing is covered."""
        return 100 * self.covered >= percent * max(self.total.feasible, 1) * (1 - 1e-12)

    def of(self, names: Collection[str]) -> "Coverage":
        """Only these metrics and criteria."""

        def is_kept(metric: Metric, kind: str) -> bool:
            return metric in names or (metric == "situation" and kind in names)

        kinds = {}
        for metric, own in self.kinds.items():
            if kept := {kind: counts for kind, counts in own.items() if is_kept(metric, kind)}:
                kinds[metric] = kept
        metrics = {metric: added(own.values()) for metric, own in kinds.items()}
        interactions = self.interactions if INTERACTION in names else {}
        encounters = self.encounters if ENCOUNTER in names else {}
        return replace(
            self,
            total=added((*metrics.values(), *interactions.values(), *encounters.values())),
            encounters=encounters,
            interactions=interactions,
            metrics=metrics,
            kinds=kinds,
            criteria={name: counts for name, counts in self.criteria.items() if is_kept("situation", name)},
            uncovered=tuple(gap for gap in self.uncovered if is_kept(gap.metric, gap.kind)),
            unlisted=self.unlisted if "scenario" in metrics else 0,
            infeasible=tuple(outcome for outcome in self.infeasible if is_kept(outcome.metric, outcome.kind)),
            witnesses=self.witnesses if "requirement" in metrics else {},
        )


OnDoubt = Callable[[Goal, GoalOutcome, TraceResult], None]
"""Takes a goal with its proof, and a trace that ticks it without being seen to break the proof's constraints."""


def summarise(
    specification: Specification,
    *,
    tests: Iterable[AbstractTest] = (),
    outcomes: Iterable[GoalOutcome] = (),
    traces: Iterable[TraceResult] = (),
    more: Iterable[Goal] = (),
    on_doubt: OnDoubt | None = None,
) -> Coverage:
    """A goal that something has ticked is not infeasible. Runs of one scene, or copies of a trace, are one hit.

    `more` are goals that the specification does not imply.
    """
    # Imported late, here and below: reading a `Coverage` needs no oracle, and only criteria and traffic need numpy.
    from situate.coverage.goals import list_goals

    tests, traces = tuple(tests), tuple(traces)
    ahead = Counter(chain.from_iterable(test.goals for test in tests))
    in_run = hits_of(traces)
    known = {outcome.name: outcome for outcome in outcomes if outcome.status != "covered"}
    for proof in _excluded(specification):
        if proof.name not in known or known[proof.name].status != "infeasible":
            known[proof.name] = proof
    breakers = _breakers(specification, traces)
    # For each goal, by metric and kind: whether it is infeasible, covered ahead, and covered in the runs.
    rows: dict[Metric, dict[str, list[tuple[bool, bool, bool]]]] = defaultdict(lambda: defaultdict(list))
    uncovered: list[Gap] = []
    infeasible: list[GoalOutcome] = []
    obligations: set[str] = set()
    triggerable: set[str] = set()
    for goal in (*list_goals(specification), *_box_goals(specification), *more):
        before, during = ahead.get(goal.name, 0), in_run.get(goal.name, 0)
        if not all(name in (in_run if traces else ahead) for name in goal.given):
            continue
        outcome = known.get(goal.name)
        reason = outcome.reason if outcome else ""
        is_infeasible = False
        if outcome and outcome.status == "infeasible":
            if during and on_doubt:
                for trace in traces:
                    if goal.name in trace.covered and set(outcome.conflict).isdisjoint(trace.broken):
                        on_doubt(goal, outcome, trace)
            reason = _lapse(goal, outcome, breakers, is_ticked=bool(before or during))
            is_infeasible = not reason
        if is_infeasible:
            infeasible.append(known[goal.name])
        elif (during if traces else before) < goal.hits:
            uncovered.append(
                Gap(
                    name=goal.name,
                    metric=goal.metric,
                    kind=goal.kind,
                    hits=goal.hits,
                    ahead=before,
                    in_run=during,
                    reason=reason,
                )
            )
        rows[goal.metric][goal.kind].append((is_infeasible, before >= goal.hits, during >= goal.hits))
        if goal.metric == "requirement":
            obligations.add(goal.name)
        if isinstance(goal.tick, Triggers) and goal.kind == "triggers" and not is_infeasible:
            triggerable.add(goal.tick.requirement)
    kinds: dict[Metric, dict[str, GoalCounts]] = {}
    for metric in get_args(Metric):
        if metric in rows:
            kinds[metric] = {kind: _counted(own) for kind, own in rows[metric].items()}
    unlisted = 0
    for kind, counts, gaps in _counted_pairs(specification, tests, traces, triggerable):
        kinds["scenario"][kind] = counts
        uncovered += (replace(gap, reason=known[gap.name].reason) if gap.name in known else gap for gap in gaps)
        unlisted += counts.feasible - (counts.in_run if traces else counts.ahead) - len(gaps)
    metrics = {metric: added(by_kind.values()) for metric, by_kind in kinds.items()}
    boxes = {name: kinds.get("situation", {}).get(name, GoalCounts()) for name in specification.criteria}
    witnesses: dict[str, str] = {}
    for trace in traces:
        for name in obligations.intersection(trace.covered):
            witnesses.setdefault(name, trace.path)
    return Coverage(
        tests=len(tests),
        traces=len(traces),
        total=added(metrics.values()),
        metrics=metrics,
        kinds=kinds,
        criteria={name: BoxCounts(*astuple(counts)) for name, counts in boxes.items()},
        interactions=_interactions(specification, tests, traces),
        encounters=_encounters(specification, ahead.keys(), in_run.keys()),
        uncovered=tuple(uncovered),
        unlisted=unlisted,
        infeasible=tuple(infeasible),
        witnesses=dict(sorted(witnesses.items())),
    )


def _counted_pairs(
    specification: Specification, tests: Sequence[AbstractTest], traces: Sequence[TraceResult], triggerable: set[str]
) -> Iterator[tuple[str, GoalCounts, list[Gap]]]:
    """Each kind with its first gaps. A pair is infeasible if it is proved that one of its two cannot be triggered."""
    from situate.coverage.pairs import NAMED_GAPS, pairs_of

    space = pairs_of(specification)
    if not space.is_counted:
        return
    ahead, in_run = space.union(test.pairs for test in tests), space.union(trace.pairs for trace in traces)
    for kind, goals in space.of_kind.items():
        feasible = space.among(kind, triggerable) | (goals & (ahead | in_run))
        lacking = feasible & ~(in_run if traces else ahead)
        gaps: list[Gap] = []
        for pairs, hits in (lacking & ahead, 1), (lacking & ~ahead, 0):
            for goal in islice(space.goals(kind, pairs), NAMED_GAPS - len(gaps)):
                gaps.append(Gap(name=goal.name, metric=goal.metric, kind=kind, ahead=hits))
        if goals:
            sets = goals, goals & ~feasible, goals & ahead, goals & in_run
            yield kind, GoalCounts(*(pairs.bit_count() for pairs in sets)), gaps


def _interactions(
    specification: Specification, tests: Sequence[AbstractTest], traces: Sequence[TraceResult]
) -> dict[str, GoalCounts]:
    """There are no rows while nothing has shown a stimulus."""
    from situate.coverage.interactions import KINDS, space_of

    if not any(test.interactions for test in tests) and not any(trace.interactions for trace in traces):
        return {}
    space = space_of(specification)
    ahead = space.counts(space.union(test.interactions for test in tests))
    in_run = space.counts(space.union(trace.interactions for trace in traces))
    return {kind: GoalCounts(space.totals[kind], 0, ahead[kind], in_run[kind]) for kind in KINDS if space.totals[kind]}


def _encounters(specification: Specification, ahead: Iterable[str], in_run: Iterable[str]) -> dict[str, GoalCounts]:
    if not specification.has_traffic:
        return {}
    from situate.coverage.encounters import members

    return {
        kind: GoalCounts(len(names), 0, len(names.intersection(ahead)), len(names.intersection(in_run)))
        for kind, names in members(specification).items()
    }


def _breakers(specification: Specification, traces: Sequence[TraceResult]) -> dict[str, str]:
    """For each hard constraint that was broken, the first trace that broke it."""
    hard = {name for name, constraint in specification.constraints.items() if constraint.hard}
    breakers: dict[str, str] = {}
    for trace in traces:
        for name in hard.intersection(trace.broken):
            breakers.setdefault(name, trace.path)
    return breakers


def _lapse(goal: Goal, proof: GoalOutcome, breakers: dict[str, str], *, is_ticked: bool) -> str:
    """Why the proof no longer counts; empty if it does.

    Tests break plain constraints on purpose, so a proof that names one is about normal operation, and lasts until
    its goal is ticked. A goal of breaking some constraints alone demands itself that the others hold.
    """
    for name in proof.conflict:
        if name in breakers and not isinstance(goal.tick, Breaks):
            return f"it is infeasible while {name} holds, which {breakers[name] or 'a trace'} broke"
    return "its proof has lapsed, as it was ticked" if is_ticked else ""


def _counted(rows: Sequence[tuple[bool, bool, bool]]) -> GoalCounts:
    infeasible, ahead, in_run = map(sum, zip(*rows, strict=True))
    return GoalCounts(len(rows), infeasible, ahead, in_run)


def added(parts: Iterable[GoalCounts]) -> GoalCounts:
    columns = zip(*map(astuple, parts), strict=True)
    return GoalCounts(*map(sum, columns))


def hits_of(traces: Sequence[TraceResult]) -> Counter[str]:
    """How many different runs tick each goal."""
    runs: dict[object, set[str]] = defaultdict(set)
    for number, trace in enumerate(traces):
        # Repeats of one scene are one run, and so are copies of one recording.
        run = (trace.test, trace.scene) if trace.test and trace.scene else trace.sha256 or number
        runs[run].update(trace.covered)
    return Counter(chain.from_iterable(runs.values()))


def _box_goals(specification: Specification) -> tuple[Goal, ...]:
    if not specification.criteria:
        return ()
    from situate.coverage.boxes import box_goals

    return box_goals(specification)


def _excluded(specification: Specification) -> Iterator[GoalOutcome]:
    """The boxes that a hard constraint rules out by itself, which takes no generator to see."""
    if not specification.criteria:
        return
    from situate.coverage.boxes import boxes_of
    from situate.coverage.exclusions import exclusions

    lasting = changed(specification, constraints=dependable_constraints(specification))
    for criterion in specification.criteria.values():
        boxes = boxes_of(specification, criterion.name)
        for cells, constraint in exclusions(lasting, boxes):
            if specification.constraints[constraint].hard:
                for name in boxes.named(boxes.grid.holding(cells)):
                    yield GoalOutcome(
                        name=name,
                        status="infeasible",
                        metric="situation",
                        kind=criterion.name,
                        conflict=(constraint,),
                        reason=f"it would break {constraint}",
                    )
