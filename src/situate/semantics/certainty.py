"""Rewrites a condition so that it holds only where it would hold whatever the missing values are.

To the matcher a comparison with a missing value is false, so its negation is true. That must not tick a goal, nor make
a constraint look broken.
"""

from collections.abc import Iterable, Iterator

from situate.model import expression as e
from situate.model.expression import BUILT_IN_ATTRIBUTES, Expression, Fragment
from situate.model.metamodel import Attribute
from situate.semantics.normal_form import Junction, unfold


class Certainty:
    """Nothing is missing from an absent object, nor from one whose class does not have the attribute."""

    def __init__(self, attributes: Iterable[Attribute]) -> None:
        self._holders: dict[str, list[str]] = {}
        for attribute in attributes:
            if attribute.name not in BUILT_IN_ATTRIBUTES:
                self._holders.setdefault(attribute.name, []).extend(attribute.domain)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Certainty) and self._holders == other._holders

    def __hash__(self) -> int:
        """Equal ones share what has been compiled with them."""
        return hash(tuple(self._holders))

    def certain(self, fragment: Fragment) -> Fragment:
        return Fragment(fragment.variables, tuple(map(self.surely, fragment.conditions)))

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
                known = e.Compare(">=", e.Measure("distance" if name == "sees" else "gap", objects), e.Constant(0))
                return e.And((e.Not(node), e.Or((known, *_absent(objects)))))
        return node if value else e.Not(node)

    def possible(self, fragment: Fragment) -> Fragment:
        return Fragment(fragment.variables, tuple(e.negate(self.surely(part, False)) for part in fragment.conditions))

    def _range(self, count: e.Count) -> tuple[e.Count, e.Count]:
        return e.Count(self.certain(count.fragment)), e.Count(self.possible(count.fragment))

    def _compared(self, node: e.Compare, value: bool) -> Expression:
        """The opposite comparison is false for a missing value too, which a negation is not."""
        operator, left, right = node.operator if value else e.NEGATED[node.operator], node.left, node.right
        if isinstance(right, e.Count):
            operator, left, right = e.MIRRORED[operator], right, left
        result: Expression = e.Compare(operator, left, right)
        settled = list(self._settled(right))
        if not isinstance(left, e.Count):
            settled += self._settled(left)
        elif len(set(bounds := self._range(left))) == 2:
            above = e.Compare(">" if operator in (">", "!=") else ">=", bounds[0], right)
            below = e.Compare("<" if operator in ("<", "!=") else "<=", bounds[1], right)
            both: dict[str, Expression] = {"==": e.And((above, below)), "!=": e.Or((above, below))}
            result = both.get(operator, above if ">" in operator else below)
        if not value and (lacking := [*self._lacking(left), *self._lacking(right)]):
            result = e.Or((result, e.And((e.any_of(lacking), e.Not(node)))))
        return e.all_of([result, *settled])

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
                if len(set(bounds := self._range(node))) == 2:
                    yield e.Compare("==", *bounds)
            case e.Constant() | e.Remembered() | e.Read() | e.Converted() | e.Arithmetic() | e.Choice():
                for child in e.children(node):
                    yield from self._settled(child)
            case e.Measure(name) if e.MEASURES[name][1]:
                pass
            case _:
                yield e.Or((self.surely(node), self.surely(node, False)))


def _absent(objects: tuple[str, ...]) -> Iterator[Expression]:
    return (e.Not(e.Present(name)) for name in objects)
