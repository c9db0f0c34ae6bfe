"""A plan: what a test needs, in variables, before the solver has chosen its objects. Times are in seconds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import filterfalse

from situate.generate.solver.demand import Demand, Role
from situate.model import expression as e
from situate.model.event import Appear, Change, Disappear, Event, Link, Move, Send, Unlink, late_objects
from situate.model.expression import Expression, Fragment, Variable, free_objects
from situate.model.scenario import Scenario
from situate.model.specification import Setting, Specification

SUBJECT = "(subject)"
"""The variable for the object under test. No user's name has parentheses."""

LEAD = 1.5
"""How long the subject gets to set off before the first thing happens to it."""

STEP = 0.1
"""What keeps two events in different steps of a usual simulator."""

Pair = tuple[str, str]


@dataclass(frozen=True, kw_only=True)
class Beat:
    """What happens at one time."""

    time: float
    when: tuple[Expression, ...] = ()  # what the subject must do first
    reach: tuple[Expression, ...] = ()  # conditions on values and links, for Change, Link and Unlink to bring about
    events: tuple[Event, ...] = ()  # they follow `reach`; their `after` counts within the beat
    lasting: bool = False  # what follows does not wait for these events to end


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
    beats: tuple[Beat, ...] = ()  # in order; the last is at the activation
    lead: float = LEAD  # the time of the first beat
    broken: tuple[str, ...] = ()
    breakable: tuple[str, ...] = ()
    least: int = 0
    seed: int | None = None
    minimal: bool = True
    drawn: bool = False
    duration: float | None = None
    stand_in: tuple[str, Scenario] | None = None  # a goal that the test ticks if it sets this scenario off
    literal: bool = False  # the user's own: nothing is added, and the objects take the names of the variables

    @property
    def fragments(self) -> tuple[Fragment, ...]:
        return tuple(fragment for fragment in (self.fragment, *self.others) if fragment != Fragment())

    @property
    def variables(self) -> dict[str, str]:
        """The class of each variable, as it was first declared."""
        return {v.name: v.type for fragment in reversed(self.fragments) for v in reversed(fragment.variables)}

    @property
    def length(self) -> float:
        return self.beats[-1].time - self.beats[0].time if self.beats else 0.0

    def holding(self, *fragments: Fragment) -> "Plan":
        return replace(self, others=(*self.others, *fragments))

    def demand(self) -> Demand:
        roles: dict[str, Role] = {}
        shared: list[tuple[Role, Role]] = []
        for index, fragment in enumerate(self.fragments):
            for variable in fragment.variables:
                if (first := roles.setdefault(variable.name, (index, variable.name)))[0] != index:
                    shared.append((first, (index, variable.name)))
        return Demand(
            fragments=self.fragments,
            shared=tuple(shared),
            apart=tuple((roles[one], roles[other]) for one, other in self.apart),
            fresh=tuple(roles[name] for name in self.fresh),
            broken=self.broken,
            breakable=tuple(name for name in self.breakable if name not in self.broken),
            least=self.least,
            seed=self.seed,
            minimal=self.minimal,
            drawn=self.drawn,
        )


def written_plan(specification: Specification, setting: Setting) -> Plan:
    base = specification.base.fragment if specification.base else Fragment()
    own = tuple(variable for variable in setting.fragment.variables if variable not in base.variables)
    distinct = (
        e.Not(e.Same((variable.name, fixed.name)))
        for variable in own
        for fixed in base.variables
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
    )


def late_variables(variables: tuple[Variable, ...], setting: Setting) -> tuple[str, ...]:
    late = late_objects(setting.events)
    return tuple(variable.name for variable in variables if variable.name in late)


def objects_acted_on(plan: Plan, more: Iterable[Event]) -> Iterator[str]:
    """The objects that the plan's events, and these further ones, need in order to happen."""
    events = [*more, *plan.events]
    for beat in plan.beats:
        yield from free_objects(e.And(beat.reach))
        events += beat.events
    for event in events:
        match event:
            case Appear() | Disappear() | Change():
                yield event.object
            case Move():
                yield event.object
                yield from free_objects(e.And(event.until))
            case Link() | Unlink():
                yield from (event.source, event.target)
            case Send():
                yield from filter(None, (event.sender, event.receiver))
                yield from free_objects(e.Occurs(event.name, event.arguments))


def grouped(casts: Iterable[Iterable[Variable]], conditions: Iterable[Expression]) -> tuple[Fragment, ...]:
    """Fragments that give each condition to the first group of distinct variables that has all it names."""
    groups = [({variable.name: variable for variable in cast}, dict[Expression, None]()) for cast in casts]
    known = {name: variable for cast, _ in reversed(groups) for name, variable in cast.items()}
    for condition in conditions:
        needed = {name: known[name] for name in free_objects(condition) if name in known}
        home = next((group for group in groups if needed.keys() <= group[0].keys()), None)
        if home is None:
            groups.append(home := (needed, {}))
        home[1][condition] = None
    return tuple(Fragment(tuple(cast.values()), tuple(own)) for cast, own in groups)


def joined(first: Plan, second: Plan, offset: float) -> Plan:
    """Both plans on one time line, with the second's activation `offset` after the first's.

    They have no variable in common but the subject. What comes or goes for one is kept out of the other.
    """
    end = first.beats[-1].time if first.beats else 0.0
    shift = end + offset - (second.beats[-1].time if second.beats else 0.0)
    later = (replace(beat, time=round(beat.time + shift, 6)) for beat in second.beats)
    apart = tuple(
        (one, other)
        for one in first.variables
        for other in second.variables
        if (one in first.fresh or other in second.fresh) and SUBJECT not in (one, other)
    )
    return replace(
        first,
        others=(*first.others, *second.fragments),
        preferred=(*first.preferred, *second.preferred),
        apart=(*first.apart, *second.apart, *apart),
        fresh=(*first.fresh, *second.fresh),
        breakable=(*first.breakable, *second.breakable),
        beats=tuple(sorted((*first.beats, *later), key=lambda beat: beat.time)),
        lead=min(first.lead, second.lead),
    )


def cleared(plan: Plan, offset: float) -> Plan:
    """The plan, and `offset` after its activation, the leaving of all that it brought."""
    last = {
        event.object: event for beat in plan.beats for event in beat.events if isinstance(event, Appear | Disappear)
    }
    leaving = tuple(Disappear(name) for name, event in last.items() if isinstance(event, Appear))
    return joined(plan, Plan(beats=(Beat(time=0, events=leaving),)), offset)


def loosened(plan: Plan) -> Plan:
    """Without the conditions that speak against objects. A context holds also those that are absent at the time."""
    return _without(plan, lambda part: is_quantified(part) and not isinstance(part, e.Exists))


def deferred(plan: Plan) -> Plan:
    """Events set the plan's values and links just before it needs them, so the start is free for other plans."""
    reach = tuple(part for fragment in plan.fragments for part in fragment.conditions if is_settable(part))
    if not reach or not plan.beats:
        return plan
    return replace(_without(plan, is_settable), beats=(Beat(time=plan.beats[0].time - STEP, reach=reach), *plan.beats))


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
