"""Reads an assumption as clauses that say what a test has to do to keep it, and what would break it.

Each clause is read off its breach: the conjuncts that hold in an instant at which it is broken. That makes
`always (A implies eventually B)` and `always not (A and always not B)` one form. Times are in seconds.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from situate.coverage.goal import Goal, Violates
from situate.coverage.outputs import reads_output
from situate.coverage.triggers import is_state
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Temporal
from situate.model.scenario import Property
from situate.model.specification import Specification
from situate.semantics.normal_form import literals, necessary_parts


@dataclass(frozen=True, kw_only=True)
class Clause:
    """As it stands, it has none of the forms below, and can only be checked."""

    scope: Fragment
    formula: Expression  # the part of the assumption that it is
    breach: tuple[Expression, ...]


@dataclass(frozen=True, kw_only=True)
class Ban(Clause):
    """A state, or a message in some state, that never comes. A test keeps it by leaving that out."""


@dataclass(frozen=True, kw_only=True)
class Response(Clause):
    """Whenever the cause holds, the reply follows within the window."""

    cause: tuple[Expression, ...]
    reply: Expression
    window: tuple[float, float]
    is_once: bool = False  # it is demanded at the start alone


@dataclass(frozen=True, kw_only=True)
class Precedence(Clause):
    """The `later` message comes only within the window after an `earlier` one."""

    earlier: e.Occurs
    later: e.Occurs
    window: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class LeastGap(Clause):
    """The `later` message does not come for so long after an `earlier` one."""

    earlier: e.Occurs
    later: e.Occurs
    seconds: float


@lru_cache(maxsize=256)
def clauses_of(assumption: Property) -> tuple[Clause, ...]:
    """The assumption holds exactly if they all do."""
    scope, clauses = assumption.scope or Fragment(), []
    for part in map(_without_negated_operator, necessary_parts(assumption.formula)):
        breach = (_without_negated_operator(e.negate(part)),)
        match part:
            case Temporal("always", (body,), None):
                clauses += [_clause(scope, demand) for demand in _demands(body)]
            case Temporal("eventually", (reply,), interval):
                window = _seconds(interval)
                clauses.append(
                    Response(
                        scope=scope, formula=part, breach=breach, cause=(), reply=reply, window=window, is_once=True
                    )
                )
            case _:
                clauses.append(Clause(scope=scope, formula=part, breach=breach))
    return tuple(clauses)


def clauses_for_tests(specification: Specification, name: str) -> list[Clause]:
    """Those of an assumption that are the tests' to keep, or to break."""
    clauses = clauses_of(specification.assumptions[name])
    return [clause for clause in clauses if not _is_up_to_robot(specification, clause)]


def assumption_goals(specification: Specification) -> Iterator[Goal]:
    for name in specification.assumptions:
        if clauses_for_tests(specification, name):
            yield Goal(f"assumption {name} is broken", "robustness", "broken assumptions", Violates(name))


def _is_up_to_robot(specification: Specification, clause: Clause) -> bool:
    """Whether it asks something of the system under test, which no test can do in its place."""
    if isinstance(clause, Response):
        asked = [literal.atom for literal in literals(clause.reply)]
    elif isinstance(clause, Precedence):
        asked = [clause.earlier]
    else:
        asked = [literal.atom for literal in literals(e.And(clause.breach))]
    base = specification.base.fragment.variables if specification.base else ()
    site = {item.id: item.type for item in specification.site.objects} if specification.site else {}
    subject, robots, fixed = specification.subject, set(), set(site)
    for variable in (*base, *clause.scope.variables):
        if subject and specification.metamodel.is_a(variable.type, subject):
            robots.add(variable.name)
        elif set(specification.metamodel.concrete(variable.type)) <= set(site.values()):
            fixed.add(variable.name)
    return all(_is_robots_doing(specification, atom, robots, fixed) for atom in asked)


def _is_robots_doing(specification: Specification, atom: Expression, robots: set[str], fixed: set[str]) -> bool:
    if isinstance(atom, e.Occurs):
        return specification.signals[atom.name].kind == "action"
    if isinstance(atom, Temporal):
        parts = literals(e.And(atom.operands))
        return all(_is_robots_doing(specification, literal.atom, robots, fixed) for literal in parts)
    if reads_output(specification, atom):
        return True
    # Where a robot is, among the objects that stand still, is up to the robot.
    names = set(e.free_objects(atom))
    is_alone = not e.contains(atom, e.Exists, e.Count) and names <= {*robots, *fixed}
    return e.is_spatial(atom) and is_alone and not names.isdisjoint(robots)


def _demands(body: Expression) -> Iterator[Expression]:
    """The conjuncts, also those of a consequent."""
    for part in necessary_parts(body):
        if isinstance(part, e.Implies):
            yield from (e.Implies(part.left, right) for right in _demands(part.right))
        else:
            yield part


def _clause(scope: Fragment, demand: Expression) -> Clause:
    formula = Temporal("always", (demand,))
    breach = tuple(map(_without_negated_operator, necessary_parts(demand, False)))
    temporal = [part for part in breach if e.contains(part, Temporal)]
    if not temporal:
        return Ban(scope=scope, formula=formula, breach=breach)
    *_, last = temporal
    now = tuple(part for part in breach if not e.contains(part, Temporal))
    message = next((part for part in now if isinstance(part, e.Occurs)), None)
    match _without_shift(last):
        case Temporal("always", (missing,), interval):
            reply, window = e.negate(missing), _seconds(interval)
            return Response(scope=scope, formula=formula, breach=breach, cause=now, reply=reply, window=window)
        case e.Not(Temporal("until", (_, reply), interval)):
            return Response(
                scope=scope, formula=formula, breach=breach, cause=now, reply=reply, window=_seconds(interval)
            )
        case Temporal("historically", (lasting,), (0, _) as interval) if is_state(lasting):
            cause, reply, window = (*now, lasting), e.negate(lasting), _seconds(interval)
            return Response(scope=scope, formula=formula, breach=breach, cause=cause, reply=reply, window=window)
        case Temporal("historically", (e.Not(e.Occurs() as earlier),), interval) | e.Not(
            Temporal("since", (_, e.Occurs() as earlier), interval)
        ) if message:
            window = _seconds(interval)
            return Precedence(
                scope=scope, formula=formula, breach=breach, earlier=earlier, later=message, window=window
            )
        case Temporal("once" | "eventually" as operator, (e.Occurs() as other,), (_, int(longest))) if message:
            earlier, later = (other, message) if operator == "once" else (message, other)
            return LeastGap(
                scope=scope, formula=formula, breach=breach, earlier=earlier, later=later, seconds=longest / 1e6
            )
    return Clause(scope=scope, formula=formula, breach=breach)


def _without_negated_operator(formula: Expression) -> Expression:
    """`not eventually P` as `always not P`, and the like."""
    match formula:
        case e.Not(Temporal("always", (operand,), interval)):
            return Temporal("eventually", (e.negate(operand),), interval)
        case e.Not(Temporal("eventually", (operand,), interval)):
            return Temporal("always", (e.negate(operand),), interval)
        case e.Not(Temporal("historically", (operand,), interval)):
            return Temporal("once", (e.negate(operand),), interval)
        case e.Not(Temporal("once", (operand,), interval)):
            return Temporal("historically", (e.negate(operand),), interval)
    return formula


def _without_shift(formula: Expression) -> Expression:
    """`previous` and `next` only keep the present instant out of a window, which a test's events do anyway."""
    match formula:
        case Temporal("previous" | "next", (operand,)):
            return _without_negated_operator(operand)
        case e.Not(Temporal("previous" | "next", (operand,))):
            return _without_negated_operator(e.negate(operand))
    return formula


def _seconds(interval: tuple[int, int] | None) -> tuple[float, float]:
    return (0.0, math.inf) if interval is None else (interval[0] / 1e6, interval[1] / 1e6)
