"""Contexts padded with more and more objects, until every class, reference and kind of event has occurred."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from situate.coverage.goal import Goal, Happens, Matches
from situate.coverage.triggers import Trigger
from situate.generate.plan import Beat, Plan
from situate.generate.solver.demand import not_at_start
from situate.generate.stimuli import is_area, ways
from situate.generate.strategies.tours import tours
from situate.generate.suite import SPARED, Suite
from situate.generate.timeline import courses, renamed
from situate.generate.trigger_plans import Repertoire
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Appear, Disappear, Event, Move
from situate.model.expression import Fragment, Variable
from situate.model.metamodel import ROOT
from situate.model.scenario import Interim, Lifeline, MessageStep
from situate.model.specification import Specification

MAX_BATCH = 16
"""The most goals that one context is padded for."""
CROWDS = (3, 7)
"""How many objects are added to each requirement's smallest test."""
TRIES = 4
_IT = "(it)"


def complete(suite: Suite, repertoire: Repertoire) -> None:
    metamodel = suite.specification.metamodel
    if suite.order.only is None:
        _crowds(suite, repertoire)
        tours(suite, repertoire)
    # An object counts for the classes above its own, so the lowest come first.
    classes = sorted(
        suite.aim("classes"), key=lambda goal: len(metamodel.descendants(goal.name.removeprefix("class ")))
    )
    _pad(suite, repertoire, classes)
    _pad(suite, repertoire, suite.aim("references"))
    for goal in suite.aim("events"):
        if suite.wanted(goal.name):
            assert isinstance(goal.tick, Happens)
            plans = islice(_eventful(suite, goal.tick.kind), 4 * TRIES)
            suite.pursue(goal, (replace(plan, why=f"Has an event of the kind {goal.tick.kind}.") for plan in plans))


def padding(goal: Goal, tag: str) -> Fragment:
    assert isinstance(goal.tick, Matches)
    return renamed(goal.tick.fragment, {v.name: f"({tag}){v.name}" for v in goal.tick.fragment.variables})


def actors(specification: Specification) -> list[str]:
    """The classes that can come and go. Those that the model lets walk are first, and then those that are perceived."""
    metamodel, subject, telling = specification.metamodel, specification.subject, list[str]()
    for setting in (
        *specification.tests.values(),
        *specification.contexts.values(),
        *filter(None, [specification.base]),
    ):
        moved = {event.object for event in setting.events if isinstance(event, Move)}
        telling += (variable.type for variable in setting.fragment.variables if variable.name in moved)
    telling += (p.type for signal in specification.signals.values() for p in signal.parameters if p.is_object)
    names = dict.fromkeys(
        name
        for above in (*telling, ROOT)
        for name in metamodel.concrete(above)
        if len(metamodel.descendants(name)) == 1
    )
    return [n for n in names if not is_area(specification, n) and not (subject and metamodel.is_a(n, subject))]


def passing(name: str, type: str, events: tuple[Event, ...]) -> Plan:
    """One object, and what happens to it, a second apart."""
    beats = tuple(Beat(time=index, events=(event,)) for index, event in enumerate(events))
    return Plan(Fragment((Variable(name, type),)), fresh=(name,) * bool(events), beats=beats)


def sending(specification: Specification, name: str, tag: str = "") -> Iterator[Plan]:
    """Plans in which the subject receives this message."""
    step = MessageStep(name=name, sender=Lifeline(name=""), receiver=Lifeline(name=""))
    for course in courses(specification, Trigger(Fragment(), (step,)), tag):
        yield from ways(specification, course)


def _crowds(suite: Suite, repertoire: Repertoire) -> None:
    """The smallest test that triggers a requirement is seldom the one that finds its fault."""
    for name in suite.specification.requirements:
        random = suite.random(f"crowds {name}")
        for extra in () if suite.full else CROWDS:
            for plan in repertoire.plans(name, purpose=f"crowd {extra}")[:1]:
                if not isinstance(small := suite.probe(plan), AbstractTest):
                    continue
                for more in extra, extra // 2:
                    why = f"Triggers {name} among {more} more objects."
                    least, seed = len(small.objects) + more, random.getrandbits(30)
                    test = suite.probe(replace(plan, least=least, seed=seed, minimal=False, why=why))
                    if isinstance(test, AbstractTest) and repertoire.triggers(test, name):
                        suite.add(test)
                        break


def _pad(suite: Suite, repertoire: Repertoire, goals: list[Goal]) -> None:
    """A batch that works is followed by one twice as large. One that fails is rid of what cannot be, or halved."""
    size, random, turns = 2, suite.random("padding"), suite.turns(share=4)
    while goals := [goal for goal in goals if suite.wanted(goal.name) and goal.name not in suite.failures]:
        if not next(turns):
            for goal in goals:
                suite.settle(goal.name, SPARED)
            return
        batch = goals[:size]
        fragments = tuple(padding(goal, f"pad {index}") for index, goal in enumerate(batch))
        why = f"Has {', '.join(goal.name for goal in batch)}"
        plans = (
            replace(plan.holding(*fragments), why=f"{why}{plan.why}.", seed=random.getrandbits(30), minimal=False)
            for plan in repertoire.backdrops(why)
        )
        if len(batch) == 1:
            suite.pursue(batch[0], plans)
            size = 2
        elif not suite.full and isinstance(test := suite.probe(next(plans)), AbstractTest):
            suite.add(test)
            size = min(2 * size, MAX_BATCH) if suite.covered(batch[0].name) else 1
        elif not [goal for goal in batch if _ruled_out(suite, goal)]:
            size = len(batch) // 2


def _ruled_out(suite: Suite, goal: Goal) -> bool:
    """Whether no test can start with it. A run may still come to it, unless that is proved too."""
    if obstacle := suite.disprove(Plan(padding(goal, "pad 0"))):
        suite.settle(goal.name, suite.proofs.of(goal) or not_at_start(obstacle))
    return obstacle is not None


def _eventful(suite: Suite, kind: str) -> Iterator[Plan]:
    specification = suite.specification
    if kind == "send":
        for name, signal in specification.signals.items():
            yield from islice(sending(specification, name), 2 * (signal.kind == "message"))
    elif kind == "change":
        yield from _changing(suite)
    elif kind in ("link", "unlink"):
        for goal in suite.goals.values():
            if goal.kind == "references" and isinstance(goal.tick, Matches):
                (linked,), scope = goal.tick.fragment.conditions, Fragment(goal.tick.fragment.variables)
                if isinstance(linked, e.Linked):
                    yield from _turning(specification, scope, linked if kind == "unlink" else e.Not(linked))
    else:
        # On open ground a walk needs somewhere to go.
        x = e.Read(_IT, "x")
        west, east = e.Compare("<=", x, e.Constant(-0.5)), e.Compare(">=", x, e.Constant(0.5))
        for name in actors(specification)[:TRIES]:
            yield passing(_IT, name, (Appear(_IT), Move(_IT), Disappear(_IT)))
            across = passing(_IT, name, (Appear(_IT), Move(_IT, (east,)), Disappear(_IT)))
            yield across.holding(Fragment((Variable(_IT, name),), (west,)))
            yield passing(_IT, name, (Appear(_IT), Disappear(_IT)))


def _changing(suite: Suite) -> Iterator[Plan]:
    for attribute in suite.specification.metamodel.attributes[: 4 * TRIES]:
        scope = Fragment((Variable("x", attribute.domain[0]),))
        sample = suite.probe(Plan(Fragment(scope.variables, (e.Has("x", attribute.name),)), literal=True))
        if isinstance(sample, AbstractTest):
            values = (item.values[attribute.name] for item in sample.objects if attribute.name in item.values)
            for value in islice(values, 1):
                yield from _turning(
                    suite.specification, scope, e.Compare("==", e.Read("x", attribute.name), e.Constant(value))
                )


def _turning(specification: Specification, scope: Fragment, condition: e.Expression) -> Iterator[Plan]:
    """A plan in which the condition holds at the start, and then does not."""
    turn = Interim(fragment=Fragment((), (e.negate(condition),)))
    for course in courses(specification, Trigger(Fragment(scope.variables, (condition,)), (turn,))):
        yield from islice(ways(specification, course), 1)
