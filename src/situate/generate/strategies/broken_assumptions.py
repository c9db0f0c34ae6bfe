"""Tests that break each assumption on purpose, and keep the others where they can."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from situate.coverage.assumptions import Clause, Precedence, Response, clauses_for_tests
from situate.coverage.goal import Violates
from situate.coverage.triggers import Trigger, triggers_for
from situate.generate.assumptions import BreaksAssumptions
from situate.generate.plan import Plan
from situate.generate.strategies.building_blocks import plans_for_trigger
from situate.generate.suite import Suite
from situate.generate.trigger_plans import TriggerPlans
from situate.model import expression as e
from situate.model.expression import Fragment
from situate.model.scenario import Interim
from situate.semantics.paths import Watch

MAX_PLANS = 8
OVERDUE = 500_000
"""Microseconds for which a test goes on after a reply was due."""


def break_assumptions(suite: Suite, trigger_plans: TriggerPlans) -> None:
    """Each goal gets a test of its own, even if a written test breaks the assumption too."""
    for goal in suite.aim_at("broken assumptions"):
        assert isinstance(goal.tick, Violates)
        suite.pursue(goal, _plans(suite, goal.tick.assumption))


def _plans(suite: Suite, name: str) -> Iterator[Plan]:
    """Those that break it alone come first."""
    title = suite.specification.assumptions[name].title
    why = f"Breaks the assumption {name} on purpose" + (f": {title}." if title else ".")
    tried = []
    for plan in islice(_breaching(suite, name), MAX_PLANS):
        tried.append(replace(plan, breaks=(name,), why=why))
        yield tried[-1]
    for plan in tried:
        result = suite.probe(plan)
        if isinstance(result, BreaksAssumptions):
            others = " and ".join(result.assumptions)
            yield replace(plan, breaks=(name, *result.assumptions), why=f"{why} That breaks {others} too.")


def _breaching(suite: Suite, name: str) -> Iterator[Plan]:
    for clause in clauses_for_tests(suite.specification, name):
        for trigger in _triggers(clause):
            yield from islice(plans_for_trigger(suite.specification, trigger), MAX_PLANS // 2)


def _triggers(clause: Clause) -> Iterator[Trigger]:
    """What has to come about. What must not come is left out, and no event is added for it."""
    if isinstance(clause, Precedence):
        yield from triggers_for(
            clause.scope, e.all_of(part for part in clause.breach if not e.contains(part, e.Temporal))
        )
        return
    if not isinstance(clause, Response):
        yield from triggers_for(clause.scope, e.all_of(clause.breach))
        return
    _, latest = clause.window
    wait = Watch(paths=(), duration=OVERDUE + (round(latest * 1e6) if math.isfinite(latest) else 0))
    cause = clause.cause or (() if e.contains(clause.reply, e.Occurs, e.Temporal) else (e.negate(clause.reply),))
    for trigger in triggers_for(clause.scope, e.all_of(cause)):
        if not trigger.steps and trigger.initial.conditions:  # it is better that the state comes while the robot runs
            yield Trigger(Fragment(), (Interim(fragment=trigger.initial), wait))
        yield replace(trigger, steps=(*trigger.steps, wait))
