"""Finds the requirements that a subject has met only by standing still.

A requirement is about the subject's motion if it reads the subject's speed or way, or demands something of its place.
What leads up to a demand does not count for the place: "alert whoever is near" asks nothing of the drive. Nor does a
place that is only the alternative to an action, as in "alert them, or they have left".
"""

from collections.abc import Iterable, Iterator

from situate.model import expression as e
from situate.model import scenario as s
from situate.model.specification import Specification
from situate.model.trace import Motion
from situate.semantics.influence import demands_of

_OF_PACE = ("speed", "travelled", "closingSpeed", "timeToCollision", "acceleration")
_OF_TURNING = ("heading", "bearing", "turn")
_OWN_MOTION = ("x", "y", "heading", "speed", "turn", "acceleration")


def unmoved_requirements(specification: Specification, motions: Iterable[Motion | None]) -> list[str]:
    """Those about the subject's motion, if it moved in none of the traces that say."""
    known = set(motions) - {None}
    if not known or "drove" in known or specification.subject is None:
        return []
    names = []
    for name, requirement in specification.requirements.items():
        read = _motion_read(specification, requirement)
        if read and not ("turned" in known and read.issubset(_OF_TURNING)):
            names.append(name)
    return names


def _motion_read(specification: Specification, requirement: s.Requirement) -> set[str]:
    """The built-in attributes and the functions by which the requirement is about the subject's motion."""
    if isinstance(requirement, s.Property):
        variables = list(requirement.scope.variables if requirement.scope else ())
        conditions, signals = [requirement.formula], []
    else:
        steps = list(_all_steps(requirement.assertion))
        variables = list(requirement.initial.variables)
        for step in (*_all_steps(requirement.trigger), *steps):
            variables += _declared(step)
        conditions = [condition for step in steps for condition in _conditions(step)]
        signals = [step.name for step in steps if isinstance(step, s.MessageStep)]
    subjects = _subjects(specification, variables, conditions)
    read = _read_of(subjects, conditions)
    demands = [demand for condition in conditions for demand in demands_of(condition)]
    signals += [node.name for demand in demands for node in e.walk(demand) if isinstance(node, e.Occurs)]
    if any(specification.signals[name].kind == "action" for name in signals):
        return read.intersection(_OF_PACE)
    return read.intersection(_OF_PACE) | _read_of(subjects, demands)


def _subjects(specification: Specification, variables: list[e.Variable], conditions: list[e.Expression]) -> set[str]:
    """The names that can stand for the subject."""
    metamodel = specification.metamodel
    declared = [*variables, *(e.Variable(name, one.type) for name, one in metamodel.individuals.items())]
    for node in e.walk(e.And(tuple(conditions))):
        if isinstance(node, e.Exists | e.Count):
            declared += node.fragment.variables
    return {one.name for one in declared if metamodel.overlaps(one.type, specification.subject or "")}


def _read_of(subjects: set[str], conditions: list[e.Expression]) -> set[str]:
    read = set()
    for node in e.walk(e.And(tuple(conditions))):
        if isinstance(node, e.Measure) and not subjects.isdisjoint(node.objects):
            read.add(node.name)
        elif isinstance(node, e.Read) and node.owner in subjects and node.attribute in _OWN_MOTION:
            read.add(node.attribute)
    return read


def _all_steps(steps: Iterable[s.Step]) -> Iterator[s.Step | s.Branch]:
    for step in steps:
        yield step
        match step:
            case s.Alt() | s.Par():
                for branch in step.branches:
                    yield branch
                    yield from _all_steps(branch.steps)
            case s.Opt() | s.Neg() | s.Loop() | s.Consider():
                yield from _all_steps(step.steps)
            case s.Hold():
                yield from _all_steps(step.until)


def _declared(step: s.Step | s.Branch) -> tuple[e.Variable, ...]:
    if isinstance(step, s.Interim | s.Final):
        return step.fragment.variables
    return step.variables if isinstance(step, s.MessageStep) else ()


def _conditions(step: s.Step | s.Branch) -> tuple[e.Expression, ...]:
    """Guards are left out: they choose what is demanded."""
    match step:
        case s.Interim() | s.Final():
            return step.fragment.conditions
        case s.Hold():
            return (step.condition,)
        case s.Let():
            return (step.value,)
        case s.MessageStep() if step.where:
            return (step.where,)
    return ()
