"""Contexts padded with more and more objects, until every class, reference and kind of event has occurred."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from random import Random

from situate.coverage.goal import Goal, Happens, Matches
from situate.coverage.triggers import Trigger
from situate.generate.actors import actor_classes
from situate.generate.plan import Plan
from situate.generate.solver.demand import not_at_start
from situate.generate.stimuli import plans_for
from situate.generate.strategies.building_blocks import (
    goal_fragment,
    plan_of_one_object,
    plans_that_send,
)
from situate.generate.suite import BUDGET_SPENT, OUT_OF_EFFORT, Suite
from situate.generate.timeline import timelines
from situate.generate.trigger_plans import TriggerPlans
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Appear, Disappear, Move
from situate.model.expression import Fragment, Variable
from situate.model.scenario import Interim
from situate.model.specification import Specification

MAX_BATCH = 16
"""The most goals that one context is padded for."""
CROWDS = (3, 7)
"""How many objects are added to each requirement's smallest test."""
TRIES = 4
_IT = "(it)"


def complete(suite: Suite, trigger_plans: TriggerPlans) -> None:
    if suite.options.only is None:  # they have no goals of their own
        _crowds(suite, trigger_plans)

    def subclasses(goal: Goal) -> int:
        return len(suite.specification.metamodel.descendants(goal.name.removeprefix("class ")))

    # An object counts for the classes above its own, so the lowest come first.
    _pad(suite, trigger_plans, sorted(suite.aim_at("classes"), key=subclasses))
    _pad(suite, trigger_plans, suite.aim_at("references"))
    for goal in suite.aim_at("events"):
        if suite.is_wanted(goal.name):
            assert isinstance(goal.tick, Happens)
            plans = islice(_plans_with_event(suite, goal.tick.kind), 4 * TRIES)
            why = f"Has an event of the kind {goal.tick.kind}."
            suite.pursue(goal, (_of_any_size(suite, replace(plan, why=why)) for plan in plans))


def _of_any_size(suite: Suite, plan: Plan) -> Plan:
    """On a large ontology, the smallest context takes a hundred times as long as a small one."""
    return replace(plan, minimal=False) if suite.prover.solver.chases else plan


def _crowds(suite: Suite, trigger_plans: TriggerPlans) -> None:
    """A requirement's smallest test is seldom the one that finds its fault. Dense ones are crowds."""
    if suite.options.limit_effort and suite.dense:
        return
    names = list(suite.specification.requirements)
    crowds = CROWDS[: suite.portion(len(CROWDS))]
    for name in names[:: math.ceil(len(names) / suite.portion(len(names)))] if names else ():
        if suite.is_full:
            return
        random = suite.random(f"crowds {name}")
        for extra in crowds:
            plans = trigger_plans.plans(name, purpose=f"crowd {extra}")
            smallest = suite.probe(plans[0]) if plans else None
            if not isinstance(smallest, AbstractTest):
                continue
            for more in extra, extra // 2:  # the full crowd may not fit, or may hide the trigger
                why = f"Triggers {name} among {more} more objects."
                least = len(smallest.objects) + more
                test = suite.probe(replace(plans[0], least=least, seed=random.getrandbits(30), minimal=False, why=why))
                if isinstance(test, AbstractTest) and trigger_plans.triggers(test, name):
                    suite.add(test)
                    break


def _pad(suite: Suite, trigger_plans: TriggerPlans, goals: list[Goal]) -> None:
    """A batch that works is followed by one twice as large. One that fails is rid of what cannot be, or halved."""
    size = 2
    random, tries = suite.random("padding"), suite.tries(share=4)
    while True:
        goals = [goal for goal in goals if suite.is_wanted(goal.name) and goal.name not in suite.failures]
        if not goals or suite.is_full or not next(tries):
            break
        batch = goals[:size]
        plans = _padded_plans(trigger_plans, batch, random)
        if len(batch) == 1:
            suite.pursue(batch[0], plans)
            size = 2
            continue
        test = suite.probe(next(plans))
        if isinstance(test, AbstractTest):
            suite.add(test)
            size = min(2 * size, MAX_BATCH) if suite.is_covered(batch[0].name) else 1
        elif not _drop_impossible(suite, batch):
            size = len(batch) // 2
    for goal in goals:
        suite.record_failure(goal.name, BUDGET_SPENT if suite.is_full else OUT_OF_EFFORT)


def _padded_plans(trigger_plans: TriggerPlans, batch: list[Goal], random: Random) -> Iterator[Plan]:
    fragments = [goal_fragment(goal, f"pad {index}") for index, goal in enumerate(batch)]
    why = f"Has {', '.join(goal.name for goal in batch)}"
    for plan in trigger_plans.backgrounds(why):
        yield replace(plan.holding(*fragments), why=f"{why}{plan.why}.", seed=random.getrandbits(30), minimal=False)


def _drop_impossible(suite: Suite, batch: list[Goal]) -> bool:
    """Gives up the goals that no test can start with, and says whether there were any."""
    found = False
    for goal in batch:
        if obstacle := suite.prover.disprove(Plan(goal_fragment(goal, "pad 0"))):
            # A run may still come to it, unless that is proved too.
            suite.record_failure(goal.name, suite.proofs.of(goal) or not_at_start(obstacle))
            found = True
    return found


def _plans_with_event(suite: Suite, kind: str) -> Iterator[Plan]:
    specification = suite.specification
    if kind == "send":
        for name, signal in specification.signals.items():
            if signal.kind == "message":
                yield from islice(plans_that_send(specification, name), 2)
    elif kind == "change":
        yield from _plans_with_change(suite)
    elif kind in ("link", "unlink"):
        for goal in suite.goals.values():
            if goal.kind == "references" and isinstance(goal.tick, Matches):
                (linked,) = goal.tick.fragment.conditions
                if isinstance(linked, e.Linked):  # and not a relation, which no event sets
                    before = linked if kind == "unlink" else e.Not(linked)
                    yield from _plans_that_undo(specification, goal.tick.fragment.variables, before)
    else:
        # On open ground a walk needs somewhere to go.
        x = e.Read(_IT, "x")
        west, east = e.Compare("<=", x, e.Constant(-0.5)), e.Compare(">=", x, e.Constant(0.5))
        for name in actor_classes(specification)[:TRIES]:
            yield plan_of_one_object(_IT, name, (Appear(_IT), Move(_IT), Disappear(_IT)))
            across = plan_of_one_object(_IT, name, (Appear(_IT), Move(_IT, (east,)), Disappear(_IT)))
            yield across.holding(Fragment((Variable(_IT, name),), (west,)))
            yield plan_of_one_object(_IT, name, (Appear(_IT), Disappear(_IT)))


def _plans_with_change(suite: Suite) -> Iterator[Plan]:
    """The solver is asked for a value that an attribute can have, and then an event changes it."""
    for attribute in suite.specification.metamodel.attributes[: 4 * TRIES]:
        variables = (Variable("x", attribute.domain[0]),)
        with_value = Plan(Fragment(variables, (e.Has("x", attribute.name),)), literal=True)
        sample = suite.probe(_of_any_size(suite, with_value))
        if not isinstance(sample, AbstractTest):
            continue
        values = [item.values[attribute.name] for item in sample.objects if attribute.name in item.values]
        if values:
            before = e.Compare("==", e.Read("x", attribute.name), e.Constant(values[0]))
            yield from _plans_that_undo(suite.specification, variables, before)


def _plans_that_undo(
    specification: Specification, variables: tuple[Variable, ...], condition: e.Expression
) -> Iterator[Plan]:
    """The condition holds at the start, and then does not."""
    undone = Interim(fragment=Fragment((), (e.negate(condition),)))
    for timeline in timelines(specification, Trigger(Fragment(variables, (condition,)), (undone,))):
        yield from islice(plans_for(specification, timeline), 1)
