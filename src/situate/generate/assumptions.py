"""Sees to it that a generated test keeps the assumptions, or says on purpose which it breaks.

The events that an assumption asks for are added before the test is placed. No test counts on that: the oracle judges
the assumptions on its rehearsal, and a generated test that breaks one there is not made.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

import msgspec
from msgspec.structs import replace as changed

from situate.coverage.assumptions import Ban, Clause, LeastGap, Precedence, Response, clauses_for_tests, clauses_of
from situate.coverage.outputs import without_outputs
from situate.coverage.triggers import is_state, reads_motion
from situate.generate.keeping import Keeper
from situate.generate.replies import Reply, ReplyFinder
from situate.generate.solver.demand import Unknown
from situate.generate.solver.search import Solver
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Change, Event, Send
from situate.model.expression import Fragment
from situate.model.specification import Specification
from situate.model.verdict import TraceResult
from situate.model.wording import describe


@dataclass(frozen=True)
class BreaksAssumptions(Unknown):
    """The test's rehearsal breaks assumptions that it was to keep."""

    assumptions: tuple[str, ...]
    reasons: tuple[str, ...]  # for each of those


class Assumptions:
    def __init__(self, specification: Specification, solver: Solver, seed: int) -> None:
        """`solver` finds the states that events lead to."""
        self._specification = specification
        self._finder = ReplyFinder(specification, solver)
        self._seed = seed
        self._clauses = {name: clauses_for_tests(specification, name) for name in specification.assumptions}

    @cached_property
    def for_rehearsal(self) -> Specification:
        """Less what assumptions and constraints leave to the robot or the world hook. A rehearsal has neither."""
        assumptions = {}
        for name, assumption in self._specification.assumptions.items():
            kept = [clause for clause in self._clauses[name] if not self._is_left_to_hook(clause)]
            is_whole = len(kept) == len(clauses_of(assumption))
            formula = assumption.formula if is_whole else e.all_of(clause.formula for clause in kept)
            assumptions[name] = replace(assumption, formula=_by_the_clock(formula))
        return replace(without_outputs(self._specification), assumptions=assumptions)

    def invariants(self, breaks: tuple[str, ...] = ()) -> Iterator[Fragment]:
        """What the other assumptions than `breaks` demand of a test's context."""
        for clause in self._to_keep(breaks):
            breach = e.And((*clause.scope.conditions, *clause.breach))
            is_moving = any(reads_motion(breach, variable.name) for variable in clause.scope.variables)
            if isinstance(clause, Ban) and is_state(breach) and not is_moving:
                yield Fragment((), (e.Not(e.Exists(Fragment(clause.scope.variables, breach.operands))),))

    def completed(self, test: AbstractTest, usual: float) -> AbstractTest:
        """With the events that keep all but its `breaks`. `usual` is the duration of a test that does not say."""
        clauses = list(self._to_keep(test.breaks))
        if not clauses:
            return test
        random = Random(msgspec.json.encode((self._seed, test.events)))
        keeper = Keeper(self._specification, test, test.until or usual, random)
        keeper.keep(clauses, self._replies)
        return changed(test, events=tuple(keeper.events))

    def checked(self, test: AbstractTest, rehearsed: TraceResult, *, is_written: bool) -> AbstractTest | Unknown:
        """The test, with `breaks` as its rehearsal shows. One that is written by hand may break any."""
        broken = {one.name: one for one in rehearsed.broken_assumptions}
        unmeant = tuple(sorted(broken.keys() - set(test.breaks)))
        if unmeant and not is_written:
            reasons = tuple(broken[name].failure.reason for name in unmeant)
            return BreaksAssumptions(f"it would break the assumption {unmeant[0]}: {reasons[0]}", unmeant, reasons)
        return changed(test, breaks=tuple(sorted(broken)))

    def unserved(self, name: str) -> Iterator[str]:
        """For each part of the assumption that no added event can keep, the reason."""
        for clause in clauses_of(self._specification.assumptions[name]):
            if clause not in self._clauses[name]:
                yield f"only the system under test can keep `{describe(clause.formula)}`"
            elif self._is_served(clause):
                continue
            elif isinstance(clause, Response):
                yield f"no event is known to bring about `{describe(clause.reply)}`"
            else:
                yield f"`{describe(clause.formula)}` has none of the forms for which events can be added"

    def _is_served(self, clause: Clause) -> bool:
        if isinstance(clause, Response):
            return self._finder.reply(clause.scope, clause.reply) is not None
        return isinstance(clause, Ban | Precedence | LeastGap)

    def _is_left_to_hook(self, clause: Clause) -> bool:
        return self._specification.has_world_hook and not self._is_served(clause)

    def _to_keep(self, breaks: tuple[str, ...]) -> Iterator[Clause]:
        for name, clauses in self._clauses.items():
            if name not in breaks:
                yield from clauses

    @cached_property
    def _replies(self) -> dict[Response, Reply]:
        replies = {}
        for clause in self._to_keep(()):
            if not isinstance(clause, Response):
                continue
            reply = self._finder.reply(clause.scope, clause.reply)
            if reply and not self._is_given_by_behaviour(clause, reply):
                replies[clause] = reply
        return replies

    def _is_given_by_behaviour(self, clause: Response, reply: Reply) -> bool:
        """Whether a behaviour waits for something of the cause, and then does what the reply would."""
        cause = _topics(e.And(clause.cause))
        for behaviour in self._specification.behaviours.values():
            awaited = _topics(behaviour.events[0].when or e.TRUE)
            is_set_off = not awaited or not awaited.isdisjoint(cause)
            if is_set_off and any(_does_the_same(event, reply.events[0]) for event in behaviour.events):
                return True
        return False


def with_reason(test: AbstractTest, why: str, meant: tuple[str, ...]) -> AbstractTest:
    """The reason also names the assumptions that the test breaks besides those that it is meant to."""
    if unmeant := [name for name in test.breaks if name not in meant]:
        why = f"{why} It breaks the assumption {' and '.join(unmeant)}.".strip()
    return changed(test, why=why)


def _by_the_clock(formula: e.Expression) -> e.Expression:
    """`previous once [0 s, 3 s] P` as `once [1 us, 3 s] P`: in a rehearsal, the last instant can be long ago."""
    match formula:
        case e.Temporal("previous", (e.Temporal("once" | "historically", _, (least, most)) as inner,)):
            formula = changed(inner, interval=(least + 1, most + 1))
        case e.Temporal("next", (e.Temporal("eventually" | "always", _, (least, most)) as inner,)):
            formula = changed(inner, interval=(least + 1, most + 1))
        case e.Temporal("previous" | "next" as operator, (e.Not(e.Temporal() as inner),)):
            return e.Not(_by_the_clock(e.Temporal(operator, (inner,))))
    return e.map_children(formula, _by_the_clock)


def _topics(condition: e.Expression) -> set[str]:
    """The messages, measures and attributes that it speaks of."""
    topics = set()
    for node in e.walk(condition):
        if isinstance(node, e.Occurs | e.Measure):
            topics.add(node.name)
        elif isinstance(node, e.Read):
            topics.add(node.attribute)
    return topics


def _does_the_same(one: Event, other: Event) -> bool:
    """For messages and values. A second walk, or a second leaving, does no harm."""
    if isinstance(one, Send) and isinstance(other, Send):
        return one.name == other.name
    if isinstance(one, Change) and isinstance(other, Change):
        value = one.value.value if isinstance(one.value, e.Constant) else one.value
        return (one.attribute, value) == (other.attribute, other.value)
    return False
