"""The target `openscenario`: an OpenSCENARIO 1.2 storyboard on an OpenDRIVE 1.7 road network.

A trigger there is an `or` of groups, each an `and` of simple conditions. So a `when` is multiplied out into that form,
up to `MOST_GROUPS`. One that cannot be said gets a warning, and waits for a variable that the user has to set.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, product
from typing import NamedTuple

from msgspec.structs import replace

from situate.base.units import unit_named
from situate.model import event as events
from situate.model import expression as e
from situate.model.expression import MIRRORED, NEGATED, Expression, Value
from situate.model.wording import describe
from situate.semantics.normal_form import Junction, unfold
from situate.targets.exported_roads import as_opendrive, routes
from situate.targets.road_links import road_links
from situate.targets.target import TEMPLATES, Target
from situate.targets.view import Item, Reaction, View

MOST_GROUPS = 64
MOST_BLOCKS = 2000
AXLES = 0.3
"""The share of a vehicle's length by which each axle lies from its middle."""

_RULES = {
    "<": "lessThan",
    "<=": "lessOrEqual",
    "==": "equalTo",
    "!=": "notEqualTo",
    ">=": "greaterOrEqual",
    ">": "greaterThan",
}
_CATEGORIES = {
    "vehicle": "bicycle bus car motorbike semitrailer trailer train tram truck van",
    "pedestrian": "animal pedestrian wheelchair",
    "object": "barrier building crosswalk gantry none obstacle parkingSpace patch pole railing roadMark soundBarrier "
    "streetLamp trafficIsland tree vegetation",
}


class TriggerCondition(NamedTuple):
    """`kind` is `variable`, `speed`, `travelled`, or a measure from `entity` to `other`."""

    kind: str
    rule: str
    value: Value
    entity: Item | None = None
    other: Item | None = None
    variable: str = ""
    planned: bool = False  # `other` has not appeared yet, and counts as standing at its planned place


class Step(NamedTuple):
    """One event of the test or of a behaviour, as the storyboard has it."""

    event: events.Event
    triggers: list[list[TriggerCondition]]  # it starts when all conditions of one group hold
    setting: tuple[str, Value] | None  # the variable that it sets, and the value
    is_added: bool  # to the variable's own


class Round(NamedTuple):
    """A behaviour for one choice of objects."""

    steps: list[Step]
    actor: Item | None  # whose speed it sets


class _Inexpressible(Exception):
    """OpenSCENARIO has no condition for it."""


class _Storyboard:
    """Attributes, links and presence become variables, which events set and conditions read."""

    def __init__(self, view: View) -> None:
        self._view = view
        self.variables: dict[str, Value] = {}
        self._names: dict[tuple[str, ...], str] = {}

    def variable(self, key: tuple[str, ...], initial: Value) -> str:
        if key not in self._names:
            name = f"{key[0]}{len(self._names) + 1}"  # numbered, as an id may hold any character
            self._names[key] = name
            self.variables[name] = initial
        return self._names[key]

    def attribute(self, id: str, name: str, like: Value) -> str:
        missing = type(like)()  # a variable has to have a value: 0, false or the empty text
        return self.variable(("value", id, name), self._view.by_id[id].values.get(name, missing))

    def link(self, source: str, relation: str, target: str) -> str:
        stored = any((one.source, one.relation, one.target) == (source, relation, target) for one in self._view.links)
        return self.variable(("link", source, relation, target), stored)

    def presence(self, id: str) -> str:
        return self.variable(("present", id), not self._view.by_id[id].late)

    def step(self, key: str, event: events.Event, *, is_planned: bool = False) -> Step:
        """With `is_planned`, it is a walk whose way is known."""
        increase = _increase(event)
        if increase is not None and isinstance(event, events.Change):
            setting = self.attribute(event.object, event.attribute, increase), increase
            return Step(event, self.trigger(key, event), setting, True)
        plain = None if is_planned else self.setting(event)
        return Step(event, self.trigger(key, event), plain, False)

    def round(self, number: int, reaction: Reaction) -> Round:
        """A behaviour's events. The first also waits for the conditions on its objects."""
        first, *others = reaction.events
        guarded = first
        if reaction.conditions:
            guarded = replace(first, when=e.And((*reaction.conditions, *filter(None, [first.when]))))
        steps = [self.step(f"{number}.{index}", event) for index, event in enumerate((guarded, *others))]
        steps[0] = steps[0]._replace(event=first)
        actors = set()
        for event in reaction.events:
            if isinstance(event, events.Halt) or (isinstance(event, events.Change) and event.attribute == "speed"):
                actors.add(event.object)
        if len(actors) > 1:
            self._view.fail(f"the behaviour {reaction.name} sets the speeds of several objects; split it")
        return Round(steps, self._view.by_id[actors.pop()] if actors else None)

    def ending(self) -> list[list[TriggerCondition]]:
        """Groups of conditions under which the one mission is done."""
        missions = self._view.missions
        if len(missions) == 1 and missions[0].done is not None:
            with suppress(_Inexpressible):
                return self._groups(missions[0].done, True, None)
        for one in missions:
            if one.done is not None:
                self._view.warn(f"the scenario runs for all its time, and does not stop when {one.mission} is done")
        return []

    def setting(self, event: events.Event) -> tuple[str, Value] | None:
        """The variable that the event sets, and its new value."""
        match event:
            case events.Change(value=e.Node()):
                pass
            case events.Appear() | events.Disappear():
                return self.presence(event.object), isinstance(event, events.Appear)
            case events.Link() | events.Unlink():
                return self.link(event.source, event.relation, event.target), isinstance(event, events.Link)
            case events.Change(id, attribute, bool() | int() | float() | str() as value) if (
                attribute not in e.BUILT_IN_ATTRIBUTES
            ):
                return self.attribute(id, attribute, value), value
            case events.Halt() | events.Change(attribute="speed"):
                return None
        kind = type(event).__name__.lower()
        self._view.warn(f"each '{kind}' event is a custom command, which the player must implement")
        return None

    def trigger(self, key: str, event: events.Event) -> list[list[TriggerCondition]]:
        """Groups of conditions: the event starts when all of one group hold."""
        if event.when is None:
            return [[]]
        coming = event.object if isinstance(event, events.Appear) else None
        with suppress(_Inexpressible):
            groups = self._groups(event.when, True, coming)
            if groups:
                return groups
        flag = self.variable(("when", key), False)
        self._view.warn(f"no condition says '{describe(event.when)}'; its event waits for the variable {flag}")
        return [[TriggerCondition("variable", "equalTo", True, variable=flag)]]

    def _groups(self, node: Expression, positive: bool, coming: str | None) -> list[list[TriggerCondition]]:
        """Of the condition if `positive`, else of its negation. `coming` is the object that the event makes appear."""
        unfolded = unfold(node, positive)
        if isinstance(unfolded, Junction):
            groups: list[list[TriggerCondition]] = [[]] if unfolded.every else []
            for operand, wanted in unfolded.parts:
                further = self._groups(operand, wanted, coming)
                if unfolded.every:
                    groups = [one + other for one, other in product(groups, further)]
                else:
                    groups += further
                if len(groups) > MOST_GROUPS:
                    raise _Inexpressible
            return groups
        node, positive = unfolded.atom, unfolded.truth
        match node:
            case e.Constant(value):
                return [[]] if bool(value) == positive else []
            case e.Related(body=body):
                return self._groups(body, positive, coming)
            case e.Present(id) if id in self._view.by_id:
                return [[TriggerCondition("variable", "equalTo", positive, variable=self.presence(id))]]
            case e.Read():
                return self._groups(e.Compare("==", node, e.TRUE), positive, coming)
            case e.Compare(operator, e.Constant() as left, right) if not isinstance(right, e.Constant):
                return self._groups(e.Compare(MIRRORED[operator], right, left), positive, coming)
            case e.Compare(operator, left, e.Constant(value)) if self._view.by_id.keys() >= {*e.free_objects(left)}:
                return [[self._compared(left, _RULES[operator if positive else NEGATED[operator]], value, coming)]]
        raise _Inexpressible

    def _compared(self, quantity: Expression, rule: str, value: Value, coming: str | None) -> TriggerCondition:
        items = self._view.by_id
        if any(items[id].shape == "area" for id in e.free_objects(quantity)) and e.is_spatial(quantity):
            raise _Inexpressible  # an area is no entity
        match quantity:
            case e.Converted(stored, unit) if isinstance(value, int | float):
                return self._compared(stored, rule, unit_named(unit).from_si(value), coming)
            case e.Read(id, "speed") if id != coming:
                return TriggerCondition("speed", rule, value, items[id])
            case e.Read(id, name) if name not in e.BUILT_IN_ATTRIBUTES and name in items[id].values:
                return TriggerCondition("variable", rule, value, variable=self.attribute(id, name, value))
            case e.Measure("travelled", (id,)) if rule.startswith("greater"):
                return TriggerCondition("travelled", rule, value, items[id])
            case e.Measure("distance" | "gap" | "timeToCollision" as name, objects):
                # What is yet to appear has a planned place, to measure a distance to, but no body and no speed.
                entity, other = reversed(objects) if objects[0] == coming else objects
                if name == "distance":
                    self._warn_of_axles(items[id] for id in objects if id != coming)
                if other != coming or name == "distance":
                    return TriggerCondition(name, rule, value, items[entity], items[other], planned=other == coming)
        raise _Inexpressible

    def _warn_of_axles(self, measured: Iterable[Item]) -> None:
        for item in filter(_origin, measured):
            self._view.warn(f"a player measures 'distance' from the rear axle of a {item.type}; 'gap' is exact")


def _origin(item: Item) -> float:
    """Metres from its pose forward to OpenSCENARIO's reference point, which for a vehicle is the rear axle.

    An `object` that has to be written as a vehicle has that axle under its pose, as a robot that turns on the spot has.
    """
    if item.model != "vehicle":
        return 0.0
    xs = [x for x, _ in item.points] or [0.0]
    return (max(xs) + min(xs)) / 2 - AXLES * item.length


def _straight_ways(view: View) -> dict[str, float]:
    """For each object that goes straight on when it has a speed: more metres than it can go."""
    speeds = {item.id: abs(item.speed) for item in view.objects if not item.is_driven}
    for event in chain(view.events, *(reaction.events for reaction in view.behaviours)):
        match event:
            case events.Change(id, "speed", int() | float() as speed) if id in speeds:
                speeds[id] = max(speeds[id], abs(speed))
    duration = view.parameters["duration"] if view.until is None else view.until
    assert isinstance(duration, int | float)
    return {id: speed * (duration + 1) for id, speed in speeds.items() if speed}


def _increase(event: events.Event) -> float | None:
    """By how much a change raises an attribute, if it is written as that attribute plus or minus a number."""
    match event:
        case events.Change(id, name, e.Arithmetic("+" | "-" as sign, (e.Read() as read, e.Constant(amount)))):
            if read == e.Read(id, name) and name not in e.BUILT_IN_ATTRIBUTES:
                return float(amount) if sign == "+" else -float(amount)
    return None


def _check_entities(view: View) -> None:
    for item in view.objects:
        category, known = item.parameters.get("category"), _CATEGORIES.get(item.model, "").split()
        if known and category not in known:
            view.fail(f"{item.type}: the category of a {item.model} is one of {', '.join(known)}")
        if item.model == "road" and (item.shape != "area" or item.points):
            view.fail(f"{item.type}: only a rectangular area can be a road")
        if item.solid and item.points:
            view.warn(f"an entity is a box: a {item.type} is exported as the box around its polygon")
        if item.forms:
            view.warn(f"an entity has one shape: a {item.type} keeps its first, whatever its state")
    if view.site_map and len(view.site_map.blocks) > MOST_BLOCKS:
        view.fail(f"each piece of the map's walls would be an entity, and there are more than {MOST_BLOCKS}")


def _variables(view: View) -> Mapping[str, object]:
    _check_entities(view)
    story = _Storyboard(view)
    steps = [story.step(str(index), event, is_planned=index in view.walks) for index, event in enumerate(view.events)]
    rounds = [story.round(number, reaction) for number, reaction in enumerate(view.behaviours)]
    ending = story.ending()
    values = list(story.variables.values())
    values += [step.setting[1] for step in chain(steps, *(one.steps for one in rounds)) if step.setting]
    if any(str(value).startswith("$") for value in values):
        view.fail("OpenSCENARIO would read a value that starts with $ as a parameter")
    if view.site_roads and any(
        item.shape == "area" and item.type not in view.site_roads.junction_roles for item in view.objects
    ):
        view.warn("the site's road network is exported as it is, without the areas of the scene")
    ends = routes(view)
    return {
        "steps": steps,
        "rounds": rounds,
        "ending": ending,
        "variables": story.variables,
        "origins": {item.id: _origin(item) for item in view.objects},
        "routes": ends,
        "straight_ways": {id: metres for id, metres in _straight_ways(view).items() if id not in ends},
        "road_links": road_links(view),
    }


TARGET = Target(
    templates=TEMPLATES / "openscenario",
    types={
        "vehicle": {"category": "car", "height": 1.5, "mass": 1500.0, "max_speed": 50.0, "acceleration": 8.0},
        "pedestrian": {"category": "pedestrian", "height": 1.7, "mass": 70.0},
        "object": {"category": "obstacle", "height": 0.8, "mass": 10.0},
        "road": {"lanes": 2},
    },
    default_type="object",
    parameters={"duration": 60.0, "wall_height": 1.0, "wall_thickness": 0.02},
    variables=_variables,
    road_files=lambda network: {"road.xodr": as_opendrive(network)},
)
