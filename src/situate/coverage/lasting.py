"""Picks out what a proof may take from the constraints: the parts that neither a robot nor the world will break.

A robot drives where it likes, and sets its outputs as it likes. Behaviours and missions act in every test, at times and
with values that no rehearsal foresees. So a constraint is given up as soon as one of their events touches what it
reads. That can lose a proof, but never makes a false one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from situate.coverage.outputs import reads_output, whatever_the_outputs
from situate.model import expression as e
from situate.model.event import Appear, Change, Disappear, Event, Link, Unlink, expressions_of
from situate.model.expression import Expression, Fragment
from situate.model.metamodel import ROOT, Constraint, Reference
from situate.model.specification import Specification

MOTION = frozenset(("x", "y", "heading", "speed"))
"""The built-in attributes that change while an object drives or walks."""
_SIZES = frozenset(("length", "width"))


def is_positional(condition: Expression) -> bool:
    """Whether driving or walking can change its truth."""
    return any(
        isinstance(node, e.Measure) or (isinstance(node, e.Read) and node.attribute in MOTION)
        for node in e.walk(condition)
    )


def lasting_constraints(constraints: Mapping[str, Constraint]) -> dict[str, Constraint]:
    """Each constraint less its positional parts, which only say where a test starts. One with no other is left out."""
    lasting = {}
    for name, constraint in constraints.items():
        parts = [part for part in e.conjuncts(constraint.condition) if not is_positional(part)]
        if parts:
            lasting[name] = replace(constraint, condition=e.all_of(parts))
    return lasting


def dependable_constraints(specification: Specification) -> dict[str, Constraint]:
    """The lasting constraints, less what they say of outputs, and less the parts that the world may break."""
    effects, dependable = unforeseen_effects(specification), {}
    for name, constraint in lasting_constraints(specification.constraints).items():
        parts = [part for part in e.conjuncts(constraint.condition) if not effects.touch(part)]
        if parts:
            condition = whatever_the_outputs(specification, e.all_of(parts))
            dependable[name] = replace(constraint, condition=condition)
    return dependable


@dataclass
class Effects:
    """What some events can change, besides positions."""

    specification: Specification
    anything: bool = False
    attributes: set[str] = field(default_factory=set)
    references: set[str] = field(default_factory=set)  # with those that they help to imply
    classes: set[str] = field(default_factory=set)  # of the objects that come or go
    may_break_rules: bool = False  # of references, or the sizes of shapes

    def add(self, scope: Fragment, events: tuple[Event, ...]) -> None:
        metamodel = self.specification.metamodel
        types = {name: individual.type for name, individual in metamodel.individuals.items()}
        types |= {variable.name: variable.type for variable in scope.variables}
        for event in events:
            match event:
                case Appear() | Disappear():
                    self.classes.add(types.get(event.object, ROOT))
                case Change():
                    self.attributes.add(event.attribute)
                    self.may_break_rules |= event.attribute in _SIZES
                case Link() | Unlink():
                    self.references.update(_entailed(metamodel.references, event.relation))
                    self.may_break_rules |= isinstance(event, Link)

    def touch(self, condition: Expression) -> bool:
        """Whether they may change its truth."""
        if self.anything:
            return True
        metamodel = self.specification.metamodel
        types = [
            metamodel.individuals[name].type for name in e.free_objects(condition) if name in metamodel.individuals
        ]
        for node in e.walk(condition):
            match node:
                case e.Read(_, attribute) | e.Has(_, attribute) if attribute in self.attributes:
                    return True
                # A link that others imply can go with an object that the condition does not speak of.
                case e.Linked(name) if name in self.references or (self.classes and _is_chained(metamodel.references)):
                    return True
                case e.Exists(fragment) | e.Count(fragment):
                    types += [variable.type for variable in fragment.variables]
        return any(metamodel.overlaps(type, *self.classes) for type in types)


def unforeseen_effects(specification: Specification) -> Effects:
    """Of the events that a rehearsal of the written tests cannot be trusted to show."""
    has_hook = specification.has_world_hook
    effects = Effects(specification, anything=has_hook, may_break_rules=has_hook)
    if specification.state_shapes:
        effects.attributes |= _SIZES
    for behaviour in specification.behaviours.values():
        effects.add(behaviour.scope, behaviour.events)
    for mission in specification.missions.values():
        effects.add(mission.fragment, mission.events)
    for setting in filter(None, (specification.base, *specification.tests.values())):
        # A robot may take longer over its mission than the rehearsal's stand-in, and so meet later events.
        if setting.assignments or any(_varies_between_runs(specification, event) for event in setting.events):
            effects.add(setting.fragment, setting.events)
    return effects


def _varies_between_runs(specification: Specification, event: Event) -> bool:
    if event.highest or (isinstance(event, Change) and isinstance(event.value, e.Node)):
        return True
    if event.when is not None and (specification.behaviours or specification.missions or specification.assumptions):
        return True  # it may wait for what only a robot on its way sets off
    return any(e.contains(one, e.Range) or reads_output(specification, one) for one in expressions_of(event))


def _is_chained(references: Mapping[str, Reference]) -> bool:
    return any(reference.transitive or reference.chains for reference in references.values())


def _entailed(references: Mapping[str, Reference], name: str) -> Iterator[str]:
    found = [name]
    for current in found:  # the list grows until it is closed
        yield current
        further = [*references[current].parents, *references[current].inverses]
        further += [other for other, rules in references.items() if any(current in row for row in rules.chains)]
        found += [other for other in dict.fromkeys(further) if other not in found]
