"""Makes the draft of a staged plan fair to any sound controller: the way clears again, and there is time to drive it.

Whatever the test brings leaves again, and what it changes of the surroundings is put back. Each such event follows the
one that it undoes, and waits for nothing that a robot must do, so a robot that is held up cannot hold it up in turn.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from msgspec.structs import replace as changed

from situate.coverage.agency import Agency
from situate.generate.draft import Draft
from situate.generate.missions.pace import SLOWEST, Pace
from situate.generate.plan import Plan, Stage
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Appear, Change, Disappear, Event, Link, Unlink, Walking, late_objects
from situate.model.expression import BUILT_IN_ATTRIBUTES, Expression

SHARE_FOR_MEETING = 0.5
"""Of a mission's time, that is added for each further robot."""


def made_fair(agency: Agency, pace: Pace, draft: Draft, plan: Plan) -> Draft:
    assert plan.stage and plan.duration
    stage, test = plan.stage, draft.test
    clearing = _Clearing(agency, pace, draft, stage)
    spatial, claims = test.spatial, draft.claims
    if stage.is_tied:
        spatial, claims = tuple(map(clearing.once_under_way, spatial)), tuple(map(clearing.once_under_way, claims))
    pins = (e.rename(condition, draft.ids) for condition in stage.start)
    further = len(plan.drivers) - sum(
        len(agency.specification.missions[one.mission].drivers) for one in test.assignments
    )
    until = plan.duration * (1 + SHARE_FOR_MEETING * max(further, 0))
    if draft.remaining:
        until += draft.held_up + pace.hold_up * len(plan.rows)
    test = changed(test, spatial=(*spatial, *pins), events=clearing.events(), until=float(math.ceil(until)))
    return replace(draft, test=test, claims=claims)


def idle_robots(agency: Agency, test: AbstractTest) -> list[str]:
    """Those that nothing drives, although the user has not put them there."""
    base = agency.specification.base
    known = {*test.subjects, *agency.site, *(variable.name for variable in (base.fragment.variables if base else ()))}
    written = (agency.specification.missions[assignment.mission].fragment for assignment in test.assignments)
    stated = sum(agency.is_robot(variable.type) for fragment in written for variable in fragment.variables)
    robots = [item.id for item in test.objects if agency.is_robot(item.type)]
    return [id for id in robots if id not in known] if len(robots) > stated else []


class _Clearing:
    def __init__(self, agency: Agency, pace: Pace, draft: Draft, stage: Stage) -> None:
        self._agency = agency
        self._specification = specification = agency.specification
        self._pace = pace
        self._draft = draft
        self._test = test = draft.test
        self._types = {item.id: item.type for item in test.objects}
        self._late = late_objects(test.events)
        self._usual = {(draft.ids.get(name, name), attribute): value for name, attribute, value in stage.usual}
        self._staying = {draft.ids.get(name, name) for name in stage.staying}
        self._staying.update(specification.metamodel.individuals, test.subjects)
        if specification.base:
            self._staying.update(variable.name for variable in specification.base.fragment.variables)
        self._overdue = float(math.ceil(SLOWEST * stage.travel + draft.held_up + pace.stay))

    def events(self) -> tuple[Event, ...]:
        own = self._draft.remaining
        events = [self._guarded(event) if index in own else event for index, event in enumerate(self._test.events)]
        for id in self._types:
            if id not in self._staying:
                events += self._departures(id)
        for undoing in self._undoings():
            self._add_undoing(events, undoing)
        return tuple(events)

    def once_under_way(self, condition: Expression) -> Expression:
        """A condition between the subject and what appears is to bind at that moment, and not at the start."""
        names = e.free_objects(condition)
        if not e.is_spatial(condition) or self._test.subject not in names or self._late.isdisjoint(names):
            return condition
        is_at_start = e.Compare("<=", e.Measure("travelled", (self._test.subject or "",)), e.Constant(0.0))
        return e.Or((is_at_start, condition))

    def _departures(self, id: str) -> Iterator[Event]:
        events, remaining = self._test.events, self._draft.remaining
        entrances = [index for index, event in enumerate(events) if _enters(event, id)]
        for index in entrances[-1:]:
            later = events[index + 1 :]
            leaves = any(isinstance(event, Disappear) and event.object == id for event in later)
            if not leaves or any(event.when is not None or isinstance(event, Walking) for event in later):
                yield Disappear(id, after=index, delay=self._stay_after(index) if index in remaining else 0, maybe=True)
        if id in self._late:
            return
        shape = self._specification.shapes.get(self._types[id])
        if shape and shape.solid:
            near = (self._gap("<=", robot, id, self._pace.near) for robot in self._test.subjects)
            yield Disappear(id, when=e.any_of(near), delay=self._pace.stay + self._draft.held_up, maybe=True)
        yield Disappear(id, at=self._overdue, maybe=True)  # a robot may also wait for it from afar

    def _undoings(self) -> Iterator[Event]:
        """For the last word that the test has on each value and link of what stays, unless behaviours look after it."""
        starts = {(item.id, name): value for item in self._test.objects for name, value in item.values.items()}
        kept_up = {*BUILT_IN_ATTRIBUTES, *self._agency.switched, *self._agency.drifting}
        last: dict[tuple[str, ...], int] = {}
        for index in self._draft.remaining:
            match self._test.events[index]:
                case Change(id, attribute):
                    last[id, attribute] = index
                case Link(source, relation, target) | Unlink(source, relation, target):
                    last[source, relation, target] = index
        for (id, attribute), start in starts.items():
            if id not in self._staying or attribute in kept_up:
                continue
            usual = start if id in self._test.subjects else self._usual.get((id, attribute), start)
            if (id, attribute) in last:
                index = last[id, attribute]
                if getattr(self._test.events[index], "value", None) != usual:
                    yield Change(id, attribute, usual, after=index, delay=self._stay_after(index), maybe=True)
            elif start != usual:
                yield Change(id, attribute, usual, at=self._overdue, maybe=True)
        links = {(link.source, link.relation, link.target) for link in self._test.links}
        for key, index in last.items():
            event = self._test.events[index]
            if not isinstance(event, Link | Unlink) or isinstance(event, Link) == (key in links):
                continue
            if self._staying.issuperset((event.source, event.target)):
                opposite = Unlink if isinstance(event, Link) else Link
                delay = self._stay_after(index)
                yield opposite(event.source, event.relation, event.target, after=index, delay=delay, maybe=True)

    def _add_undoing(self, events: list[Event], event: Event) -> None:
        if isinstance(event, Change) and event.delay and self._changes_shape(event):
            # A `when` comes before the delay. So the delay goes to an event of its own, which changes nothing.
            events.append(changed(event, value=e.Read(event.object, event.attribute)))
            event = changed(event, after=len(events) - 1, delay=0.0)
        events.append(self._guarded(event))

    def _guarded(self, event: Event) -> Event:
        """A door closes on no robot, and not right before one."""
        if not isinstance(event, Change) or not self._changes_shape(event):
            return event
        metres = self._pace.stopping + self._pace.speed * event.delay
        clear = [self._gap(">=", robot, event.object, metres) for robot in self._test.subjects]
        return changed(event, when=e.all_of([*e.conjuncts(event.when), *clear] if event.when else clear))

    def _changes_shape(self, change: Change) -> bool:
        shapes = self._specification.state_shapes.get(self._types.get(change.object, ""), ())
        return any(e.Read(shape.variable, change.attribute) in e.walk(shape.condition) for shape in shapes)

    def _stay_after(self, index: int) -> float:
        return round(self._draft.remaining[index] + self._pace.stay, 6)

    def _gap(self, operator: e.Comparator, robot: str, id: str, metres: float) -> Expression:
        return e.Compare(operator, e.Measure("gap", (robot, id)), e.Constant(round(metres, 2), f"{metres:.2f} m"))


def _enters(event: Event, id: str) -> bool:
    return isinstance(event, Appear) and event.object == id
