"""Tests that set off several requirements: inside each other's deadlines, one after the other, and at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, islice, product

from situate.coverage.goal import Follows, Goal, Matches
from situate.coverage.triggers import window_of
from situate.generate.plan import STEP, SUBJECT, Plan, cleared, deferred, joined, loosened
from situate.generate.stimuli import is_area
from situate.generate.suite import Suite
from situate.generate.trigger_plans import Repertoire, holding
from situate.model import expression as e

CHAIN = 4
"""The most requirements in a row."""


def combine(suite: Suite, repertoire: Repertoire) -> None:
    for goal in suite.aim("overlaps"):
        tick = goal.tick
        assert isinstance(tick, Follows)
        why = f"Triggers {tick.requirement} while {' and '.join(name for name, _ in tick.earlier)} awaits its answer."
        plans = (replace(plan, why=why) for plan in _overlapping(suite, repertoire, tick))
        suite.pursue(goal, plans)
    _sequences(suite, repertoire)
    for goal in suite.aim("fragment combinations"):
        if suite.wanted(goal.name):
            assert isinstance(goal.tick, Matches)
            parts = (node.fragment for node in goal.tick.fragment.conditions if isinstance(node, e.Exists))
            first, second = (holding(suite.specification, part, str(index)) for index, part in enumerate(parts))
            plan = Plan(first, others=(second,), why=f"The smallest test with {goal.name}.")
            free = Plan(goal.tick.fragment, why=plan.why)
            suite.pursue(goal, [plan, free])


def _overlapping(suite: Suite, repertoire: Repertoire, tick: Follows) -> Iterator[Plan]:
    earlier = sorted(tick.earlier, key=lambda item: -item[1])  # the shortest window opens last
    names, window = [*dict(earlier), tick.requirement], earlier[-1][1] / 1e6
    gap = min(3 * STEP, max(round(window / 2 / len(names), 1), STEP), window / len(earlier))
    for parts in islice(product(*_choices(repertoire, names)), 3):
        room = 0 if any(beat.lasting for beat in parts[-1].beats) else window  # a walk takes its own time
        # Half of the goals keep the requirements' objects apart; in the others the solver shares what it can.
        if names[0] > names[-1]:
            yield _apart(suite, _in_a_row(parts, gap, room), parts)
        loose = (loosened(parts[0]), *(deferred(loosened(part)) for part in parts[1:]))
        plans = [
            _in_a_row(parts, gap, room),
            _in_a_row(parts, gap, 0),
            _in_a_row(tuple(map(loosened, parts)), gap, room),
            _in_a_row(loose, gap, room),
        ]
        if len(parts) == 2:
            plans.append(joined(cleared(loose[0], min(gap, STEP)), loose[1], loose[1].length + min(gap, STEP)))
        yield from dict.fromkeys(plans)


def _in_a_row(parts: tuple[Plan, ...], gap: float, window: float) -> Plan:
    """Each activation follows the one before. A course starts only then, if it can end within `window`."""
    whole = parts[0]
    for part in parts[1:]:
        spare = (window - sum(one.length for one in parts[1:])) / (len(parts) - 1)
        whole = joined(whole, part, part.length + min(gap, spare) if spare >= STEP else gap)
    return whole


def _apart(suite: Suite, whole: Plan, parts: tuple[Plan, ...]) -> Plan:
    def own(plan: Plan) -> list[str]:
        return [n for n, type in plan.variables.items() if n != SUBJECT and not is_area(suite.specification, type)]

    pairs = (pair for one, other in combinations(parts, 2) for pair in product(own(one), own(other)))
    return replace(whole, apart=tuple(dict.fromkeys((*whole.apart, *pairs))))


def _sequences(suite: Suite, repertoire: Repertoire) -> None:
    """One row of requirements ticks a goal for each pair in it, so rows are grown greedily."""
    goals: dict[tuple[str, str], Goal] = {}
    for goal in suite.aim("sequences"):
        assert isinstance(goal.tick, Follows)
        goals[goal.tick.earlier[0][0], goal.tick.requirement] = goal
    usable = [name for name in suite.specification.requirements if repertoire.plans(name, timed=True)] if goals else []

    def gain(row: list[str]) -> int:
        return sum(pair in goals and suite.wanted(goals[pair].name) for pair in combinations(row, 2))

    for pair, goal in goals.items():
        if not suite.wanted(goal.name):
            continue
        row = list(pair)
        while len(row) < CHAIN:
            longer = ([*row[:at], name, *row[at:]] for name in usable if name not in row for at in range(len(row) + 1))
            if gain(best := max(longer, key=gain, default=row)) <= gain(row):
                break
            row = best
        plans = (plan for names in dict.fromkeys((tuple(row), pair)) for plan in _after(suite, repertoire, names))
        suite.pursue(goal, plans)


def _after(suite: Suite, repertoire: Repertoire, names: tuple[str, ...]) -> Iterator[Plan]:
    choices = _choices(repertoire, names)
    if not all(choices):
        return
    exact = [plans[0] for plans in choices]
    for first, *rest in list(map(loosened, exact)), exact:
        for later in rest, list(map(deferred, rest)):
            whole = first
            for before, part in zip(names, later, strict=False):
                window = (window_of(suite.specification.requirements[before]) or 0) / 1e6
                whole = joined(cleared(whole, window + 2 * STEP), part, part.length + 3 * STEP)
            yield replace(whole, why=f"Triggers {', then '.join(names)}, each after the deadline of the one before.")


def _choices(repertoire: Repertoire, names: Sequence[str]) -> list[list[Plan]]:
    """The plans of each requirement. Only the first may be one whose time cannot be chosen."""
    plans = partial(repertoire.plans, purpose=" ".join(names))
    return [
        plans(name, str(index), timed=True) or ([] if index else plans(name, "0")) for index, name in enumerate(names)
    ]
