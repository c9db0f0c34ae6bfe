"""A Boolean and integer model, and the call to CP-SAT that solves it.

A literal is a variable's index, and `~literal` its negation, as in CP-SAT's own format. The model is written as that
format's text: for small models that is several times faster than the modelling classes, whose import needs pandas.

Preferences are no part of the objective. They are the order of a fixed search, whose first cheapest solution is thus
the preferred one. Effort is counted on CP-SAT's deterministic clock, on one thread, so that answers repeat.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from itertools import chain

from ortools.sat.python import cp_model_helper as sat

TRUE = 0
FALSE = ~TRUE
MOST_CONSTRAINTS = 400_000
# CP-SAT's deterministic clock leaves out the building of a model, and nearly stands still in conflicts on integers.
_EFFORT_PER_LINE = 1e-5
_EFFORT_PER_CONFLICT = 1e-4
_UNBOUNDED = 2**62

Terms = Sequence[tuple[int, int]]
"""A sum: each variable or literal with its coefficient."""


class TooLarge(Exception):
    """The model has outgrown what the solver could finish."""


class Rank(IntEnum):
    """Among equally small solutions, a preference yields only to those of an earlier rank."""

    SETTLED = auto()  # keep the classes of the round before
    OUTSIDE = auto()  # leave no object outside
    ODDITY = auto()  # no missing value, link to itself or needless individual
    OBJECT = auto()  # let variables share objects
    CLASS = auto()
    LINK = auto()  # few links
    VALUE = auto()  # near the typical value
    DIGIT = auto()  # round numbers
    SPACE = auto()  # ask little of placement


@dataclass(frozen=True)
class SatResult:
    """With `values`, `proved` says that the cost is the least; without, that there is no solution."""

    proved: bool
    effort: float
    values: Sequence[int] = ()
    core: frozenset[int] = frozenset()

    @property
    def impossible(self) -> bool:
        return self.proved and not self.values

    def true(self, literal: int) -> bool:
        return bool(self.values[literal]) if literal >= 0 else not self.values[~literal]

    def total(self, terms: Terms) -> int:
        return sum(factor * (self.values[term] if term >= 0 else self.true(term)) for term, factor in terms)


@dataclass
class EffortMeter:
    """The effort of all calls of CP-SAT so far."""

    effort: float = 0.0


class Circuit:
    """A gate's literal implies its meaning, and is not implied by it: formulas are encoded for one polarity."""

    def __init__(self, effort_meter: EffortMeter) -> None:
        self.gates: dict[int, tuple[int, tuple[int, ...]]] = {}  # how many of which literals it needs
        self._lines = ["variables{domain:[1,1]}"]
        self._booleans = [TRUE]
        self._integers: list[int] = []
        self._known: dict[tuple[int, tuple[int, ...]], int] = {}  # `gates` the other way round, to share equal ones
        self._preferences: dict[Rank, list[str]] = {rank: [] for rank in Rank}
        self._work = 0
        self._effort_meter = effort_meter
        self.concrete = self.boolean()  # switches on all that helps to find a context but must not enter a proof
        self.narrowed = False  # whether any such thing rules out a context

    def boolean(self) -> int:
        return self.integer(0, 1)

    def integer(self, low: int, high: int) -> int:
        self._lines.append(f"variables{{domain:[{low},{high}]}}")
        variable = len(self._booleans) + len(self._integers)
        if (low, high) == (0, 1):
            self._booleans.append(variable)
        else:
            self._integers.append(variable)
        return variable

    def spend(self, steps: int) -> None:
        """Counts work that adds no line, so that an encoding which explodes is stopped early."""
        self._work += steps
        if self._work + len(self._lines) > MOST_CONSTRAINTS:
            raise TooLarge

    def clause(self, *literals: int) -> None:
        if TRUE not in literals:
            self._lines.append(f"constraints{{bool_or{{literals:{list(literals)}}}}}")

    def narrow(self) -> int:
        """The condition under which to state something that may rule out a real context."""
        self.narrowed = True
        return self.concrete

    def exactly_one(self, literals: Iterable[int]) -> None:
        self._lines.append(f"constraints{{exactly_one{{literals:{list(literals)}}}}}")

    def linear(self, terms: Terms, low: int | None, high: int | None, when: Sequence[int] = ()) -> None:
        """The sum lies within the bounds if all literals of `when` hold."""
        if FALSE not in when:
            self._lines.append(_linear(terms, low, high, when))

    def product(self, result: int, left: int, right: int, when: int) -> None:
        factors = "".join(f"exprs{{vars:{factor} coeffs:1}}" for factor in (left, right))
        self._lines.append(
            f"constraints{{enforcement_literal:{when} int_prod{{target{{vars:{result} coeffs:1}}{factors}}}}}"
        )

    def all(self, literals: Iterable[int]) -> int:
        distinct = dict.fromkeys(literals)
        return self.at_least(len(distinct), distinct)

    def any(self, literals: Iterable[int]) -> int:
        return self.at_least(1, dict.fromkeys(literals))

    def at_least(self, count: int, literals: Iterable[int]) -> int:
        given = list(literals)
        count -= given.count(TRUE)
        # Constants are folded here, which is what keeps most of an unrolled quantifier out of the model.
        inputs = tuple(literal for literal in given if literal != TRUE and literal != FALSE)
        if count <= 0:
            return TRUE
        if count > len(inputs):
            return FALSE
        if len(inputs) == 1:
            return inputs[0]
        gate = self._known.get((count, inputs))
        if gate is None:
            gate = self._known[count, inputs] = self.boolean()
            self.gates[gate] = count, inputs
            if count == 1:
                self.clause(~gate, *inputs)
            elif count == len(inputs):
                self._lines.append(f"constraints{{enforcement_literal:{gate} bool_and{{literals:{list(inputs)}}}}}")
            else:
                self.linear(ones(inputs), count, None, [gate])
        return gate

    def switch(self, literal: int) -> int:
        """A gate of its own for the literal, even for a constant one."""
        gate = self.boolean()
        self.gates[gate] = 1, (literal,)
        self.clause(~gate, literal)
        return gate

    def prefer(self, rank: Rank, literal: int) -> None:
        self.prefer_low(rank, ~literal)

    def prefer_low(self, rank: Rank, term: int) -> None:
        if term != TRUE and term != FALSE:
            self._preferences[rank].append(f"exprs{{vars:{variable_of(term)} coeffs:{1 if term >= 0 else -1}}}")

    def solve(self, facts: Iterable[int], effort: float, cost: Terms = (), rough: bool = False) -> SatResult:
        """The cheapest solution that follows the preferences or, where that search is too slow, any cheapest one.

        The terms of the cost come in falling order of weight. If `rough`, the preferences go before its last term.
        """
        stated = f"constraints{{bool_and{{literals:{list(facts)}}}}}"
        leading = cost[:-1] if rough else cost
        ordered = stated + _objective(leading) + self._strategy(leading)
        fixed = self._run(ordered, effort / 5, f"search_branching:FIXED_SEARCH {_PLAIN}")
        if fixed.proved:
            return fixed
        free = self._run(stated + _objective(cost), effort, "linearization_level:2")
        is_better = free.proved or not fixed.values or (free.values and free.total(cost) < fixed.total(cost))
        return replace(free if is_better else fixed, effort=fixed.effort + free.effort)

    def _strategy(self, cost: Terms) -> str:
        """The order of the fixed search: the cost, the preferences, and then all else."""
        costly = [variable for variable, _ in cost]
        preferred = "".join(chain.from_iterable(self._preferences[rank] for rank in Rank))
        # Trying an integer's values one by one, or before the Booleans that bound it, can take a million steps.
        stages = f"variables:{costly}", preferred, f"variables:{self._booleans}", f"variables:{self._integers}"
        halving = "domain_reduction_strategy:SELECT_LOWER_HALF"
        return "".join(f"search_strategy{{{stage} {halving}}}" for stage in stages)

    def refute(self, assumptions: Iterable[int], effort: float) -> SatResult:
        """Where the assumptions cannot all hold, the result's `core` has enough of them to show it."""
        return self._run(f"assumptions:{list(assumptions)}", effort, _PLAIN)

    def _run(self, ending: str, effort: float, options: str) -> SatResult:
        model, parameters, solver = sat.CpModelProto(), sat.SatParameters(), sat.SolveWrapper()
        if not model.parse_text_format("".join(self._lines) + ending):
            raise TooLarge  # a number past 64 bits
        limits = f"max_deterministic_time:{effort} max_number_of_conflicts:{round(effort / _EFFORT_PER_CONFLICT)}"
        parameters.parse_text_format(f"num_workers:1 catch_sigint_signal:false {limits} {options}")
        solver.set_parameters(parameters)
        response = solver.solve(model)  # type: ignore[no-untyped-call]
        effort = max(response.deterministic_time, response.num_conflicts * _EFFORT_PER_CONFLICT)
        effort += (len(self._lines) + self._work) * _EFFORT_PER_LINE
        self._effort_meter.effort += effort
        if response.status in (sat.CpSolverStatus.OPTIMAL, sat.CpSolverStatus.FEASIBLE):
            return SatResult(response.status == sat.CpSolverStatus.OPTIMAL, effort, list(response.solution))
        core = frozenset(response.sufficient_assumptions_for_infeasibility)
        return SatResult(response.status == sat.CpSolverStatus.INFEASIBLE, effort, core=core)


# Presolve and symmetry breaking keep some solution, but not the preferred one.
_PLAIN = "cp_model_presolve:false symmetry_level:0 cp_model_probing_level:0 use_sat_inprocessing:false"


def variable_of(literal: int) -> int:
    return literal if literal >= 0 else ~literal


def negated(literals: Iterable[int]) -> list[int]:
    return [~literal for literal in literals]


def ones(terms: Iterable[int], factor: int = 1) -> list[tuple[int, int]]:
    return [(term, factor) for term in terms]


def _sum(terms: Terms) -> tuple[str, int]:
    """The sum over variables alone, and the constant that negated literals leave over."""
    factors: dict[int, int] = {}
    offset = 0
    for term, factor in terms:
        if term < 0:  # a negation is 1 minus its variable
            offset += factor
            term, factor = ~term, -factor
        factors[term] = factors.get(term, 0) + factor
    return f"vars:{list(factors)} coeffs:{list(factors.values())}", offset


def _objective(cost: Terms) -> str:
    return f"objective{{{_sum(cost)[0]}}}" if cost else ""


def _linear(terms: Terms, low: int | None, high: int | None, when: Sequence[int]) -> str:
    text, offset = _sum(terms)
    domain = [-_UNBOUNDED if low is None else low - offset, _UNBOUNDED if high is None else high - offset]
    return f"constraints{{enforcement_literal:{list(when)} linear{{{text} domain:{domain}}}}}"
