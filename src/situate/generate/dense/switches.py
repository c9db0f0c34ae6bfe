"""What a dense test can do with its objects: send a message, or switch an object, a value or a link on and off.

Each switch knows the stimuli that it is expected to give, so that rows can be compared without playing them. That takes
every spatial condition as met, and only guides the choice: what a test really has is what its rehearsal shows.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from random import Random
from typing import TypeVar

from msgspec.structs import replace as changed

from situate.coverage.agency import Agency
from situate.coverage.stimuli import IT, Stimuli
from situate.generate.dense.cast import Cast, MessageForm
from situate.generate.dense.fairness import Fairness
from situate.generate.draft import Draft
from situate.generate.plan import SUBJECT
from situate.generate.playing import values_to_try
from situate.generate.timeline import candidate_numbers
from situate.model import expression as e
from situate.model.event import Appear, Change, Disappear, Event, Fault, Link, Send, Unlink, rename_event
from situate.model.expression import Expression, Fragment, Value
from situate.semantics.matcher import bindings, evaluate
from situate.semantics.world import World, world_of

MAX_VALUES = 10
MAX_LINKS = 4
MAX_RECEIVERS = 3
"""Switches of each kind in one test; and objects for one form of a message."""
CLOSE_TO_BOUND = 0.04

T = TypeVar("T")
Expected = tuple[int, str | None]
"""A stimulus and its object."""


@dataclass(eq=False)
class Switch:
    family: str  # those of one family are much alike
    on: Event
    off: Event | None = None  # a message has none, and can always be sent again
    slot: tuple[str, ...] = ()  # of switches with one slot, one is on at a time, and their events keep their order
    needs: list["Switch"] = field(default_factory=list)  # those that must be on before it
    ender: "Switch | None" = None  # of a message that stays in force
    when_on: Sequence[Expected] = ()
    when_off: Sequence[Expected] = ()


class Board:
    """The switches of one test."""

    def __init__(
        self, agency: Agency, stimuli: Stimuli, fairness: Fairness, demands: Sequence[Expression], draft: Draft
    ) -> None:
        """`demands` must hold at every instant."""
        self._agency = agency
        self._specification = agency.specification
        self._stimuli = stimuli
        self._fairness = fairness
        self._draft = draft
        self._test = draft.test
        self.spacing = fairness.spacing
        self._late: list[str] = []
        self._demands = [demand for demand in demands if not e.needs_placing(demand)]
        self._allowed: dict[frozenset[Switch], bool] = {}
        self._reserved: list[Switch] = []
        self.switches: list[Switch] = []
        self.obstacles: list[Switch] = []  # those of them that come right before the robot

    def wire(self, cast: Cast, random: Random) -> None:
        self._late = [self._draft.ids[name] for name in cast.coming]
        self._keep_who_is_needed()
        self._demands = [demand for demand in self._demands if evaluate(self._world(()), demand)]
        types = {item.id: item.type for item in self._test.objects}
        comers = {id: Switch(self._family(types[id]), Appear(id), Disappear(id), (id,)) for id in self._late}
        for switch in comers.values():
            if not self.allows([switch]):  # such as a child, who needs an adult
                switch.needs = [other for other in comers.values() if self.allows([other, switch])][:1]
        values, links = list(self._values(comers, random)), list(self._links(comers))
        candidates = [*comers.values(), *_some(values, MAX_VALUES, random), *_some(links, MAX_LINKS, random)]
        self.switches = [one for one in candidates if self.allows([*all_needed(one), one])]
        for switch in self.switches:
            self._expect(switch)
        for name, unheard in cast.unheard.items():
            if comer := comers.get(self._draft.ids[name]):
                comer.when_on = [one for one in comer.when_on if self._stimuli.all[one[0]].name not in unheard]
        obstacles = (comers.get(self._draft.ids[name]) for name in cast.obstacles)
        self.obstacles = [one for one in obstacles if one and one in self.switches and not one.needs]
        self._add_messages(cast.messages, comers, random)

    @property
    def absent(self) -> list[str]:
        """The objects that are not there at the start."""
        return self._late

    def keep_room_for(self, switch: Switch) -> None:
        """From now on, the board allows only what can be on both with this switch and without it."""
        self._reserved.append(switch)

    def allows(self, switches: Iterable[Switch]) -> bool:
        """Whether the world keeps all demands with these switches on."""
        on = [switch for switch in switches if switch.off]
        return self._keeps_demands(on) and self._keeps_demands([*on, *self._reserved])

    def _keeps_demands(self, on: list[Switch]) -> bool:
        key = frozenset(on)
        if key not in self._allowed:
            world = self._world(on) if self._demands else None
            self._allowed[key] = world is None or all(evaluate(world, demand) for demand in self._demands)
        return self._allowed[key]

    def _keep_who_is_needed(self) -> None:
        """Objects stay throughout if a demand would be broken without them, as one that there is always a nurse."""
        coming, whole = self._late, world_of(self._specification, self._test)
        demands = [demand for demand in self._demands if evaluate(whole, demand)]

        def can_be_absent(ids: list[str]) -> bool:
            self._late = ids
            world = self._world(())
            return all(evaluate(world, demand) for demand in demands)

        late = list(coming)
        while late and not can_be_absent(late):
            late.pop()
        for id in coming[len(late) :]:
            if can_be_absent([*late, id]):
                late.append(id)
        self._late = late

    def _world(self, on: Collection[Switch]) -> World:
        world = world_of(self._specification, self._test)
        events = [switch.on for switch in on]
        for event in events:
            match event:
                case Change(id, attribute, value):
                    world.change(id, {attribute: value})
                case Link(source, relation, target):
                    world.links.add(source, relation, target)
                case Unlink(source, relation, target):
                    world.links.remove(source, relation, target)
        there = {event.object for event in events if isinstance(event, Appear)}
        for id in set(self._late) - there:
            world.disappear(id)
        return world

    def _family(self, type: str) -> str:
        is_a = self._specification.metamodel.is_a
        return next((actor for actor in self._stimuli.actors if is_a(type, actor)), type)

    def _values(self, comers: dict[str, Switch], random: Random) -> Iterator[Switch]:
        """For each object and attribute: a value on each other side of its thresholds."""
        specification, world = self._specification, world_of(self._specification, self._test)
        by_attribute: dict[tuple[str, str], list[Expression]] = defaultdict(list)
        for type, condition in self._stimuli.thresholds:
            attribute = next(node.attribute for node in e.walk(condition) if isinstance(node, e.Read))
            for entity in world.instances(type) if self._may_change(attribute) else ():
                by_attribute[entity.id, attribute].append(e.rename(condition, {IT: entity.id}))
        for (id, attribute), conditions in by_attribute.items():
            entity = world.entity(id)
            rest = entity.values.get(attribute)
            if rest is None or specification.is_output(entity.type, attribute):
                continue
            needs = [comers[id]] if id in comers else []
            sides = {tuple(evaluate(world, condition) for condition in conditions)}
            for value in self._candidates(world, id, attribute, e.And(tuple(conditions)), random):
                world.change(id, {attribute: value})
                side = tuple(evaluate(world, condition) for condition in conditions)
                switch = Switch(
                    attribute, Change(id, attribute, value), Change(id, attribute, rest), (id, attribute), needs
                )
                if side not in sides and self.allows([*all_needed(switch), switch]):
                    sides.add(side)
                    yield switch

    def _candidates(self, world: World, id: str, name: str, condition: Expression, random: Random) -> list[Value]:
        """A value that drifts is set only just past its bound, as the drift would: a battery runs low, and not flat."""
        type = world.entity(id).type
        attribute = self._specification.metamodel.attributes_of(type)[name]
        values = values_to_try(world, type, name, condition)
        if name in self._agency.drifting and attribute.type == "real":
            numbers = candidate_numbers(condition, self._specification.unit_of(type, name))
            marks = [number for number in numbers if number + 1 in numbers and number - 1 in numbers and number]
            values = [round(mark * (1 + sign * CLOSE_TO_BOUND), 6) for mark in marks for sign in (1, -1)]
        elif attribute.type in ("real", "integer"):
            values = values[:-3] or values  # the last three are no matter of the condition
        low, high = attribute.minimum, attribute.maximum
        numbers_only = (value for value in values if not isinstance(value, str))
        outside = [one for one in numbers_only if (low is not None and one < low) or (high is not None and one > high)]
        values = [value for value in values if value not in outside]
        return random.sample(values, len(values))

    def _may_change(self, name: str) -> bool:
        """Whether a robot can learn of it, and nothing else looks after it."""
        is_left = name in self._agency.switched or name in self._fairness.untouchable
        return name in self._fairness.noticed and not is_left

    def _links(self, comers: dict[str, Switch]) -> Iterator[Switch]:
        world = world_of(self._specification, self._test)
        stored = set(world.links.stored())
        for fragment in self._stimuli.states:
            linked = fragment.conditions[0] if fragment.conditions else None
            if not isinstance(linked, e.Linked) or not self._may_change(linked.reference):
                continue
            for binding in islice(bindings(world, Fragment(fragment.variables)), MAX_LINKS):
                source, target = (entity.id for entity in binding.values())
                link = source, linked.reference, target
                needs = [comers[id] for id in (source, target) if id in comers]
                if link in stored:
                    yield Switch(linked.reference, Unlink(*link), Link(*link), link, needs)
                elif self._is_free(world, *link):
                    yield Switch(linked.reference, Link(*link), Unlink(*link), (linked.reference,), needs)

    def _is_free(self, world: World, source: str, name: str, target: str) -> bool:
        """Whether the link can be made beside those that are there, whatever rules the reference has."""
        links = world.links
        return not (links.targets(source, name) or links.sources(name, target) or links.targets(target, name))

    def _add_messages(self, forms: Iterable[MessageForm], comers: dict[str, Switch], random: Random) -> None:
        world = world_of(self._specification, self._test)
        sends: dict[Send, None] = {}
        for form in forms:
            options = ([entity.id for entity in world.instances(variable.type)] for variable in form.variables)
            choices = [ids for ids in islice(product(*options), 50) if len(set(ids)) == len(ids)]
            for ids in _some(choices, MAX_RECEIVERS, random):
                names = {variable.name: id for variable, id in zip(form.variables, ids, strict=True)}
                send = rename_event(form.send, names | {SUBJECT: self._test.subject or ""})
                assert isinstance(send, Send)
                sends[send] = None
        switches = [self.message_switch(send, comers) for send in sends]
        for switch in switches:
            endings = self._stimuli.all[switch.when_on[0][0]].ended_by
            enders = [other for other in switches if other.family in endings]
            alike = [other for other in enders if other.when_on[0][1] in (None, switch.when_on[0][1])]
            switch.ender = next(iter(alike or enders), None)
        self.switches += switches

    def message_switch(self, send: Send, comers: dict[str, Switch]) -> Switch:
        ids = [argument.object for argument in send.arguments if argument.object]
        needs = [comers[id] for id in (*ids, send.sender) if id in comers and comers[id] in self.switches]
        return Switch(
            send.name, send, needs=needs, when_on=[(self._stimuli.messages[send.name], next(iter(ids), None))]
        )

    def _expect(self, switch: Switch) -> None:
        needed = all_needed(switch)
        before, after = self._facts(self._world(needed)), self._facts(self._world([*needed, switch]))
        switch.when_on, switch.when_off = self._stimuli_between(before, after), self._stimuli_between(after, before)

    def _facts(self, world: World) -> list[Expected]:
        """The states that hold, and the messages whose rules do."""
        facts: list[Expected] = []
        for fragment, index in self._stimuli.states.items():
            if world.instances(fragment.variables[0].type):
                found = (next(iter(binding.values())).id for binding in bindings(world, _unplaced(fragment)))
                facts += ((index, id if self._stimuli.all[index].type else None) for id in found)
        for rule in self._specification.perceptions:
            about = next((argument.object for argument in rule.arguments if argument.object), None)
            for binding in bindings(world, _unplaced(rule.fragment)) if rule.name in self._stimuli.messages else ():
                facts.append((self._stimuli.messages[rule.name], binding[about].id if about in binding else None))
        return facts

    def _stimuli_between(self, before: list[Expected], after: list[Expected]) -> list[Expected]:
        ended = [(index + 1, id) for index, id in before if (index, id) not in after and self._stimuli.all[index].end]
        return [*ended, *(fact for fact in after if fact not in before)]


def all_needed(switch: Switch) -> list[Switch]:
    """In the order in which they are switched on."""
    needed: list[Switch] = []
    for other in switch.needs:
        needed += [*other.needs, other]
    return list(dict.fromkeys(needed))


def for_one(switch: Switch, robot: str) -> Switch:
    """A message or a fault for this robot alone, and so the message that ends it. Any other switch stays as it is."""
    if isinstance(switch.on, Fault):
        return replace(switch, on=changed(switch.on, robot=robot))
    if not isinstance(switch.on, Send):
        return switch
    ender = switch.ender and replace(switch.ender, on=changed(switch.ender.on, receiver=robot), ender=None)
    return replace(switch, on=changed(switch.on, receiver=robot), ender=ender)


def _some(items: list[T], most: int, random: Random) -> list[T]:
    return items if len(items) <= most else random.sample(items, most)


def _unplaced(fragment: Fragment) -> Fragment:
    """Without its spatial conditions."""
    conditions: list[Expression] = []
    for condition in e.conjuncts(e.And(fragment.conditions)):
        if isinstance(condition, e.Exists):
            conditions.append(e.Exists(_unplaced(condition.fragment)))
        elif not e.is_spatial(condition):
            conditions.append(condition)
    return Fragment(fragment.variables, tuple(conditions))
