"""The constraints as conditions on single objects, indexed by the changes that can make them false.

Nearly every constraint of an ontology says that no object of some class has a certain fault. So a new object need only
be checked against those of its class. A new link can only break one in which that link counts against the object:
`only` and `max`, but never `some`. The index may miss a change, since every finished context is checked as a whole.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from situate.generate.solver.vocabulary import Vocabulary, needs_placing
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.semantics.matcher import compile_expression
from situate.semantics.normal_form import literals, necessary_parts


@dataclass(frozen=True, eq=False)
class Restriction:
    """The condition must hold for each object of the owner's class or, with no owner, once."""

    constraint: str
    owner: Variable | None
    condition: Expression

    @cached_property
    def holds(self) -> Callable[..., Any]:
        """A function of the world and of the owner's entity."""
        return compile_expression(self.condition, (self.owner.name,) if self.owner else ())


class Restrictions:
    """It leaves out the constraints that only placement can settle."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.overall: list[Restriction] = []  # those with no owner
        self.far_reaching: list[Restriction] = []  # an object can break them without being linked to the owner
        self._by_owner: dict[str, list[Restriction]] = defaultdict(list)
        # By reference, those that a link can break at one of its own ends, and those that it can break further off.
        self._near: dict[str, dict[Restriction, None]] = defaultdict(dict)
        self._far: dict[str, dict[Restriction, None]] = defaultdict(dict)
        for name, constraint in vocabulary.specification.constraints.items():
            if not needs_placing(constraint.condition):
                for part in necessary_parts(constraint.condition):
                    self._index(_restriction(name, part))
        self.of_class = cache(self._of_class)
        self.at_end_of = cache(self._at_end_of)
        self.beyond_ends_of = cache(self._beyond_ends_of)

    def _index(self, restriction: Restriction) -> None:
        owner = restriction.owner
        if owner is None:
            self.overall.append(restriction)
            return
        self._by_owner[owner.type].append(restriction)
        for threat in _threats(restriction.condition, True):
            if isinstance(threat, e.Linked):
                index = self._near if owner.name in threat.objects else self._far
                index[threat.reference][restriction] = None
            elif restriction not in self.far_reaching:
                self.far_reaching.append(restriction)

    def _of_class(self, type: str) -> list[Restriction]:
        """Those of the narrowest class come first, since what meets them often meets the others too."""
        above = self._vocabulary.metamodel.ancestors
        ancestors = sorted(above(type), key=lambda name: (-len(above(name)), name))
        return [restriction for name in ancestors for restriction in self._by_owner.get(name, ())]

    def _at_end_of(self, reference: str, type: str) -> list[Restriction]:
        """Those that a new link can break for an object of this class at either end."""
        threatened = [self._near[name] for name in self._vocabulary.entailed(reference) if name in self._near]
        return [restriction for restriction in self.of_class(type) if any(restriction in some for some in threatened)]

    def _beyond_ends_of(self, reference: str) -> list[Restriction]:
        """Those that a new link can break for any other object."""
        vocabulary, found = self._vocabulary, dict[Restriction, None]()
        direct = {name for name, _ in vocabulary.implied(reference)}
        chained = {name for name, _ in vocabulary.chains}
        for name in vocabulary.entailed(reference):
            found |= self._far.get(name, {})
            if name in chained or name not in direct:  # a chain implies links between other objects
                found |= self._near.get(name, {})
        return list(found)


def _restriction(constraint: str, condition: Expression) -> Restriction:
    match condition:
        case e.Not(e.Exists(Fragment((owner,), fault))):
            return Restriction(constraint, owner, e.Not(e.And(fault)))
    return Restriction(constraint, None, condition)


def _threats(condition: Expression, truth: bool) -> Iterator[e.Linked | Variable]:
    """The links whose coming can take this truth value from the condition, and likewise the unlinked variables."""
    for literal in literals(condition, truth):
        match literal.atom:
            case e.Linked() if not literal.truth:
                yield literal.atom
            case e.Exists(fragment):
                yield from _threats(e.And(fragment.conditions), literal.truth)
                if not literal.truth:
                    yield from _unlinked(fragment)
            case e.Related(body=body):
                yield from _threats(body, literal.truth)
            case e.Compare() | e.Choice():  # what is counted can help or harm
                for part in e.walk(literal.atom):
                    if isinstance(part, e.Linked):
                        yield part
                    elif isinstance(part, e.Exists | e.Count):
                        yield from _unlinked(part.fragment)


def _unlinked(fragment: Fragment) -> list[Variable]:
    linked = {name for part in fragment.conditions if isinstance(part, e.Linked) for name in part.objects}
    return [variable for variable in fragment.variables if variable.name not in linked]
