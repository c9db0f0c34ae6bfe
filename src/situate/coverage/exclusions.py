"""Reads off the constraints which levels of a criterion cannot go together. It needs no solver, and may miss some.

For each part of a constraint it lists the choices of levels that force a truth value on it: a disjunctive normal form
over levels, built from the atoms up. Every choice that is listed does force it, so cutting a list short only loses
exclusions. That keeps the cost bounded, as the form can grow exponentially.
"""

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
    reader = _LevelReader(specification, boxes)
    constraints = sorted(specification.constraints.values(), key=lambda constraint: not constraint.hard)
    found = []
    for constraint in constraints:
        # A named object that a variable of the scope hides would be taken for that variable.
        if reader.types.keys().isdisjoint(e.free_objects(constraint.condition)):
            found += [(cells, constraint.name) for cells in reader.cases(constraint.condition, False)]
    return found


class _LevelReader:
    def __init__(self, specification: Specification, boxes: Boxes) -> None:
        self._metamodel = specification.metamodel
        self._world = World(specification)
        self.types = {variable.name: variable.type for variable in boxes.criterion.scope.variables}
        self._given: dict[Expression, list[Cells]] = {}  # the conditions that a level, or the scope, states as such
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
        if isinstance(node, e.Not):  # not by `unfold`, as the operand may be given as it stands
            return self.cases(node.operand, not value)
        unfolded = unfold(node, value)
        if isinstance(unfolded, Junction):
            each = (self.cases(part, wanted) for part, wanted in unfolded.parts)
            return _together(each) if unfolded.every else chain.from_iterable(each)
        match node:
            case e.Constant(constant):
                return _always_if(constant == value)
            case e.Related(_, objects, body) if self.types.keys() >= set(objects):
                return self.cases(body, value)
            case e.Exists(fragment) if value:  # that none exists, no level of the scope's objects can force
                return self._matches(fragment)
            case e.Compare(operator, e.Count(fragment), e.Constant(int(n) | float(n))) if (operator, n) in _SOME:
                return self._matches(fragment) if _SOME[operator, int(n)] == value else ()
            case e.Compare():
                return self._compared(node, value)
            case e.Has(owner, attribute) if value:
                return [cells for cells, _ in self._constants(e.Read(owner, attribute))]
            case e.Same((one, other)) if one in self.types and other in self.types:
                return _always_if((one == other) == value)
            case e.IsA(owner) if owner in self.types:
                return self._of_class(node, value)
        return ()

    def _compared(self, node: e.Compare, value: bool) -> Iterator[Cells]:
        for (one, left), (other, right) in product(self._constants(node.left), self._constants(node.right)):
            if evaluate(self._world, e.Compare(node.operator, left, right)) == value:
                yield from _together([[one], [other]])

    def _of_class(self, node: e.IsA, value: bool) -> list[Cells]:
        if not node.exact and self._metamodel.is_a(self.types[node.owner], node.type):
            return _always_if(value)
        cases: list[Cells] = []
        for cell, type in self._classes.get(node.owner, ()):
            holds = type == node.type if node.exact else self._metamodel.is_a(type, node.type)
            if holds == value:
                cases.append((cell,))
        return cases

    def _constants(self, node: Expression) -> list[tuple[Cells, Expression]]:
        """The values that levels can give one side of a comparison."""
        if isinstance(node, e.Read):
            return [((cell,), constant) for cell, constant in self._values.get(node, ())]
        return [((), node)] if isinstance(node, e.Constant) else []

    def _matches(self, fragment: Fragment) -> Iterator[Cells]:
        """The fragment's variables stand for the scope's, in every way."""
        typed = e.And((*(e.IsA(one.name, one.type) for one in fragment.variables), *fragment.conditions))
        for chosen in islice(permutations(self.types, len(fragment.variables)), WIDTH_LIMIT):
            names: Mapping[str, str] = {one.name: name for one, name in zip(fragment.variables, chosen, strict=True)}
            yield from self.cases(e.rename(typed, names), True)


def _always_if(holds: bool) -> list[Cells]:
    """The empty choice of levels is always made."""
    return [()] if holds else []


def _together(alternatives: Iterable[list[Cells]]) -> list[Cells]:
    """One choice from each, where they agree."""
    found: list[Cells] = [()]
    for choices in alternatives:
        merged = (tuple(sorted({*one, *other})) for one, other in islice(product(found, choices), 10 * WIDTH_LIMIT))
        # Choices disagree where they give one factor two levels.
        found = list(dict.fromkeys(cells for cells in merged if len(dict(cells)) == len(cells)))
        if not found:
            break
    return found
