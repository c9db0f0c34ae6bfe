"""Turns a plan and the solver's context into an abstract test with its list of events.

A plan's phases have times, but some wait for the subject. So each phase's events are chained to the last event before
them, and a wait shifts all that follows.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from msgspec.structs import replace

from situate.generate.identity import renamed_roles, renamed_test
from situate.generate.plan import SUBJECT, Phase, Plan
from situate.generate.solver.demand import Demand, Solution
from situate.generate.solver.search import Solver
from situate.model import expression as e
from situate.model.context import AbstractTest, Context, ContextObject
from situate.model.event import Change, Drop, Event, Link, Move, Send, Unlink, Walking, rename_event
from situate.model.expression import Expression, Fragment, Variable
from situate.model.roles import Assignment, Driver
from situate.model.scenario import Scenario
from situate.model.specification import Specification
from situate.semantics.world import World, world_of

SLACK = 2.0
WALK = 6.0
WAIT = 2.0
"""Seconds allowed for: after a test's last phase, for each of its walks, and in a mission for each of its waits."""


@dataclass(frozen=True)
class Draft:
    """A test that has yet to be placed and rehearsed."""

    test: AbstractTest
    expected: tuple[Event, ...] = ()  # the subject's part, numbered on from the end of the test's events
    claims: tuple[Expression, ...] = ()  # what its scenes must match
    stand_in: tuple[str, Scenario] | None = None
    excused: tuple[str, ...] | None = None  # the constraints that its events may break; the user's own may break any
    is_written: bool = True  # by the user, so it may break assumptions
    ids: Mapping[str, str] = field(default_factory=dict)  # of the object that each variable stands for
    remaining: Mapping[int, float] = field(default_factory=dict)  # for each event of a phase, how long its row goes on
    held_up: float = 0.0  # how long all rows of phases last


def draft_test(specification: Specification, solver: Solver, plan: Plan, solution: Solution, usual: float) -> Draft:
    """`solver` finds the later states, and `usual` is the duration of a test that does not say."""
    ids: dict[str, str] = {}  # of the object that each variable stands for
    for binding in solution.bindings:
        ids.update(binding)
    base, context = specification.base, solution.context
    schedule = _EventSchedule(specification, solver, world_of(specification, context), ids, base.events if base else ())
    schedule.events += [rename_event(event, ids, len(schedule.events)) for event in plan.events]
    remaining: dict[int, float] = {}
    for row in plan.rows:
        schedule.start_row()
        for number, phase in enumerate(row):
            time, first = round(plan.lead + phase.time - row[0].time, 6), len(schedule.events)
            schedule.add(phase, time, (*solution.violates, *plan.breakable))
            remaining |= dict.fromkeys(range(first, len(schedule.events)), span_of(row[number:]))
    drivers = (*(base.drivers if base else ()), *plan.drivers)
    assignments = (*(base.assignments if base else ()), *plan.assignments)
    drivers, assignments = renamed_roles(drivers, assignments, ids)
    test = AbstractTest(
        objects=tuple(_without_outputs(specification, item) for item in context.objects),
        links=context.links,
        spatial=context.spatial,
        why=plan.why,
        violates=solution.violates,
        events=tuple(schedule.events),
        subject=_subject(specification, context, ids.get(SUBJECT, solution.subject), drivers, assignments),
        until=_duration(specification, plan, usual),
        drivers=drivers,
        assignments=assignments,
        expect=plan.expect,
        breaks=plan.breaks,
    )
    if plan.literal:
        names = _written_names(specification, test, ids)
        test = renamed_test(test, names)
        ids = {name: names.get(id, id) for name, id in ids.items()}
    claims: list[Expression] = []
    for fragment in plan.fragments:
        classes = [e.IsA(variable.name, variable.type) for variable in fragment.variables]
        claims += [e.rename(condition, ids) for condition in (*classes, *fragment.conditions)]
    excused = None if plan.literal else plan.breakable
    held_up = sum(map(span_of, plan.rows))
    expected = tuple(schedule.expected)
    return Draft(test, expected, tuple(claims), plan.stand_in, excused, ids=ids, remaining=remaining, held_up=held_up)


def span_of(phases: Sequence[Phase]) -> float:
    """From the first of the phases to the last, with time for their walks and waits."""
    walks = sum(isinstance(event, Walking) for phase in phases for event in phase.events)
    waits = 0 if walks else sum(bool(phase.when) for phase in phases[1:])
    return round(phases[-1].time - phases[0].time + WALK * walks + WAIT * waits, 6)


def _without_outputs(specification: Specification, item: ContextObject) -> ContextObject:
    """The solver gives every attribute a value, but an output is the controller's to set."""
    values = {name: value for name, value in item.values.items() if not specification.is_output(item.type, name)}
    return replace(item, values=values)


def _subject(
    specification: Specification,
    context: Context,
    chosen: str | None,
    drivers: Sequence[Driver],
    assignments: Sequence[Assignment],
) -> str | None:
    """A robot with a mission and no driver; or else the solver's choice, unless that one has a driver."""
    driven = {driver.robot for driver in drivers}
    candidates = [*(assignment.robot for assignment in assignments), chosen]
    if chosen in driven and specification.subject:
        is_a = specification.metamodel.is_a
        candidates += [item.id for item in context.objects if is_a(item.type, specification.subject)]
    return next((id for id in candidates if id not in driven), None)


def _duration(specification: Specification, plan: Plan, usual: float) -> float | None:
    """That of the plan or the base scene, unless the phases need longer."""
    stated = plan.duration or (specification.base.duration if specification.base else None)
    events = chain.from_iterable(phase.events for phase in plan.phases)
    walks = sum(isinstance(event, Move) for event in events)
    needed = plan.lead + plan.length + SLACK + WALK * walks
    if plan.phases and needed > (stated or usual):
        return float(math.ceil(needed))
    return stated


def _written_names(specification: Specification, test: AbstractTest, ids: Mapping[str, str]) -> dict[str, str]:
    """By id, the name that the user gave each object. None at all if two objects would then share a name."""
    fixed = set(specification.metamodel.individuals)
    if specification.base:
        fixed.update(variable.name for variable in specification.base.fragment.variables)
    names = {id: name for name, id in ids.items() if id not in fixed and name != SUBJECT}
    distinct = {names.get(item.id, item.id) for item in test.objects}
    return names if len(distinct) == len(test.objects) else {}


class _EventSchedule:
    """A test's events so far, and the world that they lead to."""

    def __init__(
        self,
        specification: Specification,
        solver: Solver,
        world: World,
        ids: Mapping[str, str],
        base: tuple[Event, ...],
    ) -> None:
        self._specification = specification
        self._solver = solver
        self._world = world
        self._ids = ids
        self.events = list(base)
        self.expected: list[Event] = []
        self.start_row()

    def start_row(self) -> None:
        """The phases that follow do not wait for those before."""
        self._last: int | None = None  # the index of the last phase's last event
        self._time = self._waited = 0.0  # of that event, and of it or the last wait since
        self._waits: list[Expression] = []  # of the phases since

    def add(self, phase: Phase, time: float, breakable: tuple[str, ...]) -> None:
        when = [e.rename(condition, self._ids) for condition in phase.when]
        reach = tuple(e.rename(condition, self._ids) for condition in phase.reach)
        changes = list(self._changes(reach, breakable))
        own = [rename_event(event, self._ids, len(changes)) for event in phase.events]
        events = [*changes, *(event for event in own if not self._is_action(event))]
        if events:
            self._chain(events, when, time)
            if not phase.lasting:
                self._last = len(self.events) - 1
                self._time = time
            self._waited = self._time
            self._waits = []
        elif when:
            self._expect(own, when, time)
            self._waited = time
            self._waits = when

    def _expect(self, actions: list[Event], when: list[Expression], time: float) -> None:
        """A phase that is all the subject's doing adds nothing to the test, but the rehearsal has to play it."""
        state = _all([condition for condition in when if not isinstance(condition, e.Occurs)])
        events: list[Event] = [replace(action, delay=time - self._time) for action in actions]
        for event in events or [Drop("", 0.0)]:  # a Drop of nothing stands for a bare wait
            self.expected.append(replace(event, after=self._last, when=state))

    def _chain(self, events: list[Event], when: list[Expression], time: float) -> None:
        gap, offset = round(time - self._waited, 6), len(self.events)
        # A state must hold when the event happens, so the gap cannot be a delay that follows it.
        is_delayed = bool(self._waits) or (self._last is not None and not when)
        for event in events:
            if event.after is not None:  # it follows another event of its phase
                self.events.append(replace(event, after=event.after + offset))
                continue
            conditions = [*self._waits, *when]
            if event.when is not None:
                conditions.append(event.when)
            at = event.at if is_delayed else max(event.at, time)
            delay = event.delay + (gap if is_delayed else 0.0)
            self.events.append(replace(event, at=at, after=self._last, when=_all(conditions), delay=round(delay, 6)))

    def _is_action(self, event: Event) -> bool:
        return isinstance(event, Send) and self._specification.signals[event.name].kind == "action"

    def _changes(self, conditions: tuple[Expression, ...], breakable: tuple[str, ...]) -> Iterator[Event]:
        """Asks the solver for a state of like objects in which the conditions hold, and goes there."""
        world, whole = self._world, e.And(conditions)
        ids = [id for id in e.free_objects(whole) if world.entity(id).present]
        if not ids:
            return
        names = {id: f"v{index}" for index, id in enumerate(ids)}
        variables = tuple(Variable(names[id], world.entity(id).type) for id in ids)
        same_classes = (e.IsA(variable.name, variable.type, True) for variable in variables)
        fragment = Fragment(variables, (*same_classes, *(e.rename(condition, names) for condition in conditions)))
        answer = self._solver.solve(Demand(fragments=(fragment,), breakable=breakable))
        if not isinstance(answer, Solution):
            return  # the rehearsal will show that the goal is missed
        later = world_of(self._specification, answer.context)
        twin = {id: answer.bindings[0][names[id]] for id in ids}  # each object's like in the later state
        for node in dict.fromkeys(e.walk(whole)):
            if isinstance(node, e.Read) and node.owner in twin:
                value = later.entity(twin[node.owner]).values.get(node.attribute)
                if self._specification.is_output(world.entity(node.owner).type, node.attribute):
                    continue
                if value is not None and value != world.entity(node.owner).values.get(node.attribute):
                    world.change(node.owner, {node.attribute: value})
                    yield Change(node.owner, node.attribute, value)
            elif isinstance(node, e.Linked) and twin.keys() >= set(node.objects):
                source, target = node.objects
                is_linked = twin[target] in later.links.targets(twin[source], node.reference)
                yield from self._relink(source, node.reference, target, is_linked)

    def _relink(self, source: str, name: str, target: str, wanted: bool) -> Iterator[Event]:
        links, reference = self._world.links, self._specification.metamodel.references[name]
        if wanted == (target in links.targets(source, name)):
            return
        gone = [] if wanted else [(source, target)]
        # A single-valued reference has to let go of its old partner first.
        if wanted and reference.functional:
            gone += [(source, other) for other in links.targets(source, name)]
        if wanted and reference.inverse_functional:
            gone += [(other, target) for other in links.sources(name, target)]
        for one, other in gone:
            links.remove(one, name, other)
            yield Unlink(one, name, other)
        if wanted:
            links.add(source, name, target)
            yield Link(source, name, target)


def _all(conditions: Sequence[Expression]) -> Expression | None:
    return e.all_of(dict.fromkeys(conditions)) if conditions else None
