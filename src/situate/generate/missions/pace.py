"""Reads off the requirements how fast a robot goes, and how much room and time it must be left."""

import math
from collections.abc import Iterator

from situate.coverage.agency import Agency
from situate.coverage.missions import conditions_of
from situate.coverage.stimuli import Wording
from situate.coverage.triggers import implication, is_state, triggers_of, window_of
from situate.model import expression as e
from situate.model.scenario import MessageStep, Property, Scenario
from situate.model.specification import Specification
from situate.semantics.horizons import is_bounded

USUAL_SPEED = 1.0
REACTION = 0.3
BRAKING = 1.5
LONGEST_STOP = 2.4
"""A robot is taken to react in so many seconds, and then to brake at so many m/s², or harder to stand in that time."""
RESTART = 1.0
SLOWEST = 2.0
"""Seconds that a robot loses by stopping, and how many times as long as the stand-in it may take for its way."""
SHORTEST_STAY, LONGEST_STAY = 2.0, 6.0


class Pace:
    def __init__(self, specification: Specification) -> None:
        self._specification = specification
        shape = specification.shapes.get(specification.subject or "")
        self.length = shape.length[1] if shape else 0.0
        self.width = shape.width[1] if shape else 0.0
        self.speed = max((USUAL_SPEED, *self._named_speeds()))
        self.near = max(3 * self.length, 1.5)  # metres from a place, at which a robot deals with it
        braking = self.speed * min(self.speed / BRAKING, LONGEST_STOP) / 2
        self.stopping = round(max(self.speed * REACTION + braking, self.length), 2)
        # What leaves before the deadline of its requirement often excuses a missing answer.
        windows = ((window_of(one) or 0) / 1e6 + 0.5 for one in specification.requirements.values())
        self.stay = max((SHORTEST_STAY, *(window for window in windows if window <= LONGEST_STAY)))

        # How long one disturbance can hold a robot up: until it has left, or until an assumption has ended it.
        replies = ((window_of(one) or 0) / 1e6 for one in specification.assumptions.values())
        self.hold_up = max((self.stay, *(reply for reply in replies if reply <= LONGEST_STAY))) + RESTART
        self.deadline = min(self._deadlines(), default=math.inf)  # for arriving, from the order
        self.may_end_amid_job = not self._awaits_way_for_ever()

    def clearance(self, type: str) -> float:
        """The gap at which an object may turn up before a robot at full speed.

        A requirement such as "it never moves within 0.5 m of a person" allows no time, so the robot must be able to
        stop outside that distance.
        """
        return round(self.stopping + self.kept_distance(type), 2)

    def kept_distance(self, type: str) -> float:
        """The most that a requirement has the robot keep from such an object at every instant."""
        return max(self._kept_distances(type), default=0.0)

    def _deadlines(self) -> Iterator[float]:
        orders = Agency(self._specification).orders
        for requirement in self._specification.requirements.values():
            steps = (step for trigger in triggers_of(requirement) for step in trigger.steps)
            window = (window_of(requirement) or 0) / 1e6
            if window > LONGEST_STAY and any(isinstance(step, MessageStep) and step.name in orders for step in steps):
                yield window

    def _awaits_way_for_ever(self) -> bool:
        """The end of a run fails a demand with no deadline, and one to get somewhere is open all through a job."""
        agency = Agency(self._specification)
        for requirement in self._specification.requirements.values():
            if is_bounded(requirement):
                continue
            if isinstance(requirement, Scenario):
                demand = Wording(requirement.assertion)
            else:
                demand = Wording((implication(requirement) or (e.TRUE, requirement.formula))[1])
            is_about_job = not (agency.orders | agency.endings).isdisjoint(Wording(requirement).signals)
            if is_about_job or any(
                isinstance(part, e.Read | e.Measure) and e.is_spatial(part) for part in demand.parts
            ):
                return True
        return False

    def _named_speeds(self) -> Iterator[float]:
        for requirement in self._specification.requirements.values():
            for node in e.walk(e.And(tuple(conditions_of(requirement)))):
                if isinstance(node, e.Compare):
                    sides = node.left, node.right
                    if any(isinstance(side, e.Read) and side.attribute == "speed" for side in sides):
                        yield from _numbers(sides)

    def _kept_distances(self, type: str) -> Iterator[float]:
        overlaps, subject = self._specification.metamodel.overlaps, self._specification.subject or ""
        for requirement in self._specification.requirements.values():
            match requirement:
                case Property(formula=e.Temporal("always", (invariant,)), scope=scope) if is_state(invariant):
                    whole = (
                        e.Exists(e.Fragment(scope.variables, (*scope.conditions, invariant))) if scope else invariant
                    )
                case _:
                    continue
            nodes = list(e.walk(whole))
            quantifiers = (node.fragment for node in nodes if isinstance(node, e.Exists | e.Count))
            types = {variable.name: variable.type for fragment in quantifiers for variable in fragment.variables}
            if not any(isinstance(node, e.Read) and node.attribute.endswith("speed") for node in nodes):
                nodes = [node for node in nodes if _is_lower_bound(node)]  # a distance that it must keep at any speed
            for node in nodes:
                match node:
                    case e.Compare(_, e.Measure("gap" | "distance" | "clearance", objects), limit):
                        classes = [types.get(name, subject) for name in objects]
                        if len(classes) == 1 or any(overlaps(type, other) for other in classes):
                            yield from _numbers((limit,))


def _is_lower_bound(node: e.Expression) -> bool:
    return isinstance(node, e.Compare) and ">" in node.operator


def _numbers(sides: tuple[e.Expression, ...]) -> Iterator[float]:
    for side in sides:
        if isinstance(side, e.Constant) and not isinstance(side.value, bool | str):
            yield float(side.value)
