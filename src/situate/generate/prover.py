"""Proofs that something cannot be: at the start of a test, or at any instant of any run.

The solver answers questions about contexts, and knows all that a test starts with. For a proof about runs it gets a
specification that is cut down to what holds throughout one. There is no base scene and no subject, since objects move
and leave. An individual has no first values or links, since events change them. No constraint speaks of positions,
of outputs, or of what behaviours, missions and the world hook change: see `coverage/lasting.py`.
Every instant that keeps the constraints which a proof names, and the rules in `premises`, is a context of that smaller
specification, so what it rules out never happens. A proof costs one search of the solver, and a second if it succeeds.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from situate.coverage.lasting import dependable_constraints, unforeseen_effects
from situate.generate.plan import Plan
from situate.generate.premises import BrokenPremises
from situate.generate.solver.demand import Infeasible
from situate.generate.solver.search import Solver
from situate.model.expression import Fragment
from situate.model.metamodel import ROOT, Class, Metamodel
from situate.model.specification import Specification

_CLASSLESS = f"({ROOT})"
"""Stands in for the root class, which only an individual can have as its own."""


class Prover:
    def __init__(
        self, specification: Specification, broken_by_events: Callable[[], BrokenPremises], seed: int = 0
    ) -> None:
        """`broken_by_events` gives what the project's own events break. It is called only once there is a proof."""
        self._specification = specification
        self._broken_by_events = cache(broken_by_events)
        self._dependable = dependable_constraints(specification)
        self._keeps_rules = not unforeseen_effects(specification).may_break_rules
        self._instant_solver = cache(self._new_instant_solver)
        self.solver = Solver(specification, seed=seed)
        # `later` finds the states that events lead to, which need not meet the conditions of the base scene.
        self.later = self.solver
        base = specification.base
        if base and base.fragment.conditions:
            bare = replace(base, fragment=Fragment(base.fragment.variables))
            self.later = Solver(replace(specification, base=bare, site=None))

    def disprove(self, plan: Plan) -> Infeasible | None:
        """A proof that no test starts with such a context. It says nothing of what a run comes to."""
        return _proof(self.solver, plan)

    def never(self, fragment: Fragment, breakable: tuple[str, ...] = ()) -> Infeasible | None:
        """A proof that the fragment matches at no instant. It does not rest on the plain constraints `breakable`."""
        return self._at_any_instant(Plan(fragment, breakable=breakable))

    def never_without_rules(self, fragment: Fragment, breakable: tuple[str, ...] = ()) -> Infeasible | None:
        """Like `never`, but also for a trace whose links break the rules of references, or whose sizes their shapes."""
        solver = self._instant_solver(replace(self._broken_by_events(), rules=True), False)
        return _proof(solver, Plan(fragment, breakable=breakable))

    def never_alone(self, broken: Iterable[str]) -> Infeasible | None:
        """A proof that there is no instant at which these constraints are broken and all others hold."""
        return self._at_any_instant(Plan(broken=tuple(sorted(broken))))

    def may_rest_on(self, constraint: str) -> bool:
        """Whether the constraint, as a whole, is among the facts of proofs about runs."""
        stated = self._specification.constraints[constraint]
        return self._dependable.get(constraint) == stated and constraint not in self._broken_by_events().constraints

    def _at_any_instant(self, plan: Plan) -> Infeasible | None:
        all_kept = bool(plan.broken)
        # Fewer facts prove no more, so the written tests need rehearsing only if there is a proof with all of them.
        if _proof(self._instant_solver(BrokenPremises(), all_kept), plan) is None:
            return None
        return _proof(self._instant_solver(self._broken_by_events(), all_kept), plan)

    def _new_instant_solver(self, broken: BrokenPremises, all_kept: bool) -> Solver:
        """With `all_kept`, the question itself demands that the constraints hold, the positional ones too."""
        specification = self._specification
        constraints = dict(specification.constraints)
        if not all_kept:
            constraints = {name: one for name, one in self._dependable.items() if name not in broken.constraints}
        metamodel = _with_bare_individuals(specification.metamodel)
        instant = replace(
            specification, metamodel=metamodel, constraints=constraints, base=None, subject=None, site=None
        )
        return Solver(instant if self._keeps_rules and not broken.rules else _without_rules(instant), of_runs=True)


def _proof(solver: Solver, plan: Plan) -> Infeasible | None:
    return solver.disprove(plan.demand())


def _with_bare_individuals(metamodel: Metamodel) -> Metamodel:
    """An individual keeps only its class. A variable can stand for it, even if no other object can have that class."""
    classes, individuals = dict(metamodel.classes), {}
    for name, individual in metamodel.individuals.items():
        type = _CLASSLESS if individual.type == ROOT else individual.type
        classes[type] = replace(classes.get(type, Class(name=type)), abstract=False)
        individuals[name] = replace(individual, type=type, values={}, links=())
    return replace(metamodel, classes=classes, individuals=individuals)


def _without_rules(specification: Specification) -> Specification:
    """Less the rules that events can break: `link` those of references, and `change` the sizes of shapes."""
    references = {
        name: replace(reference, functional=False, inverse_functional=False, asymmetric=False, irreflexive=False)
        for name, reference in specification.metamodel.references.items()
    }
    any_size = (0.0, math.inf)
    shapes = {name: replace(shape, length=any_size, width=any_size) for name, shape in specification.shapes.items()}
    return replace(specification, metamodel=replace(specification.metamodel, references=references), shapes=shapes)
