"""Covers the pairs of many requirements with few tests, each of which triggers one batch of them and then another.

A batch is a set of requirements that can be triggered at one instant, as a rehearsal has shown. One test then has each
pair from its first batch to its second. For the overlaps within a batch, each member gets its own half of a few
rounds, in which it comes first. No such half lies within another, so for any two members there is a round in which the
one comes first and the other second (Sperner, 1928): ten rounds serve 252 members.

The tests therefore grow with the square of the batches, and only with the logarithm of their size. What a test has
missed is tried again in halves, down to single pairs.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, count, permutations
from typing import NamedTuple, TypeVar

from situate.coverage.pairs import PAIR_KINDS, PairKind
from situate.generate.plan import SUBJECT, Plan, renamed_plan
from situate.generate.solver.demand import Infeasible, Unknown
from situate.generate.successions import at_once, one_after_another, overlapping
from situate.generate.suite import BUDGET_SPENT, OUT_OF_EFFORT, Suite
from situate.generate.trigger_plans import TriggerPlans
from situate.model.context import AbstractTest

MAX_OBJECTS = 20
"""The variables of one batch. The solver's work grows faster than they do."""
REFUSALS = 6
"""A batch is closed once so many requirements in a row have not fitted."""
TRIES_EACH = 4
"""The plans that the default suite tries, for each requirement."""
NAMED = 3

Batch = tuple[str, ...]
T = TypeVar("T")


class _Round(NamedTuple):
    """What one test is to show: each of `later` follows each of `earlier`."""

    kind: PairKind
    earlier: Batch
    later: Batch


def cover_in_batches(suite: Suite, trigger_plans: TriggerPlans) -> None:
    _BatchCoverer(suite, trigger_plans).cover()


class _BatchCoverer:
    def __init__(self, suite: Suite, trigger_plans: TriggerPlans) -> None:
        self._suite = suite
        self._trigger_plans = trigger_plans
        self._space = suite.pairs
        self._ticked = 0
        for test in suite.tests.values():
            self._ticked |= suite.pairs_in(test)
        self._tries_left = math.inf
        if suite.options.limit_effort:
            self._tries_left = suite.portion(TRIES_EACH * len(self._space.windows))
        self._plans: dict[str, Plan] = {}
        self._contexts: dict[str, int] = {}  # requirements with one number ask the same of a test's start
        self._untimed: list[str] = []  # the subject chooses their time, so they can only come first
        self._find_plans()

    def cover(self) -> None:
        rounds = deque(self._rounds(self._batches()))
        while rounds and not self._is_over:
            rounds += self._play(rounds.popleft())
        if self._suite.is_full:
            self._suite.pair_failure = BUDGET_SPENT
        else:
            self._suite.pair_failure = OUT_OF_EFFORT if rounds else Unknown("no test brought it about in rehearsal")

    @property
    def _is_over(self) -> bool:
        return self._tries_left <= 0 or self._suite.is_full

    def _find_plans(self) -> None:
        """Requirements that ask the same of a test's start get the same objects, unless those come or go."""
        contexts: dict[object, int] = {}
        for name in self._space.windows:
            timed = self._trigger_plans.plans(name, timed=True)
            plans = timed or self._trigger_plans.plans(name)
            if not plans:
                continue
            if not timed:
                self._untimed.append(name)
            plan = renamed_plan(plans[0], {old: f"{index}" for index, old in enumerate(_objects(plans[0]))})
            number = self._contexts[name] = contexts.setdefault((plan.fragments, plan.fresh), len(contexts))
            is_altered = plan.fresh or any(phase.reach for phase in plan.phases)
            self._plans[name] = _tagged(plan, name if is_altered else f"{number}")

    def _batches(self) -> list[Batch]:
        """The largest first."""
        timed = (name for name in self._plans if name not in self._untimed)
        waiting, batches = sorted(timed, key=self._contexts.__getitem__), []
        while waiting:
            batches.append(self._grown(waiting))
            taken = set(batches[-1])
            waiting = [name for name in waiting if name not in taken]
        return sorted(batches, key=len, reverse=True)

    def _grown(self, waiting: Sequence[str]) -> Batch:
        """The first, with all others that fit. They are tried all at once, and then in halves."""
        batch: Batch = (waiting[0],)
        chunks = [tuple(waiting[1:])]
        refusals, excluded = 0, set[int]()
        while chunks and refusals < REFUSALS and not self._is_over:
            chunk = tuple(name for name in chunks.pop() if self._contexts[name] not in excluded)
            if not chunk:
                continue
            obstacle = self._obstacle(batch + chunk)
            if obstacle is None:
                batch, refusals = batch + chunk, 0
            elif len(chunk) > 1:
                chunks += reversed(_halves(chunk))
            else:
                refusals += 1
                if isinstance(obstacle, Infeasible):
                    excluded.add(self._contexts[chunk[0]])
        return batch

    def _obstacle(self, batch: Batch) -> Infeasible | Unknown | None:
        """Why they cannot be triggered at one instant."""
        if len({variable for name in batch for variable in _objects(self._plans[name])}) > MAX_OBJECTS:
            return Unknown("they need too many objects")
        self._tries_left -= 1
        test = self._suite.probe(self._plan(batch, "0"))
        if not isinstance(test, AbstractTest):
            return test
        return None if self._trigger_plans.triggered_by(test).issuperset(batch) else Unknown("one is not triggered")

    def _rounds(self, batches: list[Batch]) -> Iterator[_Round]:
        for kind in PAIR_KINDS:
            for batch in batches:
                if kind == "overlaps":
                    yield from _rounds_within(batch)
                else:
                    yield _Round(kind, batch, batch)
            for earlier, later in permutations(batches, 2):
                yield _Round(kind, earlier, later)
            for name in self._untimed:
                yield from (_Round(kind, (name,), later) for later in batches)

    def _play(self, whole: _Round) -> list[_Round]:
        """Adds the test that ticks most of what the round still lacks. Returns rounds for the rest."""
        round, wanted = self._lacking(whole)
        if not wanted:
            return []
        best, most, is_infeasible = None, 0, True
        for plan in self._plans_of(round):
            self._tries_left -= 1
            test = self._suite.probe(replace(plan, why=_why(round)))
            is_infeasible &= isinstance(test, Infeasible)
            gain = (self._suite.pairs_in(test) & wanted).bit_count() if isinstance(test, AbstractTest) else 0
            if gain > most:
                best, most = test, gain
            if most == wanted.bit_count():
                break
        if isinstance(best, AbstractTest):
            self._ticked |= self._suite.pairs_in(self._suite.add(best))
            round, wanted = self._lacking(round)
        else:
            self._suite.count_failure()
        return self._parts(round, is_infeasible) if wanted else []

    def _lacking(self, round: _Round) -> tuple[_Round, int]:
        """The round without the requirements that have all their pairs in it, and the pairs that are left."""
        space = self._space
        wanted = space.between(*round) & space.of_kind[round.kind] & ~self._ticked
        rows, earlier = space.rows(round.kind, wanted), 0
        for row in rows.values():
            earlier |= row
        names = set(space.names_in(earlier))
        first = tuple(name for name in round.earlier if name in names)
        return _Round(round.kind, first, tuple(name for name in round.later if name in rows)), wanted

    def _parts(self, round: _Round, is_infeasible: bool) -> list[_Round]:
        """Where no test could start, it is no use to part requirements that ask the same of the start."""
        earlier, later = self._cut(round.earlier, is_infeasible), self._cut(round.later, is_infeasible)
        if len(earlier) > 1 and (len(later) == 1 or len(round.earlier) >= len(round.later)):
            return [round._replace(earlier=part) for part in earlier]
        return [round._replace(later=part) for part in later] if len(later) > 1 else []

    def _cut(self, batch: Batch, by_context: bool) -> list[Batch]:
        groups: dict[object, list[str]] = defaultdict(list)
        for name in batch:
            groups[self._contexts[name] if by_context else name].append(name)
        halves = _halves(tuple(groups.values()))
        return [tuple(chain.from_iterable(half)) for half in halves if half]

    def _plans_of(self, round: _Round) -> list[Plan]:
        parts = self._plan(round.earlier, "0"), self._plan(round.later, "1")
        windows = [self._space.windows[name] / 1e6 for name in round.earlier]
        if round.kind == "overlaps":
            return overlapping(parts, min(windows))
        return list(dict.fromkeys(one_after_another(parts, [max(windows)])))

    def _plan(self, batch: Batch, tag: str) -> Plan:
        return _tagged(at_once([self._plans[name] for name in batch]), tag)


def _rounds_within(batch: Batch) -> Iterator[_Round]:
    size = next(size for size in count(2) if math.comb(size, size // 2) >= len(batch))
    firsts = dict(zip(batch, combinations(range(size), size // 2), strict=False))
    for number in range(size):
        earlier = tuple(name for name in batch if number in firsts[name])
        yield _Round("overlaps", earlier, tuple(name for name in batch if number not in firsts[name]))


def _halves(items: tuple[T, ...]) -> list[tuple[T, ...]]:
    return [items[: len(items) // 2], items[len(items) // 2 :]]


def _objects(plan: Plan) -> list[str]:
    return [name for name in plan.variables if name != SUBJECT]


def _tagged(plan: Plan, tag: str) -> Plan:
    return renamed_plan(plan, {name: f"({tag}){name}" for name in _objects(plan)})


def _why(round: _Round) -> str:
    when = "within the time for their answers" if round.kind == "overlaps" else "after their deadlines"
    return f"Triggers {_listed(round.earlier)} at once, and then {_listed(round.later)} {when}."


def _listed(batch: Batch) -> str:
    named = ", ".join(batch[:NAMED])
    return f"{named} and {len(batch) - NAMED} more" if len(batch) > NAMED else named
