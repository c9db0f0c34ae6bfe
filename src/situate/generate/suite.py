"""The suite that strategies add their tests to, and what is known of each goal.

A strategy calls `aim_at` for its kinds of goal, and `pursue` with plans for each. Every goal that was aimed at ends up
covered, or in `failures` with a proof or a reason.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, islice
from random import Random

from msgspec.structs import replace as changed

from situate.base.time_limit import TimeLimit
from situate.coverage.boxes import box_goals
from situate.coverage.goal import Goal, Triggers
from situate.coverage.goals import list_goals, overlaps
from situate.coverage.pairs import pairs_of
from situate.generate.builder import AbstractTestBuilder, BrokenByEvents, Result
from situate.generate.draft import Draft
from situate.generate.identity import graph_of, id_of, isomorphic
from situate.generate.plan import LEAD, Plan
from situate.generate.proofs import Proofs
from situate.generate.settings import ClutterSettings
from situate.generate.solver.demand import Infeasible, Unknown, not_at_start
from situate.model.context import AbstractTest
from situate.model.specification import Specification
from situate.oracle.obligations import PASSED, Obligation, obligations
from situate.placement.scene import Unplaceable

TRIES = 80
WORK = 4.0
"""With `limit_effort`, what is spent on one kind of goal: tries, and the solver's deterministic time."""
CHASED_TRIES = 2000
WORK_PER_CHASE = 0.02
"""Where the solver chases, most tries cost it next to nothing. So there are more, and each adds to the work allowed."""
COST_OF_MISSION = 4
FOLDED = 2
OUT_OF_EFFORT = Unknown("the default suite stops before this goal; name its strategy to go on")
BUDGET_SPENT = Unknown("the budget was spent")


@dataclass(frozen=True, kw_only=True)
class SuiteOptions:
    """What is asked of a suite."""

    seed: int = 0
    budget: int | None = None
    combine: int = 2
    clutter: ClutterSettings | None = None
    duration: float = 20.0  # of a test that does not say
    limit_effort: bool = False  # limits the work on the kinds of goal that grow with the ontology
    only: Collection[str] | None = None  # further tests for these goals alone
    known: tuple[AbstractTest, ...] = ()  # the tests that those must differ from
    time_limit: TimeLimit | None = None  # past it, the next plan or goal raises TimeIsUp


def is_plain(obligation: Obligation) -> bool:
    """Whether it asks no more of a test than to trigger the requirement."""
    return obligation.metric in ("naive", "antecedent") or obligation.text == PASSED


def _not_found(result: Result) -> Unknown:
    """Why a plan did not lead to a test for its goal."""
    if isinstance(result, AbstractTest):
        return Unknown("no test brought it about in rehearsal")
    return not_at_start(result) if isinstance(result, Infeasible) else Unknown(f"no test was found: {result.reason}")


class Suite:
    def __init__(self, specification: Specification, options: SuiteOptions) -> None:
        self.specification = specification
        self.options = options
        self.seed = options.seed
        self.goals = {goal.name: goal for goal in list_goals(specification)}
        for size in range(3, options.combine + 1):
            self.goals |= {goal.name: goal for goal in overlaps(specification, size)}
        self.pairs = pairs_of(specification)
        for goal in filter(None, map(self.pairs.goal_named, sorted(options.only or ()))):
            self.goals.setdefault(goal.name, goal)  # a counted pair is listed if it is asked for
        # A rehearsal has no answers, so there it is enough for a plain obligation that its requirement is triggered.
        ticks = {one.name: Triggers(one.requirement) for one in obligations(specification) if is_plain(one)}
        rehearsed = [replace(goal, tick=ticks.get(name, goal.tick)) for name, goal in self.goals.items()]
        self.builder = AbstractTestBuilder(specification, rehearsed, options.seed, options.duration)
        # Boxes are ticked by a test's context, and so are not sought in its rehearsal.
        self.goals |= {goal.name: goal for goal in box_goals(specification)}
        self.prover = self.builder.prover
        self.stager = self.builder.stager
        self.proofs = Proofs(specification, self.prover)
        self.tests: dict[str, AbstractTest] = {}
        self.written: set[str] = set()  # the ids of the user's own tests
        self.aimed: dict[str, None] = {}  # the goals to account for, in order
        self.failures: dict[str, Infeasible | Unknown] = {}
        self.pair_failure: Unknown | None = None  # why counted pairs are left, once they have been aimed at
        self.was_cut = False  # the budget has stopped a strategy
        self.is_sparing = options.limit_effort and bool(specification.missions)
        self.dense: set[str] = set()  # and those of the dense ones
        self.opening: list[str] = []  # the dense tests that were made to run first
        self._hits = Counter[str]()
        self._dense_hits = Counter[str]()
        self._share = 0  # the tests and failures that the present strategy may still have, once the budget is reached
        self._known = {test.id: test for test in options.known}
        self._variety = self.random("variety")

    def random(self, purpose: str) -> Random:
        """Each purpose has its own numbers, so that one strategy does not upset another's tests."""
        return Random(f"{self.seed} {purpose} {len(self._known)}")

    @contextmanager
    def share(self, steps: int) -> Iterator[None]:
        """Around a strategy. Even if others have used up the budget, it may try for so many tests to choose from."""
        self._share = steps
        yield
        self.was_cut |= self.is_full

    @property
    def has_reached_budget(self) -> bool:
        return self.options.budget is not None and len(self.tests) >= self.options.budget

    @property
    def is_full(self) -> bool:
        """Whether the present strategy has to stop."""
        return self.has_reached_budget and self._share <= 0

    def has_room_for(self, tests: int) -> bool:
        """Whether the present strategy may add so many more."""
        budget = self.options.budget
        return budget is None or tests <= max(budget - len(self.tests), self._share)

    def count_failure(self) -> None:
        """A search that leads to no test takes from the strategy's share too."""
        self._share -= 1

    @property
    def probes(self) -> int:
        """How many different plans have come as far as placement."""
        return self.builder.placements

    def hits(self, name: str) -> int:
        return self._hits[name]

    def is_covered(self, name: str) -> bool:
        return self._hits[name] >= self.goals[name].hits

    def is_sought(self, name: str) -> bool:
        return self.options.only is None or name in self.options.only

    def is_wanted(self, name: str) -> bool:
        """Whether a further test for the goal is worth trying for."""
        is_infeasible = isinstance(self.failures.get(name), Infeasible)
        return self.is_sought(name) and not self.is_covered(name) and not is_infeasible

    def is_folded(self, name: str) -> bool:
        """Whether dense tests tick the goal often enough to spare it its own: a run may differ from a rehearsal."""
        return self._dense_hits[name] >= FOLDED

    def pairs_in(self, test: AbstractTest) -> int:
        """The pairs of requirements that the test ticks, be they counted or listed."""
        return self.pairs.union([test.pairs]) if self.pairs.is_counted else self.pairs.listed_in(test.goals)

    def aim_at(self, *kinds: str) -> list[Goal]:
        """The goals of these kinds, which the suite now has to account for."""
        # The kind of a box is its criterion's name, which could be any word.
        goals = [goal for goal in self.goals.values() if goal.kind in kinds and goal.metric != "situation"]
        sought = [goal for goal in goals if self.is_sought(goal.name)]
        self.aimed |= dict.fromkeys(goal.name for goal in sought)
        return sought

    def tries(self, share: int = 1) -> Iterator[bool]:
        """Whether there is another try at one kind of goal. Work is counted in steps, so every machine stops alike."""
        solver = self.prover.solver
        start = solver.spent
        most, earned = (CHASED_TRIES, WORK_PER_CHASE) if solver.chases and not self.is_sparing else (TRIES, 0.0)
        for done in count():
            has_work_left = solver.spent - start < WORK * share + earned * done
            yield not self.options.limit_effort or (done < most * share and has_work_left)

    def portion(self, count: int) -> int:
        """How many of so many tests, or tries, the suite takes. A mission makes each of them several times as dear."""
        return math.ceil(count / COST_OF_MISSION) if self.is_sparing else count

    def within_effort(self, goals: Iterable[Goal]) -> Iterator[Goal]:
        for goal, allowed in zip(goals, self.tries(), strict=False):
            if allowed:
                yield goal
            else:
                self.record_failure(goal.name, OUT_OF_EFFORT)

    def record_failure(self, name: str, failure: Infeasible | Unknown) -> None:
        """Says why a goal is not covered. A proof is not overwritten."""
        self._check_time()
        if not isinstance(self.failures.get(name), Infeasible):
            self.failures[name] = failure

    def probe(self, plan: Plan, is_wanted: Callable[[AbstractTest], bool] = lambda test: True) -> Result:
        """The test for a plan, which is not added. Of a plan's stagings in missions, `is_wanted` chooses one."""
        self._check_time()
        if self.options.only is not None and not plan.literal:  # further tests have to differ from the known ones
            lead = round(self._variety.uniform(0.3, 2) * LEAD, 1) if plan.lead == LEAD else plan.lead
            plan = replace(plan, lead=lead, seed=self._variety.getrandbits(30))
        return self.builder.make(plan, is_wanted)

    def with_retries(self, plans: Iterable[Plan]) -> Iterator[Plan]:
        """The plans; and then again those whose events break a constraint for a time, with leave to do so."""
        tried = []
        for plan in plans:
            tried.append(plan)
            yield plan
        for plan in tried:
            result = self.probe(plan)
            if isinstance(result, BrokenByEvents):
                yield replace(plan, breakable=(*plan.breakable, *result.constraints))

    def attempt(self, plan: Plan) -> Result:
        """Adds the plan's test, whatever it ticks."""
        result = self.probe(plan)
        if isinstance(result, AbstractTest):
            return self.add(result)
        self.count_failure()
        return result

    def adopt(self, test: AbstractTest) -> AbstractTest | Unknown:
        """Adds a complete test, with the base's objects and events in it, once it is placed and checked."""
        try:
            result = self.builder.finish(Draft(test))
        except Unplaceable as error:
            return Unknown(f"it cannot be placed: {error}")
        return self.add(result) if isinstance(result, AbstractTest) else result

    def pursue(
        self,
        goal: Goal,
        plans: Iterable[Plan],
        *,
        also: Callable[[AbstractTest], bool] = lambda test: True,
    ) -> AbstractTest | None:
        """Adds the first test of the plans that ticks the goal and meets `also`, or records why there is none."""
        if self.has_reached_budget and self.is_covered(goal.name):
            return None
        if self.is_full:
            self.record_failure(goal.name, BUDGET_SPENT)
            return None
        if self.options.only is not None and self._variety.random() < 0.5:  # the first plan has failed in a run
            plans = list(islice(plans, 4))[::-1]
        failure: Unknown | None = None
        for plan in self.with_retries(plans):
            result = self.probe(plan, lambda test: goal.name in test.goals and also(test))
            if isinstance(result, AbstractTest) and goal.name in result.goals and also(result):
                added = self.add(result)
                if added.id in self.tests:
                    return added
                continue  # it is one of the known tests
            # A proof is sought at the first failure, as it spares the other plans.
            if failure is None and (proof := self.proofs.of(goal)):
                self.record_failure(goal.name, proof)
                self.count_failure()
                return None
            if failure is None or isinstance(result, Unknown):
                failure = _not_found(result)
        self.record_failure(goal.name, failure or self.proofs.of(goal) or Unknown("no events can bring it about"))
        self.count_failure()
        return None

    def add(self, test: AbstractTest) -> AbstractTest:
        """Gives the test its id. One that is isomorphic to an earlier one only adds its goals and reason to that."""
        self._check_time()
        id = self._id_of(test)
        if id in self._known:
            return self._known[id]
        new_goals = test.goals
        if twin := self.tests.get(id):
            had = set(twin.goals)
            new_goals = tuple(name for name in test.goals if name not in had)
            test = changed(
                twin,
                names=tuple(dict.fromkeys((*twin.names, *test.names))),
                goals=(*twin.goals, *new_goals),
                why=twin.why if test.why in twin.why else f"{twin.why} {test.why}",
            )
        self._hits.update(new_goals)
        self._share -= 1
        self.tests[id] = changed(test, id=id)
        return self.tests[id]

    def add_dense(self, test: AbstractTest, *, is_opening: bool = False) -> None:
        added = self.add(test)
        if added.id not in self.dense:
            self.dense.add(added.id)
            self._dense_hits.update(added.goals)
        if is_opening:
            self.opening.append(added.id)

    def _check_time(self) -> None:
        if self.options.time_limit:
            self.options.time_limit.check()

    def _id_of(self, test: AbstractTest) -> str:
        individuals = self.specification.metamodel.individuals
        graph = graph_of(test, individuals)
        id = id_of(graph)
        while other := self.tests.get(id) or self._known.get(id):
            if isomorphic(graph, graph_of(other, individuals)):
                break
            id += "x"  # different tests can have one hash
        return id
