"""Says where the objects of a class come in a dense test.

A zone binds wherever the robot is by then: what a perception rule or a trigger asks of the object, or just to be near
or in the way. It always leaves the robot room to stop.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from situate.coverage.outputs import reads_output
from situate.coverage.stimuli import Stimuli
from situate.coverage.triggers import is_state, reads_motion, triggers_of
from situate.generate.actors import actor_classes
from situate.generate.dense.fairness import Fairness
from situate.generate.missions.disturbances import metres_of
from situate.generate.plan import SUBJECT, Plan
from situate.generate.suite import Suite
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.scenario import Interim

MAX_ZONES = 6
MAX_TRIGGERS = 4
"""Of one class, and of one requirement."""
IN_SIGHT = 2.0
"""Metres beyond its clearance within which an object appears, if the model names no distance for it."""
_IT = "(it)"


@dataclass(frozen=True)
class Zone:
    type: str
    conditions: tuple[Expression, ...] = ()  # on _IT and the subject
    is_in_the_way: bool = False
    is_behind: bool = False  # it is nearer than the robot can stop
    unheard: frozenset[str] = frozenset()  # the messages of the rules whose zones it stays out of


class Zones:
    def __init__(self, suite: Suite, stimuli: Stimuli, fairness: Fairness) -> None:
        self._suite = suite
        self._specification = specification = suite.specification
        self._metamodel = specification.metamodel
        self._agency, self._pace = suite.stager.agency, suite.stager.pace
        self._stimuli = stimuli
        self._fairness = fairness
        self.subject = (Variable(SUBJECT, specification.subject),) if specification.subject else ()
        self._zones: dict[str, list[Zone]] = {}

    def fragment(self, name: str, kind: str, zone: Zone, *, is_walker: bool = False) -> Fragment:
        conditions = [e.rename(condition, {_IT: name}) for condition in zone.conditions]
        if self.subject and self.is_solid(kind):
            least = self._fairness.clearance(kind) + (self._pace.stopping if is_walker else 0.0)
            if zone.is_behind:
                least = max(self._pace.length, 2 * self._fairness.kept_distance(kind))
                conditions.append(bound("ahead", name, "<=", 0.0))
            conditions.append(bound("gap", name, ">=", least))
        return Fragment((*self.subject, Variable(name, kind)), (e.IsA(name, kind, True), *conditions))

    def of(self, type: str) -> list[Zone]:
        """Those of the perception rules come twice, as they are the surest to be noticed."""
        if type not in self._zones:
            perceived = self._fair_zones(type, (rule.fragment for rule in self._specification.perceptions))
            zones = perceived * 2 or self._fair_zones(type, self.trigger_fragments)
            zones += [] if self._specification.missions else self._lone_zones(type)
            if self.subject and self.is_solid(type):
                farthest = self._fairness.clearance(type) + self._pace.stopping
                farthest += self._stimuli.reaches.get(type, IN_SIGHT) / 2
                in_the_way = before_robot(farthest, max(self._pace.width, 0.4))
                zones += [Zone(type, in_the_way, is_in_the_way=True)]
                zones += [] if perceived else [Zone(type, in_the_way[:2])]
            self._zones[type] = zones or [Zone(type)]
        return self._zones[type]

    def _lone_zones(self, type: str) -> list[Zone]:
        """Where one rule notices the object, and those with a shorter reach do not: a person is seen, but not felt."""
        reaches = []
        for rule in self._specification.perceptions:
            for zone in self._zones_in(type, rule.fragment):
                if zone.type == type and (reach := _reach(zone)):
                    reaches.append((reach, rule.name, zone))
        lone = []
        for reach, name, zone in reaches:
            inner = [(other, one) for shorter, other, one in reaches if shorter < reach and other != name]
            outside = tuple(e.negate(e.all_of(one.conditions)) for _, one in inner)
            if inner:
                lone.append(Zone(type, (*zone.conditions, *outside), unheard=frozenset(other for other, _ in inner)))
        return self._possible(lone)

    def _fair_zones(self, type: str, fragments: Iterable[Fragment]) -> list[Zone]:
        return self._possible(zone for fragment in fragments for zone in self._zones_in(type, fragment))

    def _possible(self, asked: Iterable[Zone]) -> list[Zone]:
        """What leaves the robot no room to stop may still appear behind it."""
        zones = []
        for zone in list(dict.fromkeys(asked))[:MAX_ZONES]:
            kind = self.kinds_of(zone.type)[0]
            for option in zone, replace(zone, is_behind=True):
                plain = Fragment((*self.subject, Variable(_IT, kind)), option.conditions)
                plan = Plan(self.fragment(_IT, kind, option), others=(plain,), breakable=self._plain_constraints)
                if not self._suite.prover.disprove(plan):
                    zones.append(option)
                    break
        return zones

    def _zones_in(self, type: str, fragment: Fragment) -> Iterator[Zone]:
        """What the fragment says of an object of this class, alone or with the robot."""
        variables = list(fragment.variables)
        conditions: list[Expression] = []
        for condition in e.conjuncts(e.And(fragment.conditions)):
            inner = condition.fragment if isinstance(condition, e.Exists) else Fragment((), (condition,))
            variables += inner.variables
            conditions += e.conjuncts(e.And(inner.conditions))
        robots = [variable.name for variable in variables if self._agency.is_robot(variable.type)]
        for variable in variables:
            narrower = variable.type if self._metamodel.is_a(variable.type, type) else type
            if not self._metamodel.is_a(narrower, variable.type) or not self.kinds_of(narrower):
                continue
            names = {variable.name: _IT} | dict.fromkeys(robots[:1], SUBJECT)
            own = [one for one in conditions if variable.name in e.free_objects(one) and self._can_be_set(one, names)]
            if own:
                yield Zone(narrower, tuple(e.rename(one, names) for one in own))

    def _can_be_set(self, condition: Expression, names: dict[str, str]) -> bool:
        is_moving = any(reads_motion(condition, name) for name in names)
        is_plain = is_state(condition) and not is_moving and not reads_output(self._specification, condition)
        return is_plain and names.keys() >= set(e.free_objects(condition))

    def kinds_of(self, type: str) -> list[str]:
        return [kind for kind in self.actors if self._metamodel.is_a(kind, type)]

    def is_solid(self, type: str) -> bool:
        shapes = (self._specification.shapes.get(kind) for kind in self._metamodel.concrete(type))
        return any(shape and shape.solid for shape in shapes)

    @cached_property
    def actors(self) -> list[str]:
        return [kind for kind in actor_classes(self._specification) if not self._agency.is_place(kind)]

    @cached_property
    def trigger_fragments(self) -> list[Fragment]:
        fragments = []
        for requirement in self._specification.requirements.values():
            for trigger in triggers_of(requirement)[:MAX_TRIGGERS]:
                states = [trigger.initial, *(step.fragment for step in trigger.steps if isinstance(step, Interim))]
                fragments += [Fragment(trigger.variables, state.conditions) for state in states]
        return fragments

    @cached_property
    def _plain_constraints(self) -> tuple[str, ...]:
        return tuple(name for name, constraint in self._specification.constraints.items() if not constraint.hard)


def _reach(zone: Zone) -> float | None:
    """The metres within which the zone lies, if it says."""
    for condition in zone.conditions:
        match condition:
            case e.Compare("<" | "<=", e.Measure("gap" | "distance"), e.Constant(int(metres) | float(metres))):
                return metres
    return None


def before_robot(farthest: float, aside: float) -> tuple[Expression, ...]:
    lateral = e.Arithmetic("abs", (e.Measure("lateral", (SUBJECT, _IT)),))
    on_course = e.Compare("<=", lateral, metres_of(aside))
    return bound("gap", _IT, "<=", farthest), bound("ahead", _IT, ">=", 0.0), on_course


def bound(measure: str, name: str, operator: e.Comparator, metres: float) -> Expression:
    return e.Compare(operator, e.Measure(measure, (SUBJECT, name)), metres_of(metres))
