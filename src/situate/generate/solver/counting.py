"""Bounds on the numbers of objects that follow from bounds on their links: the counting bound.

If each table has four legs and no leg has two tables, there are four times as many legs as tables. A search over single
links takes exponential time to see that. Counting the links from both ends sees it at once: the owners demand at least
so many links each, and each partner in a pool can supply at most so many, so

    most * count(pool) >= sum of least * count(owners)

This is about head counts, so it holds of the objects outside the slots too. It is sound as long as no link is demanded
twice, and each demanded link counts against the upper bound. There is one inequality for each upper bound and pool.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import or_

from situate.generate.solver.circuit import Circuit
from situate.generate.solver.counts import CountRange, count_bounds
from situate.generate.solver.objects import MANY, Objects
from situate.generate.solver.vocabulary import Classes, Vocabulary
from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.semantics.normal_form import necessary_parts


@dataclass(frozen=True)
class Degree:
    """Each of the `owners` is linked to at least, or at most, `count` of the `partners`."""

    constraint: str | None  # None for a single-valued reference
    owners: Classes
    reference: str
    backwards: bool
    partners: Classes
    count: int


class Counting:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.least: list[Degree] = []
        self.most: list[Degree] = []
        everything = vocabulary.concrete
        for name, reference in vocabulary.metamodel.references.items():
            if reference.functional:
                self.most.append(Degree(None, everything, name, False, everything, 1))
            if reference.inverse_functional:
                self.most.append(Degree(None, everything, name, True, everything, 1))
        for name, constraint in vocabulary.specification.constraints.items():
            for part in necessary_parts(constraint.condition):
                match part:
                    case e.Not(e.Exists(Fragment((owner,), (offence,)))):  # a condition on each object of a class
                        for demanded in necessary_parts(offence, False):
                            self._read(name, owner, demanded)
        self._shares: list[tuple[Degree, list[Degree]]] = []  # upper bounds, with the lower ones that use them up
        self.constraints: set[str | None] = set()  # that some bound rests on
        for most in self.most:
            if takers := self._takers(most):
                self._shares.append((most, takers))
                self.constraints.update(degree.constraint for degree in (most, *takers))

    def _read(self, name: str, owner: e.Variable, demanded: Expression) -> None:
        """Notes the degrees in a condition that counts one owner's partners."""
        match _counted(demanded):
            case Fragment((partner,), conditions), [(low, high)] if partner.name != owner.name:
                pass
            case _:
                return
        vocabulary = self._vocabulary
        for link in conditions:
            if not isinstance(link, e.Linked) or set(link.objects) != {owner.name, partner.name}:
                continue
            backwards = link.objects[0] == partner.name
            sources, targets = vocabulary.link_ends(link.reference)
            owners = vocabulary.below[owner.type] & vocabulary.concrete
            partners = vocabulary.below[partner.type] & vocabulary.concrete & (sources if backwards else targets)
            if 0 < low < MANY:
                self.least.append(Degree(name, owners, link.reference, backwards, partners, low))
            # With further conditions, an upper bound is only on some of the links.
            if high is not None and 0 <= high < MANY and len(conditions) == 1:
                self.most.append(Degree(name, owners, link.reference, backwards, partners, high))

    def _takers(self, most: Degree) -> list[Degree]:
        """The lower bounds whose links all count against this upper bound at their other end."""
        sources, targets = self._vocabulary.link_ends(most.reference)
        far_end = sources if most.backwards else targets
        takers = []
        for least in self.least:
            # The two bounds have to look at one link from opposite ends.
            is_same_link = (most.reference, least.backwards == most.backwards) in self._vocabulary.implied(
                least.reference
            )
            are_partners_bound = _is_subset(least.partners, most.owners)
            are_owners_counted = _is_subset(least.owners & far_end, most.partners)
            if is_same_link and are_partners_bound and are_owners_counted:
                takers.append(least)
        return takers

    def _reach(self, objects: Objects) -> Classes:
        """The classes of the slots, and all that their mandatory links lead to."""
        reach, found = 0, 0
        for slot in objects.slots:
            found |= slot.classes
        while found != reach:
            reach = found
            for least in self.least:
                if least.owners & reach:
                    found |= least.partners
        return reach

    def bound(
        self, circuit: Circuit, objects: Objects, kept: Mapping[str, int], single_valued: Callable[[str, bool], int]
    ) -> Iterator[Classes]:
        """States the bounds, each under the literals of its constraints, and yields the classes that they count."""

        def is_in_force(degree: Degree) -> int:
            return kept[degree.constraint] if degree.constraint else single_valued(degree.reference, degree.backwards)

        reach = self._reach(objects)
        for most, all_takers in self._shares:
            takers = [least for least in all_takers if least.owners & reach]
            pools = [least.partners for least in takers]
            for pool in dict.fromkeys([*pools, reduce(or_, pools, 0)]):
                sharing = _sharing(takers, pool)
                if not sharing:
                    continue
                supply = objects.count(pool)
                is_vast = objects.at_least(pool, MANY)  # then the head count is cut off, and bounds nothing
                demand = [(objects.count(least.owners), -least.count) for least in sharing]
                in_force = [is_in_force(degree) for degree in (most, *sharing)]
                circuit.linear([(supply, most.count), *demand], 0, None, [~is_vast, *in_force])
                circuit.clause(~circuit.concrete, ~is_vast)
                yield pool


def _sharing(takers: list[Degree], pool: Classes) -> list[Degree]:
    """Those that draw on the pool alone, the greediest first. Of two that one link could serve, only one counts."""
    sharing: list[Degree] = []
    for least in sorted(takers, key=lambda least: -least.count):
        is_counted = any(least.owners & other.owners and least.partners & other.partners for other in sharing)
        if not is_counted and _is_subset(least.partners, pool):
            sharing.append(least)
    return sharing


def _counted(condition: Expression, truth: bool = True) -> tuple[Fragment, list[CountRange]] | None:
    """What the condition counts, and the ranges that the count may lie in."""
    match condition:
        case e.Not(operand):
            return _counted(operand, not truth)
        case e.Exists(fragment):
            return count_bounds(e.Compare(">", e.Count(fragment), e.Constant(0)), truth)
        case e.Compare():
            return count_bounds(condition, truth)
    return None


def _is_subset(some: Classes, others: Classes) -> bool:
    return not some & ~others
