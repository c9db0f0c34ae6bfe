"""Finds where on a route a row of phases can take place, and which of the route's objects its variables stand for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from random import Random

from situate.coverage.agency import is_area
from situate.coverage.outputs import reads_output
from situate.generate.missions.routes import Route
from situate.generate.missions.way import Section, WayPoint
from situate.generate.plan import SUBJECT, Phase, Plan
from situate.model import expression as e
from situate.model.expression import Expression

MAX_BINDINGS = 24


@dataclass(frozen=True)
class Spot:
    section: Section | None = None  # in which the row begins; None if it can begin anywhere
    binding: Mapping[str, str] = field(default_factory=dict)  # by the ids of the route's scene
    laid: Mapping[str, WayPoint] = field(default_factory=dict)  # areas that the test itself lays on the way


def find_spot(route: Route, plan: Plan, row: Sequence[Phase], known: Mapping[str, str], random: Random) -> Spot | None:
    """None if the way does not lead through all that the row waits for, in order. `known` variables are bound."""
    types, specification = plan.variables, route.agency.specification
    demands = [demand for phase in row if (demand := tuple(_demands(route, phase, types)))]
    named = e.free_objects(e.And(tuple(map(e.And, demands))))
    unbound = [name for name in named if name in types and name != SUBJECT and name not in known]
    options = {name: route.places(types[name]) for name in unbound}
    if missing := [name for name in unbound if not options[name]]:
        if not all(is_area(specification, types[name]) for name in missing):
            return None
        middle = route.way.at(random.uniform(0.5, 0.8) * route.way.length)
        return Spot(Section(0.0, middle.travelled), laid=dict.fromkeys(missing, middle))
    shuffled = (random.sample(ids, len(ids)) for ids in options.values())
    for choice in islice(product(*shuffled), MAX_BINDINGS):
        binding = dict(zip(unbound, choice, strict=True))
        whole = {**known, **binding}
        if any(whole[one] == whole[other] and plan.are_apart(one, other) for one, other in product(binding, whole)):
            continue
        names = {**whole, SUBJECT: route.robot}
        sections = [route.where(e.rename(e.all_of(demand), names)) for demand in demands]
        if _are_in_order(sections):
            return Spot(_first_telling(route, sections), binding)
    return None


def _demands(route: Route, phase: Phase, types: Mapping[str, str]) -> Iterator[Expression]:
    """Where the subject has to be for the phase's waits. It deals with a door, or reports a station, from near by."""
    agency = route.agency
    for condition in phase.when:
        names = e.free_objects(condition)
        if any(name != SUBJECT and agency.is_robot(types[name]) for name in names if name in types):
            continue  # that is for the meeting to bring about
        if reads_output(agency.specification, condition):
            continue
        if agency.is_reached(condition, types):
            is_speed = names == (SUBJECT,) and e.Read(SUBJECT, "speed") in e.walk(condition)
            if not is_speed:
                yield condition
        elif isinstance(condition, e.Occurs) or agency.is_switched(condition):
            for name in names:
                if name in agency.site or (name in types and route.places(types[name])):
                    yield _is_at(name, route)
            if isinstance(condition, e.Occurs) and condition.name not in agency.endings:
                listed = {argument.parameter for argument in condition.arguments}
                for parameter in agency.specification.signals[condition.name].parameters:
                    places = route.places(parameter.type) if parameter.is_object else []
                    if places and parameter.name not in listed:
                        yield e.any_of(_is_at(id, route) for id in places)


def _is_at(place: str, route: Route) -> Expression:
    return e.Compare("<=", e.Measure("gap", (SUBJECT, place)), e.Constant(route.pace.near / 3))


def _are_in_order(sections: list[list[Section]]) -> bool:
    reached = 0.0
    for own in sections:
        later = [section for section in own if section.end >= reached]
        if not later:
            return False
        reached = max(reached, later[0].begin)
    return True


def _first_telling(route: Route, sections: list[list[Section]]) -> Section | None:
    """The first section that the robot has to drive to. What holds from the start asks for no place."""
    for own in sections:
        if own[0].begin > 0:
            return own[0]
        if own[0].end < 0.8 * route.way.length:
            return own[1] if len(own) > 1 and len(sections) == 1 else own[0]
    return None
