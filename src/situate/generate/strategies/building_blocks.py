"""Small plans and fragments that know the vocabulary and no requirement, for strategies to put together."""

from collections.abc import Iterator

from situate.coverage.goal import Goal, Matches
from situate.coverage.triggers import Trigger
from situate.generate.plan import Phase, Plan
from situate.generate.stimuli import plans_for
from situate.generate.timeline import renamed, timelines
from situate.model.event import Event
from situate.model.expression import Fragment, Variable
from situate.model.scenario import Lifeline, MessageStep
from situate.model.specification import Specification


def goal_fragment(goal: Goal, tag: str) -> Fragment:
    """The fragment that ticks the goal, with variables of its own."""
    assert isinstance(goal.tick, Matches)
    fragment = goal.tick.fragment
    return renamed(fragment, {variable.name: f"({tag}){variable.name}" for variable in fragment.variables})


def site_size(specification: Specification) -> int:
    """The objects that every context has from the site."""
    return len(specification.site.objects) if specification.site else 0


def plan_of_one_object(name: str, type: str, events: tuple[Event, ...]) -> Plan:
    """The events happen a second apart."""
    phases = tuple(Phase(time=index, events=(event,)) for index, event in enumerate(events))
    return Plan(Fragment((Variable(name, type),)), fresh=(name,) if events else (), phases=phases)


def plans_for_trigger(specification: Specification, trigger: Trigger, tag: str = "") -> Iterator[Plan]:
    """For a trigger that a strategy has made up."""
    for timeline in timelines(specification, trigger, tag):
        yield from plans_for(specification, timeline)


def plans_that_send(specification: Specification, message: str, tag: str = "") -> Iterator[Plan]:
    step = MessageStep(name=message, sender=Lifeline(name=""), receiver=Lifeline(name=""))
    return plans_for_trigger(specification, Trigger(Fragment(), (step,)), tag)
