"""Reads off the constraints which levels of a criterion cannot go together. It needs no solver, and may miss some."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, permutations, product

from situate.coverage.boxes import Boxes
from situate.coverage.grid import Cells
from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.specification import Specification
from situate.semantics.matcher import evaluate
from situate.semantics.normal_form import Junction, unfold
from situate.semantics.world import World

WIDTH_LIMIT = 2_000  # cases of one condition; the rest is left to the solver

# How `count { … } OPERATOR NUMBER` says that there is some (True) or none.
_SOME = {(">", 0): True, (">=", 1): True, ("!=", 0): True, ("<=", 0): False, ("<", 1): False, ("==", 0): False}


def exclusions(specification: Specification, boxes: Boxes) -> list[tuple[Cells, str]]:
    """Levels with a constraint that every context breaks in which the criterion's scope has them. Hard ones first."""
    reader = _Reader(specification, boxes)
    constraints = sorted(specification.constraints.values(), key=lambda constraint: not constraint.hard)
    # A named object that a variable of the scope hides would be taken for that variable.
    readable = [one for one in constraints if reader.types.keys().isdisjoint(e.free_objects(one.condition))]
    return [(cells, one.name) for one in readable for cells in reader.cases(one.condition, False)]


class _Reader:
    def __init__(self, specification: Specification, boxes: Boxes) -> None:
        self._metamodel, self._world = specification.metamodel, World(specification)
        self.types = {variable.name: variable.type for variable in boxes.criterion.scope.variables}
        self._given: dict[Expression, list[Cells]] = {}
        self._values: dict[e.Read, list[tuple[tuple[int, int], e.Constant]]] = {}
        self._classes: dict[str, list[tuple[tuple[int, int], str]]] = {}
        for at, factor in enumerate(boxes.factors):
            for number, level in enumerate(factor.levels):
                match level.condition:
                    case e.Compare("==", e.Read() as read, e.Constant() as value):
                        self._values.setdefault(read, []).append(((at, number), value))
                    case e.IsA(owner, type, True):
                        self._classes.setdefault(owner, []).append(((at, number), type))
                for part in e.conjuncts(level.condition):
                    self._given.setdefault(part, []).append(((at, number),))
        for part in e.conjuncts(e.And((*boxes.criterion.scope.conditions, *map(e.Present, self.types)))):
            self._given[part] = [()]

    def cases(self, node: Expression, value: bool) -> list[Cells]:
        """Choices of levels, each of which gives the condition this value."""
        found = chain(self._given.get(node if value else e.Not(node), ()), self._derived(node, value))
        return list(dict.fromkeys(islice(found, WIDTH_LIMIT)))

    def _derived(self, node: Expression, value: bool) -> Iterable[Cells]:
        if isinstance(node, e.Not):  # a level may give its operand
            return self.cases(node.operand, not value)
        unfolded = unfold(node, value)
        if isinstance(unfolded, Junction):
            each = (self.cases(part, wanted) for part, wanted in unfolded.parts)
            return _together(each) if unfolded.every else chain.from_iterable(each)
        match node:
            case e.Constant(constant):
                return [()] if constant == value else []
            case e.Related(_, objects, body) if self.types.keys() >= set(objects):
                return self.cases(body, value)
            case e.Exists(fragment) if value:
                return self._matches(fragment)
            case e.Compare(operator, e.Count(fragment), e.Constant(int(n) | float(n))) if (operator, n) in _SOME:
                return self._matches(fragment) if _SOME.get((operator, int(n))) == value else ()
            case e.Compare(operator, left, right):
                pairs = product(self._constants(left), self._constants(right))
                agree = (
                    pair
                    for pair in pairs
                    if evaluate(self._world, e.Compare(operator, pair[0][1], pair[1][1])) == value
                )
                return chain.from_iterable(_together([[one], [other]]) for (one, _), (other, _) in agree)
            case e.Has(owner, attribute) if value:
                return [cells for cells, _ in self._constants(e.Read(owner, attribute))]
            case e.Same((one, other)) if one in self.types and other in self.types:
                return [()] * ((one == other) == value)
            case e.IsA(owner, type, exact) if owner in self.types:
                if not exact and self._metamodel.is_a(self.types[owner], type):
                    return [()] * value
                classes = self._classes.get(owner, ())
                return [
                    (cell,)
                    for cell, own in classes
                    if (own == type if exact else self._metamodel.is_a(own, type)) == value
                ]
        return ()

    def _constants(self, node: Expression) -> list[tuple[Cells, Expression]]:
        if isinstance(node, e.Read):
            return [((cell,), constant) for cell, constant in self._values.get(node, ())]
        return [((), node)] if isinstance(node, e.Constant) else []

    def _matches(self, fragment: Fragment) -> Iterator[Cells]:
        """The fragment's variables stand for the scope's, in every way."""
        typed = e.And((*(e.IsA(one.name, one.type) for one in fragment.variables), *fragment.conditions))
        for chosen in islice(permutations(self.types, len(fragment.variables)), WIDTH_LIMIT):
            names: Mapping[str, str] = {one.name: name for one, name in zip(fragment.variables, chosen, strict=True)}
            yield from self.cases(e.rename(typed, names), True)


def _together(alternatives: Iterable[list[Cells]]) -> list[Cells]:
    """One choice from each, where they agree."""
    found: list[Cells] = [()]
    for choices in alternatives:
        merged = (tuple(sorted({*one, *other})) for one, other in islice(product(found, choices), 10 * WIDTH_LIMIT))
        if not (found := list(dict.fromkeys(cells for cells in merged if len(dict(cells)) == len(cells)))):
            break
    return found
