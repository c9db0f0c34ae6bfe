"""Tests that set off several requirements: inside each other's deadlines, one after the other, and at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, islice, product

from situate.coverage.agency import is_area
from situate.coverage.goal import Follows, Goal, Matches
from situate.coverage.triggers import window_of
from situate.generate.plan import SUBJECT, Plan
from situate.generate.solver.demand import Unknown
from situate.generate.strategies.batches import cover_in_batches
from situate.generate.strategies.episodes import Episode, pursue_together
from situate.generate.successions import one_after_another, overlapping
from situate.generate.suite import Suite
from situate.generate.trigger_plans import TriggerPlans, in_plan_names
from situate.model import expression as e
from situate.model.wording import describe_time

MAX_IN_A_ROW = 4
PAIR_TESTS = 8
"""In the default suite of a project with missions."""
OWN_TESTS = 100
"""If more overlaps than this are left, they share tests."""


def combine(suite: Suite, trigger_plans: TriggerPlans) -> None:
    in_batches = _needs_batches(suite)
    if in_batches:
        cover_in_batches(suite, trigger_plans)
    if suite.specification.missions:
        _pairs_along_ways(suite, trigger_plans)
    else:
        _overlaps(suite, trigger_plans, in_batches)
        _sequences(suite, trigger_plans)
    _fragment_combinations(suite)


def _needs_batches(suite: Suite) -> bool:
    if suite.options.only is not None:  # those goals are listed, however large the project
        return False
    if suite.pairs.is_counted:
        return True
    pairs = suite.pairs.goals("overlaps", suite.pairs.of_kind["overlaps"])
    return not suite.specification.missions and sum(not suite.is_folded(goal.name) for goal in pairs) > OWN_TESTS


def _overlaps(suite: Suite, trigger_plans: TriggerPlans, in_batches: bool) -> None:
    for goal in suite.aim_at("overlaps"):
        tick = goal.tick
        assert isinstance(tick, Follows)
        if suite.is_folded(goal.name) or (in_batches and suite.is_covered(goal.name)):
            continue
        # A prompt system has answered by then, so the test can promise only the times.
        times = " and ".join(f"{describe_time(window)} of {name}" for name, window in tick.earlier)
        why = f"Triggers {tick.requirement} within {times}, whether or not that still awaits an answer."
        suite.pursue(goal, (replace(plan, why=why) for plan in _overlapping(suite, trigger_plans, tick)))


def _pairs_along_ways(suite: Suite, trigger_plans: TriggerPlans) -> None:
    """In a mission, one test has room for several pairs."""
    episodes = []
    for goal in (*suite.aim_at("overlaps"), *suite.aim_at("sequences")):
        tick = goal.tick
        assert isinstance(tick, Follows)
        if not suite.is_wanted(goal.name):
            continue
        if suite.is_full:
            break
        names = (*dict(tick.earlier), tick.requirement)
        if tick.during:
            plans = _overlapping(suite, trigger_plans, tick)
        else:
            plans = _one_after_another(suite, trigger_plans, names)
        if plan := next(plans, None):
            # A robot comes to a place, or to the end of its mission, but once.
            waits = frozenset(["waits"] if any(phase.when and not phase.lasting for phase in plan.phases) else [])
            episodes.append(Episode(goal, plan, rivals=waits))
        else:
            suite.record_failure(goal.name, suite.proofs.of(goal) or Unknown("no events can bring it about"))
    pursue_together(suite, episodes, PAIR_TESTS)


def _fragment_combinations(suite: Suite) -> None:
    for goal in suite.aim_at("fragment combinations"):
        if not suite.is_wanted(goal.name):
            continue
        assert isinstance(goal.tick, Matches)
        first, second = (node.fragment for node in goal.tick.fragment.conditions if isinstance(node, e.Exists))
        why = f"The smallest test with {goal.name}."
        with_one_subject = Plan(
            in_plan_names(suite.specification, first, "0"),
            others=(in_plan_names(suite.specification, second, "1"),),
            why=why,
        )
        suite.pursue(goal, [with_one_subject, Plan(goal.tick.fragment, why=why)])


def _overlapping(suite: Suite, trigger_plans: TriggerPlans, tick: Follows) -> Iterator[Plan]:
    earlier = sorted(tick.earlier, key=lambda item: -item[1])  # the shortest window opens last
    names = [*dict(earlier), tick.requirement]
    for parts in islice(product(*_choices(trigger_plans, names)), 3):
        plans = overlapping(parts, earlier[-1][1] / 1e6)
        # Half of the goals keep the requirements' objects apart; in the others the solver shares what it can.
        if names[0] > names[-1]:
            yield _apart(suite, plans[0], parts)
        yield from plans


def _apart(suite: Suite, whole: Plan, parts: tuple[Plan, ...]) -> Plan:
    """The parts share no objects, but for the subject and areas."""

    def own(plan: Plan) -> list[str]:
        variables = plan.variables.items()
        return [name for name, type in variables if name != SUBJECT and not is_area(suite.specification, type)]

    pairs = list(whole.apart)
    for one, other in combinations(parts, 2):
        pairs += product(own(one), own(other))
    return replace(whole, apart=tuple(dict.fromkeys(pairs)))


def _sequences(suite: Suite, trigger_plans: TriggerPlans) -> None:
    """One row of requirements ticks a goal for each pair in it, so rows are grown greedily."""
    goals: dict[tuple[str, str], Goal] = {}
    for goal in suite.aim_at("sequences"):
        assert isinstance(goal.tick, Follows)
        goals[goal.tick.earlier[0][0], goal.tick.requirement] = goal
    if not goals or suite.is_full:
        return
    usable = [name for name in suite.specification.requirements if trigger_plans.plans(name, timed=True)]

    def gain(row: tuple[str, ...]) -> int:
        return sum(pair in goals and suite.is_wanted(goals[pair].name) for pair in combinations(row, 2))

    for pair, goal in goals.items():
        if not suite.is_wanted(goal.name):
            continue
        if suite.is_full:
            break
        row: tuple[str, ...] = pair
        while len(row) < MAX_IN_A_ROW:
            best = max(_longer_rows(row, usable), key=gain, default=row)
            if gain(best) <= gain(row):
                break
            row = best
        rows = dict.fromkeys((row, pair))  # the bare pair, in case the long row has no test
        suite.pursue(goal, chain.from_iterable(_one_after_another(suite, trigger_plans, names) for names in rows))


def _longer_rows(row: tuple[str, ...], names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for name in names:
        if name not in row:
            for place in range(len(row) + 1):
                yield (*row[:place], name, *row[place:])


def _one_after_another(suite: Suite, trigger_plans: TriggerPlans, names: tuple[str, ...]) -> Iterator[Plan]:
    choices = _choices(trigger_plans, names)
    if not all(choices):
        return
    windows = [(window_of(suite.specification.requirements[name]) or 0) / 1e6 for name in names]
    for plan in one_after_another([plans[0] for plans in choices], windows):
        yield replace(plan, why=f"Triggers {', then '.join(names)}, each after the deadline of the one before.")


def _choices(trigger_plans: TriggerPlans, names: Sequence[str]) -> list[list[Plan]]:
    """The plans of each requirement. Only the first may be one whose time cannot be chosen."""
    purpose = " ".join(names)
    choices = []
    for index, name in enumerate(names):
        plans = trigger_plans.plans(name, str(index), timed=True, purpose=purpose)
        if not plans and index == 0:
            plans = trigger_plans.plans(name, str(index), purpose=purpose)
        choices.append(plans)
    return choices
