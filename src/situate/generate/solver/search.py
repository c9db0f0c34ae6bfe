"""Answers demands: solves with few objects, makes room for those that the solution left outside, and solves again.

Each round's model is a relaxation, so its least cost is a lower bound, and the first solution with nothing outside is a
smallest context. Mandatory references can ask for new objects without end, so rounds, slots and effort are all limited.
Past a limit there is a rough search for any context at all, and then the answer is unknown.
"""

from dataclasses import replace
from itertools import count

from situate.coverage.outputs import whatever_the_outputs, without_outputs
from situate.generate.solver.circuit import SatResult, TooLarge
from situate.generate.solver.conflict import explain, suspect
from situate.generate.solver.counting import Counting
from situate.generate.solver.decoding import faults, read_solution, with_shown_links
from situate.generate.solver.demand import Answer, Demand, Infeasible, Solution, Unknown
from situate.generate.solver.growth import Growth
from situate.generate.solver.problem import Problem, SlotLayout
from situate.generate.solver.vocabulary import Vocabulary
from situate.model.expression import Fragment
from situate.model.specification import Specification

MOST_SOLVED = 64  # a demand for more objects is met by growth
MOST_SPARE = 2000
MOST_ROUNDS = 16
EFFORT = 2.0
"""For one search, in CP-SAT's deterministic time: a few seconds, and the same work on every machine."""
EAGER_FROM_ROUND = 6  # a search that has not closed by then adds slots for every need that escapes
_ENDLESS = "mandatory references may chain without end"


class Solver:
    """The answer to a demand does not depend on the demands before it."""

    def __init__(self, specification: Specification, *, of_runs: bool = False, seed: int = 0) -> None:
        """`of_runs` is for proofs about instants of runs: robots have outputs, and arithmetic is in floating point.

        `seed` decides which of the site's objects a variable stands for.
        """
        if not of_runs:
            specification = without_outputs(specification)
        self._vocabulary = Vocabulary(specification, of_runs=of_runs, seed=seed)
        self._counting = Counting(self._vocabulary)
        self._answers: dict[Demand, Answer] = {}

    @property
    def spent(self) -> float:
        """The work done so far, in about seconds, and the same on every machine."""
        return self._vocabulary.effort_meter.effort

    def solve(self, demand: Demand) -> Answer:
        if demand not in self._answers:
            try:
                self._answers[demand] = self._answer(demand)
            except TooLarge:
                self._answers[demand] = Unknown("the problem is too large for the solver")
        return self._answers[demand]

    def _answer(self, demand: Demand) -> Answer:
        if not self._vocabulary.of_runs:
            demand = replace(demand, fragments=tuple(map(self._arrangeable, demand.fragments)))
        for name in demand.broken:
            if self._vocabulary.specification.constraints[name].hard:
                return Infeasible((name,), f"{name} is a hard constraint, which no test breaks")
        if demand.least - len(self._vocabulary.site.objects) > MOST_SOLVED and (grown := self._grown(demand)):
            return grown
        first = Problem(self._vocabulary, self._counting, demand, SlotLayout())
        problem, result = self._search(first, EFFORT if demand.minimal else EFFORT / 4)
        if result.values and not result.values[problem.outside]:
            return self._checked(problem, result, self._is_minimal(problem, result))
        if not result.impossible:
            problem, result = self._search(first, EFFORT / 2, rough=True)
        if result.impossible:
            return Unknown("no context was found") if demand.drawn else self._disproved(problem)
        if result.values and result.values[problem.outside]:
            # The last resort: the slots that there are have to do, which closes an endless chain into a cycle.
            size = result.values[problem.total]
            facts = [*problem.facts(), problem.circuit.concrete, problem.closed]
            result = problem.circuit.solve(facts, EFFORT / 4, problem.cost, rough=True)
            if not result.values:
                return Unknown(f"the search ran out of room at {size} objects; {_ENDLESS}")
        return self._checked(problem, result, False) if result.values else Unknown("the search ran out of steps")

    def _arrangeable(self, fragment: Fragment) -> Fragment:
        specification = self._vocabulary.specification
        return Fragment(
            fragment.variables, tuple(whatever_the_outputs(specification, one) for one in fragment.conditions)
        )

    def _grown(self, demand: Demand) -> Solution | None:
        for size in MOST_SOLVED // 4, MOST_SOLVED:
            start = self.solve(replace(demand, least=len(self._vocabulary.site.objects) + size))
            if not isinstance(start, Solution):
                return None
            if len(start.context.objects) >= demand.least:
                return start
            if grown := Growth(self._vocabulary, self._counting, demand, start).grown(EFFORT):
                return grown
        return None

    def _disproved(self, problem: Problem) -> Infeasible | Unknown:
        """Tries to show that what was not found does not exist."""
        wider, result = self._search(problem, EFFORT, proof=True)
        if result.impossible:
            return explain(wider, self._refuted, EFFORT / 10)
        if result.values and result.values[wider.total] > MOST_SPARE:
            return Unknown(f"no context has {MOST_SPARE} objects or fewer; {_ENDLESS}")
        if problem.demand.unplaceable:
            return Unknown("no context is left that placement has not refused")
        return suspect(problem, EFFORT / 10)

    def _checked(self, problem: Problem, result: SatResult, minimal: bool) -> Answer:
        solution = with_shown_links(self._vocabulary, problem.demand, read_solution(problem, result, minimal))
        fault = next(faults(self._vocabulary, problem.demand, solution), None)
        return solution if fault is None else Unknown(f"the context that was found failed its check on {fault}")

    def _search(
        self, problem: Problem, effort: float, *, rough: bool = False, proof: bool = False
    ) -> tuple[Problem, SatResult]:
        """Adds slots until nothing is left outside, there is no solution, or a limit is reached.

        A rough search keeps the objects that it has, not the fewest. A search for a proof rules out nothing real.
        """
        effort_left, outside_before = effort, 0
        for round in count():
            circuit = problem.circuit
            facts = [*problem.facts(), ~circuit.concrete if proof else circuit.concrete]
            result = circuit.solve(facts, EFFORT / 2, problem.cost, rough)
            effort_left -= result.effort
            outside = result.values[problem.outside] if result.values else 0
            if not 0 < outside <= MOST_SPARE or round == MOST_ROUNDS:
                break
            # A rough search may overspend while fewer and fewer objects are left outside.
            is_closing_in = rough and outside < outside_before and effort_left > -4 * EFFORT
            if effort_left < 0 and not is_closing_in:
                break
            outside_before = outside
            layout = problem.widened(result, eager=rough or round >= EAGER_FROM_ROUND)
            if rough:
                settled = {slot.index: name for slot, name in problem.objects.types(result).items()}
                layout = replace(layout, settled=settled)
            if len(layout.spare) > MOST_SPARE:
                break
            try:
                problem = Problem(self._vocabulary, self._counting, problem.demand, layout)
            except TooLarge:
                break
        return problem, result

    def _is_minimal(self, problem: Problem, result: SatResult) -> bool:
        """The least cost of a narrowed model need not be the true least, so a cheaper one is sought without that."""
        if not result.proved or not problem.circuit.narrowed:
            return result.proved
        if not problem.demand.minimal:
            return False
        circuit, cheaper = problem.circuit, problem.circuit.boolean()
        circuit.linear(problem.cost, None, result.total(problem.cost) - 1, [cheaper])
        return circuit.solve([*problem.facts(), cheaper], EFFORT / 10).impossible

    def _refuted(self, problem: Problem, waived: frozenset[str]) -> Problem | None:
        """The model that shows the demand infeasible even without these constraints, if one is found."""
        problem = Problem(self._vocabulary, self._counting, problem.demand, replace(problem.layout, waived=waived))
        problem, result = self._search(problem, EFFORT / 4, proof=True)
        return problem if result.impossible else None
