"""A plan: what a test needs, in variables, before the solver has chosen its objects. Times are in seconds."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import chain, filterfalse, product

from msgspec.structs import replace as changed

from situate.generate.identity import renamed_roles
from situate.generate.solver.demand import Demand, Role
from situate.model import expression as e
from situate.model.event import Appear, Disappear, Event, late_objects, objects_of, rename_event
from situate.model.expression import Expression, Fragment, Value, Variable, free_objects
from situate.model.roles import Assignment, Driver
from situate.model.scenario import Scenario
from situate.model.shape import Point
from situate.model.specification import Setting, Specification

SUBJECT = "(subject)"
"""The variable for the object under test. No user's name has parentheses."""

LEAD = 1.5
"""How long the subject gets to set off before the first thing happens to it."""

STEP = 0.1
"""What keeps two events in different steps of a usual simulator."""

Pair = tuple[str, str]


@dataclass(frozen=True, kw_only=True)
class Phase:
    """What happens at one time."""

    time: float
    when: tuple[Expression, ...] = ()  # what the subject must do first
    reach: tuple[Expression, ...] = ()  # conditions on values and links, for Change, Link and Unlink to bring about
    events: tuple[Event, ...] = ()  # they follow `reach`; their `after` counts within the phase
    lasting: bool = False  # what follows does not wait for these events to end


@dataclass(frozen=True)
class Meeting:
    """How a further robot is to meet the subject."""

    kind: str  # one of `MEETINGS` in `coverage/missions.py`
    place: str | Point | None = None  # an object of the site, or a point in a narrow part of the way
    lag: float = 0.0  # the metres by which the further robot is late
    heading: float | None = None  # the subject passes the place within a right angle of this


@dataclass(frozen=True, kw_only=True)
class Stage:
    """What is left to do, once the solver has answered, for a plan that was put into a mission."""

    travel: float  # how long the stand-in takes for its way
    start: tuple[Expression, ...] = ()  # conditions for placement alone, which put the robots on their routes
    staying: tuple[str, ...] = ()  # the missions' variables, whose objects do not leave
    usual: tuple[tuple[str, str, Value], ...] = ()  # each object, attribute and value of the undisturbed mission
    is_tied: bool = False  # what appears near the robot also has a place of its own, which the robot has yet to reach


@dataclass(frozen=True)
class Plan:
    """The variables of one fragment stand for distinct objects, and a name in two fragments for the same object."""

    fragment: Fragment = field(default_factory=Fragment)
    _: KW_ONLY
    why: str = ""
    others: tuple[Fragment, ...] = ()
    preferred: tuple[Fragment, ...] = ()  # given up if no test can hold them
    apart: tuple[Pair, ...] = ()
    fresh: tuple[str, ...] = ()  # come or go: neither the subject nor part of the base scene
    events: tuple[Event, ...] = ()  # with their own timing
    phases: tuple[Phase, ...] = ()  # in order; the last is at the activation
    lead: float = LEAD  # the time of the first phase
    # These six go to the solver as they are: see `Demand`.
    broken: tuple[str, ...] = ()
    breakable: tuple[str, ...] = ()
    least: int = 0
    seed: int | None = None
    minimal: bool = True
    drawn: bool = False
    duration: float | None = None
    stand_in: tuple[str, Scenario] | None = None  # a goal that the test ticks if it triggers this scenario
    literal: bool = False  # the user's own: nothing is added, and the objects take the names of the variables
    drivers: tuple[Driver, ...] = ()
    assignments: tuple[Assignment, ...] = ()  # the missions' variables and events are among the plan's
    expect: tuple[str, ...] = ()
    breaks: tuple[str, ...] = ()  # the assumptions that it breaks on purpose
    keeps_assumptions: bool = False  # though it is `literal`; any other plan does in any case
    # These five are for projects with missions: see `missions/staging.py`.
    episodes: tuple[tuple[Phase, ...], ...] = ()  # further rows like `phases`, none of which waits for another
    mission: str | None = None  # by default any
    meeting: Meeting | None = None
    is_whole_way: bool = False  # the robot drives a long route from its start
    stage: Stage | None = None

    @property
    def fragments(self) -> tuple[Fragment, ...]:
        return tuple(fragment for fragment in (self.fragment, *self.others) if fragment != Fragment())

    @property
    def variables(self) -> dict[str, str]:
        """The class of each variable, as it was first declared."""
        types = {}
        for fragment in reversed(self.fragments):
            for variable in reversed(fragment.variables):
                types[variable.name] = variable.type
        return types

    @property
    def length(self) -> float:
        return self.phases[-1].time - self.phases[0].time if self.phases else 0.0

    @property
    def rows(self) -> tuple[tuple[Phase, ...], ...]:
        return tuple(filter(None, (self.phases, *self.episodes)))

    @property
    def all_phases(self) -> tuple[Phase, ...]:
        return tuple(chain.from_iterable(self.rows))

    def with_rows(self, rows: Iterable[Iterable[Phase]]) -> "Plan":
        filled = tuple(filter(None, map(tuple, rows)))
        return replace(self, phases=filled[0] if filled else (), episodes=filled[1:])

    def with_phases(self, change: Callable[[Phase], Phase]) -> "Plan":
        return self.with_rows(map(change, row) for row in self.rows)

    def are_apart(self, one: str, other: str) -> bool:
        """Whether two variables must stand for different objects."""
        groups = ({variable.name for variable in fragment.variables} for fragment in self.fragments)
        return one != other and any({one, other} <= set(group) for group in chain(groups, self.apart))

    def holding(self, *fragments: Fragment) -> "Plan":
        return replace(self, others=(*self.others, *fragments))

    def demand(self) -> Demand:
        roles: dict[str, Role] = {}
        shared: list[tuple[Role, Role]] = []
        for index, fragment in enumerate(self.fragments):
            for variable in fragment.variables:
                role = (index, variable.name)
                first = roles.setdefault(variable.name, role)
                if first != role:
                    shared.append((first, role))
        driven = [SUBJECT, *(one.robot for one in self.drivers), *(one.robot for one in self.assignments)]
        return Demand(
            fragments=self.fragments,
            shared=tuple(shared),
            apart=tuple((roles[one], roles[other]) for one, other in self.apart),
            fresh=tuple(roles[name] for name in self.fresh),
            unsited=tuple(roles[name] for name in driven if name in roles),
            broken=self.broken,
            breakable=tuple(name for name in self.breakable if name not in self.broken),
            least=self.least,
            seed=self.seed,
            minimal=self.minimal,
            drawn=self.drawn,
        )


def renamed_plan(plan: Plan, names: Mapping[str, str]) -> Plan:
    """Variables of different fragments that get one name become one variable."""

    def new(name: str) -> str:
        return names.get(name, name)

    def conditions(old: tuple[Expression, ...]) -> tuple[Expression, ...]:
        return tuple(e.rename(condition, names) for condition in old)

    def events(old: tuple[Event, ...]) -> tuple[Event, ...]:
        return tuple(rename_event(event, names) for event in old)

    def fragment(old: Fragment) -> Fragment:
        return Fragment(tuple(Variable(new(one.name), one.type) for one in old.variables), conditions(old.conditions))

    def phase(old: Phase) -> Phase:
        return replace(old, when=conditions(old.when), reach=conditions(old.reach), events=events(old.events))

    drivers, assignments = renamed_roles(plan.drivers, plan.assignments, names)
    return replace(
        plan.with_phases(phase),
        fragment=fragment(plan.fragment),
        others=tuple(map(fragment, plan.others)),
        preferred=tuple(map(fragment, plan.preferred)),
        apart=tuple((new(one), new(other)) for one, other in plan.apart),
        fresh=tuple(map(new, plan.fresh)),
        events=events(plan.events),
        drivers=drivers,
        assignments=assignments,
    )


def written_plan(specification: Specification, setting: Setting) -> Plan:
    base = specification.base.fragment if specification.base else Fragment()
    own = tuple(variable for variable in setting.fragment.variables if variable not in base.variables)
    # The solver lets a plan share objects with the base scene, but a written test's variables are new objects.
    distinct = (
        e.Not(e.Same((variable.name, fixed.name)))
        for variable, fixed in product(own, base.variables)
        if specification.metamodel.overlaps(variable.type, fixed.type)
    )
    conditions = (condition for condition in setting.fragment.conditions if condition not in base.conditions)
    title = f": {setting.title}" if setting.title else ""
    return Plan(
        Fragment(own, (*conditions, *distinct)),
        why=f"Written by hand as {setting.name}{title}.",
        events=setting.events,
        fresh=late_variables(own, setting),
        breakable=tuple(specification.constraints),
        duration=setting.duration,
        literal=True,
        drivers=setting.drivers,
        assignments=setting.assignments,
        expect=setting.expect,
    )


def context_plan(context: Setting) -> Plan:
    """For the smallest valid context that holds the fragment."""
    fresh = late_variables(context.fragment.variables, context)
    why = f"The smallest valid context that holds {context.name}."
    return Plan(context.fragment, why=why, events=context.events, fresh=fresh, literal=True)


def written_settings(specification: Specification) -> list[Setting]:
    """All in which the user can write events for a test: tests, contexts, missions and the base scene."""
    settings = [*specification.tests.values(), *specification.contexts.values(), *specification.missions.values()]
    return [*settings, specification.base] if specification.base else settings


def late_variables(variables: tuple[Variable, ...], setting: Setting) -> tuple[str, ...]:
    late = late_objects(setting.events)
    return tuple(variable.name for variable in variables if variable.name in late)


def objects_acted_on(plan: Plan, more: Iterable[Event]) -> Iterator[str]:
    """The objects that the plan's events, and these further ones, need in order to happen."""
    events = [*more, *plan.events]
    for phase in plan.all_phases:
        yield from free_objects(e.And(phase.reach))
        events += phase.events
    for event in events:
        yield from objects_of(changed(event, when=None))
    yield from (driver.robot for driver in plan.drivers)


def grouped(groups: Iterable[Iterable[Variable]], conditions: Iterable[Expression]) -> tuple[Fragment, ...]:
    """Fragments that give each condition to the first group of distinct variables that has all it names."""
    homes: list[tuple[dict[str, Variable], dict[Expression, None]]] = []
    declared: dict[str, Variable] = {}
    for group in groups:
        variables = {variable.name: variable for variable in group}
        homes.append((variables, {}))
        declared = variables | declared
    for condition in conditions:
        needed = {name: declared[name] for name in free_objects(condition) if name in declared}
        for variables, own in homes:
            if needed.keys() <= variables.keys():
                own[condition] = None
                break
        else:
            homes.append((needed, {condition: None}))
    return tuple(Fragment(tuple(variables.values()), tuple(own)) for variables, own in homes)


def joined(first: Plan, second: Plan, offset: float) -> Plan:
    """Both plans on one time line, with the second's activation `offset` after the first's.

    They have no variable in common but the subject. What comes or goes for one is kept out of the other.
    """
    end = first.phases[-1].time if first.phases else 0.0
    shift = end + offset - (second.phases[-1].time if second.phases else 0.0)
    later = (replace(phase, time=round(phase.time + shift, 6)) for phase in second.phases)
    apart = tuple(
        (one, other)
        for one, other in product(first.variables, second.variables)
        if (one in first.fresh or other in second.fresh) and SUBJECT not in (one, other)
    )
    return replace(
        first,
        others=(*first.others, *second.fragments),
        preferred=(*first.preferred, *second.preferred),
        apart=(*first.apart, *second.apart, *apart),
        fresh=(*first.fresh, *second.fresh),
        breakable=(*first.breakable, *second.breakable),
        breaks=tuple(dict.fromkeys((*first.breaks, *second.breaks))),
        phases=tuple(sorted((*first.phases, *later), key=lambda phase: phase.time)),
        lead=min(first.lead, second.lead),
    )


def cleared(plan: Plan, offset: float) -> Plan:
    """The plan, and `offset` after its activation, the leaving of all that it brought."""
    is_left: dict[str, bool] = {}
    for phase in plan.phases:
        for event in phase.events:
            if isinstance(event, Appear | Disappear):
                is_left[event.object] = isinstance(event, Appear)
    leaving = tuple(Disappear(name) for name in is_left if is_left[name])
    return joined(plan, Plan(phases=(Phase(time=0, events=leaving),)), offset)


def loosened(plan: Plan) -> Plan:
    """Without the conditions that speak against objects. A context holds also those that are absent at the time."""
    return _without(plan, lambda part: is_quantified(part) and not isinstance(part, e.Exists))


def deferred(plan: Plan) -> Plan:
    """Events set the plan's values and links just before it needs them, so the start is free for other plans."""
    conditions = chain.from_iterable(fragment.conditions for fragment in plan.fragments)
    reach = tuple(filter(is_settable, conditions))
    if not reach or not plan.phases:
        return plan
    setting = Phase(time=plan.phases[0].time - STEP, reach=reach)
    return replace(_without(plan, is_settable), phases=(setting, *plan.phases))


def _without(plan: Plan, unwanted: Callable[[Expression], bool]) -> Plan:
    first, *others = (
        Fragment(fragment.variables, tuple(filterfalse(unwanted, fragment.conditions)))
        for fragment in (plan.fragment, *plan.others)
    )
    return replace(plan, fragment=first, others=tuple(others))


def is_settable(condition: Expression) -> bool:
    """Whether Change, Link and Unlink events can decide the condition."""
    return not e.is_spatial(condition) and any(isinstance(node, e.Read | e.Linked) for node in e.walk(condition))


def is_quantified(condition: Expression) -> bool:
    return any(isinstance(node, e.Exists | e.Count) for node in e.walk(condition))
