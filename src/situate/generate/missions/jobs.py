"""Gives a robot of a plan its mission, and makes the plan's own orders agree with it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from msgspec.structs import replace as changed

from situate.coverage.agency import Agency, endings_of
from situate.generate.missions.routes import Route
from situate.generate.missions.way import WayPoint
from situate.generate.plan import SUBJECT, Phase, Plan, renamed_plan, written_plan
from situate.model import expression as e
from situate.model.event import Event, Send, late_objects, rename_event
from situate.model.expression import Argument, Expression, Fragment, Variable
from situate.model.specification import Setting


@dataclass(frozen=True)
class Job:
    """One robot's mission, in the names of a plan."""

    mission: Setting
    robot: str
    names: Mapping[str, str]  # for the mission's variables: a variable of the plan, or one of the site's objects
    plan: Plan

    @property
    def start_time(self) -> float:
        """When the robot gets its first order."""
        return min((event.at + event.delay for event in self.plan.events if isinstance(event, Send)), default=0.0)


def job_of(agency: Agency, mission: Setting, robot: str, targets: Mapping[str, str]) -> Job:
    """A further robot also takes over what the base scene says of the subject's own values, such as its charge."""
    specification = agency.specification
    plan, own = written_plan(specification, mission), mission.assignments[0].robot
    names = {variable.name: f"({robot} job){variable.name}" for variable in plan.fragment.variables}
    names |= {**targets, own: robot}
    variables = [variable for variable in mission.fragment.variables if variable.name == own]
    variables += [variable for variable in plan.fragment.variables if variable.name not in (own, *targets)]
    conditions = list(plan.fragment.conditions)
    if robot != SUBJECT and specification.base:
        for condition in specification.base.fragment.conditions:
            if e.free_objects(condition) == (own,) and not e.is_spatial(condition):
                conditions.append(condition)
    plan = replace(plan, fragment=Fragment(tuple(variables), tuple(conditions)))
    return Job(mission, robot, names, renamed_plan(plan, names))


def with_wise_start(agency: Agency, job: Job) -> Job:
    """For a further robot whose start is left to placement: it keeps the distances that the subject has to keep."""
    base, own = agency.specification.base, job.mission.assignments[0].robot
    conditions = list(job.plan.fragment.conditions)
    for condition in base.fragment.conditions if base else ():
        is_pose = any(isinstance(node, e.Read) and node.owner == own for node in e.walk(condition))
        if own in e.free_objects(condition) and e.is_spatial(condition) and not is_pose:
            conditions.append(e.rename(condition, job.names))
    return replace(job, plan=replace(job.plan, fragment=Fragment(job.plan.fragment.variables, tuple(conditions))))


def pinned_layout(route: Route, job: Job, *, with_base: bool) -> Iterator[Expression]:
    """Holds the mission's objects, and those of the base scene, where they are on the route."""
    shapes, late = route.agency.specification.shapes, late_objects(route.scene.events)
    for item in route.scene.objects:
        is_own = item.id in job.names or with_base
        if item.id in route.named and is_own and item.id not in (route.robot, *route.agency.site, *late):
            values = {"x": item.x, "y": item.y, "heading": item.heading}
            shape = shapes.get(item.type)
            if shape and (shape.length[0] < shape.length[1] or shape.width[0] < shape.width[1]):
                values |= {"length": item.length, "width": item.width}
            yield from pinned(job.names.get(item.id, item.id), values)


def pinned(name: str, values: Mapping[str, float]) -> Iterator[Expression]:
    for attribute, value in values.items():
        yield e.Compare("==", e.Read(name, attribute), e.Constant(value))


def pinned_start(robot: str, point: WayPoint, *, is_exact: bool = False, is_facing: bool = False) -> list[Expression]:
    """Unless it `is_facing` along its way, each scene turns the robot anew."""
    values = {"x": point.x, "y": point.y} if is_exact else {"x": round(point.x, 2), "y": round(point.y, 2)}
    if is_facing:
        values["heading"] = round(point.heading, 2)
    return list(pinned(robot, values))


def with_job(plan: Plan, job: Job) -> Plan:
    """The mission's events come first, so that a rehearsal and a reader find them there."""
    own = job.plan
    later = (rename_event(event, {}, len(own.events)) for event in plan.events)
    return replace(
        plan,
        others=(*plan.others, own.fragment),
        events=(*own.events, *later),
        fresh=(*plan.fresh, *own.fresh),
        drivers=(*own.drivers, *plan.drivers),
        assignments=(*own.assignments, *plan.assignments),
    )


def signals_named(plan: Plan) -> set[str]:
    """The messages that the plan's phases send, and the actions for which they wait."""
    return {signal.name for phase in plan.all_phases for signal in _signals(phase)}


def order_bindings(plan: Plan, job: Job, others: Mapping[str, list[str]]) -> dict[str, str] | None:
    """The object for each variable in the plan's own orders and endings, or None if they do not fit the mission.

    A robot that was sent elsewhere would never be done, so the last order names the mission's own target. An earlier
    one does too, unless the plan wants it to differ: it then names one of the `others` of its class.
    """
    types, binding = plan.variables, dict[str, str]()
    for phase in reversed(plan.all_phases):
        for signal in _signals(phase):
            template = {argument.parameter: argument.object for argument in _template(job, signal.name) or ()}
            for argument in signal.arguments:
                name, wanted = argument.object, template.get(argument.parameter)
                if not name or not wanted or name in binding or name == wanted:
                    continue
                if name not in types:
                    return None
                taken = {id for other, id in binding.items() if plan.are_apart(name, other)}
                free = [id for id in (wanted, *others.get(types[name], ())) if id not in taken]
                if not free:
                    return None
                binding[name] = free[0]
    return binding


def with_missions_orders(plan: Plan, job: Job, binding: Mapping[str, str]) -> tuple[Plan, bool]:
    """The plan's orders get the arguments that the mission gives them.

    If the plan opens with the very order that opens the mission, that stands for it, which the second value tells.
    """

    def reworded(event: Event) -> Event:
        template = _template(job, event.name) if isinstance(event, Send) else None
        if not isinstance(event, Send) or template is None or not _is_order(job, event.name):
            return event
        given = {argument.parameter: argument.object for argument in event.arguments}
        objects = {one.object: given.get(one.parameter) for one in template if one.object}
        names = {old: binding.get(new, new) for old, new in objects.items() if new}
        order = rename_event(Send(event.name, template), names)
        assert isinstance(order, Send)
        return changed(event, arguments=order.arguments, receiver=job.robot)

    plan = plan.with_phases(lambda phase: replace(phase, events=tuple(map(reworded, phase.events))))
    opening = next((event for event in job.plan.events if isinstance(event, Send)), None)
    match plan.phases:
        case (Phase(when=(), reach=(), events=(Send() as first,)) as phase, *rest) if opening:
            if (first.name, first.arguments) == (opening.name, opening.arguments):
                return replace(plan, phases=(replace(phase, events=()), *rest)), True
    return plan, False


def bound(plan: Plan, binding: Mapping[str, str], job: Job) -> Plan:
    """The plan with these variables standing for objects of the site, the base scene or the mission."""
    of_mission = job.plan.variables
    types = plan.variables
    pins = [
        Fragment((Variable(name, types[name]),), (e.Same((name, id)),))
        for name, id in binding.items()
        if id not in of_mission
    ]
    plan = renamed_plan(plan.holding(*pins), {name: id for name, id in binding.items() if id in of_mission})
    return replace(plan, fresh=tuple(name for name in plan.fresh if name not in binding and name not in of_mission))


def _signals(phase: Phase) -> Iterator[Send | e.Occurs]:
    yield from (event for event in phase.events if isinstance(event, Send))
    yield from (condition for condition in phase.when if isinstance(condition, e.Occurs))


def _is_order(job: Job, name: str) -> bool:
    return any(isinstance(event, Send) and event.name == name for event in job.plan.events)


def _template(job: Job, name: str) -> tuple[Argument, ...] | None:
    """The arguments of the mission's last order of that name, or of its ending."""
    for event in reversed(job.plan.events):
        if isinstance(event, Send) and event.name == name and event.receiver in (job.robot, None):
            return event.arguments
    for ending in endings_of(job.mission):
        renamed = e.rename(ending, job.names)
        if isinstance(renamed, e.Occurs) and ending.name == name:
            return renamed.arguments
    return None
