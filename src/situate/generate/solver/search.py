"""Answers demands: solves with few objects, makes room for those that the solution left outside, and solves again.

Each round's model is a relaxation, so its least cost is a lower bound, and the first solution with nothing outside is a
smallest context. Mandatory references can ask for new objects without end, so rounds, slots and effort are all limited.
Past a limit there is a rough search for any context at all, and then the answer is unknown.

With many constraints, a model of them all is too dear. There the chase goes first, and a model gets only those
constraints that the chase has met with, and then those that its solutions break.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from itertools import count

from situate.coverage.outputs import whatever_the_outputs, without_outputs
from situate.generate.solver.chase import chase
from situate.generate.solver.circuit import SatResult, TooLarge
from situate.generate.solver.conflict import explain, suspect
from situate.generate.solver.counting import Counting
from situate.generate.solver.decoding import faults, misjudged, read_solution, with_shown_links
from situate.generate.solver.demand import Answer, Demand, Infeasible, Solution, Unknown
from situate.generate.solver.growth import Growth
from situate.generate.solver.problem import Problem, SlotLayout
from situate.generate.solver.restrictions import Restrictions
from situate.generate.solver.vocabulary import Vocabulary
from situate.model.expression import Fragment
from situate.model.specification import Specification
from situate.semantics.world import world_of

MOST_SOLVED = 64  # a demand for more objects is met by growth
MOST_SPARE = 2000
MOST_ROUNDS = 16
EFFORT = 2.0
"""For one search, in CP-SAT's deterministic time: a few seconds, and the same work on every machine."""
EAGER_FROM_ROUND = 6  # a search that has not closed by then adds slots for every need that escapes
MANY_CONSTRAINTS = 50
"""From here on the chase goes first, unless there is a site, of which it knows nothing."""
MOST_STATED = 20
"""Constraints in a model after the chase, if one is to be broken. More take seconds, and seldom give an answer."""
_ENDLESS = "mandatory references may chain without end"
_OUT_OF_STEPS = Unknown("the search ran out of steps")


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
        self.chases = len(specification.constraints) >= MANY_CONSTRAINTS and not specification.site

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

    def disprove(self, demand: Demand) -> Infeasible | None:
        """Any context will do to show that there is no proof."""
        answer = self.solve(replace(demand, minimal=False) if self.chases else demand)
        return answer if isinstance(answer, Infeasible) else None

    def _answer(self, demand: Demand) -> Answer:
        if not self._vocabulary.of_runs:
            demand = replace(demand, fragments=tuple(map(self._arrangeable, demand.fragments)))
        for name in demand.broken:
            if self._vocabulary.specification.constraints[name].hard:
                return Infeasible((name,), f"{name} is a hard constraint, which no test breaks")
        if demand.least - len(self._vocabulary.site.objects) > MOST_SOLVED and (grown := self._grown(demand)):
            return grown
        # The chase does not know what placement has refused, and its links are no fair draw.
        if self.chases and not (demand.unplaceable or demand.drawn):
            return self._after_chase(demand)
        return self._checked(demand, self._solved(self._problem(demand, SlotLayout())))

    @cached_property
    def _restrictions(self) -> Restrictions:
        return Restrictions(self._vocabulary)

    def _after_chase(self, demand: Demand) -> Answer:
        # A test that breaks a constraint is not called the smallest, and there is one for each constraint.
        if demand.broken:
            demand = replace(demand, minimal=False)
        unmet, involved = set[str](), set[str]()
        for chased in chase(self._vocabulary, self._restrictions, demand, EFFORT / 4):
            if chased.solution:
                return self._shrunk(demand, chased.solution, chased.involved) if demand.minimal else chased.solution
            involved |= chased.involved
            if not chased.unmet <= unmet:
                unmet |= chased.unmet
                if proof := self._proof_from(demand, unmet):
                    return proof
        return self._solved_lazily(demand, involved)

    def _shrunk(self, demand: Demand, solution: Solution, involved: Collection[str]) -> Solution:
        """The smallest solution, or else the chase's."""
        try:
            smallest = self._solved_lazily(demand, involved)
        except TooLarge:
            return solution
        is_better = isinstance(smallest, Solution) and len(smallest.context.objects) <= len(solution.context.objects)
        return smallest if isinstance(smallest, Solution) and (is_better or smallest.minimal) else solution

    def _with_only(self, demand: Demand, stated: Collection[str]) -> Problem:
        """The model with only these constraints, and with the spatial ones, which the matcher could not add later.

        Its refutation is a proof: a context that keeps all constraints keeps these, and so is among its solutions.
        """
        waived = frozenset(self._vocabulary.checks).difference(stated, demand.broken)
        return self._problem(demand, SlotLayout(waived=waived))

    def _proof_from(self, demand: Demand, stated: Collection[str]) -> Infeasible | None:
        try:
            problem, result = self._search(self._with_only(demand, stated), EFFORT / 20, proof=True)
        except TooLarge:
            return None
        return explain(problem, self._refuted, EFFORT / 10) if result.impossible else None

    def _solved_lazily(self, demand: Demand, first: Collection[str]) -> Answer:
        """A smallest context for some of the constraints that keeps the others too is a smallest one for all."""
        stated, start = set(first), self.spent
        while self.spent - start < EFFORT and not (demand.broken and len(stated) > MOST_STATED):
            answer = self._solved(self._with_only(demand, stated))
            if not isinstance(answer, Solution):
                return answer
            world = world_of(self._vocabulary.specification, answer.context)
            overlooked = set(misjudged(self._vocabulary, world, answer)) - stated
            if not overlooked:
                return self._checked(demand, answer)
            stated |= overlooked
        return _OUT_OF_STEPS

    def _problem(self, demand: Demand, layout: SlotLayout) -> Problem:
        return Problem(self._vocabulary, self._counting, demand, layout)

    def _solved(self, first: Problem) -> Answer:
        """A solution has yet to be checked."""
        demand = first.demand
        problem, result = self._search(first, EFFORT if demand.minimal else EFFORT / 4)
        if result.values and not result.values[problem.outside]:
            return read_solution(problem, result, self._is_minimal(problem, result))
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
        return read_solution(problem, result, False) if result.values else _OUT_OF_STEPS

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

    def _checked(self, demand: Demand, answer: Answer) -> Answer:
        if not isinstance(answer, Solution):
            return answer
        solution = with_shown_links(self._vocabulary, demand, answer)
        fault = next(faults(self._vocabulary, demand, solution), None)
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
                problem = self._problem(problem.demand, layout)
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
        problem = self._problem(problem.demand, replace(problem.layout, waived=waived | problem.layout.waived))
        problem, result = self._search(problem, EFFORT / 4, proof=True)
        return problem if result.impossible else None
