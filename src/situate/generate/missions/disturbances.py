"""Rewrites a plan for a robot that is under way: its objects turn up where the robot then is, and leave it room."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.agency import Agency, is_area
from situate.generate.missions.pace import Pace
from situate.generate.plan import SUBJECT, Phase, Plan, renamed_plan
from situate.model import expression as e
from situate.model.event import Appear, Event, Follow, Move, late_objects
from situate.model.expression import Expression, Fragment, Variable

NOTICE = 0.3
"""Seconds for which an object is there before the plan needs it."""
IN_SIGHT = 2.0
"""Metres beyond its clearance within which an object appears whose place the plan leaves open."""
CAREFUL_SPEED = 0.6
"""Of one who walks up to a robot, in metres a second."""
TAGGING_ALONG = 3.0
"""Seconds for which one follows a robot who has no other aim."""
CLOSE_TO_BOUND = 0.05


def peer_name(number: int) -> str:
    return f"(robot {number + 2})"


def with_named_robots(agency: Agency, plan: Plan) -> tuple[Plan, list[str]]:
    """The plan with as few robots as its fragments allow, and the names of those besides the subject."""
    names = {SUBJECT: SUBJECT}
    for fragment in plan.fragments:
        robots = [variable.name for variable in fragment.variables if agency.is_robot(variable.type)]
        for name in robots:
            if name not in names:
                taken = {names[other] for other in robots if other in names}
                names[name] = next(new for new in (SUBJECT, *map(peer_name, range(len(robots)))) if new not in taken)
    plan = renamed_plan(plan, names)
    apart = tuple(pair for pair in plan.apart if pair[0] != pair[1])
    fresh = tuple(name for name in plan.fresh if name not in names.values())
    return replace(plan, apart=apart, fresh=fresh), sorted(set(names.values()) - {SUBJECT})


def spatial_conditions(plan: Plan) -> list[Expression]:
    conditions = chain.from_iterable(fragment.conditions for fragment in plan.fragments)
    return [condition for condition in conditions if e.is_spatial(condition)]


def late_variables(plan: Plan) -> list[str]:
    events = tuple(chain.from_iterable(phase.events for phase in plan.all_phases))
    late = late_objects(events)
    return [name for name in plan.variables if name in late]


def walkers(plan: Plan) -> set[str]:
    return {event.object for phase in plan.all_phases for event in phase.events if isinstance(event, Move)}


def appearing(agency: Agency, plan: Plan) -> Plan:
    """What the plan wants near the robot from the start appears instead, just before its first phase."""
    types, late = plan.variables, late_variables(plan)
    wanted = [event.object for phase in plan.phases for event in phase.events if isinstance(event, Move)]
    for condition in spatial_conditions(plan):
        if SUBJECT in e.free_objects(condition):
            wanted += e.free_objects(condition)
    movable = (name for name in types if not agency.is_robot(types[name]) and not agency.is_place(types[name]))
    names = [name for name in movable if name in wanted and name not in late]
    if not names:
        return plan
    first = plan.phases[0] if plan.phases else Phase(time=0)
    when = tuple(condition for condition in first.when if agency.is_reached(condition, types))
    entrance = Phase(time=first.time - NOTICE, when=when, events=tuple(map(Appear, names)))
    return replace(plan, phases=(entrance, *plan.phases), fresh=tuple(dict.fromkeys((*plan.fresh, *names))))


def with_careful_walks(plan: Plan) -> Plan:
    """A walk is played as it is written, so one with no aim could step right before the robot."""

    def careful(event: Event) -> Event:
        if not isinstance(event, Move):
            return event
        if not event.until:
            return Follow(event.object, SUBJECT, duration=TAGGING_ALONG, after=event.after)
        is_approach = SUBJECT in e.free_objects(e.And(event.until))
        return changed(event, speed=event.speed or CAREFUL_SPEED) if is_approach else event

    return plan.with_phases(lambda phase: replace(phase, events=tuple(map(careful, phase.events))))


def clearances(agency: Agency, pace: Pace, plan: Plan, robots: list[str]) -> Iterator[Fragment]:
    """What appears leaves each robot room to stop, and twice that if it then walks."""
    types = plan.variables
    for name in late_variables(plan):
        if not is_area(agency.specification, types[name]):
            metres = pace.clearance(types[name]) + (pace.stopping if name in walkers(plan) else 0.0)
            for robot in robots:
                clear = e.Compare(">=", e.Measure("gap", (robot, name)), metres_of(metres))
                yield Fragment((Variable(robot, types[robot]), Variable(name, types[name])), (clear,))


def room_at_start(agency: Agency, plan: Plan) -> Iterator[Fragment]:
    """The base scene's `clearance` as gaps, which the solver refutes at once, and placement only by a long search."""
    specification, types, late = agency.specification, plan.variables, late_variables(plan)
    for condition in specification.base.fragment.conditions if specification.base else ():
        match condition:
            case e.Compare(">=" | ">" as operator, e.Measure("clearance"), e.Constant() as least):
                for name, type in types.items():
                    shapes = [specification.shapes.get(one) for one in specification.metamodel.concrete(type)]
                    if name != SUBJECT and name not in late and all(shape and shape.solid for shape in shapes):
                        clear = e.Compare(operator, e.Measure("gap", (SUBJECT, name)), least)
                        yield Fragment((Variable(SUBJECT, types[SUBJECT]), Variable(name, type)), (clear,))


def in_sight(agency: Agency, pace: Pace, plan: Plan) -> Iterator[Fragment]:
    """An object that appears anywhere in a building would disturb nobody."""
    types = plan.variables
    placed = set(e.free_objects(e.And(tuple(spatial_conditions(plan))))) - walkers(plan)
    for name in late_variables(plan):
        if name not in placed and not is_area(agency.specification, types[name]):
            farthest = (
                pace.clearance(types[name]) + pace.stopping + (IN_SIGHT / 4 if name in walkers(plan) else IN_SIGHT)
            )
            conditions = (
                e.Compare("<=", e.Measure("gap", (SUBJECT, name)), metres_of(farthest)),
                e.Compare(">=", e.Measure("ahead", (SUBJECT, name)), metres_of(0)),
            )
            yield Fragment((Variable(SUBJECT, types[SUBJECT]), Variable(name, types[name])), conditions)


def varied_classes(agency: Agency, plan: Plan, random: Random) -> Iterator[Fragment]:
    """The solver would take the same class each time. One who walks up to a robot had best not also give way to it."""
    types = plan.variables
    for name in late_variables(plan):
        classes = list(agency.specification.metamodel.concrete(types[name]))
        classes = [type for type in classes if not agency.is_robot(type) and not agency.is_fixture(type)]
        random.shuffle(classes)
        if name in walkers(plan):
            classes.sort(key=agency.walks_of)
        said = e.walk(e.And(tuple(chain.from_iterable(fragment.conditions for fragment in plan.fragments))))
        is_open = not any(isinstance(node, e.IsA) and node.owner == name for node in said)
        if len(classes) > 1 and is_open:
            yield Fragment((Variable(name, types[name]),), (e.IsA(name, classes[0], True),))


def in_the_way(pace: Pace, plan: Plan, name: str) -> Fragment:
    types = plan.variables
    aside = e.Arithmetic("abs", (e.Measure("lateral", (SUBJECT, name)),))
    conditions = (
        e.Compare(">=", e.Measure("ahead", (SUBJECT, name)), metres_of(0)),
        e.Compare("<=", aside, metres_of(max(pace.width, 0.4))),
    )
    return Fragment((Variable(SUBJECT, types[SUBJECT]), Variable(name, types[name])), conditions)


def just_past_bounds(agency: Agency, plan: Plan) -> Plan:
    """A value that drifts is set only just past its bound, as the drift would: a battery runs low, and not flat."""

    def narrowed(conditions: tuple[Expression, ...]) -> tuple[Expression, ...]:
        reads = Counter(node for condition in dict.fromkeys(conditions) for node in e.walk(condition))
        return (*conditions, *(near for one in conditions if (near := _near_bound(agency, one, reads))))

    return plan.with_phases(lambda phase: replace(phase, reach=narrowed(phase.reach)))


def _near_bound(agency: Agency, condition: Expression, reads: Counter[Expression]) -> Expression | None:
    match condition:
        case e.Compare(operator, (e.Read() as read) | e.Converted(e.Read() as read), e.Constant(bound)):
            if read.attribute in agency.drifting and reads[read] == 1 and not isinstance(bound, bool | str) and bound:
                margin = abs(bound) * CLOSE_TO_BOUND
                if "<" in operator:
                    return e.Compare(">=", condition.left, e.Constant(bound - margin))
                if ">" in operator:
                    return e.Compare("<=", condition.left, e.Constant(bound + margin))
    return None


def metres_of(length: float) -> e.Constant:
    return e.Constant(round(float(length), 2), f"{round(length, 2):g} m")
