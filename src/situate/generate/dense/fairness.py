"""Says what a dense test must leave alone, so that a sound controller passes it.

Its events come with no regard to what the robot is doing. So nothing may appear nearer than the robot can stop, and
nothing may be switched to which a property wants the robot's motion to answer in the same instant. Nor may
a stimulus ask for what a scenario forbids just then.
"""

from collections.abc import Iterator

from situate.coverage.agency import Agency
from situate.coverage.outputs import reads_output
from situate.coverage.stimuli import Stimuli, Wording
from situate.coverage.triggers import implication, is_state, reads_motion, triggers_of, window_of
from situate.generate.missions.pace import BRAKING, REACTION, Pace
from situate.model import expression as e
from situate.model.event import Send
from situate.model.expression import Expression
from situate.model.scenario import MessageStep, Property, Scenario
from situate.model.specification import Specification
from situate.semantics.horizons import is_bounded
from situate.semantics.paths import Watch, assert_paths

LONGEST_WINDOW = 10.0
"""Seconds. A later deadline is far: it gets no quiet stretch of its own."""
MARGIN = 0.3
"""Seconds by which a stimulus that has to wait stays clear of a deadline."""
ROAD_SPEED = 3.0
"""Metres a second. Nothing appears out of thin air before a vehicle that is faster."""


class Fairness:
    def __init__(self, agency: Agency, pace: Pace, stimuli: Stimuli) -> None:
        self._specification = specification = agency.specification
        self._agency = agency
        self._pace = pace
        self._top_speed = min((pace.speed, *self._speed_limits()))
        self.is_on_road = pace.speed > ROAD_SPEED or bool(specification.simulated)
        self.untouchable: set[str] = set()  # messages, attributes and references
        self._unannounced: list[str] = []  # the classes whose objects must not come
        for requirement in specification.requirements.values():
            if isinstance(requirement, Property):
                self._spare_if_instant(requirement)
        self._spare_far_deadlines(stimuli)
        for rule in specification.perceptions:
            if rule.name in self.untouchable:
                self.spare(Wording(rule))
        # A door that shuts with no regard to the robot could shut on it.
        self.untouchable.update(_values_and_links(Wording(list(specification.state_shapes.values()))))
        self.noticed = set(_values_and_links(Wording(specification.perceptions)))  # the values and links that matter
        if not self.is_on_road:  # there they say where a vehicle is bound, which no test may change on the way
            triggers = [trigger for one in specification.requirements.values() for trigger in triggers_of(one)]
            self.noticed.update(_values_and_links(Wording(triggers)))
        self.noticed.difference_update(e.BUILT_IN_ATTRIBUTES)
        self.spacing: dict[int, dict[int, float]] = {}  # after each stimulus: the seconds for which others must wait
        for name, requirement in specification.requirements.items():
            if isinstance(requirement, Scenario):
                self._space_out(stimuli, name, requirement)

    def spare(self, wording: Wording) -> None:
        """From now on, all that it speaks of is left alone."""
        self.untouchable.update(wording.signals, _values_and_links(wording))
        self._unannounced += [type for type in wording.types.values() if not self._agency.is_robot(type)]

    def may_come(self, type: str) -> bool:
        return not self.is_on_road and not self._specification.metamodel.overlaps(type, *self._unannounced)

    def clearance(self, type: str) -> float:
        """The gap at which an object may appear. A robot that has to keep a speed limit can stop sooner."""
        if self._top_speed == self._pace.speed:
            return self._pace.clearance(type)
        stopping = self._top_speed * REACTION + self._top_speed**2 / (2 * BRAKING)
        return round(stopping + self.kept_distance(type), 2)

    def kept_distance(self, type: str) -> float:
        """What some property demands at every instant."""
        return self._pace.clearance(type) - self._pace.stopping

    def _speed_limits(self) -> Iterator[float]:
        for requirement in self._specification.requirements.values():
            match requirement:
                case Property(
                    scope=e.Fragment((robot,), ()),
                    formula=e.Temporal("always", (e.Compare("<" | "<=", e.Read(_, "speed"), e.Constant(limit)),), None),
                ) if robot.type == self._specification.subject and not isinstance(limit, str):
                    yield float(limit)

    def _space_out(self, stimuli: Stimuli, name: str, scenario: Scenario) -> None:
        """While a scenario forbids a signal, the test neither sends it nor asks the robot for it."""
        waiting: list[int] = []
        for signal, is_also_awaited in _forbidden(scenario):
            waiting += [stimuli.messages[signal]] if signal in stimuli.messages else []
            asking = {other for other, answers in stimuli.answers.items() if signal in answers}
            if is_also_awaited:  # "not before it stands": a second trigger wants the same
                asking.discard(name)
            waiting += [index for index, one in enumerate(stimuli.all) if not asking.isdisjoint(one.triggers)]
        for index, stimulus in enumerate(stimuli.all) if waiting else ():
            if name in stimulus.triggers:
                own = self.spacing.setdefault(index, {})
                seconds = stimuli.windows[name] / 1e6 + MARGIN
                own |= {other: max(own.get(other, 0.0), seconds) for other in waiting}

    def _spare_far_deadlines(self, stimuli: Stimuli) -> None:
        """All that follows could keep the robot from meeting one. Only in a mission is it left the time."""
        for name, index in stimuli.messages.items():
            is_far = any(stimuli.windows[one] > LONGEST_WINDOW * 1e6 for one in stimuli.all[index].triggers)
            if is_far and not (self._specification.missions and is_perceived(self._specification, name)):
                self.untouchable.add(name)

    def may_replace(self, order: str) -> bool:
        return may_replace(self._specification, order)

    def _spare_if_instant(self, requirement: Property) -> None:
        """Notes what the property reads, if it leaves a moving robot no time to answer."""
        parts = implication(requirement)
        match requirement.formula:
            case e.Temporal("always", (invariant,)):
                demand = parts[1] if parts else invariant
            case _:
                return
        wording = Wording(requirement)
        robots = [name for name, type in wording.types.items() if self._agency.is_robot(type)]
        is_instant = is_state(invariant) and _depends_on_driving(invariant, robots)
        if not (is_instant or (is_state(demand) and _depends_on_driving(demand, robots))):
            return
        if reads_output(self._specification, demand) and not _depends_on_driving(demand, robots):
            return  # a controller can set an output in the same instant
        self.untouchable.update(wording.signals, _values_and_links(wording))
        # An object whose place matters is announced by its distance.
        placed = {name for node in wording.parts if isinstance(node, e.Measure) for name in node.objects}
        self._unannounced += [type for name, type in wording.types.items() if name not in (*placed, *robots)]


def may_replace(specification: Specification, order: str) -> bool:
    """Whether a new order excuses the robot from each that it has not yet carried out."""
    for requirement in specification.requirements.values():
        parts = (requirement.trigger, requirement.assertion) if isinstance(requirement, Scenario) else None
        cause, demand = parts or implication(requirement) or ((), ())
        is_far = (window_of(requirement) or 0) > LONGEST_WINDOW * 1e6 or not is_bounded(requirement)
        if is_far and order in Wording(cause).signals and order not in Wording(demand).signals:
            return False
    return True


def _forbidden(scenario: Scenario) -> Iterator[tuple[str, bool]]:
    """The signals that the assert part bans, each with whether a later step awaits it. One about an object is left out,
    unless the scenario has itself asked for it: the ban is then for all the objects that may trigger it.
    """
    for path in assert_paths(scenario):
        steps = path.sequence
        for place, watch in enumerate(steps):
            if not isinstance(watch, Watch) or watch.origin not in ("neg", "consider"):
                continue
            earlier = [step.name for step in steps[:place] if isinstance(step, MessageStep)]
            later = [step.name for step in steps[place:] if isinstance(step, MessageStep)]
            for step in (step for banned in watch.paths for step in banned.sequence[-1:]):
                if isinstance(step, MessageStep) and (step.name in earlier or not _names_objects(step)):
                    yield step.name, step.name in later and step.name not in earlier and watch.origin == "neg"


def _names_objects(step: MessageStep) -> bool:
    return any(argument.object for argument in step.arguments)


def _depends_on_driving(condition: Expression, robots: list[str]) -> bool:
    parts = (node for node in e.walk(condition) if isinstance(node, e.Read | e.Measure) and e.is_spatial(node))
    is_placed = any(name in robots for node in parts for name in e.own_objects(node))
    return is_placed or any(reads_motion(condition, name) for name in robots)


def _values_and_links(wording: Wording) -> Iterator[str]:
    for node in wording.parts:
        if isinstance(node, e.Read | e.Linked):
            yield node.attribute if isinstance(node, e.Read) else node.reference


def is_perceived(specification: Specification, message: str) -> bool:
    """Whether the world sends the message. A test that sent it too would lie to the robot."""
    sent = (event for behaviour in specification.behaviours.values() for event in behaviour.events)
    by_behaviour = any(isinstance(event, Send) and event.name == message for event in sent)
    return by_behaviour or any(rule.name == message for rule in specification.perceptions)
