"""Answers demands: solves with few objects, makes room for those that the solution left outside, and solves again."""

from situate.generate.solver.circuit import Outcome, TooLarge
from situate.generate.solver.conflict import explain
from situate.generate.solver.counting import Counting
from situate.generate.solver.demand import Answer, Demand, Infeasible, Unknown
from situate.generate.solver.problem import Problem, Room
from situate.generate.solver.reading import faults, read_solution
from situate.generate.solver.vocabulary import Vocabulary
from situate.model.specification import Specification

MOST_SPARE = 400
MOST_ROUNDS = 24
EFFORT = 1.0
"""For one call of CP-SAT, in its deterministic time: about a second, and the same work on every machine."""


class Solver:
    """The answer to a demand does not depend on the demands before it."""

    def __init__(self, specification: Specification) -> None:
        self._vocabulary = Vocabulary(specification)
        self._counting = Counting(self._vocabulary)
        self._answers: dict[Demand, Answer] = {}

    def solve(self, demand: Demand) -> Answer:
        if demand not in self._answers:
            try:
                self._answers[demand] = self._answer(demand)
            except TooLarge:
                self._answers[demand] = Unknown("the problem is too large for the solver")
        return self._answers[demand]

    def _answer(self, demand: Demand) -> Answer:
        for name in demand.broken:
            if self._vocabulary.specification.constraints[name].hard:
                return Infeasible((name,), f"{name} is a hard constraint, which no test breaks")
        problem, outcome = self._search(self._problem(demand, Room()), concrete=True)
        if outcome.values and not outcome.values[problem.outside]:
            solution = read_solution(problem, outcome, self._is_minimal(problem, outcome))
            fault = next(faults(self._vocabulary, demand, solution), None)
            return solution if fault is None else Unknown(f"the context that was found failed its check on {fault}")
        if not outcome.values and not outcome.proved:
            return Unknown("the search ran out of steps")
        if outcome.values:
            size = outcome.values[problem.total]
            return Unknown(f"the search ran out of room at {size} objects; mandatory references may chain without end")
        problem, outcome = self._search(problem, concrete=False)
        if outcome.proved and not outcome.values:
            return explain(problem, self._refuted, EFFORT)
        if demand.unplaceable:
            return Unknown("no context is left that placement has not refused")
        return Unknown("no context was found, and none was ruled out: values, sizes or numbers of objects are at odds")

    def _problem(self, demand: Demand, room: Room) -> Problem:
        return Problem(self._vocabulary, self._counting, demand, room)

    def _search(
        self, problem: Problem, concrete: bool, waived: frozenset[str] = frozenset()
    ) -> tuple[Problem, Outcome]:
        """Widens the room until nothing is left outside, there is no solution, or a limit is reached."""
        for round in range(MOST_ROUNDS + 1):
            switch = problem.circuit.concrete
            outcome = self._solve(problem, [*problem.facts(waived), switch if concrete else ~switch])
            if not outcome.values or not 0 < outcome.values[problem.outside] <= MOST_SPARE or round == MOST_ROUNDS:
                break
            room = problem.widened(outcome, eager=round >= 6)
            if len(room.spare) > MOST_SPARE:
                break
            problem = self._problem(problem.demand, room)
        return problem, outcome

    def _solve(self, problem: Problem, facts: list[int]) -> Outcome:
        circuit = problem.circuit
        outcome = circuit.solve(facts, EFFORT / 10, problem.cost)
        if outcome.proved:
            return outcome
        return circuit.solve(facts, EFFORT * 3, problem.cost, first=None)

    def _is_minimal(self, problem: Problem, outcome: Outcome) -> bool:
        if not outcome.proved or not problem.circuit.narrowed:
            return outcome.proved
        if not problem.demand.minimal:
            return False
        circuit, cheaper = problem.circuit, problem.circuit.boolean()
        circuit.linear(problem.cost, None, outcome.total(problem.cost) - 1, [cheaper])
        rival = circuit.refute([*problem.facts(), cheaper], EFFORT)
        return rival.proved and not rival.values

    def _refuted(self, problem: Problem, waived: frozenset[str]) -> Problem | None:
        """The model that shows the demand infeasible even without these constraints, if one is found."""
        try:
            problem, outcome = self._search(problem, False, waived)
        except TooLarge:
            return None
        return problem if outcome.proved and not outcome.values else None
