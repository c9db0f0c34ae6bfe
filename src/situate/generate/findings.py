"""What `situate check` finds by reasoning: contradictions, and requirements that cannot trigger or cannot fail."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from situate.base.diagnostic import Diagnostic, Place, warning
from situate.coverage.triggers import triggers_of
from situate.generate.assumption_findings import assumption_findings
from situate.generate.builder import AbstractTestBuilder
from situate.generate.plan import Plan, written_plan
from situate.generate.proofs import Proofs
from situate.generate.solver.demand import Infeasible
from situate.generate.stale_initial import stale_initial
from situate.generate.vacuity import cannot_fail
from situate.model import expression as e
from situate.model.expression import Fragment, Variable
from situate.model.scenario import Requirement, Scenario
from situate.model.specification import Specification

MAX_PATHS = 16
MAX_CLASSES = 30
"""A check is meant to be quick, so it looks at no more of a requirement's paths, and of the constrained classes."""


def findings(specification: Specification, duration: float = 20.0) -> tuple[Diagnostic, ...]:
    """Where the solver gives up, there is no finding. `duration` is that of a test that does not say, in seconds."""
    inspector = _Inspector(specification, duration)
    if proof := inspector.prover.disprove(Plan()):
        base = specification.base
        place = inspector.place(proof) if proof.conflict or not base else base.place
        return (Diagnostic(f"no valid context exists: {proof.reason}", place, inspector.hint(proof)),)
    found = [*inspector.classes(), *inspector.tests(), *assumption_findings(inspector.builder)]
    for requirement in specification.requirements.values():
        # What never triggers cannot fail either, which needs no second warning.
        found += list(inspector.untriggerable(requirement)) or inspector.unfailing(requirement)
        if isinstance(requirement, Scenario):
            found += stale_initial(specification, requirement)
    return tuple(found)


class _Inspector:
    def __init__(self, specification: Specification, duration: float) -> None:
        self._specification = specification
        self._everything = tuple(specification.constraints)
        self.builder = AbstractTestBuilder(specification, (), 0, duration)
        self.prover = self.builder.prover
        self._proofs = Proofs(specification, self.prover)

    def place(self, proof: Infeasible) -> Place:
        """That of the proof's first constraint with a line. The ontology's have none."""
        places = [self._specification.constraints[name].place for name in proof.conflict]
        return max(places, key=lambda place: bool(place.line), default=Place())

    def hint(self, proof: Infeasible) -> str:
        listed = []
        for name in proof.conflict:
            place = str(self._specification.constraints[name].place)
            listed.append(f"{name} ({place})" if place else name)
        return f"see {', '.join(listed)}" if listed else ""

    def classes(self) -> Iterator[Diagnostic]:
        """One constraint may well ban a class. Where it takes several, they contradict each other."""
        seen: set[tuple[str, ...]] = set()
        for name in islice(dict.fromkeys(self._constrained_classes()), MAX_CLASSES):
            proof = self.prover.disprove(Plan(Fragment((Variable("x", name),))))
            if proof and len(proof.conflict) > 1 and proof.conflict not in seen:
                seen.add(proof.conflict)
                message = f"no valid context has an object of class {name}: {proof.reason}"
                yield warning(self.place(proof), message, self.hint(proof))

    def _constrained_classes(self) -> Iterator[str]:
        """Those that the constraints of the scenario files quantify over."""
        inherited = {constraint.name for constraint in self._specification.metamodel.constraints}
        own = [one.condition for one in self._specification.constraints.values() if one.name not in inherited]
        for node in e.walk(e.And(tuple(own))):
            if isinstance(node, e.Exists | e.Count):
                yield from (variable.type for variable in node.fragment.variables)

    def tests(self) -> Iterator[Diagnostic]:
        for kind, settings in ("mission", self._specification.missions), ("test", self._specification.tests):
            for name, setting in settings.items():
                if proof := self.prover.disprove(written_plan(self._specification, setting)):
                    message = f"the {kind} '{name}' cannot be set up: {proof.reason}"
                    yield Diagnostic(message, setting.place, self.hint(proof))

    def untriggerable(self, requirement: Requirement) -> Iterator[Diagnostic]:
        """One warning if all paths of the trigger are ruled out alike, and else one for each that is."""
        triggers = triggers_of(requirement)
        by_path = [self._untriggerable(requirement, path) for path in range(min(len(triggers), MAX_PATHS))]
        wordings = {found[0] if found else None for found in by_path}
        if len(by_path) == len(triggers) and len(wordings) == 1:
            ways = [("", self._untriggerable(requirement, None))]
        else:
            ways = [(f" by {', '.join(one.taken)}", found) for one, found in zip(triggers, by_path, strict=False)]
        for way, found in ways:
            if found:
                words, proof = found
                yield warning(requirement.place, f"{requirement.name} {words}{way}: {proof.reason}", self.hint(proof))

    def _untriggerable(self, requirement: Requirement, path: int | None) -> tuple[str, Infeasible] | None:
        """The words for the finding, and its proof."""
        normal = self._proofs.untriggerable(requirement.name, path)
        if normal is None:
            return None
        ever = self._proofs.untriggerable(requirement.name, path, self._everything)
        return ("can never trigger", ever) if ever else ("can never trigger in normal operation", normal)

    def unfailing(self, requirement: Requirement) -> Iterator[Diagnostic]:
        conflict = cannot_fail(requirement, lambda fragment: self.prover.never(fragment, self._everything))
        if conflict is not None:
            # Judging does not enforce the model's rules, so a requirement may well be there to check one.
            if cannot_fail(requirement, partial(self.prover.never_without_rules, breakable=self._everything)) is None:
                conflict += ("the model's rules for links and sizes",)
            proviso = f" in a run that keeps {' and '.join(conflict)}" if conflict else ""
            message = f"{requirement.name} cannot fail{proviso}: what it demands holds whenever it applies"
            yield warning(requirement.place, message, "demand something that the system under test has to do")
