"""Reads the margin of a condition at one moment, and notices where the trace leaves it unknown.

A condition is unknown where a value or a message's argument is missing, where the trace cannot show what it asks for,
and where it reads an absent object that a message names: that object is about, but nothing is known of it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import Any

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.specification import Specification
from situate.oracle.changes import Binding
from situate.oracle.temporal.signals import BARELY, NO, YES
from situate.semantics.certainty import Certainty
from situate.semantics.matcher import compile_expression, compile_search
from situate.semantics.normal_form import Literal, unfold
from situate.semantics.reach import partners_of, reach_of
from situate.semantics.unknowns import Absentee, Unshown, absentee, unshown, with_unknowns
from situate.semantics.world import Entity, World


@dataclass(slots=True)
class Snapshot:
    """What a condition is read against."""

    world: World
    unrecorded: frozenset[str] = frozenset()
    unshown: Unshown = field(default_factory=Unshown)  # what that, and the shapes, hide from a condition
    absentees: dict[Entity, str] = field(default_factory=dict)  # that a message names, with the parameter's class
    enough: float = YES  # a margin as large as this cannot be the property's, so it counts as infinite
    optimistic: bool = True
    doubted: bool = False

    def unknown(self) -> float:
        self.doubted = True
        return YES if self.optimistic else NO

    def bounds(self, margin: Margin, objects: Binding) -> tuple[float, float]:
        """The least and the most that the margin can be."""
        self.optimistic, self.doubted = True, False
        most = margin(self, objects)
        if not self.doubted:
            return most, most
        self.optimistic = False
        return margin(self, objects), most


Margin = Callable[[Snapshot, Binding], float]
"""Takes an object for each name of the scope that it was compiled for."""

Scope = tuple[str, ...]
_Test = Callable[..., bool]


class MarginCompiler:
    def __init__(self, specification: Specification, addressed: Collection[str], *, is_witness: bool) -> None:
        """Messages name the variables in `addressed`. A witness needs no margins: its values are YES or NO."""
        self._metamodel, self._addressed = specification.metamodel, frozenset(addressed)
        self._shapes_by_state = Unshown(states=unshown(specification, frozenset()).states)
        self._is_witness, self._margins = is_witness, not is_witness
        self._certainty = Certainty(self._metamodel.attributes)

    def compile(self, node: Expression, scope: Scope, true: bool) -> Margin:
        """The condition, or with `true` false its negation."""
        # The matcher reads a whole condition faster than its parts can be read one by one.
        is_plain = not (self._is_measured(node) or self._is_addressed(node) or e.contains(node, e.Occurs))
        match node:
            case e.Compare() if e.contains(node, e.Occurs):
                return self._counting(node, scope, true)
            case e.Compare(operator) if operator not in ("==", "!="):
                return self._ordering(node, scope, true)
            case _ if is_plain:
                pass
            case e.Not() | e.Implies() | e.And() | e.Or():
                return self._connective(node, scope, true)
            case e.Related():
                return self._related(node, scope, true)
            case e.Exists(fragment):
                return self._exists(fragment, scope, true)
            case e.Occurs():
                return self._occurs(node, scope, true)
            case e.IsA(owner) if true and owner in scope:
                return self._membership(node, scope)
        return self._truth(node, scope, true)

    def _connective(self, node: Expression, scope: Scope, true: bool) -> Margin:
        unfolded = unfold(node, true)
        if isinstance(unfolded, Literal):
            return self.compile(unfolded.atom, scope, unfolded.truth)
        parts = [self.compile(part, scope, wanted) for part, wanted in unfolded.parts]
        return _least(parts) if unfolded.every else _greatest(parts)

    def _is_measured(self, node: Expression) -> bool:
        """Whether an ordering of numbers has a say in the margin."""
        if isinstance(node, e.Compare):
            return self._margins and node.operator not in ("==", "!=")
        return any(map(self._is_measured, e.children(node)))

    def _is_addressed(self, node: Expression) -> bool:
        return not self._addressed.isdisjoint(e.free_objects(node))

    def _truth(self, node: Expression, scope: Scope, true: bool) -> Margin:
        """Reads it whole, as YES, NO or unknown."""
        places = {name: scope.index(name) if name in scope else None for name in e.free_objects(node)}
        counted = _asked_for(node)  # messages inside a `count` or an `if`

        @cache
        def compiled(unshown: Unshown, absentees: tuple[Absentee, ...]) -> tuple[_Test, _Test | None]:
            """That it surely holds, and that it surely fails. The second is None where nothing can be missing."""
            if self._is_witness and not absentees:  # it counts only on a trace that lacks no data
                return compile_expression(node if true else e.Not(node), scope), None
            readable = with_unknowns(node, unshown, absentees)
            holds = compile_expression(self._certainty.surely(readable, true), scope)
            if not e.contains(readable, e.Compare, e.Measure):
                return holds, None
            return holds, compile_expression(self._certainty.surely(readable, not true), scope)

        latest: tuple[Unshown | None, Any] = None, None

        def truth(snapshot: Snapshot, objects: Binding) -> float:
            nonlocal latest
            if counted and _are_in_doubt(counted, snapshot):
                return snapshot.unknown()
            if snapshot.absentees:
                holds, fails = compiled(snapshot.unshown, self._absentees(snapshot, places, objects))
            else:
                if snapshot.unshown is not latest[0]:  # to look it up costs more than most conditions do
                    latest = snapshot.unshown, compiled(snapshot.unshown, ())
                holds, fails = latest[1]
            if holds(snapshot.world, *objects):
                return YES
            if fails is None or fails(snapshot.world, *objects):
                return NO
            return snapshot.unknown()

        return truth

    def _absentees(self, snapshot: Snapshot, places: dict[str, int | None], objects: Binding) -> tuple[Absentee, ...]:
        """A name with no place is that of an individual."""
        found = []
        for name, place in places.items():
            entity = snapshot.world.entity(name) if place is None else objects[place]
            if entity in snapshot.absentees:
                found.append(absentee(self._metamodel, name, entity.type, snapshot.absentees[entity]))
        return tuple(found)

    def _ordering(self, node: e.Compare, scope: Scope, true: bool) -> Margin:
        sides = (node.left, node.right) if (">" in node.operator) == true else (node.right, node.left)
        has_cases = any(map(_hides_gaps, e.walk(node)))
        spared: Expression = e.Arithmetic("-", sides)
        if not has_cases:  # a size or a gap then has no value while the state that decides the shape is missing
            spared = with_unknowns(spared, self._shapes_by_state)
        difference = compile_expression(spared, scope)
        truth, margins = self._truth(node, scope, true), self._margins

        def ordering(snapshot: Snapshot, objects: Binding) -> float:
            spare: float = difference(snapshot.world, *objects)
            if spare >= snapshot.enough:
                return YES
            if spare > 0:
                return float(spare) if margins else YES
            if spare < 0:
                return float(spare) if margins else NO
            value = truth(snapshot, objects)
            if spare != 0 or not margins:  # with NaN, no number decides
                return value
            return BARELY if value > 0 else -BARELY

        def ordering_of_cases(snapshot: Snapshot, objects: Binding) -> float:
            """For a side that gives a number even where what it rests on is unknown."""
            doubted, snapshot.doubted = snapshot.doubted, False
            value = truth(snapshot, objects)
            is_unknown, snapshot.doubted = snapshot.doubted, snapshot.doubted or doubted
            return value if is_unknown else ordering(snapshot, objects)

        return ordering_of_cases if has_cases else ordering

    def _counting(self, node: e.Compare, scope: Scope, true: bool) -> Margin:
        """A comparison with messages in it. Where they are in doubt, a `count` of them still lies within bounds."""
        plain = self._truth(node, scope, true) if node.operator in ("==", "!=") else self._ordering(node, scope, true)
        operator, count, other = node.operator, node.left, node.right
        if not isinstance(count, e.Count):
            operator, count, other = e.MIRRORED[operator], other, count
        if not (isinstance(count, e.Count) and isinstance(other, e.Constant)):
            return plain
        operator = operator if true else e.NEGATED[operator]
        compare, limit, counted = e.COMPARATORS[operator], float(other.value), _asked_for(node)
        bounds = self._count_bounds(count.fragment, scope, is_ban="<" in operator)

        def counting(snapshot: Snapshot, objects: Binding) -> float:
            if not _are_in_doubt(counted, snapshot):
                return plain(snapshot, objects)
            least, most = bounds(snapshot, objects)
            numbers = [least, most, limit] if least < limit < most else [least, most]
            outcomes = {compare(number, limit) for number in numbers}
            if len(outcomes) == 2:
                return snapshot.unknown()
            return YES if True in outcomes else NO

        return counting

    def _count_bounds(self, fragment: Fragment, scope: Scope, *, is_ban: bool) -> Callable[..., tuple[int, float]]:
        """How many objects surely match, and how many may."""
        names = tuple(variable.name for variable in fragment.variables)
        members = [e.IsA(variable.name, variable.type) for variable in fragment.variables]
        body = self.compile(e.And((*members, *fragment.conditions)), _with_inner(scope, names), not is_ban)
        candidates = _named_or_present(fragment)

        def bounds(snapshot: Snapshot, objects: Binding) -> tuple[int, float]:
            apart = replace(snapshot)  # the reading that is under way keeps its own doubts
            surely, possibly = 0, 0.0
            for found in candidates(snapshot, objects):
                least, most = apart.bounds(body, objects + found)
                if is_ban:
                    least, most = -most, -least
                surely += least > 0
                possibly += most > 0
            if any(variable.type in snapshot.unshown.classes for variable in fragment.variables):
                possibly = math.inf
            return surely, possibly

        return bounds

    def _related(self, node: e.Related, scope: Scope, true: bool) -> Margin:
        are_present = compile_expression(e.all_of(map(e.Present, node.objects)), scope)
        are_about = self._truth(e.Related(node.name, node.objects, e.TRUE), scope, True)
        body = self.compile(node.body, scope, true)

        def related(snapshot: Snapshot, objects: Binding) -> float:
            if are_present(snapshot.world, *objects) or (snapshot.absentees and are_about(snapshot, objects) > 0):
                return body(snapshot, objects)
            return NO if true else YES

        return related

    def _membership(self, node: e.IsA, scope: Scope) -> Margin:
        """A message about an id that nobody has seen yet can break a ban, but it meets no demand."""
        place, truth = scope.index(node.owner), self._truth(node, scope, True)

        def membership(snapshot: Snapshot, objects: Binding) -> float:
            value = truth(snapshot, objects)
            return snapshot.unknown() if value > 0 and not objects[place].type else value

        return membership

    def _occurs(self, node: e.Occurs, scope: Scope, true: bool) -> Margin:
        wanted: list[tuple[str, Callable[..., object]]] = []
        for argument in node.arguments:
            if argument.object is not None:
                wanted.append((argument.parameter, _id_of(argument.object, scope)))
            elif argument.value is not None:
                wanted.append((argument.parameter, compile_expression(argument.value, scope)))
        found, lacking = (YES, NO) if true else (NO, YES)

        def occurs(snapshot: Snapshot, objects: Binding) -> float:
            is_possible = node.name in snapshot.unrecorded
            for message in snapshot.world.messages:
                if message.name == node.name:
                    pairs = [(message.args.get(name), value(snapshot.world, *objects)) for name, value in wanted]
                    known = [(given, value) for given, value in pairs if given is not None and value == value]
                    if all(given == value for given, value in known):
                        if len(known) == len(pairs):
                            return found
                        is_possible = True
            return snapshot.unknown() if is_possible else lacking

        return occurs

    def _exists(self, fragment: Fragment, scope: Scope, true: bool) -> Margin:
        names = tuple(variable.name for variable in fragment.variables)
        if self._addressed.isdisjoint(names):
            # The search takes the conditions that are seldom in doubt, as it can follow links.
            searched = Fragment(fragment.variables, tuple(filter(self._is_searchable, fragment.conditions)))
            rest = [part for part in fragment.conditions if part not in searched.conditions]
            candidates = _searched(searched, scope)
        else:
            searched = Fragment(fragment.variables)
            rest = [*(e.IsA(variable.name, variable.type) for variable in fragment.variables), *fragment.conditions]
            candidates = _named_or_present(fragment)
        may_miss_some = cache(lambda unshown: with_unknowns(e.Exists(searched), unshown) != e.Exists(searched))
        body = self.compile(e.all_of(rest), _with_inner(scope, names), true)
        pick, nobody = (max, NO) if true else (min, YES)

        def exists(snapshot: Snapshot, objects: Binding) -> float:
            result = snapshot.unknown() if snapshot.unrecorded and may_miss_some(snapshot.unshown) else nobody
            for found in candidates(snapshot, objects):
                result = pick(result, body(snapshot, objects + found))
                if result == -nobody:
                    break
            return result

        if len(names) > 1 or searched.conditions or not self._addressed.isdisjoint(names):
            return exists
        return self._nearest_first(fragment, scope, body, exists, true)

    def _nearest_first(self, fragment: Fragment, scope: Scope, body: Margin, otherwise: Margin, true: bool) -> Margin:
        """An `exists` whose one object has to be near an outer one. Those further away come ever less close to it."""
        (variable,), condition = fragment.variables, e.And(fragment.conditions)
        partners = [name for name in partners_of(condition, variable.name) if name in scope]
        reach, partner = min(((reach_of(condition, one, variable.name), one) for one in partners), default=(YES, ""))
        if not (math.isfinite(reach) and self._is_measured(condition)):
            return otherwise
        place, sign = scope.index(partner), 1.0 if true else -1.0

        def exists(snapshot: Snapshot, objects: Binding) -> float:
            members, proximity = snapshot.world.instances(variable.type), snapshot.world.proximity
            if proximity is None or snapshot.unrecorded or not proximity.pays(len(members)):
                return otherwise(snapshot, objects)
            best = NO  # of the condition itself, also where its negation is asked for
            for entity, gap in proximity.nearest_first(objects[place], members):
                if gap > reach and reach - gap <= best:
                    break
                best = max(best, sign * body(snapshot, (*objects, entity)))
                if best == YES:
                    break
            return sign * best

        return exists

    def _is_searchable(self, node: Expression) -> bool:
        return not (e.contains(node, e.Compare, e.Measure, e.Occurs) or self._is_addressed(node))


def _hides_gaps(node: Expression) -> bool:
    match node:
        case e.Count() | e.Choice() | e.Measure("travelled" | "clearance"):
            return True
    return False


def _with_inner(scope: Scope, names: Scope) -> Scope:
    """The scope inside `exists` or `count`, whose variables hide outer ones of the same names."""
    outer = [f"{name} hidden {place}" if name in names else name for place, name in enumerate(scope)]
    return (*outer, *names)


def _asked_for(node: Expression) -> list[e.Occurs]:
    return [part for part in e.walk(node) if isinstance(part, e.Occurs)]


def _are_in_doubt(asked: list[e.Occurs], snapshot: Snapshot) -> bool:
    """Whether the matcher, which knows only present objects and given arguments, may misread these messages."""
    if snapshot.absentees:
        return True
    for occurs in asked:
        if occurs.name in snapshot.unrecorded:
            return True
        needed = {one.parameter for one in occurs.arguments if one.object is not None or one.value is not None}
        if any(one.name == occurs.name and not needed <= one.args.keys() for one in snapshot.world.messages):
            return True
    return False


_Candidates = Callable[[Snapshot, Binding], Iterable[Binding]]


def _searched(fragment: Fragment, scope: Scope) -> _Candidates:
    search = compile_search(fragment, scope)
    return lambda snapshot, objects: search(snapshot.world, *objects)


def _named_or_present(fragment: Fragment) -> _Candidates:
    """For variables that messages name, and that may thus stand for absent objects."""
    required = [part for part in e.conjuncts(e.And(fragment.conditions)) if isinstance(part, e.Occurs)]

    def objects_for(variable: Variable, snapshot: Snapshot) -> list[Entity]:
        world = snapshot.world
        for occurs in required:
            if occurs.name in snapshot.unrecorded:
                continue
            for argument in occurs.arguments:
                if argument.object == variable.name:
                    ids = [one.args.get(argument.parameter) for one in world.messages if one.name == occurs.name]
                    if None not in ids:
                        return [world.entity(str(id)) for id in dict.fromkeys(ids)]
        return [*world.instances(variable.type), *snapshot.absentees]

    def candidates(snapshot: Snapshot, _: Binding) -> Iterator[Binding]:
        for found in product(*(objects_for(variable, snapshot) for variable in fragment.variables)):
            if len(set(found)) == len(found):
                yield found

    return candidates


def _id_of(name: str, scope: Scope) -> Callable[..., object]:
    if name not in scope:
        return lambda world, *objects: name  # a named individual
    place = scope.index(name)
    return lambda world, *objects: objects[place].id


def _least(parts: list[Margin]) -> Margin:
    def least(snapshot: Snapshot, objects: Binding) -> float:
        result = YES
        for part in parts:
            value = part(snapshot, objects)
            if value == NO:
                return NO
            if value < result:
                result = value
        return result

    return least


def _greatest(parts: list[Margin]) -> Margin:
    def greatest(snapshot: Snapshot, objects: Binding) -> float:
        result = NO
        for part in parts:
            value = part(snapshot, objects)
            if value == YES:
                return YES
            if value > result:
                result = value
        return result

    return greatest
