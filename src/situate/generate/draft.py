"""Turns a plan and the solver's context into an abstract test with its row of events."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from situate.generate.identity import renamed_test
from situate.generate.plan import SUBJECT, Beat, Plan
from situate.generate.solver.demand import Demand, Solution
from situate.generate.solver.search import Solver
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Change, Drop, Event, Link, Move, Send, Unlink, rename_event
from situate.model.expression import Expression, Fragment, Variable
from situate.model.scenario import Scenario
from situate.model.specification import Specification
from situate.semantics.world import World, world_of

SLACK = 2.0
WALK = 6.0
"""Seconds allowed for: after a test's last beat, and for each of its walks."""


@dataclass(frozen=True)
class Draft:
    """A test that has yet to be placed and rehearsed."""

    test: AbstractTest
    expected: tuple[Event, ...] = ()  # the subject's part, which goes on where the test's row of events ends
    claims: tuple[Expression, ...] = ()  # what its scenes must match
    stand_in: tuple[str, Scenario] | None = None
    excused: tuple[str, ...] | None = None  # the constraints that its events may break; the user's own may break any


def realise(specification: Specification, solver: Solver, plan: Plan, solution: Solution, usual: float) -> Draft:
    """`solver` finds the later states, and `usual` is the duration of a test that does not say."""
    ids = {name: id for binding in solution.bindings for name, id in binding.items()}
    base, context = specification.base, solution.context
    row = _Row(specification, solver, world_of(specification, context), ids, base.events if base else ())
    row.events += [rename_event(event, ids, len(row.events)) for event in plan.events]
    for beat in plan.beats:
        row.add(beat, round(plan.lead + beat.time - plan.beats[0].time, 6), (*solution.violates, *plan.breakable))
    until = plan.duration or (base.duration if base else None)
    walks = sum(isinstance(event, Move) for beat in plan.beats for event in beat.events)
    if plan.beats and (needed := plan.lead + plan.length + SLACK + WALK * walks) > (until or usual):
        until = float(math.ceil(needed))
    test = AbstractTest(
        objects=context.objects,
        links=context.links,
        spatial=context.spatial,
        why=plan.why,
        violates=solution.violates,
        events=tuple(row.events),
        subject=ids.get(SUBJECT, solution.subject),
        until=until,
    )
    if plan.literal:
        fixed = {*specification.metamodel.individuals, *(v.name for v in (base.fragment.variables if base else ()))}
        names = {id: name for name, id in ids.items() if id not in fixed and name != SUBJECT}
        if len({names.get(item.id, item.id) for item in test.objects}) == len(test.objects):
            test, ids = renamed_test(test, names), {name: names.get(id, id) for name, id in ids.items()}
    claims = (
        e.rename(condition, ids)
        for fragment in plan.fragments
        for condition in (*(e.IsA(v.name, v.type) for v in fragment.variables), *fragment.conditions)
    )
    return Draft(test, row.expected(), tuple(claims), plan.stand_in, None if plan.literal else plan.breakable)


class _Row:
    """Chains each beat to the one before, so that a wait for the subject shifts all that follows."""

    def __init__(
        self,
        specification: Specification,
        solver: Solver,
        world: World,
        ids: Mapping[str, str],
        base: tuple[Event, ...],
    ) -> None:
        self._specification, self._solver, self._world, self._ids = specification, solver, world, ids
        self.events = list(base)
        self._expected: list[Event] = []
        self._last: int | None = None  # the index of the last beat's last event
        self._time = self._waited = 0.0  # of that event, and of it or the last wait since
        self._waits: list[Expression] = []  # of the beats since

    def expected(self) -> tuple[Event, ...]:
        return tuple(self._expected)

    def add(self, beat: Beat, time: float, breakable: tuple[str, ...]) -> None:
        when = [e.rename(condition, self._ids) for condition in beat.when]
        changes = list(self._changes(tuple(e.rename(condition, self._ids) for condition in beat.reach), breakable))
        own = [rename_event(event, self._ids, len(changes)) for event in beat.events]
        actions = [event for event in own if self._is_action(event)]
        events = [*changes, *(event for event in own if not self._is_action(event))]
        if not events:
            if when:  # a Drop of nothing stands for the wait
                state = [condition for condition in when if not isinstance(condition, e.Occurs)]
                for event in [replace(one, delay=time - self._time) for one in actions] or [Drop("", 0.0)]:
                    self._expected.append(replace(event, after=self._last, when=_all(state)))
                self._waits, self._waited = when, time
            return
        gap, offset = round(time - self._waited, 6), len(self.events)
        for event in events:
            if event.after is not None:
                self.events.append(replace(event, after=event.after + offset))
                continue
            # A state must hold when the event happens, so the gap cannot be a delay that follows it.
            delayed = bool(self._waits) or (self._last is not None and not when)
            self.events.append(
                replace(
                    event,
                    at=event.at if delayed else max(event.at, time),
                    after=self._last,
                    when=_all([*self._waits, *when, *filter(None, [event.when])]),
                    delay=round(event.delay + gap * delayed, 6),
                )
            )
        if not beat.lasting:
            self._last, self._time = len(self.events) - 1, time
        self._waited, self._waits = self._time, []

    def _is_action(self, event: Event) -> bool:
        return isinstance(event, Send) and self._specification.signals[event.name].kind == "action"

    def _changes(self, conditions: tuple[Expression, ...], breakable: tuple[str, ...]) -> Iterator[Event]:
        """Asks the solver for a state of the same objects in which the conditions hold, and goes there."""
        world, whole = self._world, e.And(conditions)
        ids = [id for id in e.free_objects(whole) if world.entity(id).present]
        if not ids:
            return
        names = {id: f"v{index}" for index, id in enumerate(ids)}
        variables = tuple(Variable(names[id], world.entity(id).type) for id in ids)
        exact = (e.IsA(variable.name, variable.type, True) for variable in variables)
        fragment = Fragment(variables, (*exact, *(e.rename(condition, names) for condition in conditions)))
        answer = self._solver.solve(Demand(fragments=(fragment,), breakable=breakable))
        if not isinstance(answer, Solution):
            return
        later, twin = world_of(self._specification, answer.context), {id: answer.bindings[0][names[id]] for id in ids}
        for node in dict.fromkeys(e.walk(whole)):
            if isinstance(node, e.Read) and node.owner in twin:
                value = later.entity(twin[node.owner]).values.get(node.attribute)
                if value is not None and value != world.entity(node.owner).values.get(node.attribute):
                    world.change(node.owner, {node.attribute: value})
                    yield Change(node.owner, node.attribute, value)
            elif isinstance(node, e.Linked) and twin.keys() >= set(node.objects):
                source, target = node.objects
                yield from self._relink(
                    source, node.reference, target, twin[target] in later.links.targets(twin[source], node.reference)
                )

    def _relink(self, source: str, name: str, target: str, wanted: bool) -> Iterator[Event]:
        links, reference = self._world.links, self._specification.metamodel.references[name]
        if wanted == (target in links.targets(source, name)):
            return
        gone = [] if wanted else [(source, target)]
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
