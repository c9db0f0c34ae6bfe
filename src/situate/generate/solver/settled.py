"""Chooses the spatial conditions for a context whose objects, links and values are settled."""

from dataclasses import replace

from situate.generate.solver.circuit import FALSE, TRUE, TooLarge
from situate.generate.solver.decoding import SpatialSupport
from situate.generate.solver.demand import Demand, Solution
from situate.generate.solver.formulas import Case, Formulas, operand
from situate.generate.solver.quantifiers import Scope
from situate.generate.solver.vocabulary import Vocabulary, free_objects, needs_placing
from situate.model import expression as e
from situate.model.context import Context
from situate.model.expression import Expression, Value
from situate.semantics.matcher import evaluate
from situate.semantics.world import World, world_of


def with_spatial(vocabulary: Vocabulary, demand: Demand, solution: Solution, effort: float) -> Solution | None:
    """None if no conditions were found under which placement would meet the solution's claims."""
    stated = [e.Exists(fragment) for fragment in (*demand.fragments, vocabulary.site.base)]
    individuals = [vocabulary.metamodel.individuals.get(item.id) for item in solution.context.objects]
    has_pose = any(not one.values.keys().isdisjoint(e.BUILT_IN_ATTRIBUTES) for one in individuals if one)
    if not (has_pose or vocabulary.has_spatial_constraints or any(map(needs_placing, stated))):
        return solution
    try:
        return _solved(vocabulary, demand, solution, effort)
    except TooLarge:
        return None


def _solved(vocabulary: Vocabulary, demand: Demand, solution: Solution, effort: float) -> Solution | None:
    specification, context = vocabulary.specification, solution.context
    formulas = _Settled(vocabulary, world_of(specification, context))
    slots = {item.id: formulas.objects.add(vocabulary.bit[item.type], TRUE, item.id) for item in context.objects}
    roots: list[int] = []
    for name, individual in specification.metamodel.individuals.items():
        if name in slots:
            fixed = specification.fixing(name, individual.type, individual.values)
            roots += [formulas.holds(condition, slots) for condition in fixed]
        else:
            slots[name] = formulas.objects.add(0, FALSE, name)
            slots[name].individual = individual
    for fragment, binding in zip((*demand.fragments, vocabulary.site.base), (*solution.bindings, {}), strict=True):
        scope = {name: slots[binding.get(name, name)] for name in free_objects(e.And(fragment.conditions))}
        roots += [formulas.holds(condition, scope) for condition in fragment.conditions]
    for name, constraint in specification.constraints.items():
        if needs_placing(constraint.condition):
            scope = {name: slots[name] for name in free_objects(constraint.condition)}
            roots.append(formulas.holds(constraint.condition, scope, name not in solution.violates))
    formulas.space.finish()
    formulas.numbers.finish()
    result = formulas.circuit.solve([*roots, formulas.circuit.concrete], effort)
    if not result.values:
        return None
    spatial = SpatialSupport(formulas, result).conditions(roots, {})
    return replace(solution, context=Context(objects=context.objects, links=context.links, spatial=spatial))


class _Settled(Formulas):
    """Formulas on a context in which all is settled but space."""

    def __init__(self, vocabulary: Vocabulary, world: World) -> None:
        super().__init__(vocabulary, None, {})
        self.quantifiers.is_closed = True
        self._world = world

    def _value(self, node: Expression, scope: Scope) -> Value:
        entities = {name: self._world.entity(scope[name].id) for name in free_objects(node)}
        value: Value = evaluate(self._world, node, entities)
        return value

    def _encode(self, node: Expression, scope: Scope, truth: bool) -> int:
        if needs_placing(node):
            return super()._encode(node, scope, truth)
        return TRUE if (self._value(node, scope) is True) == truth else FALSE

    def _evaluate(self, node: Expression, scope: Scope) -> list[Case]:
        if needs_placing(node):
            return super()._evaluate(node, scope)
        value = self._value(node, scope)
        return [((), operand(value))] if value == value else []  # a missing number is NaN
