"""Writes the tests in which somebody bars a narrow place, and stays until the robot asks for room.

Whatever else a test puts in the way leaves by itself, so a robot that never asks would pass. Such a test is fair only
where the model says that asking works: a behaviour has to take the object away when the robot sends an action.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.agency import Agency, is_area
from situate.generate.dense.missions import PAUSES, further_orders, longest_travel, spare_time, without_zone
from situate.generate.dense.moments import waypoints_by_kind
from situate.generate.dense.switches import Board
from situate.generate.draft import Draft
from situate.generate.missions.jobs import pinned
from situate.generate.missions.pace import LONGEST_STAY, SLOWEST
from situate.generate.missions.staging import Stager
from situate.model import expression as e
from situate.model.event import Appear, Disappear, Event, Move, MoveBy, Send
from situate.model.expression import Expression
from situate.model.shape import Point

MARGIN = 0.03
"""Metres beyond the distance from the place at which an assumption would make the object leave."""
MOST_JOBS = 3


def makes_way_when_asked(agency: Agency, type: str) -> bool:
    """Whether that depends on nothing but the robot: on its action, and on where it is."""
    is_a = agency.specification.metamodel.is_a
    for behaviour in agency.specification.behaviours.values():
        own = {variable.name for variable in behaviour.scope.variables if is_a(type, variable.type)}
        robots = {variable.name for variable in behaviour.scope.variables if agency.is_robot(variable.type)}
        conditions = [*behaviour.scope.conditions, *e.conjuncts(behaviour.events[0].when or e.TRUE)]
        others = [condition for condition in conditions if not _is_request(agency, condition, own | robots)]
        is_up_to_robot = all(e.is_spatial(one) and set(e.free_objects(one)) <= own | robots for one in others)
        if len(others) < len(conditions) and is_up_to_robot and _leaves_soon(behaviour.events, own):
            return True
    return False


def _is_request(agency: Agency, condition: Expression, names: set[str]) -> bool:
    """An action that is about nothing else, and does not end a job: a robot that is barred cannot claim to be there."""
    if not (isinstance(condition, e.Occurs) and agency.is_action(condition)):
        return False
    return condition.name not in agency.endings and names.issuperset(e.free_objects(condition))


def _leaves_soon(events: Sequence[Event], own: set[str]) -> bool:
    """Once the behaviour has fired, and with nothing more to wait for. To come to the robot is not to leave."""
    seconds = 0.0
    for number, event in enumerate(events):
        seconds += dict(event.highest).get("delay", event.delay)
        if seconds > LONGEST_STAY or (number and event.when):
            return False
        if isinstance(event, Move | MoveBy | Disappear) and event.object in own:
            return True
    return False


def places_to_bar(stager: Stager) -> list[list[str]]:
    """By their kind, those that a way leads through, and not just past: areas, and solids that open."""
    specification = stager.agency.specification
    kinds = waypoints_by_kind(stager).items()
    return [ids for kind, ids in kinds if is_area(specification, kind) or kind in specification.state_shapes]


def barred(stager: Stager, draft: Draft, board: Board, place: str, random: Random) -> Draft | None:
    """The robot goes to one target after another, and for each job the object stands at the place's mouth anew."""
    test, id = draft.test, next(iter(board.absent), None)
    if id is None or len(test.subjects) > 1 or spare_time(stager, robots=1) < 2 * stager.pace.hold_up:
        return None
    type = next(item.type for item in test.objects if item.id == id)
    x, y = random.choice(list(_mouths(stager, place, type)))
    draft = without_zone(draft, id, *pinned(id, {"x": round(x, 2), "y": round(y, 2)}))
    test = changed(draft.test, why=f"{id} bars {place}, and stays until the robot asks for room.")
    targets, events = further_orders(stager, test), list[Event](test.events)
    given = [event.arguments for event in events if isinstance(event, Send)]
    orders = sorted(targets, key=lambda order: order.arguments not in given)[:MOST_JOBS]
    events.append(Appear(id, maybe=True))
    if not orders:
        return replace(draft, test=changed(test, events=tuple(events)))
    after = None
    for last, order in zip(orders, [*orders[1:], orders[0]], strict=True):
        events.append(Disappear(id, after=after, when=targets[last].ended, maybe=True))
        after = len(events)
        events.append(changed(order, after=after - 1, delay=random.choice(PAUSES), maybe=True))
        events.append(Appear(id, after=after, maybe=True))
    until = float(math.ceil(len(orders) * SLOWEST * longest_travel(stager)))
    assignments = (changed(test.assignments[0], done=None),)
    return replace(draft, test=changed(test, events=tuple(events), assignments=assignments, until=until))


def _mouths(stager: Stager, place: str, type: str) -> Iterator[Point]:
    """At both ends of the place, on its axis: as near as the assumptions let an object stay."""
    route, section = next((one, part) for one in stager.routes for id, part in one.passed if id == place)
    item = next(item for item in route.scene.objects if item.id == place)
    turned = route.way.heading_in(section) - item.heading
    is_lengthwise = abs(math.cos(turned)) >= abs(math.sin(turned))
    axis = item.heading if is_lengthwise else item.heading + math.pi / 2
    shape = stager.agency.specification.shapes.get(type)
    radius = shape.length[1] / 2 if shape else 0.0
    metres = (item.length if is_lengthwise else item.width) / 2 + _kept_free(stager.agency) + radius + MARGIN
    for sign in 1, -1:
        yield item.x + sign * metres * math.cos(axis), item.y + sign * metres * math.sin(axis)


def _kept_free(agency: Agency) -> float:
    """The widest gap that an assumption speaks of, unless it speaks of a robot."""
    widest = 0.0
    for assumption in agency.specification.assumptions.values():
        variables = assumption.scope.variables if assumption.scope else ()
        robots = {variable.name for variable in variables if agency.is_robot(variable.type)}
        for node in e.walk(assumption.formula):
            match node:
                case e.Compare(_, e.Measure("gap", objects), e.Constant(int(metres) | float(metres))):
                    widest = max(widest, metres) if robots.isdisjoint(objects) else widest
    return widest
