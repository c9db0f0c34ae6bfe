"""Bounds on the numbers of objects that follow from bounds on their links.

If each table has four legs and no leg has two tables, there are four times as many legs as tables. A search over single
links takes exponential time to see that.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from situate.generate.solver.circuit import Circuit
from situate.generate.solver.formulas import count_bounds
from situate.generate.solver.objects import MANY, Objects
from situate.generate.solver.vocabulary import Classes, Vocabulary
from situate.model import expression as e
from situate.model.expression import Expression, Fragment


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
            for backwards, single in enumerate((reference.functional, reference.inverse_functional)):
                self.most += [Degree(None, everything, name, bool(backwards), everything, 1)] * single
        for name, constraint in vocabulary.specification.constraints.items():
            for part in _demands(constraint.condition, True):
                match part:
                    case e.Exists(Fragment((owner,), (condition,))), False:
                        self._read(name, owner, condition)
        self._shares = [(most, takers) for most in self.most if (takers := self._takers(most))]
        self.constraints = {one.constraint for most, takers in self._shares for one in (most, *takers)}

    def _read(self, name: str, owner: e.Variable, offence: Expression) -> None:
        for part, truth in _demands(offence, False):
            if isinstance(part, e.Exists):
                part = e.Compare(">", e.Count(part.fragment), e.Constant(0))
            match count_bounds(part, truth) if isinstance(part, e.Compare) else None:
                case Fragment((partner,), conditions), [(low, high)] if partner.name != owner.name:
                    for link in conditions:
                        if isinstance(link, e.Linked) and set(link.objects) == {owner.name, partner.name}:
                            backwards = link.objects[0] == partner.name
                            ends = self._vocabulary.link_ends(link.reference)
                            owners = self._vocabulary.below[owner.type] & self._vocabulary.concrete
                            partners = self._vocabulary.below[partner.type] & self._vocabulary.concrete
                            side = name, owners, link.reference, backwards, partners & ends[not backwards]
                            if 0 < low < MANY:
                                self.least.append(Degree(*side, low))
                            if high is not None and 0 <= high < MANY and len(conditions) == 1:
                                self.most.append(Degree(*side, high))

    def _takers(self, most: Degree) -> list[Degree]:
        """The lower bounds whose links all count against this upper bound at their other end."""
        ends = self._vocabulary.link_ends(most.reference)
        return [
            least
            for least in self.least
            if (most.reference, least.backwards == most.backwards) in self._vocabulary.implied(least.reference)
            and not least.partners & ~most.owners
            and not least.owners & ends[not most.backwards] & ~most.partners
        ]

    def _reach(self, objects: Objects) -> Classes:
        """The classes of the slots, and all that their mandatory links lead to."""
        reach, found = 0, 0
        for slot in objects.slots:
            found |= slot.classes
        while found != reach:
            reach = found
            for least in self.least:
                found |= least.partners if least.owners & reach else 0
        return reach

    def bound(
        self, circuit: Circuit, objects: Objects, kept: Mapping[str, int], single_valued: Callable[[str, bool], int]
    ) -> Iterator[Classes]:
        """States the bounds, each under the literals of its constraints, and yields the classes that they count."""
        reach = self._reach(objects)
        for most, takers in self._shares:
            takers = [least for least in takers if least.owners & reach]
            whole = 0
            for least in takers:
                whole |= least.partners
            for pool in dict.fromkeys([*(least.partners for least in takers), whole]):
                sharing: list[Degree] = []
                for least in sorted(takers, key=lambda least: -least.count):
                    twice = any(least.owners & other.owners and least.partners & other.partners for other in sharing)
                    if not twice and not least.partners & ~pool:
                        sharing.append(least)
                if sharing:
                    supply, vast = objects.count(pool), objects.at_least(pool, MANY)
                    demand = [(objects.count(least.owners), -least.count) for least in sharing]
                    rules = [
                        kept[one.constraint] if one.constraint else single_valued(one.reference, one.backwards)
                        for one in (most, *sharing)
                    ]
                    circuit.linear([(supply, most.count), *demand], 0, None, [~vast, *rules])
                    circuit.clause(~circuit.concrete, ~vast)
                    yield pool


def _demands(condition: Expression, truth: bool) -> Iterator[tuple[Expression, bool]]:
    """The parts that must each have a truth value for the condition to have this one."""
    if isinstance(condition, e.Not):
        yield from _demands(condition.operand, not truth)
    elif isinstance(condition, e.And if truth else e.Or):
        for operand in e.children(condition):
            yield from _demands(operand, truth)
    else:
        yield condition, truth
