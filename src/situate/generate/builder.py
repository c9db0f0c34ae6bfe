"""Makes one test from one plan: solves, places, checks and rehearses it.

The solver knows little geometry, so placement may refuse its context. The refusal then goes back to it as a further
condition. No goal counts on a plan's word: a test's goals are what the coverage meter finds in its rehearsal.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec.structs import replace as changed

from situate.coverage.boxes import ticked_ahead
from situate.coverage.encounters import ticked_at_start
from situate.coverage.goal import Goal
from situate.coverage.lasting import lasting_constraints
from situate.coverage.measure import CoverageMeter
from situate.coverage.outputs import reads_output, whatever_the_outputs, without_outputs
from situate.coverage.triggers import is_state, reads_motion
from situate.generate.assumptions import Assumptions, BreaksAssumptions, with_reason
from situate.generate.dormancy import Dormancy
from situate.generate.draft import Draft, draft_test
from situate.generate.missions.fairness import idle_robots, made_fair
from situate.generate.missions.staging import Stager
from situate.generate.plan import SUBJECT, Plan, objects_acted_on, written_plan
from situate.generate.premises import BrokenPremises, broken_premises
from situate.generate.prover import Prover
from situate.generate.rehearsal import play, rehearse
from situate.generate.solver.demand import Infeasible, Refusal, Solution, Unknown
from situate.generate.solver.vocabulary import needs_placing
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.expression import Fragment
from situate.model.scenario import Property
from situate.model.specification import Specification
from situate.model.trace import Record
from situate.model.wording import describe
from situate.oracle.judge import judge
from situate.placement.formula import loosened
from situate.placement.passing import as_demanded, without_overlooked
from situate.placement.scene import Unplaceable, place
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of

Result = AbstractTest | Infeasible | Unknown

ROUNDS = 3
ROUNDS_WITH_PREFERENCES = 2
"""How many contexts are tried for one plan, if placement refuses them."""
MISSES = 2
"""After so many stagings whose tests miss their goal, a plan is given up."""


@dataclass(frozen=True)
class BrokenByEvents(Unknown):
    """The test's events break, for a time, constraints that its context keeps."""

    constraints: tuple[str, ...]


class AbstractTestBuilder:
    """The tests that it makes have no id yet. Their `goals` are all that they tick."""

    def __init__(self, specification: Specification, goals: Sequence[Goal], seed: int, usual: float) -> None:
        """`usual` is the duration of a test that does not say, in seconds."""
        self.specification = specification
        self.prover = Prover(specification, self._broken_by_written_events, seed)
        self.solver = self.prover.solver
        self.assumptions = Assumptions(specification, self.prover.later, seed)
        self._meter = CoverageMeter(self.assumptions.for_rehearsal, goals)
        self._dormancy = Dormancy(specification)
        self._constraints = without_outputs(specification).constraints
        self._seed = seed
        self._usual = usual
        self.placements = 0
        self._made: dict[Plan, Result] = {}
        self.stager = Stager(specification, self._test_of, seed, usual)

    def make(self, plan: Plan, is_wanted: Callable[[AbstractTest], bool] = lambda test: True) -> Result:
        """In a project with missions, the first of the plan's stagings whose test `is_wanted`, or else the best."""
        results: list[Result] = []
        for staged in self.stager.stagings(plan):
            result = self._made_once(staged)
            if isinstance(result, AbstractTest) and is_wanted(result):
                return result
            results.append(result)
            if sum(isinstance(one, AbstractTest) for one in results) == MISSES:
                break
        kinds = AbstractTest, BrokenByEvents, BreaksAssumptions
        telling = [result for kind in kinds for result in results if isinstance(result, kind)]
        return next(iter((*telling, *reversed(results))), Unknown("no mission's way leads there"))

    def _test_of(self, plan: Plan) -> AbstractTest | None:
        result = self._made_once(plan)
        return result if isinstance(result, AbstractTest) else None

    def _made_once(self, plan: Plan) -> Result:
        key = replace(plan, why="")  # several goals often have one plan
        if key not in self._made:
            self._made[key] = self._make_fair(plan) or self._make(plan, ROUNDS)
        result = self._made[key]
        return with_reason(result, plan.why, plan.breaks) if isinstance(result, AbstractTest) else result

    def _make_fair(self, plan: Plan) -> Result | None:
        """A test that also has what the plan only prefers, and that breaks no property by the way it starts."""
        preferred = () if plan.literal else (*plan.preferred, *self.invariants)
        if not preferred:
            return None
        result = self._make(plan.holding(*preferred), ROUNDS_WITH_PREFERENCES)
        # A staging that cannot be placed would take as long to fail without the preferences, and has others after it.
        is_final = isinstance(result, AbstractTest) or (plan.stage and plan.stage.start and isinstance(result, Unknown))
        return result if is_final else None

    def finish(self, draft: Draft) -> AbstractTest | Unknown:
        """Raises Unplaceable."""
        specification, test = self.specification, draft.test
        self.placements += 1
        scene = place(specification, test, self._seed)
        world = world_of(specification, scene)
        claims = [whatever_the_outputs(specification, claim) for claim in draft.claims]
        if specification.base:
            claims += specification.base.fragment.conditions
        claims = as_demanded(world, test, claims)
        for name, constraint in self._constraints.items():
            claims.append(e.negate(constraint.condition) if name in test.violates else constraint.condition)
        for claim in claims:  # the matcher checks the solver and the placer; `loosened` allows for rounded positions
            if not evaluate(world, claim) and not evaluate(world, loosened(claim)):
                return Unknown(f"the placed scene does not meet {describe(without_overlooked(claim))}")
        records, obstacle, _ = play(specification, scene, draft.expected, test.until or self._usual)
        # A rehearsal does not run the world's hook, which may be what clears the way.
        if obstacle and draft.excused is not None and not specification.has_world_hook:
            return Unknown(f"the mission could not be done: {obstacle}")
        # A stand-in with a mission answers no requirement, and its way has too many instants to look for that.
        answers, dormant = not test.assignments, self._dormancy.dormant(records)
        measured = self._meter.measure(records, answers=answers, narrowed=dormant.left_out_of)
        if unexcused := self._unexcused(draft, measured.broken):
            return BrokenByEvents(f"its events would break {' and '.join(unexcused)}", unexcused)
        checked = self.assumptions.checked(test, measured, is_written=draft.is_written)
        if isinstance(checked, Unknown):
            return checked
        ticked = set(measured.covered).union(dormant.goals if answers else ())
        if draft.stand_in:
            name, scenario = draft.stand_in
            if judge(replace(specification, requirements={name: scenario}), records).requirements[name].passed:
                ticked.add(name)
        goals = (*sorted(ticked), *ticked_ahead(specification, world))
        goals += tuple(ticked_at_start(specification, scene, test.until or self._usual))
        return changed(checked, goals=goals, interactions=measured.interactions, pairs=measured.pairs)

    def _unexcused(self, draft: Draft, broken: tuple[str, ...]) -> tuple[str, ...]:
        """Of the constraints that the rehearsal broke, those that the test had to keep."""
        if draft.excused is None:
            return ()
        excused = {*draft.excused, *draft.test.violates}
        unexcused = []
        for name in broken:
            constraint = self.specification.constraints[name]
            if name in excused and not constraint.hard:
                continue
            if reads_output(self.specification, constraint.condition):  # a rehearsal has no controller to keep it
                continue
            # Where objects walk is not planned so closely that spatial constraints could be held to.
            if not needs_placing(constraint.condition) and name not in self._broken_by_base:
                unexcused.append(name)
        return tuple(unexcused)

    @cached_property
    def _broken_by_base(self) -> tuple[str, ...]:
        """What the base scene's own events break, they break in every test."""
        base = self.specification.base
        if not (base and base.events):
            return ()
        return self._meter.measure(self._rehearsed(Plan(literal=True))).broken

    def _broken_by_written_events(self) -> BrokenPremises:
        """The hard constraints and the rules that the project's own events break, on which no proof may rest."""
        specification, base = self.specification, self.specification.base
        plans = [written_plan(specification, test) for test in specification.tests.values() if test.events]
        if base and base.events:
            plans.append(Plan(literal=True))
        hard = [name for name, constraint in specification.constraints.items() if constraint.hard]
        lasting = replace(specification, constraints=lasting_constraints(specification.constraints))
        return broken_premises(
            lasting, map(self._rehearsed, plans), [name for name in hard if name in lasting.constraints]
        )

    def _rehearsed(self, plan: Plan) -> list[Record]:
        """The trace of a rehearsal, which is empty if the plan has no test."""
        test = self.make(plan)
        if not isinstance(test, AbstractTest):
            return []
        scene = place(self.specification, test, self._seed)
        return rehearse(self.specification, scene, (), test.until or self._usual)

    def draft(self, plan: Plan) -> Draft | Infeasible | Unknown:
        """For a caller that chooses further events once it knows the objects, and then calls `complete`."""
        plan = self._with_givens(plan)
        answer = self.solver.solve(plan.demand())
        return self._draft_of(plan, answer) if isinstance(answer, Solution) else answer

    def complete(self, draft: Draft) -> AbstractTest | Unknown:
        try:
            return self.finish(self._keeping_assumptions(draft))
        except Unplaceable as error:
            return Unknown(f"it cannot be placed: {error}")

    def _with_givens(self, plan: Plan) -> Plan:
        """With what every test has to hold."""
        if self._base_subject and SUBJECT in plan.variables:
            subject = e.Variable(SUBJECT, plan.variables[SUBJECT])
            # Else the solver could take a second object of the subject's class for the plan's.
            plan = plan.holding(Fragment((subject,), (e.Same((SUBJECT, self._base_subject)),)))
        plan = plan.holding(self._individuals_acted_on(plan))
        if plan.keeps_assumptions or not plan.literal:
            plan = plan.holding(*self.assumptions.invariants(plan.breaks))
        return plan

    def _draft_of(self, plan: Plan, solution: Solution) -> Draft | Unknown:
        draft = draft_test(self.specification, self.prover.later, plan, solution, self._usual)
        if not plan.stage:
            return draft
        if idle := idle_robots(self.stager.agency, draft.test):
            return Unknown(f"its context needs a further robot, {idle[0]}, which would have no mission")
        return made_fair(self.stager.agency, self.stager.pace, draft, plan)

    def _make(self, plan: Plan, rounds: int) -> Result:
        plan = self._with_givens(plan)
        keeps_assumptions = plan.keeps_assumptions or not plan.literal
        demand = plan.demand()
        refused: Unknown | None = None
        for _ in range(rounds):
            answer = self.solver.solve(demand)
            if not isinstance(answer, Solution):
                return refused or answer
            draft = self._draft_of(plan, answer)
            if isinstance(draft, Unknown):
                return draft
            try:
                return self.finish(self._keeping_assumptions(draft) if keeps_assumptions else draft)
            except Unplaceable as error:
                refused = Unknown(f"it cannot be placed: {error}")
                # Another context would have the same events, and the next staging has another start.
                if error.events or (plan.stage and plan.stage.start):
                    break
                at_fault = tuple(condition for condition in error.conditions if condition in answer.context.spatial)
                demand = replace(demand, unplaceable=(*demand.unplaceable, Refusal(answer.context, at_fault)))
        assert refused is not None
        return refused

    def _keeping_assumptions(self, draft: Draft) -> Draft:
        test = self.assumptions.completed(draft.test, self._usual)
        return replace(draft, test=test, is_written=False)

    def _individuals_acted_on(self, plan: Plan) -> Fragment:
        """A context holds an individual only where it is asked for, and an event needs its objects."""
        base = self.specification.base
        named = dict.fromkeys(objects_acted_on(plan, base.events if base else ()))
        variables = set(plan.variables)  # a variable hides an individual of its name
        if base:
            variables.update(variable.name for variable in base.fragment.variables)
        individuals = self.specification.metamodel.individuals.keys() - variables
        return Fragment((), tuple(e.Present(name) for name in named if name in individuals))

    @cached_property
    def _base_subject(self) -> str | None:
        """The variable of the base scene that is the subject."""
        base, subject = self.specification.base, self.specification.subject
        if base and subject:
            for variable in base.fragment.variables:
                if self.specification.metamodel.is_a(variable.type, subject):
                    return variable.name
        return None

    @cached_property
    def invariants(self) -> tuple[Fragment, ...]:
        """A test should not break a property by the way it starts: the subject is to be judged, not the test."""
        return tuple(Fragment((), (e.Not(e.Exists(broken)),)) for broken in self._breaches())

    def _breaches(self) -> Iterator[Fragment]:
        """The states in which an `always P` is false, where P does not depend on motion."""
        for requirement in self.specification.requirements.values():
            match requirement:
                case Property(formula=e.Temporal("always", (invariant,)), scope=scope) if is_state(invariant):
                    scope = scope or Fragment()
                    whole = e.And((*scope.conditions, invariant))
                    is_moving = any(reads_motion(whole, variable.name) for variable in scope.variables)
                    if not is_moving and not reads_output(self.specification, whole):
                        yield Fragment(scope.variables, (*scope.conditions, e.negate(invariant)))
