"""Tells the solids that are in the way for good from those that may get out of it, such as a door that opens.

It errs towards passing: a solid counts as that if some event or behaviour could take it away, whether or not it will.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product

from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Attach, Change, Disappear, Event, Walking, late_objects, rename_event
from situate.model.expression import MEASURES, NEGATED, Expression, Value
from situate.model.scene import Scene
from situate.semantics.matcher import evaluate
from situate.semantics.normal_form import map_literals
from situate.semantics.world import Entity, World

_MOST_STATES = 256
"""Combinations of values that are tried for one door. With more, it is taken to open."""

_PLAIN = e.Constant, e.Read, e.Converted, e.Arithmetic, e.Compare, e.IsA, e.Same, e.Not, e.And, e.Or, e.Implies


def takes_away(event: Event) -> str | None:
    """The object that the event removes, or sets moving."""
    match event:
        case Change(attribute="x" | "y" | "heading" | "speed" | "length" | "width"):
            return event.object
    return event.object if isinstance(event, Disappear | Walking | Attach) else None


def passing_solids(world: World, events: Sequence[Event]) -> set[str]:
    """The ids of those that these events, or the behaviours, may open or take away."""
    possible = [*events, *_of_behaviours(world, events)]
    changes: dict[str, dict[str, list[Value | Expression]]] = defaultdict(lambda: defaultdict(list))
    for event in possible:
        if isinstance(event, Change):
            changes[event.object][event.attribute].append(event.value)
    taken = set(map(takes_away, possible))
    return {one.id for one in list(world.solids) if one.id in taken or _may_open(world, one, changes[one.id])}


def as_demanded(world: World, test: AbstractTest | Scene, conditions: Iterable[Expression]) -> list[Expression]:
    """A test's own conditions, for the matcher. They ask for a way in the course of the run, and for room at its start.

    `world` has all of the test's objects.
    """
    conditions = list(conditions)
    measures = {node.name for node in e.walk(e.all_of(conditions)) if isinstance(node, e.Measure)}
    if measures.isdisjoint(("reachable", "clearance")):
        return conditions
    late = sorted(late_objects(test.events))
    passing = sorted({*passing_solids(world, test.events), *late, *test.subjects})
    return [_looking_past(condition, passing, late) for condition in conditions]


def _looking_past(condition: Expression, passing: Sequence[str], late: Sequence[str], truth: bool = True) -> Expression:
    """The condition, where a demand for a way overlooks the `passing` solids, and one for room those that are `late`.

    The measures get the objects that they overlook as further arguments.
    """

    def changed(atom: Expression, is_wanted: bool) -> Expression:
        match atom:
            case e.Measure("reachable", objects) if is_wanted:
                return e.Measure("reachable", (*objects, *passing))
            case e.Related() | e.Exists():
                return e.map_children(atom, lambda child: _looking_past(child, passing, late, is_wanted))
        clearance = demanded_clearance(atom, is_wanted)
        if clearance is None or clearance.objects[0] in late:
            return atom
        lenient = e.Measure("clearance", (*clearance.objects, *late))
        return e.map_children(atom, lambda side: lenient if side is clearance else side)

    return map_literals(condition, changed, truth)


def demanded_clearance(atom: Expression, truth: bool) -> e.Measure | None:
    """The measure, if the literal only says that a clearance is at least some constant."""
    match atom:
        case e.Compare(operator, e.Measure("clearance") as measure, e.Constant()):
            return measure if (operator if truth else NEGATED[operator]) in (">", ">=") else None
        case e.Compare(operator, e.Constant(), e.Measure("clearance") as measure):
            return measure if (operator if truth else NEGATED[operator]) in ("<", "<=") else None
    return None


def without_overlooked(node: Expression) -> Expression:
    """Undoes `as_demanded`."""
    if isinstance(node, e.Measure):
        return e.Measure(node.name, node.objects[: MEASURES[node.name][0]])
    return e.map_children(node, without_overlooked)


def _of_behaviours(world: World, events: Sequence[Event]) -> Iterator[Event]:
    """Their events, for each object that they may befall."""
    specification = world.specification
    behaviours = specification.behaviours.values()
    every = [*events, *(event for behaviour in behaviours for event in behaviour.events)]
    changing = {event.attribute for event in every if isinstance(event, Change)}
    changing |= {attribute for _, attribute in specification.outputs}
    for behaviour in behaviours:
        types = {variable.name: variable.type for variable in behaviour.scope.variables}
        conditions = list(behaviour.scope.conditions)
        for event in behaviour.events:
            conditions.append(event.when or e.TRUE)
            name = event.object if isinstance(event, Change) else takes_away(event)
            if name in types:
                fixed = [one for one in e.conjuncts(e.all_of(conditions)) if _is_fixed(world, one, name, changing)]
                for entity in world.instances(types[name]):
                    if evaluate(world, e.all_of(fixed), {name: entity}):
                        yield rename_event(event, {name: entity.id})
            elif name:
                yield event


def _is_fixed(world: World, condition: Expression, name: str, changing: set[str]) -> bool:
    """Whether it speaks of that object alone, and of nothing that can change: as `not d.locked` may."""
    if world.specification.has_world_hook or e.free_objects(condition) != (name,) or e.needs_placing(condition):
        return False
    attributes = {node.attribute for node in e.walk(condition) if isinstance(node, e.Read)}
    return attributes.isdisjoint(changing) and all(isinstance(node, _PLAIN) for node in e.walk(condition))


def _may_open(world: World, entity: Entity, changes: Mapping[str, list[Value | Expression]]) -> bool:
    """Whether it is no solid with some of the values that it may be given."""
    specification = world.specification
    own = specification.shapes.get(entity.type)
    if not entity.state_shapes or (own and own.solid and all(one.shape.solid for one in entity.state_shapes)):
        return False
    if specification.has_world_hook:
        return True
    reads = (node for one in entity.state_shapes for node in e.walk(one.condition) if isinstance(node, e.Read))
    names = sorted({node.attribute for node in reads} & changes.keys())
    options = [dict.fromkeys([entity.values.get(name), *changes[name]]) for name in names]
    states = list(islice(product(*options), _MOST_STATES + 1))
    if len(states) > _MOST_STATES or any(isinstance(value, e.Node) for state in states for value in state):
        return True
    opens = False
    for state in reversed(states):  # the first is its present one, in which it is left
        world.change(entity.id, dict(zip(names, state, strict=True)))
        opens |= entity not in world.solids
    return opens
