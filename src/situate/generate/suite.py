"""The suite that strategies add their tests to, and what is known of each goal."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, islice
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.boxes import box_goals
from situate.coverage.goal import Goal, Triggers
from situate.coverage.goals import list_goals, overlaps
from situate.generate.builder import Lapse, Result, Workshop
from situate.generate.draft import Draft
from situate.generate.identity import graph_of, id_of, isomorphic
from situate.generate.plan import LEAD, Plan
from situate.generate.proofs import Proofs
from situate.generate.solver.demand import Infeasible, Unknown, not_at_start
from situate.model.context import AbstractTest
from situate.model.specification import Specification
from situate.oracle.obligations import PASSED, Obligation, obligations
from situate.placement.scene import Unplaceable

TRIES = 80
WORK = 4.0
"""What a sparing suite spends on one kind of goal: tries, and the solver's deterministic time."""
SPARED = Unknown("the default suite stops before this goal; name its strategy to go on")


@dataclass(frozen=True, kw_only=True)
class SuiteOptions:
    """What is asked of a suite."""

    seed: int = 0
    budget: int | None = None
    combine: int = 2
    duration: float = 20.0  # of a test that does not say
    limit_effort: bool = False  # limits the work on the kinds of goal that grow with the ontology
    only: Collection[str] | None = None  # further tests for these goals alone
    known: tuple[AbstractTest, ...] = ()  # the tests that those must differ from


def is_plain(obligation: Obligation) -> bool:
    """Whether it asks no more of a test than to trigger the requirement."""
    return obligation.metric in ("naive", "antecedent") or obligation.text == PASSED


def _not_found(result: Result) -> Unknown:
    """Why a plan did not lead to a test for its goal."""
    if isinstance(result, AbstractTest):
        return Unknown("no test brought it about in rehearsal")
    return not_at_start(result) if isinstance(result, Infeasible) else Unknown(f"no test was found: {result.reason}")


class Suite:
    def __init__(self, specification: Specification, order: SuiteOptions) -> None:
        self.specification, self.order, self.seed = specification, order, order.seed
        larger = (goal for size in range(3, order.combine + 1) for goal in overlaps(specification, size))
        self.goals = {goal.name: goal for goal in (*list_goals(specification), *larger)}
        # A rehearsal has no answers, so there it is enough for a plain obligation that its requirement is triggered.
        ticks = {one.name: Triggers(one.requirement) for one in obligations(specification) if is_plain(one)}
        rehearsed = [replace(goal, tick=ticks.get(name, goal.tick)) for name, goal in self.goals.items()]
        self._workshop = Workshop(specification, rehearsed, order.seed, order.duration)
        self.goals |= {goal.name: goal for goal in box_goals(specification)}
        prover = self._workshop.prover
        self.prover, self.proofs = prover, Proofs(specification, prover)
        self.solver, self.disprove = prover.solver, prover.disprove
        self.tests: dict[str, AbstractTest] = {}
        self.written: set[str] = set()  # the ids of the user's own tests
        self.aimed: dict[str, None] = {}
        self.failures: dict[str, Infeasible | Unknown] = {}
        self._hits = Counter[str]()
        self._known = {test.id: test for test in order.known}
        self._variety = self.random("variety")

    def random(self, purpose: str) -> Random:
        return Random(f"{self.seed} {purpose} {len(self._known)}")

    @property
    def full(self) -> bool:
        """Whether there are enough tests to choose a budget's worth from."""
        return self.order.budget is not None and len(self.tests) >= max(300, 4 * self.order.budget)

    def hits(self, name: str) -> int:
        return self._hits[name]

    def covered(self, name: str) -> bool:
        return self._hits[name] >= self.goals[name].hits

    def sought(self, name: str) -> bool:
        return self.order.only is None or name in self.order.only

    def wanted(self, name: str) -> bool:
        return self.sought(name) and not self.covered(name) and not isinstance(self.failures.get(name), Infeasible)

    def aim(self, *kinds: str) -> list[Goal]:
        """The goals of these kinds, which the suite now has to account for."""
        goals = [goal for goal in self.goals.values() if goal.kind in kinds and goal.metric != "situation"]
        self.aimed |= dict.fromkeys(goal.name for goal in goals if self.sought(goal.name))
        return [goal for goal in goals if self.sought(goal.name)]

    def turns(self, share: int = 1) -> Iterator[bool]:
        """Whether there is another try at one kind of goal. Work is counted in steps, so every machine stops alike."""
        start = self.solver.spent
        for turn in count():
            yield not self.order.limit_effort or (turn < TRIES * share and self.solver.spent - start < WORK * share)

    def within_effort(self, goals: Iterable[Goal]) -> Iterator[Goal]:
        for goal, allowed in zip(goals, self.turns(), strict=False):
            if allowed:
                yield goal
            else:
                self.settle(goal.name, SPARED)

    def settle(self, name: str, failure: Infeasible | Unknown) -> None:
        """Records why a goal is not covered."""
        if not isinstance(self.failures.get(name), Infeasible):
            self.failures[name] = failure

    def probe(self, plan: Plan) -> Result:
        """The test for a plan, which is not added."""
        if self.order.only is not None and not plan.literal:
            lead = round(self._variety.uniform(0.3, 2) * LEAD, 1) if plan.lead == LEAD else plan.lead
            plan = replace(plan, lead=lead, seed=self._variety.getrandbits(30))
        return self._workshop.make(plan)

    def then_excused(self, plans: Iterable[Plan]) -> Iterator[Plan]:
        """The plans; and then again those whose events break a constraint for a time, with leave to do so."""
        tried = []
        for plan in plans:
            tried.append(plan)
            yield plan
        for plan in tried:
            if isinstance(lapse := self.probe(plan), Lapse):
                yield replace(plan, breakable=(*plan.breakable, *lapse.constraints))

    def attempt(self, plan: Plan) -> Result:
        result = self.probe(plan)
        return self.add(result) if isinstance(result, AbstractTest) else result

    def adopt(self, test: AbstractTest) -> AbstractTest | Unknown:
        """Adds a complete test, with the base's objects and events in it, once it is placed and checked."""
        try:
            result = self._workshop.finish(Draft(test))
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
        """Adds the first test of the plans that ticks the goal. After a failure, a proof may show that none can."""
        failure: Unknown | None = None
        if self.order.only is not None and self._variety.random() < 0.5:  # the first way has failed in a run
            plans = list(islice(plans, 4))[::-1]
        for plan in () if self.full else self.then_excused(plans):
            result = self.probe(plan)
            if isinstance(result, AbstractTest) and goal.name in result.goals and also(result):
                if (added := self.add(result)).id in self.tests:
                    return added
                continue
            if failure is None and (proved := self.proofs.of(goal)):
                self.settle(goal.name, proved)
                return None
            if failure is None or isinstance(result, Unknown):
                failure = _not_found(result)
        reason = "the budget was spent" if self.full else "no events can bring it about"
        self.settle(goal.name, failure or (None if self.full else self.proofs.of(goal)) or Unknown(reason))
        return None

    def add(self, test: AbstractTest) -> AbstractTest:
        """Gives the test its id. One that is isomorphic to an earlier one only adds its goals and reason to that."""
        individuals = self.specification.metamodel.individuals
        graph = graph_of(test, individuals)
        id = id_of(graph)
        while (twin := self.tests.get(id) or self._known.get(id)) and not isomorphic(
            graph, graph_of(twin, individuals)
        ):
            id += "x"
        if id in self._known:
            return self._known[id]
        new = test.goals
        if twin:
            had = set(twin.goals)
            new = tuple(name for name in test.goals if name not in had)
            names = tuple(dict.fromkeys((*twin.names, *test.names)))
            test = changed(
                twin,
                names=names,
                goals=(*twin.goals, *new),
                why=twin.why if test.why in twin.why else f"{twin.why} {test.why}",
            )
        self._hits.update(new)
        self.tests[id] = changed(test, id=id)
        return self.tests[id]
