"""What `situate check` can prove: contradictions, and requirements that cannot trigger or cannot fail."""

from collections.abc import Iterator
from itertools import islice

from situate.coverage.triggers import Trigger, is_state, triggers_of
from situate.generate.plan import Plan
from situate.generate.prover import Prover
from situate.generate.repertoire import OUTRUN, necessities
from situate.generate.solver.demand import Infeasible
from situate.generate.strategies.minimal import written_plan
from situate.model import expression as e
from situate.model.diagnostic import Diagnostic, Place, warning
from situate.model.expression import Expression, Fragment, Variable
from situate.model.paths import Guard, Path, Watch, assert_paths
from situate.model.scenario import Final, Interim, Let, MessageStep, Property, Requirement, Scenario
from situate.model.specification import Specification

MAX_PATHS = 16
MAX_CLASSES = 30
"""A check is meant to be quick, so it looks at no more of a requirement's paths, and of the constrained classes."""


def findings(specification: Specification) -> tuple[Diagnostic, ...]:
    """Each rests on a proof: where the solver gives up, there is no finding."""
    inspector = _Inspector(specification)
    if proof := inspector.disprove(Plan()):
        base = specification.base
        place = inspector.place(proof) if proof.conflict or not base else base.place
        return (Diagnostic(f"no valid context exists: {proof.reason}", place, inspector.hint(proof)),)
    found = [*inspector.classes(), *inspector.tests()]
    for requirement in specification.requirements.values():
        found += list(inspector.untriggerable(requirement)) or inspector.unfailing(requirement)
    return tuple(found)


class _Inspector(Prover):
    def __init__(self, specification: Specification) -> None:
        super().__init__(specification)
        self._specification, self._everything = specification, tuple(specification.constraints)

    def place(self, proof: Infeasible) -> Place:
        places = [self._specification.constraints[name].place for name in proof.conflict]
        return max(places, key=lambda place: bool(place.line), default=Place())

    def hint(self, proof: Infeasible) -> str:
        places = ((name, str(self._specification.constraints[name].place)) for name in proof.conflict)
        listed = ", ".join(name + f" ({place})" * bool(place) for name, place in places)
        return f"see {listed}" if listed else ""

    def classes(self) -> Iterator[Diagnostic]:
        """One constraint may well ban a class. Where it takes several, they contradict each other."""
        specification, seen = self._specification, set[tuple[str, ...]]()
        inherited = {constraint.name for constraint in specification.metamodel.constraints}
        own = e.And(tuple(one.condition for name, one in specification.constraints.items() if name not in inherited))
        fragments = (node.fragment for node in e.walk(own) if isinstance(node, e.Exists | e.Count))
        for name in islice(dict.fromkeys(v.type for fragment in fragments for v in fragment.variables), MAX_CLASSES):
            proof = self.disprove(Plan(Fragment((Variable("x", name),))))
            if proof and len(proof.conflict) > 1 and proof.conflict not in seen:
                seen.add(proof.conflict)
                message = f"no valid context has an object of class {name}: {proof.reason}"
                yield warning(self.place(proof), message, self.hint(proof))

    def tests(self) -> Iterator[Diagnostic]:
        for name, setting in self._specification.tests.items():
            if proof := self.disprove(written_plan(self._specification, setting)):
                yield Diagnostic(f"the test '{name}' cannot be set up: {proof.reason}", setting.place, self.hint(proof))

    def untriggerable(self, requirement: Requirement) -> Iterator[Diagnostic]:
        triggers = triggers_of(requirement)
        proofs = [self._unreachable(requirement, trigger) for trigger in triggers[:MAX_PATHS]]
        alike = len(proofs) == len(triggers) and all(proofs) and len({one and one[0] for one in proofs}) == 1
        for trigger, found in islice(zip(triggers, proofs, strict=False), 1 if alike else None):
            if found:
                (words, proof), way = found, "" if alike else f" by {', '.join(trigger.taken)}"
                yield warning(requirement.place, f"{requirement.name} {words}{way}: {proof.reason}", self.hint(proof))

    def unfailing(self, requirement: Requirement) -> Iterator[Diagnostic]:
        if isinstance(requirement, Property):
            formula, scope = requirement.formula, requirement.scope or Fragment()
            if isinstance(formula, e.Temporal) and formula.operator == "always":
                (formula,) = formula.operands
            sure = self._implies(scope, _enough(formula))
        else:
            triggers = triggers_of(requirement)
            paths = assert_paths(requirement)[:MAX_PATHS]
            sure = len(triggers) <= MAX_PATHS and all(
                self._implies(
                    known := _known(requirement, trigger), e.any_of(self._passing(known, one) for one in paths)
                )
                for trigger in triggers
            )
        if sure:
            message = f"{requirement.name} cannot fail: what it demands holds whenever it applies"
            yield warning(requirement.place, message, "demand something that the system under test has to do")

    def _unreachable(self, requirement: Requirement, trigger: Trigger) -> tuple[str, Infeasible] | None:
        if trigger.outrun:
            return "can never trigger", OUTRUN
        found = None
        for fragment in necessities(requirement, trigger):
            if normal := self.never(Plan(fragment)):
                if ever := self.never(Plan(fragment, breakable=self._everything)):
                    return "can never trigger", ever
                found = "can never trigger in normal operation", normal
        return found

    def _implies(self, known: Fragment, condition: Expression) -> bool:
        otherwise = Fragment(known.variables, (*known.conditions, e.negate(condition)))
        proof = self.never(Plan(otherwise, breakable=self._everything)) if _possible(condition) else None
        # A hard constraint binds the tests, but does not keep the subject from driving where it should not.
        return proof is not None and not (proof.conflict and e.is_spatial(condition))

    def _passing(self, known: Fragment, path: Path) -> Expression:
        """A condition at the activation under which the path passes, whatever follows."""
        conditions: list[Expression] = []
        for step in path.sequence:
            match step:
                case Guard(condition=condition):
                    conditions.append(condition)
                case Interim(fragment=Fragment((), own)):
                    conditions += own
                case Final(fragment=Fragment((), own)) if self._always(known, e.all_of(own)):
                    pass
                case Watch(paths=paths) if all(self._never(known, one) for one in paths):
                    pass
                case _ if not isinstance(step, Let):
                    return e.FALSE
        return e.all_of(conditions) if all(map(is_state, conditions)) else e.FALSE

    def _always(self, known: Fragment, condition: Expression) -> bool:
        return is_state(condition) and self._implies(Fragment(known.variables), condition)

    def _never(self, known: Fragment, path: Path) -> bool:
        first = path.sequence[0]
        return isinstance(first, Interim) and self._always(known, e.Not(e.Exists(first.fragment)))


def _known(scenario: Scenario, trigger: Trigger) -> Fragment:
    """What holds at an activation."""
    steps = [step for step in trigger.steps if not isinstance(step, Guard | Let)]
    conditions: tuple[Expression, ...] = ()
    if not steps or (len(steps) == 1 and isinstance(steps[0], MessageStep)):
        conditions = scenario.initial.conditions
    elif isinstance(steps[-1], Interim):
        conditions = steps[-1].fragment.conditions
    absent = any(isinstance(node, e.Present) for node in e.walk(e.And(conditions)))
    return Fragment(trigger.variables, () if absent else tuple(filter(is_state, conditions)))


def _enough(formula: Expression) -> Expression:
    """A condition on the present under which the formula holds."""
    match formula:
        case _ if is_state(formula):
            return formula
        case e.And() | e.Or():
            return e.map_children(formula, _enough)
        case e.Implies(left, right):
            return e.Implies(e.all_of(filter(is_state, e.conjuncts(left))), _enough(right))
        case e.Temporal("eventually" | "once" | "until" | "since", operands, None | (0, _)):
            return _enough(operands[-1])
    return e.FALSE


def _possible(condition: Expression) -> bool:
    """Whether it is worth asking the solver, for which all objects are present."""
    return condition != e.FALSE and not any(isinstance(node, e.Present) for node in e.walk(condition))
