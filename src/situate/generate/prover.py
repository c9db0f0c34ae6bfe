"""Proofs that something cannot be: at the start of a test, or at any time."""

from dataclasses import replace

from situate.generate.plan import Plan
from situate.generate.solver.demand import Infeasible
from situate.generate.solver.search import Solver
from situate.model.expression import Fragment
from situate.model.specification import Specification


class Prover:
    def __init__(self, specification: Specification) -> None:
        self.solver = self.later = Solver(specification)
        # The conditions of the base scene speak only of the start: the subject moves, and events change values.
        if (base := specification.base) and base.fragment.conditions:
            self.later = Solver(replace(specification, base=replace(base, fragment=Fragment(base.fragment.variables))))

    def disprove(self, plan: Plan) -> Infeasible | None:
        """A proof that no test has such a context."""
        answer = self.solver.solve(plan.demand())
        return answer if isinstance(answer, Infeasible) else None

    def never(self, plan: Plan) -> Infeasible | None:
        """A proof that no test comes to such a state either."""
        answer = self.later.solve(plan.demand())
        return answer if isinstance(answer, Infeasible) else None
