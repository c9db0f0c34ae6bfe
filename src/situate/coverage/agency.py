"""Says who brings what about in a project with missions: a test, a robot on its way, or the world's behaviours."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from situate.coverage.outputs import reads_output
from situate.model import expression as e
from situate.model.event import Change, Send, Walking, late_objects
from situate.model.expression import Expression
from situate.model.specification import Setting, Specification


def orders_of(mission: Setting) -> frozenset[str]:
    """The names of the messages by which the mission gives a robot its job."""
    return frozenset(event.name for event in mission.events if isinstance(event, Send))


def endings_of(mission: Setting) -> list[e.Occurs]:
    """The actions and messages by which the mission's own robot is done."""
    done = mission.assignments[0].done
    return [node for node in e.walk(done or e.TRUE) if isinstance(node, e.Occurs)]


def is_area(specification: Specification, type: str) -> bool:
    shapes = [specification.shapes.get(name) for name in specification.metamodel.concrete(type)]
    return bool(shapes) and all(shape and shape.kind == "area" for shape in shapes)


class Agency:
    def __init__(self, specification: Specification) -> None:
        self.specification = specification
        self._metamodel = specification.metamodel
        self.site = {item.id: item.type for item in specification.site.objects} if specification.site else {}

    @cached_property
    def orders(self) -> frozenset[str]:
        return frozenset().union(*map(orders_of, self.specification.missions.values()))

    @cached_property
    def endings(self) -> frozenset[str]:
        """The names of the actions by which some mission is done."""
        return frozenset(one.name for mission in self.specification.missions.values() for one in endings_of(mission))

    @cached_property
    def heard(self) -> frozenset[str]:
        """The names of the messages and actions for which a behaviour waits."""
        behaviours = self.specification.behaviours.values()
        waits = (event.when for behaviour in behaviours for event in behaviour.events if event.when)
        return frozenset(node.name for when in waits for node in e.walk(when) if isinstance(node, e.Occurs))

    @cached_property
    def switched(self) -> frozenset[str]:
        """The attributes to which behaviours give stated values, as a door is opened."""
        return frozenset(change.attribute for change in self._changes() if not _is_computed(change))

    @cached_property
    def drifting(self) -> frozenset[str]:
        """The attributes whose values behaviours work out, as a battery drains."""
        return frozenset(change.attribute for change in self._changes() if _is_computed(change))

    def is_robot(self, type: str) -> bool:
        subject = self.specification.subject
        return subject is not None and self._metamodel.is_a(type, subject)

    def is_action(self, node: Expression) -> bool:
        return isinstance(node, e.Occurs) and self.specification.signals[node.name].kind == "action"

    def site_objects(self, type: str) -> list[str]:
        return [id for id, own in self.site.items() if self._metamodel.is_a(own, type)]

    def is_fixture(self, type: str) -> bool:
        """Whether the class is part of the site: each of its kinds is there, and nothing makes one of them walk."""
        kinds = self._metamodel.concrete(type)
        return set(kinds) <= set(self.site.values()) and not self._metamodel.overlaps(type, *self._walking)

    def walks_of(self, type: str) -> int:
        """How many walks the behaviours have for an object of this class."""
        return sum(self._metamodel.is_a(type, walker) for walker in self._walking)

    def is_place(self, type: str) -> bool:
        """Whether a robot comes to the objects of this class, and not they to the robot."""
        if self.is_robot(type):
            return False
        is_in_site = any(not self.walks_of(self.site[id]) for id in self.site_objects(type))
        return is_in_site or is_area(self.specification, type) or type in self._target_classes

    def is_reached(self, condition: Expression, types: Mapping[str, str]) -> bool:
        """Whether the robots make it true by driving somewhere. `types` has the class of each variable."""
        if not e.is_spatial(condition) or e.contains(condition, e.Exists, e.Count):
            return False
        classes = [types[name] for name in e.free_objects(condition) if name in types]
        is_exact = any(_is_exact(node) for node in e.walk(condition))  # no robot is at such a place at any step
        has_robot = any(map(self.is_robot, classes))
        return has_robot and not is_exact and all(self.is_robot(type) or self.is_place(type) for type in classes)

    def is_switched(self, condition: Expression) -> bool:
        """Whether it reads nothing but values that behaviours switch."""
        read = {node.attribute for node in e.walk(condition) if isinstance(node, e.Read)}
        is_plain = not e.is_spatial(condition) and not e.contains(condition, e.Exists, e.Count, e.Linked)
        return is_plain and bool(read) and read <= self.switched

    def is_awaited(self, condition: Expression, types: Mapping[str, str]) -> bool:
        """Whether it comes about in the course of a mission, so that a test had best wait for it."""
        return (
            reads_output(self.specification, condition)
            or self.is_reached(condition, types)
            or self.is_switched(condition)
        )

    @cached_property
    def _target_classes(self) -> frozenset[str]:
        """Those of the objects that missions bring for their robots to go to."""
        classes: set[str] = set()
        for mission in self.specification.missions.values():
            named = set(e.free_objects(mission.assignments[0].done or e.TRUE))
            for event in mission.events:
                if isinstance(event, Send):
                    named.update(e.free_objects(e.Occurs(event.name, event.arguments)))
            named -= late_objects(mission.events)
            classes.update(variable.type for variable in mission.fragment.variables if variable.name in named)
        return frozenset(classes)

    @cached_property
    def _walking(self) -> list[str]:
        """The class of the walker, for each walk in a behaviour."""
        classes: list[str] = []
        for behaviour in self.specification.behaviours.values():
            types = self.site | {variable.name: variable.type for variable in behaviour.scope.variables}
            walkers = (event.object for event in behaviour.events if isinstance(event, Walking))
            classes += [types[name] for name in walkers if name in types]
        return classes

    def _changes(self) -> Iterator[Change]:
        for behaviour in self.specification.behaviours.values():
            yield from (event for event in behaviour.events if isinstance(event, Change))


def _is_computed(change: Change) -> bool:
    return isinstance(change.value, e.Node) and e.contains(change.value, e.Read, e.Measure)


def _is_exact(node: Expression) -> bool:
    return isinstance(node, e.Compare) and node.operator == "==" and e.is_spatial(node)
