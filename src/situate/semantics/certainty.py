"""Rewrites a condition so that it holds only where it would hold whatever the missing values are.

To the matcher a comparison with a missing value is false, so its negation is true. That must not tick a goal, nor make
a constraint look broken.

This is three-valued logic, compiled to two conditions in two values: `surely(c)` and `surely(c, False)`. Where neither
holds, c is unknown. Negations are pushed to the atoms, and there a comparison is replaced by its opposite, which a
missing value makes false too. The invariant: with all data there, `surely(c)` is c. A `count` becomes the range between
its certain and its possible bindings. The result's size is linear, but doubles with each nested `count` or `if`.
"""

from collections.abc import Iterable, Iterator

from situate.model import expression as e
from situate.model.expression import BUILT_IN_ATTRIBUTES, Expression, Fragment
from situate.model.metamodel import Attribute
from situate.semantics.normal_form import Junction, unfold


class Certainty:
    """Nothing is missing from an absent object, nor from one whose class does not have the attribute."""

    def __init__(self, attributes: Iterable[Attribute]) -> None:
        self._holders: dict[str, list[str]] = {}  # by attribute, the classes that have it
        for attribute in attributes:
            if attribute.name not in BUILT_IN_ATTRIBUTES:
                self._holders.setdefault(attribute.name, []).extend(attribute.domain)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Certainty) and self._holders == other._holders

    def __hash__(self) -> int:
        """Equal ones share what has been compiled with them."""
        return hash(tuple(self._holders))

    def certain(self, fragment: Fragment) -> Fragment:
        """Has the bindings that match whatever the missing values are."""
        return Fragment(fragment.variables, tuple(map(self.surely, fragment.conditions)))

    def possible(self, fragment: Fragment) -> Fragment:
        """Has the bindings that the data does not rule out."""
        return Fragment(fragment.variables, tuple(e.negate(self.surely(part, False)) for part in fragment.conditions))

    def surely(self, node: Expression, value: bool = True) -> Expression:
        """True where the data that there is shows that the condition has this value."""
        unfolded = unfold(node, value)
        if isinstance(unfolded, Junction):
            join = e.all_of if unfolded.every else e.any_of
            return join(self.surely(part, truth) for part, truth in unfolded.parts)
        node, value = unfolded.atom, unfolded.truth
        match node:
            case e.Choice(condition, one, other):
                first = e.And((self.surely(condition), self.surely(one, value)))
                return e.Or((first, e.And((self.surely(condition, False), self.surely(other, value)))))
            case e.Related(name, objects, body):
                inner = self.surely(body, value)
                return e.Related(name, objects, inner) if value else e.Or((inner, *_absent(objects)))
            case e.Exists(fragment):
                return e.Exists(self.certain(fragment)) if value else e.Not(e.Exists(self.possible(fragment)))
            case e.Compare():
                return self._compared(node, value)
            case e.Measure(name, objects) if not value:
                # Truth values have no opposite. They have their data where a like measure has a value.
                known = e.Compare(">=", e.Measure("distance" if name == "sees" else "gap", objects), e.Constant(0))
                return e.And((e.Not(node), e.Or((known, *_absent(objects)))))
        return node if value else e.Not(node)

    def _range(self, count: e.Count) -> tuple[e.Count, e.Count]:
        """The least and the most that it can be."""
        return e.Count(self.certain(count.fragment)), e.Count(self.possible(count.fragment))

    def _compared(self, node: e.Compare, value: bool) -> Expression:
        """The opposite comparison is false for a missing value too, which a negation is not."""
        operator = node.operator if value else e.NEGATED[node.operator]
        left, right = node.left, node.right
        if isinstance(right, e.Count):
            operator, left, right = e.MIRRORED[operator], right, left
        settled = list(self._settled(right))
        if isinstance(left, e.Count):
            result = self._counted(left, operator, right)
        else:
            result = e.Compare(operator, left, right)
            settled += self._settled(left)
        if not value:  # it is surely false too where a side rightly has no value
            lacking = [*self._lacking(left), *self._lacking(right)]
            if lacking:
                result = e.Or((result, e.And((e.any_of(lacking), e.Not(node)))))
        return e.all_of([result, *settled])

    def _counted(self, count: e.Count, operator: e.Comparator, bound: Expression) -> Expression:
        """That the comparison holds for the whole range of the count."""
        least, most = self._range(count)
        if least == most:
            return e.Compare(operator, count, bound)
        match operator:
            case ">" | ">=":
                return e.Compare(operator, least, bound)
            case "<" | "<=":
                return e.Compare(operator, most, bound)
            case "==":
                return e.And((e.Compare(">=", least, bound), e.Compare("<=", most, bound)))
        return e.Or((e.Compare(">", least, bound), e.Compare("<", most, bound)))

    def _lacking(self, node: Expression) -> Iterator[Expression]:
        """The ways in which there is rightly no value."""
        match node:
            case e.Read(owner, attribute) if attribute in self._holders:
                yield e.Not(e.any_of(e.IsA(owner, type) for type in self._holders[attribute]))
            case e.Read() | e.Measure():
                yield from _absent(e.own_objects(node))
            case e.Choice(condition, one, other):
                for taken, part in (condition, one), (e.Not(condition), other):
                    yield from (e.And((taken, way)) for way in self._lacking(part))
            case e.Converted() | e.Arithmetic():
                for child in e.children(node):
                    yield from self._lacking(child)

    def _settled(self, node: Expression) -> Iterator[Expression]:
        """That no missing value could change the conditions inside a value."""
        match node:
            case e.Count():
                least, most = self._range(node)
                if least != most:
                    yield e.Compare("==", least, most)
            case e.Constant() | e.Remembered() | e.Read() | e.Converted() | e.Arithmetic() | e.Choice():
                for child in e.children(node):
                    yield from self._settled(child)
            case e.Measure(name) if e.MEASURES[name][1]:
                pass  # a number with no condition inside
            case _:
                yield e.Or((self.surely(node), self.surely(node, False)))


def _absent(objects: tuple[str, ...]) -> Iterator[Expression]:
    return (e.Not(e.Present(name)) for name in objects)
