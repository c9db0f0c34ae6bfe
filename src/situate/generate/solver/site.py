"""What the solver knows of a site: which objects it has, where they stand, and which variables stand for them.

The site's objects are present and have their places in every context. So they get slots whose literals are constants,
and a measure between two of them is a number. Conditions on them fold away, and add nothing to a model.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import filterfalse

from situate.generate.solver.demand import Demand, Role
from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.specification import Specification
from situate.semantics.matcher import evaluate
from situate.semantics.world import World

_OF_POSES = ("distance", "ahead", "lateral", "bearing")
_OF_FOOTPRINTS = ("gap", "contains")
_POSE = ("x", "y", "heading")


class SiteFacts:
    """Without a site it has no objects, and knows nothing."""

    def __init__(self, specification: Specification) -> None:
        self._specification = specification
        self.objects = {item.id: item for item in specification.site.objects} if specification.site else {}
        base = specification.base.fragment if specification.base else Fragment()
        self.base = base  # less the site's poses, which placement takes from the site itself
        self._world = World(specification)  # of the objects whose pose is known
        self.known = cache(self._known)
        self.never_matches = cache(self._never_matches)
        if not self.objects:
            return
        conditions = e.conjuncts(e.And(base.conditions))
        self.base = Fragment(base.variables, tuple(filterfalse(self._restates_the_site, conditions)))
        for item in self.objects.values():
            self._world.appear(item.id, item.type, {name: getattr(item, name) for name in _POSE})
        for variable in base.variables:
            if pose := _fixed_pose(variable.name, self.base.conditions):
                self._world.appear(variable.name, variable.type, pose)

    def _restates_the_site(self, condition: Expression) -> bool:
        match condition:
            case e.Present(name):
                return name in self.objects
            case e.Compare("==", e.Read(name, "x" | "y" | "heading" as part), e.Constant(int() | float() as value)):
                if name in self.objects:
                    error = getattr(self.objects[name], part) - value
                    return abs(math.remainder(error, math.tau) if part == "heading" else error) < 1e-6
        return False

    def _known(self, name: str, ids: tuple[str, ...]) -> float | bool | None:
        """A coordinate or a measure that is the same in every scene, or else None."""
        if self.objects.keys().isdisjoint(ids) or not all(id in self._world.entities for id in ids):
            return None
        if name in ("x", "y"):
            return float(self._world.entity(ids[0]).values[name])
        if name in _OF_POSES or (name in _OF_FOOTPRINTS and all(map(self._has_one_footprint, ids))):
            value: float | bool = evaluate(self._world, e.Measure(name, ids))
            if isinstance(value, bool):
                return value
            return round(value, 9) if math.isfinite(value) else None
        return None

    def _never_matches(self, fragment: Fragment) -> bool:
        """Whether the places of the site's objects alone rule out every binding that has no other object."""
        if not self.objects:
            return False
        types = [variable.type for variable in fragment.variables]
        ids = [id for id, item in self.objects.items() if self._specification.metamodel.is_a(item.type, *types)]
        measures = (*_OF_POSES, *_OF_FOOTPRINTS) if all(map(self._has_one_footprint, ids)) else _OF_POSES
        own = {variable.name for variable in fragment.variables}

        def is_settled(condition: Expression) -> bool:
            for node in e.walk(condition):
                if isinstance(node, e.Read | e.Has | e.Linked | e.Exists | e.Count):
                    return False
                if isinstance(node, e.Measure) and node.name not in measures:
                    return False
            return own.issuperset(e.free_objects(condition))

        settled = tuple(filter(is_settled, e.conjuncts(e.And(fragment.conditions))))
        return not evaluate(self._world, e.Exists(Fragment(fragment.variables, settled)))

    def _has_one_footprint(self, id: str) -> bool:
        specification, type = self._specification, self._world.entity(id).type
        shape = specification.shapes.get(type)
        if shape is None or shape.length[0] != shape.length[1] or shape.width[0] != shape.width[1]:
            return False
        # A variable of the base scene may get a subclass.
        classes = (type,) if id in self.objects else specification.metamodel.descendants(type)
        return all(
            specification.shapes.get(name) == shape and not has_state_shape(specification, name) for name in classes
        )


def has_state_shape(specification: Specification, type: str) -> bool:
    return specification.metamodel.is_a(type, *specification.state_shapes)


class SiteRoles:
    """Sorts the variables of one demand. Those that stand for one object are treated alike."""

    def __init__(self, demand: Demand) -> None:
        self._twins: dict[Role, set[Role]] = {}
        for one, other in demand.shared:
            group = self._group(one) | self._group(other)
            self._twins.update(dict.fromkeys(group, group))
        self._demand = demand
        self._conditions = [list(e.conjuncts(e.And(fragment.conditions))) for fragment in demand.fragments]

    def is_pinned(self, role: Role) -> bool:
        """Whether the demand itself says which object it is."""
        return any(isinstance(one, e.Same) and name in one.objects for name, one in self._conditions_on(role))

    def is_outsider(self, role: Role) -> bool:
        """Whether it appears, is driven or has a pose of its own, and so is none of the site's objects."""
        if not self._group(role).isdisjoint((*self._demand.fresh, *self._demand.unsited)):
            return True
        return any(_has_own_place(name, self._conditions[index]) for index, name in self._group(role))

    def class_tests(self, role: Role) -> Iterator[e.IsA]:
        """All that the demand says of its class, the declarations too."""
        for index, name in self._group(role):
            yield from (e.IsA(name, one.type) for one in self._demand.fragments[index].variables if one.name == name)
        yield from (one for name, one in self._conditions_on(role) if isinstance(one, e.IsA) and one.owner == name)

    def _group(self, role: Role) -> set[Role]:
        return self._twins.get(role, {role})

    def _conditions_on(self, role: Role) -> Iterator[tuple[str, Expression]]:
        """The conjuncts of each fragment that has the variable, with its name there."""
        for index, name in self._group(role):
            yield from ((name, condition) for condition in self._conditions[index])


def _fixed_pose(name: str, conditions: Iterable[Expression]) -> dict[str, float]:
    """Empty unless the conditions give the object one x, y and heading."""
    pose = {}
    for condition in conditions:
        match condition:
            case e.Compare("==", e.Read(owner, part), e.Constant(int() | float() as value)):
                if owner == name and part in _POSE:
                    pose[part] = float(value)
    return pose if len(pose) == len(_POSE) else {}


def _has_own_place(name: str, conditions: Iterable[Expression]) -> bool:
    """Whether x and y are both bounded on both sides, as `at` does. A looser bound only chooses among objects."""
    sides: dict[str, set[str]] = defaultdict(set)
    for condition in conditions:
        if not isinstance(condition, e.Compare) or condition.operator == "!=":
            continue
        for read, operator in (condition.left, condition.operator), (condition.right, e.MIRRORED[condition.operator]):
            if isinstance(read, e.Read) and read.owner == name:
                sides[read.attribute].update("<>" if operator == "==" else operator[0])
    return len(sides["x"]) == len(sides["y"]) == 2
