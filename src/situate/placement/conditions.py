"""A test's spatial conditions as the placer needs them: which bodies each names, what it reads, and its check."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from situate.model import expression as e
from situate.placement.formula import Check, Formula, SpatialAtom, assume, atoms, check, conjuncts, objects_of
from situate.placement.layout import Body, Layout


@dataclass(eq=False)
class PlacementCondition:
    formula: Formula
    bodies: list[Body]
    reads: set[tuple[str, str]]  # object, and attribute or `frame`
    sight: bool  # it reads `sees` or the like, which any solid can change
    exactly: Check
    nearly: Check  # with equalities loosened
    due: int = 0  # the index of the step from which it can be tested


def conditions_of(formulas: Iterable[Formula], layout: Layout) -> list[PlacementCondition]:
    return [_condition(formula, layout) for formula in _simplified(formulas)]


def _condition(formula: Formula, layout: Layout) -> PlacementCondition:
    reads: set[tuple[str, str]] = set()
    for atom in atoms(formula):
        for node in e.walk(atom.expression):
            reads.update(_reads_of(node, atom, layout))
    sight = any(atom.reads_surroundings for atom in atoms(formula))
    bodies = [layout.bodies[id] for id in objects_of(formula) if id in layout.bodies]
    return PlacementCondition(
        formula, bodies, reads, sight, exactly=check(formula, exact=True), nearly=check(formula, exact=False)
    )


def _reads_of(node: e.Expression, atom: SpatialAtom, layout: Layout) -> list[tuple[str, str]]:
    if isinstance(node, e.Read | e.Has):
        # A quantifier's variable can stand for any of the atom's objects.
        owners = (node.owner,) if node.owner in layout.bodies else atom.objects
        return [(owner, node.attribute) for owner in owners]
    if isinstance(node, e.Measure) and node.name in ("closingSpeed", "timeToCollision"):
        return [(owner, "speed") for owner in atom.objects]
    if isinstance(node, e.Measure) and node.name in ("ahead", "lateral", "bearing"):
        return [(node.objects[0], "frame")]
    return []


def demands(formula: Formula, measure: str) -> bool:
    """Whether the formula just says that this relation holds."""
    return isinstance(formula, SpatialAtom) and formula.positive and formula.measures(measure)


def _simplified(formulas: Iterable[Formula]) -> list[Formula]:
    """The conjuncts, each once, and without what the plain atoms among them settle."""
    parts = dict.fromkeys(chain.from_iterable(map(conjuncts, formulas)))
    simplified: list[Formula] = []
    for part in parts:
        simplified += conjuncts(part if isinstance(part, SpatialAtom) else assume(part, parts))
    return list(dict.fromkeys(simplified))
