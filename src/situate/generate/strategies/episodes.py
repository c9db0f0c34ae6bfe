"""Packs the plans of several goals into one test, each as an episode of its own along the way of one mission.

A mission takes far longer than a disturbance does, so a test for each goal would spend most of its time on driving.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from situate.coverage.goal import Goal
from situate.generate.missions.disturbances import appearing
from situate.generate.plan import SUBJECT, Plan, joined, loosened, renamed_plan
from situate.generate.solver.demand import Unknown
from situate.generate.suite import BUDGET_SPENT, OUT_OF_EFFORT, Suite
from situate.model.context import AbstractTest
from situate.model.expression import Fragment, Variable

EPISODES = 4
"""The most in one test."""
LOOKED_AT = 30
"""How far down the list further episodes for a test are sought."""


@dataclass(frozen=True)
class Episode:
    goal: Goal
    plan: Plan
    group: object = None  # only episodes of one group share a test
    rivals: frozenset[object] = frozenset()  # and only if they have none of these in common
    is_last: bool = False  # what follows it may find the robot at something else


def pursue_together(suite: Suite, episodes: Iterable[Episode], most: int) -> None:
    """Tries each episode once. The default suite stops after the `most` tries."""
    waiting, made = list(episodes), 0
    while waiting := [episode for episode in waiting if suite.is_wanted(episode.goal.name)]:
        if suite.is_full or (suite.options.limit_effort and made >= most):
            break
        batch = _batch(suite, waiting)
        test = _test_for(suite, batch)
        made += 1
        if test is None and len(batch) > 1 and not suite.options.limit_effort:
            batch = batch[:1]
            test = _test_for(suite, batch)
        if test:
            suite.add(test)
        else:
            suite.count_failure()
        for episode in batch:
            waiting.remove(episode)
            suite.record_failure(episode.goal.name, Unknown("no test brought it about in rehearsal"))
    for episode in waiting:
        suite.record_failure(episode.goal.name, BUDGET_SPENT if suite.is_full else OUT_OF_EFFORT)


def _batch(suite: Suite, waiting: Sequence[Episode]) -> list[Episode]:
    first, *others = waiting
    batch = [first]
    for episode in [other for other in others if other.group == first.group][:LOOKED_AT]:
        fits = all(episode.rivals.isdisjoint(other.rivals) for other in batch)
        if fits and _has_room(suite, [*batch, episode]):
            batch.append(episode)
            if len(batch) == EPISODES:
                break
    return batch


def _has_room(suite: Suite, batch: list[Episode]) -> bool:
    """Whether the mission has time for the episodes, and a context may hold as many objects as they bring."""
    if not suite.stager.has_time_for(Plan().with_rows(episode.plan.phases for episode in batch)):
        return False
    plans = (appearing(suite.stager.agency, episode.plan) for episode in batch)
    types = sorted(plan.variables[name] for plan in plans for name in plan.fresh)
    variables = tuple(Variable(f"v{number}", type) for number, type in enumerate(types))
    return len(types) < 2 or not suite.prover.disprove(Plan(Fragment(variables)))


def _test_for(suite: Suite, batch: list[Episode]) -> AbstractTest | None:
    """One that ticks any of the goals."""
    goals = [episode.goal for episode in batch]

    def ticks(test: AbstractTest) -> int:
        return sum(goal.name in test.goals for goal in goals)

    why = f"Triggers {'; '.join(goal.name for goal in goals)}."
    test = suite.probe(replace(_together(suite, batch), why=why), lambda test: ticks(test) > 0)
    return test if isinstance(test, AbstractTest) and ticks(test) else None


def _together(suite: Suite, batch: list[Episode]) -> Plan:
    whole, rows = Plan(mission=batch[0].plan.mission), []
    for number, episode in enumerate(sorted(batch, key=lambda episode: episode.is_last)):
        plan = appearing(suite.stager.agency, loosened(episode.plan))
        plan = renamed_plan(plan, {name: f"({number}){name}" for name in plan.variables if name != SUBJECT})
        whole = joined(whole, replace(plan, phases=()), 0)
        rows.append(plan.phases)
    return whole.with_rows(rows)
