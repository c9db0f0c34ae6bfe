"""Lists the goals of the context, scenario, robustness and requirement metrics."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, product

from situate.coverage.assumptions import assumption_goals
from situate.coverage.bounds import Bound, Zone, bounds_in
from situate.coverage.faults import fault_goals
from situate.coverage.goal import Breaks, EventKind, Follows, Goal, Happens, Matches, Triggers
from situate.coverage.missions import mission_goals
from situate.coverage.outputs import reads_output
from situate.coverage.pairs import LISTED_REQUIREMENTS, PAIR_KINDS, pairs_of
from situate.coverage.triggers import (
    Trigger,
    can_be_timed,
    implication,
    initial_of,
    is_state,
    reads_motion,
    subject_variable,
    triggers_of,
)
from situate.model import expression as e
from situate.model.expression import Fragment, Variable
from situate.model.metamodel import ROOT, Attribute, Constraint
from situate.model.scenario import Interim, Requirement, Scenario
from situate.model.specification import Specification
from situate.model.wording import describe_time
from situate.oracle.obligations import obligations
from situate.semantics.paths import Guard, declared, waits

PAIRED_CONSTRAINTS = 12
"""Pairs grow with the square, so only this many constraints are broken in pairs: first those of the scenario files."""
PAIRED_CONTEXTS = 16


@dataclass(frozen=True, kw_only=True)
class Boundary(Goal):
    """A zone at a bound, with what the bound belongs to."""

    zone: Zone
    constraint: str | None = None
    requirement: str | None = None


def list_goals(specification: Specification) -> tuple[Goal, ...]:
    """All goals but the boxes of criteria, and the pairs of requirements where those are only counted."""
    goals = (
        *_triggers(specification),
        *_pairs(specification),
        *_context_pairs(specification),
        *mission_goals(specification),
        *_vocabulary(specification),
        *_events(specification),
        *_violations(specification),
        *assumption_goals(specification),
        *fault_goals(specification),
        *_boundaries(specification),
        *_time_boundaries(specification),
        *(Goal(one.name, "requirement", one.metric) for one in obligations(specification)),
    )
    # The paths of one trigger repeat their common bounds.
    return tuple({goal.name: goal for goal in goals}.values())


def overlaps(specification: Specification, size: int) -> Iterator[Goal]:
    """For `size` requirements at once: each in turn is triggered while all the others wait for their answer."""
    space = pairs_of(specification)
    for last in space.timed:
        for earlier in combinations([name for name in space.windows if name != last], size - 1):
            tick = Follows(last, tuple((name, space.windows[name]) for name in earlier))
            yield Goal(f"{last} during {' and '.join(earlier)}", "scenario", "overlaps", tick)


def soft_constraints(specification: Specification) -> list[Constraint]:
    """Those of the scenario files, and then the ontology's."""
    inherited = {constraint.name for constraint in specification.metamodel.constraints}
    soft = (constraint for constraint in specification.constraints.values() if not constraint.hard)
    return sorted(soft, key=lambda constraint: constraint.name in inherited)


def _triggers(specification: Specification) -> Iterator[Goal]:
    for name, requirement in specification.requirements.items():
        triggers = triggers_of(requirement)
        if not isinstance(requirement, Scenario) or len(triggers) == 1:
            yield Goal(f"{name} is triggered", "scenario", "triggers", Triggers(name))
            continue
        labels = [", ".join(trigger.taken) for trigger in triggers]
        for index, (label, trigger) in enumerate(zip(labels, triggers, strict=True)):
            if labels.count(label) > 1:  # the branches of a `par` that opens the trigger
                label = ", ".join((*trigger.taken, f"first {trigger.steps[0].text}"))
            yield Goal(f"{name} is triggered by {label}", "scenario", "triggers", Triggers(name, index))


def _pairs(specification: Specification) -> Iterator[Goal]:
    space = pairs_of(specification)
    if space.is_counted:
        return
    for later, earlier, kind in product(space.timed, space.windows, PAIR_KINDS):
        if earlier != later and space.can_be_earlier(kind, earlier):
            yield space.goal(kind, earlier, later)


def _context_pairs(specification: Specification) -> Iterator[Goal]:
    """Pairs grow with the square. So among many requirements, only the first different contexts make them."""
    contexts = [(name, initial_of(one)) for name, one in specification.requirements.items()]
    contexts = [(name, context) for name, context in contexts if context.variables]
    if len(contexts) > LISTED_REQUIREMENTS:
        different: dict[Fragment, str] = {}
        for name, context in contexts:
            different.setdefault(context, name)
        contexts = [(name, context) for context, name in different.items()][:PAIRED_CONTEXTS]
    for (first, one), (second, other) in combinations(contexts, 2):
        both = Matches(Fragment((), (e.Exists(one), e.Exists(other))))
        yield Goal(f"the contexts of {first} and {second} together", "context", "fragment combinations", both)


def _vocabulary(specification: Specification) -> Iterator[Goal]:
    metamodel = specification.metamodel
    for name, element in metamodel.classes.items():
        fragment = Fragment((Variable("x", name),))
        if defined := element.definition:
            member = e.Or((e.IsA(defined.variable, name), defined.condition))
            fragment = Fragment((Variable(defined.variable, defined.base),), (member,))
        yield Goal(f"class {name}", "context", "classes", Matches(fragment))
    for name, reference in metamodel.references.items():
        ends = Variable("a", _one_class(reference.domain)), Variable("b", _one_class(reference.range))
        fragment = Fragment(ends, (e.Linked(name, ("a", "b")),))
        if relation := specification.relations.get(name):
            objects = tuple(parameter.name for parameter in relation.parameters)
            fragment = Fragment(relation.parameters, (e.Related(name, objects, relation.body),))
        yield Goal(f"reference {name}", "context", "references", Matches(fragment))


def _one_class(union: tuple[str, ...]) -> str:
    return union[0] if len(union) == 1 else ROOT


def _events(specification: Specification) -> Iterator[Goal]:
    """The kinds of event that the model has anything for."""
    metamodel = specification.metamodel
    linkable = any(name not in specification.relations for name in metamodel.references)
    subject = specification.subject
    others = any(not (subject and metamodel.is_a(name, subject)) for name in metamodel.concrete(ROOT))
    kinds: dict[EventKind, bool] = {
        "appear": others,
        "disappear": others,
        "move": others,
        "change": any(_can_be_changed(specification, attribute) for attribute in metamodel.attributes),
        "link": linkable,
        "unlink": linkable,
        "send": any(signal.kind == "message" for signal in specification.signals.values()),
    }
    yield from (Goal(f"event {kind}", "context", "events", Happens(kind)) for kind, can in kinds.items() if can)


def _can_be_changed(specification: Specification, attribute: Attribute) -> bool:
    is_output = all(specification.is_output(type, attribute.name) for type in attribute.domain)
    return attribute.name not in e.BUILT_IN_ATTRIBUTES and not is_output


def _violations(specification: Specification) -> Iterator[Goal]:
    names = [constraint.name for constraint in soft_constraints(specification)]
    for name in names:
        yield Goal(f"{name} is broken alone", "robustness", "violations", Breaks(frozenset([name])))
    for pair in combinations(sorted(names[:PAIRED_CONSTRAINTS]), 2):
        yield Goal(f"{' and '.join(pair)} are broken", "robustness", "pairs of violations", Breaks(frozenset(pair)))


def _boundaries(specification: Specification) -> Iterator[Goal]:
    for name, constraint in specification.constraints.items():
        yield from _zones(specification, name, Fragment((), (constraint.condition,)), constraint=constraint)
    for name, requirement in specification.requirements.items():
        for trigger in triggers_of(requirement):
            for fragment in _states(requirement, trigger):
                yield from _zones(specification, name, fragment, requirement=name)
    for rule in specification.perceptions:
        yield from _zones(specification, f"perceive {rule.name}", rule.fragment)


def _states(requirement: Requirement, trigger: Trigger) -> Iterator[Fragment]:
    """The fragments that must hold on the way to an activation, each with all variables in scope."""
    variables = trigger.initial.variables
    if trigger.initial.conditions or implication(requirement):
        yield trigger.initial
    for step in trigger.steps:
        variables += declared(step)
        if isinstance(step, Interim | Guard):
            conditions = step.fragment.conditions if isinstance(step, Interim) else (step.condition,)
            yield Fragment(variables, tuple(filter(is_state, conditions)))


def _zones(
    specification: Specification,
    owner: str,
    fragment: Fragment,
    *,
    constraint: Constraint | None = None,
    requirement: str | None = None,
) -> Iterator[Goal]:
    zones: Iterable[Zone] = ("at", "just inside")
    if constraint and not constraint.hard:  # past any other bound, nothing is asked or nothing may be
        zones = (*zones, "just past", "far past")
    for bound in bounds_in(specification.metamodel, fragment, counted=bool(constraint)):
        if reads_motion(bound.quantity, subject_variable(specification, Trigger(bound.site))):
            continue  # no test can hold the subject at a chosen speed
        if reads_output(specification, bound.quantity):
            continue  # nor at a chosen output
        for zone in zones:
            if (site := bound.zone(zone)) and not _is_ruled_out_by_site(specification, bound, zone):
                text = bound.text
                if zone == "at":  # the two sides of `==` meet there
                    text = text.removesuffix(" from above").removesuffix(" from below")
                yield Boundary(
                    f"{owner}: {zone} {text}",
                    "robustness",
                    "excesses" if "past" in zone else "boundaries",
                    Matches(site),
                    zone=zone,
                    constraint=constraint.name if constraint else None,
                    requirement=requirement,
                )


def _is_ruled_out_by_site(specification: Specification, bound: Bound, zone: Zone) -> bool:
    """Whether the zone has fewer objects of a class than the site alone, which is in every test."""
    match bound.quantity:
        case e.Count(Fragment((variable,), ())) if specification.site:
            is_a = specification.metamodel.is_a
            _, most = bound.span(zone)
            return most < sum(is_a(item.type, variable.type) for item in specification.site.objects)
    return False


def _time_boundaries(specification: Specification) -> Iterator[Goal]:
    def can_be_stretched(trigger: Trigger) -> bool:
        return sum(map(waits, trigger.steps)) > 1 and can_be_timed(specification, trigger)

    for name, requirement in specification.requirements.items():
        limit = requirement.trigger_within if isinstance(requirement, Scenario) else None
        if limit and any(map(can_be_stretched, triggers_of(requirement))):
            for zone, low, high in ("at", 0.96, 1), ("just inside", 0.75, 0.95):  # in shares of the limit
                tick = Triggers(name, lasting=(round(low * limit), round(high * limit)))
                yield Goal(f"{name}: {zone} trigger within {describe_time(limit)}", "robustness", "boundaries", tick)
