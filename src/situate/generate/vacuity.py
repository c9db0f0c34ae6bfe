"""Proves that a requirement cannot fail.

The demand is narrowed to a condition on the instant at which it is made: where that holds, the demand is met whatever
came before and whatever follows. The prover then shows that the condition is never false at such an instant. Only a
witness in the instant itself counts, so it does not matter whether a window reaches outside the trace.
"""

from collections.abc import Callable, Collection, Iterable

from situate.coverage.triggers import Trigger, is_state
from situate.generate.instants import instant_of_property, instant_with, names_of, present_at_start
from situate.generate.solver.demand import Infeasible
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.scenario import Final, Interim, Let, MessageStep, Property, Requirement, Scenario
from situate.semantics.paths import Forget, Guard, Path, Watch, assert_paths, trigger_paths

MAX_PATHS = 16
"""Of a trigger or an assert part. A check is meant to be quick."""

Never = Callable[[Fragment], Infeasible | None]


def cannot_fail(requirement: Requirement, never: Never) -> tuple[str, ...] | None:
    """The constraints that the proof rests on, or None if there is no proof."""
    proof = _VacuityProof(never)
    holds = proof.of_property(requirement) if isinstance(requirement, Property) else proof.of_scenario(requirement)
    return tuple(sorted(proof.constraints)) if holds else None


class _VacuityProof:
    def __init__(self, never: Never) -> None:
        self._never = never
        self.constraints: set[str] = set()  # of all the proofs so far

    def of_property(self, requirement: Property) -> bool:
        formula, scope = requirement.formula, requirement.scope or Fragment()
        if isinstance(formula, e.Temporal) and formula.operator == "always":
            (formula,) = formula.operands
        demand = _enough(formula)
        if demand == e.FALSE:
            return False
        return self._rules_out(instant_of_property(requirement, (*scope.conditions, e.negate(demand))))

    def of_scenario(self, scenario: Scenario) -> bool:
        triggers = trigger_paths(scenario)
        if len(triggers) > MAX_PATHS:
            return False
        for trigger in triggers:
            variables = Trigger(scenario.initial, trigger.sequence).variables
            ways = [self._passing(scenario, variables, path) for path in assert_paths(scenario)[:MAX_PATHS]]
            present, known = _at_activation(scenario, trigger)
            demand = e.any_of(way for way in ways if way != e.FALSE)
            if not self._implies(variables, present, known, demand):
                return False
        return True

    def _passing(self, scenario: Scenario, variables: tuple[Variable, ...], path: Path) -> Expression:
        """A condition at the activation under which this path of the assert part passes."""
        conditions: list[Expression] = []
        waited = 0
        for step in path.sequence:
            match step:
                case Let():
                    continue
                case Watch():
                    waited += step.duration or 0
                    is_sure = all(self._never_starts(variables, inner) for inner in step.paths)
                case Guard() | Interim(fragment=Fragment((), _)) | Final(fragment=Fragment((), _)):
                    condition = step.condition if isinstance(step, Guard) else e.all_of(step.fragment.conditions)
                    is_sure = is_state(condition)
                    if isinstance(step, Final) or waited:  # it is read later, when all objects may have left
                        is_sure = is_sure and self._implies(variables, (), (), condition)
                    else:
                        conditions.append(condition)
                case _:
                    is_sure = False
            if not is_sure:
                return e.FALSE
        # With no deadline, the trace may end before the time has passed.
        return e.all_of(conditions) if waited <= (scenario.deadline or 0) else e.FALSE

    def _never_starts(self, variables: tuple[Variable, ...], path: Path) -> bool:
        first = path.sequence[0]
        if not isinstance(first, Interim):
            return False
        own = first.fragment
        return self._rules_out(instant_with((*variables, *own.variables), names_of(own), own.conditions))

    def _implies(
        self, variables: Iterable[Variable], present: Collection[str], known: Iterable[Expression], demand: Expression
    ) -> bool:
        if demand in (e.TRUE, e.FALSE):
            return demand == e.TRUE
        return self._rules_out(instant_with(variables, present, (*known, e.negate(demand))))

    def _rules_out(self, fragment: Fragment) -> bool:
        proof = self._never(fragment)
        if proof is not None:
            self.constraints.update(proof.conflict)
        return proof is not None


def _at_activation(scenario: Scenario, trigger: Path) -> tuple[list[str], tuple[Expression, ...]]:
    """The variables that are present, and the conditions that hold, when this path of the trigger completes."""
    steps = [step for step in trigger.steps if not isinstance(step, Guard | Let | Forget)]
    if not steps or (len(steps) == 1 and isinstance(steps[0], MessageStep)):
        return present_at_start(Trigger(scenario.initial, trigger.sequence)), scenario.initial.conditions
    last = steps[-1]
    if isinstance(last, Interim):  # but of a `par`, any branch may be the last
        return names_of(last.fragment), last.fragment.conditions
    return [], ()


def _enough(formula: Expression) -> Expression:
    """A condition on the present under which the formula holds."""
    match formula:
        case _ if is_state(formula):
            return formula
        case e.And() | e.Or() | e.Exists():
            return e.map_children(formula, _enough)
        case e.Implies(left, right):
            # Dropping a conjunct of the antecedent only demands more.
            return e.Implies(e.all_of(filter(is_state, e.conjuncts(left))), _enough(right))
        case e.Temporal("eventually" | "once" | "until" | "since", operands, None | (0, _)):
            return _enough(operands[-1])  # the window holds the present, so a witness now is enough
    return e.FALSE
