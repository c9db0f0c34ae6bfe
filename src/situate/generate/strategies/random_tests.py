"""The random baseline: valid, varied contexts with events at random times.

Its tests know the vocabulary and nothing of the requirements, so they show what the other strategies add.
"""

from dataclasses import replace
from itertools import islice
from random import Random

from situate.generate.actors import actor_classes
from situate.generate.plan import Plan, joined
from situate.generate.strategies.building_blocks import (
    goal_fragment,
    plan_of_one_object,
    plans_that_send,
    site_size,
)
from situate.generate.suite import Suite
from situate.generate.trigger_plans import TriggerPlans
from situate.model.event import Appear, Disappear, Event, Move

RANDOM_TESTS = 20
"""Without a budget. A default suite that has no dense tests takes half."""


def random_tests(suite: Suite, trigger_plans: TriggerPlans) -> None:
    if suite.options.only is not None:  # it cannot aim
        return
    if suite.options.limit_effort and suite.dense:  # they are as varied, and judge more
        return
    specification, random = suite.specification, suite.random("random")
    count = suite.portion(RANDOM_TESTS // 2) if suite.options.limit_effort else suite.options.budget or RANDOM_TESTS
    classes = actor_classes(specification)
    perceived = {rule.name for rule in specification.perceptions}
    messages = [name for name, one in specification.signals.items() if one.kind == "message" and name not in perceived]
    references = [goal for goal in suite.goals.values() if goal.kind == "references" and goal.metric == "context"]
    wanted = len(suite.tests) + count
    for allowed in islice(suite.tries(), 10 * count):  # a draw may have no test, or repeat an earlier one
        if len(suite.tests) >= wanted or suite.is_full or not allowed:
            return
        plan = Plan()
        if classes:
            for index in range(random.randint(0, 4)):
                stray = _stray_object(f"(stray {index})", classes, random)
                plan = joined(plan, stray, random_offset(random) / 2)
        if messages:
            for index in range(random.randint(0, 2)):
                if sending := next(plans_that_send(specification, random.choice(messages), f"send {index}"), None):
                    plan = joined(plan, sending, random.choice([-1, 1]) * random_offset(random))
        if references and random.random() < 0.3:  # the solver knows only the links that some condition asks about
            plan = plan.holding(goal_fragment(random.choice(references), "link"))
        least, seed = site_size(specification) + random.randint(1, 8), random.getrandbits(30)
        suite.attempt(replace(plan, least=least, seed=seed, minimal=False, drawn=True, why="Drawn at random."))


def random_offset(random: Random) -> float:
    """Seconds between two things that happen."""
    return round(random.uniform(0.1, 3), 1)


def _stray_object(name: str, classes: list[str], random: Random) -> Plan:
    type = random.choice(classes)
    histories: list[tuple[Event, ...]] = [(Appear(name),), (Disappear(name),), (Appear(name), Disappear(name)), ()]
    if type == classes[0]:  # the one most likely to be able to walk
        histories += [(Move(name),), (Appear(name), Move(name))]
    return plan_of_one_object(name, type, random.choice(histories))
